/* Limits, contexts and ports of Tavor and Arbel. */
#include "infinihost.h"

#define RDB_ENTRY_BYTES 32
#define LOG_MESSAGE_BYTES 31
#define MOST_GIDS 32		  /* an address vector numbers those of both ports in six bits */
#define RATES_OF_OLD_FIRMWARE 0x3 /* which reports none */
#define RATE_ALWAYS_KNOWN 1
/* Linux's values, both logarithms: packets between requests for an ACK, and packets in flight. */
#define ACK_REQUEST_FREQUENCY 10
#define FLIGHT_LIMIT 9

int infinihost_query_limits(struct mlx *hca)
{
	const struct mthca_dev_lim *lim = &hca->dev_lim;
	struct mlx_limits *limits = &hca->limits;
	int rc = mlx_query_limits(hca);

	if (rc)
		return rc;
	limits->eq.most = lim->max_eqs;
	/* A count by the manual, a logarithm to Linux. Stay clear of both if that is possible. */
	limits->eq.reserved = 1U << lim->reserved_eqs;
	if (limits->eq.reserved >= lim->max_eqs)
		limits->eq.reserved = lim->reserved_eqs;
	limits->rdb.entry_bytes = RDB_ENTRY_BYTES;
	limits->log_message_bytes = LOG_MESSAGE_BYTES;
	/* An address vector cannot ask for a longer datagram. */
	limits->mtu = MIN(lim->max_mtu, IB_MTU_2048);
	limits->gids = MIN(lim->max_gids, MOST_GIDS);
	/* A datagram's request has the longest head. */
	size_t head_bytes = MIN(offsetof(struct infinihost_send_wqe, ud_data), lim->max_desc_sz);

	limits->segments = MIN(lim->max_sg, (lim->max_desc_sz - head_bytes) /
						    sizeof(struct mlxprm_wqe_segment_data_ptr_st));
	if (!limits->rates)
		limits->rates = RATES_OF_OLD_FIRMWARE;
	return 0;
}

int infinihost_apply_limits(struct mlx *hca)
{
	const struct mthca_dev_lim *lim = &hca->dev_lim;
	const struct mlx_limits *limits = &hca->limits;
	/* Like Linux, skip the first free page: firmware may take commands through it. */
	int rc = mlx_apply_limits(hca, lim->reserved_uars + 1);

	if (rc)
		return rc;
	mlx_size_table(hca, MLX_TABLE_EQ, limits->eq.most, limits->eq.entry_bytes);
	mlx_size_table(hca, MLX_TABLE_MTT, limits->mtt.reserved, limits->mtt.entry_bytes);
	mlx_size_table(hca, MLX_TABLE_EQP, 1U << hca->tables[MLX_TABLE_QP].log_entries,
		       lim->eqpc_entry_sz);
	mlx_size_table(hca, MLX_TABLE_EE, lim->reserved_eecs, lim->eec_entry_sz);
	mlx_size_table(hca, MLX_TABLE_EEE, lim->reserved_eecs, lim->eeec_entry_sz);
	return 0;
}

void infinihost_describe_tables(const struct mlx *hca, struct infinihostprm_qpcbaseaddr_st *bases)
{
	prm_set64(bases, INFINIHOST_BASES_EEC_BASE_ADDR, hca->tables[MLX_TABLE_EE].base);
	prm_set(bases, INFINIHOST_BASES_LOG_NUM_OF_EE, hca->tables[MLX_TABLE_EE].log_entries);
	prm_set64(bases, INFINIHOST_BASES_EQPC_BASE_ADDR, hca->tables[MLX_TABLE_EQP].base);
	prm_set64(bases, INFINIHOST_BASES_EEEC_BASE_ADDR, hca->tables[MLX_TABLE_EEE].base);
}

uint32_t infinihost_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
				struct infinihostprm_queue_pair_ee_context_entry_st *context)
{
	const struct mlx *hca = qp->hca;
	const struct ib_port *port = qp->verbs->port;
	struct infinihostprm_address_path_st *path =
		prm_part(context, INFINIHOST_QPC_PRIMARY_ADDRESS_PATH);
	/* An address, of which the table's own low half is a part. */
	uint32_t rdb =
		hca->tables[MLX_TABLE_RDB].base + mlx_first_rdb(hca, qp->slot) * RDB_ENTRY_BYTES;

	mlx_write_path(path, port, &attr->address);
	prm_set(path, INFINIHOST_PATH_PORT_NUMBER, port->number);
	prm_set(path, INFINIHOST_PATH_PKEY_INDEX, attr->pkey_index);
	prm_set(path, INFINIHOST_PATH_RNR_RETRY, attr->rnr_retries);
	prm_set(path, INFINIHOST_PATH_ACK_TIMEOUT, attr->ack_timeout);

	prm_set((struct mlxprm_queue_pair_ee_context_entry_st *)context, MLX_QPC_ACK_REQ_FREQ,
		ACK_REQUEST_FREQUENCY);
	prm_set(context, INFINIHOST_QPC_DE, 1);
	prm_set(context, INFINIHOST_QPC_PD, qp->pd);
	prm_set(context, INFINIHOST_QPC_WQE_BASE_ADR_H, qp->memory.bus >> 32);
	prm_set(context, INFINIHOST_QPC_WQE_LKEY, qp->lkey);
	prm_set(context, INFINIHOST_QPC_FLIGHT_LIM, FLIGHT_LIMIT);
	prm_set(context, INFINIHOST_QPC_SWE, 1);
	prm_set(context, INFINIHOST_QPC_SSC, 1);
	prm_set(context, INFINIHOST_QPC_RSC, 1);
	prm_set(context, INFINIHOST_QPC_RA_BUFF_INDX, rdb / RDB_ENTRY_BYTES);
	return (mask & IB_QP_PORT && !mlx_qp_is_special(qp) ? MLX_OPT_PORT : 0) |
	       (mask & IB_QP_RNR_RETRIES ? MLX_OPT_PRIMARY_RNR_RETRIES : 0);
}

int infinihost_open_port(struct ib_port *port)
{
	struct mlx *hca = mlx_of(port->device);
	struct infinihostprm_init_ib_st *init = mlx_mailbox(hca);

	prm_set(init, INFINIHOST_INIT_IB_MTU_CAP, hca->limits.mtu);
	prm_set(init, INFINIHOST_INIT_IB_PORT_WIDTH_CAP, hca->dev_lim.max_port_width);
	prm_set(init, INFINIHOST_INIT_IB_VL_CAP, hca->dev_lim.max_vl);
	prm_set(init, INFINIHOST_INIT_IB_MAX_GID, hca->limits.gids);
	prm_set(init, INFINIHOST_INIT_IB_MAX_PKEY, hca->dev_lim.max_pkeys);
	return mlx_open_port_with(port, MLX_INIT_IB);
}

unsigned int infinihost_slowdown(const struct ib_port *port, enum ib_rate rate)
{
	unsigned int wanted = ib_rate_mbps(rate), own = ib_port_mbps(&port->attr);

	return wanted && own ? DIV_ROUND_UP(own, wanted) : 1;
}

uint8_t infinihost_usable_rate(const struct ib_port *port, uint8_t code)
{
	return mlx_of(port->device)->limits.rates >> code & 1 ? code : RATE_ALWAYS_KNOWN;
}
