/* Sending on UD queue pairs, and on the special ones, whose headers the driver builds. */
#include "hca/card.h"

enum {
	VECTOR_BYTES = 32,
	UD_QPN = LAB_WQE_ADDRESS + 0x20,
	UD_QKEY = LAB_WQE_ADDRESS + 0x24,
	QKEY_OF_CONTEXT_BIT = 31,

	FLAG_SOLICITED = 1,
	FLAG_IP_CHECKSUM = 4,
	FLAG_TRANSPORT_CHECKSUM = 5,
	MLX_OWN_ICRC = 4,
	MLX_KEEP_SLID = 16,
	MLX_VL15 = 17,
};

static enum lab_syndrome reject(struct lab_hca *hca, const struct lab_qp *qp,
				enum lab_syndrome syndrome, const char *fault)
{
	lab_hca_break(hca, LAB_RULE_WQE_FORMAT, "A datagram on QP %#x has %s.", qp->object.number,
		      fault);
	return syndrome;
}

static enum lab_syndrome read_vector(struct lab_hca *hca, const struct lab_qp *qp,
				     const struct lab_send *send, struct lab_path *path)
{
	const uint8_t *segment = send->wqe + LAB_WQE_ADDRESS;
	struct lab_segment place = { lab_get64(segment + 0x08), lab_get32(segment + 0x04),
				     VECTOR_BYTES, NULL };
	uint8_t vector[VECTOR_BYTES];

	memcpy(vector, segment, sizeof(vector));
	if (lab_hca_is(hca, LAB_TAVOR) && place.address % VECTOR_BYTES)
		return reject(hca, qp, LAB_SYNDROME_OPERATION, "a misaligned address vector");
	if (lab_hca_is(hca, LAB_TAVOR) &&
	    !lab_region_copy(hca, &place, qp->pd, LAB_LOCAL_READ, vector))
		return LAB_SYNDROME_PROTECTION;
	if (lab_bits(vector, 0x00, 23, 0) != qp->pd)
		return reject(hca, qp, LAB_SYNDROME_OPERATION,
			      "an address vector of another protection domain");
	if (hca->session.layout.check_av_port && lab_bits(vector, 0x00, 25, 24) != qp->port)
		return reject(hca, qp, LAB_SYNDROME_OPERATION, "an address vector of another port");
	lab_path_read(hca, vector, path);
	lab_path_check_rate(hca, path->rate);
	if (lab_hca_is(hca, LAB_INFINIHOST) && !path->global && lab_get32(vector + 0x1c) != 2)
		lab_hca_break(
			hca, LAB_RULE_AV_GID,
			"An address vector without a GRH needs 2 in the last dword of its GID.");
	return LAB_SYNDROME_NONE;
}

/* One datagram, or for a large send one for each TCP segment, behind a copy of its headers. */
static enum lab_syndrome emit(struct lab_hca *hca, struct lab_qp *qp, const struct lab_send *send,
			      struct lab_packet packet)
{
	const uint8_t *lso = send->wqe + LAB_WQE_LSO_HEADER;
	bool large = send->opcode == LAB_WQE_LSO;
	bool ip = lab_bit(send->wqe, LAB_WQE_FLAGS, FLAG_IP_CHECKSUM);
	bool transport = lab_bit(send->wqe, LAB_WQE_FLAGS, FLAG_TRANSPORT_CHECKSUM);
	size_t header = large ? lab_get16(lso + 2) : 0, most = large ? lab_get16(lso) : send->len;
	uint8_t bytes[LAB_PACKET_MAX], *payload = bytes + lab_packet_header_len(&packet);
	uint64_t sent = 0;

	if (header + most > lab_mtu_bytes(qp->mtu) || (large && !most) ||
	    send->len > UINT64_C(1) << qp->log_max_message)
		return reject(hca, qp, LAB_SYNDROME_LENGTH,
			      "more bytes than the QP's mtu or msg_max");
	if ((ip || transport || large) && !hca->session.layout.checksums)
		return reject(hca, qp, LAB_SYNDROME_OPERATION,
			      "an offload that INIT_HCA did not enable");
	for (uint32_t index = 0; !index || sent < send->len; index++) {
		size_t piece = lab_least(most, send->len - sent);

		memcpy(payload, lso + 4, header);
		if (!lab_send_copy(hca, qp, send, sent, payload + header, piece, LAB_READ))
			return LAB_SYNDROME_PROTECTION;
		sent += piece;
		packet.payload = payload;
		packet.payload_len = header + piece;
		packet.psn = qp->requester.posted_psn++ & LAB_MASK24;
		if (large && !lab_offload_segment(payload, packet.payload_len, index,
						  (uint32_t)most, sent == send->len))
			return reject(hca, qp, LAB_SYNDROME_OPERATION,
				      "large-send headers that are not TCP's");
		if (ip || transport)
			lab_offload_fill(payload, packet.payload_len, ip, transport);
		lab_hca_port_transmit(lab_qp_port(hca, qp), qp->object.number, bytes,
				      lab_packet_build(&packet, bytes));
	}
	return LAB_SYNDROME_NONE;
}

