/* The blocks that describe the adapter and a port. */
#include "ehca/calls.h"

enum {
	ADAPTER_BYTES = 240,
	PORT_BYTES = 4088,
	ACK_DELAY = 14,
	/* In PortInfo. */
	INFO_WIDTH = 31,
	INFO_PHYSICAL_STATE = 33,
	INFO_SPEED = 35,
	INFO_VL_CAPABILITY = 37,
};

#define COUNTS_BAD_PKEYS BIT(3)
#define PORT_ACTIVE_EVENT BIT(7)
#define COUNTS_BAD_QKEYS BIT(8)
#define CALLS_NEED_NO_LOCK BIT(19)

struct member {
	uint16_t offset;
	uint32_t value;
};

static void put_members(uint8_t *block, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		lab_put32(block + members[i].offset, members[i].value);
}

enum status lab_ehca_query_adapter(struct lab_ehca *card, struct call *call)
{
	const struct lab_hca_config *config = &card->hca.config;
	const struct lab_ehca_config *own = settings(card);
	uint8_t *block = lab_ehca_block(card, call, 5, LAB_WRITE);
	const struct member members[] = {
		{ 0x04, lab_ehca_count(card, KIND_QP) },
		{ 0x08, lab_ehca_count(card, KIND_CQ) },
		{ 0x0c, lab_ehca_count(card, KIND_EQ) },
		{ 0x10, lab_ehca_count(card, KIND_REGION) },
		{ 0x1c, lab_ehca_count_groups(card) },
		{ 0x44, own->max_qps },
		{ 0x48, own->max_cqs },
		{ 0x4c, MOST_EQS },
		{ 0x50, own->max_regions },
		{ 0x68, own->max_groups },
		{ 0x6c, MOST_ATTACHMENTS },
		{ 0x70, own->max_qps }, /* in one group */
		{ 0x80, UINT32_MAX },	/* PDs, which the driver numbers itself */
		{ 0x88, own->max_cqes },
		{ 0x8c, own->max_wqes },
		{ 0x98, MOST_READS },
		{ 0xa4, MOST_READS },
		{ 0xa8, MOST_SEGMENTS },
		{ 0xb0, lab_ehca_page_sizes(card) },
		{ 0xbc, own->old_firmware ? 0 : ACK_DELAY },
		{ 0xc0, config->ports },
		{ 0xc4, config->vendor_id << 8 },
		{ 0xc8, config->device_id << 16 },
		{ 0xcc, own->hardware_version },
		{ 0xec, MOST_NEQS },
	};

	if (!block)
		return H_MEM_PARM;
	memset(block, 0, ADAPTER_BYTES);
	put_members(block, members, LAB_COUNT(members));
	lab_put64(block + 0xb4, own->max_region_bytes);
	lab_put64(block + 0xd0, lab_hca_node_guid(&card->hca));
	lab_put64(block + 0xd8, COUNTS_BAD_PKEYS | PORT_ACTIVE_EVENT | COUNTS_BAD_QKEYS |
					(own->old_firmware ? 0 : CALLS_NEED_NO_LOCK));
	return H_SUCCESS;
}

/* The link's figures are those that the subnet manager would read. */
static void describe_link(const struct lab_ehca *card, struct lab_hca_port *port, uint8_t *block)
{
	uint8_t mad[LAB_MAD_LEN] = { 1, 1, 1, 1, [17] = 0x15 };
	const uint8_t *info = mad + LAB_HCA_SMP_DATA;

	lab_hca_agent_answer(port, mad, false);
	lab_put32(block + 0x90, info[INFO_VL_CAPABILITY] >> 4);
	if (settings(card)->old_firmware)
		return;
	lab_put64(block + 0x84, UINT64_C(1) << 31);
	lab_put32(block + 0x94, info[INFO_PHYSICAL_STATE] >> 4);
	lab_put32(block + 0x98, port->state);
	lab_put32(block + 0x9c, info[INFO_SPEED] >> 4);
	lab_put32(block + 0xa0, info[INFO_WIDTH]);
}

static void describe_port(const struct lab_ehca *card, struct lab_hca_port *port, uint8_t *block)
{
	bool available = card->shares[port->number - 1].available && !card->dead;
	const struct member members[] = {
		{ 0x00, available ? port->state : lab_least(port->state, LAB_HCA_PORT_ARMED) },
		{ 0x04, port->pkey_violations },
		{ 0x08, port->lmc },
		{ 0x0c, port->lid },
		{ 0x10, port->subnet_timeout },
		{ 0x14, port->qkey_violations },
		{ 0x18, port->sm_sl },
		{ 0x1c, port->sm_lid },
		{ 0x20, port->capability_mask },
		{ 0x28, port->pkey_count },
		{ 0x2c, port->guid_count },
		{ 0x38, port->number },
		{ 0x8c, card->hca.config.max_mtu },
	};

	memset(block, 0, PORT_BYTES);
	put_members(block, members, LAB_COUNT(members));
	lab_put64(block + 0x30, port->gid_prefix);
	for (size_t i = 0; i < port->pkey_count; i++)
		lab_put16(block + 0x3c + 2 * i, port->pkeys[i]);
	for (size_t i = 0; i < port->guid_count; i++)
		lab_put64(block + 0x800 + 8 * i, port->guids[i]);
	describe_link(card, port, block);
}

enum status lab_ehca_query_port(struct lab_ehca *card, struct call *call)
{
	struct lab_hca_port *port =
		lab_hca_port_named(&card->hca, lab_least(call->in[5], UINT32_MAX));
	uint8_t *block = port ? lab_ehca_block(card, call, 6, LAB_WRITE) : NULL;

	if (!block)
		return port ? H_MEM_PARM : H_PORT_PARM;
	describe_port(card, port, block);
	return H_SUCCESS;
}
