/* Queue pairs: their numbers, their memory and their transitions. */
#include <ipxe/random.h>
#include "queues.h"

#define QPN_USABLE_BITS 0x7fffff /* on Hermon the top bit marks an XRC queue pair */
#define PATH_MIGRATED 3
#define LOG_MAD_MESSAGE_BYTES 11

enum service_type {
	SERVICE_RC = 0,
	SERVICE_UD = 3,
	SERVICE_MLX = 7, /* software writes the headers */
};

/* From here on firmware no longer answers the subnet manager by itself. */
int mlx_claim_special_qps(struct mlx *hca)
{
	unsigned int kinds = hca->family->has_one_special_base ? 1 : 2;
	int rc = 0;

	for (unsigned int kind = 0; kind < kinds && !rc; kind++) {
		unsigned int command = MLX_CONF_SPECIAL_QP | MLX_OP_MODIFIER(kind);

		mlx_undo_later(hca, command, 0, 0);
		rc = mlx_command(hca, command, hca->first_qpn + kind * IB_PORTS_MAX);
	}
	return rc;
}

static struct mlx_qp *find_slot(struct mlx *hca, const struct ib_qp *verbs)
{
	unsigned int slot = MLX_SPECIAL_QPS, end = hca->queue_slots;

	if (verbs->type == IB_QP_SMI || verbs->type == IB_QP_GSI) {
		slot = (verbs->type == IB_QP_GSI ? IB_PORTS_MAX : 0) + verbs->port->number - 1;
		end = slot + 1;
	}
	for (; slot < end; slot++) {
		if (!hca->qps[slot].verbs) {
			hca->qps[slot] = (struct mlx_qp){ .hca = hca, .slot = slot };
			return &hca->qps[slot];
		}
	}
	return NULL;
}

/* The send queue comes first: Hermon wants the larger stride there. */
static int alloc_queues(struct mlx_qp *qp, const struct ib_qp *verbs)
{
	const struct mlx_family *family = qp->hca->family;

	qp->send.log_entries = log2_ceil(verbs->send.depth + family->spare_sends);
	qp->send.log_stride = MLX_LOG_SQ_STRIDE;

	uint32_t send_bytes = 1U << qp->send.log_entries << MLX_LOG_SQ_STRIDE;

	qp->receive.offset = send_bytes;
	qp->receive.log_entries = log2_ceil(verbs->receive.depth);
	qp->receive.log_stride = family->log_rq_stride;
	qp->annex_offset =
		align_up(send_bytes + (1U << qp->receive.log_entries << family->log_rq_stride), 64);

	size_t bytes = 1UL << log2_ceil(qp->annex_offset + send_bytes);

	return dma_alloc(&qp->memory, &qp->hca->pci->dev, bytes, bytes);
}

int mlx_create_qp(struct ib_qp *verbs)
{
	struct mlx *hca = mlx_of(verbs->port->device);
	struct mlx_qp *qp = find_slot(hca, verbs);

	if (!qp)
		return error_set(-ENOSPC, "the card has no queue pair left.");

	int rc = alloc_queues(qp, verbs);

	if (rc)
		return rc;
	qp->pd = verbs->domain ? verbs->domain->pd : hca->pd;
	qp->lkey = verbs->domain ? verbs->domain->lkey : hca->lkey;
	qp->number = hca->first_qpn + qp->slot;
	if (!mlx_qp_is_special(qp)) {
		/* The bits above the table's size are free, and count on the wire. */
		qp->number |=
			random_u32() << hca->tables[MLX_TABLE_QP].log_entries & QPN_USABLE_BITS;
		verbs->qpn = qp->number;
	}
	qp->verbs = verbs;
	verbs->driver_data = qp;
	hca->family->prepare_qp(qp);
	return 0;
}

static enum mlx_command transition(enum ib_qp_state from, enum ib_qp_state to)
{
	switch (to) {
	case IB_QP_INIT:
		return from == IB_QP_RESET ? MLX_RST2INIT_QP : MLX_INIT2INIT_QP;
	case IB_QP_RTR:
		return MLX_INIT2RTR_QP;
	case IB_QP_RTS:
		if (from == IB_QP_RTR)
			return MLX_RTR2RTS_QP;
		if (from == IB_QP_RTS)
			return MLX_RTS2RTS_QP;
		return from == IB_QP_SQD ? MLX_SQD2RTS_QP : MLX_SQERR2RTS_QP;
	case IB_QP_SQD:
		return from == IB_QP_SQD ? MLX_SQD2SQD_QP : MLX_RTS2SQD_QP;
	default:
		return MLX_2ERR_QP;
	}
}

static uint32_t optional_bits(unsigned int mask)
{
	static const struct {
		uint16_t attribute;
		uint32_t bits;
	} optional[] = {
		{ IB_QP_PKEY_INDEX, MLX_OPT_PKEY_INDEX },
		{ IB_QP_QKEY, MLX_OPT_QKEY },
		{ IB_QP_ACCESS, MLX_OPT_RIGHTS },
		{ IB_QP_ADDRESS, MLX_OPT_PATH | MLX_OPT_SCHED_QUEUE },
		{ IB_QP_RESPONDER_DEPTH, MLX_OPT_RRA_MAX | MLX_OPT_RIGHTS },
		{ IB_QP_MIN_RNR_TIMER, MLX_OPT_RNR_TIMER },
		{ IB_QP_ACK_TIMEOUT, MLX_OPT_ACK_TIMEOUT },
		{ IB_QP_RETRIES, MLX_OPT_RETRIES },
		{ IB_QP_RNR_RETRIES, MLX_OPT_RNR_RETRIES },
		{ IB_QP_REQUESTER_DEPTH, MLX_OPT_SRA_MAX },
	};
	uint32_t bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (mask & optional[i].attribute)
			bits |= optional[i].bits;
	return bits;
}

