/* What the card says about itself. Reserved fields stay zero: newer drivers read them as flags. */
#include "hca/card.h"

enum {
	QUERY_BYTES = 0x100,
	LOG_MAX_READS = 4, /* for each QP, in either direction */

	/* RC, UC, UD, SRQ, key violation counters, atomics, AV port check, UD multicast */
	COMMON_FLAGS = 0x00340347,
	FLAG_CHECKSUM = 1 << 7,
	FLAG_DUAL_PROTOCOL = 1 << 12,
	FLAG_BIG_LSO_HEADER = 1 << 15,
	FLAG_WINDOWS = 1 << 16,
	FLAG_MIGRATION = 1 << 17,

	EXTENDED_STEERING_B0 = 3 << 9,
	EXTENDED_SENSING = 1 << 23,
	EXTENDED_PORT_EVENTS = 1 << 27,
	EXTENDED_WIDE_ENTRIES = 3 << 29,
};

uint32_t lab_hca_uar_pages(const struct lab_hca *hca)
{
	uint32_t log_bytes = hca->config.log_uar_bytes;

	if (lab_hca_is(hca, LAB_HERMON) && log_bytes > 20)
		log_bytes--;
	return 1u << (log_bytes - LAB_LOG_PAGE);
}

uint8_t lab_do_query_fw(struct lab_hca *hca, struct lab_command *command)
{
	const struct lab_hca_config *config = &hca->config;
	uint8_t out[QUERY_BYTES] = { 0 };
	uint64_t bar0 = 0; /* Hermon gives offsets, and names the BAR */

	if (lab_hca_is(hca, LAB_INFINIHOST))
		bar0 = lab_hca_waives(hca, LAB_RULE_FIRMWARE_ADDRESS) ? lab_hca_bar_base(hca, 0)
								      : LAB_FOREIGN_BAR0;
	lab_put16(out + 0x02, config->fw_major);
	lab_put16(out + 0x04, config->fw_patch);
	lab_put16(out + 0x06, config->fw_minor);
	lab_put16(out + 0x0a, lab_hca_is(hca, LAB_HERMON) ? 3 : 1); /* cmd_interface_rev */
	out[0x0f] = lab_hca_is(hca, LAB_TAVOR) ? 6 : 4;		    /* log_max_outstanding_cmd */
	lab_put64(out + 0x30, bar0 + hca->family->error_buffer);
	lab_put32(out + 0x38, LAB_ERROR_DWORDS);
	if (lab_hca_is(hca, LAB_TAVOR)) {
		lab_put64(out + 0x20, lab_ddr_firmware_start(hca));
		lab_put64(out + 0x28, LAB_DDR_BASE + lab_ddr_bytes(hca) - 1);
	} else {
		lab_put16(out + 0x00, config->fw_pages);
		lab_put64(out + 0x20, bar0 + hca->family->clear_interrupt);
	}
	if (lab_hca_is(hca, LAB_ARBEL)) {
		lab_put64(out + 0x40, bar0 + LAB_ARBEL_EQ_ARM);
		lab_put64(out + 0x48, bar0 + LAB_ARBEL_EQ_INDEX);
	}
	return lab_command_reply(hca, command, out, sizeof(out));
}

/* Arbel's ENABLE_LAM answers in the same layout. */
uint8_t lab_do_query_ddr(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t out[QUERY_BYTES] = { 0 };

	if (!lab_ddr_bytes(hca))
		return LAB_STATUS_NO_MEMORY;
	lab_put64(out + 0x00, LAB_DDR_BASE);
	lab_put64(out + 0x08, LAB_DDR_BASE + lab_ddr_bytes(hca) - 1);
	lab_set_bit(out, 0x10, 4, hca->config.ddr_hidden);
	return lab_command_reply(hca, command, out, sizeof(out));
}

