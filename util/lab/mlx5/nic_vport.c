/* The vport of an Ethernet function: its address, and which others it lets in. */
#include "mlx5/card.h"

enum {
	IS_UP = FIELD(0x0c, 3, 0),

	/* In the context. */
	INLINE_MODE = FIELD(0x00, 26, 24),
	MTU = FIELD(0x24, 15, 0),
	PROMISCUITY = FIELD(0xf0, 31, 29),
	LIST_TYPE = FIELD(0xf0, 26, 24),
	LIST_SIZE = FIELD(0xf0, 11, 0),
	OWN_ADDRESS = 0xf6,
	LIST = 0x102,
	LIST_STRIDE = 8,

	CHOSEN = 0x0c,
	CHOOSES_LIST = 1 << 2,
	CHOOSES_PROMISCUITY = 1 << 4,
	CHOOSES_MTU = 1 << 6,
	NEW_CONTEXT = 0x100,

	INLINE_L2 = 1,
	ANY_UNICAST = 4,
	ANY_MULTICAST = 2,
	ANYTHING = 1,
};

/* It is the GUID without its two middle bytes. */
static void get_own_address(const struct lab_hca *hca, uint8_t *address)
{
	lab_put24(address, (uint32_t)(hca->config.guid >> 40));
	lab_put24(address + 3, (uint32_t)hca->config.guid);
}

uint8_t lab_mlx5_query_vport_state(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	set(command->out, IS_UP, hca->port[0].state != LAB_HCA_PORT_DOWN);
	return STATUS_OK;
}

uint8_t lab_mlx5_query_nic_vport(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_mlx5_ethernet *ethernet = &card_of(hca)->session.ethernet;
	uint8_t *context = command->out + COMMAND_HEADER;

	set(context, INLINE_MODE, INLINE_L2);
	set(context, MTU, ethernet->vport_mtu);
	set(context, PROMISCUITY, ethernet->promiscuity);
	lab_mlx5_describe_guids(&hca->port[0], command->out);
	get_own_address(hca, context + OWN_ADDRESS);
	return STATUS_OK;
}

/* The third list, of VLANs, is accepted and filters nothing. */
uint8_t lab_mlx5_modify_nic_vport(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_ethernet *ethernet = &card_of(hca)->session.ethernet;
	const uint8_t *context = command->in + NEW_CONTEXT;
	uint32_t chosen = lab_get32(command->in + CHOSEN), type = get(context, LIST_TYPE);

	if ((chosen & CHOOSES_LIST) && type < LAB_COUNT(ethernet->lists)) {
		if (get(context, LIST_SIZE) > 1 << LOG_LISTED_ADDRESSES)
			return lab_mlx5_invalid(hca, command, "more addresses than a list holds");
		ethernet->lists[type].count = get(context, LIST_SIZE);
		for (size_t i = 0; i < ethernet->lists[type].count; i++)
			memcpy(ethernet->lists[type].addresses[i], context + LIST + LIST_STRIDE * i,
			       ADDRESS_BYTES);
	}
	if (chosen & CHOOSES_PROMISCUITY)
		ethernet->promiscuity = (uint8_t)get(context, PROMISCUITY);
	if (chosen & CHOOSES_MTU)
		ethernet->vport_mtu = (uint16_t)get(context, MTU);
	return STATUS_OK;
}

bool lab_mlx5_vport_admits(const struct lab_hca *hca, const uint8_t *destination)
{
	const struct lab_mlx5_ethernet *ethernet = &card_of(hca)->session.ethernet;
	bool multicast = destination[0] & 1;
	uint8_t own[ADDRESS_BYTES];

	for (size_t i = 0; i < ethernet->lists[multicast].count; i++)
		if (memcmp(destination, ethernet->lists[multicast].addresses[i], ADDRESS_BYTES) ==
		    0)
			return true;
	get_own_address(hca, own);
	return memcmp(destination, own, ADDRESS_BYTES) == 0 ||
	       (ethernet->promiscuity & (ANYTHING | (multicast ? ANY_MULTICAST : ANY_UNICAST)));
}
