/* The command queue. Its slots run side by side, and each finishes some time after its doorbell. */
#include "mlx5/card.h"

enum {
	OPCODE_ENABLE_HCA = 0x104,
	OPCODE_INIT_HCA = 0x102,
	OPCODE_CREATE_QP = 0x500,
	OUT_STATUS = FIELD(0x00, 31, 24),
	OUT_SYNDROME = 0x04,
	EVENT_SLOTS = 0x20,
};

#define LONGEST_STALL (30000 * LAB_MS)

static uint64_t slot_address(const struct lab_hca *hca, unsigned int number)
{
	return card_of(hca)->firmware.queue + (uint64_t)number * SLOT_BYTES;
}

static void check_slot(struct lab_hca *hca, unsigned int number)
{
	const struct lab_mlx5_slot *slot = card_of(hca)->firmware.slots[number];

	if (slot && !lab_mlx5_slot_is_untouched(hca, slot, slot_address(hca, number)))
		lab_hca_break(hca, LAB_RULE_SLOT_OWNER,
			      "Slot %u, or a mailbox of its %s, changed while the card owned it.",
			      number, slot->command.name);
}

void lab_mlx5_commands_check(struct lab_hca *hca)
{
	for (unsigned int number = 0; number < COMMAND_SLOTS; number++)
		check_slot(hca, number);
}

static struct lab_mlx5_slot *take(struct lab_hca *hca, unsigned int number)
{
	struct lab_mlx5_slot *slot = lab_hca_alloc(sizeof(*slot));
	const struct lab_mlx5_command *command = &slot->command;
	struct lab_hca_command *entry;

	lab_mlx5_slot_take(hca, slot, slot_address(hca, number));
	slot->index = hca->stats.commands;
	entry = lab_journal_add(hca);
	entry->opcode = command->opcode;
	entry->op_modifier = (uint8_t)command->op;
	entry->in_modifier = lab_get32(command->in + 0x08);
	entry->in_param = lab_get32(command->in + 0x0c);
	memcpy(entry->mailbox, command->in, sizeof(entry->mailbox));
	slot->fails = lab_journal_fails(hca, &slot->injected_status);
	slot->hangs = lab_journal_hangs(hca);
	card_of(hca)->firmware.erred |= slot->fails || slot->hangs;
	/* Not the command that makes the EQ: Linux would take that for the next one's event. */
	slot->announced = lab_mlx5_event_is_taken(hca, EVENT_COMMANDS);
	slot->due = LAB_NEVER;
	return slot;
}

void lab_mlx5_commands_ring(struct lab_hca *hca, uint32_t slots)
{
	struct lab_mlx5_firmware *firmware = &card_of(hca)->firmware;

	if (firmware->dead)
		return;
	if (!firmware->queue) {
		lab_hca_break(hca, LAB_RULE_COMMAND_ORDER,
			      "A command was rung, but the card has no command queue.");
		return;
	}
	if (!firmware->seen_ready)
		lab_hca_break(hca, LAB_RULE_INITIALIZING,
			      "A command was rung, but `initializing` has not read 0 since the "
			      "command queue was given.");
	lab_mlx5_commands_check(hca);
	for (unsigned int number = 0; number < COMMAND_SLOTS; number++) {
		if (!(slots >> number & 1))
			continue;
		if (firmware->slots[number])
			lab_hca_break(hca, LAB_RULE_SLOT_OWNER,
				      "Slot %u was rung while the card still had its %s.", number,
				      firmware->slots[number]->command.name);
		else
			firmware->slots[number] = take(hca, number);
	}
	lab_hca_wake(hca);
}

static bool needs_pages(const struct lab_hca *hca, const struct lab_mlx5_slot *slot)
{
	return slot->command.opcode == OPCODE_CREATE_QP && config_of(hca)->stall_pages &&
	       !slot->delivery && !slot->fails && card_of(hca)->function.phase == PHASE_OPEN;
}

