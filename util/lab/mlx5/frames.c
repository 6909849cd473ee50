/* Ethernet frames, on their way out of an SQ and into an RQ. */
#include "mlx5/card.h"
#include "wire/checksum.h"

enum {
	TYPE_AT = 2 * ADDRESS_BYTES,
	PLAIN_HEADER = TYPE_AT + 2,
	TAG_BYTES = 4,
	TYPE_IPV4 = 0x0800,
	TYPE_TAG = 0x8100,
	IP_LENGTH = 2,
	IP_PROTOCOL = 9,
	IPOIB_HEADER = 4,
	NO_INLINING = 2,

	CQE_CHECKSUM = 0x14,
	CQE_TRANSPORT_OK = FIELD(0x1c, 26, 26),
	CQE_IP_OK = FIELD(0x1c, 25, 25),
	CQE_HAD_TAG = FIELD(0x1c, 16, 16),
	CQE_TAG = 0x1e,
};

static size_t header_len(const uint8_t *frame)
{
	return PLAIN_HEADER + (lab_get16(frame + TYPE_AT) == TYPE_TAG ? TAG_BYTES : 0);
}

/* The engine's offloads work on IPoIB payloads. Copies a frame as one, and returns its length. */
static size_t as_ipoib(uint8_t *payload, const uint8_t *frame, size_t len)
{
	size_t header = header_len(frame);

	lab_put32(payload, (uint32_t)lab_get16(frame + header - 2) << 16);
	memcpy(payload + IPOIB_HEADER, frame + header, len - header);
	return IPOIB_HEADER + len - header;
}

uint32_t lab_mlx5_frame_limit(const struct lab_hca *hca)
{
	uint32_t limit = card_of(hca)->session.ethernet.frame_limit;

	return limit ? limit : DEFAULT_FRAME_LIMIT;
}

static void transmit(struct lab_hca *hca, uint8_t *frame, size_t len)
{
	if (len < LAB_FRAME_MIN)
		memset(frame + len, 0, LAB_FRAME_MIN - len);
	hca->stats.tx_packets++;
	hca->stats.tx_bytes += len;
	if (!lab_link_send(&hca->port[0].link, frame, lab_most(len, LAB_FRAME_MIN)))
		lab_hca_drop(hca, LAB_DROP_PORT_STATE);
}

enum lab_syndrome lab_mlx5_send_frame(struct lab_hca *hca, struct lab_qp *sq,
				      const struct lab_send *send,
				      const struct lab_datagram *offloads)
{
	bool large = send->opcode == LAB_WQE_LSO;
	size_t header = large ? offloads->headers_len : 0, most = large ? offloads->mss : send->len;
	uint8_t frame[LAB_FRAME_MAX], payload[LAB_FRAME_MAX];
	uint64_t sent = 0;

	if (config_of(hca)->inline_mode != NO_INLINING &&
	    (offloads->headers_len < PLAIN_HEADER ||
	     offloads->headers_len < header_len(offloads->headers)))
		return lab_hca_refuse(hca, LAB_SYNDROME_OPERATION, LAB_RULE_INLINE_HEADER,
				      "A frame on SQ %#x has %u bytes inline, and not its whole "
				      "Ethernet header.",
				      sq->number, offloads->headers_len);
	if (!most || header + most + FCS_BYTES > lab_mlx5_frame_limit(hca) ||
	    (large ? header : most) < PLAIN_HEADER + TAG_BYTES)
		return lab_datagram_reject(
			hca, sq, LAB_SYNDROME_LENGTH,
			"too few bytes for a frame, or more than the port's MTU");
	for (uint32_t index = 0; sent < send->len; index++) {
		size_t piece = lab_least(most, send->len - sent), len;

		memcpy(frame, offloads->headers, header);
		if (!lab_send_copy(hca, sq, send, sent, frame + header, piece, LAB_READ))
			return LAB_SYNDROME_PROTECTION;
		sent += piece;
		len = as_ipoib(payload, frame, header + piece);
		if (large &&
		    !lab_offload_segment(payload, len, index, (uint32_t)most, sent == send->len))
			return lab_datagram_reject(hca, sq, LAB_SYNDROME_OPERATION,
						   "large-send headers that are not TCP's");
		lab_offload_fill(payload, len, offloads->ip_checksum, offloads->transport_checksum);
		memcpy(frame + header_len(frame), payload + IPOIB_HEADER, len - IPOIB_HEADER);
		transmit(hca, frame, header + piece);
	}
	return LAB_SYNDROME_NONE;
}

