/* Attachments to multicast groups. A packet must match both the MGID and the MLID. */
#include "ehca/calls.h"

static bool is_of_group(const struct attachment *attachment, const uint8_t *gid)
{
	return !memcmp(attachment->gid, gid, LAB_GID_LEN);
}

/* The index of the first attachment to the group: of that QP and MLID, unless the QP is NULL. */
static unsigned int find(const struct lab_ehca *card, const struct attachment *wanted)
{
	unsigned int i = 0;

	for (; i < card->attachment_count; i++) {
		const struct attachment *held = &card->attachments[i];

		if (is_of_group(held, wanted->gid) &&
		    (!wanted->qp || (held->qp == wanted->qp && held->lid == wanted->lid)))
			break;
	}
	return i;
}

static unsigned int first_of_group(const struct lab_ehca *card, struct attachment member)
{
	member.qp = NULL;
	return find(card, &member);
}

unsigned int lab_ehca_count_groups(const struct lab_ehca *card)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < card->attachment_count; i++)
		count += first_of_group(card, card->attachments[i]) == i;
	return count;
}

static enum status read_attachment(struct lab_ehca *card, const struct call *call,
				   struct attachment *attachment)
{
	struct qp *qp = lab_ehca_named(card, call, 5, KIND_QP);

	if (!qp)
		return H_RH_PARM;
	*attachment = (struct attachment){ .qp = qp, .lid = (uint16_t)call->in[6] };
	lab_put64(attachment->gid, call->in[8]);
	lab_put64(attachment->gid + 8, call->in[7]);
	if (lab_qp_is_connected(&qp->engine) || qp->engine.wire_number == 1 ||
	    call->in[6] > UINT16_MAX || !lab_lid_is_multicast(attachment->lid) ||
	    attachment->gid[0] != 0xff)
		return REFUSE(card, H_MCG_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "%s takes a plain UD QP, an MLID (not %#" PRIx64
			      ") and an MGID whose first half (%#" PRIx64 ") is in r8.",
			      call->name, call->in[6], call->in[8]);
	return H_SUCCESS;
}

enum status lab_ehca_attach(struct lab_ehca *card, struct call *call)
{
	struct attachment attachment;
	enum status status = read_attachment(card, call, &attachment);

	if (status || find(card, &attachment) < card->attachment_count)
		return status;
	if (card->attachment_count == MOST_ATTACHMENTS)
		return H_MCG_FULL;
	if (first_of_group(card, attachment) == card->attachment_count &&
	    lab_ehca_count_groups(card) == settings(card)->max_groups)
		return H_TABLE_FULL;
	card->attachments[card->attachment_count++] = attachment;
	return H_SUCCESS;
}

enum status lab_ehca_detach(struct lab_ehca *card, struct call *call)
{
	struct attachment attachment;
	enum status status = read_attachment(card, call, &attachment);
	unsigned int index;

	if (status)
		return status;
	index = find(card, &attachment);
	if (index == card->attachment_count)
		return REFUSE(card, H_MCG_PARM, LAB_RULE_OBJECT_STATE,
			      "QP %#x was detached from a group that it is not in with MLID %#x.",
			      attachment.qp->resource.number, attachment.lid);
	card->attachments[index] = card->attachments[--card->attachment_count];
	return H_SUCCESS;
}

unsigned int lab_ehca_detach_all(struct lab_ehca *card, const struct qp *qp)
{
	unsigned int before = card->attachment_count;

	for (unsigned int i = before; i--;)
		if (card->attachments[i].qp == qp)
			card->attachments[i] = card->attachments[--card->attachment_count];
	return before - card->attachment_count;
}

size_t lab_ehca_list_group(struct lab_hca *hca, const uint8_t *gid,
			   struct lab_group_member *members)
{
	const struct lab_ehca *card = card_of(hca);
	size_t count = 0;

	for (unsigned int i = 0; i < card->attachment_count; i++)
		if (is_of_group(&card->attachments[i], gid))
			members[count++] =
				(struct lab_group_member){ .qp = &card->attachments[i].qp->engine,
							   .lid = card->attachments[i].lid };
	return count;
}
