/* The formats that Tavor and Arbel share: EQ and CQ contexts, linked WQEs and completions. */
#include "hcr/infinihost/infinihost.h"

enum {
	RDB_BYTES = 32,
	MEMBER_BIT = 31,
	OPCODE_RECEIVE_ERROR = 0xfe,
	OPCODE_SEND_ERROR = 0xff,
};

struct lab_buffer lab_infinihost_ring(const uint8_t *context, bool keyed, size_t pd_at)
{
	return (struct lab_buffer){
		.kind = keyed ? LAB_BUFFER_KEYED : LAB_BUFFER_PHYSICAL,
		.start = lab_get64(context + 0x04) & ~(uint64_t)(LAB_ENTRY_BYTES - 1),
		.key = lab_get32(context + 0x1c),
		.pd = lab_bits(context, pd_at, 23, 0),
	};
}

bool lab_infinihost_check_srq(struct lab_hca *hca, const struct lab_rq *rq)
{
	return lab_object_check_uar(hca, rq->uar);
}

struct lab_buffer lab_infinihost_wqe_space(uint32_t high, uint32_t key, uint32_t pd)
{
	return (struct lab_buffer){
		.kind = LAB_BUFFER_KEYED, .start = (uint64_t)high << 32, .key = key, .pd = pd
	};
}

struct lab_wqe_link lab_infinihost_link(const uint8_t *wqe)
{
	return (struct lab_wqe_link){
		.address = lab_bits(wqe, 0x00, 31, 6) << 6,
		.opcode = (uint8_t)lab_bits(wqe, 0x00, 4, 0),
		.size = lab_bits(wqe, 0x04, 5, 0) * LAB_WQE_UNIT,
		.fence = lab_bit(wqe, 0x04, 6),
		.own_doorbell = lab_bit(wqe, 0x04, 7),
	};
}

bool lab_infinihost_post(struct lab_hca *hca, struct lab_hcr_qp *qp, struct lab_wqe_link *link,
			 uint32_t id)
{
	uint8_t wqe[LAB_WQE_MAX];
	struct lab_send *send;

	if (!link->size)
		return lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
				     "A doorbell or link of QP %#x gives a send WQE the size 0.",
				     qp->object.number);
	if (!lab_buffer_copy(hca, &qp->sq.buffer, link->address, wqe, link->size, LAB_READ))
		return false;
	send = lab_sq_append(hca, qp, wqe, link->size, link->opcode);
	send->id = id;
	send->fence = link->fence;
	send->note = link->own_doorbell;
	qp->sq.last_address = link->address;
	*link = lab_infinihost_link(wqe);
	return true;
}

void lab_infinihost_check_link(struct lab_hca *hca, struct lab_hcr_qp *qp, uint32_t previous,
			       const struct lab_wqe_link *rung)
{
	struct lab_wqe_link link;
	uint8_t wqe[8];

	if (!lab_buffer_copy(hca, &qp->sq.buffer, previous, wqe, sizeof(wqe), LAB_READ))
		return;
	link = lab_infinihost_link(wqe);
	if (link.address != rung->address || link.size != rung->size ||
	    link.opcode != rung->opcode || !link.own_doorbell)
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
			      "QP %#x was rung for opcode %#x, %u bytes at %#x, but the WQE before "
			      "links to opcode %#x, %u bytes at %#x, with bit 7 %s.",
			      qp->object.number, rung->opcode, rung->size, rung->address,
			      link.opcode, link.size, link.address,
			      link.own_doorbell ? "set" : "clear");
}

/* Two firmware versions name the last WQE of a receive ring wrongly when it fails. */
static uint32_t failed_wqe(const struct lab_hca *hca, const struct lab_completion *completion)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_rq *rq = &qp_of(completion->qp)->rq;
	bool faulty = (config->fw_major == 5 && config->fw_minor == 1 && config->fw_patch == 400) ||
		      (config->fw_major == 1 && config->fw_minor == 0 && config->fw_patch == 800);

	if (faulty && !completion->is_send && rq->size &&
	    completion->id == rq->base + (rq->size - 1) * rq->stride)
		return rq->base - 1;
	return completion->id;
}

