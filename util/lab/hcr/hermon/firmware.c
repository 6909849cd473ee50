/* What only Hermon's firmware does: its semaphores, its answers to queries, and its ports. */
#include "hcr/hermon/hermon.h"

enum {
	OWNERSHIP = 0x8069c,
	FLASH_SEMAPHORE = 0xf03fc,
	LOG_MAX_LSO = 17,
};

static bool *semaphore_at(struct lab_hca *hca, uint32_t offset)
{
	if (offset == OWNERSHIP)
		return &card_of(hca)->owned;
	return offset == FLASH_SEMAPHORE ? &card_of(hca)->firmware.flash_semaphore : NULL;
}

/* Reading a semaphore claims it. */
bool lab_hermon_read_register(struct lab_hca *hca, uint32_t offset, uint32_t *value)
{
	bool *semaphore = semaphore_at(hca, offset);

	if (!semaphore)
		return false;
	*value = *semaphore;
	*semaphore = true;
	return true;
}

bool lab_hermon_write_register(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	bool *semaphore = semaphore_at(hca, offset);

	if (semaphore)
		*semaphore = value;
	return semaphore;
}

/* It gives offsets, and names the BAR. */
void lab_hermon_describe_firmware(const struct lab_hca *hca, uint8_t *out)
{
	lab_put16(out + 0x0a, 3); /* cmd_interface_rev */
	lab_put64(out + 0x30, chip_of(hca)->error_buffer);
	lab_describe_lent_firmware(hca, 0, out);
}

/* Linux reads only the logarithm, and also shuns the EQs whose doorbells are in reserved UARs. */
static void describe_reserved_eqs(const struct lab_hcr_config *own, uint8_t *out)
{
	uint32_t count = own->reserved_eqs, log = count ? 31 - __builtin_clz(count) : 0;

	if (count > 1u << log && count > 4 * own->reserved_uars)
		log++;
	lab_set_bits(out, 0x1c, 11, 8, log);
	if (own->counts_reserved_eqs || count != 1u << log)
		lab_set_bits(out, 0x18, 31, 24, count);
}

void lab_hermon_describe_limits(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_hcr_config *own = config_of(hca);
	uint32_t flags = lab_get32(out + 0x44) | LAB_FLAG_MIGRATION | LAB_FLAG_BIG_LSO_HEADER;

	describe_reserved_eqs(own, out);
	if (config->checksum_offload)
		lab_set_bits(out, 0x2c, 20, 16, LOG_MAX_LSO);
	lab_set_bits(out, 0x38, 28, 24, 30); /* log_max_msg */
	lab_put32(out + 0x40, own->extensions);
	lab_put32(out + 0x44, flags | (lab_hca_is_dual_protocol(hca) ? LAB_FLAG_DUAL_PROTOCOL : 0));
	if ((uint64_t)lab_hca_uar_pages(hca) * LAB_PAGE < lab_hca_bar_size(hca, 2)) {
		lab_set_bit(out, 0x4c, 31, true);
		lab_set_bits(out, 0x4c, 20, 16, LAB_HERMON_LOG_BLUEFLAME);
		lab_set_bits(out, 0x4c, 13, 8, 8); /* 256 registers a page: impossible, but real */
		lab_set_bits(out, 0x4c, 5, 0, __builtin_ctz(lab_hca_uar_pages(hca)));
	}
	lab_put16(out + 0x80, own->rdmarc_bytes);
	lab_put16(out + 0x84, own->auxc_bytes);
	lab_put16(out + 0x86, own->altc_bytes);
	lab_put16(out + 0x8e, own->cmpt_bytes);
}

void lab_hermon_read_layout(const struct lab_hca *hca, const uint8_t *box,
			    struct lab_layout *layout)
{
	const struct lab_hcr_config *own = config_of(hca);
	struct lab_table *table = layout->table;
	bool may_widen = own->extensions & LAB_EXTENSION_WIDE_ENTRIES;

	table[LAB_TABLE_QP_EXTRA] =
		lab_table_beside(&table[LAB_TABLE_QP], lab_get64(box + 0x60), own->altc_bytes);
	table[LAB_TABLE_QP_AUX] =
		lab_table_beside(&table[LAB_TABLE_QP], lab_get64(box + 0x70), own->auxc_bytes);
	for (uint64_t id = LAB_TABLE_QP; id <= LAB_TABLE_EQ; id++)
		table[LAB_TABLE_QP_CMPT + id] = lab_table_beside(
			&table[id], lab_get64(box + 0x108) + (id * own->cmpt_bytes << 24),
			own->cmpt_bytes);
	layout->log_rdbs_per_qp = lab_bits(box, 0x94, 2, 0);
	layout->hash_slots = 1u << lab_bits(box, 0xd4, 4, 0);
	layout->eqe_bytes <<= may_widen && lab_bit(box, 0x58, 29);
	layout->cqe_bytes <<= may_widen && lab_bit(box, 0x58, 30);
}

uint8_t lab_hermon_prepare_port(struct lab_hca_port *port, struct lab_command *command)
{
	if (port_of(port)->described && !command->in_param)
		return LAB_STATUS_OK;
	return lab_hca_refuse(port->hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_PORT_PARAMETERS,
			      "INIT_PORT takes no mailbox: SET_PORT must describe port %u first.",
			      port->number);
}

uint8_t lab_hermon_describe_port(struct lab_hca_port *port, struct lab_command *command)
{
	const uint8_t *in = command->in;
	struct lab_capacities wanted = {
		.mtu = lab_bit(in, 0x00, 22) ? lab_bits(in, 0x00, 15, 12) : port->mtu_cap,
		.vls = lab_bit(in, 0x00, 21) ? lab_bits(in, 0x00, 7, 4) : port->vl_cap,
		.guids = lab_bit(in, 0x00, 19) ? lab_get16(in + 0x2a) : port->guid_count,
		.pkeys = lab_bit(in, 0x00, 20) ? lab_get16(in + 0x28) : port->pkey_count,
	};
	uint8_t speeds = lab_bits(in, 0x70, 7, 4) & port->hca->config.traits.speeds;
	uint8_t status;

	if (lab_bit(in, 0x00, 28)) {
		if (!(speeds & 1))
			return lab_command_invalid(port->hca, command, "link speeds without SDR");
		port->speeds_supported = speeds;
		port->speeds_enabled = speeds;
	}
	status = lab_port_set_capacities(port, command, wanted);
	if (!status)
		port->capability_mask = lab_bit(in, 0x00, 1) ? port->hca->config.traits.capabilities
							     : lab_get32(in + 0x04);
	return status;
}
