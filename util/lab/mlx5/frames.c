/* Ethernet frames, on their way out of an SQ and into an RQ. */
#include "mlx5/card.h"
#include "wire/checksum.h"
#include "wire/frame.h"

enum {
	IP_LENGTH = 2,
	IP_PROTOCOL = 9,
	NO_INLINING = 2,

	CQE_CHECKSUM = 0x14,
	CQE_TRANSPORT_OK = FIELD(0x1c, 26, 26),
	CQE_IP_OK = FIELD(0x1c, 25, 25),
	CQE_HAD_TAG = FIELD(0x1c, 16, 16),
	CQE_TAG = 0x1e,
};

uint32_t lab_mlx5_frame_limit(const struct lab_hca *hca)
{
	uint32_t limit = card_of(hca)->session.ethernet.frame_limit;

	return limit ? limit : DEFAULT_FRAME_LIMIT;
}

enum lab_syndrome lab_mlx5_send_frame(struct lab_hca *hca, struct lab_qp *sq,
				      const struct lab_send *send,
				      const struct lab_datagram *offloads)
{
	bool large = send->opcode == LAB_WQE_LSO;
	size_t header = large ? offloads->headers_len : 0, most = large ? offloads->mss : send->len;

	if (config_of(hca)->inline_mode != NO_INLINING &&
	    (offloads->headers_len < LAB_FRAME_HEADER ||
	     offloads->headers_len < lab_frame_header_len(offloads->headers)))
		return lab_hca_refuse(hca, LAB_SYNDROME_OPERATION, LAB_RULE_INLINE_HEADER,
				      "A frame on SQ %#x has %u bytes inline, and not its whole "
				      "Ethernet header.",
				      sq->number, offloads->headers_len);
	if (!most || header + most + FCS_BYTES > lab_mlx5_frame_limit(hca) ||
	    (large ? header : most) < LAB_FRAME_HEADER + LAB_TAG_LEN)
		return lab_datagram_reject(
			hca, sq, LAB_SYNDROME_LENGTH,
			"too few bytes for a frame, or more than the port's MTU");
	return lab_frame_send(hca, sq, send, offloads);
}

static void describe_headers(const uint8_t *frame, uint8_t *match)
{
	size_t header = lab_frame_header_len(frame);

	memcpy(match + MATCH_DESTINATION, frame, ADDRESS_BYTES);
	memcpy(match + MATCH_SOURCE, frame + ADDRESS_BYTES, ADDRESS_BYTES);
	memcpy(match + MATCH_TYPE, frame + header - 2, 2);
	if (header > LAB_FRAME_HEADER) {
		memcpy(match + MATCH_TAG, frame + LAB_FRAME_HEADER, 2);
		set(match, MATCH_HAS_TAG, true);
	}
	if (lab_frame_holds_ipv4(frame)) {
		set(match, MATCH_IP_VERSION, 4);
		set(match, MATCH_PROTOCOL, frame[header + IP_PROTOCOL]);
	}
}

/* The sum covers the IP packet, and not the padding behind it. */
static void describe_checksums(const uint8_t *frame, size_t len, uint8_t *details)
{
	const uint8_t *ip = frame + lab_frame_header_len(frame);
	size_t ip_len = len - lab_frame_header_len(frame);
	struct lab_checksums checksums = { 0 };

	if (lab_frame_holds_ipv4(frame)) {
		checksums = lab_ipv4_verify(ip, ip_len);
		ip_len = lab_least(ip_len, lab_get16(ip + IP_LENGTH));
	}
	lab_put16(details + CQE_CHECKSUM, lab_checksum_add(0, ip, ip_len));
	set(details, CQE_IP_OK, checksums.ip_ok);
	set(details, CQE_TRANSPORT_OK, checksums.sum == UINT16_MAX);
}

static void deliver(struct lab_hca *hca, struct lab_mlx5_qp *rq, const uint8_t *frame, size_t len)
{
	size_t cut = rq->strips_tags ? lab_frame_header_len(frame) - LAB_FRAME_HEADER : 0;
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
	else if (!lab_receive_write(hca, &receive, 0, frame, LAB_FRAME_TYPE) ||
		 !lab_receive_write(hca, &receive, LAB_FRAME_TYPE, frame + LAB_FRAME_TYPE + cut,
				    len - LAB_FRAME_TYPE - cut))
		completion.syndrome = LAB_SYNDROME_PROTECTION;
	describe_checksums(frame, len, details);
	set(details, CQE_HAD_TAG, cut != 0);
	memcpy(details + CQE_TAG, frame + LAB_FRAME_HEADER, cut / 2);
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
