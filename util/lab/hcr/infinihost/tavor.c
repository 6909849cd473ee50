/* Tavor's own formats: no rings and no records, only doorbells and chains of WQEs. */
#include "hcr/infinihost/infinihost.h"

enum {
	SEND_DOORBELL = 0x10,
	RECEIVE_DOORBELL = 0x18,
	CQ_DOORBELL = 0x20,
	EQ_DOORBELL = 0x28,
	SIZE_MASK = 0x3f, /* in 16-byte units, below a WQE's address */

	CAUSES = 0x80700, /* of interrupts, in BAR0 */
	CLEAR_CAUSES = 0x80708,
};

enum doorbell_command {
	ADVANCE = 1,
	ARM = 2,
	CQ_ARM_SOLICITED = 3,
	EQ_DISARM_CQ = 3,
	SET_INDEX = 4,
	EQ_ALWAYS_ARM = 5,
};

/* Linux has the card translate, through a page list. Etherboot has neither. */
static bool read_ring(struct lab_hca *hca, const uint8_t *context, size_t pd_at,
		      struct lab_ring *ring)
{
	bool translates = lab_bit(context, 0x00, LAB_INFINIHOST_TRANSLATE_BIT);

	ring->buffer = lab_infinihost_ring(context, translates, pd_at);
	if (translates && lab_region_is_physical(hca, ring->buffer.key))
		lab_hca_break(
			hca, LAB_RULE_RING_TRANSLATION,
			"An EQ or CQ has TR set, but the region of its L_Key %#x has no page list.",
			ring->buffer.key);
	return true;
}

static bool read_eq(struct lab_hca *hca, const uint8_t *context, struct lab_eq *eq)
{
	return read_ring(hca, context, 0x10, &eq->ring);
}

static bool read_cq(struct lab_hca *hca, const uint8_t *context, struct lab_cq *cq)
{
	return read_ring(hca, context, 0x18, &cq->ring);
}

static void read_srq(const struct lab_hca *hca, const uint8_t *context, struct lab_srq *srq)
{
	struct lab_rq *rq = &srq->rq;

	(void)hca;
	rq->stride = lab_bits(context, 0x04, 5, 0) * LAB_WQE_UNIT;
	rq->pd = lab_bits(context, 0x08, 23, 0);
	rq->uar = lab_bits(context, 0x10, 23, 0);
	rq->buffer =
		lab_infinihost_wqe_space(lab_get32(context), lab_get32(context + 0x0c), rq->pd);
}

static bool read_qp_queues(struct lab_hca *hca, const uint8_t *context, struct lab_hcr_qp *qp)
{
	(void)hca;
	qp->sq.buffer = lab_infinihost_wqe_space(lab_get32(context + 0x68),
						 lab_get32(context + 0x6c), qp->core.pd);
	qp->rq.buffer = qp->sq.buffer;
	return true;
}

/* A doorbell is laid out like a link, but for the place of the fence. */
static struct lab_wqe_link rung_link(uint64_t value)
{
	return (struct lab_wqe_link){
		.address = (uint32_t)(value >> 32) & ~(uint32_t)SIZE_MASK,
		.opcode = value >> 32 & 0x1f,
		.fence = value >> 37 & 1,
		.size = (value & SIZE_MASK) * LAB_WQE_UNIT,
		.own_doorbell = true,
	};
}

static void ring_send(struct lab_hca *hca, uint32_t page, uint64_t value)
{
	struct lab_hcr_qp *qp = lab_sq_rung(hca, page, (uint32_t)value >> 8);
	struct lab_wqe_link rung = rung_link(value), link = rung;
	uint32_t previous;
	bool previous_stands;

	if (!qp)
		return;
	previous = qp->sq.last_address;
	previous_stands = qp->sq.posted;
	do {
		previous_stands &= link.address != previous;
		if (qp->core.outstanding >> config_of(hca)->log_max_wqes) {
			lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
				      "The send chain of QP %#x has no end.", qp->object.number);
			return;
		}
	} while (lab_infinihost_post(hca, qp, &link, link.address | link.size / LAB_WQE_UNIT) &&
		 link.size && !link.own_doorbell);
	if (previous_stands)
		lab_infinihost_check_link(hca, qp, previous, &rung);
}

static void remember_receive(struct lab_rq *rq, uint32_t wqe)
{
	if (rq->rung_count == rq->rung_room) {
		size_t room = rq->rung_room ? 2 * rq->rung_room : 64;
		uint32_t *grown = lab_hca_alloc(room * sizeof(*grown));

		for (size_t i = 0; i < rq->rung_count; i++)
			grown[i] = rq->rung[(rq->rung_first + i) % rq->rung_room];
		free(rq->rung);
		rq->rung = grown;
		rq->rung_room = room;
		rq->rung_first = 0;
	}
	rq->rung[(rq->rung_first + rq->rung_count++) % rq->rung_room] = wqe;
}

