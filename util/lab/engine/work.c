/* Working off a QP's queues: completing requests in order, and flushing them after an error. */
#include "engine/card.h"

/* Where a store to memory alone posts a receive, a QP in error has to keep looking. */
#define FLUSH_POLL (10 * LAB_MS)

struct lab_send *lab_send_create(size_t segments, size_t wqe_bytes)
{
	struct lab_send *send =
		lab_hca_alloc(sizeof(*send) + segments * sizeof(struct lab_segment) + wqe_bytes);

	send->wqe = (uint8_t *)(send->segments + segments);
	return send;
}

void lab_sq_post(struct lab_hca *hca, struct lab_qp *qp, struct lab_send *send)
{
	if (lab_qp_is_connected(qp))
		lab_requester_number(qp, send);
	*(qp->first_send ? &qp->last_send->next : &qp->first_send) = send;
	qp->last_send = send;
	qp->outstanding++;
	lab_hca_wake(hca);
}

struct lab_send *lab_sq_pop(struct lab_qp *qp)
{
	struct lab_send *send = qp->first_send;

	qp->first_send = send->next;
	qp->outstanding--;
	return send;
}

void lab_sq_complete(struct lab_hca *hca, struct lab_qp *qp, enum lab_syndrome syndrome)
{
	struct lab_send *send = lab_sq_pop(qp);
	struct lab_completion completion = { .qp = qp,
					     .is_send = true,
					     .syndrome = syndrome,
					     .id = send->id,
					     .len = (uint32_t)send->len,
					     .send_opcode = send->opcode };
	bool signalled = send->signalled;

	free(send);
	if (signalled || syndrome)
		hca->ops.complete(hca, &completion);
	if (!syndrome || !lab_qp_is_sending(qp))
		return;
	if (qp->transport == LAB_TRANSPORT_RC)
		lab_qp_enter_error(hca, qp);
	else
		qp->state = LAB_QP_SQE;
	lab_hca_wake(hca);
}

static void complete_failed_receive(struct lab_hca *hca, struct lab_qp *qp, uint64_t id,
				    enum lab_syndrome syndrome)
{
	struct lab_completion completion = { .qp = qp, .syndrome = syndrome, .id = id };

	hca->ops.complete(hca, &completion);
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

	/* Also if it never reached RTS: Linux drains a refused connection so, and waits for ever.
	 */
	while (qp->first_send)
		lab_sq_complete(hca, qp, LAB_SYNDROME_FLUSHED);
	while (qp->state == LAB_QP_ERROR && !qp->shares_receives &&
	       hca->ops.take_receive(hca, qp, &receive))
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
	if (qp->shares_receives)
		hca->ops.qp_event(hca, qp, LAB_QP_LAST_WQE);
	lab_hca_wake(hca);
}

static enum lab_syndrome send_datagram(struct lab_hca *hca, struct lab_qp *qp,
				       const struct lab_send *send)
{
	if (send->syndrome || send->opcode == LAB_WQE_NOP)
		return send->syndrome;
	return hca->ops.send_datagram(hca, qp, send);
}

void lab_qp_run(struct lab_hca *hca, struct lab_qp *qp)
{
	/* Turning bus mastering off is a fair way to fence a card that has stopped obeying. */
	if (hca->fenced)
		return;
	if (qp->responder.first)
		lab_responder_run(hca, qp);
	if (qp->held.first)
		lab_datagram_retry_held(hca, qp);
	if (lab_qp_is_sending(qp) && lab_qp_is_connected(qp))
		lab_requester_run(hca, qp);
	while (qp->state == LAB_QP_RTS && !lab_qp_is_connected(qp) && qp->first_send)
		lab_sq_complete(hca, qp, send_datagram(hca, qp, qp->first_send));
	if (qp->announce_drain && qp->requester.unacked_psn == qp->requester.sent_psn) {
		qp->announce_drain = false;
		hca->ops.qp_event(hca, qp, LAB_QP_DRAINED);
	}
	if (lab_qp_has_failed(qp))
		flush(hca, qp);
	if (qp->state == LAB_QP_ERROR && !qp->shares_receives && hca->config.traits.silent_receives)
		lab_hca_due(hca, hca->now + FLUSH_POLL);
}
