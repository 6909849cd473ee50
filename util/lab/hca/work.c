/* Working off a QP's queues: completing requests in order, and flushing them after an error. */
#include "hca/card.h"

/* Receives are posted by a store to memory alone, so a QP in error has to keep looking. */
#define FLUSH_POLL (10 * LAB_MS)

static struct lab_send *pop_send(struct lab_sq *sq)
{
	struct lab_send *send = sq->first;

	sq->first = send->next;
	sq->outstanding--;
	return send;
}

void lab_sq_complete(struct lab_hca *hca, struct lab_qp *qp, enum lab_syndrome syndrome)
{
	struct lab_send *send = pop_send(&qp->sq);
	struct lab_completion completion = { .qp = qp,
					     .is_send = true,
					     .syndrome = syndrome,
					     .id = send->id,
					     .len = (uint32_t)send->len,
					     .send_opcode = send->opcode };
	bool signalled = send->signalled;

	free(send);
	/* On Tavor one error stands for all that follow, and the driver makes up their flushes. */
	while (syndrome && lab_hca_is(hca, LAB_TAVOR) && qp->sq.first) {
		send = pop_send(&qp->sq);
		completion.doorbells += send->own_doorbell;
		free(send);
	}
	if (signalled || syndrome)
		lab_cq_complete(hca, &completion);
	if (!syndrome || !lab_qp_is_sending(qp))
		return;
	if (qp->transport == LAB_TRANSPORT_RC)
		lab_qp_enter_error(hca, qp);
	else
		qp->state = LAB_QP_SQE;
	lab_hca_wake(hca);
}

bool lab_qp_take_receive(struct lab_hca *hca, struct lab_qp *qp, struct lab_receive *receive)
{
	struct lab_srq *srq = qp->srq;
	struct lab_rq *rq = srq ? &srq->rq : &qp->rq;

	if (!hca->family->take_receive(hca, rq, receive))
		return false;
	receive->pd = rq->pd;
	if (receive->count > hca->config.max_recv_sge)
		lab_hca_break(hca, LAB_RULE_WQE_FORMAT,
			      "A receive WQE of QP %#x has %u scatter entries, above the limit.",
			      qp->object.number, receive->count);
	if (srq && rq->posted < srq->limit) {
		srq->limit = 0;
		lab_event_about(hca, LAB_EVENT_SRQ_LIMIT, srq->object.number);
	}
	return true;
}

static void complete_failed_receive(struct lab_hca *hca, struct lab_qp *qp, uint32_t id,
				    enum lab_syndrome syndrome)
{
	struct lab_completion completion = { .qp = qp, .syndrome = syndrome, .id = id };

	if (lab_hca_is(hca, LAB_TAVOR)) {
		completion.doorbells = (uint16_t)qp->rq.rung_count;
		qp->rq.rung_count = 0;
	}
	lab_cq_complete(hca, &completion);
}

void lab_qp_fail_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_receive *receive,
			 enum lab_syndrome syndrome)
{
	qp->responder.holds_receive = false;
	complete_failed_receive(hca, qp, receive->id, syndrome);
	lab_qp_enter_error(hca, qp);
}

static void flush(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_receive receive;

	/* IPoIB's source says so: without that, firmware gives the sends no completion. */
	while (qp->reached_rts && qp->sq.first)
		lab_sq_complete(hca, qp, LAB_SYNDROME_FLUSHED);
	while (qp->state == LAB_QP_ERROR && !qp->srq && lab_qp_take_receive(hca, qp, &receive))
		complete_failed_receive(hca, qp, receive.id, LAB_SYNDROME_FLUSHED);
}

void lab_qp_enter_error(struct lab_hca *hca, struct lab_qp *qp)
{
	if (qp->state == LAB_QP_ERROR)
		return;
	qp->state = LAB_QP_ERROR;
	lab_frames_clear(&qp->held);
	if (qp->responder.holds_receive)
		complete_failed_receive(hca, qp, qp->responder.receive.id, LAB_SYNDROME_FLUSHED);
	qp->responder.holds_receive = false;
	if (qp->srq)
		lab_event_about(hca, LAB_EVENT_LAST_WQE, qp->object.number);
	lab_hca_wake(hca);
}

void lab_qp_run(struct lab_hca *hca, struct lab_qp *qp)
{
	/* Turning bus mastering off is a fair way to fence a card that has stopped obeying. */
	if (!lab_hca_is_bus_master(hca))
		return;
	if (qp->responder.first)
		lab_responder_run(hca, qp);
	if (qp->held.first)
		lab_datagram_retry_held(hca, qp);
	if (lab_qp_is_sending(qp) && lab_qp_is_connected(qp))
		lab_requester_run(hca, qp);
	while (qp->state == LAB_QP_RTS && !lab_qp_is_connected(qp) && qp->sq.first)
		lab_sq_complete(hca, qp, lab_datagram_send(hca, qp, qp->sq.first));
	if (qp->announce_drain && qp->requester.unacked_psn == qp->requester.sent_psn) {
		qp->announce_drain = false;
		lab_event_about(hca, LAB_EVENT_DRAINED, qp->object.number);
	}
	if (lab_qp_has_failed(qp))
		flush(hca, qp);
	if (qp->state == LAB_QP_ERROR && !qp->srq && lab_hca_is(hca, LAB_MEMFREE))
		lab_hca_due(hca, hca->now + FLUSH_POLL);
}