/* A size of 0 says that the number is an SRQ's. */
static struct lab_rq *rung_queue(struct lab_hca *hca, uint32_t page, uint32_t number, bool shared)
{
	struct lab_srq *srq = shared ? lab_object_find(hca, LAB_TABLE_SRQ, number) : NULL;
	struct lab_hcr_qp *qp = shared ? NULL : lab_object_find(hca, LAB_TABLE_QP, number);
	struct lab_rq *rq = qp && !qp->srq ? &qp->rq : NULL;

	if (srq)
		rq = &srq->rq;
	if (!rq)
		lab_hca_break(hca, LAB_RULE_OBJECT_STATE,
			      "A receive was rung on %s %#x, which takes none.",
			      shared ? "SRQ" : "QP", number);
	else if (rq->uar != page)
		lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			      "Queue %#x belongs to UAR %u, but was rung in %u.", number, rq->uar,
			      page);
	else
		return rq;
	return NULL;
}

static void ring_receive(struct lab_hca *hca, uint32_t page, uint64_t value)
{
	uint32_t wqe = (uint32_t)(value >> 32), count = (uint8_t)value ? (uint8_t)value : 256;
	struct lab_rq *rq = rung_queue(hca, page, (uint32_t)value >> 8, !(wqe & SIZE_MASK));
	uint8_t header[8];

	lab_hca_wake(hca);
	while (rq) {
		struct lab_wqe_link link;

		remember_receive(rq, wqe);
		if (!--count || !lab_buffer_copy(hca, &rq->buffer, wqe & ~(uint32_t)SIZE_MASK,
						 header, sizeof(header), LAB_READ))
			return;
		link = lab_infinihost_link(header);
		if (!link.own_doorbell || !(link.opcode & 1) || !link.size != rq->shared) {
			lab_hca_break(hca, LAB_RULE_WQE_FORMAT,
				      "A receive link of queue %#x lacks its size, bit 0 of its "
				      "address or bit 7 of its size.",
				      rq->number);
			return;
		}
		wqe = link.address | link.size / LAB_WQE_UNIT;
	}
}

static bool take_receive(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive)
{
	uint8_t wqe[LAB_WQE_MAX];
	size_t size;

	if (!rq->rung_count)
		return false;
	receive->id = rq->rung[rq->rung_first];
	rq->rung_first = (rq->rung_first + 1) % rq->rung_room;
	rq->posted = (uint32_t)--rq->rung_count;
	size = rq->shared ? rq->stride : (receive->id & SIZE_MASK) * LAB_WQE_UNIT;
	if (!lab_buffer_copy(hca, &rq->buffer, receive->id & ~(uint32_t)SIZE_MASK, wqe, size,
			     LAB_READ))
		return false;
	lab_receive_parse(wqe + LAB_WQE_UNIT, size - LAB_WQE_UNIT, receive);
	return true;
}

static bool ring_cq(struct lab_hca *hca, struct lab_cq *cq, enum doorbell_command command,
		    uint32_t parameter)
{
	const struct lab_ring *ring = &cq->ring;

	if (command == ADVANCE)
		lab_cq_set_consumer(hca, cq, ring->consumer + parameter + 1, UINT32_MAX);
	else if (command == SET_INDEX)
		lab_cq_set_consumer(hca, cq, parameter, ring->size - 1);
	else if (command == ARM || command == CQ_ARM_SOLICITED)
		lab_cq_arm(hca, cq, command == ARM ? LAB_CQ_ARMED : LAB_CQ_ARMED_SOLICITED,
			   ring->producer - ring->consumer);
	else
		return false;
	return true;
}

static bool ring_eq(struct lab_hca *hca, struct lab_eq *eq, enum doorbell_command command,
		    uint32_t parameter)
{
	if (command == ADVANCE) {
		lab_eq_set_consumer(hca, eq, eq->ring.consumer + 1, UINT32_MAX);
	} else if (command == SET_INDEX) {
		lab_eq_set_consumer(hca, eq, parameter,
				    parameter < eq->ring.size ? eq->ring.size - 1 : UINT32_MAX);
	} else if (command == ARM || command == EQ_ALWAYS_ARM) {
		eq->always_armed = command == EQ_ALWAYS_ARM;
		lab_eq_arm(hca, eq);
	} else {
		return command == EQ_DISARM_CQ; /* here a CQ disarms itself as it fires */
	}
	return true;
}

static unsigned int doorbell_dwords(const struct lab_hca *hca, uint32_t page, uint32_t offset)
{
	(void)hca;
	(void)page;
	return offset >= SEND_DOORBELL && offset <= EQ_DOORBELL && offset % 8 == 0 ? 2 : 0;
}