static void write_receive_fields(const struct lab_completion *completion, uint8_t *entry)
{
	const struct lab_packet *packet = completion->packet;

	entry[0x04] = completion->checksums.sum >> 8;
	lab_put32(entry + 0x08, (uint32_t)completion->checksums.sum << 24 | packet->src_qpn);
	lab_put32(entry + 0x0c, (uint32_t)packet->sl << 28 | completion->checksums.ip_ok << 24 |
					packet->has_grh << 23 | completion->path_bits << 16 |
					packet->slid);
	lab_put32(entry + 0x14, completion->len);
	entry[0x1c] = packet->opcode;
	if (lab_opcode_has_immediate(packet->opcode))
		lab_put32(entry + 0x10, packet->immediate);
	if (qp_of(completion->qp)->mlx)
		lab_put16(entry + 0x10, completion->pkey_index);
	if (completion->qp->wire_number == 1)
		entry[0x1c] = LAB_OP_UD_SEND_IMMEDIATE;
}

void lab_infinihost_write_cqe(const struct lab_hca *hca, const struct lab_completion *completion,
			      uint8_t *entry)
{
	lab_put32(entry, completion->qp->number);
	if (completion->syndrome) {
		entry[0x10] = completion->syndrome;
		lab_put32(entry + 0x18, failed_wqe(hca, completion));
		entry[0x1c] = completion->is_send ? OPCODE_SEND_ERROR : OPCODE_RECEIVE_ERROR;
		return;
	}
	lab_put32(entry + 0x18, completion->id);
	lab_put32(entry + 0x1c,
		  (uint32_t)completion->send_opcode << 24 | completion->is_send << 23);
	if (!completion->is_send)
		write_receive_fields(completion, entry);
	else if (completion->send_opcode >= LAB_WQE_READ)
		lab_put32(entry + 0x14, completion->len);
}

static bool read_resources(const struct lab_hca *hca, const struct lab_hcr_qp *qp,
			   struct lab_extent *room)
{
	room->address = (card_of(hca)->session.layout.rdb_base & ~(uint64_t)UINT32_MAX) | qp->rdb;
	room->len = (uint64_t)RDB_BYTES << qp->core.log_reads_in;
	return true;
}

static size_t list_members(struct lab_hca *hca, const uint8_t *entry, size_t len,
			   struct lab_group_member *members)
{
	size_t count = 0;

	for (size_t at = LAB_GROUP_MEMBERS_AT; at < len && lab_bit(entry, at, MEMBER_BIT);
	     at += 4) {
		struct lab_hcr_qp *qp =
			lab_object_find(hca, LAB_TABLE_QP, lab_bits(entry, at, 23, 0));

		if (qp)
			members[count++] = (struct lab_group_member){ .qp = &qp->core };
	}
	return count;
}

static const char *fault_in_send_flags(const struct lab_hcr_qp *qp, uint32_t flags)
{
	return qp->mlx || (flags & 1) ? NULL : "a clear always1 bit";
}

const struct lab_formats lab_infinihost_formats = {
	.always_returns_contexts = true,
	.mtts_in_pairs = true,
	.region_log_page = { 0x04, 4, 0, LAB_LOG_PAGE },
	.cq_spare_entries = 1,
	.first_msix_vector = 128,
	.qp_path_at = 0x20,
	.qp_pd_at = 0x64,
	.qp_port = { 0x20, 25, 24, 0 },
	.qp_sl = { 0x2c, 31, 28, 0 },
	.qp_rnr_retry = { 0x24, 31, 29, 0 },
	.port_option_bit = 11,
	.rnr_retry_option_bit = 15,
	.has_requester_flags = true,
	.vectors_need_gid = true,
	.fault_in_send_flags = fault_in_send_flags,
	.list_members = list_members,
	.prepare_port = lab_infinihost_prepare_port,
	.describe_port = lab_infinihost_describe_port,
	.read_resources = read_resources,
};
