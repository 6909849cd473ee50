/* A slot of the command queue, and the two chains of mailboxes that hang from it. */
#include "mlx5/card.h"

enum {
	SLOT_TYPE = FIELD(0x00, 31, 24),
	SLOT_RESERVED = FIELD(0x00, 23, 0),
	SLOT_IN_LEN = 0x04,
	SLOT_IN_CHAIN = 0x08,
	SLOT_IN = 0x10,
	SLOT_OUT = 0x20,
	SLOT_OUT_CHAIN = 0x30,
	SLOT_OUT_LEN = 0x38,
	SLOT_LAST = 0x3c,
	SLOT_TOKEN = FIELD(0x3c, 31, 24),
	SLOT_RESERVED_TOO = FIELD(0x3c, 15, 8),
	SLOT_DELIVERY = FIELD(0x3c, 7, 1),
	SLOT_OWNED = FIELD(0x3c, 0, 0),
	TYPE_PCI = 7,

	BOX_DATA_BYTES = 0x200,
	BOX_NEXT = 0x230,
	BOX_NUMBER = 0x238,
	BOX_TOKEN = 0x23d,
	BOX_BYTES = 0x240,
	BOX_ALIGNMENT = 0x400,

	SHORTEST = 8,
	LONGEST = 16 << 20,
};

enum delivery {
	DELIVERED = 0x00,
	BAD_TOKEN = 0x02,
	BAD_BLOCK_NUMBER = 0x03,
	BAD_OUT_POINTER = 0x04,
	BAD_IN_POINTER = 0x05,
	INTERNAL_ERROR = 0x06,
	BAD_IN_LENGTH = 0x07,
	BAD_OUT_LENGTH = 0x08,
	RESERVED_SET = 0x09,
	BAD_TYPE = 0x10,
};

static size_t box_offset(size_t index)
{
	return COMMAND_HEADER + index * BOX_DATA_BYTES;
}

/* Has room for whole mailboxes. */
static uint8_t *allocate_message(size_t len)
{
	return lab_hca_alloc(lab_most(len, COMMAND_ROOM) + BOX_DATA_BYTES);
}

static enum delivery follow(struct lab_hca *hca, struct lab_mlx5_slot *slot, bool input)
{
	struct lab_mlx5_command *command = &slot->command;
	struct lab_mlx5_chain *chain = input ? &slot->in : &slot->out;
	size_t len = input ? command->in_len : command->out_len;
	uint64_t address = lab_get64(slot->entry + (input ? SLOT_IN_CHAIN : SLOT_OUT_CHAIN));
	const char *side = input ? "input" : "output";
	uint8_t box[BOX_BYTES];

	chain->addresses = lab_hca_alloc((len / BOX_DATA_BYTES + 1) * sizeof(uint64_t));
	for (; box_offset(chain->count) < len; address = lab_get64(box + BOX_NEXT)) {
		if (!address)
			return lab_hca_refuse(hca, DELIVERED, LAB_RULE_MAILBOX_LENGTH,
					      "%s has %zu bytes of %s, but %zu mailboxes for it.",
					      command->name, len, side, chain->count);
		if (address % BOX_ALIGNMENT)
			return lab_hca_refuse(
				hca, input ? BAD_IN_POINTER : BAD_OUT_POINTER, LAB_RULE_MAILBOX,
				"An %s mailbox of %s, at %#" PRIx64 ", is not aligned to 1024.",
				side, command->name, address);
		if (!lab_dma_copy(hca, address, box, sizeof(box), LAB_READ))
			return INTERNAL_ERROR;
		if (lab_get32(box + BOX_NUMBER) != chain->count)
			return lab_hca_refuse(hca, BAD_BLOCK_NUMBER, LAB_RULE_MAILBOX,
					      "Mailbox %zu of the %s of %s has block number %u.",
					      chain->count, side, command->name,
					      lab_get32(box + BOX_NUMBER));
		if (box[BOX_TOKEN] != get(slot->entry, SLOT_TOKEN))
			return lab_hca_refuse(hca, BAD_TOKEN, LAB_RULE_MAILBOX,
					      "Mailbox %zu of the %s of %s lacks its slot's token.",
					      chain->count, side, command->name);
		if (input)
			memcpy(command->in + box_offset(chain->count), box,
			       lab_least(BOX_DATA_BYTES, len - box_offset(chain->count)));
		chain->addresses[chain->count++] = address;
	}
	return DELIVERED;
}

