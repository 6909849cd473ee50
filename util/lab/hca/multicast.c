/* The multicast table. It lives in context memory, as the driver wrote it. */
#include "hca/card.h"

enum {
	ENTRY_GID = 0x10,
	ENTRY_MEMBERS = 0x20,
	INFINIHOST_MEMBER_BIT = 31,
	HERMON_BLOCK_LOOPBACK_BIT = 30,
};

static const struct lab_table *group_table(const struct lab_hca *hca)
{
	return &hca->session.layout.table[LAB_TABLE_MULTICAST];
}

/* The real function is unpublished, and drivers must ask. This one changes with the seed. */
static uint32_t hash(const struct lab_hca *hca, const uint8_t *gid)
{
	uint64_t value = hca->config.seed;

	for (size_t i = 0; i < LAB_GID_LEN; i++)
		value = (value + gid[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(value >> 40) & (hca->session.layout.hash_slots - 1);
}

static bool copy_entry(struct lab_hca *hca, uint32_t index, uint8_t *entry,
		       enum lab_direction direction)
{
	const struct lab_table *table = group_table(hca);

	if (index >= table->entries) {
		lab_hca_break(hca, LAB_RULE_COMMAND_PARAMETER,
			      "Multicast entry %u is beyond the table's %" PRIu64 ".", index,
			      table->entries);
		return false;
	}
	return lab_icm_copy(hca, table->base + index * table->entry_bytes, entry,
			    table->entry_bytes, direction);
}

uint8_t lab_do_mgid_hash(struct lab_hca *hca, struct lab_command *command)
{
	/* Only the low 16 bits are defined. */
	lab_hca_fill_rubbish(hca, &command->out_param, sizeof(command->out_param));
	command->out_param = command->out_param << 16 | hash(hca, command->in);
	return LAB_STATUS_OK;
}

uint8_t lab_do_read_mgm(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t entry[LAB_PAGE];

	if (!copy_entry(hca, command->modifier, entry, LAB_READ))
		return LAB_STATUS_BAD_INDEX;
	return lab_command_reply(hca, command, entry, group_table(hca)->entry_bytes);
}

uint8_t lab_do_write_mgm(struct lab_hca *hca, struct lab_command *command)
{
	if (!lab_command_fetch(hca, command, group_table(hca)->entry_bytes))
		return LAB_STATUS_BAD_PARAMETER;
	return copy_entry(hca, command->modifier, command->in, LAB_WRITE) ? LAB_STATUS_OK
									  : LAB_STATUS_BAD_INDEX;
}

static bool find_group(struct lab_hca *hca, const uint8_t *gid, uint8_t *entry)
{
	uint32_t index = hash(hca, gid);

	/* A chain that is longer than the table has a loop. */
	for (uint64_t steps = 0; steps < group_table(hca)->entries; steps++) {
		if (!copy_entry(hca, index, entry, LAB_READ))
			return false;
		if (!memcmp(entry + ENTRY_GID, gid, LAB_GID_LEN))
			return true;
		index = lab_bits(entry, 0x00, 31, 6);
		if (!index)
			break;
	}
	return false;
}

void lab_multicast_receive(struct lab_hca_port *port, uint32_t local_qpn,
			   const struct lab_packet *packet)
{
	struct lab_hca *hca = port->hca;
	bool hermon = lab_hca_is(hca, LAB_HERMON), heard = false;
	uint64_t end = group_table(hca)->entry_bytes;
	uint8_t entry[LAB_PAGE];

	if (!find_group(hca, packet->grh.dgid, entry))
		end = 0;
	else if (hermon)
		end = lab_least(end, ENTRY_MEMBERS + 4 * lab_bits(entry, 0x04, 23, 0));
	for (size_t at = ENTRY_MEMBERS; at < end; at += 4) {
		uint32_t qpn = lab_bits(entry, at, 23, 0);
		struct lab_qp *qp = lab_object_find(hca, LAB_TABLE_QP, qpn);

		if (!hermon && !lab_bit(entry, at, INFINIHOST_MEMBER_BIT))
			break;
		if (!qp || qp->transport != LAB_TRANSPORT_UD || qp->port != port->number ||
		    qp->state < LAB_QP_RTR || qp->state == LAB_QP_ERROR)
			continue;
		heard = true;
		if (!hermon || qpn != local_qpn || !lab_bit(entry, at, HERMON_BLOCK_LOOPBACK_BIT))
			lab_datagram_receive(port, qp, packet);
	}
	if (!heard && !local_qpn)
		lab_hca_drop(hca, LAB_DROP_NO_GROUP);
}
