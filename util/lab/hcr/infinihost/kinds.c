/* What real InfiniHost cards report. */
#include "hcr/infinihost/infinihost.h"

enum {
	MT23108 = 0x5a44
};

static void configure_arbel(struct lab_hca_config *config)
{
	lab_hcr_configure(config, &lab_arbel_chip);
}

static void configure_sinai(struct lab_hca_config *config)
{
	struct lab_hcr_config *own = own_config(config);

	configure_arbel(config);
	config->device_id = 0x6274;
	config->fw_major = 1;
	config->fw_minor = 2;
	config->ports = 1;
	own->rate_mask = 0;
	config->checksum_offload = false;
	own->unreported_rates = 0xf;
	own->has_key_pattern = true;
}

/* MT25208 in Tavor mode: an MT23108 (0x5a44) would also need the bridge that is part of it. */
static void configure_tavor(struct lab_hca_config *config)
{
	struct lab_hcr_config *own = own_config(config);

	lab_hcr_configure(config, &lab_tavor_chip);
	config->device_id = 0x6278;
	config->fw_major = 4;
	config->fw_minor = 8;
	config->fw_patch = 200;
	own->log_reserved_srqs = 4;
	own->reserved_pds = 0;
	own->eqpc_bytes = 32;
	own->eeec_bytes = 32;
	own->log_max_wqes = 16;
	own->rate_mask = 0;
	own->fw_pages = 6144 / 4;
	own->log_ddr_bytes = 27;
	config->checksum_offload = false;
	config->traits.speeds = 1;
	config->traits.silent_receives = false;
}

const struct lab_hca_model lab_arbel_model = { "arbel", &lab_hcr_front_end, configure_arbel };
const struct lab_hca_model lab_sinai_model = { "sinai", &lab_hcr_front_end, configure_sinai };
const struct lab_hca_model lab_tavor_model = { "tavor", &lab_hcr_front_end, configure_tavor };

bool lab_infinihost_check_config(const struct lab_hca_config *config, struct lab_complaint to)
{
	const struct lab_hcr_config *own = own_config(config);

	if (config->port_type[0] != LAB_PORT_IB || config->port_type[1] != LAB_PORT_IB)
		return lab_complain(to,
				    "Only hermon and connectx3 have ports that speak Ethernet.");
	if (own->reserved_eqs > 15 || own->log_max_eqs > 6)
		return lab_complain(to,
				    "Before hermon, a card has at most 64 EQs and reserves 15.");
	return true;
}

const struct lab_pci_shape *lab_infinihost_pci_shape(const struct lab_hca_config *config)
{
	static const struct lab_pci_shape express = {
		.express_generation = 1,
		.vpd_at = 0x48,
		.msix_at = 0x84,
		.vectors = 32,
		.table_at = 0x82000,
		.pending_at = 0x82200,
	};
	static const struct lab_pci_shape pci_x = {
		.vpd_at = 0x50,
		.msix_at = 0x40,
		.vectors = 32,
		.table_at = 0x82000,
		.pending_at = 0x82200,
	};

	return config->device_id == MT23108 ? &pci_x : &express;
}
