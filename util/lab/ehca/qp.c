/* Allocating queue pairs, and stopping them. */
#include "ehca/calls.h"

enum {
	DISABLE_FOR_FREEING = 1,
	DISABLE_IN_SQE = 2,
	DISABLE_IN_ERROR = 4,
	SMALLEST_WQE_SEGMENTS = 4,
};

/* Service, signalling and kind. The others ask for what the model lacks, or are reserved. */
#define KNOWN_CONTROLS (placed(7, 15) | placed(3, 23) | 0xff)

static bool fits(const struct lab_ehca *card, uint64_t wqes, uint64_t segments, bool datagram)
{
	uint64_t vector = datagram ? ADDRESS_VECTOR_SEGMENTS : 0;

	return wqes >= 1 && wqes - 1 <= settings(card)->max_wqes && segments >= vector &&
	       segments <= MOST_SEGMENTS + vector;
}

/* A WQE's size is a power of two, and its header takes the room of four segments. */
static void size_queue(const struct lab_ehca *card, struct work_queue *queue, struct pages *pages,
		       uint32_t wqes, uint32_t segments)
{
	queue->segments = SMALLEST_WQE_SEGMENTS;
	while (queue->segments < segments)
		queue->segments = 2 * queue->segments + 4;
	if (settings(card)->generous)
		queue->segments = 2 * queue->segments + 4;
	queue->slots = lab_ehca_size_ring(card, pages, wqes, wqe_bytes(queue));
	queue->pages = pages;
	queue->cq->resource.users++;
}

static enum status check_request(struct lab_ehca *card, uint64_t controls, uint64_t sizes)
{
	uint64_t service = field(controls, 13, 15);
	bool datagram = service == LAB_TRANSPORT_UD;

	if ((controls & ~KNOWN_CONTROLS) || field(sizes, 48, 63))
		return REFUSE(
			card, H_PARAMETER, LAB_RULE_CALL_REGISTERS,
			"A QP with the controls %#" PRIx64 " and the sizes %#" PRIx64
			" has reserved bits, or is of a kind that the adapter does not offer.",
			controls, sizes);
	if (service != LAB_TRANSPORT_RC && service != LAB_TRANSPORT_UC && !datagram)
		return REFUSE(card, H_ST_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "There is no service type %" PRIu64 ".", service);
	if (field(controls, 22, 23) > SIGNAL_ALWAYS)
		return REFUSE(card, H_SIGT_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "There is no signalling type 3.");
	if (!fits(card, field(sizes, 0, 15), field(sizes, 32, 39), datagram) ||
	    !fits(card, field(sizes, 16, 31), field(sizes, 40, 47), datagram))
		return REFUSE(card, H_PARAMETER, LAB_RULE_COMMAND_PARAMETER,
			      "The sizes %#" PRIx64
			      " are outside %u WQEs plus one, and %d segments "
			      "plus two on UD.",
			      sizes, settings(card)->max_wqes, MOST_SEGMENTS);
	if (lab_ehca_count(card, KIND_QP) == settings(card)->max_qps)
		return H_NOT_ENOUGH_RESOURCES;
	return H_SUCCESS;
}

enum status lab_ehca_allocate_qp(struct lab_ehca *card, struct call *call)
{
	struct cq *send_cq = lab_ehca_named(card, call, 6, KIND_CQ);
	struct cq *receive_cq = send_cq ? lab_ehca_named(card, call, 7, KIND_CQ) : NULL;
	struct eq *eq = receive_cq ? lab_ehca_named(card, call, 8, KIND_EQ) : NULL;
	uint64_t controls = call->in[5], sizes = call->in[10];
	bool generous = settings(card)->generous;
	enum status status;
	struct pages *pages;
	struct qp *qp;

	if (!eq)
		return receive_cq ? H_EQ_PARM : send_cq ? H_RCQ_PARM : H_SCQ_PARM;
	status = check_request(card, controls, sizes);
	if (status)
		return status;
	qp = lab_ehca_create(card, KIND_QP, sizeof(*qp));
	pages = qp->resource.pages;
	qp->resource.token = field(call->in[9], 0, 31);
	qp->eq = eq;
	eq->resource.users++;
	qp->signalling = field(controls, 22, 23);
	qp->send.cq = send_cq;
	qp->receive.cq = receive_cq;
	size_queue(card, &qp->send, &pages[0], field(sizes, 0, 15), field(sizes, 32, 39));
	size_queue(card, &qp->receive, &pages[1], field(sizes, 16, 31), field(sizes, 40, 47));
	qp->engine = (struct lab_qp){ .number = qp->resource.number,
				      .wire_number = qp->resource.number,
				      .transport = field(controls, 13, 15),
				      .pd = (uint32_t)call->in[9] };
	lab_qp_add(&card->hca, &qp->engine);

