/* Sending on UD queue pairs. */
#include "engine/card.h"

#define QKEY_OF_CONTEXT UINT32_C(0x80000000)

enum lab_syndrome lab_datagram_reject(struct lab_hca *hca, const struct lab_qp *qp,
				      enum lab_syndrome syndrome, const char *fault)
{
	lab_hca_break(hca, LAB_RULE_WQE_FORMAT, "A datagram on QP %#x has %s.", qp->number, fault);
	return syndrome;
}

/* One datagram, or for a large send one for each TCP segment, behind a copy of its headers. */
static enum lab_syndrome emit(struct lab_hca *hca, struct lab_qp *qp, const struct lab_send *send,
			      const struct lab_datagram *datagram, struct lab_packet packet)
{
	bool large = send->opcode == LAB_WQE_LSO;
	bool ip = datagram->ip_checksum, transport = datagram->transport_checksum;
	size_t header = large ? datagram->headers_len : 0, most = large ? datagram->mss : send->len;
	uint8_t bytes[LAB_PACKET_MAX], *payload = bytes + lab_packet_header_len(&packet);
	uint64_t sent = 0;

	if (header + most > lab_mtu_bytes(qp->mtu) || (large && !most) ||
	    send->len > UINT64_C(1) << qp->log_max_message)
		return lab_datagram_reject(hca, qp, LAB_SYNDROME_LENGTH,
					   "more bytes than the QP's mtu or msg_max");
	if ((ip || transport || large) && !hca->checksums)
		return lab_datagram_reject(hca, qp, LAB_SYNDROME_OPERATION,
					   "an offload that the driver did not enable");
	for (uint32_t index = 0; !index || sent < send->len; index++) {
		size_t piece = lab_least(most, send->len - sent);

		if (header)
			memcpy(payload, datagram->headers, header);
		if (!lab_send_copy(hca, qp, send, sent, payload + header, piece, LAB_READ))
			return LAB_SYNDROME_PROTECTION;
		sent += piece;
		packet.payload = payload;
		packet.payload_len = header + piece;
		packet.psn = qp->requester.posted_psn++ & LAB_MASK24;
		if (large && !lab_offload_segment(payload, packet.payload_len, index,
						  (uint32_t)most, sent == send->len))
			return lab_datagram_reject(hca, qp, LAB_SYNDROME_OPERATION,
						   "large-send headers that are not TCP's");
		if (ip || transport)
			lab_offload_fill(payload, packet.payload_len, ip, transport);
		lab_hca_port_transmit(lab_qp_port(hca, qp), qp->number, bytes,
				      lab_packet_build(&packet, bytes));
	}
	return LAB_SYNDROME_NONE;
}

enum lab_syndrome lab_datagram_send(struct lab_hca *hca, struct lab_qp *qp,
				    const struct lab_send *send,
				    const struct lab_datagram *datagram)
{
	struct lab_packet packet;

	lab_path_address(hca, qp, &datagram->path, &packet);
	packet.opcode =
		send->opcode == LAB_WQE_SEND_IMMEDIATE ? LAB_OP_UD_SEND_IMMEDIATE : LAB_OP_UD_SEND;
	packet.pkey = lab_qp_port(hca, qp)->pkeys[datagram->pkey_index];
	packet.immediate = send->immediate;
	packet.solicited = send->solicited;
	packet.dest_qpn = datagram->dest_qpn;
	packet.src_qpn = datagram->as_qp1 ? 1 : qp->wire_number;
	packet.qkey = datagram->qkey & QKEY_OF_CONTEXT ? qp->qkey : datagram->qkey;
	if (qp->wire_number == 0) {
		packet.vl = LAB_VL_MANAGEMENT;
		if (packet.dlid == LAB_LID_PERMISSIVE)
			packet.slid = LAB_LID_PERMISSIVE;
	}
	return emit(hca, qp, send, datagram, packet);
}