static void describe_common_limits(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_hca_config *config = &hca->config;

	lab_set_bits(out, 0x10, 31, 24, config->log_max_wqes);
	lab_set_bits(out, 0x10, 23, 16, config->log_max_wqes);
	lab_set_bits(out, 0x10, 11, 8, config->log_reserved_qps);
	lab_set_bits(out, 0x10, 4, 0, config->log_max_qps);
	lab_set_bits(out, 0x14, 31, 28, config->log_reserved_srqs);
	lab_set_bits(out, 0x14, 20, 16, config->log_max_srqs);
	lab_set_bits(out, 0x18, 23, 16, config->log_max_cqes);
	lab_set_bits(out, 0x18, 11, 8, config->log_reserved_cqs);
	lab_set_bits(out, 0x18, 4, 0, config->log_max_cqs);
	lab_set_bits(out, 0x1c, 31, 24, 22); /* log_max_eq_sz */
	lab_set_bits(out, 0x1c, 21, 16, config->log_max_mpts);
	lab_set_bits(out, 0x1c, 3, 0, config->log_max_eqs);
	lab_set_bits(out, 0x20, 31, 28, config->log_reserved_mtts);
	lab_set_bits(out, 0x20, 22, 16, 64); /* log_max_mrw_sz */
	lab_set_bits(out, 0x20, 11, 8, config->log_reserved_mpts);
	lab_set_bits(out, 0x20, 5, 0, config->log_max_mtts);
	lab_set_bits(out, 0x28, 21, 16, LOG_MAX_READS);
	lab_set_bits(out, 0x28, 5, 0, LOG_MAX_READS);
	lab_set_bits(out, 0x2c, 5, 0, 24);   /* log_max_ra_res_global */
	lab_set_bits(out, 0x34, 20, 16, 15); /* local_ca_ack_delay */
	lab_set_bits(out, 0x34, 3, 0, config->ports);
	lab_set_bits(out, 0x38, 3, 0, config->log_gids);
	lab_set_bits(out, 0x3c, 31, 16, config->rate_mask);
	lab_set_bits(out, 0x3c, 3, 0, config->log_pkeys);
	lab_put32(out + 0x44, COMMON_FLAGS | (config->checksum_offload ? FLAG_CHECKSUM : 0));
	lab_set_bits(out, 0x48, 31, 28, config->reserved_uars);
	lab_set_bits(out, 0x48, 21, 16, __builtin_ctz(lab_hca_uar_pages(hca)) + LAB_LOG_PAGE - 20);
	lab_set_bits(out, 0x48, 7, 0, LAB_LOG_PAGE);
	lab_set_bits(out, 0x50, 23, 16, config->max_send_sge);
	lab_set_bits(out, 0x50, 15, 0, config->max_send_wqe_bytes);
	lab_set_bits(out, 0x60, 23, 16, config->log_max_qps_per_mcg);
	lab_set_bits(out, 0x60, 7, 0, config->log_max_mcgs);
	lab_set_bits(out, 0x64, 31, 28, config->reserved_pds);
	lab_set_bits(out, 0x64, 20, 16, config->log_max_pds);
	lab_put16(out + 0x82, config->qpc_bytes);
	lab_put16(out + 0x88, config->eqc_bytes);
	lab_put16(out + 0x8a, config->cqc_bytes);
	lab_put16(out + 0x8c, config->srqc_bytes);
	if (lab_hca_is(hca, LAB_MEMFREE)) {
		lab_set_bits(out, 0x54, 23, 16, config->max_recv_sge);
		lab_set_bits(out, 0x54, 15, 0, config->max_recv_wqe_bytes);
		lab_put16(out + 0x90, config->mtt_bytes);
		lab_put16(out + 0x92, config->mpt_bytes);
		lab_put64(out + 0xa0, LAB_ICM_MAX_BYTES);
	}
}

static void describe_infinihost_limits(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_hca_config *config = &hca->config;

	lab_set_bits(out, 0x14, 11, 8, config->log_reserved_ees);
	lab_set_bits(out, 0x14, 4, 0, 24); /* log_max_ee */
	lab_set_bits(out, 0x1c, 11, 8, config->reserved_eqs);
	if (lab_hca_is(hca, LAB_TAVOR))
		lab_set_bits(out, 0x24, 5, 0, 20); /* log_max_av */
	lab_set_bits(out, 0x34, 15, 12, config->max_mtu);
	lab_set_bits(out, 0x34, 11, 8, 3); /* 1x and 4x */
	lab_set_bits(out, 0x34, 7, 4, config->max_vls);
	lab_put32(out + 0x44, lab_get32(out + 0x44) | FLAG_WINDOWS | FLAG_MIGRATION);
	lab_put16(out + 0x80, config->eec_bytes);
	lab_put16(out + 0x84, config->eeec_bytes);
	lab_put16(out + 0x86, config->eqpc_bytes);
	lab_put16(out + 0x8e, config->uar_scratch_bytes);
}

/* Linux reads only the logarithm, and also shuns the EQs whose doorbells are in reserved UARs. */
static void describe_reserved_eqs(const struct lab_hca_config *config, uint8_t *out)
{
	uint32_t count = config->reserved_eqs, log = count ? 31 - __builtin_clz(count) : 0;

	if (count > 1u << log && count > 4 * config->reserved_uars)
		log++;
	lab_set_bits(out, 0x1c, 11, 8, log);
	if (config->kind == LAB_HCA_CONNECTX3 || count != 1u << log)
		lab_set_bits(out, 0x18, 31, 24, count);
}

