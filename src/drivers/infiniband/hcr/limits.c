/* What the card says of itself. Every count, size and reserved number that we use starts here. */
#include <ipxe/format.h>
#include "card.h"

#define LOG_MULTICAST_ENTRIES 8 /* a ConnectX-2 wants 128 at least */
#define MOST_LOG_WQES 15	/* what a QP's context can say */
#define FEWEST_LOG_WQES 6	/* Hermon's spare sends must leave room */
#define MANAGEMENT_GATHERS 3	/* headers, payload and ICRC */
#define MOST_ERROR_DWORDS 64

int mlx_query_firmware(struct mlx *hca)
{
	const struct mlxprm_query_fw_st *fw = hca->reply;
	int rc = mlx_command(hca, MLX_QUERY_FW, 0);

	if (rc)
		return rc;
	format(hca->device.firmware_version, sizeof(hca->device.firmware_version), "%u.%u.%u",
	       prm_get(fw, MLX_FW_REV_MAJOR), prm_get(fw, MLX_FW_REV_MINOR),
	       prm_get(fw, MLX_FW_REV_SUBMINOR));
	hca->firmware_pages = prm_get(fw, MLX_FW_PAGES);
	hca->error_buffer = mlx_register_at(&hca->registers, prm_get64(fw, MLX_FW_ERROR_BUF_START));
	hca->error_dwords = MIN(prm_get(fw, MLX_FW_ERROR_BUF_SIZE), MOST_ERROR_DWORDS);
	return 0;
}

int mlx_query_limits(struct mlx *hca)
{
	const struct mlxprm_query_dev_lim_st *reply = hca->reply;
	struct mthca_dev_lim *lim = &hca->dev_lim;
	int rc = mlx_command(hca, MLX_QUERY_DEV_LIM, 0);

	if (rc)
		return rc;
	mthca_parse_dev_lim(reply, !hca->family->has_own_memory, lim);
	if (lim->min_page_sz > PAGE_BYTES)
		return error_set(-ENODEV, "the card is configured for pages larger than 4 KiB.");
	hca->limits = (struct mlx_limits){
		.qp = { lim->reserved_qps, lim->max_qps, lim->qpc_entry_sz },
		.srq = { lim->reserved_srqs, lim->max_srqs, lim->srq_entry_sz },
		.cq = { lim->reserved_cqs, lim->max_cqs, lim->cqc_entry_sz },
		.mpt = { lim->reserved_mrws, lim->max_mpts, lim->mpt_entry_sz },
		.mtt = { lim->reserved_mtts, lim->max_mtt_seg,
			 prm_get(reply, MLX_LIM_MTT_ENTRY_SZ) },
		.eq.entry_bytes = lim->eqc_entry_sz,
		.mcg.most = lim->max_mcgs,
		.uars = MIN(lim->uar_size / PAGE_BYTES, UINT32_MAX),
		.ports = MIN(lim->num_ports, IB_PORTS_MAX),
		.segments = lim->max_sg,
		.rates = lim->stat_rate_support,
		.checksum = lim->flags & MTHCA_CAN_CHECKSUM,
	};
	return 0;
}

static uint32_t room_above(uint32_t first, uint32_t most)
{
	return most > first ? most - first : 0;
}

/* What the card has too few of, or NULL. */
static const char *shortage(const struct mlx *hca)
{
	const struct mthca_dev_lim *lim = &hca->dev_lim;
	const struct mlx_limits *limits = &hca->limits;

	if (!limits->ports)
		return "ports";
	if (hca->queue_slots < MLX_SPECIAL_QPS + limits->ports || hca->eq.number >= limits->eq.most)
		return "queues";
	if (log2_ceil(MIN(lim->max_qp_sz, lim->max_cq_sz)) < FEWEST_LOG_WQES)
		return "queue entries";
	if (lim->max_desc_sz < 1 << MLX_LOG_SQ_STRIDE || lim->max_sg < MANAGEMENT_GATHERS)
		return "segments in a request";
	if (limits->mpt.reserved >= limits->mpt.most)
		return "memory regions";
	if (hca->pd >= lim->max_pds)
		return "protection domains";
	if (limits->mcg.most < 2)
		return "multicast groups";
	if (hca->uar_page >= MIN(limits->uars, hca->uars.size / PAGE_BYTES))
		return "doorbell pages";
	return NULL;
}

