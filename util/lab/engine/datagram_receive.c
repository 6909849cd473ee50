/* Receiving on UD and special queue pairs, by unicast and multicast, and waiting for buffers. */
#include "engine/card.h"

enum {
	HELD_MAX = 8192
};

/* A card that is not told of new receive buffers looks this often while it holds packets. */
#define HELD_POLL (100 * LAB_US)

int lab_qp_match_pkey(struct lab_hca_port *port, const struct lab_qp *qp, uint16_t pkey)
{
	uint32_t number = qp->wire_number;

	if (number == 0)
		return 0;
	if (number > 1 && lab_pkeys_match(pkey, port->pkeys[qp->pkey_index]))
		return qp->pkey_index;
	for (uint32_t index = 0; number == 1 && index < port->pkey_count; index++)
		if (lab_pkeys_match(pkey, port->pkeys[index]))
			return (int)index;
	lab_count_violation(&port->pkey_violations);
	lab_hca_drop(port->hca, LAB_DROP_PKEY);
	return -1;
}

static enum lab_syndrome scatter(struct lab_hca *hca, const struct lab_qp *qp,
				 const struct lab_receive *receive, const struct lab_packet *packet)
{
	uint8_t grh[LAB_GRH_LEN];

	if (receive->capacity < LAB_GRH_LEN + packet->payload_len) {
		if (receive->capacity >= packet->payload_len)
			lab_hca_break(hca, LAB_RULE_UD_RECEIVE_SIZE,
				      "A datagram of %zu bytes met a buffer of %" PRIu64
				      " on QP %#x. "
				      "The first 40 bytes always go to the GRH.",
				      packet->payload_len, receive->capacity, qp->number);
		return LAB_SYNDROME_LENGTH;
	}
	if (packet->has_grh)
		memcpy(grh, packet->payload - lab_packet_header_len(packet) + LAB_LRH_LEN,
		       sizeof(grh));
	else
		lab_hca_fill_rubbish(hca, grh, sizeof(grh));
	if (!lab_receive_write(hca, receive, 0, grh, sizeof(grh)) ||
	    !lab_receive_write(hca, receive, sizeof(grh), packet->payload, packet->payload_len))
		return LAB_SYNDROME_PROTECTION;
	return LAB_SYNDROME_NONE;
}

/* Returns false if the packet needs a buffer and there is none. */
static bool deliver(struct lab_hca_port *port, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_hca *hca = port->hca;
	struct lab_completion completion = { .qp = qp, .packet = packet };
	int pkey_index = lab_qp_match_pkey(port, qp, packet->pkey);
	struct lab_receive receive;
	enum lab_syndrome syndrome;

	if (pkey_index < 0)
		return true;
	if (!hca->ops.take_receive(hca, qp, &receive))
		return false;
	syndrome = scatter(hca, qp, &receive, packet);
	if (syndrome) {
		lab_qp_fail_receive(hca, qp, &receive, syndrome);
		return true;
	}
	completion.id = receive.id;
	completion.len = LAB_GRH_LEN + (uint32_t)packet->payload_len;
	completion.pkey_index = (uint8_t)pkey_index;
	/* No completion reveals a multicast LID. */
	if (packet->dlid < LAB_LID_MULTICAST)
		completion.path_bits = packet->dlid & ((1u << port->lmc) - 1);
	if (hca->checksums)
		completion.checksums = lab_offload_verify(packet->payload, packet->payload_len);
	hca->ops.complete(hca, &completion);
	return true;
}

static bool deliver_again(struct lab_qp *qp, const struct lab_frame *frame)
{
	struct lab_packet packet;

	if (frame->port->link.ethernet)
		return lab_frame_place(frame->port->hca, qp, frame->bytes, frame->len);
	return !lab_packet_parse(&packet, frame->bytes, frame->len) ||
	       deliver(frame->port, qp, &packet);
}

static void deliver_held(struct lab_qp *qp)
{
	while (qp->held.first) {
		/* An error empties the list, so the frame must be off it meanwhile. */
		struct lab_frames before = qp->held;
		struct lab_frame *frame = lab_frames_pop(&qp->held);

		if (!deliver_again(qp, frame)) {
			qp->held = before;
			return;
		}
		free(frame);
	}
}

void lab_datagram_retry_held(struct lab_hca *hca, struct lab_qp *qp)
{
	deliver_held(qp);
	if (qp->held.first && hca->config.traits.silent_receives)
		lab_hca_due(hca, hca->now + HELD_POLL);
}

static void hold_or_drop(struct lab_hca_port *port, struct lab_qp *qp, const uint8_t *bytes,
			 size_t len)
{
	if (!port->hca->config.lossless || qp->held.count == HELD_MAX) {
		port->counters.vl15_dropped += qp->wire_number == 0;
		lab_hca_drop(port->hca, LAB_DROP_NO_BUFFER);
		return;
	}
	lab_frames_push(&qp->held, port, 0, bytes, len);
	lab_hca_wake(port->hca);
}

void lab_frame_receive(struct lab_hca_port *port, struct lab_qp *qp, const uint8_t *frame,
		       size_t len)
{
	deliver_held(qp);
	if (qp->state != LAB_QP_ERROR &&
	    (qp->held.first || !lab_frame_place(port->hca, qp, frame, len)))
		hold_or_drop(port, qp, frame, len);
}

void lab_datagram_receive(struct lab_hca_port *port, struct lab_qp *qp,
			  const struct lab_packet *packet)
{
	struct lab_hca *hca = port->hca;
	uint32_t number = qp->wire_number;
	uint8_t bytes[LAB_PACKET_MAX];

	if (number && packet->qkey != (number == 1 ? LAB_QKEY_GSI : qp->qkey)) {
		lab_count_violation(&port->qkey_violations);
		lab_hca_drop(hca, LAB_DROP_QKEY);
		return;
	}
	if (packet->payload_len > (number < 2 ? LAB_MAD_LEN : lab_mtu_bytes(qp->mtu))) {
		lab_hca_drop(hca, LAB_DROP_TOO_LONG);
		return;
	}
	deliver_held(qp);
	if (qp->state == LAB_QP_ERROR || (!qp->held.first && deliver(port, qp, packet)))
		return;
	hold_or_drop(port, qp, bytes, lab_packet_build(packet, bytes));
}

void lab_multicast_receive(struct lab_hca_port *port, uint32_t local_qpn,
			   const struct lab_packet *packet)
{
	struct lab_hca *hca = port->hca;
	struct lab_group_member members[LAB_GROUP_MAX_MEMBERS];
	size_t count = hca->ops.list_group(hca, packet->grh.dgid, members);
	bool heard = false;

	for (size_t i = 0; i < count; i++) {
		struct lab_qp *qp = members[i].qp;

		if (qp->transport != LAB_TRANSPORT_UD || qp->wire_number < 2 ||
		    qp->port != port->number || qp->state < LAB_QP_RTR || qp->state == LAB_QP_ERROR)
			continue;
		if (members[i].lid && members[i].lid != packet->dlid)
			continue;
		heard = true;
		if (qp->number != local_qpn || !members[i].blocks_loopback)
			lab_datagram_receive(port, qp, packet);
	}
	if (!heard && !local_qpn)
		lab_hca_drop(hca, LAB_DROP_NO_GROUP);
}
