/* The link layer of a port: what may leave, what may enter, and which QP it is for. */
#include "engine/card.h"

static bool owns_lid(const struct lab_hca_port *port, uint16_t lid)
{
	return port->lid && lid >> port->lmc == port->lid >> port->lmc;
}

/* A port that is not active yet passes subnet management packets and nothing else. */
static bool passes(const struct lab_hca_port *port, uint8_t vl, enum lab_hca_port_state needed)
{
	return port->state >= (vl == LAB_VL_MANAGEMENT ? LAB_HCA_PORT_INIT : needed);
}

void lab_hca_port_transmit(struct lab_hca_port *port, uint32_t local_qpn, const uint8_t *bytes,
			   size_t len)
{
	struct lab_hca *hca = port->hca;
	struct lab_packet packet;
	bool multicast;

	lab_packet_parse(&packet, bytes, len);
	if (!passes(port, packet.vl, LAB_HCA_PORT_ACTIVE) ||
	    packet.payload_len > lab_mtu_bytes(port->neighbour_mtu)) {
		port->counters.tx_discards++;
		lab_hca_drop(hca, passes(port, packet.vl, LAB_HCA_PORT_ACTIVE)
					  ? LAB_DROP_TOO_LONG
					  : LAB_DROP_PORT_STATE);
		return;
	}
	multicast = lab_lid_is_multicast(packet.dlid);
	if (multicast || owns_lid(port, packet.dlid)) {
		lab_frames_push(&hca->inbox, port, local_qpn, bytes, len);
		lab_hca_wake(hca);
		if (!multicast)
			return;
	}
	hca->stats.tx_packets++;
	hca->stats.tx_bytes += len;
	port->counters.tx_packets++;
	port->counters.tx_multicast += multicast;
	port->counters.tx_dwords += len / 4;
	lab_link_send(&port->link, bytes, len);
}

static bool is_addressed_to(const struct lab_hca_port *port, const struct lab_packet *packet)
{
	if (packet->dlid == LAB_LID_PERMISSIVE)
		return packet->vl == LAB_VL_MANAGEMENT;
	if (!owns_lid(port, packet->dlid))
		return false;
	for (uint32_t i = 0; packet->has_grh && i < port->guid_count; i++)
		if (port->guids[i] && port->guids[i] == lab_get64(packet->grh.dgid + 8))
			return true;
	return !packet->has_grh || ((port->capability_mask & LAB_HCA_IS_SUBNET_MANAGER) &&
				    lab_get64(packet->grh.dgid + 8) == LAB_ADMINISTRATOR_GUID);
}

static bool is_open_to(const struct lab_qp *qp, const struct lab_packet *packet)
{
	uint8_t transport = packet->opcode & LAB_OP_TRANSPORT_MASK;

	if (qp->state < LAB_QP_RTR || qp->state == LAB_QP_ERROR)
		return false;
	if (!lab_qp_is_connected(qp))
		return transport == LAB_OP_UD;
	return transport == (qp->transport == LAB_TRANSPORT_RC ? LAB_OP_RC : LAB_OP_UC) &&
	       packet->slid == qp->path.dlid;
}

static void accept_unicast(struct lab_hca_port *port, const struct lab_packet *packet)
{
	struct lab_hca *hca = port->hca;
	uint32_t qpn = packet->dest_qpn;
	struct lab_qp *qp = hca->qps;

	if (qpn < 2 && (!port->driver_has_qp[qpn] || lab_hca_agent_intercepts(port, packet))) {
		lab_hca_agent_serve(port, packet);
		return;
	}
	while (qp && (qp->wire_number != qpn || qp->port != port->number))
		qp = qp->next;
	if (!qp || !is_open_to(qp, packet))
		lab_hca_drop(hca, LAB_DROP_NO_QP);
	else if (!lab_qp_is_connected(qp))
		lab_datagram_receive(port, qp, packet);
	else if (lab_qp_match_pkey(port, qp, packet->pkey) < 0)
		return;
	else if (packet->opcode >= LAB_OP_READ_RESPONSE_FIRST &&
		 packet->opcode <= LAB_OP_ATOMIC_ACKNOWLEDGE)
		lab_requester_receive(hca, qp, packet);
	else
		lab_responder_receive(hca, qp, packet);
}

void lab_hca_port_accept(struct lab_hca_port *port, uint32_t local_qpn, const uint8_t *bytes,
			 size_t len)
{
	struct lab_hca *hca = port->hca;
	struct lab_packet packet;

	if (!lab_packet_parse(&packet, bytes, len) ||
	    (packet.vl == LAB_VL_MANAGEMENT) != (packet.dest_qpn == 0)) {
		port->counters.rx_errors++;
		lab_hca_drop(hca, LAB_DROP_MALFORMED);
	} else if (!passes(port, packet.vl, LAB_HCA_PORT_ARMED) || hca->fenced) {
		lab_hca_drop(hca, LAB_DROP_PORT_STATE);
	} else if (packet.payload_len > lab_mtu_bytes(port->mtu_cap)) {
		port->counters.rx_errors++;
		lab_hca_drop(hca, LAB_DROP_TOO_LONG);
	} else if (lab_lid_is_multicast(packet.dlid) && packet.has_grh &&
		   packet.dest_qpn == LAB_QPN_MULTICAST &&
		   (packet.opcode & LAB_OP_TRANSPORT_MASK) == LAB_OP_UD) {
		port->counters.rx_multicast += !local_qpn;
		lab_multicast_receive(port, local_qpn, &packet);
	} else if (is_addressed_to(port, &packet)) {
		accept_unicast(port, &packet);
	} else {
		lab_hca_drop(hca, LAB_DROP_WRONG_LID);
	}
}

void lab_hca_port_receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct lab_hca_port *port = end->owner;
	struct lab_hca *hca = port->hca;

	hca->stats.rx_packets++;
	hca->stats.rx_bytes += len;
	port->counters.rx_packets++;
	port->counters.rx_dwords += len / 4;
	if (!hca->in_run) {
		lab_hca_port_accept(port, 0, bytes, len);
		return;
	}
	/* The answer to a packet that is still being sent must wait until that is done. */
	lab_frames_push(&hca->inbox, port, 0, bytes, len);
	lab_hca_wake(hca);
}
