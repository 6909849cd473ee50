/* Queue pairs: their memory and their transitions. */
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "queues.h"

#define PATH_MIGRATED 3
#define OFFLOADS_FOR_IPOIB 1
#define DEFAULT_TIMESTAMPS 1
#define NO_USER_INDEX 0xffffff
#define LOG_ACK_REQUEST_INTERVAL 8

/* Bits of opt_param_mask. */
enum {
	OPTIONAL_RIGHTS = 7 << 1,
	OPTIONAL_PKEY_INDEX = 1 << 4,
	OPTIONAL_QKEY = 1 << 5,
	OPTIONAL_RNR_TIMER = 1 << 6,
};

static const uint8_t service_types[] = {
	[IB_QP_RC] = 0, [IB_QP_UD] = 2, [IB_QP_GSI_SENDER] = 2, [IB_QP_SMI] = 7, [IB_QP_GSI] = 8,
};

static bool is_special(const struct ib_qp *verbs)
{
	return verbs->type == IB_QP_SMI || verbs->type == IB_QP_GSI;
}

static size_t queue_bytes(const struct mlx5_qp *qp)
{
	return (sizeof(*qp->receives) << qp->log_receives) +
	       ((size_t)MLX5_BLOCK_BYTES << qp->log_blocks);
}

static int alloc_queues(struct mlx5_qp *qp, const struct ib_qp *verbs)
{
	qp->blocks_per_send = verbs->type == IB_QP_RC ? 1 : 2;
	qp->log_receives = log2_ceil(MAX(verbs->receive.depth, MLX5_FEWEST_ENTRIES));
	qp->log_blocks =
		log2_ceil(MAX(verbs->send.depth * qp->blocks_per_send, MLX5_FEWEST_ENTRIES));

	int rc = ib_dma_alloc(verbs->port->device, &qp->memory,
			      queue_bytes(qp) + sizeof(*qp->record));

	if (rc)
		return rc;
	qp->receives = qp->memory.cpu;
	qp->blocks = (uint8_t *)(qp->receives + (1U << qp->log_receives));
	qp->record = (void *)((uint8_t *)qp->memory.cpu + queue_bytes(qp));
	return 0;
}

/* With the fields that Linux gives at the creation and again at every transition. */
static struct mlx5_qp_in *prepare(const struct ib_qp *verbs, enum mlx5_opcode opcode)
{
	const struct mlx5_qp *qp = verbs->driver_data;
	const struct mlx5_ring *cq = verbs->cq->driver_data;
	struct mlx5_qp_in *input = mlx5_prepare(qp->hca, opcode, 0);
	struct mlx5_qpc *context = prm_part(input, MLX5_QP_CONTEXT);

	prm_set(context, MLX5_QPC_ST, service_types[verbs->type]);
	prm_set(context, MLX5_QPC_PM_STATE, PATH_MIGRATED);
	prm_set(context, MLX5_QPC_PD, qp->domain->pd.number);
	prm_set(context, MLX5_QPC_CQN_SND, cq->object.number);
	prm_set(context, MLX5_QPC_CQN_RCV, cq->object.number);
	prm_set(context, MLX5_QPC_DETH_SQPN, verbs->type == IB_QP_GSI_SENDER);
	if (opcode == MLX5_CREATE_QP || opcode == MLX5_RST2INIT_QP)
		prm_set64(context, MLX5_QPC_DBR_ADDR, qp->memory.bus + queue_bytes(qp));
	return input;
}

