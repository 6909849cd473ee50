/* What real ConnectX cards report. */
#include "hcr/hermon/hermon.h"

enum {
	CAPABILITY_LED_INFO = 1 << 9,
	SPEED_10G = 0x01,
	SPEED_40G = 0x40,
};

static void configure_connectx2(struct lab_hca_config *config)
{
	struct lab_hcr_config *own = own_config(config);

	lab_hcr_configure(config, &lab_hermon_chip);
	config->device_id = 0x673c;
	config->revision = 0xb0;
	config->fw_major = 2;
	config->fw_minor = 9;
	config->fw_patch = 1000;
	config->max_mtu = 5;
	config->max_vls = 8;
	config->log_pkeys = 7;
	config->log_gids = 7;
	own->log_reserved_qps = 6;
	own->reserved_eqs = 4;
	own->srqc_bytes = 128;
	own->cqc_bytes = 128;
	own->eqc_bytes = 128;
	own->log_max_srqs = 23;
	own->log_max_eqs = 9;
	own->log_max_pds = 23;
	own->log_max_cqes = 22;
	own->max_send_sge = 62;
	own->max_recv_sge = 32;
	own->rate_mask = 0xff81;
	own->ethernet_speed = SPEED_10G;
	own->fw_pages = 6168 / 4;
	config->traits.speeds = 7;
	config->traits.speed_when_down = 4; /* wrong, but what the card says */
	config->traits.capabilities &= ~CAPABILITY_LED_INFO;
	config->traits.wide_counters = true;
	config->traits.vendor_port_info = true;
}

static void configure_connectx3(struct lab_hca_config *config)
{
	struct lab_hcr_config *own = own_config(config);

	configure_connectx2(config);
	config->device_id = 0x1003;
	config->revision = 0;
	config->fw_minor = 42;
	config->fw_patch = 5000;
	config->port_type[0] = LAB_PORT_VPI_IB;
	config->port_type[1] = LAB_PORT_VPI_IB;
	own->log_reserved_mpts = 8;
	own->reserved_uars = 7;
	own->reserved_eqs = 28;
	own->log_max_eqs = 10;
	own->log_max_pds = 17;
	own->pci_class = 0x028000;
	own->ethernet_speed = SPEED_40G;
	own->extensions = LAB_EXTENSION_STEERING_B0 | LAB_EXTENSION_SENSING |
			  LAB_EXTENSION_PORT_EVENTS | LAB_EXTENSION_WIDE_ENTRIES;
	own->counts_reserved_eqs = true;
}

const struct lab_hca_model lab_hermon_model = { "hermon", &lab_hcr_front_end, configure_connectx2 };
const struct lab_hca_model lab_connectx3_model = { "connectx3", &lab_hcr_front_end,
						   configure_connectx3 };

bool lab_hermon_check_config(const struct lab_hca_config *config, struct lab_complaint to)
{
	return !own_config(config)->log_ddr_bytes ||
	       lab_complain(to, "log_ddr_bytes must be 0: a ConnectX has no memory.");
}

const struct lab_pci_shape *lab_hermon_pci_shape(const struct lab_hca_config *config)
{
	static const struct lab_pci_shape shape = {
		.express_generation = 2,
		.vpd_at = 0x48,
		.msix_at = 0x9c,
		.vectors = LAB_MSIX_MAX_VECTORS,
		.table_at = 0x7c000,
		.pending_at = 0x7d000,
	};

	(void)config;
	return &shape;
}