	call->out[4] = qp->resource.handle;
	call->out[5] = qp->resource.number;
	call->out[6] = placed(qp->send.slots - generous, 31) | (qp->receive.slots - generous);
	call->out[7] = placed(qp->send.segments, 15) | placed(qp->receive.segments, 31);
	call->out[8] = placed(pages[0].wanted, 31) | pages[1].wanted;
	call->out[10] = qp->resource.registers;
	return H_SUCCESS;
}

static void empty(struct work_queue *queue)
{
	queue->posted = queue->fetched = 0;
	queue->stopped = false;
}

void lab_ehca_reset_qp(struct lab_ehca *card, struct qp *qp)
{
	struct lab_qp *engine = &qp->engine;

	lab_qp_remove(&card->hca, engine);
	*engine = (struct lab_qp){ .number = engine->number,
				   .wire_number = engine->wire_number,
				   .transport = engine->transport,
				   .pd = engine->pd,
				   .port = engine->wire_number == 1 ? engine->port : 0 };
	lab_qp_add(&card->hca, engine);
	empty(&qp->send);
	empty(&qp->receive);
	qp->enabled = false;
	memset(qp->words, 0, sizeof(qp->words));
}

void lab_ehca_release_qp(struct lab_ehca *card, struct qp *qp)
{
	if (qp->engine.wire_number == 1)
		lab_ehca_stop_port(card, lab_qp_port(&card->hca, &qp->engine));
	lab_qp_remove(&card->hca, &qp->engine);
	qp->send.cq->resource.users--;
	qp->receive.cq->resource.users--;
	qp->eq->resource.users--;
}

uint64_t lab_ehca_oldest(const struct qp *qp, const struct work_queue *queue)
{
	if (queue->stopped)
		return queue->unfinished;
	return queue->fetched - (queue == &qp->send ? qp->engine.outstanding : 0);
}

/* The top bit is set, as a driver must ignore it. */
static uint64_t address_of(const struct work_queue *queue, uint64_t position)
{
	return BIT(0) | lab_ehca_entry_address(queue->pages, position, wqe_bytes(queue));
}

enum status lab_ehca_disable_qp(struct lab_ehca *card, struct call *call)
{
	uint64_t function = call->in[5];
	struct resource *resource = lab_ehca_handle(card, call, 6);
	struct qp *qp = (struct qp *)resource;
	enum lab_qp_state state;

	if (!resource)
		return H_RH_PARM;
	/* One whose pages never all came is disabled too, on its way to be freed. */
	if ((resource->kind != KIND_QP || function != DISABLE_FOR_FREEING) &&
	    !lab_ehca_named(card, call, 6, KIND_QP))
		return H_RH_PARM;
	state = qp->engine.state;
	if (function != DISABLE_FOR_FREEING &&
	    !(function == DISABLE_IN_SQE && state == LAB_QP_SQE) &&
	    !(function == DISABLE_IN_ERROR && state == LAB_QP_ERROR))
		return REFUSE(card, H_R_STATE, LAB_RULE_OBJECT_STATE,
			      "Function %" PRIu64 " of H_DISABLE_AND_GETC does not suit QP %#x: 1 "
			      "comes before freeing, 2 in SQE and 4 in ERR.",
			      function, resource->number);
	/* In SQE the card stands at the WQE that failed, though that has had its CQE. */
	call->out[4] =
		address_of(&qp->send, lab_ehca_oldest(qp, &qp->send) - (state == LAB_QP_SQE));
	call->out[5] = address_of(&qp->receive, lab_ehca_oldest(qp, &qp->receive));
	if (function == DISABLE_FOR_FREEING) {
		lab_ehca_reset_qp(card, qp);
		qp->retired = true;
	}
	return H_SUCCESS;
}
