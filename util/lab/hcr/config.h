/* The settings that only cards with a command register have. */
#ifndef LAB_HCR_CONFIG_H
#define LAB_HCR_CONFIG_H

#include "hca/front_end.h"

/* Bits of QUERY_DEV_CAP's dword 0x40. */
enum lab_extension {
	LAB_EXTENSION_STEERING_B0 = 3 << 9,
	LAB_EXTENSION_SENSING = 1 << 23,
	LAB_EXTENSION_PORT_EVENTS = 1 << 27,
	LAB_EXTENSION_WIDE_ENTRIES = 3 << 29,
};

/* It lies in lab_hca_config.own. */
struct __attribute__((may_alias)) lab_hcr_config {
	/* Fixed by the kind. Each member after this group can be set by its name. */
	const struct lab_chip *chip;
	uint32_t pci_class;
	uint32_t extensions;
	uint32_t unreported_rates; /* the static rate codes that work while rate_mask is 0 */
	bool counts_reserved_eqs;  /* it always reports their number, beside the logarithm */
	uint8_t ethernet_speed;	   /* as QUERY_PORT codes it */
	bool one_protocol;	   /* an Ethernet-only card, which cannot sense */
	bool has_key_pattern;	   /* it is faster if the driver promises a pattern in its keys */

	/* Objects that firmware keeps, at the bottom of each table. */
	uint32_t log_reserved_qps, log_reserved_srqs, log_reserved_cqs;
	uint32_t log_reserved_mpts, log_reserved_mtts, log_reserved_ees;
	uint32_t reserved_eqs, reserved_uars, reserved_pds;

	/* Bytes in one entry of each context table. */
	uint32_t qpc_bytes, eqpc_bytes, eec_bytes, eeec_bytes, srqc_bytes, cqc_bytes, eqc_bytes;
	uint32_t mpt_bytes, cmpt_bytes, mtt_bytes, altc_bytes, auxc_bytes, rdmarc_bytes;
	uint32_t uar_scratch_bytes;

	uint32_t log_max_qps, log_max_srqs, log_max_cqs, log_max_eqs, log_max_mpts, log_max_mtts;
	uint32_t log_max_pds, log_max_mcgs, log_max_qps_per_mcg;
	uint32_t log_max_wqes, log_max_cqes;
	uint32_t max_send_sge, max_recv_sge, max_send_wqe_bytes, max_recv_wqe_bytes;
	uint32_t log_uar_bytes; /* BAR2 */
	uint32_t rate_mask;	/* static rate codes that work; old firmware reports 0 */

	uint32_t fw_pages;	/* of 4 KiB: the firmware area */
	uint32_t log_ddr_bytes; /* memory on the card (Tavor; optional on Arbel), or 0 */
	bool ddr_hidden;	/* no BAR4 */

	/* The port on which that command always fails, or 0. */
	uint32_t fail_query_port, fail_sense_port, fail_set_port, fail_init_port, fail_mad_ifc;
};

extern const struct lab_setting lab_hcr_settings[];

static inline struct lab_hcr_config *own_config(const struct lab_hca_config *config)
{
	return (struct lab_hcr_config *)config->own;
}

/* Fills in what an MT25218 reports. Each kind starts from that. */
void lab_hcr_configure(struct lab_hca_config *config, const struct lab_chip *chip);
bool lab_hcr_check_config(const struct lab_hca_config *config, struct lab_complaint to);

#endif
