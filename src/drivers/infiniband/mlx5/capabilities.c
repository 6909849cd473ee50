/* What the function can do, and how little of it we ask for. */
#include <ipxe/string.h>
#include "../vendors.h"
#include "card.h"

#define MOST_GENERAL_CAPS 0
#define CURRENT_GENERAL_CAPS 1
#define PORT_TYPE_INFINIBAND 0
/* Firmware borrows memory for each QP that is allowed. This is the least that Linux ever asks. */
#define LOG_QPS 12
#define FEWEST_PKEYS 128
#define SEGMENT_BYTES 16
#define LONGEST_SEND_BYTES 512 /* Linux builds none longer, whatever the card offers */
#define SEND_HEADER_BYTES 32   /* the control segment and a remote address */

static int query(struct mlx5 *hca, unsigned int which)
{
	struct mlx5_hca_cap_message *message = mlx5_prepare(hca, MLX5_QUERY_HCA_CAP, which);
	int rc = mlx5_run(hca, MLX5_HEADER_BYTES, sizeof(*message));

	if (!rc)
		memcpy(&hca->caps, prm_part(message, MLX5_CAP_GENERAL), sizeof(hca->caps));
	return rc;
}

int mlx5_choose_capabilities(struct mlx5 *hca)
{
	int rc = query(hca, MOST_GENERAL_CAPS);

	if (rc)
		return rc;
	hca->log_offered_qps = mlx5_cap(hca, LOG_MAX_QP);
	rc = query(hca, CURRENT_GENERAL_CAPS);
	if (rc)
		return rc;
	/* As a rule its PCI class says so too, and it was never touched. */
	if (mlx5_cap(hca, PORT_TYPE) != PORT_TYPE_INFINIBAND)
		return error_set(-ENODEV, "%s", MELLANOX_ETHERNET_FUNCTION);

	struct mlx5_hca_cap_message *message = mlx5_prepare(hca, MLX5_SET_HCA_CAP, 0);
	struct mlx5_cmd_hca_cap *caps = prm_part(message, MLX5_CAP_GENERAL);

	*caps = hca->caps;
	prm_set(caps, MLX5_CAP_LOG_MAX_QP, MIN(hca->log_offered_qps, LOG_QPS));
	prm_set(caps, MLX5_CAP_PKEY_TABLE_SIZE, 0);
	prm_set(caps, MLX5_CAP_CMDIF_CHECKSUM, 0);
	prm_set(caps, MLX5_CAP_LOG_UAR_PAGE_SZ, 0);
	return mlx5_run(hca, sizeof(*message), MLX5_HEADER_BYTES);
}

static uint32_t count_of(unsigned int log)
{
	return 1U << MIN(log, 31);
}

int mlx5_learn_limits(struct mlx5 *hca)
{
	int rc = query(hca, CURRENT_GENERAL_CAPS);

	if (rc)
		return rc;
	if (!mlx5_cap(hca, NUM_PORTS))
		return error_set(-ENODEV, "the card says that it has no port.");
	hca->device.limits = (struct ib_limits){
		.flags = IB_CAN_VENDOR_SMP | IB_CAN_REPORT_SETS |
			 (mlx5_cap(hca, RC) ? IB_CAN_RC : 0) |
			 (mlx5_cap(hca, IPOIB_BASIC_OFFLOADS) ? IB_CAN_CHECKSUM : 0) |
			 (mlx5_cap(hca, SET_DETH_SQPN) ? IB_NEEDS_GSI_SENDERS : 0),
		.ports = MIN(mlx5_cap(hca, NUM_PORTS), IB_PORTS_MAX),
		.qps = count_of(mlx5_cap(hca, LOG_MAX_QP)),
		.cqs = count_of(mlx5_cap(hca, LOG_MAX_CQ)),
		/* The card counts blocks, and a datagram takes two. */
		.queue_depth =
			count_of(MIN(mlx5_cap(hca, LOG_MAX_QP_SZ), MLX5_LOG_DEEPEST_QUEUE + 1)) / 2,
		.cq_depth =
			count_of(MIN(mlx5_cap(hca, LOG_MAX_CQ_SZ), MLX5_LOG_DEEPEST_QUEUE + 2)) - 1,
		.multicast_groups = count_of(mlx5_cap(hca, LOG_MAX_MCG)),
		.pkeys = FEWEST_PKEYS << MIN(mlx5_cap(hca, PKEY_TABLE_SIZE), 5),
		.ack_delay = mlx5_cap(hca, LOCAL_CA_ACK_DELAY),
		.read_depth = count_of(MIN(mlx5_cap(hca, LOG_MAX_RA_RES_QP), IB_LOG_READ_DEPTH)),
	};
	if (hca->device.limits.queue_depth < MLX5_FEWEST_ENTRIES ||
	    hca->device.limits.cq_depth < 2 * MLX5_FEWEST_ENTRIES)
		return error_set(-ENODEV, "the card offers too few queue entries.");
	return 0;
}

