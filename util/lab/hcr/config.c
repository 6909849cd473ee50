#include "hcr/card.h"

_Static_assert(sizeof(struct lab_hcr_config) <= sizeof(((struct lab_hca_config *)0)->own),
	       "the settings must fit");

/* Traps, migration, SL mapping, system image GUID, CM, notices, re-registration, LED. */
#define CAPABILITIES 0x02510a68

void lab_hcr_configure(struct lab_hca_config *config, const struct lab_chip *chip)
{
	config->vendor_id = 0x15b3;
	config->device_id = 0x6282;
	config->revision = 0x20;
	config->fw_major = 5;
	config->fw_minor = 3;
	config->rom_bytes = 1 << 20;
	config->ports = 2;
	config->log_pkeys = 6;
	config->log_gids = 5;
	config->checksum_offload = true;
	config->traits = (struct lab_hca_traits){ .speeds = 3,
						  .speed_when_down = 1,
						  .capabilities = CAPABILITIES,
						  .silent_receives = true };
	*own_config(config) = (struct lab_hcr_config){
		.chip = chip,
		.pci_class = 0x0c0600,
		.unreported_rates = 0x3,
		.log_reserved_qps = 10,
		.log_reserved_srqs = 6,
		.log_reserved_cqs = 7,
		.log_reserved_mpts = 4,
		.log_reserved_mtts = 4,
		.reserved_uars = 1,
		.reserved_pds = 4,
		.qpc_bytes = 256,
		.eqpc_bytes = 64,
		.eec_bytes = 256,
		.eeec_bytes = 64,
		.srqc_bytes = 32,
		.cqc_bytes = 64,
		.eqc_bytes = 64,
		.mpt_bytes = 64,
		.cmpt_bytes = 64,
		.mtt_bytes = 8,
		.altc_bytes = 64,
		.auxc_bytes = 1,
		.rdmarc_bytes = 32,
		.uar_scratch_bytes = 32,
		.log_max_qps = 24,
		.log_max_srqs = 10,
		.log_max_cqs = 24,
		.log_max_eqs = 6,
		.log_max_mpts = 24,
		.log_max_mtts = 28,
		.log_max_pds = 24,
		.log_max_mcgs = 13,
		.log_max_qps_per_mcg = 8,
		.log_max_wqes = 14,
		.log_max_cqes = 17,
		.max_send_sge = 30,
		.max_recv_sge = 30,
		.max_send_wqe_bytes = 1008,
		.max_recv_wqe_bytes = 512,
		.log_uar_bytes = 23,
		.rate_mask = 0xf,
		.fw_pages = 5136 / 4,
	};
}

#define RANGE(name, min, max) LAB_SETTING(struct lab_hcr_config, name), min, max, false
#define POWER(name, min, max) LAB_SETTING(struct lab_hcr_config, name), min, max, true

/* The ranges are those that the card's registers and mailboxes can express. */
const struct lab_setting lab_hcr_settings[] = {
	{ RANGE(log_reserved_qps, 1, 15) },
	{ RANGE(log_reserved_srqs, 0, 15) },
	{ RANGE(log_reserved_cqs, 0, 15) },
	{ RANGE(log_reserved_mpts, 0, 15) },
	{ RANGE(log_reserved_mtts, 0, 15) },
	{ RANGE(log_reserved_ees, 0, 15) },
	{ RANGE(reserved_eqs, 0, 255) },
	{ RANGE(reserved_uars, 0, 15) },
	{ RANGE(reserved_pds, 0, 15) },
	{ POWER(qpc_bytes, 1, 4096) },
	{ POWER(eqpc_bytes, 1, 4096) },
	{ POWER(eec_bytes, 1, 4096) },
	{ POWER(eeec_bytes, 1, 4096) },
	{ POWER(srqc_bytes, 1, 4096) },
	{ POWER(cqc_bytes, 1, 4096) },
	{ POWER(eqc_bytes, 1, 4096) },
	{ POWER(mpt_bytes, 64, 4096) },
	{ POWER(cmpt_bytes, 1, 4096) },
	{ POWER(mtt_bytes, 8, 64) },
	{ POWER(altc_bytes, 1, 4096) },
	{ POWER(auxc_bytes, 1, 4096) },
	{ POWER(rdmarc_bytes, 1, 4096) },
	{ POWER(uar_scratch_bytes, 1, 4096) },
	{ RANGE(log_max_qps, 1, 24) },
	{ RANGE(log_max_srqs, 0, 24) },
	{ RANGE(log_max_cqs, 1, 24) },
	{ RANGE(log_max_eqs, 1, 15) },
	{ RANGE(log_max_mpts, 1, 31) },
	{ RANGE(log_max_mtts, 1, 40) },
	{ RANGE(log_max_pds, 1, 24) },
	{ RANGE(log_max_mcgs, 0, 16) },
	{ RANGE(log_max_qps_per_mcg, 0, 10) },
	{ RANGE(log_max_wqes, 0, 16) },
	{ RANGE(log_max_cqes, 1, 23) },
	{ RANGE(max_send_sge, 1, 62) },
	{ RANGE(max_recv_sge, 1, 63) },
	{ RANGE(max_send_wqe_bytes, 64, 1008) },
	{ RANGE(max_recv_wqe_bytes, 16, 1024) },
	{ RANGE(log_uar_bytes, 20, 27) },
	{ RANGE(rate_mask, 0, 0xffff) },
	{ RANGE(fw_pages, 1, 0xffff) },
	{ RANGE(log_ddr_bytes, 0, 30) },
	{ RANGE(ddr_hidden, 0, 1) },
	{ RANGE(fail_sense_port, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(fail_mad_ifc, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(fail_init_port, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(fail_set_port, 0, LAB_HCA_MAX_PORTS) },
	{ RANGE(fail_query_port, 0, LAB_HCA_MAX_PORTS) },
	{ 0 },
};

bool lab_hcr_check_config(const struct lab_hca_config *config, struct lab_complaint to)
{
	const struct lab_hcr_config *own = own_config(config);
	uint64_t ddr_pages = (UINT64_C(1) << own->log_ddr_bytes) / LAB_PAGE;

	if (!own->chip->check_config(config, to))
		return false;
	if (config->firmware_sma && !(own->extensions & LAB_EXTENSION_PORT_EVENTS))
		return lab_complain(to, "firmware_sma needs a card with port management events.");
	if ((own->chip->runs_in_card_memory || own->log_ddr_bytes) && ddr_pages <= own->fw_pages)
		return lab_complain(to, "log_ddr_bytes leaves no memory beside the firmware.");
	return true;
}
