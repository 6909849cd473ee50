/* Arbel's own formats: rings with doorbell records in ICM. */
#include "hcr/infinihost/infinihost.h"

enum {
	SEND_DOORBELL = 0x10,
	CQ_DOORBELL = 0x20,
	RECORD_BYTES = 8,

	EQ_ARM = 0x61748, /* in BAR0 */
	EQ_INDEX = 0x72000,
};

enum record_kind {
	RECORD_CQ_INDEX = 1,
	RECORD_SQ = 3,
	RECORD_RQ = 4,
	RECORD_SRQ = 5,
	RECORD_SEPARATOR = 7,
};

struct record {
	uint32_t uar;
	uint64_t index;
	enum record_kind kind;
	uint32_t number;
};

static bool read_record(struct lab_hca *hca, struct record record, uint32_t *counter)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[LAB_TABLE_UAR_CONTEXT];
	uint64_t address =
		table->base + record.uar * table->entry_bytes + record.index * RECORD_BYTES;
	_Alignas(4) uint8_t bytes[RECORD_BYTES];

	if (record.index * RECORD_BYTES >= table->entry_bytes)
		return lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
				     "Record %" PRIu64 " lies beyond the context of UAR %u.",
				     record.index, record.uar);
	if (!lab_icm_copy(hca, address, bytes, 4, LAB_READ) ||
	    !lab_icm_copy(hca, address + 4, bytes + 4, 4, LAB_READ))
		return false;
	*counter = lab_get32(bytes);
	if (lab_bits(bytes, 4, 7, 5) == record.kind && lab_bits(bytes, 4, 31, 8) == record.number)
		return true;
	return lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
			     "Record %" PRIu64
			     " of UAR %u should be of kind %u for queue %#x, but is of "
			     "kind %u for %#x.",
			     record.index, record.uar, record.kind, record.number,
			     lab_bits(bytes, 4, 7, 5), lab_bits(bytes, 4, 31, 8));
}

/* Linux gives each group of records its own pages. Where they share one, iPXE marks the border. */
static void check_separator(struct lab_hca *hca, uint32_t uar, uint64_t low, uint64_t high)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[LAB_TABLE_UAR_CONTEXT];
	uint64_t base = table->base + uar * table->entry_bytes;
	uint8_t bytes[RECORD_BYTES];

	if (low * RECORD_BYTES / LAB_PAGE != high * RECORD_BYTES / LAB_PAGE)
		return;
	for (uint64_t index = low + 1; index < high; index++)
		if (!lab_icm_copy(hca, base + index * RECORD_BYTES, bytes, sizeof(bytes),
				  LAB_READ) ||
		    lab_bits(bytes, 4, 7, 5) == RECORD_SEPARATOR)
			return;
	lab_hca_break(hca, LAB_RULE_RECORD_SEPARATOR,
		      "Records %" PRIu64 " and %" PRIu64
		      " of UAR %u share a page, with no separator between their groups.",
		      low, high, uar);
}

static void read_cq_consumer(struct lab_hca *hca, struct lab_cq *cq)
{
	uint32_t index = 0;

	if (read_record(hca,
			(struct record){ cq->uar, cq->record, RECORD_CQ_INDEX, cq->object.number },
			&index))
		lab_cq_set_consumer(hca, cq, index, UINT32_MAX);
}

static bool read_eq(struct lab_hca *hca, const uint8_t *context, struct lab_eq *eq)
{
	(void)hca;
	eq->ring.buffer = lab_infinihost_ring(
		context, lab_bit(context, 0x00, LAB_INFINIHOST_TRANSLATE_BIT), 0x18);
	return true;
}

static bool read_cq(struct lab_hca *hca, const uint8_t *context, struct lab_cq *cq)
{
	cq->ring.buffer = lab_infinihost_ring(context, true, 0x18);
	cq->record = lab_get32(context + 0x34);
	if (lab_get32(context + 0x38) >= cq->record)
		return lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
				     "A CQ's arming record must come before its index record: one "
				     "kind fills from the bottom, the other from the top.");
	check_separator(hca, cq->uar, lab_get32(context + 0x38), cq->record);
	return true;
}

static void read_srq(const struct lab_hca *hca, const uint8_t *context, struct lab_srq *srq)
{
	struct lab_rq *rq = &srq->rq;

	(void)hca;
	rq->size = 1u << lab_bits(context, 0x00, 27, 24);
	rq->record = lab_get32(context + 0x08);
	rq->stride = LAB_WQE_UNIT << lab_bits(context, 0x0c, 31, 29);
	rq->uar = lab_bits(context, 0x0c, 23, 0);
	rq->base = lab_bits(context, 0x14, 31, 6) << 6;
	rq->pd = lab_bits(context, 0x18, 23, 0);
	rq->buffer = lab_infinihost_wqe_space(lab_get32(context + 0x10), lab_get32(context + 0x04),
					      rq->pd);
}