static enum delivery check_entry(struct lab_hca *hca, const struct lab_mlx5_slot *slot)
{
	const struct lab_mlx5_command *command = &slot->command;
	enum delivery delivery = DELIVERED;
	const char *fault = NULL;

	if (get(slot->entry, SLOT_TYPE) != TYPE_PCI || !get(slot->entry, SLOT_OWNED)) {
		delivery = BAD_TYPE;
		fault = "a type other than 7, or was not given to the card";
	} else if (get(slot->entry, SLOT_RESERVED) || get(slot->entry, SLOT_RESERVED_TOO)) {
		delivery = RESERVED_SET;
		fault = "reserved bits set";
	} else if (command->in_len < SHORTEST || command->in_len > LONGEST) {
		delivery = BAD_IN_LENGTH;
		fault = "an impossible input length";
	} else if (command->out_len < SHORTEST || command->out_len > LONGEST) {
		delivery = BAD_OUT_LENGTH;
		fault = "an impossible output length";
	}
	if (fault)
		lab_hca_break(hca, LAB_RULE_SLOT_FORMAT, "The slot of %s has %s.", command->name,
			      fault);
	return delivery;
}

void lab_mlx5_slot_take(struct lab_hca *hca, struct lab_mlx5_slot *slot, uint64_t address)
{
	struct lab_mlx5_command *command = &slot->command;
	bool readable = lab_dma_copy(hca, address, slot->entry, SLOT_BYTES, LAB_READ);

	command->in_len = lab_get32(slot->entry + SLOT_IN_LEN);
	command->out_len = lab_get32(slot->entry + SLOT_OUT_LEN);
	command->in = allocate_message(lab_least(command->in_len, LONGEST));
	command->out = allocate_message(lab_least(command->out_len, LONGEST));
	memcpy(command->in, slot->entry + SLOT_IN, lab_least(COMMAND_HEADER, command->in_len));
	lab_mlx5_command_identify(command);
	slot->delivery = readable ? check_entry(hca, slot) : INTERNAL_ERROR;
	if (!slot->delivery)
		slot->delivery = follow(hca, slot, true);
	if (!slot->delivery)
		slot->delivery = follow(hca, slot, false);
}

static bool is_chain_untouched(struct lab_hca *hca, const struct lab_mlx5_slot *slot, bool input)
{
	const struct lab_mlx5_chain *chain = input ? &slot->in : &slot->out;

	for (size_t i = 0; i < chain->count; i++) {
		const uint8_t *box = lab_dma_map(hca, chain->addresses[i], BOX_BYTES, LAB_READ);

		if (!box || box[BOX_TOKEN] != get(slot->entry, SLOT_TOKEN) ||
		    lab_get32(box + BOX_NUMBER) != i)
			return false;
		if (input &&
		    memcmp(box, slot->command.in + box_offset(i),
			   lab_least(BOX_DATA_BYTES, slot->command.in_len - box_offset(i))) != 0)
			return false;
	}
	return true;
}

bool lab_mlx5_slot_is_untouched(struct lab_hca *hca, const struct lab_mlx5_slot *slot,
				uint64_t address)
{
	const uint8_t *entry = lab_dma_map(hca, address, SLOT_BYTES, LAB_READ);

	return entry && memcmp(entry, slot->entry, SLOT_BYTES) == 0 &&
	       is_chain_untouched(hca, slot, true) && is_chain_untouched(hca, slot, false);
}

void lab_mlx5_slot_return(struct lab_hca *hca, struct lab_mlx5_slot *slot, uint64_t address)
{
	const struct lab_mlx5_command *command = &slot->command;

	for (size_t i = 0; !slot->delivery && i < slot->out.count; i++)
		lab_dma_copy(hca, slot->out.addresses[i], command->out + box_offset(i),
			     lab_least(BOX_DATA_BYTES, command->out_len - box_offset(i)),
			     LAB_WRITE);
	if (!slot->delivery)
		lab_dma_copy(hca, address + SLOT_OUT, command->out,
			     lab_least(COMMAND_HEADER, command->out_len), LAB_WRITE);
	set(slot->entry, SLOT_DELIVERY, slot->delivery);
	set(slot->entry, SLOT_OWNED, false);
	lab_dma_copy(hca, address + SLOT_LAST, slot->entry + SLOT_LAST, 4, LAB_WRITE);
}

void lab_mlx5_slot_free(struct lab_mlx5_slot *slot)
{
	if (!slot)
		return;
	free(slot->command.in);
	free(slot->command.out);
	free(slot->in.addresses);
	free(slot->out.addresses);
	free(slot);
}