static int query_identity(struct mlx5 *hca, struct ib_device_attr *attr)
{
	const struct mlx5_query_vport_context_out *context = mlx5_reply(hca);

	if (!mlx5_cap(hca, IB_VIRT))
		return ib_query_node_by_smp(&hca->device, attr);

	int rc = mlx5_query_vport(hca, 1);

	if (rc)
		return rc;
	attr->sys_image_guid = prm_get64(context, MLX5_VPORT_SYSTEM_IMAGE_GUID);
	attr->vendor_id = hca->ieee_vendor_id;
	attr->vendor_part_id = hca->pci->device;
	attr->hw_ver = hca->pci->revision;
	return 0;
}

int mlx5_query_device(struct ib_device *device, struct ib_device_attr *attr)
{
	struct mlx5 *hca = mlx5_of(device);
	uint32_t send_bytes =
		MIN(MAX(mlx5_cap(hca, MAX_WQE_SZ_SQ), SEND_HEADER_BYTES), LONGEST_SEND_BYTES);

	attr->max_mr_size = UINT64_MAX;
	attr->page_size_cap = ~(uint64_t)(count_of(mlx5_cap(hca, LOG_PG_SZ)) - 1);
	attr->max_qp = count_of(hca->log_offered_qps);
	attr->max_qp_wr = count_of(mlx5_cap(hca, LOG_MAX_QP_SZ));
	attr->max_sge =
		MIN(send_bytes - SEND_HEADER_BYTES, mlx5_cap(hca, MAX_WQE_SZ_RQ)) / SEGMENT_BYTES;
	attr->max_cq = count_of(mlx5_cap(hca, LOG_MAX_CQ));
	attr->max_cqe = count_of(mlx5_cap(hca, LOG_MAX_CQ_SZ)) - 1;
	attr->max_mr = count_of(mlx5_cap(hca, LOG_MAX_MKEY));
	attr->max_pd = count_of(mlx5_cap(hca, LOG_MAX_PD));
	attr->max_qp_rd_atom = count_of(mlx5_cap(hca, LOG_MAX_RA_REQ_QP));
	attr->max_qp_init_rd_atom = count_of(mlx5_cap(hca, LOG_MAX_RA_RES_QP));
	attr->max_mcast_grp = count_of(mlx5_cap(hca, LOG_MAX_MCG));
	attr->max_mcast_qp_attach = mlx5_cap(hca, MAX_QP_MCG);
	attr->max_srq = count_of(mlx5_cap(hca, LOG_MAX_SRQ));
	attr->max_srq_wr = count_of(mlx5_cap(hca, LOG_MAX_SRQ_SZ)) - 1;
	attr->max_msg_sz = count_of(mlx5_cap(hca, LOG_MAX_MSG));
	attr->has_atomics = mlx5_cap(hca, ATOMIC);
	return query_identity(hca, attr);
}