static bool read_qp_queues(struct lab_hca *hca, const uint8_t *context, struct lab_hcr_qp *qp)
{
	struct lab_sq *sq = &qp->sq;
	struct lab_rq *rq = &qp->rq;

	sq->size = 1u << lab_bits(context, 0x08, 14, 11);
	sq->stride = LAB_WQE_UNIT << lab_bits(context, 0x08, 10, 8);
	sq->buffer = lab_infinihost_wqe_space(lab_get32(context + 0x68), lab_get32(context + 0x6c),
					      qp->core.pd);
	sq->base = lab_bits(context, 0x80, 31, 6) << 6;
	sq->record = lab_get32(context + 0x84);
	if (!qp->srq) {
		rq->size = 1u << lab_bits(context, 0x08, 22, 19);
		rq->stride = LAB_WQE_UNIT << lab_bits(context, 0x08, 18, 16);
		rq->buffer = sq->buffer;
		rq->base = lab_bits(context, 0xa0, 31, 6) << 6;
		rq->record = lab_get32(context + 0xa4);
	}
	if (sq->stride < LAB_WQE_BLOCK || (!qp->srq && rq->stride < LAB_WQE_BLOCK))
		return lab_hca_break(hca, LAB_RULE_WQE_FORMAT,
				     "QP %#x has WQEs that are less than 64 bytes apart.",
				     qp->object.number);
	if (!qp->srq && sq->record >= rq->record)
		return lab_hca_break(
			hca, LAB_RULE_DOORBELL_RECORD,
			"The send record of QP %#x must come before its receive record: "
			"one kind fills from the bottom, the other from the top.",
			qp->object.number);
	if (!qp->srq)
		check_separator(hca, qp->uar, sq->record, rq->record);
	return true;
}

static uint32_t send_address(const struct lab_sq *sq)
{
	return sq->base + (sq->posted & (sq->size - 1)) * sq->stride;
}

/* The size in the WQE before hands over that link's first dword, and all but the new WQE's link. */
static void peek_send(struct lab_hca *hca, const struct lab_hcr_qp *qp, struct lab_peek *peek)
{
	const struct lab_sq *sq = &qp->sq;
	const struct lab_peek *before = sq->at_barrier;

	if (!sq->posted || sq->size == 1 ||
	    !lab_buffer_copy(hca, &sq->buffer, send_address(sq), peek->bytes, sq->stride,
			     LAB_READ) ||
	    !lab_buffer_copy(hca, &sq->buffer, sq->last_address, peek->bytes, 8, LAB_READ))
		return;
	peek->len = lab_infinihost_link(peek->bytes).size;
	/* Linux leaves a link of the last lap in place, so only a new value hands anything over. */
	peek->first_seen = before && before->counter == sq->posted ? before->first_seen
								   : lab_get32(peek->bytes + 4);
	peek->handed_over = peek->len && lab_get32(peek->bytes + 4) != peek->first_seen;
	lab_put32(peek->bytes + 4, 0);
}

static bool check_send_counts(struct lab_hca *hca, const struct lab_hcr_qp *qp, uint16_t first,
			      uint32_t count)
{
	const struct lab_sq *sq = &qp->sq;
	uint32_t recorded = 0;

	if (first != (uint16_t)sq->posted || !count || qp->core.outstanding + count > sq->size)
		return lab_hca_break(
			hca, LAB_RULE_SEND_DOORBELL,
			"QP %#x was rung for %u WQEs from number %u, but the next is %u and "
			"%u of %u are in use.",
			qp->object.number, count, first, (uint16_t)sq->posted, qp->core.outstanding,
			sq->size);
	if (!read_record(hca, (struct record){ qp->uar, sq->record, RECORD_SQ, qp->object.number },
			 &recorded))
		return false;
	if ((uint16_t)(recorded - first - count) > sq->size)
		return lab_hca_break(
			hca, LAB_RULE_DOORBELL_RECORD,
			"QP %#x was rung for WQEs up to %u while its record still said %u.",
			qp->object.number, first + count, recorded);
	return true;
}

static void ring_send(struct lab_hca *hca, uint32_t page, uint64_t value)
{
	struct lab_hcr_qp *qp = lab_sq_rung(hca, page, (uint32_t)value >> 8);
	uint32_t count = value >> 56;
	struct lab_wqe_link link = { .opcode = value >> 32 & 0x1f,
				     .fence = value >> 37 & 1,
				     .size = (value & 0x3f) * LAB_WQE_UNIT };

	if (!qp || !check_send_counts(hca, qp, (uint16_t)(value >> 40), count))
		return;
	link.address = send_address(&qp->sq);
	if (qp->sq.posted && count < qp->sq.size)
		lab_infinihost_check_link(hca, qp, qp->sq.last_address, &link);
	while (count--) {
		if (link.address != send_address(&qp->sq)) {
			lab_hca_break(hca, LAB_RULE_WQE_FORMAT,
				      "A send WQE of QP %#x does not link to its neighbour.",
				      qp->object.number);
			return;
		}
		if (!lab_infinihost_post(hca, qp, &link, link.address))
			return;
	}
}

