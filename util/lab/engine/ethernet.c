/* Ethernet frames, on their way out of a QP and into one. The front end steers them. */
#include "engine/card.h"
#include "wire/frame.h"

static void transmit(struct lab_hca_port *port, uint8_t *frame, size_t len)
{
	len = lab_frame_pad(frame, len);
	if (!lab_link_send(&port->link, frame, len)) {
		lab_hca_drop(port->hca, LAB_DROP_PORT_STATE);
		return;
	}
	port->hca->stats.tx_packets++;
	port->hca->stats.tx_bytes += len;
}

enum lab_syndrome lab_frame_send(struct lab_hca *hca, struct lab_qp *qp,
				 const struct lab_send *send, const struct lab_datagram *offloads)
{
	bool large = send->opcode == LAB_WQE_LSO;
	size_t repeated = large ? offloads->headers_len : 0,
	       most = large ? offloads->mss : send->len;
	uint8_t frame[LAB_FRAME_MAX];
	uint64_t sent = 0;

	for (uint32_t index = 0; sent < send->len; index++) {
		size_t piece = lab_least(most, send->len - sent), len = repeated + piece;
		size_t header, ip_len;

		if (repeated)
			memcpy(frame, offloads->headers, repeated);
		if (!lab_send_copy(hca, qp, send, sent, frame + repeated, piece, LAB_READ))
			return LAB_SYNDROME_PROTECTION;
		sent += piece;
		lab_frame_pad(frame, len);
		header = lab_frame_header_len(frame);
		ip_len = len > header && lab_frame_holds_ipv4(frame) ? len - header : 0;
		if (large && !lab_ipv4_segment(frame + header, ip_len, index, (uint32_t)most,
					       sent == send->len))
			return lab_datagram_reject(hca, qp, LAB_SYNDROME_OPERATION,
						   "large-send headers that are not TCP's");
		lab_ipv4_fill(frame + header, ip_len, offloads->ip_checksum,
			      offloads->transport_checksum);
		if (offloads->adds_tag)
			len = lab_frame_add_tag(frame, len, offloads->tag);
		transmit(lab_qp_port(hca, qp), frame, len);
	}
	return LAB_SYNDROME_NONE;
}

bool lab_frame_place(struct lab_hca *hca, struct lab_qp *qp, const uint8_t *frame, size_t len)
{
	size_t header = lab_frame_header_len(frame);
	size_t cut = qp->keeps_tags ? 0 : header - LAB_FRAME_HEADER;
	struct lab_completion completion = { .qp = qp,
					     .len = (uint32_t)(len - cut),
					     .had_tag = cut,
					     .tag = cut ? lab_get16(frame + LAB_FRAME_HEADER) : 0 };
	struct lab_receive receive;

	if (!hca->ops.take_receive(hca, qp, &receive))
		return false;
	if (receive.capacity < completion.len) {
		lab_qp_fail_receive(hca, qp, &receive, LAB_SYNDROME_LENGTH);
	} else if (!lab_receive_write(hca, &receive, 0, frame, LAB_FRAME_TYPE) ||
		   !lab_receive_write(hca, &receive, LAB_FRAME_TYPE, frame + LAB_FRAME_TYPE + cut,
				      completion.len - LAB_FRAME_TYPE)) {
		lab_qp_fail_receive(hca, qp, &receive, LAB_SYNDROME_PROTECTION);
	} else {
		completion.id = receive.id;
		if (lab_frame_holds_ipv4(frame))
			completion.checksums = lab_ipv4_verify(frame + header, len - header);
		hca->ops.complete(hca, &completion);
	}
	return true;
}
