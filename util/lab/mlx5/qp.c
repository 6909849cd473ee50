/* Making a QP: its transport, its rings, and the objects that it names. */
#include "mlx5/card.h"
#include "mlx5/qp_context.h"

enum {
	RQ_OWN = 0,
	RQ_SHARED = 1,
	RQ_NONE = 3,
	MIGRATED = 3,
	FREE_RUNNING = 0,
	OFFLOADS_BASIC = 1,
};

static void leave_engine(struct lab_hca *hca, struct lab_mlx5_object *object)
{
	struct lab_qp *core = &((struct lab_mlx5_qp *)object)->core;

	if (core->wire_number < 2)
		lab_qp_port(hca, core)->driver_has_qp[core->wire_number] = false;
	lab_qp_remove(hca, core);
}

static void join_engine(struct lab_hca *hca, struct lab_mlx5_qp *qp)
{
	qp->core = (struct lab_qp){
		.number = qp->object.number,
		.wire_number = qp->object.number,
		.shares_receives = qp->srq,
		.transport = qp->service == SERVICE_RC	 ? LAB_TRANSPORT_RC
			     : qp->service == SERVICE_UC ? LAB_TRANSPORT_UC
							 : LAB_TRANSPORT_UD,
		.pd = qp->sq.pd,
		.port = 1,
	};
	qp->sq.owner = qp->rq.owner = &qp->object;
	qp->sq.taken = qp->rq.taken = 0;
	qp->sq.at_barrier.valid = qp->rq.at_barrier.valid = false;
	qp->last_rung = 0;
	lab_qp_add(hca, &qp->core);
}

uint8_t lab_mlx5_qp_add(struct lab_hca *hca, struct lab_mlx5_command *command,
			struct lab_mlx5_qp *draft, uint64_t record)
{
	uint64_t bytes = (uint64_t)draft->rq.size * draft->rq.stride +
			 (uint64_t)draft->sq.size * ENTRY_BYTES;
	struct lab_mlx5_qp *qp;

	if (!lab_mlx5_record_check(hca, command, record, 2) ||
	    !lab_mlx5_buffer_read(hca, command, COMMAND_PAGE_LIST, bytes, &draft->object.buffer))
		return STATUS_BAD_PARAMETER;
	draft->object.release = leave_engine;
	qp = lab_mlx5_add(hca, command, &draft->object, sizeof(*qp));
	if (!qp)
		return STATUS_LIMIT;
	join_engine(hca, qp);
	return STATUS_OK;
}

void lab_mlx5_qp_reset(struct lab_hca *hca, struct lab_mlx5_qp *qp)
{
	leave_engine(hca, &qp->object);
	join_engine(hca, qp);
}

static const char *objection(const struct lab_hca *hca, const struct lab_mlx5_qp *qp)
{
	const uint8_t *context = qp->context;
	uint32_t rq_type = get(context, QP_RQ_TYPE), mode = get(context, QP_OFFLOAD_MODE);

	if (qp->service > SERVICE_UD && !is_special(qp) && qp->service != SERVICE_KEY_UPDATE)
		return "a transport that is not modelled";
	if (get(context, QP_MIGRATION) != MIGRATED)
		return "a pm_state other than 3";
	if (rq_type > RQ_SHARED && rq_type != RQ_NONE)
		return "an rq_type other than 0, 1 or 3";
	if (qp->rq.size &&
	    (qp->rq.stride > MAX_WQE_BYTES || qp->rq.size * qp->rq.stride < ENTRY_BYTES))
		return "receive WQEs above 512 bytes, or a receive queue below 64";
	if (mode && (mode != OFFLOADS_BASIC || !hca->checksums || qp->service != SERVICE_UD))
		return "offloads that the card does not offer for it";
	if (qp->sends_as_qp1 && (!config_of(hca)->set_deth_sqpn || qp->service != SERVICE_UD ||
				 get(context, QP_SOURCE_QP) != 1))
		return "a deth_sqpn that the card does not offer for it";
	if (config_of(hca)->real_time_clock && get(context, QP_TIME_FORMAT) == FREE_RUNNING)
		return "the ts_format of a clock that the card lacks";
	return NULL;
}