int mlx_apply_limits(struct mlx *hca, uint32_t uar_page)
{
	const struct mthca_dev_lim *lim = &hca->dev_lim;
	struct mlx_limits *limits = &hca->limits;

	hca->uar_page = uar_page;
	hca->uar = hca->uars.regs + uar_page * PAGE_BYTES;
	hca->pd = lim->reserved_pds;
	hca->eq.number = limits->eq.reserved;
	hca->first_qpn = align_up(limits->qp.reserved, MLX_SPECIAL_QPS);

	uint32_t slots = MIN(room_above(hca->first_qpn, limits->qp.most),
			     room_above(limits->cq.reserved, limits->cq.most));

	hca->queue_slots = MIN(slots, MLX_QUEUES);

	const char *lacking = shortage(hca);

	if (lacking)
		return error_set(-ENODEV, "the card's firmware (%s) offers too few %s.",
				 hca->device.firmware_version, lacking);

	unsigned int multicast_entries = MIN(limits->mcg.most, 1U << LOG_MULTICAST_ENTRIES);
	/* No ring may be full to the brim, and a CQ serves two queues. */
	unsigned int log_depth = MIN(MIN(log2_ceil(lim->max_qp_sz), MOST_LOG_WQES) - 1,
				     log2_ceil(lim->max_cq_sz) - 2);

	mlx_size_table(hca, MLX_TABLE_MCG, multicast_entries, sizeof(struct mlxprm_mgm_entry_st));
	hca->device.limits = (struct ib_limits){
		.flags = IB_CAN_QP0 | (lim->flags & MTHCA_CAN_RC ? IB_CAN_RC : 0) |
			 (limits->checksum ? IB_CAN_CHECKSUM : 0),
		.ports = limits->ports,
		.qps = hca->queue_slots - MLX_SPECIAL_QPS,
		.cqs = hca->queue_slots,
		.queue_depth = 1U << log_depth,
		.cq_depth = 2U << log_depth,
		.multicast_groups = MIN(multicast_entries / 2, MLX_GROUPS),
		.pkeys = lim->max_pkeys,
		.ack_delay = lim->local_ca_ack_delay,
		.read_depth = MIN(lim->max_responder_per_qp, 1U << IB_LOG_READ_DEPTH),
	};
	mlx_size_table(hca, MLX_TABLE_QP, hca->first_qpn + hca->queue_slots,
		       limits->qp.entry_bytes);
	return 0;
}

int mlx_query_device(struct ib_device *device, struct ib_device_attr *attr)
{
	const struct mlx *hca = mlx_of(device);
	const struct mthca_dev_lim *lim = &hca->dev_lim;

	*attr = (struct ib_device_attr){
		.max_mr_size = lim->max_mrw_sz,
		.page_size_cap = (uint32_t)-lim->min_page_sz,
		.max_qp = room_above(lim->reserved_qps, lim->max_qps),
		.max_qp_wr = lim->max_qp_sz,
		.max_sge = hca->limits.segments,
		.max_cq = room_above(lim->reserved_cqs, lim->max_cqs),
		.max_cqe = lim->max_cq_sz - 1, /* a full ring would look empty */
		.max_mr = room_above(lim->reserved_mrws, lim->max_mpts),
		.max_pd = room_above(lim->reserved_pds, lim->max_pds),
		.max_qp_rd_atom = lim->max_responder_per_qp,
		.max_qp_init_rd_atom = lim->max_requester_per_qp,
		.max_mcast_grp = room_above(lim->reserved_mgms, lim->max_mcgs),
		.max_mcast_qp_attach = lim->max_qp_per_mcg,
		.max_msg_sz = 1U << hca->limits.log_message_bytes,
		.has_atomics = lim->flags & MTHCA_CAN_ATOMICS,
	};
	if (lim->flags & MTHCA_CAN_SRQ) {
		attr->max_srq = room_above(lim->reserved_srqs, lim->max_srqs);
		attr->max_srq_wr = lim->max_srq_sz;
	}
	return ib_query_node_by_smp(device, attr);
}
