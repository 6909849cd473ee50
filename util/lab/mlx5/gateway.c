/* The vendor's capability in configuration space: a window on firmware that needs no driver. */
#include "mlx5/card.h"

enum {
	SPACE = 0x04,
	TICKET = 0x08,
	SEMAPHORE = 0x0c,
	ADDRESS = 0x10,
	DATA = 0x14,
	SPACE_EXISTS = 1 << 29,

	SPACE_MAILBOX = 0x3,
	SPACE_SEGMENT = 0x4,
	SPACE_LOCKS = 0xa,
	RESET_LOCK = 0x20,

	MAILBOX_CONTROL = 0x0,
	MAILBOX_SIZE = 0x1000,
	MAILBOX_DATA = 0x100000,
	CONTROL_BUSY = 1,
	CONTROL_BAD_OPCODE = 1 << 8,
	OPCODE_REGISTER = 0x9001,
	ACCESS_STATUS = FIELD(0x00, 14, 8),
	ACCESS_REGISTER = FIELD(0x04, 31, 16),
	ACCESS_METHOD = FIELD(0x04, 14, 8),
	ACCESS_DATA = 0x14,
	METHOD_WRITE = 2,

	POLLS_UNTIL_LAPSE = 100,
};

#define WRITE_FLAG (UINT32_C(1) << 31)

bool lab_mlx5_gateway_is_held(const struct lab_hca *hca)
{
	const struct lab_mlx5_gateway *gateway = &card_of(hca)->gateway;

	return gateway->semaphore || gateway->locks[0] || gateway->locks[1];
}

static void set_lock(uint32_t *lock, uint32_t value)
{
	if (!*lock || !value)
		*lock = value;
}

static void run_mailbox(struct lab_hca *hca, struct lab_mlx5_gateway *gateway)
{
	uint8_t *mailbox = gateway->mailbox;

	gateway->control &= 0xffff0000;
	if (gateway->control >> 16 != OPCODE_REGISTER)
		gateway->control |= CONTROL_BAD_OPCODE;
	else
		set(mailbox, ACCESS_STATUS,
		    lab_mlx5_register_access(hca, (uint16_t)get(mailbox, ACCESS_REGISTER),
					     get(mailbox, ACCESS_METHOD) == METHOD_WRITE,
					     mailbox + ACCESS_DATA));
}

static bool is_mailbox_data(uint32_t address)
{
	return address - MAILBOX_DATA < GATEWAY_MAILBOX_BYTES;
}

static void store(struct lab_hca *hca, struct lab_mlx5_gateway *gateway, uint32_t address)
{
	if (gateway->space == SPACE_LOCKS) {
		set_lock(&gateway->locks[address == RESET_LOCK], gateway->data);
	} else if (gateway->space == SPACE_MAILBOX && is_mailbox_data(address)) {
		lab_put32(gateway->mailbox + address - MAILBOX_DATA, gateway->data);
	} else if (gateway->space == SPACE_MAILBOX && address == MAILBOX_CONTROL) {
		gateway->control = gateway->data;
		if (gateway->control & CONTROL_BUSY)
			run_mailbox(hca, gateway);
	} else {
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
			      "The gateway has nothing to write at %#x of space %#x.", address,
			      gateway->space);
	}
}

static uint32_t load(struct lab_hca *hca, const struct lab_mlx5_gateway *gateway, uint32_t address)
{
	if (gateway->space == SPACE_LOCKS)
		return gateway->locks[address == RESET_LOCK];
	if (gateway->space == SPACE_SEGMENT)
		return lab_mlx5_segment_read(hca, address);
	if (is_mailbox_data(address))
		return lab_get32(gateway->mailbox + address - MAILBOX_DATA);
	return address == MAILBOX_SIZE ? GATEWAY_MAILBOX_BYTES : gateway->control;
}

static uint32_t poll_semaphore(struct lab_hca *hca, struct lab_mlx5_gateway *gateway)
{
	/* Nobody else is here, so the driver waits for itself. */
	if (gateway->semaphore && ++gateway->polls == POLLS_UNTIL_LAPSE) {
		lab_hca_break(
			hca, LAB_RULE_GATEWAY_SEMAPHORE,
			"The driver waits for the gateway's semaphore, which it never freed.");
		gateway->semaphore = 0;
	}
	return gateway->semaphore;
}

uint32_t lab_mlx5_gateway_read(struct lab_hca *hca, unsigned int offset)
{
	struct lab_mlx5_gateway *gateway = &card_of(hca)->gateway;
	uint32_t space = gateway->space;

	switch (offset) {
	case SPACE:
		return space == SPACE_MAILBOX || space == SPACE_SEGMENT || space == SPACE_LOCKS
			       ? space | SPACE_EXISTS
			       : space;
	case TICKET:
		return ++gateway->ticket;
	case SEMAPHORE:
		return poll_semaphore(hca, gateway);
	case ADDRESS:
		return gateway->address;
	default:
		return gateway->data;
	}
}

void lab_mlx5_gateway_write(struct lab_hca *hca, unsigned int offset, uint32_t value)
{
	struct lab_mlx5_gateway *gateway = &card_of(hca)->gateway;

	if (offset == SPACE) {
		gateway->space = value & 0xffff;
	} else if (offset == SEMAPHORE) {
		set_lock(&gateway->semaphore, value);
		gateway->polls = 0;
	} else if (offset == DATA) {
		gateway->data = value;
	} else if (offset == ADDRESS) {
		if (!gateway->semaphore)
			lab_hca_break(hca, LAB_RULE_GATEWAY_SEMAPHORE,
				      "The gateway was used without its semaphore.");
		gateway->address = value ^ WRITE_FLAG; /* the flag flips when it is done */
		if (value & WRITE_FLAG)
			store(hca, gateway, gateway->address & ~3u);
		else
			gateway->data = load(hca, gateway, value & ~3u);
	}
}