static void describe_headers(const uint8_t *frame, uint8_t *match)
{
	size_t header = header_len(frame);

	memcpy(match + MATCH_DESTINATION, frame, ADDRESS_BYTES);
	memcpy(match + MATCH_SOURCE, frame + ADDRESS_BYTES, ADDRESS_BYTES);
	memcpy(match + MATCH_TYPE, frame + header - 2, 2);
	if (header > PLAIN_HEADER) {
		memcpy(match + MATCH_TAG, frame + PLAIN_HEADER, 2);
		set(match, MATCH_HAS_TAG, true);
	}
	if (lab_get16(frame + header - 2) == TYPE_IPV4) {
		set(match, MATCH_IP_VERSION, 4);
		set(match, MATCH_PROTOCOL, frame[header + IP_PROTOCOL]);
	}
}

/* The sum covers the IP packet, and not the padding behind it. */
static void describe_checksums(const uint8_t *frame, size_t len, uint8_t *details)
{
	uint8_t payload[LAB_FRAME_MAX];
	size_t ip_len = as_ipoib(payload, frame, len) - IPOIB_HEADER;
	struct lab_checksums checksums = lab_offload_verify(payload, IPOIB_HEADER + ip_len);

	if (lab_get16(payload) == TYPE_IPV4)
		ip_len = lab_least(ip_len, lab_get16(payload + IPOIB_HEADER + IP_LENGTH));
	lab_put16(details + CQE_CHECKSUM, lab_checksum_add(0, payload + IPOIB_HEADER, ip_len));
	set(details, CQE_IP_OK, checksums.ip_ok);
	set(details, CQE_TRANSPORT_OK, checksums.sum == UINT16_MAX);
}

static void deliver(struct lab_hca *hca, struct lab_mlx5_qp *rq, const uint8_t *frame, size_t len)
{
	size_t cut = rq->strips_tags ? header_len(frame) - PLAIN_HEADER : 0;
	struct lab_completion completion = { .qp = &rq->core, .len = (uint32_t)(len - cut) };
	uint8_t details[CQE_DETAILS_BYTES] = { 0 };
	struct lab_receive receive;

	if (!lab_mlx5_take_receive(hca, &rq->core, &receive)) {
		lab_hca_drop(hca, LAB_DROP_NO_BUFFER);
		return;
	}
	completion.id = receive.id;
	if (receive.capacity < completion.len)
		completion.syndrome = LAB_SYNDROME_LENGTH;
	else if (!lab_receive_write(hca, &receive, 0, frame, TYPE_AT) ||
		 !lab_receive_write(hca, &receive, TYPE_AT, frame + TYPE_AT + cut,
				    len - TYPE_AT - cut))
		completion.syndrome = LAB_SYNDROME_PROTECTION;
	describe_checksums(frame, len, details);
	set(details, CQE_HAD_TAG, cut != 0);
	memcpy(details + CQE_TAG, frame + PLAIN_HEADER, cut / 2);
	lab_mlx5_complete_with(hca, &completion, details);
}

static void receive_frame(struct lab_link *end, const uint8_t *frame, size_t len)
{
	struct lab_hca *hca = ((struct lab_hca_port *)end->owner)->hca;
	uint8_t match[MATCH_BYTES] = { 0 };
	struct lab_mlx5_qp *rq;

	hca->stats.rx_packets++;
	hca->stats.rx_bytes += len;
	describe_headers(frame, match);
	if (hca->fenced)
		lab_hca_drop(hca, LAB_DROP_PORT_STATE);
	else if (len + FCS_BYTES > lab_mlx5_frame_limit(hca))
		lab_hca_drop(hca, LAB_DROP_TOO_LONG);
	else if (!lab_mlx5_vport_admits(hca, frame))
		lab_hca_drop(hca, LAB_DROP_WRONG_LID);
	else if (!(rq = lab_mlx5_steer(hca, match)) || rq->core.state != LAB_QP_RTS)
		lab_hca_drop(hca, LAB_DROP_NO_QP);
	else
		deliver(hca, rq, frame, len);
}

static void link_changed(struct lab_link *end)
{
	lab_hca_port_set_state(end->owner,
			       lab_link_is_up(end) ? LAB_HCA_PORT_ACTIVE : LAB_HCA_PORT_DOWN);
}

void lab_mlx5_ethernet_plug(struct lab_hca *hca)
{
	static const struct lab_link_ops ops = { receive_frame, link_changed };

	hca->port[0].link.ops = &ops;
	hca->port[0].link.ethernet = true;
}
