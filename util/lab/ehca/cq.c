/* Completion queues. The card counts free entries down, and the driver adds them back. */
#include "ehca/calls.h"

enum {
	CQE_OPERATION = 0x08,
	CQE_FLAGS = 0x09,
	CQE_LENGTH = 0x0c,
	CQE_IMMEDIATE = 0x10,
	CQE_QPN = 0x14,
	CQE_SL = 0x19,
	CQE_TOKEN = 0x1c,
	CQE_SOURCE_QPN = 0x24,
	CQE_PATH_BITS = 0x28,
	CQE_SLID = 0x2a,
	CQE_PKEY_INDEX = 0x2e,
	CQE_VALID = 0x3b,
	CQE_STATUS = 0x3c,
	CQE_BYTES = 64,

	FLAG_RECEIVE = 0x80,
	FLAG_IMMEDIATE = 0x40,
	FLAG_GRH = 0x20,
	FLAG_SOLICITED = 0x10,

	STATUS_PURGED = 0x10,
	STATUS_ON_RECEIVE = 0x20,
	STATUS_REMOTE = 0x07,
	REMOTE_REASON_SHIFT = 11,
};

#define MOST_UNREAD_TO_REPEAT 16
#define STATUS_ERROR UINT32_C(0x80000000)

enum status lab_ehca_allocate_cq(struct lab_ehca *card, struct call *call)
{
	struct eq *eq = lab_ehca_named(card, call, 6, KIND_EQ);
	struct cq *cq;

	if (!eq)
		return H_EQ_PARM;
	if (!lab_ehca_unused_from(card, call, 9))
		return H_PARAMETER;
	if (call->in[7] > UINT32_MAX)
		return REFUSE(card, H_TOKEN_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "A CQ's token has 32 bits, unlike %#" PRIx64 ".", call->in[7]);
	if (!call->in[8] || call->in[8] > settings(card)->max_cqes)
		return REFUSE(card, H_PARAMETER, LAB_RULE_COMMAND_PARAMETER,
			      "A CQ has 1 to %u entries, not %" PRIu64 ".",
			      settings(card)->max_cqes, call->in[8]);
	if (lab_ehca_count(card, KIND_CQ) == settings(card)->max_cqs)
		return H_NOT_ENOUGH_RESOURCES;
	cq = lab_ehca_create(card, KIND_CQ, sizeof(*cq));
	cq->resource.token = (uint32_t)call->in[7];
	cq->eq = eq;
	eq->resource.users++;
	cq->entries = lab_ehca_size_ring(card, cq->resource.pages, call->in[8], CQE_BYTES) -
		      settings(card)->generous;
	cq->free_entries = cq->entries;
	call->out[4] = cq->resource.handle;
	call->out[7] = cq->entries;
	call->out[8] = cq->resource.pages->wanted;
	call->out[9] = cq->resource.registers;
	call->out[10] = card->node.registers; /* for user programs: a page that serves nothing */
	return H_SUCCESS;
}

void lab_ehca_return_entries(struct lab_ehca *card, struct cq *cq, uint64_t count)
{
	if (count > cq->entries - cq->free_entries)
		lab_hca_break(&card->hca, LAB_RULE_CQ_CREDIT,
			      "CQ %#x was given back %" PRIu64 " entries, and only %u were out.",
			      cq->resource.number, count, cq->entries - cq->free_entries);
	else
		cq->free_entries += count;
}

static uint32_t status_of(const struct lab_completion *completion)
{
	static const uint16_t codes[] = {
		[LAB_SYNDROME_LENGTH] = 0x01,
		[LAB_SYNDROME_OPERATION] = 0x02,
		[LAB_SYNDROME_PROTECTION] = 0x04,
		[LAB_SYNDROME_BAD_RESPONSE] = 0x0d,
		[LAB_SYNDROME_REMOTE_INVALID] = STATUS_REMOTE | 1 << REMOTE_REASON_SHIFT,
		[LAB_SYNDROME_REMOTE_ACCESS] = STATUS_REMOTE | 2 << REMOTE_REASON_SHIFT,
		[LAB_SYNDROME_REMOTE_OPERATION] = STATUS_REMOTE | 3 << REMOTE_REASON_SHIFT,
		[LAB_SYNDROME_RETRIES] = 0x08,
		[LAB_SYNDROME_RNR_RETRIES] = 0x09,
	};
	enum lab_syndrome syndrome = completion->syndrome;

	if (!syndrome)
		return completion->is_send && completion->send_opcode == LAB_WQE_NOP
			       ? STATUS_ERROR | STATUS_PURGED
			       : 0;
	return STATUS_ERROR | codes[syndrome] |
	       (!completion->is_send && syndrome <= LAB_SYNDROME_PROTECTION ? STATUS_ON_RECEIVE
									    : 0);
}