static enum lab_syndrome send_ud(struct lab_hca *hca, struct lab_qp *qp,
				 const struct lab_send *send)
{
	struct lab_path path = { 0 };
	enum lab_syndrome syndrome = read_vector(hca, qp, send, &path);
	struct lab_packet packet;

	if (syndrome)
		return syndrome;
	lab_path_address(hca, qp, &path, &packet);
	packet.opcode =
		send->opcode == LAB_WQE_SEND_IMMEDIATE ? LAB_OP_UD_SEND_IMMEDIATE : LAB_OP_UD_SEND;
	packet.immediate = lab_get32(send->wqe + LAB_WQE_IMMEDIATE);
	packet.solicited = lab_bit(send->wqe, LAB_WQE_FLAGS, FLAG_SOLICITED);
	packet.dest_qpn = lab_bits(send->wqe, UD_QPN, 23, 0);
	packet.src_qpn = qp->object.number;
	packet.qkey = lab_bit(send->wqe, UD_QKEY, QKEY_OF_CONTEXT_BIT)
			      ? qp->qkey
			      : lab_get32(send->wqe + UD_QKEY);
	return emit(hca, qp, send, packet);
}

static void check_node_info(struct lab_hca *hca, const struct lab_packet *packet)
{
	const uint8_t *mad = packet->payload, *info = mad + LAB_HCA_SMP_DATA;
	const uint8_t get_response = 0x81;
	const uint16_t node_info = 0x0011, status_mask = 0x7fff;

	if (packet->payload_len < LAB_MAD_LEN || mad[3] != get_response ||
	    lab_get16(mad + 16) != node_info || (lab_get16(mad + 4) & status_mask))
		return;
	if (lab_get64(info + 12) != lab_hca_node_guid(hca) || info[3] != hca->config.ports)
		lab_hca_break(
			hca, LAB_RULE_NODE_IDENTITY,
			"NodeInfo gave node GUID %016" PRIx64 " and %u ports, for a card with "
			"%016" PRIx64 " and %u.",
			lab_get64(info + 12), info[3], lab_hca_node_guid(hca), hca->config.ports);
}

static enum lab_syndrome send_mlx(struct lab_hca *hca, struct lab_qp *qp,
				  const struct lab_send *send)
{
	struct lab_hca_port *port = lab_qp_port(hca, qp);
	bool is_qp0 = lab_qp_wire_number(hca, qp) == 0;
	size_t len = send->len + LAB_VCRC_LEN;
	uint8_t bytes[LAB_PACKET_MAX];
	struct lab_packet packet;

	if (send->len > sizeof(bytes) - LAB_VCRC_LEN)
		return reject(hca, qp, LAB_SYNDROME_LENGTH, "more bytes than any packet");
	if (!lab_send_copy(hca, qp, send, 0, bytes, send->len, LAB_READ))
		return LAB_SYNDROME_PROTECTION;
	if (!lab_packet_parse(&packet, bytes, len) ||
	    lab_bit(send->wqe, LAB_WQE_FLAGS, MLX_OWN_ICRC))
		return reject(hca, qp, LAB_SYNDROME_OPERATION,
			      "malformed headers, or no 4 bytes for the card's ICRC");
	if (packet.dlid != lab_get16(send->wqe + LAB_WQE_IMMEDIATE))
		return reject(hca, qp, LAB_SYNDROME_OPERATION, "an rlid that is not its DLID");
	if (lab_bit(send->wqe, LAB_WQE_FLAGS, MLX_VL15) != is_qp0)
		return reject(hca, qp, LAB_SYNDROME_OPERATION,
			      "the wrong v15: QP0, and only it, uses VL15");
	lab_path_check_rate(hca, lab_bits(send->wqe, LAB_WQE_FLAGS, 15, 12));
	if (is_qp0) {
		check_node_info(hca, &packet);
		packet.vl = LAB_VL_MANAGEMENT;
	}
	if (!lab_bit(send->wqe, LAB_WQE_FLAGS, MLX_KEEP_SLID))
		packet.slid = port->lid | (packet.slid & ((1u << port->lmc) - 1));
	lab_hca_port_transmit(port, qp->object.number, bytes, lab_packet_build(&packet, bytes));
	return LAB_SYNDROME_NONE;
}

enum lab_syndrome lab_datagram_send(struct lab_hca *hca, struct lab_qp *qp,
				    const struct lab_send *send)
{
	if (send->syndrome || send->opcode == LAB_WQE_NOP)
		return send->syndrome;
	return qp->transport == LAB_TRANSPORT_UD ? send_ud(hca, qp, send) : send_mlx(hca, qp, send);
}