static void describe_hermon_limits(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_hca_config *config = &hca->config;
	uint32_t flags = lab_get32(out + 0x44) | FLAG_MIGRATION | FLAG_BIG_LSO_HEADER;

	describe_reserved_eqs(config, out);
	if (config->checksum_offload)
		lab_set_bits(out, 0x2c, 20, 16, LAB_HERMON_LOG_MAX_LSO);
	lab_set_bits(out, 0x38, 28, 24, 30); /* log_max_msg */
	if (config->kind == LAB_HCA_CONNECTX3)
		lab_put32(out + 0x40, EXTENDED_STEERING_B0 | EXTENDED_SENSING |
					      EXTENDED_PORT_EVENTS | EXTENDED_WIDE_ENTRIES);
	lab_put32(out + 0x44, flags | (lab_hca_is_dual_protocol(hca) ? FLAG_DUAL_PROTOCOL : 0));
	if ((uint64_t)lab_hca_uar_pages(hca) * LAB_PAGE < lab_hca_bar_size(hca, 2)) {
		lab_set_bit(out, 0x4c, 31, true);
		lab_set_bits(out, 0x4c, 20, 16, LAB_HERMON_LOG_BLUEFLAME);
		lab_set_bits(out, 0x4c, 13, 8, 8); /* 256 registers a page: impossible, but real */
		lab_set_bits(out, 0x4c, 5, 0, __builtin_ctz(lab_hca_uar_pages(hca)));
	}
	lab_put16(out + 0x80, config->rdmarc_bytes);
	lab_put16(out + 0x84, config->auxc_bytes);
	lab_put16(out + 0x86, config->altc_bytes);
	lab_put16(out + 0x8e, config->cmpt_bytes);
}

uint8_t lab_do_query_dev_lim(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t out[QUERY_BYTES] = { 0 };

	describe_common_limits(hca, out);
	if (lab_hca_is(hca, LAB_HERMON))
		describe_hermon_limits(hca, out);
	else
		describe_infinihost_limits(hca, out);
	return lab_command_reply(hca, command, out, sizeof(out));
}

uint8_t lab_do_query_adapter(struct lab_hca *hca, struct lab_command *command)
{
	static const char board_id[] = "LAB_0000000001";
	const uint16_t vendor_signature = 0x05ad;
	uint8_t out[QUERY_BYTES] = { 0 }, *vendor_data = out + 0x20;

	if (lab_hca_is(hca, LAB_TAVOR)) {
		lab_put32(out + 0x00, hca->config.vendor_id);
		lab_put32(out + 0x04, hca->config.device_id);
		lab_put32(out + 0x08, hca->config.revision);
	}
	out[0x10] = 0x1f; /* intapin */
	/* Between these two signatures the board id stands in plain byte order. */
	lab_put16(vendor_data, vendor_signature);
	lab_put16(vendor_data + 0xde, vendor_signature);
	memcpy(vendor_data + 0x20, board_id, sizeof(board_id));
	return lab_command_reply(hca, command, out, sizeof(out));
}

/* Modifier 0 overrides settings of the flash image, none of which is modelled; 2 reads them. */
uint8_t lab_do_mod_stat_cfg(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t out[QUERY_BYTES] = { 0 };
	uint32_t port = command->modifier >> 8 & 0xff;

	if (command->op == 0)
		return lab_command_fetch(hca, command, QUERY_BYTES) ? LAB_STATUS_OK
								    : LAB_STATUS_BAD_PARAMETER;
	if (command->op != 2)
		return LAB_STATUS_BAD_PARAMETER;
	lab_put32(out + 0x14, (uint32_t)((lab_hca_node_guid(hca) + port) >> 32));
	lab_put32(out + 0x1c, (uint32_t)(lab_hca_node_guid(hca) + port));
	return lab_command_reply(hca, command, out, sizeof(out));
}

/* Of the transport's error counters, only the two that match a drop reason are kept. */
uint8_t lab_do_diag_rprt(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t out[0x200] = { 0 };

	lab_put32(out + 0x100, (uint32_t)hca->stats.drops[LAB_DROP_SEQUENCE]);
	lab_put32(out + 0x118, (uint32_t)hca->stats.drops[LAB_DROP_NO_BUFFER]);
	return lab_command_reply(hca, command, out, sizeof(out));
}