static int create(struct mlx5_qp *qp, const struct ib_qp *verbs)
{
	struct mlx5 *hca = qp->hca;
	struct mlx5_qp_in *input = prepare(verbs, MLX5_CREATE_QP);
	struct mlx5_qpc *context = prm_part(input, MLX5_QP_CONTEXT);

	prm_set(context, MLX5_QPC_BLOCK_LB_MC,
		verbs->type == IB_QP_UD && mlx5_cap(hca, BLOCK_LB_MC));
	prm_set(context, MLX5_QPC_LOG_RQ_SIZE, qp->log_receives);
	prm_set(context, MLX5_QPC_LOG_SQ_SIZE, qp->log_blocks);
	prm_set(context, MLX5_QPC_UAR_PAGE, hca->uar.number);
	if (qp->has_offloads)
		prm_set(context, MLX5_QPC_ULP_OFFLOAD_MODE, OFFLOADS_FOR_IPOIB);
	/* We read no timestamps, but a card with a real-time clock may lack the kind that 0 means.
	 */
	if (mlx5_cap(hca, SQ_TS_FORMAT))
		prm_set(context, MLX5_QPC_TS_FORMAT, DEFAULT_TIMESTAMPS);
	if (mlx5_cap(hca, CQE_VERSION) == 1)
		prm_set(context, MLX5_QPC_USER_INDEX, NO_USER_INDEX);
	return mlx5_create_queue(hca, sizeof(*input), qp->memory.bus, queue_bytes(qp), &qp->object,
				 MLX5_DESTROY_QP);
}

int mlx5_create_qp(struct ib_qp *verbs)
{
	struct ib_device *device = verbs->port->device;
	struct mlx5_qp *qp = mem_alloc(sizeof(*qp));

	if (!qp)
		return -ENOMEM;
	verbs->driver_data = qp;
	qp->hca = mlx5_of(device);
	qp->domain = verbs->domain ? verbs->domain->driver_data : &qp->hca->domain;
	qp->has_offloads = verbs->type == IB_QP_UD && device->limits.flags & IB_CAN_CHECKSUM;
	list_init(&qp->memberships);

	int rc = alloc_queues(qp, verbs) ?: create(qp, verbs);

	if (rc)
		mlx5_destroy_qp(verbs);
	else if (verbs->type == IB_QP_UD || verbs->type == IB_QP_RC)
		verbs->qpn = qp->object.number;
	return rc;
}

void mlx5_destroy_qp(struct ib_qp *verbs)
{
	struct mlx5_qp *qp = verbs->driver_data;

	mlx5_leave_all_groups(qp);
	mlx5_release(qp->hca, &qp->started);
	mlx5_release(qp->hca, &qp->object);
	dma_free(&qp->memory);
	mem_free(qp);
}

static enum mlx5_opcode transition(enum ib_qp_state from, enum ib_qp_state to)
{
	if (to == IB_QP_INIT)
		return from == IB_QP_RESET ? MLX5_RST2INIT_QP : MLX5_INIT2INIT_QP;
	if (to == IB_QP_RTR)
		return MLX5_INIT2RTR_QP;
	if (from == IB_QP_RTR)
		return MLX5_RTR2RTS_QP;
	return from == IB_QP_RTS ? MLX5_RTS2RTS_QP : MLX5_SQERR2RTS_QP;
}

/* What a transition requires is not named here. */
static uint32_t optional_bits(enum mlx5_opcode opcode, unsigned int mask)
{
	if (opcode == MLX5_RST2INIT_QP)
		return 0;
	return (mask & IB_QP_PKEY_INDEX ? OPTIONAL_PKEY_INDEX : 0) |
	       (mask & IB_QP_QKEY ? OPTIONAL_QKEY : 0) |
	       (mask & (IB_QP_ACCESS | IB_QP_RESPONDER_DEPTH) ? OPTIONAL_RIGHTS : 0) |
	       (mask & IB_QP_MIN_RNR_TIMER && opcode != MLX5_INIT2RTR_QP ? OPTIONAL_RNR_TIMER : 0);
}

/* The static rate stays 0, the link's own: its flow control protects a slower peer. */
static void describe_path(const struct ib_qp *verbs, const struct ib_qp_attr *attr,
			  struct mlx5_ads *path)
{
	const struct ib_address *address = &attr->address;