static bool name_others(struct lab_hca *hca, const struct lab_mlx5_command *command,
			struct lab_mlx5_qp *qp)
{
	const uint8_t *context = qp->context;
	struct lab_mlx5_object *user = &qp->object;

	/* Linux gives its QP for key updates no PD. */
	if (qp->service != SERVICE_KEY_UPDATE &&
	    !lab_mlx5_named(hca, command, KIND_PD, get(context, QP_PD), user))
		return false;
	if (qp->sq.size) {
		qp->send_cq = lab_mlx5_named(hca, command, KIND_CQ, get(context, QP_SEND_CQ), user);
		if (!qp->send_cq || !lab_mlx5_named(hca, command, KIND_UAR, qp->uar, user))
			return false;
	}
	if (get(context, QP_RQ_TYPE) == RQ_NONE)
		return true;
	qp->receive_cq = lab_mlx5_named(hca, command, KIND_CQ, get(context, QP_RECEIVE_CQ), user);
	if (get(context, QP_RQ_TYPE) == RQ_SHARED)
		qp->srq = lab_mlx5_named(hca, command, KIND_SRQ, get(context, QP_SRQ), user);
	return qp->receive_cq && (qp->srq || qp->rq.size);
}

/* One buffer holds the receive queue and then the send queue, and one record both counters. */
static void lay_out(struct lab_mlx5_qp *qp)
{
	const uint8_t *context = qp->context;
	uint32_t pd =
		get(context, QP_PD) | (get(context, QP_RESERVED_KEY) ? PD_WITH_RESERVED_KEY : 0);

	qp->rq = (struct lab_mlx5_queue){
		.record = lab_get64(context + QP_RECORD),
		.size = get(context, QP_RQ_TYPE) == RQ_OWN ? 1u << get(context, QP_LOG_RQ_SIZE) : 0,
		.stride = SEGMENT_BYTES << get(context, QP_LOG_RQ_STRIDE),
		.pd = pd,
	};
	qp->sq = (struct lab_mlx5_queue){
		.offset = (uint64_t)qp->rq.size * qp->rq.stride,
		.record = qp->rq.record + 4,
		.size = get(context, QP_NO_SQ) ? 0 : 1u << get(context, QP_LOG_SQ_SIZE),
		.stride = ENTRY_BYTES,
		.pd = pd,
	};
	qp->object.buffer =
		lab_mlx5_queue_buffer(get(context, QP_LOG_PAGE_SIZE), get(context, QP_PAGE_OFFSET));
}

uint8_t lab_mlx5_create_qp(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const uint8_t *context = command->in + QP_CONTEXT_AT;
	struct lab_mlx5_qp draft = { .service = get(context, QP_SERVICE),
				     .uar = get(context, QP_UAR),
				     .offloads = get(context, QP_OFFLOAD_MODE),
				     .sends_as_qp1 = get(context, QP_SOURCE_QP),
				     .blocks_loopback = get(context, QP_BLOCKS_LOOPBACK) };
	const char *fault;

	memcpy(draft.context, context, sizeof(draft.context));
	lay_out(&draft);
	fault = objection(hca, &draft);
	if (fault)
		return lab_mlx5_invalid(hca, command, fault);
	if (!name_others(hca, command, &draft))
		return STATUS_BAD_RESOURCE;
	return lab_mlx5_qp_add(hca, command, &draft, draft.rq.record);
}

uint8_t lab_mlx5_query_qp(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_mlx5_qp *qp =
		lab_mlx5_named(hca, command, KIND_QP, get(command->in, COMMAND_NUMBER), NULL);
	uint8_t *context = command->out + QP_CONTEXT_AT;

	if (!qp)
		return STATUS_BAD_RESOURCE;
	memcpy(context, qp->context, sizeof(qp->context));
	set(context, QP_STATE, qp->core.state);
	set(context, QP_SEND_PSN, (uint32_t)qp->core.requester.posted_psn);
	set(context, QP_RECEIVE_PSN, qp->core.responder.expected_psn);
	return STATUS_OK;
}
