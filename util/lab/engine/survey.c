/* What host memory a card can reach: the part that is the same for every front end. */
#include "engine/card.h"

const char *lab_reach_name(enum lab_reach reach)
{
	static const char *const names[LAB_REACH_COUNT] = {
		[LAB_REACH_FIRMWARE] = "firmware",	 [LAB_REACH_QUEUE] = "queue",
		[LAB_REACH_BUFFER] = "buffer",		 [LAB_REACH_REMOTE_WRITE] = "remote-write",
		[LAB_REACH_REMOTE_READ] = "remote-read",
	};

	return names[reach];
}

void lab_survey_note(struct lab_hca *hca, enum lab_reach reach, uint64_t address, uint64_t len)
{
	if (address - hca->card_memory.base >= hca->card_memory.bytes)
		lab_ranges_add(&hca->survey[reach], address, len);
}

void lab_survey_pages(struct lab_hca *hca, enum lab_reach reach, const uint64_t *pages,
		      unsigned int log_page, uint64_t offset, uint64_t len)
{
	uint64_t page_bytes = UINT64_C(1) << log_page;

	for (uint64_t piece; len; offset += piece, len -= piece) {
		piece = lab_least(len, page_bytes - offset % page_bytes);
		lab_survey_note(hca, reach, pages[offset >> log_page] + offset % page_bytes, piece);
	}
}

static void survey_list(struct lab_hca *hca, const struct lab_segment *segments, unsigned int count,
			uint32_t pd)
{
	for (unsigned int i = 0; i < count; i++)
		if (segments[i].len && !segments[i].inlined)
			hca->ops.survey_buffer(hca, &segments[i], pd);
}

void lab_survey_receive(struct lab_hca *hca, const struct lab_receive *receive)
{
	survey_list(hca, receive->segments, receive->count, receive->pd);
}

void lab_engine_survey(struct lab_hca *hca)
{
	for (struct lab_qp *qp = hca->qps; qp; qp = qp->next) {
		if (qp->state == LAB_QP_RESET || qp->state == LAB_QP_ERROR)
			continue;
		hca->ops.survey_receives(hca, qp);
		if (qp->responder.holds_receive)
			lab_survey_receive(hca, &qp->responder.receive);
		for (const struct lab_send *send = qp->first_send; send; send = send->next)
			if (lab_send_awaits_data(send))
				survey_list(hca, send->segments, send->count, qp->pd);
	}
}