static void describe_send(uint8_t *cqe, const struct lab_completion *completion)
{
	uint8_t opcode = completion->send_opcode;
	bool write = opcode == LAB_WQE_WRITE || opcode == LAB_WQE_WRITE_IMMEDIATE;

	cqe[CQE_OPERATION] = opcode == LAB_WQE_READ ? 0x40 : write ? 0x20 : 0x80;
	cqe[CQE_FLAGS] = 0;
	if (opcode == LAB_WQE_READ && !completion->syndrome)
		lab_put32(cqe + CQE_LENGTH, completion->len);
}

static void describe_receive(uint8_t *cqe, const struct lab_completion *completion)
{
	const struct lab_packet *packet = completion->packet;
	uint8_t operation;
	bool written;

	cqe[CQE_OPERATION] = 0x01;
	cqe[CQE_FLAGS] = FLAG_RECEIVE;
	if (completion->syndrome)
		return;
	operation = packet->opcode & LAB_OP_OPERATION_MASK;
	written = operation == LAB_OP_WRITE_LAST_IMMEDIATE ||
		  operation == LAB_OP_WRITE_ONLY_IMMEDIATE;
	if (written)
		cqe[CQE_OPERATION] = 0x02;
	if (written || operation == LAB_OP_SEND_LAST_IMMEDIATE ||
	    operation == LAB_OP_SEND_ONLY_IMMEDIATE) {
		cqe[CQE_FLAGS] |= FLAG_IMMEDIATE;
		lab_put32(cqe + CQE_IMMEDIATE, packet->immediate);
	}
	cqe[CQE_FLAGS] |= packet->solicited ? FLAG_SOLICITED : 0;
	lab_put32(cqe + CQE_LENGTH, completion->len);
	if (lab_qp_is_connected(completion->qp))
		return;
	cqe[CQE_FLAGS] |= packet->has_grh ? FLAG_GRH : 0;
	cqe[CQE_SL] = packet->sl;
	lab_put32(cqe + CQE_SOURCE_QPN, packet->src_qpn);
	lab_put16(cqe + CQE_PATH_BITS, completion->path_bits);
	lab_put16(cqe + CQE_SLID, packet->slid);
	if (completion->qp->wire_number == 1)
		lab_put16(cqe + CQE_PKEY_INDEX, completion->pkey_index);
}

static void put(struct lab_ehca *card, struct cq *cq, uint8_t *cqe)
{
	bool solicited = (cqe[CQE_FLAGS] & FLAG_SOLICITED) || lab_get32(cqe + CQE_STATUS);

	if (cq->overrun)
		return;
	if (!cq->free_entries) {
		cq->overrun = true;
		lab_ehca_cq_error_event(card, cq);
		lab_hca_break(&card->hca, LAB_RULE_CQ_OVERRUN,
			      "CQ %#x has a completion for which none of its %u entries is free.",
			      cq->resource.number, cq->entries);
		return;
	}
	cq->free_entries--;
	lab_ehca_publish(card, cq->resource.pages, cq->written++, cqe, CQE_BYTES, CQE_VALID);
	if (cq->armed_for_any || (cq->armed_for_solicited && solicited)) {
		cq->armed_for_any = cq->armed_for_solicited = false;
		lab_ehca_completion_event(card, cq);
	}
}

void lab_ehca_complete(struct lab_hca *hca, const struct lab_completion *completion)
{
	struct qp *qp = qp_of(completion->qp);
	struct work_queue *queue = completion->is_send ? &qp->send : &qp->receive;
	bool flushed = completion->syndrome == LAB_SYNDROME_FLUSHED;
	uint8_t cqe[CQE_BYTES];

	if (completion->syndrome && !queue->stopped) {
		queue->unfinished = lab_ehca_oldest(qp, queue) - flushed;
		queue->stopped = true;
	}
	/* The hardware flushes nothing: it just stops. */
	if (flushed)
		return;
	lab_hca_fill_rubbish(hca, cqe, sizeof(cqe));
	lab_put64(cqe, completion->id);
	lab_put32(cqe + CQE_QPN, qp->resource.number);
	lab_put32(cqe + CQE_TOKEN, qp->resource.token);
	lab_put32(cqe + CQE_STATUS, status_of(completion));
	if (completion->is_send)
		describe_send(cqe, completion);
	else
		describe_receive(cqe, completion);
	put(card_of(hca), queue->cq, cqe);
	/* A fault of the real chip. It is rare there, so here it never uses up a CQ's spare
	 * entries. */
	if (settings(card_of(hca))->double_cqes &&
	    queue->cq->entries - queue->cq->free_entries <= MOST_UNREAD_TO_REPEAT)
		put(card_of(hca), queue->cq, cqe);
}
