/* The EQs, which report on queues, and the notification queue, which reports on the adapter. */
#include "ehca/calls.h"

enum {
	ENTRY_BYTES = 8,
	MOST_ENTRIES = 1 << 24,
	EVENT_ESTABLISHED = 0x03,
	EVENT_DRAINED = 0x04,
	EVENT_QP_ERROR = 0x05,
	EVENT_CQ_ERROR = 0x07,
};

#define COMPLETION BIT(1)

enum status lab_ehca_allocate_eq(struct lab_ehca *card, struct call *call)
{
	enum kind kind = call->in[5] & BIT(0) ? KIND_NEQ : KIND_EQ;
	struct eq *eq;

	if (!lab_ehca_unused_from(card, call, 7))
		return H_PARAMETER;
	if (!call->in[6] || call->in[6] > MOST_ENTRIES)
		return REFUSE(card, H_PARAMETER, LAB_RULE_COMMAND_PARAMETER,
			      "An EQ cannot have %" PRIu64 " entries.", call->in[6]);
	if (lab_ehca_count(card, kind) == (kind == KIND_NEQ ? MOST_NEQS : MOST_EQS))
		return H_NOT_ENOUGH_RESOURCES;
	eq = lab_ehca_create(card, kind, sizeof(*eq));
	call->out[4] = eq->resource.handle;
	call->out[7] = lab_ehca_size_ring(card, eq->resource.pages, call->in[6], ENTRY_BYTES) -
		       settings(card)->generous;
	call->out[8] = eq->resource.pages->wanted;
	call->out[9] = eq->resource.number;
	return H_SUCCESS;
}

/* The card knows no consumer index, so it overwrites what a driver is too slow to read. */
static void put(struct lab_ehca *card, struct eq *eq, uint64_t event)
{
	uint8_t entry[ENTRY_BYTES];

	lab_put64(entry, event);
	lab_ehca_publish(card, eq->resource.pages, eq->written++, entry, sizeof(entry), 0);
}

static uint64_t about(const struct resource *resource, unsigned int code)
{
	return placed(code, 7) | placed(resource->number, 31) | resource->token;
}

void lab_ehca_completion_event(struct lab_ehca *card, const struct cq *cq)
{
	put(card, cq->eq, COMPLETION | about(&cq->resource, 0));
}

void lab_ehca_cq_error_event(struct lab_ehca *card, const struct cq *cq)
{
	put(card, cq->eq, about(&cq->resource, EVENT_CQ_ERROR));
}

/* The code 0x11, an access error, is an unaffiliated one: it names no QP. */
void lab_ehca_qp_event(struct lab_hca *hca, struct lab_qp *engine, enum lab_qp_event event)
{
	static const uint8_t codes[] = { [LAB_QP_ESTABLISHED] = EVENT_ESTABLISHED,
					 [LAB_QP_DRAINED] = EVENT_DRAINED,
					 [LAB_QP_INVALID_REQUEST] = EVENT_QP_ERROR,
					 [LAB_QP_ACCESS_ERROR] = EVENT_QP_ERROR };
	const struct qp *qp = qp_of(engine);

	if (event < LAB_COUNT(codes))
		put(card_of(hca), qp->eq, about(&qp->resource, codes[event]));
}

static void deliver_withheld(struct lab_ehca *card, struct eq *neq)
{
	if (neq->silent || !neq->withheld_count)
		return;
	/* An entry that a driver must skip, and that would mislead one that does not. */
	if (settings(card)->generous)
		put(card, neq, COMPLETION | placed(NOTIFY_ADAPTER_FAILED, 7));
	for (unsigned int i = 0; i < neq->withheld_count; i++)
		put(card, neq, neq->withheld[i]);
	neq->withheld_count = 0;
	neq->silent = true;
}

void lab_ehca_notify(struct lab_ehca *card, enum notification code, unsigned int port, bool flag)
{
	struct resource *held = card->resources;
	struct eq *neq;

	while (held && held->kind != KIND_NEQ)
		held = held->next;
	if (!held || !lab_ehca_is_complete(held))
		return;
	neq = (struct eq *)held;
	/* The newest tell how things stand, so the oldest gives way. */
	if (neq->withheld_count == MOST_WITHHELD)
		memmove(neq->withheld, neq->withheld + 1, --neq->withheld_count * sizeof(uint64_t));
	neq->withheld[neq->withheld_count++] =
		placed(code, 7) | placed(port, 15) | placed(flag, 16);
	lab_hca_trace(&card->hca, "notification %#x for port %u: %d", code, port, flag);
	deliver_withheld(card, neq);
}

enum status lab_ehca_reset_events(struct lab_ehca *card, struct call *call)
{
	struct eq *neq = lab_ehca_named(card, call, 5, KIND_NEQ);

	if (!neq)
		return H_RH_PARM;
	if (call->in[6] != UINT64_MAX)
		return REFUSE(card, H_MASK_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "H_RESET_EVENTS takes a mask of 64 ones, not %#" PRIx64 ".",
			      call->in[6]);
	neq->silent = false;
	deliver_withheld(card, neq);
	return H_SUCCESS;
}
