/* What the card says that it can do, and the little of that which a driver may change. */
#include "mlx5/card.h"

enum {
	TYPE_GENERAL = 0,
	TYPE_OFFLOADS = 1,
	TYPE_FLOW_TABLES = 7,
	OP_CURRENT = 1,

	LOG_MAX_QP = FIELD(0x10, 4, 0),
	PKEY_TABLE_SIZE = FIELD(0x30, 15, 0),
	NUM_PORTS = FIELD(0x34, 7, 0),
	CMDIF_CHECKSUM = FIELD(0x40, 15, 14),
	LOG_UAR_PAGE_SZ = FIELD(0x90, 15, 0),
};

struct capability {
	unsigned int field;
	uint32_t value;
};

static void fill(uint8_t *out, const struct capability *capabilities, size_t count)
{
	for (size_t i = 0; i < count; i++)
		set(out, capabilities[i].field, capabilities[i].value);
}

static void describe(const struct lab_hca *hca, uint8_t *out)
{
	const struct lab_mlx5_config *own = config_of(hca);
	const struct lab_hca_config *config = &hca->config;
	bool infiniband = !is_ethernet(config);
	const struct capability capabilities[] = {
		{ FIELD(0x10, 31, 24), LOG_MAX_WQES },		     /* log_max_srq_sz */
		{ FIELD(0x10, 23, 16), LOG_MAX_WQES },		     /* log_max_qp_sz */
		{ FIELD(0x14, 20, 16), 23 },			     /* log_max_srq */
		{ FIELD(0x18, 23, 16), LOG_MAX_ENTRIES },	     /* log_max_cq_sz */
		{ FIELD(0x18, 4, 0), 24 },			     /* log_max_cq */
		{ FIELD(0x1c, 31, 24), LOG_MAX_ENTRIES },	     /* log_max_eq_sz */
		{ FIELD(0x1c, 21, 16), 24 },			     /* log_max_mkey */
		{ FIELD(0x1c, 4, 4), own->fast_teardown },	     /* fast_teardown */
		{ FIELD(0x1c, 3, 0), 6 },			     /* log_max_eq */
		{ FIELD(0x20, 22, 16), 64 },			     /* log_max_mrw_sz */
		{ FIELD(0x20, 15, 15), own->force_teardown },	     /* force_teardown */
		{ FIELD(0x20, 5, 0), 16 },			     /* log_max_klm_list_size */
		{ FIELD(0x28, 21, 16), LOG_MAX_READS },		     /* log_max_ra_req_qp */
		{ FIELD(0x28, 5, 0), LOG_MAX_READS },		     /* log_max_ra_res_qp */
		{ FIELD(0x2c, 15, 0), config->log_gids - 3 },	     /* gid_table_size */
		{ FIELD(0x34, 29, 29), own->ib_virt && infiniband }, /* ib_virt */
		{ FIELD(0x34, 20, 16), 16 },			     /* local_ca_ack_delay */
		{ FIELD(0x34, 9, 8), !infiniband },		     /* port_type */
		{ NUM_PORTS, config->ports },
		{ FIELD(0x38, 28, 24), LOG_MAX_MESSAGE }, /* log_max_msg */
		{ FIELD(0x3c, 31, 16), own->rate_mask },  /* stat_rate_support */
		{ FIELD(0x40, 27, 27),
		  config->checksum_offload && infiniband }, /* ipoib_basic_offloads */
		{ FIELD(0x40, 24, 24), true },		    /* umr_modify_entity_size_disabled */
		{ FIELD(0x44, 31, 31), true },		    /* cq_oi */
		{ FIELD(0x44, 29, 29), true },		    /* cq_moderation */
		{ FIELD(0x44, 23, 23), true },		    /* block_lb_mc */
		{ FIELD(0x44, 7, 7), own->set_deth_sqpn && infiniband }, /* set_deth_sqpn */
		{ FIELD(0x88, 31, 30), own->real_time_clock },		 /* sq_ts_format */
		{ FIELD(0x88, 29, 28), own->real_time_clock },		 /* rq_ts_format */
		{ FIELD(0x44, 3, 3), infiniband },			 /* xrc */
		{ FIELD(0x44, 2, 2), infiniband },			 /* ud */
		{ FIELD(0x44, 1, 1), infiniband },			 /* uc */
		{ FIELD(0x44, 0, 0), infiniband },			 /* rc */
		{ FIELD(0x48, 21, 16), LOG_BAR_BYTES - 20 },		 /* uar_sz */
		{ FIELD(0x48, 7, 0), LAB_LOG_PAGE },			 /* log_pg_sz */
		{ FIELD(0x4c, 20, 16), 9 },				 /* log_bf_reg_size */
		{ FIELD(0x50, 15, 0), MAX_SEND_WQE_BYTES },		 /* max_wqe_sz_sq */
		{ FIELD(0x54, 15, 0), MAX_WQE_BYTES },			 /* max_wqe_sz_rq */
		{ FIELD(0x5c, 24, 0), MAX_GROUP_MEMBERS },		 /* max_qp_mcg */
		{ FIELD(0x60, 7, 0), 21 },				 /* log_max_mcg */
		{ FIELD(0x64, 28, 24), 16 }, /* log_max_transport_domain */
		{ FIELD(0x64, 20, 16), 24 }, /* log_max_pd */
		{ FIELD(0x64, 4, 0), 24 },   /* log_max_xrcd */
		{ FIELD(0x70, 28, 24), own->interface_step ? 23 : 0 }, /* log_max_rmp */
		{ FIELD(0x98, 31, 0), 156 },			       /* device_frequency_mhz */
		{ FIELD(0x9c, 31, 0), 156250 },			       /* device_frequency_khz */
	};

	fill(out, capabilities, LAB_COUNT(capabilities));
}

