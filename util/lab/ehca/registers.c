/* The register page of each QP and CQ. A doorbell adds a count; it is no index. */
#include "ehca/card.h"

enum {
	QP_ADD_SENDS = 0x20,
	QP_ADD_RECEIVES = 0x30,
	CQ_FREE_ENTRIES = 0x30,
	CQ_ADD_FREE_ENTRIES = 0x38,
	CQ_EVENT_PENDING = 0x40,
	CQ_ARM_SOLICITED = 0x58,
	CQ_ARM_ANY = 0x60,
};

static struct resource *owner(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	struct resource *held = card_of(hca)->resources;

	while (held && (!held->registers || address - held->registers >= LAB_PAGE))
		held = held->next;
	if (!held)
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
			      "%#" PRIx64 " is in the register page of no live queue.", address);
	else if (len != sizeof(uint64_t))
		lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			      "A register was reached with %u bytes, and not 8.", len);
	else if (!lab_ehca_is_complete(held))
		lab_hca_break(
			hca, LAB_RULE_PAGE_LIST,
			"A register of %s %#x was reached before its last page was registered.",
			lab_ehca_kind_name(held->kind), held->number);
	else
		return held;
	return NULL;
}

static void no_such_register(struct lab_hca *hca, const struct resource *resource, uint64_t address,
			     const char *use)
{
	lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS, "A %s has no register to %s at %#" PRIx64 ".",
		      lab_ehca_kind_name(resource->kind), use, address % LAB_PAGE);
}

static void ring(struct lab_ehca *card, struct qp *qp, struct work_queue *queue, uint64_t count)
{
	struct lab_hca *hca = &card->hca;
	uint64_t waiting = queue->posted - lab_ehca_oldest(qp, queue);
	bool sends = queue == &qp->send;

	hca->stats.doorbells++;
	/* A QP can fail at any time, so a driver cannot help ringing one that has. */
	if (!count || qp->engine.state == LAB_QP_ERROR || card->dead)
		return;
	if (!qp->enabled)
		lab_hca_break(hca, LAB_RULE_QP_ENABLE,
			      "QP %#x is not enabled, so its doorbell is lost.",
			      qp->resource.number);
	else if (sends && qp->engine.state < LAB_QP_RTS)
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL, "QP %#x was given a send before RTS.",
			      qp->resource.number);
	else if (count >= queue->slots - waiting)
		lab_hca_break(hca, LAB_RULE_RING_FULL,
			      "QP %#x was given %" PRIu64 " %s on top of %" PRIu64
			      ". Its ring has %u slots, and one must stay free.",
			      qp->resource.number, count, sends ? "sends" : "receives", waiting,
			      queue->slots);
	else if (sends)
		lab_ehca_add_sends(card, qp, count);
	else
		lab_ehca_add_receives(card, qp, count);
}

static bool write_qp(struct lab_ehca *card, struct qp *qp, uint64_t offset, uint64_t value)
{
	if (offset != QP_ADD_SENDS && offset != QP_ADD_RECEIVES)
		return false;
	ring(card, qp, offset == QP_ADD_SENDS ? &qp->send : &qp->receive, value);
	return true;
}

static bool write_cq(struct lab_ehca *card, struct cq *cq, uint64_t offset, uint64_t value)
{
	if (offset == CQ_ADD_FREE_ENTRIES)
		lab_ehca_return_entries(card, cq, value);
	else if (offset == CQ_ARM_SOLICITED)
		cq->armed_for_solicited = value & BIT(0);
	else if (offset == CQ_ARM_ANY)
		cq->armed_for_any = value & BIT(0);
	else
		return offset == CQ_EVENT_PENDING;
	return true;
}

void lab_ehca_register_write(struct lab_hca *hca, uint64_t address, unsigned int len,
			     uint64_t value)
{
	struct resource *resource = owner(hca, address, len);
	uint64_t offset = address % LAB_PAGE;

	if (resource && !(resource->kind == KIND_QP
				  ? write_qp(card_of(hca), (struct qp *)resource, offset, value)
				  : write_cq(card_of(hca), (struct cq *)resource, offset, value)))
		no_such_register(hca, resource, address, "write");
}

uint64_t lab_ehca_register_read(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	const struct resource *resource = owner(hca, address, len);
	const struct cq *cq = (const struct cq *)resource;

	if (!resource)
		return UINT64_MAX;
	switch (resource->kind == KIND_CQ ? address % LAB_PAGE : 0) {
	case CQ_FREE_ENTRIES:
		return cq->free_entries;
	case CQ_ARM_SOLICITED:
		return placed(cq->armed_for_solicited, 0);
	case CQ_ARM_ANY:
		return placed(cq->armed_for_any, 0);
	case CQ_EVENT_PENDING:
		return 0;
	default:
		no_such_register(hca, resource, address, "read");
		return UINT64_MAX;
	}
}
