/* What host memory the card can reach. region.c follows the keys and page lists. */
#include "hcr/card.h"

static void survey_mappings(struct lab_hca *hca, const struct lab_mappings *mappings)
{
	for (size_t i = 0; i < mappings->count; i++)
		lab_survey_note(hca, LAB_REACH_FIRMWARE, mappings->extents[i].bus,
				mappings->extents[i].len);
}

static void survey_ring(struct lab_hca *hca, const struct lab_ring *ring)
{
	lab_buffer_survey(hca, LAB_REACH_QUEUE, &ring->buffer,
			  (uint64_t)ring->size * ring->entry_bytes);
}

void lab_hcr_survey(struct lab_hca *hca)
{
	const struct lab_hcr_card *card = card_of(hca);

	survey_mappings(hca, &card->firmware.area);
	survey_mappings(hca, &card->firmware.aux);
	survey_mappings(hca, &card->firmware.icm);
	for (const struct lab_object *eq = card->session.objects[LAB_TABLE_EQ]; eq; eq = eq->next)
		survey_ring(hca, &((const struct lab_eq *)eq)->ring);
	for (const struct lab_object *cq = card->session.objects[LAB_TABLE_CQ]; cq; cq = cq->next)
		survey_ring(hca, &((const struct lab_cq *)cq)->ring);
	lab_regions_survey(hca);
}

void lab_hcr_survey_receives(struct lab_hca *hca, struct lab_qp *core)
{
	const struct lab_hcr_qp *qp = qp_of(core);
	struct lab_rq copy = qp->srq ? qp->srq->rq : qp->rq;
	struct lab_receive receive = { .pd = copy.pd };

	while ((copy.size || !qp->ethernet) && chip_of(hca)->take_receive(hca, &copy, &receive))
		lab_survey_receive(hca, &receive);
}