static void doorbell(struct lab_hca *hca, uint32_t page, uint32_t offset, uint64_t value)
{
	uint32_t number = value >> 32 & LAB_MASK24, command = value >> 56;
	bool known = true;

	if (offset == SEND_DOORBELL) {
		ring_send(hca, page, value);
	} else if (offset == RECEIVE_DOORBELL) {
		ring_receive(hca, page, value);
	} else if (offset == CQ_DOORBELL) {
		struct lab_cq *cq = lab_cq_rung(hca, page, number);

		known = !cq || ring_cq(hca, cq, command, (uint32_t)value);
	} else {
		struct lab_eq *eq = lab_eq_rung(hca, number);

		if (eq && lab_bits(eq->object.context, 0x0c, 23, 0) != page)
			lab_hca_break(hca, LAB_RULE_UAR_PAGE,
				      "EQ %u was rung in UAR %u, which is not its own.", number,
				      page);
		known = !eq || ring_eq(hca, eq, command, (uint32_t)value);
	}
	if (!known)
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
			      "The doorbell at %#x has no command %u.", offset, command);
}

/* One error stands for all that follow. It counts their doorbells, and the driver does the rest. */
static void write_cqe(const struct lab_hca *hca, const struct lab_completion *completion,
		      uint8_t *entry)
{
	struct lab_hcr_qp *qp = qp_of(completion->qp);
	uint32_t doorbells = 0;

	lab_infinihost_write_cqe(hca, completion, entry);
	if (!completion->syndrome)
		return;
	while (completion->is_send && qp->core.first_send) {
		struct lab_send *send = lab_sq_pop(&qp->core);

		doorbells += send->note;
		free(send);
	}
	if (!completion->is_send) {
		doorbells = (uint32_t)qp->rq.rung_count;
		qp->rq.rung_count = 0;
	}
	lab_put16(entry + 0x12, doorbells);
}

static bool read_register(struct lab_hca *hca, uint32_t offset, uint32_t *value)
{
	*value = offset == CAUSES ? 0 : card_of(hca)->firmware.interrupt_causes;
	return offset - CAUSES < 8;
}

static bool write_register(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	if (offset == CLEAR_CAUSES + 4)
		card_of(hca)->firmware.interrupt_causes &= ~value;
	return offset - CLEAR_CAUSES < 8;
}

static void describe_firmware(const struct lab_hca *hca, uint8_t *out)
{
	lab_infinihost_describe_firmware(hca, out);
	out[0x0f] = 6; /* log_max_outstanding_cmd */
	lab_put64(out + 0x20, lab_ddr_firmware_start(hca));
	lab_put64(out + 0x28, LAB_DDR_BASE + lab_ddr_bytes(hca) - 1);
}

static void describe_limits(const struct lab_hca *hca, uint8_t *out)
{
	lab_infinihost_describe_limits(hca, out);
	lab_set_bits(out, 0x24, 5, 0, 20); /* log_max_av */
}

static void read_layout(const struct lab_hca *hca, const uint8_t *box, struct lab_layout *layout)
{
	lab_infinihost_read_layout(hca, box, layout);
	layout->table[LAB_TABLE_MTT].entry_bytes = 64u << lab_bits(box, 0xf8, 18, 16);
	layout->uar_pages = lab_hca_uar_pages(hca);
}

const struct lab_chip lab_tavor_chip = {
	.formats = &lab_infinihost_formats,
	.check_config = lab_infinihost_check_config,
	.pci_shape = lab_infinihost_pci_shape,
	.write_register = write_register,
	.describe_firmware = describe_firmware,
	.read_layout = read_layout,
	.check_srq = lab_infinihost_check_srq,
	.command_sets = LAB_SET_COMMON | LAB_SET_CARD_MEMORY | LAB_SET_INIT_IB,
	.read_register = read_register,
	.describe_limits = describe_limits,
	.runs_in_card_memory = true,
	.adapter_gives_identity = true,
	.eq_spare_entries = 1, /* indices wrap at the ring's size, so a full one would look empty */
	.srq_limit_at = 0x14,
	.vectors_by_pointer = true,
	.error_buffer = LAB_INFINIHOST_ERROR_BUFFER,
	.clear_interrupt = LAB_INFINIHOST_CLEAR_INTERRUPT,
	.read_eq = read_eq,
	.read_cq = read_cq,
	.read_srq = read_srq,
	.read_qp_queues = read_qp_queues,
	.doorbell = doorbell,
	.doorbell_dwords = doorbell_dwords,
	.take_receive = take_receive,
	.write_cqe = write_cqe,
};