static void begin_stall(struct lab_hca *hca, struct lab_mlx5_slot *slot)
{
	if (!lab_mlx5_event_is_taken(hca, EVENT_PAGES)) {
		lab_hca_break(hca, LAB_RULE_PAGE_REQUEST,
			      "%s needs more pages, but no EQ takes the event that asks for them.",
			      slot->command.name);
		return;
	}
	slot->stalled = true;
	lab_mlx5_pages_want(hca, config_of(hca)->stall_pages);
}

static bool is_stalled(struct lab_hca *hca, struct lab_mlx5_slot *slot)
{
	const struct lab_mlx5_pages *pages = &card_of(hca)->function.pages;

	if (!slot->stalled && needs_pages(hca, slot))
		begin_stall(hca, slot);
	if (!slot->stalled)
		return false;
	if (pages->wanted <= 0 && !pages->refused)
		return false;
	if (!pages->refused && !lab_hca_due(hca, slot->due + LONGEST_STALL))
		return true;
	if (!pages->refused)
		lab_hca_break(hca, LAB_RULE_PAGE_REQUEST, "%s has waited 30 s for its pages.",
			      slot->command.name);
	slot->fails = true;
	slot->injected_status = STATUS_NO_RESOURCES;
	return false;
}

static void execute(struct lab_hca *hca, struct lab_mlx5_slot *slot)
{
	struct lab_mlx5_command *command = &slot->command;
	uint8_t status =
		slot->fails ? slot->injected_status : lab_mlx5_command_execute(hca, command);

	lab_hca_trace(hca, "%s (%#x), op %u, %#x: status %#x", command->name, command->opcode,
		      command->op, lab_get32(command->in + 0x08), status);
	lab_journal_set_status(hca, slot->index, status);
	if (!status)
		return;
	lab_hca_fill_rubbish(hca, command->out + 0x08, command->out_len - 0x08);
	set(command->out, OUT_STATUS, status);
	/* A card's names the check that failed. This one can be foretold, for tests. */
	lab_put32(command->out + OUT_SYNDROME, (uint32_t)command->opcode << 16 | 0x5d00 | status);
}

static void finish(struct lab_hca *hca, unsigned int number)
{
	struct lab_mlx5_slot *slot = card_of(hca)->firmware.slots[number];
	uint8_t entry[ENTRY_BYTES];

	check_slot(hca, number);
	if (!slot->delivery)
		execute(hca, slot);
	lab_mlx5_slot_return(hca, slot, slot_address(hca, number));
	if (slot->announced) {
		lab_mlx5_event_begin(hca, entry, EVENT_COMMANDS, 0);
		lab_put32(entry + EVENT_SLOTS, 1u << number);
		lab_mlx5_event_post(hca, entry);
	}
	lab_mlx5_slot_free(slot);
	card_of(hca)->firmware.slots[number] = NULL;
	lab_hca_wake(hca);
}

static uint64_t duration(const struct lab_hca *hca, uint16_t opcode)
{
	bool starts = opcode == OPCODE_ENABLE_HCA || opcode == OPCODE_INIT_HCA;

	return (starts ? hca->config.start_command_us : hca->config.command_us) * LAB_US;
}

void lab_mlx5_commands_run(struct lab_hca *hca)
{
	for (unsigned int number = 0; number < COMMAND_SLOTS && !hca->fenced; number++) {
		struct lab_mlx5_slot *slot = card_of(hca)->firmware.slots[number];

		if (!slot || slot->hangs)
			continue;
		if (slot->due == LAB_NEVER)
			slot->due = hca->now + duration(hca, slot->command.opcode);
		if (lab_hca_due(hca, slot->due) && !is_stalled(hca, slot))
			finish(hca, number);
	}
}

void lab_mlx5_commands_drop(struct lab_hca *hca)
{
	for (unsigned int number = 0; number < COMMAND_SLOTS; number++) {
		lab_mlx5_slot_free(card_of(hca)->firmware.slots[number]);
		card_of(hca)->firmware.slots[number] = NULL;
	}
}