/* Returns false for a type that an Ethernet function lacks too. */
static bool describe_ethernet(const struct lab_hca *hca, unsigned int type, uint8_t *out)
{
	const struct capability general[] = {
		{ FIELD(0x34, 25, 25), true },		      /* nic_flow_table */
		{ FIELD(0x40, 3, 3), true },		      /* eth_net_offloads */
		{ FIELD(0x6c, 28, 24), 23 },		      /* log_max_rq */
		{ FIELD(0x6c, 20, 16), 23 },		      /* log_max_sq */
		{ FIELD(0x6c, 12, 8), 16 },		      /* log_max_tir */
		{ FIELD(0x6c, 4, 0), 16 },		      /* log_max_tis */
		{ FIELD(0x70, 20, 16), 16 },		      /* log_max_rqt */
		{ FIELD(0x70, 12, 8), LOG_MAX_RQT },	      /* log_max_rqt_size */
		{ FIELD(0x78, 4, 0), LOG_MAX_WQES },	      /* log_max_wq_sz */
		{ FIELD(0x7c, 20, 16), 12 },		      /* log_max_vlan_list */
		{ FIELD(0x7c, 12, 8), LOG_LISTED_ADDRESSES }, /* log_max_current_mc_list */
		{ FIELD(0x7c, 4, 0), LOG_LISTED_ADDRESSES },  /* log_max_current_uc_list */
	};
	const struct capability offloads[] = {
		{ FIELD(0x00, 31, 31), true },			      /* csum_cap */
		{ FIELD(0x00, 30, 30), true },			      /* vlan_cap */
		{ FIELD(0x00, 23, 23), true },			      /* self_lb_en_modifiable */
		{ FIELD(0x00, 20, 16), 18 },			      /* max_lso_cap */
		{ FIELD(0x00, 13, 12), config_of(hca)->inline_mode }, /* wqe_inline_mode */
		{ FIELD(0x00, 11, 8), LOG_MAX_RQT },		      /* rss_ind_tbl_cap */
	};
	const struct capability receive_tables[] = {
		{ FIELD(0x40, 31, 31), true },		/* ft_support */
		{ FIELD(0x40, 28, 28), true },		/* flow_modify_en */
		{ FIELD(0x40, 27, 27), true },		/* modify_root */
		{ FIELD(0x40, 26, 26), true },		/* identified_miss_table_mode */
		{ FIELD(0x40, 25, 25), true },		/* flow_table_modify */
		{ FIELD(0x44, 29, 24), LOG_MAX_TABLE }, /* log_max_ft_size */
		{ FIELD(0x44, 7, 0), MAX_TABLE_LEVEL }, /* max_ft_level */
	};

	if (type == TYPE_GENERAL)
		fill(out, general, LAB_COUNT(general));
	else if (type == TYPE_OFFLOADS)
		fill(out, offloads, LAB_COUNT(offloads));
	else if (type == TYPE_FLOW_TABLES)
		fill(out, receive_tables, LAB_COUNT(receive_tables));
	else
		return false;
	return true;
}

uint8_t lab_mlx5_query_hca_cap(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_mlx5_function *function = &card_of(hca)->function;
	uint8_t *out = command->out + COMMAND_HEADER;
	bool current = command->op & OP_CURRENT;
	bool described = is_ethernet(&hca->config) && describe_ethernet(hca, command->op >> 1, out);

	if (command->op >> 1 != TYPE_GENERAL)
		return described ? STATUS_OK
				 : lab_mlx5_invalid(hca, command,
						    "a type that the card does not announce");
	describe(hca, out);
	set(out, LOG_MAX_QP, current ? function->log_max_qps : config_of(hca)->log_max_qps);
	set(out, CMDIF_CHECKSUM, current ? function->checksum_mode : 3);
	return STATUS_OK;
}

uint8_t lab_mlx5_set_hca_cap(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_function *function = &card_of(hca)->function;
	const uint8_t *in = command->in + COMMAND_HEADER;

	if (command->op != TYPE_GENERAL)
		return lab_mlx5_invalid(hca, command, "a type that cannot be set");
	if (function->pages.asked_init)
		return lab_mlx5_untimely(hca, command, "after the init pages, which depend on it");
	if (get(in, LOG_MAX_QP) > config_of(hca)->log_max_qps)
		return lab_mlx5_invalid(hca, command, "a log_max_qp above the maximum");
	if (get(in, PKEY_TABLE_SIZE) || get(in, LOG_UAR_PAGE_SZ))
		return lab_mlx5_invalid(hca, command, "more than 128 P_Keys, or UARs above 4 KiB");
	if (get(in, NUM_PORTS) != hca->config.ports)
		return lab_mlx5_invalid(hca, command,
					"values that are not based on the current ones");
	function->log_max_qps = get(in, LOG_MAX_QP);
	function->checksum_mode = get(in, CMDIF_CHECKSUM);
	return STATUS_OK;
}