/* The depth of our own RDMA reads stays zero: we make none. */
static void describe(const struct mlx_qp *qp, const struct ib_qp_attr *attr,
		     struct mlxprm_queue_pair_ee_context_entry_st *context)
{
	static const uint8_t states[] = { [IB_QP_INIT] = 1, [IB_QP_RTR] = 2, [IB_QP_RTS] = 3,
					  [IB_QP_SQE] = 4,  [IB_QP_SQD] = 5, [IB_QP_ERROR] = 6 };
	const struct mlx *hca = qp->hca;
	const struct mlx_ring *cq = qp->verbs->cq->driver_data;
	unsigned int service = SERVICE_MLX, mtu = hca->limits.mtu;
	unsigned int log_message_bytes = LOG_MAD_MESSAGE_BYTES;

	if (qp->verbs->type == IB_QP_UD) {
		service = SERVICE_UD;
		log_message_bytes = log2_floor(ib_mtu_bytes(mtu));
	} else if (qp->verbs->type == IB_QP_RC) {
		service = SERVICE_RC;
		mtu = attr->path_mtu;
		log_message_bytes = mtu ? hca->limits.log_message_bytes : 0;
	}
	prm_set(context, MLX_QPC_STATE, states[attr->state]);
	prm_set(context, MLX_QPC_ST, service);
	prm_set(context, MLX_QPC_PM_STATE, PATH_MIGRATED);
	prm_set(context, MLX_QPC_MTU, mtu);
	prm_set(context, MLX_QPC_MSG_MAX, log_message_bytes);
	prm_set(context, MLX_QPC_USR_PAGE, hca->uar_page);
	prm_set(context, MLX_QPC_LOCAL_QPN_EEN, qp->number);
	prm_set(context, MLX_QPC_REMOTE_QPN_EEN, attr->remote_qpn);
	prm_set(context, MLX_QPC_RETRY_COUNT, attr->retries);
	prm_set(context, MLX_QPC_NEXT_SEND_PSN, attr->send_psn);
	prm_set(context, MLX_QPC_CQN_SND, cq->number);
	prm_set(context, MLX_QPC_RRA_MAX, log2_ceil(MAX(attr->responder_depth, 1)));
	prm_set(context, MLX_QPC_RRE, attr->access & IB_REMOTE_READ && attr->responder_depth);
	prm_set(context, MLX_QPC_RWE, !!(attr->access & IB_REMOTE_WRITE));
	prm_set(context, MLX_QPC_MIN_RNR_NAK, attr->min_rnr_timer);
	prm_set(context, MLX_QPC_NEXT_RCV_PSN, attr->receive_psn);
	prm_set(context, MLX_QPC_CQN_RCV, cq->number);
	prm_set(context, MLX_QPC_Q_KEY, attr->qkey);
}

void mlx_describe_queue_sizes(const struct mlx_qp *qp,
			      struct mlxprm_queue_pair_ee_context_entry_st *context)
{
	prm_set(context, MLX_QPC_LOG_RQ_SIZE, qp->receive.log_entries);
	prm_set(context, MLX_QPC_LOG_RQ_STRIDE, qp->receive.log_stride - 4);
	prm_set(context, MLX_QPC_LOG_SQ_SIZE, qp->send.log_entries);
	prm_set(context, MLX_QPC_LOG_SQ_STRIDE, qp->send.log_stride - 4);
}

int mlx_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask)
{
	struct mlx_qp *qp = verbs->driver_data;
	struct mlx *hca = qp->hca;
	struct mlxprm_qp_ee_state_transitions_st *mailbox = mlx_mailbox(hca);
	void *context = prm_part(mailbox, MLX_TRANSITION_QPC_EEC_DATA);

	/* A connection's MTU comes from the peer. */
	if (attr->path_mtu > hca->limits.mtu)
		return error_set(-EINVAL, "the card cannot use an MTU above %u bytes.",
				 ib_mtu_bytes(hca->limits.mtu));
	describe(qp, attr, context);
	if (verbs->type == IB_QP_ETHERNET) /* it has no keys */
		mask = 0;
	prm_set(mailbox, MLX_TRANSITION_OPT_PARAM_MASK,
		optional_bits(mask) | hca->family->describe_qp(qp, attr, mask, context));
	return mlx_command(hca, transition(verbs->attr.state, attr->state) | MLX_IN_MAILBOX,
			   qp->number);
}

void mlx_stop_qp(struct mlx_qp *qp)
{
	if (qp->verbs->attr.state != IB_QP_RESET)
		mlx_command_or_fail(qp->hca, MLX_2RST_QP, qp->number, 0);
}

void mlx_destroy_qp(struct ib_qp *verbs)
{
	struct mlx_qp *qp = verbs->driver_data;

	mlx_leave_all_groups(qp);
	mlx_stop_qp(qp);
	mlx_clear_records(qp->hca, MLX_RECORD_SQ(qp->slot), MLX_RECORD_RQ(qp->slot));
	dma_free(&qp->memory);
	qp->verbs = NULL;
}
