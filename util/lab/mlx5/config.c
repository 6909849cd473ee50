#include "mlx5/config.h"

_Static_assert(sizeof(struct lab_mlx5_config) <= sizeof(((struct lab_hca_config *)0)->own),
	       "the settings must fit");

#define RANGE(name, min, max) LAB_SETTING(struct lab_mlx5_config, name), min, max, false

const struct lab_setting lab_mlx5_settings[] = {
	{ RANGE(interface_step, 0, 1) },      { RANGE(ib_virt, 0, 1) },
	{ RANGE(grh_required, 0, 1) },	      { RANGE(fast_teardown, 0, 1) },
	{ RANGE(force_teardown, 0, 1) },      { RANGE(has_smi, 0, 1) },
	{ RANGE(set_deth_sqpn, 0, 1) },	      { RANGE(real_time_clock, 0, 1) },
	{ RANGE(function_reset, 0, 1) },      { RANGE(chip_reset, 0, 1) },
	{ RANGE(needs_chip_reset, 0, 1) },    { RANGE(overheated, 0, 1) },
	{ RANGE(inline_mode, 0, 2) },	      { RANGE(log_max_qps, 3, 24) },
	{ RANGE(rate_mask, 1, 0xffff) },      { RANGE(link_speeds, 1, 0xff) },
	{ RANGE(left_nodnic, 0, 1) },	      { RANGE(queue_us, 0, UINT32_MAX) },
	{ RANGE(boot_pages, 0, 1 << 20) },    { RANGE(init_pages, 0, 1 << 20) },
	{ RANGE(regular_pages, 0, 1 << 20) }, { RANGE(spare_pages, 0, 1 << 20) },
	{ RANGE(stall_pages, 0, 1 << 20) },   { RANGE(return_pages, 1, 1 << 20) },
	{ RANGE(return_us, 0, UINT32_MAX) },  { 0 },
};

bool lab_mlx5_check_config(const struct lab_hca_config *config, struct lab_complaint to)
{
	const struct lab_mlx5_config *own = own_config(config);

	if (config->log_pkeys != 7 || config->log_gids < 3)
		return lab_complain(to, "A %s has 128 P_Keys, and at least 8 GIDs.",
				    config->model->name);
	if (!config->firmware_sma)
		return lab_complain(to, "The firmware of a %s always answers the subnet manager.",
				    config->model->name);
	if (config->port_type[1] != LAB_PORT_IB || (is_ethernet(config) && config->ports > 1))
		return lab_complain(to,
				    "An Ethernet port of a %s is a PCI function of its own: "
				    "add a card with ports=1 and port1=eth.",
				    config->model->name);
	if ((own->grh_required || !own->has_smi) && !own->ib_virt)
		return lab_complain(
			to, "Either of grh_required=1 and has_smi=0 needs ib_virt=1, to show in.");
	if (own->spare_pages && own->regular_pages)
		return lab_complain(to, "Firmware cannot have both spare_pages and regular_pages.");
	if (own->spare_pages > own->init_pages)
		return lab_complain(to, "spare_pages must not exceed init_pages.");
	if (!(own->link_speeds & 1))
		return lab_complain(to, "link_speeds must include SDR, which is 1.");
	return true;
}