static unsigned int doorbell_dwords(const struct lab_hca *hca, uint32_t page, uint32_t offset)
{
	(void)hca;
	(void)page;
	return offset == SEND_DOORBELL || offset == CQ_DOORBELL ? 2 : 0;
}

static void doorbell(struct lab_hca *hca, uint32_t page, uint32_t offset, uint64_t value)
{
	if (offset == SEND_DOORBELL)
		ring_send(hca, page, value);
	else
		lab_cq_doorbell(hca, page, value);
}

static bool take_receive(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive)
{
	struct record record = { rq->uar, rq->record, rq->shared ? RECORD_SRQ : RECORD_RQ,
				 rq->number };
	uint32_t counter = 0, neighbour = (rq->next + rq->stride) % (rq->size * rq->stride);
	struct lab_wqe_link link;
	uint8_t wqe[LAB_WQE_MAX];

	receive->id = rq->base + rq->next;
	if (!read_record(hca, record, &counter) ||
	    !lab_rq_count_posted(hca, rq, (uint16_t)counter) ||
	    !lab_buffer_copy(hca, &rq->buffer, receive->id, wqe, rq->stride, LAB_READ))
		return false;
	link = lab_infinihost_link(wqe);
	if (!rq->shared && (link.address != rq->base + neighbour || !link.size))
		lab_hca_break(
			hca, LAB_RULE_WQE_FORMAT,
			"A receive WQE of QP %#x does not give its neighbour's address and size.",
			rq->number);
	rq->next = rq->shared ? link.address - rq->base : neighbour;
	rq->taken++;
	lab_receive_parse(wqe + LAB_WQE_UNIT, rq->stride - LAB_WQE_UNIT, receive);
	return true;
}

static bool write_register(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	uint32_t eqn = (offset - EQ_INDEX) / 8;
	struct lab_eq *eq;

	if (offset - EQ_ARM < 8) {
		for (uint32_t bit = 0; bit < 32; bit++) {
			eqn = offset == EQ_ARM ? 32 + bit : bit;
			eq = value >> bit & 1 ? lab_eq_rung(hca, eqn) : NULL;
			if (eq)
				lab_eq_arm(hca, eq);
		}
		return true;
	}
	if (eqn >= 64 || offset % 8)
		return false;
	eq = lab_eq_rung(hca, eqn);
	if (eq)
		lab_eq_set_consumer(hca, eq, value, UINT32_MAX);
	return true;
}

static void describe_firmware(const struct lab_hca *hca, uint8_t *out)
{
	uint64_t bar0 = lab_infinihost_describe_firmware(hca, out);

	lab_describe_lent_firmware(hca, bar0, out);
	lab_put64(out + 0x40, bar0 + EQ_ARM);
	lab_put64(out + 0x48, bar0 + EQ_INDEX);
}

static void read_layout(const struct lab_hca *hca, const uint8_t *box, struct lab_layout *layout)
{
	lab_infinihost_read_layout(hca, box, layout);
	layout->table[LAB_TABLE_UAR_CONTEXT] = (struct lab_table){
		.base = lab_get64(box + 0x138),
		.entries = layout->uar_pages,
		.entry_bytes = (uint64_t)LAB_PAGE << lab_bits(box, 0x128, 20, 16),
	};
}

const struct lab_chip lab_arbel_chip = {
	.formats = &lab_infinihost_formats,
	.check_config = lab_infinihost_check_config,
	.pci_shape = lab_infinihost_pci_shape,
	.write_register = write_register,
	.describe_firmware = describe_firmware,
	.read_layout = read_layout,
	.check_srq = lab_infinihost_check_srq,
	.command_sets =
		LAB_SET_COMMON | LAB_SET_LENT_MEMORY | LAB_SET_ATTACHED_MEMORY | LAB_SET_INIT_IB,
	.describe_limits = lab_infinihost_describe_limits,
	.needs_zeroed_memory = true,
	.key_rotation = 8,
	.eq_state_bias = 8,
	.srq_limit_at = 0x1c,
	.error_buffer = LAB_INFINIHOST_ERROR_BUFFER,
	.clear_interrupt = LAB_INFINIHOST_CLEAR_INTERRUPT,
	.read_eq = read_eq,
	.read_cq = read_cq,
	.read_srq = read_srq,
	.read_qp_queues = read_qp_queues,
	.doorbell = doorbell,
	.doorbell_dwords = doorbell_dwords,
	.peek_send = peek_send,
	.take_receive = take_receive,
	.read_cq_consumer = read_cq_consumer,
	.write_cqe = lab_infinihost_write_cqe,
};
