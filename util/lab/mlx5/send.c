/* The send doorbell, and the WQEs that it announces. */
#include "mlx5/card.h"

enum {
	COUNTER = FIELD(0x00, 23, 8),
	OPCODE = FIELD(0x00, 7, 0),
	QP = FIELD(0x04, 31, 8),
	SEGMENTS = FIELD(0x04, 5, 0),
	FENCE = FIELD(0x08, 7, 5),
	SIGNALLED = FIELD(0x08, 3, 3),
	SOLICITED = FIELD(0x08, 1, 1),
	IMMEDIATE = 0x0c,
	CONTROL_END = 0x10,
	FENCE_READS = 2,

	REMOTE_ADDRESS = 0x10,
	REMOTE_KEY = 0x18,
	REMOTE_END = 0x20,

	ADDRESS_QKEY = 0x10,
	ADDRESS_EXTENDED = FIELD(0x18, 31, 31),
	ADDRESS_QP = FIELD(0x18, 23, 0),
	ADDRESS_SL = FIELD(0x1c, 27, 24),
	ADDRESS_PATH_BITS = FIELD(0x1c, 22, 16),
	ADDRESS_DLID = FIELD(0x1c, 15, 0),
	ADDRESS_TRAFFIC_CLASS = 0x2a,
	ADDRESS_HOP_LIMIT = 0x2b,
	ADDRESS_HAS_GRH = FIELD(0x2c, 30, 30),
	ADDRESS_GID_INDEX = FIELD(0x2c, 27, 20),
	ADDRESS_FLOW_LABEL = FIELD(0x2c, 19, 0),
	ADDRESS_DGID = 0x30,
	ADDRESS_END = 0x40,

	/* The Ethernet segment. On IPoIB it follows the address and 16 bytes of padding. */
	OFFLOADS_ON_IPOIB = 0x50,
	OFFLOAD_TRANSPORT_CHECKSUM = FIELD(0x04, 31, 31),
	OFFLOAD_IP_CHECKSUM = FIELD(0x04, 30, 30),
	OFFLOAD_MSS = FIELD(0x04, 15, 0),
	OFFLOAD_HEADERS_LEN = FIELD(0x0c, 31, 16), /* a top bit would insert a tag: not offered */
	OFFLOAD_HEADERS = 0x0e,

	DATA_IS_INLINE = FIELD(0x00, 31, 31),
	DATA_LENGTH = FIELD(0x00, 30, 0),
};

static size_t whole_segments(size_t bytes)
{
	return (bytes + SEGMENT_BYTES - 1) & -(size_t)SEGMENT_BYTES;
}

static size_t offloads_at(const struct lab_mlx5_qp *qp)
{
	return qp->service == SERVICE_FRAMES ? CONTROL_END : OFFLOADS_ON_IPOIB;
}

static bool knows_opcode(const struct lab_mlx5_qp *qp, uint8_t opcode)
{
	switch (opcode) {
	case LAB_WQE_NOP:
		return true;
	case LAB_WQE_SEND:
	case LAB_WQE_SEND_IMMEDIATE:
		return qp->service != SERVICE_KEY_UPDATE;
	case LAB_WQE_WRITE:
	case LAB_WQE_WRITE_IMMEDIATE:
		return lab_qp_is_connected(&qp->core);
	case LAB_WQE_READ:
		return qp->service == SERVICE_RC;
	default:
		return opcode == LAB_WQE_LSO && qp->offloads && qp->service != SERVICE_KEY_UPDATE;
	}
}

static void add_segment(struct lab_send *send, struct lab_segment segment)
{
	send->segments[send->count++] = segment;
	send->len += segment.len;
}

/* Reads what lies between the control segment and the data. Returns where the data starts. */
static size_t read_middle(const struct lab_mlx5_qp *qp, struct lab_send *send)
{
	const uint8_t *wqe = send->wqe, *offloads = wqe + offloads_at(qp);
	uint32_t headers_len = get(offloads, OFFLOAD_HEADERS_LEN);

	if (qp->offloads) {
		if (headers_len && send->opcode != LAB_WQE_LSO)
			add_segment(send,
				    (struct lab_segment){ .len = headers_len,
							  .inlined = offloads + OFFLOAD_HEADERS });
		return whole_segments(offloads_at(qp) + OFFLOAD_HEADERS + headers_len);
	}
	if (!lab_qp_is_connected(&qp->core))
		return ADDRESS_END;
	if (send->opcode == LAB_WQE_SEND || send->opcode == LAB_WQE_SEND_IMMEDIATE)
		return CONTROL_END;
	send->remote_address = lab_get64(wqe + REMOTE_ADDRESS);
	send->remote_key = lab_get32(wqe + REMOTE_KEY);
	return REMOTE_END;
}

