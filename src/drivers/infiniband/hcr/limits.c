/* What the card says of itself. Every count, size and reserved number that we use starts here. */
#include <ipxe/format.h>
#include "card.h"

#define LOG_PAGE_BYTES 12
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

static uint32_t power_of_two(unsigned int log)
{
	return 1U << MIN(log, 31);
}

static void set_resource(struct mlx_resource *resource, unsigned int log_reserved,
			 unsigned int log_most, unsigned int entry_bytes)
{
	*resource = (struct mlx_resource){ power_of_two(log_reserved), power_of_two(log_most),
					   entry_bytes };
}

int mlx_query_limits(struct mlx *hca)
{
	const struct mlxprm_query_dev_lim_st *lim = hca->reply;
	struct mlx_limits *limits = &hca->limits;
	int rc = mlx_command(hca, MLX_QUERY_DEV_LIM, 0);

	if (rc)
		return rc;
	if (prm_get(lim, MLX_LIM_LOG_PG_SZ) > LOG_PAGE_BYTES)
		return error_set(-ENODEV, "the card is configured for pages larger than 4 KiB.");
	*limits = (struct mlx_limits){
		.eq.entry_bytes = prm_get(lim, MLX_LIM_EQC_ENTRY_SZ),
		.mcg.most = power_of_two(prm_get(lim, MLX_LIM_LOG_MAX_MCG)),
		.reserved_uars = prm_get(lim, MLX_LIM_NUM_RSVD_UARS),
		.uars = power_of_two(prm_get(lim, MLX_LIM_UAR_SZ) + 20 - LOG_PAGE_BYTES),
		.reserved_pds = prm_get(lim, MLX_LIM_NUM_RSVD_PDS),
		.log_wqes = prm_get(lim, MLX_LIM_LOG_MAX_QP_SZ),
		.log_cqes = prm_get(lim, MLX_LIM_LOG_MAX_CQ_SZ),
		.ports = MIN(prm_get(lim, MLX_LIM_NUM_PORTS), IB_PORTS_MAX),
		.ack_delay = prm_get(lim, MLX_LIM_LOCAL_CA_ACK_DELAY),
		.pkeys = 1U << prm_get(lim, MLX_LIM_LOG_MAX_PKEY),
		.rates = prm_get(lim, MLX_LIM_STAT_RATE_SUPPORT),
		.send_wqe_bytes = prm_get(lim, MLX_LIM_MAX_DESC_SZ_SQ),
		.gather_entries = prm_get(lim, MLX_LIM_MAX_SG_SQ),
		.rc = prm_get(lim, MLX_LIM_RC),
		.checksum = prm_get(lim, MLX_LIM_IPO_IB_CHECKSUM),
		.icm_bytes = prm_get64(lim, MLX_LIM_MAX_ICM_SIZE),
	};
	set_resource(&limits->qp, prm_get(lim, MLX_LIM_LOG2_RSVD_QPS),
		     prm_get(lim, MLX_LIM_LOG_MAX_QP), prm_get(lim, MLX_LIM_QPC_ENTRY_SZ));
	set_resource(&limits->srq, prm_get(lim, MLX_LIM_LOG2_RSVD_SRQS),
		     prm_get(lim, MLX_LIM_LOG_MAX_SRQS), prm_get(lim, MLX_LIM_SRQ_ENTRY_SZ));
	set_resource(&limits->cq, prm_get(lim, MLX_LIM_LOG2_RSVD_CQS),
		     prm_get(lim, MLX_LIM_LOG_MAX_CQ), prm_get(lim, MLX_LIM_CQC_ENTRY_SZ));
	set_resource(&limits->mpt, prm_get(lim, MLX_LIM_LOG2_RSVD_MRWS),
		     prm_get(lim, MLX_LIM_LOG_MAX_MPTS), prm_get(lim, MLX_LIM_MPT_ENTRY_SZ));
	set_resource(&limits->mtt, prm_get(lim, MLX_LIM_LOG2_RSVD_MTTS), 31,
		     prm_get(lim, MLX_LIM_MTT_ENTRY_SZ));
	return 0;
}

static uint32_t room_above(uint32_t first, uint32_t most)
{
	return most > first ? most - first : 0;
}

/* What the card has too few of, or NULL. */
static const char *shortage(const struct mlx *hca)
{
	const struct mlx_limits *limits = &hca->limits;

	if (!limits->ports)
		return "ports";
	if (hca->queue_slots < MLX_SPECIAL_QPS + limits->ports || hca->eq.number >= limits->eq.most)
		return "queues";
	if (limits->log_wqes < FEWEST_LOG_WQES || limits->log_cqes < FEWEST_LOG_WQES)
		return "queue entries";
	if (limits->send_wqe_bytes < 1 << MLX_LOG_SQ_STRIDE ||
	    limits->gather_entries < MANAGEMENT_GATHERS)
		return "segments in a request";
	if (limits->mpt.reserved >= limits->mpt.most)
		return "memory regions";
	if (limits->mcg.most < 2)
		return "multicast groups";
	if (hca->uar_page >= MIN(limits->uars, hca->uars.size / PAGE_BYTES))
		return "doorbell pages";
	return NULL;
}

int mlx_apply_limits(struct mlx *hca, uint32_t uar_page)
{
	struct mlx_limits *limits = &hca->limits;

	hca->uar_page = uar_page;
	hca->uar = hca->uars.regs + uar_page * PAGE_BYTES;
	hca->pd = limits->reserved_pds;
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
	unsigned int log_depth =
		MIN(MIN(limits->log_wqes, MOST_LOG_WQES) - 1, limits->log_cqes - 2);

	mlx_size_table(hca, MLX_TABLE_MCG, multicast_entries, sizeof(struct mlxprm_mgm_entry_st));
	hca->device.limits = (struct ib_limits){
		.flags = IB_CAN_QP0 | (limits->rc ? IB_CAN_RC : 0) |
			 (limits->checksum ? IB_CAN_CHECKSUM : 0),
		.ports = limits->ports,
		.qps = hca->queue_slots - MLX_SPECIAL_QPS,
		.cqs = hca->queue_slots,
		.queue_depth = 1U << log_depth,
		.cq_depth = 2U << log_depth,
		.multicast_groups = MIN(multicast_entries / 2, MLX_GROUPS),
		.pkeys = limits->pkeys,
		.ack_delay = limits->ack_delay,
	};
	mlx_size_table(hca, MLX_TABLE_QP, hca->first_qpn + hca->queue_slots,
		       limits->qp.entry_bytes);
	return 0;
}