	prm_set(path, MLX5_PATH_PORT, verbs->port->number);
	prm_set(path, MLX5_PATH_PKEY_INDEX, attr->pkey_index);
	if (!address->dlid)
		return;
	prm_set(path, MLX5_PATH_RLID, address->dlid);
	prm_set(path, MLX5_PATH_MLID, address->source_path_bits);
	prm_set(path, MLX5_PATH_SL, address->sl);
	prm_set(path, MLX5_PATH_ACK_TIMEOUT, attr->ack_timeout);
	if (!mlx5_sends_grh(verbs, address))
		return;
	prm_set(path, MLX5_PATH_GRH, 1);
	prm_set(path, MLX5_PATH_HOP_LIMIT, address->hop_limit);
	prm_set(path, MLX5_PATH_TCLASS, address->traffic_class);
	prm_set(path, MLX5_PATH_FLOW_LABEL, address->flow_label);
	memcpy(prm_part(path, MLX5_PATH_RGID), &address->dgid, sizeof(address->dgid));
}

/* The depth of our own RDMA reads stays zero: we make none. */
static void describe(const struct ib_qp *verbs, const struct ib_qp_attr *attr,
		     struct mlx5_qpc *context)
{
	enum ib_mtu mtu = is_special(verbs) ? IB_MTU_256 : IB_MTU_4096;
	unsigned int log_message_bytes = log2_floor(ib_mtu_bytes(mtu));

	if (verbs->type == IB_QP_RC) {
		mtu = attr->path_mtu;
		log_message_bytes = mtu ? mlx5_cap(mlx5_of(verbs->port->device), LOG_MAX_MSG) : 0;
	}
	prm_set(context, MLX5_QPC_MTU, mtu);
	prm_set(context, MLX5_QPC_LOG_MSG_MAX, log_message_bytes);
	prm_set(context, MLX5_QPC_REMOTE_QPN, attr->remote_qpn);
	prm_set(context, MLX5_QPC_LOG_ACK_REQ_FREQ, LOG_ACK_REQUEST_INTERVAL);
	prm_set(context, MLX5_QPC_RETRY_COUNT, attr->retries);
	prm_set(context, MLX5_QPC_RNR_RETRY, attr->rnr_retries);
	prm_set(context, MLX5_QPC_NEXT_SEND_PSN, attr->send_psn);
	prm_set(context, MLX5_QPC_LOG_RRA_MAX, log2_ceil(MAX(attr->responder_depth, 1)));
	prm_set(context, MLX5_QPC_RRE, attr->access & IB_REMOTE_READ && attr->responder_depth);
	prm_set(context, MLX5_QPC_RWE, !!(attr->access & IB_REMOTE_WRITE));
	prm_set(context, MLX5_QPC_MIN_RNR_NAK, attr->min_rnr_timer);
	prm_set(context, MLX5_QPC_NEXT_RCV_PSN, attr->receive_psn);
	prm_set(context, MLX5_QPC_Q_KEY, attr->qkey);
	describe_path(verbs, attr, prm_part(context, MLX5_QPC_PRIMARY_PATH));
}

static int move_to_error(struct mlx5_qp *qp)
{
	struct mlx5_mbox *input = mlx5_prepare(qp->hca, MLX5_2ERR_QP, 0);

	prm_set(input, MLX5_MBOX_NUMBER, qp->object.number);
	return mlx5_run(qp->hca, sizeof(*input), MLX5_HEADER_BYTES);
}

int mlx5_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask)
{
	struct mlx5_qp *qp = verbs->driver_data;

	if (attr->state == IB_QP_ERROR)
		return move_to_error(qp);
	if (attr->state == IB_QP_SQD)
		return error_set(-EOPNOTSUPP, "the card cannot pause a send queue.");

	enum mlx5_opcode opcode = transition(verbs->attr.state, attr->state);
	struct mlx5_qp_in *input = prepare(verbs, opcode);

	prm_set(input, MLX5_QP_QPN, qp->object.number);
	prm_set(input, MLX5_QP_OPT_PARAM_MASK, optional_bits(opcode, mask));
	describe(verbs, attr, prm_part(input, MLX5_QP_CONTEXT));

	int rc = mlx5_run(qp->hca, sizeof(*input), MLX5_HEADER_BYTES);

	if (!rc && opcode == MLX5_RST2INIT_QP)
		mlx5_hold(qp->hca, &qp->started, MLX5_2RST_QP, qp->object.number);
	return rc;
}
