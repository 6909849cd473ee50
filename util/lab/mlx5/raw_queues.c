/* The queues of an Ethernet function, and the objects between them and the port. */
#include "mlx5/card.h"

enum {
	TIS_DOMAIN = FIELD(0x44, 23, 0),

	OLD_STATE = FIELD(0x08, 31, 28),
	RESERVED_KEY = FIELD(0x20, 31, 31),
	STATE = FIELD(0x20, 23, 20),
	CQ = FIELD(0x28, 23, 0),
	SQ_TIS_COUNT = FIELD(0x40, 31, 16),
	SQ_TIS = FIELD(0x4c, 23, 0),
	RQ_KEEPS_TAGS = FIELD(0x20, 28, 28),
	WQ_TYPE = FIELD(0x50, 31, 28),
	WQ_PAGE_OFFSET = FIELD(0x54, 20, 16),
	WQ_PD = FIELD(0x58, 23, 0),
	WQ_UAR = FIELD(0x5c, 23, 0),
	WQ_RECORD = 0x60,
	WQ_LOG_STRIDE = FIELD(0x70, 19, 16),
	WQ_LOG_PAGE_SIZE = FIELD(0x70, 12, 8),
	WQ_LOG_SIZE = FIELD(0x70, 4, 0),
	CYCLIC = 1,

	RQT_SIZE = FIELD(0x38, 15, 0),
	RQT_LIST = 0x110,

	TIR_IS_INDIRECT = FIELD(0x24, 31, 28),
	TIR_RQ = FIELD(0x3c, 23, 0),
	TIR_RQT = FIELD(0x40, 23, 0),
	TIR_DOMAIN = FIELD(0x44, 23, 0),
};

enum state {
	RESET = 0,
	READY = 1,
	FAILED = 3,
};

/* No hash is modelled, so each frame goes to the first RQ of the list. */
struct rqt {
	struct lab_mlx5_object object;
	uint32_t first_rq;
};

uint8_t lab_mlx5_create_tis(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_object tis = { 0 };

	if (!lab_mlx5_named(hca, command, KIND_TRANSPORT_DOMAIN, get(command->in, TIS_DOMAIN),
			    &tis))
		return STATUS_BAD_RESOURCE;
	return lab_mlx5_add(hca, command, &tis, sizeof(tis)) ? STATUS_OK : STATUS_LIMIT;
}

static bool name_others(struct lab_hca *hca, const struct lab_mlx5_command *command,
			struct lab_mlx5_qp *qp)
{
	const uint8_t *in = command->in;

	qp->send_cq = qp->receive_cq =
		lab_mlx5_named(hca, command, KIND_CQ, get(in, CQ), &qp->object);
	/* Linux gives no PD to the RQ that it keeps for dropping frames. */
	if (!qp->send_cq ||
	    (get(in, WQ_PD) && !lab_mlx5_named(hca, command, KIND_PD, get(in, WQ_PD), &qp->object)))
		return false;
	if (command->type->kind == KIND_RQ)
		return true;
	if (get(in, SQ_TIS_COUNT) &&
	    !lab_mlx5_named(hca, command, KIND_TIS, get(in, SQ_TIS), &qp->object))
		return false;
	return lab_mlx5_named(hca, command, KIND_UAR, qp->uar, &qp->object);
}

/* To the engine, an SQ or an RQ is a datagram QP that has only that half. */
uint8_t lab_mlx5_create_raw_queue(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const uint8_t *in = command->in;
	bool sends = command->type->kind == KIND_SQ;
	struct lab_mlx5_qp draft = {
		.object.buffer =
			lab_mlx5_queue_buffer(get(in, WQ_LOG_PAGE_SIZE), get(in, WQ_PAGE_OFFSET)),
		.service = sends && !get(in, SQ_TIS_COUNT) ? SERVICE_KEY_UPDATE : SERVICE_FRAMES,
		.uar = get(in, WQ_UAR),
		.offloads = true,
		.strips_tags = !sends && !get(in, RQ_KEEPS_TAGS),
	};
	struct lab_mlx5_queue *queue = sends ? &draft.sq : &draft.rq;

	*queue = (struct lab_mlx5_queue){
		.record = lab_get64(in + WQ_RECORD) + (sends ? 4 : 0),
		.size = 1u << get(in, WQ_LOG_SIZE),
		.stride = 1u << get(in, WQ_LOG_STRIDE),
		.pd = get(in, WQ_PD) | (get(in, RESERVED_KEY) ? PD_WITH_RESERVED_KEY : 0),
	};
	if (get(in, WQ_TYPE) != CYCLIC || get(in, STATE) != RESET)
		return lab_mlx5_invalid(hca, command,
					"a queue that is not cyclic, or not in reset");
	if (queue->size > 1 << LOG_MAX_WQES ||
	    (sends ? queue->stride != ENTRY_BYTES
		   : queue->stride < SEGMENT_BYTES || queue->stride > MAX_WQE_BYTES))
		return lab_mlx5_invalid(hca, command, "a size or a stride that the card lacks");
	if (!name_others(hca, command, &draft))
		return STATUS_BAD_RESOURCE;
	return lab_mlx5_qp_add(hca, command, &draft, lab_get64(in + WQ_RECORD));
}