static const char *read_data(struct lab_send *send, size_t at, size_t end)
{
	while (at < end) {
		const uint8_t *data = send->wqe + at;
		struct lab_segment segment = { lab_get64(data + 8), lab_get32(data + 4),
					       get(data, DATA_LENGTH), NULL };

		if (get(data, DATA_IS_INLINE)) {
			if (send->opcode == LAB_WQE_READ)
				return "inline data in a read";
			segment.inlined = data + 4;
		} else if (!segment.len) {
			return "a data segment of length 0, which means 2 GiB";
		}
		add_segment(send, segment);
		at += segment.inlined ? whole_segments(4 + (size_t)segment.len) : SEGMENT_BYTES;
	}
	return at > end ? "a size that ends within a segment" : NULL;
}

static const char *decode(const struct lab_mlx5_qp *qp, struct lab_send *send, size_t len)
{
	if (get(send->wqe, COUNTER) != send->id || get(send->wqe, QP) != qp->object.number)
		return "another counter or QP number than its own";
	if (!len)
		return "a size of 0";
	/* Linux drains a QP in error with a write, whatever its transport. */
	if (send->opcode == LAB_WQE_NOP || qp->core.state == LAB_QP_ERROR)
		return NULL;
	if (!knows_opcode(qp, send->opcode))
		return "an opcode that its QP lacks";
	return read_data(send, read_middle(qp, send), len);
}

/* Hands the next WQE to the engine, if it lies within so many blocks. Returns its own, or 0. */
static uint16_t take_wqe(struct lab_hca *hca, struct lab_mlx5_qp *qp, uint16_t counted)
{
	uint8_t control[CONTROL_END];
	struct lab_send *send;
	const char *fault;
	uint16_t blocks;
	size_t len;

	if (!lab_mlx5_queue_read(hca, &qp->sq, qp->sq.taken, control, sizeof(control)))
		return 0;
	len = (size_t)get(control, SEGMENTS) * SEGMENT_BYTES;
	blocks = (uint16_t)lab_most(1, (len + ENTRY_BYTES - 1) / ENTRY_BYTES);
	if (blocks > counted)
		return lab_hca_break(
			hca, LAB_RULE_DOORBELL_RECORD,
			"The send record of QP %#x ends within a WQE. It counts blocks "
			"of 64 bytes.",
			qp->object.number);
	send = lab_send_create(len / SEGMENT_BYTES + 1,
			       lab_most(len, OFFLOADS_ON_IPOIB + SEGMENT_BYTES));
	memcpy(send->wqe, control, sizeof(control));
	lab_mlx5_queue_read(hca, &qp->sq, qp->sq.taken, send->wqe, len);
	send->id = qp->sq.taken;
	send->opcode = (uint8_t)get(control, OPCODE);
	send->signalled = get(control, SIGNALLED);
	send->solicited = get(control, SOLICITED);
	send->fence = get(control, FENCE) >= FENCE_READS;
	send->immediate = lab_get32(control + IMMEDIATE);
	fault = decode(qp, send, len);
	if (fault) {
		lab_hca_break(hca, LAB_RULE_WQE_FORMAT, "Send WQE %u of QP %#x has %s.",
			      qp->sq.taken, qp->object.number, fault);
		send->syndrome = LAB_SYNDROME_OPERATION;
	}
	qp->last_rung = lab_get64(control);
	qp->sq.taken += blocks;
	lab_sq_post(hca, &qp->core, send);
	return blocks;
}

static bool may_ring(struct lab_hca *hca, const struct lab_mlx5_qp *qp, uint32_t number,
		     uint32_t uar)
{
	if (!qp || !qp->sq.size || qp->core.state < LAB_QP_RTS)
		return lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
				     "A doorbell names QP %#x, which %s.", number,
				     qp ? "cannot send yet" : "the card lacks");
	return qp->uar == uar ||
	       lab_hca_break(hca, LAB_RULE_UAR_PAGE,
			     "QP %#x belongs to UAR %u, but was rung in %u.", number, qp->uar, uar);
}

