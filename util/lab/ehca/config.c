/* What the adapter reports, and its settings. The limits are our choice: no log shows real ones. */
#include "ehca/card.h"

_Static_assert(sizeof(struct lab_ehca_config) <= sizeof(((struct lab_hca_config *)0)->own),
	       "the settings must fit");

#define RANGE(name, min, max) LAB_SETTING(struct lab_ehca_config, name), min, max, false

enum {
	MOST_QUEUES = (REGISTER_PAGES - 1) / 2, /* of each kind that has a register page */
	CAPABILITIES = 0x02000848, /* traps, SL mapping, system image GUID, re-registration */
};

const struct lab_setting lab_ehca_settings[] = {
	{ RANGE(handle, 0, UINT64_MAX) },
	{ RANGE(register_base, 0, UINT64_C(1) << 60) },
	{ RANGE(hardware_version, 0, UINT32_MAX) },
	{ RANGE(page_sizes, 0, UINT32_MAX) },
	{ RANGE(old_firmware, 0, 1) },
	{ RANGE(generous, 0, 1) },
	{ RANGE(double_cqes, 0, 1) },
	{ RANGE(long_busy, 0, UINT32_MAX) },
	{ RANGE(busy_hint, 0, 5) },
	{ RANGE(busy_repeats, 1, UINT32_MAX) },
	{ RANGE(activate_us, 0, UINT32_MAX) },
	{ RANGE(max_qps, 0, MOST_QUEUES) },
	{ RANGE(max_cqs, 0, MOST_QUEUES) },
	{ RANGE(max_regions, 0, 1 << 16) },
	{ RANGE(max_groups, 0, MOST_ATTACHMENTS) },
	{ RANGE(max_cqes, 1, 1 << 24) },
	{ RANGE(max_wqes, 1, 1 << 15) },
	{ RANGE(max_region_bytes, 1, UINT64_C(1) << 40) },
	{ 0 },
};

bool lab_ehca_check_config(const struct lab_hca_config *config, struct lab_complaint to)
{
	if (1 << config->log_pkeys > MOST_PKEYS)
		return lab_complain(to, "An ehca has at most %d P_Keys.", MOST_PKEYS);
	if (config->port_type[0] != LAB_PORT_IB || config->port_type[1] != LAB_PORT_IB)
		return lab_complain(to, "The ports of an ehca speak only InfiniBand.");
	if (config->checksum_offload || config->rom_bytes)
		return lab_complain(to, "An ehca has no checksum offload and no ROM.");
	if (own_config(config)->register_base % LAB_PAGE)
		return lab_complain(to, "register_base must be a multiple of 4096.");
	return true;
}

static void configure(struct lab_hca_config *config)
{
	config->vendor_id = 0x5076;
	config->ports = 2;
	config->max_mtu = 5;
	config->log_pkeys = 4;
	config->log_gids = 3;
	config->firmware_sma = true;
	config->traits = (struct lab_hca_traits){ .speeds = 3,
						  .speed_when_down = 1,
						  .capabilities = CAPABILITIES };
	*own_config(config) = (struct lab_ehca_config){
		.hardware_version = 0x02000020,
		.page_sizes = 0xf0000000,
		.generous = true,
		.long_busy = 7,
		.busy_repeats = 1,
		.activate_us = 20000,
		.max_qps = MOST_QUEUES,
		.max_cqs = MOST_QUEUES,
		.max_regions = 1024,
		.max_groups = 32,
		.max_cqes = 1 << 20,
		.max_wqes = 1 << 15,
		.max_region_bytes = UINT64_C(1) << 40,
	};
}

const struct lab_hca_model lab_ehca_model = { "ehca", &lab_ehca_front_end, configure };
