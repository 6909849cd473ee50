/* Hermon's formats: contexts, doorbells and completions. */
#include "hcr/hermon/hermon.h"

enum {
	SEND_DOORBELL = 0x14,
	CQ_DOORBELL = 0x20,
	EQ_DOORBELLS = 0x800,
	BLUEFLAME_HALF = 1 << (LAB_HERMON_LOG_BLUEFLAME - 1),
	OPCODE_ERROR = 0x1e,
	BLOCK_LOOPBACK_BIT = 30,
	SCHEDULE = 0x38, /* in a QP context */
	RSS_BIT = 13,
	RSS_DEFAULT = 0x40,
	SCHEDULE_PORT = 0x40,
	SCHEDULE_QP0 = 0x3f,
	SCHEDULE_DATA = 0x83, /* the SL goes in between */
};

/* In every context, the page size and the high part of the MTT offset share a dword. */
static struct lab_buffer paged(const struct lab_hca *hca, const uint8_t *fields, uint32_t start)
{
	uint64_t offset = (uint64_t)lab_bits(fields, 0, 7, 0) << 32 | lab_bits(fields, 4, 31, 3)
									      << 3;

	return (struct lab_buffer){
		.kind = LAB_BUFFER_PAGED,
		.start = start,
		.mtt = card_of(hca)->session.layout.table[LAB_TABLE_MTT].base + offset,
		.log_page = lab_bits(fields, 0, 28, 24) + LAB_LOG_PAGE,
	};
}

static bool read_eq(struct lab_hca *hca, const uint8_t *context, struct lab_eq *eq)
{
	eq->ring.buffer = paged(hca, context + 0x18, lab_bits(context, 0x08, 11, 5) << 5);
	return true;
}

static bool read_cq(struct lab_hca *hca, const uint8_t *context, struct lab_cq *cq)
{
	cq->ring.buffer = paged(hca, context + 0x18, lab_bits(context, 0x08, 11, 5) << 5);
	cq->record = lab_get64(context + 0x38) & ~UINT64_C(7);
	if (lab_bits(context, 0x3c, 2, 0))
		lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
			      "A CQ's record is at %#" PRIx64
			      ", but the card drops the low three bits.",
			      lab_get64(context + 0x38));
	return true;
}

static void read_srq(const struct lab_hca *hca, const uint8_t *context, struct lab_srq *srq)
{
	struct lab_rq *rq = &srq->rq;

	rq->size = 1u << lab_bits(context, 0x00, 27, 24);
	rq->stride = LAB_WQE_UNIT << lab_bits(context, 0x04, 26, 24);
	rq->buffer = paged(hca, context + 0x10, lab_bits(context, 0x08, 29, 24) << 6);
	rq->pd = lab_bits(context, 0x18, 23, 0);
	rq->record = lab_get64(context + 0x28) & ~UINT64_C(3);
}

static bool check_srq(struct lab_hca *hca, const struct lab_rq *rq)
{
	return lab_buffer_check(hca, &rq->buffer, (uint64_t)rq->size * rq->stride, LAB_READ);
}

static void check_schedule(struct lab_hca *hca, const uint8_t *context, const struct lab_hcr_qp *qp)
{
	uint8_t queue = context[SCHEDULE] & ~SCHEDULE_PORT;
	bool is_qp0 = qp->core.wire_number == 0;

	if (is_qp0 ? queue != SCHEDULE_QP0 : (queue & SCHEDULE_DATA) != SCHEDULE_DATA)
		lab_hca_break(hca, LAB_RULE_SCHEDULE_QUEUE,
			      "QP %#x is on scheduling queue %#x, but needs %s.", qp->object.number,
			      queue,
			      is_qp0 ? "that of QP0, 0x3f" : "one for data, 0x83 and its SL");
}

/* The card finds a QP's entries by its number. */
static bool read_resources(const struct lab_hca *hca, const struct lab_hcr_qp *qp,
			   struct lab_extent *room)
{
	const struct lab_layout *layout = &card_of(hca)->session.layout;
	uint64_t index = qp->object.number & (layout->table[LAB_TABLE_QP].entries - 1);

	room->len = (uint64_t)config_of(hca)->rdmarc_bytes << layout->log_rdbs_per_qp;
	room->address = layout->rdb_base + index * room->len;
	return qp->core.grants & (LAB_REMOTE_READ | LAB_REMOTE_ATOMIC);
}

static size_t list_members(struct lab_hca *hca, const uint8_t *entry, size_t len,
			   struct lab_group_member *members)
{
	size_t count = 0,
	       end = lab_least(len, LAB_GROUP_MEMBERS_AT + 4 * lab_bits(entry, 0x04, 23, 0));

	for (size_t at = LAB_GROUP_MEMBERS_AT; at < end; at += 4) {
		struct lab_hcr_qp *qp =
			lab_object_find(hca, LAB_TABLE_QP, lab_bits(entry, at, 23, 0));

		if (qp)
			members[count++] = (struct lab_group_member){
				.qp = &qp->core,
				.blocks_loopback = lab_bit(entry, at, BLOCK_LOOPBACK_BIT)
			};
	}
	return count;
}

