/* The settings that only cards of the mlx5 family have. docs/model-mlx5.md explains each. */
#ifndef LAB_MLX5_CONFIG_H
#define LAB_MLX5_CONFIG_H

#include "hca/front_end.h"

/* Link speeds, as the register PTYS has them. */
enum {
	LAB_MLX5_EXTENDED_SHIFT = 4, /* SDR, DDR, QDR and FDR10 come before FDR, EDR, HDR and NDR */
	LAB_MLX5_SPEED_FDR10 = 1 << 3,
};

/* It lies in lab_hca_config.own. */
struct __attribute__((may_alias)) lab_mlx5_config {
	uint8_t express_generation; /* fixed by the kind */

	uint32_t interface_step; /* the highest on offer */
	bool ib_virt, grh_required, fast_teardown, force_teardown;
	bool has_smi, set_deth_sqpn, real_time_clock;
	bool function_reset, chip_reset; /* which are on offer */
	bool needs_chip_reset; /* after a fatal error, a function-level reset does not help */
	bool overheated;
	uint32_t inline_mode; /* wqe_inline_mode, of an Ethernet function */
	uint32_t log_max_qps, rate_mask;
	uint32_t link_speeds; /* those that earlier software has left allowed */
	bool left_nodnic;
	uint32_t
		queue_us; /* firmware initialises for this long after it is given a command queue */

	uint32_t boot_pages, init_pages, regular_pages;
	uint32_t spare_pages;		  /* of those, offered back after INIT_HCA */
	uint32_t stall_pages;		  /* each CREATE_QP waits for this many more */
	uint32_t return_pages, return_us; /* so many come back at a time, and none so soon */
};

extern const struct lab_setting lab_mlx5_settings[];

static inline struct lab_mlx5_config *own_config(const struct lab_hca_config *config)
{
	return (struct lab_mlx5_config *)config->own;
}

static inline bool is_ethernet(const struct lab_hca_config *config)
{
	return config->port_type[0] == LAB_PORT_ETHERNET ||
	       config->port_type[0] == LAB_PORT_VPI_ETHERNET;
}

bool lab_mlx5_check_config(const struct lab_hca_config *config, struct lab_complaint to);

#endif
