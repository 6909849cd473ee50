/* What real cards report. Their page counts are guesses of the right size: no log shows them. */
#include "mlx5/card.h"

/* Traps, SL mapping, system image GUID, CM, notices, re-registration. */
#define CAPABILITIES 0x02510848

static void configure_connectib(struct lab_hca_config *config)
{
	config->vendor_id = 0x15b3;
	config->device_id = 0x1011;
	config->fw_major = 10;
	config->fw_minor = 16;
	config->fw_patch = 1200;
	config->rom_bytes = 1 << 20;
	config->ports = 2;
	config->max_mtu = 5;
	config->log_pkeys = 7;
	config->log_gids = 3;
	config->firmware_sma = true;
	config->traits = (struct lab_hca_traits){ .speeds = 7,
						  .extended_speeds = 1,
						  .speed_when_down = 1,
						  .capabilities = CAPABILITIES,
						  .wide_counters = true,
						  .vendor_port_info = true,
						  .silent_receives = true };
	*own_config(config) = (struct lab_mlx5_config){
		.express_generation = 3,
		.has_smi = true,
		.function_reset = true,
		.chip_reset = true,
		.log_max_qps = 18,
		.rate_mask = 0xff83,
		.link_speeds = 0xff,
		.queue_us = 100,
		.boot_pages = 6,
		.init_pages = 3090,
		.return_pages = 500,
		.return_us = 200,
	};
}

static void configure_connectx4(struct lab_hca_config *config)
{
	struct lab_mlx5_config *own = own_config(config);

	configure_connectib(config);
	config->device_id = 0x1013;
	config->fw_major = 12;
	config->fw_minor = 28;
	config->fw_patch = 2006;
	config->ports = 1;
	config->checksum_offload = true;
	config->traits.extended_speeds = 3;
	own->interface_step = 1;
	own->ib_virt = true;
	own->inline_mode = 1;
	own->set_deth_sqpn = true;
	own->force_teardown = true;
	own->rate_mask = 0xff8f;
	own->init_pages = 4105;
}

static void configure_connectx5(struct lab_hca_config *config)
{
	configure_connectx4(config);
	config->device_id = 0x1017;
	config->fw_major = 16;
	config->fw_minor = 35;
	config->fw_patch = 3006;
	own_config(config)->inline_mode = 2;
	own_config(config)->fast_teardown = true;
	own_config(config)->init_pages = 4465;
}

static void configure_connectx6(struct lab_hca_config *config)
{
	configure_connectx5(config);
	config->device_id = 0x101b;
	config->fw_major = 20;
	config->fw_minor = 39;
	config->fw_patch = 1002;
	config->traits.extended_speeds = 7;
	own_config(config)->express_generation = 4;
	own_config(config)->rate_mask = 0xffbf;
	own_config(config)->init_pages = 6151;
}

static void configure_connectx7(struct lab_hca_config *config)
{
	configure_connectx6(config);
	config->device_id = 0x1021;
	config->fw_major = 28;
	config->traits.extended_speeds = 15;
	own_config(config)->express_generation = 5;
	own_config(config)->rate_mask = 0xffff;
	own_config(config)->init_pages = 8203;
	own_config(config)->spare_pages = 11;
}

/* Only its identity is known. */
static void configure_connectx8(struct lab_hca_config *config)
{
	configure_connectx7(config);
	config->device_id = 0x1023;
	config->fw_major = 40;
	config->fw_minor = 44;
	config->fw_patch = 1036;
}

#define MODEL(name)                                                                   \
	const struct lab_hca_model lab_##name##_model = { #name, &lab_mlx5_front_end, \
							  configure_##name }

MODEL(connectib);
MODEL(connectx4);
MODEL(connectx5);
MODEL(connectx6);
MODEL(connectx7);
MODEL(connectx8);
