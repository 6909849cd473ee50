/* What the card says about itself. Reserved fields stay zero: newer drivers read them as flags. */
#include "hcr/card.h"

enum {
	QUERY_BYTES = 0x100,
	LOG_MAX_READS = 4, /* for each QP, in either direction */
};

uint32_t lab_hca_uar_pages(const struct lab_hca *hca)
{
	uint32_t log_bytes = config_of(hca)->log_uar_bytes;

	if (chip_of(hca)->has_blueflame && log_bytes > 20)
		log_bytes--;
	return 1u << (log_bytes - LAB_LOG_PAGE);
}

void lab_describe_lent_firmware(const struct lab_hca *hca, uint64_t bar0, uint8_t *out)
{
	lab_put16(out + 0x00, config_of(hca)->fw_pages);
	out[0x0f] = 4; /* log_max_outstanding_cmd */
	lab_put64(out + 0x20, bar0 + chip_of(hca)->clear_interrupt);
}

uint8_t lab_do_query_fw(struct lab_hca *hca, struct lab_command *command)
{
	const struct lab_hca_config *config = &hca->config;
	uint8_t out[QUERY_BYTES] = { 0 };

	lab_put16(out + 0x02, config->fw_major);
	lab_put16(out + 0x04, config->fw_patch);
	lab_put16(out + 0x06, config->fw_minor);
	lab_put32(out + 0x38, LAB_ERROR_DWORDS);
	chip_of(hca)->describe_firmware(hca, out);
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
	lab_set_bit(out, 0x10, 4, config_of(hca)->ddr_hidden);
	return lab_command_reply(hca, command, out, sizeof(out));
}

static void describe_common_limits(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_hcr_config *own = config_of(hca);

	lab_set_bits(out, 0x10, 31, 24, own->log_max_wqes);
	lab_set_bits(out, 0x10, 23, 16, own->log_max_wqes);
	lab_set_bits(out, 0x10, 11, 8, own->log_reserved_qps);
	lab_set_bits(out, 0x10, 4, 0, own->log_max_qps);
	lab_set_bits(out, 0x14, 31, 28, own->log_reserved_srqs);
	lab_set_bits(out, 0x14, 20, 16, own->log_max_srqs);
	lab_set_bits(out, 0x18, 23, 16, own->log_max_cqes);
	lab_set_bits(out, 0x18, 11, 8, own->log_reserved_cqs);
	lab_set_bits(out, 0x18, 4, 0, own->log_max_cqs);
	lab_set_bits(out, 0x1c, 31, 24, 22); /* log_max_eq_sz */
	lab_set_bits(out, 0x1c, 21, 16, own->log_max_mpts);
	lab_set_bits(out, 0x1c, 3, 0, own->log_max_eqs);
	lab_set_bits(out, 0x20, 31, 28, own->log_reserved_mtts);
	lab_set_bits(out, 0x20, 22, 16, 64); /* log_max_mrw_sz */
	lab_set_bits(out, 0x20, 11, 8, own->log_reserved_mpts);
	lab_set_bits(out, 0x20, 5, 0, own->log_max_mtts);
	lab_set_bits(out, 0x28, 21, 16, LOG_MAX_READS);
	lab_set_bits(out, 0x28, 5, 0, LOG_MAX_READS);
	lab_set_bits(out, 0x2c, 5, 0, 24);   /* log_max_ra_res_global */
	lab_set_bits(out, 0x34, 20, 16, 15); /* local_ca_ack_delay */
	lab_set_bits(out, 0x34, 3, 0, config->ports);
	lab_set_bits(out, 0x38, 3, 0, config->log_gids);
	lab_set_bits(out, 0x3c, 31, 16, own->rate_mask);
	lab_set_bits(out, 0x3c, 3, 0, config->log_pkeys);
	lab_put32(out + 0x44,
		  LAB_FLAGS_COMMON | (config->checksum_offload ? LAB_FLAG_CHECKSUM : 0));
	lab_set_bits(out, 0x48, 31, 28, own->reserved_uars);
	lab_set_bits(out, 0x48, 21, 16, __builtin_ctz(lab_hca_uar_pages(hca)) + LAB_LOG_PAGE - 20);
	lab_set_bits(out, 0x48, 7, 0, LAB_LOG_PAGE);
	lab_set_bits(out, 0x50, 23, 16, own->max_send_sge);
	lab_set_bits(out, 0x50, 15, 0, own->max_send_wqe_bytes);
	lab_set_bits(out, 0x60, 23, 16, own->log_max_qps_per_mcg);
	lab_set_bits(out, 0x60, 7, 0, own->log_max_mcgs);
	lab_set_bits(out, 0x64, 31, 28, own->reserved_pds);
	lab_set_bits(out, 0x64, 20, 16, own->log_max_pds);
	lab_put16(out + 0x82, own->qpc_bytes);
	lab_put16(out + 0x88, own->eqc_bytes);
	lab_put16(out + 0x8a, own->cqc_bytes);
	lab_put16(out + 0x8c, own->srqc_bytes);
	if (!chip_of(hca)->runs_in_card_memory) {
		lab_set_bits(out, 0x54, 23, 16, own->max_recv_sge);
		lab_set_bits(out, 0x54, 15, 0, own->max_recv_wqe_bytes);
		lab_put16(out + 0x90, own->mtt_bytes);
		lab_put16(out + 0x92, own->mpt_bytes);
		lab_put64(out + 0xa0, LAB_ICM_MAX_BYTES);
	}
}

uint8_t lab_do_query_dev_lim(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t out[QUERY_BYTES] = { 0 };

	describe_common_limits(hca, out);
	chip_of(hca)->describe_limits(hca, out);
	return lab_command_reply(hca, command, out, sizeof(out));
}

uint8_t lab_do_query_adapter(struct lab_hca *hca, struct lab_command *command)
{
	static const char board_id[] = "LAB_0000000001";
	const uint16_t vendor_signature = 0x05ad;
	uint8_t out[QUERY_BYTES] = { 0 }, *vendor_data = out + 0x20;

	if (chip_of(hca)->adapter_gives_identity) {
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