static const char *fault_in_send_flags(const struct lab_hcr_qp *qp, uint32_t flags)
{
	(void)qp;
	return (flags >> 2 & 1) != (flags >> 3 & 1) ? "a completion field other than 0 or 3" : NULL;
}

static bool read_qp_queues(struct lab_hca *hca, const uint8_t *context, struct lab_hcr_qp *qp)
{
	struct lab_sq *sq = &qp->sq;
	struct lab_rq *rq = &qp->rq;
	/* Linux gives an Ethernet QP only the queue that it uses, or none if it spreads frames. */
	bool sends = !qp->ethernet || lab_bits(context, 0x08, 14, 11);
	bool receives = !qp->srq && (!qp->ethernet || lab_bits(context, 0x08, 22, 16));

	qp->core.keeps_tags = lab_bit(context, 0xc0, 30);
	if (qp->ethernet && lab_bit(context, 0x00, RSS_BIT)) {
		qp->rss_default = lab_bits(context, RSS_DEFAULT, 23, 0);
		return true;
	}
	sq->size = 1u << lab_bits(context, 0x08, 14, 11);
	sq->stride = LAB_WQE_UNIT << lab_bits(context, 0x08, 10, 8);
	sq->buffer = paged(hca, context + 0xc8, lab_bits(context, 0x90, 11, 6) << 6);
	if (receives) {
		rq->size = 1u << lab_bits(context, 0x08, 22, 19);
		rq->stride = LAB_WQE_UNIT << lab_bits(context, 0x08, 18, 16);
		rq->buffer = sq->buffer;
		rq->record = lab_get64(context + 0xa0) & ~UINT64_C(3);
	}
	if (rq->stride > sq->stride)
		sq->base = rq->size * rq->stride;
	else
		rq->base = sq->size * sq->stride;
	if (sq->stride < LAB_WQE_BLOCK || (sends && sq->size <= lab_hermon_spare_wqes(sq)))
		return lab_hca_break(
			hca, LAB_RULE_SQ_HEADROOM,
			"QP %#x has %u send WQEs of %u bytes. Each needs 64 or more, and "
			"2 KiB plus one WQE must stay unused.",
			qp->object.number, sq->size, sq->stride);
	if (receives && (!rq->record || lab_bits(context, 0xa4, 1, 0)))
		return lab_hca_break(
			hca, LAB_RULE_DOORBELL_RECORD,
			"QP %#x has no SRQ, so it needs a receive queue and an aligned "
			"record for it.",
			qp->object.number);
	return lab_buffer_check(hca, &sq->buffer, sq->size * sq->stride + rq->size * rq->stride,
				LAB_READ);
}

static unsigned int doorbell_dwords(const struct lab_hca *hca, uint32_t page, uint32_t offset)
{
	if (page >= lab_hca_uar_pages(hca) || offset == SEND_DOORBELL)
		return 1;
	if (offset - EQ_DOORBELLS < 4 * 8 && offset % 8 == 0)
		return 1;
	return offset == CQ_DOORBELL ? 2 : 0;
}

static void ring_eq(struct lab_hca *hca, uint32_t page, uint32_t offset, uint32_t value)
{
	struct lab_eq *eq = NULL;

	if (page < LAB_HERMON_EQ_PAGES)
		eq = lab_eq_rung(hca, page * 4 + (offset - EQ_DOORBELLS) / 8);
	else
		lab_hca_break(hca, LAB_RULE_UAR_PAGE, "UAR %u has no EQ doorbells.", page);
	if (!eq)
		return;
	lab_eq_set_consumer(hca, eq, value & LAB_MASK24, LAB_MASK24);
	if (value >> 31)
		lab_eq_arm(hca, eq);
}

static void doorbell(struct lab_hca *hca, uint32_t page, uint32_t offset, uint64_t value)
{
	bool blueflame = page >= lab_hca_uar_pages(hca);

	/* A WQE written to a BlueFlame register is in the ring too. Its second dword names the QP.
	 */
	if (blueflame ? offset % BLUEFLAME_HALF == 4 : offset == SEND_DOORBELL) {
		struct lab_hcr_qp *qp =
			lab_sq_rung(hca, page % lab_hca_uar_pages(hca), (uint32_t)value >> 8);

		if (qp)
			lab_hermon_ring_send(hca, qp);
	} else if (!blueflame && offset == CQ_DOORBELL) {
		lab_cq_doorbell(hca, page, value);
	} else if (!blueflame) {
		ring_eq(hca, page, offset, (uint32_t)value);
	}
}

static void read_cq_consumer(struct lab_hca *hca, struct lab_cq *cq)
{
	_Alignas(4) uint8_t record[4];

	if (lab_dma_copy(hca, cq->record, record, sizeof(record), LAB_READ))
		lab_cq_set_consumer(hca, cq, lab_get24(record + 1), LAB_MASK24);
}

