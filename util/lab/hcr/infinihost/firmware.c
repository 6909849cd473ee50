/* What the firmware of Tavor and Arbel does alike: its answers to queries, and its ports. */
#include "hcr/infinihost/infinihost.h"

uint64_t lab_infinihost_describe_firmware(const struct lab_hca *hca, uint8_t *out)
{
	uint64_t bar0 = lab_hca_waives(hca, LAB_RULE_FIRMWARE_ADDRESS) ? lab_hca_bar_base(hca, 0)
								       : LAB_FOREIGN_BAR0;

	lab_put16(out + 0x0a, 1); /* cmd_interface_rev */
	lab_put64(out + 0x30, bar0 + LAB_INFINIHOST_ERROR_BUFFER);
	return bar0;
}

void lab_infinihost_describe_limits(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_hcr_config *own = config_of(hca);

	lab_set_bits(out, 0x14, 11, 8, own->log_reserved_ees);
	lab_set_bits(out, 0x14, 4, 0, 24); /* log_max_ee */
	lab_set_bits(out, 0x1c, 11, 8, own->reserved_eqs);
	lab_set_bits(out, 0x34, 15, 12, config->max_mtu);
	lab_set_bits(out, 0x34, 11, 8, 3); /* 1x and 4x */
	lab_set_bits(out, 0x34, 7, 4, config->max_vls);
	lab_put32(out + 0x44, lab_get32(out + 0x44) | LAB_FLAG_WINDOWS | LAB_FLAG_MIGRATION);
	lab_put16(out + 0x80, own->eec_bytes);
	lab_put16(out + 0x84, own->eeec_bytes);
	lab_put16(out + 0x86, own->eqpc_bytes);
	lab_put16(out + 0x8e, own->uar_scratch_bytes);
}

void lab_infinihost_read_layout(const struct lab_hca *hca, const uint8_t *box,
				struct lab_layout *layout)
{
	const struct lab_hcr_config *own = config_of(hca);
	struct lab_table *table = layout->table;

	table[LAB_TABLE_QP_EXTRA] =
		lab_table_beside(&table[LAB_TABLE_QP], lab_get64(box + 0x60), own->eqpc_bytes);
	/* Linux has no use for EE contexts, and leaves their tables without entries or memory. */
	if (lab_bits(box, 0x44, 4, 0)) {
		table[LAB_TABLE_EE] = lab_table_sized(box + 0x40, own->eec_bytes, 0);
		table[LAB_TABLE_EE_EXTRA] = lab_table_beside(
			&table[LAB_TABLE_EE], lab_get64(box + 0x70), own->eeec_bytes);
	}
	layout->hash_slots = lab_bits(box, 0xd4, 16, 0);
}

uint8_t lab_infinihost_prepare_port(struct lab_hca_port *port, struct lab_command *command)
{
	const uint8_t *in = command->in;
	struct lab_capacities wanted = {
		.mtu = lab_bits(in, 0x00, 15, 12),
		.vls = lab_bits(in, 0x00, 7, 4),
		.guids = lab_get16(in + 0x06),
		.pkeys = lab_get16(in + 0x0a),
	};

	return lab_port_set_capacities(port, command, wanted);
}

uint8_t lab_infinihost_describe_port(struct lab_hca_port *port, struct lab_command *command)
{
	port->capability_mask = lab_get32(command->in + 0x04);
	return LAB_STATUS_OK;
}
