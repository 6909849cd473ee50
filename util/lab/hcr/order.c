/*
 * The order of a driver's stores. Between two barriers a busy card may see them in any order. So
 * a WQE must be complete at a barrier that comes before the store that hands it over.
 */
#include "hcr/card.h"

static void watch(struct lab_hca *hca, struct lab_hcr_qp *qp)
{
	struct lab_peek now = { .counter = qp->sq.posted }, *before = qp->sq.at_barrier;

	chip_of(hca)->peek_send(hca, qp, &now);
	if (!before)
		qp->sq.at_barrier = lab_hca_alloc(sizeof(now));
	else if (now.handed_over && before->counter == now.counter &&
		 memcmp(before->bytes, now.bytes, lab_least(now.len, qp->sq.stride)) != 0)
		lab_hca_break(hca, LAB_RULE_WRITE_ORDER, "Send WQE %u of QP %#x was %s.",
			      now.counter, qp->object.number,
			      before->handed_over
				      ? "written after it was handed over"
				      : "handed over with no barrier since it was written");
	*qp->sq.at_barrier = now;
}

void lab_hcr_write_barrier(struct lab_hca *hca)
{
	card_of(hca)->hears_barriers = true;
	if (!chip_of(hca)->peek_send || hca->fenced)
		return;
	for (struct lab_qp *qp = hca->qps; qp; qp = qp->next)
		if (qp->state == LAB_QP_RTS)
			watch(hca, qp_of(qp));
}