void lab_mlx5_send_doorbell(struct lab_hca *hca, uint32_t uar, uint64_t value)
{
	uint32_t number = value >> 8 & LAB_MASK24;
	struct lab_mlx5_qp *qp =
		lab_mlx5_find(hca, is_ethernet(&hca->config) ? KIND_SQ : KIND_QP, number);
	uint16_t waiting, unfinished;

	if (!may_ring(hca, qp, number, uar))
		return;
	waiting = lab_mlx5_queue_waiting(hca, &qp->sq);
	unfinished = qp->core.first_send ? (uint16_t)(qp->sq.taken - qp->core.first_send->id) : 0;
	if ((uint32_t)waiting + unfinished > qp->sq.size) {
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
			      "QP %#x was given WQEs in place of some that had not completed.",
			      number);
		return;
	}
	if (!waiting && value != qp->last_rung) {
		lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
			      "QP %#x was rung before its record counted the new WQE.", number);
		return;
	}
	for (uint16_t blocks; waiting; waiting -= blocks) {
		blocks = take_wqe(hca, qp, waiting);
		if (!blocks)
			return;
	}
	if (value != qp->last_rung)
		lab_hca_break(hca, LAB_RULE_SEND_DOORBELL,
			      "QP %#x was rung with %016" PRIx64
			      ", but its last WQE starts with %016" PRIx64 ".",
			      number, value, qp->last_rung);
}

/* The rate is not looked at: Linux and iPXE fill it in with different codes, and both work. */
static void read_address(const uint8_t *wqe, struct lab_datagram *datagram)
{
	struct lab_path *path = &datagram->path;

	datagram->dest_qpn = get(wqe, ADDRESS_QP);
	datagram->qkey = lab_get32(wqe + ADDRESS_QKEY);
	path->dlid = (uint16_t)get(wqe, ADDRESS_DLID);
	path->sl = (uint8_t)get(wqe, ADDRESS_SL);
	path->path_bits = (uint8_t)get(wqe, ADDRESS_PATH_BITS);
	path->global = get(wqe, ADDRESS_HAS_GRH);
	if (!path->global)
		return;
	path->gid_index = (uint8_t)get(wqe, ADDRESS_GID_INDEX);
	path->grh.traffic_class = wqe[ADDRESS_TRAFFIC_CLASS];
	path->grh.hop_limit = wqe[ADDRESS_HOP_LIMIT];
	path->grh.flow_label = get(wqe, ADDRESS_FLOW_LABEL);
	memcpy(path->grh.dgid, wqe + ADDRESS_DGID, sizeof(path->grh.dgid));
}

static void read_offloads(const uint8_t *segment, struct lab_datagram *datagram)
{
	datagram->ip_checksum = get(segment, OFFLOAD_IP_CHECKSUM);
	datagram->transport_checksum = get(segment, OFFLOAD_TRANSPORT_CHECKSUM);
	datagram->mss = (uint16_t)get(segment, OFFLOAD_MSS);
	datagram->headers = segment + OFFLOAD_HEADERS;
	datagram->headers_len = (uint16_t)get(segment, OFFLOAD_HEADERS_LEN);
}

enum lab_syndrome lab_mlx5_send_datagram(struct lab_hca *hca, struct lab_qp *qp,
					 const struct lab_send *send)
{
	struct lab_datagram datagram = { .pkey_index = qp->pkey_index,
					 .as_qp1 = qp_of(qp)->sends_as_qp1 };
	const uint8_t *wqe = send->wqe;

	if (qp_of(qp)->offloads)
		read_offloads(wqe + offloads_at(qp_of(qp)), &datagram);
	if (qp_of(qp)->service == SERVICE_FRAMES)
		return lab_mlx5_send_frame(hca, qp, send, &datagram);
	read_address(wqe, &datagram);
	if (!get(wqe, ADDRESS_EXTENDED))
		return lab_datagram_reject(hca, qp, LAB_SYNDROME_OPERATION,
					   "an address without bit 31 beside the QP number");
	if (datagram.path.gid_index >> hca->config.log_gids)
		return lab_datagram_reject(hca, qp, LAB_SYNDROME_OPERATION,
					   "a GID index beyond the table");
	if (config_of(hca)->grh_required && !datagram.path.global && qp->wire_number)
		return lab_hca_refuse(
			hca, LAB_SYNDROME_OPERATION, LAB_RULE_GRH_REQUIRED,
			"A datagram on QP %#x has no GRH, on a port that requires one.",
			qp->number);
	return lab_datagram_send(hca, qp, send, &datagram);
}
