/* Shared receive queues. */
#include "hcr/card.h"

uint8_t lab_do_sw2hw_srq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_srq srq = { .rq = { .shared = true, .number = command->modifier & LAB_MASK24 } };
	struct lab_rq *rq = &srq.rq;

	chip_of(hca)->read_srq(hca, command->in, &srq);
	if (rq->size > 1u << config_of(hca)->log_max_wqes || rq->stride < 2 * LAB_WQE_UNIT ||
	    rq->stride > LAB_WQE_MAX)
		return lab_command_invalid(hca, command,
					   "a size or stride beyond the card's limits");
	if (!lab_object_check_pd(hca, rq->pd) || !chip_of(hca)->check_srq(hca, rq))
		return LAB_STATUS_BAD_PARAMETER;
	return lab_object_add(hca, LAB_TABLE_SRQ, command, &srq.object, sizeof(srq));
}

static uint8_t describe(struct lab_hca *hca, struct lab_command *command, struct lab_srq *srq)
{
	uint8_t *context = srq->object.context;

	lab_put16(context + chip_of(hca)->srq_limit_at, srq->limit);
	return lab_command_reply(hca, command, context, 0x30);
}

uint8_t lab_do_query_srq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_srq *srq = lab_object_named(hca, LAB_TABLE_SRQ, command);

	return srq ? describe(hca, command, srq) : LAB_STATUS_BAD_RESOURCE_STATE;
}

uint8_t lab_do_hw2sw_srq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_srq *srq = lab_object_named(hca, LAB_TABLE_SRQ, command);
	uint8_t status = LAB_STATUS_OK;

	if (!srq)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	for (struct lab_object *qp = card_of(hca)->session.objects[LAB_TABLE_QP]; qp; qp = qp->next)
		if (((struct lab_hcr_qp *)qp)->srq == srq)
			return lab_hca_refuse(hca, LAB_STATUS_BUSY, LAB_RULE_OBJECT_STATE,
					      "HW2SW_SRQ came while QP %#x still used SRQ %#x.",
					      qp->number, srq->object.number);
	if (formats_of(hca)->always_returns_contexts || !(command->op & 1))
		status = describe(hca, command, srq);
	lab_object_remove(hca, LAB_TABLE_SRQ, &srq->object);
	return status;
}

uint8_t lab_do_arm_srq(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_srq *srq = lab_object_named(hca, LAB_TABLE_SRQ, command);

	if (!srq)
		return LAB_STATUS_BAD_RESOURCE_STATE;
	srq->limit = (uint16_t)command->in_param;
	return LAB_STATUS_OK;
}