static void write_payload_fields(const struct lab_completion *completion, uint8_t *entry)
{
	const struct lab_checksums *checksums = &completion->checksums;

	lab_put16(entry + 0x10, checksums->ip_ok << 12 | checksums->udp << 11 |
					checksums->tcp << 10 | checksums->ip_ok << 6);
	lab_put16(entry + 0x12, 0);
	lab_put32(entry + 0x14, completion->len);
	lab_put16(entry + 0x1a, checksums->sum);
}

static void write_frame_fields(const struct lab_completion *completion, uint8_t *entry)
{
	lab_set_bit(entry, 0x00, 29, completion->had_tag);
	if (completion->had_tag)
		lab_put16(entry + 0x0c, completion->tag);
	write_payload_fields(completion, entry);
	lab_set_bits(entry, 0x1c, 4, 0, 1);
}

static void write_receive_fields(const struct lab_completion *completion, uint8_t *entry)
{
	const struct lab_packet *packet = completion->packet;
	bool immediate = lab_opcode_has_immediate(packet->opcode);
	bool write = (packet->opcode & LAB_OP_OPERATION_MASK) >= LAB_OP_WRITE_FIRST;

	if (immediate)
		lab_put32(entry + 0x04, packet->immediate);
	else if (qp_of(completion->qp)->mlx)
		lab_set_bits(entry, 0x04, 6, 0, completion->pkey_index);
	lab_put32(entry + 0x08,
		  (uint32_t)packet->has_grh << 31 | completion->path_bits << 24 | packet->src_qpn);
	lab_put32(entry + 0x0c, (uint32_t)packet->sl << 28 | packet->slid);
	write_payload_fields(completion, entry);
	lab_set_bits(entry, 0x1c, 4, 0, write ? 0 : 1 + immediate);
}

static void write_cqe(const struct lab_hca *hca, const struct lab_completion *completion,
		      uint8_t *entry)
{
	(void)hca;
	lab_put32(entry, completion->qp->number);
	lab_put16(entry + 0x18, completion->id);
	lab_put32(entry + 0x1c, (uint32_t)completion->is_send << 6 | completion->send_opcode);
	if (completion->syndrome) {
		entry[0x1b] = completion->syndrome;
		lab_set_bits(entry, 0x1c, 4, 0, OPCODE_ERROR);
	} else if (!completion->is_send && qp_of(completion->qp)->ethernet) {
		write_frame_fields(completion, entry);
	} else if (!completion->is_send) {
		write_receive_fields(completion, entry);
	} else if (completion->send_opcode >= LAB_WQE_READ) {
		lab_put32(entry + 0x14, completion->len);
	}
}

static const struct lab_formats formats = {
	.mtts_by_offset = true,
	.has_len64 = true,
	.region_log_page = { 0x38, 5, 0, 0 },
	.owner_alternates = true,
	.qp_path_at = 0x18,
	.qp_pd_at = 0x04,
	.qp_port = { SCHEDULE, 30, 30, 1 },
	.qp_sl = { SCHEDULE, 29, 26, 0 },
	.qp_rnr_retry = { 0x70, 15, 13, 0 },
	.port_option_bit = 16,
	.rnr_retry_option_bit = 13,
	.port_given_at_rtr = true,
	.ports_described_first = true,
	.takes_any_qp_mtu = true,
	.special_qps_together = true,
	.has_lso = true,
	.inline_within_block = true,
	.fault_in_send_flags = fault_in_send_flags,
	.list_members = list_members,
	.prepare_port = lab_hermon_prepare_port,
	.describe_port = lab_hermon_describe_port,
	.describe_ethernet = lab_hermon_describe_ethernet,
	.check_schedule = check_schedule,
	.read_resources = read_resources,
};

const struct lab_chip lab_hermon_chip = {
	.formats = &formats,
	.command_sets = LAB_SET_COMMON | LAB_SET_LENT_MEMORY | LAB_SET_INIT_PORT | LAB_SET_TUNING,
	.check_config = lab_hermon_check_config,
	.pci_shape = lab_hermon_pci_shape,
	.fit_ports = lab_hermon_fit_ports,
	.error_buffer = 0x1f020,
	.clear_interrupt = 0xf0058,
	.second_reset_value = 0x01000001,
	.toggles_commands = true,
	.read_register = lab_hermon_read_register,
	.write_register = lab_hermon_write_register,
	.key_rotation = 8,
	.describe_firmware = lab_hermon_describe_firmware,
	.describe_limits = lab_hermon_describe_limits,
	.read_layout = lab_hermon_read_layout,
	.init_hca_version = 2,
	.init_hca_grows = true,
	.eq_state_bias = 8,
	.srq_limit_at = 0x1c,
	.eq_uar_pages = LAB_HERMON_EQ_PAGES,
	.has_blueflame = true,
	.check_srq = check_srq,
	.read_eq = read_eq,
	.read_cq = read_cq,
	.read_srq = read_srq,
	.read_qp_queues = read_qp_queues,
	.doorbell = doorbell,
	.doorbell_dwords = doorbell_dwords,
	.peek_send = lab_hermon_peek_send,
	.take_receive = lab_hermon_take_receive,
	.read_cq_consumer = read_cq_consumer,
	.write_cqe = write_cqe,
};
