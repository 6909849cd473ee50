/* Datagram WQEs: those of UD, and those of the special QPs, whose headers the driver builds. */
#include "hcr/card.h"

enum {
	VECTOR_BYTES = 32,
	UD_QPN = LAB_WQE_ADDRESS + 0x20,
	UD_QKEY = LAB_WQE_ADDRESS + 0x24,

	FLAG_IP_CHECKSUM = 4,
	FLAG_TRANSPORT_CHECKSUM = 5,
	MLX_OWN_ICRC = 4,
	MLX_KEEP_SLID = 16,
	MLX_VL15 = 17,
};

static enum lab_syndrome read_vector(struct lab_hca *hca, const struct lab_hcr_qp *qp,
				     const struct lab_send *send, struct lab_path *path)
{
	const uint8_t *segment = send->wqe + LAB_WQE_ADDRESS;
	struct lab_segment place = { lab_get64(segment + 0x08), lab_get32(segment + 0x04),
				     VECTOR_BYTES, NULL };
	uint8_t vector[VECTOR_BYTES];

	memcpy(vector, segment, sizeof(vector));
	if (chip_of(hca)->vectors_by_pointer && place.address % VECTOR_BYTES)
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
					   "a misaligned address vector");
	if (chip_of(hca)->vectors_by_pointer &&
	    !lab_region_copy(hca, &place, qp->core.pd, LAB_LOCAL_READ, vector))
		return LAB_SYNDROME_PROTECTION;
	if (lab_bits(vector, 0x00, 23, 0) != qp->core.pd)
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
					   "an address vector of another protection domain");
	if (card_of(hca)->session.layout.check_av_port &&
	    lab_bits(vector, 0x00, 25, 24) != qp->core.port)
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
					   "an address vector of another port");
	lab_path_read(hca, vector, path);
	lab_path_check_rate(hca, path->rate);
	if (formats_of(hca)->vectors_need_gid && !path->global && lab_get32(vector + 0x1c) != 2)
		lab_hca_break(
			hca, LAB_RULE_AV_GID,
			"An address vector without a GRH needs 2 in the last dword of its GID.");
	return LAB_SYNDROME_NONE;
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

static enum lab_syndrome send_mlx(struct lab_hca *hca, struct lab_hcr_qp *qp,
				  const struct lab_send *send)
{
	struct lab_hca_port *port = lab_qp_port(hca, &qp->core);
	bool is_qp0 = qp->core.wire_number == 0;
	size_t len = send->len + LAB_VCRC_LEN;
	uint8_t bytes[LAB_PACKET_MAX];
	struct lab_packet packet;

	if (send->len > sizeof(bytes) - LAB_VCRC_LEN)
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_LENGTH,
					   "more bytes than any packet");
	if (!lab_send_copy(hca, &qp->core, send, 0, bytes, send->len, LAB_READ))
		return LAB_SYNDROME_PROTECTION;
	if (!lab_packet_parse(&packet, bytes, len) ||
	    lab_bit(send->wqe, LAB_WQE_FLAGS, MLX_OWN_ICRC))
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
					   "malformed headers, or no 4 bytes for the card's ICRC");
	if (packet.dlid != lab_get16(send->wqe + LAB_WQE_IMMEDIATE))
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
					   "an rlid that is not its DLID");
	if (lab_bit(send->wqe, LAB_WQE_FLAGS, MLX_VL15) != is_qp0)
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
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

struct lab_datagram lab_send_offloads(const struct lab_send *send, size_t lso_at)
{
	const uint8_t *lso = send->wqe + lso_at;

	return (struct lab_datagram){
		.ip_checksum = lab_bit(send->wqe, LAB_WQE_FLAGS, FLAG_IP_CHECKSUM),
		.transport_checksum = lab_bit(send->wqe, LAB_WQE_FLAGS, FLAG_TRANSPORT_CHECKSUM),
		.headers = lso + 4,
		.headers_len = lab_get16(lso + 2),
		.mss = lab_get16(lso),
	};
}

static enum lab_syndrome send_ud(struct lab_hca *hca, struct lab_hcr_qp *qp,
				 const struct lab_send *send)
{
	struct lab_datagram datagram = lab_send_offloads(send, LAB_WQE_LSO_HEADER);
	enum lab_syndrome syndrome = read_vector(hca, qp, send, &datagram.path);

	datagram.dest_qpn = lab_bits(send->wqe, UD_QPN, 23, 0);
	datagram.qkey = lab_get32(send->wqe + UD_QKEY);
	datagram.pkey_index = qp->core.pkey_index;
	return syndrome ? syndrome : lab_datagram_send(hca, &qp->core, send, &datagram);
}

enum lab_syndrome lab_hcr_send_datagram(struct lab_hca *hca, struct lab_qp *core,
					const struct lab_send *send)
{
	struct lab_hcr_qp *qp = qp_of(core);

	if (qp->ethernet)
		return lab_hcr_send_frame(hca, qp, send);
	return qp->mlx ? send_mlx(hca, qp, send) : send_ud(hca, qp, send);
}