static enum state state_of(const struct lab_qp *core)
{
	return lab_qp_has_failed(core) ? FAILED : core->state == LAB_QP_RTS ? READY : RESET;
}

uint8_t lab_mlx5_modify_raw_queue(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_qp *qp = lab_mlx5_named(hca, command, command->type->kind,
						get(command->in, COMMAND_NUMBER), NULL);
	enum state from = get(command->in, OLD_STATE), to = get(command->in, STATE);

	if (!qp)
		return STATUS_BAD_RESOURCE;
	if (from != state_of(&qp->core) || (from == FAILED && to == READY))
		return lab_hca_refuse(hca, STATUS_BAD_RESOURCE_STATE, LAB_RULE_OBJECT_STATE,
				      "%s would go from state %u to %u, but found state %u.",
				      command->name, from, to, state_of(&qp->core));
	if (to == RESET)
		lab_mlx5_qp_reset(hca, qp);
	else if (to == READY)
		qp->core.state = LAB_QP_RTS;
	else
		lab_qp_enter_error(hca, &qp->core);
	return STATUS_OK;
}

static uint8_t read_rqt(struct lab_hca *hca, const struct lab_mlx5_command *command,
			struct rqt *rqt)
{
	size_t size = get(command->in, RQT_SIZE);

	if (!size || size > 1 << LOG_MAX_RQT)
		return lab_mlx5_invalid(hca, command, "no RQs, or too many");
	for (size_t i = 0; i < size; i++)
		if (!lab_mlx5_named(hca, command, KIND_RQ,
				    lab_get24(command->in + RQT_LIST + 4 * i + 1), NULL))
			return STATUS_BAD_RESOURCE;
	rqt->first_rq = lab_get24(command->in + RQT_LIST + 1);
	return STATUS_OK;
}

uint8_t lab_mlx5_create_rqt(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct rqt rqt = { 0 };
	uint8_t status = read_rqt(hca, command, &rqt);

	if (status)
		return status;
	return lab_mlx5_add(hca, command, &rqt.object, sizeof(rqt)) ? STATUS_OK : STATUS_LIMIT;
}

uint8_t lab_mlx5_modify_rqt(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct rqt *rqt =
		lab_mlx5_named(hca, command, KIND_RQT, get(command->in, COMMAND_NUMBER), NULL);

	return rqt ? read_rqt(hca, command, rqt) : STATUS_BAD_RESOURCE;
}

uint8_t lab_mlx5_create_tir(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	bool indirect = get(command->in, TIR_IS_INDIRECT);
	struct lab_mlx5_object tir = { 0 };

	if (!lab_mlx5_named(hca, command, indirect ? KIND_RQT : KIND_RQ,
			    get(command->in, indirect ? TIR_RQT : TIR_RQ), &tir) ||
	    !lab_mlx5_named(hca, command, KIND_TRANSPORT_DOMAIN, get(command->in, TIR_DOMAIN),
			    &tir))
		return STATUS_BAD_RESOURCE;
	return lab_mlx5_add(hca, command, &tir, sizeof(tir)) ? STATUS_OK : STATUS_LIMIT;
}

/* It can change only hashing, merging and loopback, and none of those is modelled. */
uint8_t lab_mlx5_modify_tir(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	return lab_mlx5_named(hca, command, KIND_TIR, get(command->in, COMMAND_NUMBER), NULL)
		       ? STATUS_OK
		       : STATUS_BAD_RESOURCE;
}

struct lab_mlx5_qp *lab_mlx5_tir_follow(const struct lab_hca *hca,
					const struct lab_mlx5_object *tir)
{
	struct lab_mlx5_object *target = tir->named[0];

	if (target->kind == KIND_RQ)
		return (struct lab_mlx5_qp *)target;
	return lab_mlx5_find(hca, KIND_RQ, ((struct rqt *)target)->first_rq);
}
