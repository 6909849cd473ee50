/* The receiving half of a connected QP: sequence checks, placement and responses (IBA 9.7.4). */
#include "engine/card.h"

enum {
	ACK = LAB_AETH_ACK | LAB_AETH_NO_CREDITS,
	HALF_PSN_SPACE = 1 << 23,
	ATOMIC_BYTES = 8,
};

/* A response that the next run will send. */
struct lab_response {
	struct lab_response *next;
	uint8_t opcode, syndrome;
	uint32_t psn, msn;
	struct lab_segment source; /* of a read */
	uint64_t original;	   /* of an atomic operation */
};

static struct lab_response *respond(struct lab_hca *hca, struct lab_qp *qp, uint8_t opcode,
				    uint8_t syndrome, uint32_t psn)
{
	struct lab_responder *responder = &qp->responder;
	struct lab_response *response = responder->last;

	/* An ACK that has not left yet is covered by whatever follows it. */
	if (!response || response->opcode != LAB_OP_ACKNOWLEDGE || response->syndrome != ACK ||
	    opcode != LAB_OP_ACKNOWLEDGE) {
		response = lab_hca_alloc(sizeof(*response));
		*(responder->last ? &responder->last->next : &responder->first) = response;
		responder->last = response;
	}
	*response = (struct lab_response){ .opcode = opcode,
					   .syndrome = syndrome,
					   .psn = psn & LAB_MASK24,
					   .msn = responder->msn };
	lab_hca_wake(hca);
	return response;
}

static void acknowledge(struct lab_hca *hca, struct lab_qp *qp, uint8_t syndrome, uint32_t psn)
{
	if (qp->transport == LAB_TRANSPORT_RC)
		respond(hca, qp, LAB_OP_ACKNOWLEDGE, syndrome, psn);
}

static uint8_t read_opcode(bool first, bool last)
{
	if (first)
		return last ? LAB_OP_READ_RESPONSE_ONLY : LAB_OP_READ_RESPONSE_FIRST;
	return last ? LAB_OP_READ_RESPONSE_LAST : LAB_OP_READ_RESPONSE_MIDDLE;
}

static void send_response(struct lab_hca *hca, struct lab_qp *qp,
			  const struct lab_response *response)
{
	uint64_t count = lab_qp_packets(qp, response->source.len), mtu = lab_mtu_bytes(qp->mtu);
	uint8_t bytes[LAB_PACKET_MAX];
	struct lab_packet packet;

	lab_path_address(hca, qp, &qp->path, &packet);
	packet.opcode = response->opcode;
	packet.syndrome = response->syndrome;
	packet.msn = response->msn;
	packet.original = response->original;
	for (uint64_t i = 0; i < count; i++) {
		struct lab_segment part = response->source;
		uint8_t *payload;

		if (response->opcode == LAB_OP_READ_RESPONSE_ONLY)
			packet.opcode = read_opcode(i == 0, i + 1 == count);
		payload = bytes + lab_packet_header_len(&packet);
		part.address += i * mtu;
		part.len = (uint32_t)lab_least(mtu, part.len - i * mtu);
		if (!hca->ops.copy(hca, &part, qp->pd, LAB_REMOTE_READ, payload))
			return; /* the region has gone since; the retry will be refused */
		hca->stats.remote_read_bytes += part.len;
		packet.psn = (response->psn + i) & LAB_MASK24;
		packet.payload = payload;
		packet.payload_len = part.len;
		lab_hca_port_transmit(lab_qp_port(hca, qp), qp->number, bytes,
				      lab_packet_build(&packet, bytes));
	}
}

void lab_responder_run(struct lab_hca *hca, struct lab_qp *qp)
{
	for (struct lab_response *response = qp->responder.first; response;
	     response = response->next)
		send_response(hca, qp, response);
	lab_responder_free(&qp->responder);
}

void lab_responder_free(struct lab_responder *responder)
{
	while (responder->first) {
		struct lab_response *response = responder->first;

		responder->first = response->next;
		free(response);
	}
	responder->last = NULL;
	responder->unanswered = 0;
}

/* A request that cannot be carried out ends a reliable connection, and is merely lost on UC. */
static bool refuse(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet,
		   uint8_t nak)
{
	qp->responder.place = LAB_BETWEEN_MESSAGES;
	if (qp->transport != LAB_TRANSPORT_RC) {
		lab_hca_drop(hca, LAB_DROP_SEQUENCE);
		return false;
	}
	acknowledge(hca, qp, nak, packet->psn);
	hca->ops.qp_event(
		hca, qp, nak == LAB_AETH_NAK_ACCESS ? LAB_QP_ACCESS_ERROR : LAB_QP_INVALID_REQUEST);
	lab_qp_enter_error(hca, qp);
	return false;
}

static bool take_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_responder *responder = &qp->responder;

	if (!responder->holds_receive)
		responder->holds_receive = hca->ops.take_receive(hca, qp, &responder->receive);
	if (responder->holds_receive)
		return true;
	lab_hca_drop(hca, LAB_DROP_NO_BUFFER);
	acknowledge(hca, qp, LAB_AETH_RNR | qp->rnr_timer, packet->psn);
	responder->nak_sent = true;
	return false;
}

static void complete_receive(struct lab_hca *hca, struct lab_qp *qp,
			     const struct lab_packet *packet)
{
	struct lab_completion completion = { .qp = qp,
					     .id = qp->responder.receive.id,
					     .len = qp->responder.received,
					     .packet = packet };

	qp->responder.holds_receive = false;
	hca->ops.complete(hca, &completion);
}

static bool place_send(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_responder *responder = &qp->responder;
	const struct lab_receive *receive = &responder->receive;
	bool fits;

	if (!take_receive(hca, qp, packet))
		return false;
	fits = responder->received + packet->payload_len <= receive->capacity;
	if (fits && lab_receive_write(hca, receive, responder->received, packet->payload,
				      packet->payload_len))
		return true;
	acknowledge(hca, qp, fits ? LAB_AETH_NAK_OPERATION : LAB_AETH_NAK_INVALID, packet->psn);
	lab_qp_fail_receive(hca, qp, receive, fits ? LAB_SYNDROME_PROTECTION : LAB_SYNDROME_LENGTH);
	return false;
}

/* The key is not looked at if the QP does not take such requests at all. */
static bool admit(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet,
		  const struct lab_segment *segment, enum lab_access access)
{
	if ((qp->grants & access) && hca->ops.allows(hca, segment, qp->pd, access))
		return true;
	hca->stats.remote_refusals++;
	return refuse(hca, qp, packet,
		      qp->grants & access ? LAB_AETH_NAK_ACCESS : LAB_AETH_NAK_INVALID);
}

static bool place_write(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet,
			bool first, bool last)
{
	struct lab_segment *target = &qp->responder.target, part;

	if (first) {
		*target = (struct lab_segment){ packet->address, packet->rkey, packet->dma_len,
						NULL };
		if (!admit(hca, qp, packet, target, LAB_REMOTE_WRITE))
			return false;
	}
	if (last ? packet->payload_len != target->len : packet->payload_len >= target->len)
		return refuse(hca, qp, packet, LAB_AETH_NAK_INVALID);
	if (lab_opcode_has_immediate(packet->opcode) && !take_receive(hca, qp, packet))
		return false;
	part = *target;
	part.len = (uint32_t)packet->payload_len;
	/* The region may have been withdrawn since the first packet. */
	if (!hca->ops.copy(hca, &part, qp->pd, LAB_REMOTE_WRITE, (void *)packet->payload)) {
		hca->stats.remote_refusals++;
		return refuse(hca, qp, packet, LAB_AETH_NAK_ACCESS);
	}
	hca->stats.remote_write_bytes += part.len;
	target->address += part.len;
	target->len -= part.len;
	return true;
}

static bool take_data(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_responder *responder = &qp->responder;
	uint8_t operation = packet->opcode & LAB_OP_OPERATION_MASK,
		position = operation % LAB_OP_WRITE_FIRST;
	bool write = operation >= LAB_OP_WRITE_FIRST, last = position >= LAB_OP_SEND_LAST;
	bool first = position == LAB_OP_SEND_FIRST || position >= LAB_OP_SEND_ONLY;
	unsigned int inside = write ? LAB_IN_WRITE : LAB_IN_SEND;
	size_t mtu = lab_mtu_bytes(qp->mtu);

	if (first && qp->transport == LAB_TRANSPORT_UC)
		responder->place = LAB_BETWEEN_MESSAGES;
	if (responder->place != (first ? LAB_BETWEEN_MESSAGES : inside) ||
	    (last ? packet->payload_len > mtu : packet->payload_len != mtu))
		return refuse(hca, qp, packet, LAB_AETH_NAK_INVALID);
	if (first)
		responder->received = 0;
	if (write ? !place_write(hca, qp, packet, first, last) : !place_send(hca, qp, packet))
		return false;
	responder->received += (uint32_t)packet->payload_len;
	responder->place = last ? LAB_BETWEEN_MESSAGES : inside;
	responder->msn += last;
	if (last && (!write || lab_opcode_has_immediate(packet->opcode)))
		complete_receive(hca, qp, packet);
	if (packet->ack_request)
		acknowledge(hca, qp, ACK, packet->psn);
	return true;
}

static bool take_read(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_segment source = { packet->address, packet->rkey, packet->dma_len, NULL };

	if (!admit(hca, qp, packet, &source, LAB_REMOTE_READ))
		return false;
	respond(hca, qp, LAB_OP_READ_RESPONSE_ONLY, ACK, packet->psn)->source = source;
	return true;
}

/* An atomic operation must not happen twice, so a repeated request gets the remembered answer. */
static void answer_atomic(struct lab_hca *hca, struct lab_qp *qp, uint32_t psn)
{
	const struct lab_responder *responder = &qp->responder;

	for (size_t i = 0; i < LAB_COUNT(responder->atomics); i++)
		if (responder->atomics[i].valid && responder->atomics[i].psn == psn)
			respond(hca, qp, LAB_OP_ATOMIC_ACKNOWLEDGE, ACK, psn)->original =
				responder->atomics[i].original;
}

static bool take_atomic(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_segment target = { packet->address, packet->rkey, ATOMIC_BYTES, NULL };
	struct lab_responder *responder = &qp->responder;
	size_t slot = responder->msn % LAB_COUNT(responder->atomics);
	uint64_t value;

	if (packet->address % ATOMIC_BYTES)
		return refuse(hca, qp, packet, LAB_AETH_NAK_INVALID);
	if (!admit(hca, qp, packet, &target, LAB_REMOTE_ATOMIC))
		return false;
	if (!hca->ops.copy(hca, &target, qp->pd, LAB_LOCAL_READ, &value))
		return refuse(hca, qp, packet, LAB_AETH_NAK_ACCESS);
	responder->atomics[slot].valid = true;
	responder->atomics[slot].psn = packet->psn;
	responder->atomics[slot].original = value;
	if (packet->opcode == LAB_OP_FETCH_ADD)
		value += packet->swap_add;
	else if (value == packet->compare)
		value = packet->swap_add;
	hca->ops.copy(hca, &target, qp->pd, LAB_REMOTE_ATOMIC, &value);
	answer_atomic(hca, qp, packet->psn);
	return true;
}

static void take_out_of_turn(struct lab_hca *hca, struct lab_qp *qp,
			     const struct lab_packet *packet)
{
	struct lab_responder *responder = &qp->responder;

	lab_hca_drop(hca, LAB_DROP_SEQUENCE);
	if (((packet->psn - responder->expected_psn) & LAB_MASK24) < HALF_PSN_SPACE) {
		if (!responder->nak_sent)
			acknowledge(hca, qp, LAB_AETH_NAK_SEQUENCE, responder->expected_psn);
		responder->nak_sent = true;
	} else if (packet->opcode == LAB_OP_READ_REQUEST) {
		take_read(hca, qp, packet);
	} else if (packet->opcode >= LAB_OP_COMPARE_SWAP) {
		answer_atomic(hca, qp, packet->psn);
	} else if (packet->ack_request) {
		acknowledge(hca, qp, ACK, responder->expected_psn - 1);
	}
}

void lab_responder_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	struct lab_responder *responder = &qp->responder;
	bool read = packet->opcode == LAB_OP_READ_REQUEST, taken;

	if (qp->state == LAB_QP_RTR && !responder->established)
		hca->ops.qp_event(hca, qp, LAB_QP_ESTABLISHED);
	responder->established = true;
	if (packet->psn != responder->expected_psn) {
		if (qp->transport == LAB_TRANSPORT_RC) {
			take_out_of_turn(hca, qp, packet);
			return;
		}
		responder->place = LAB_BETWEEN_MESSAGES;
	}
	responder->nak_sent = false;
	if ((packet->opcode & LAB_OP_OPERATION_MASK) < LAB_OP_READ_REQUEST) {
		taken = take_data(hca, qp, packet);
	} else if (responder->place != LAB_BETWEEN_MESSAGES ||
		   responder->unanswered >> qp->log_reads_in) {
		taken = refuse(hca, qp, packet, LAB_AETH_NAK_INVALID);
	} else {
		responder->msn++;
		responder->unanswered++;
		taken = read ? take_read(hca, qp, packet) : take_atomic(hca, qp, packet);
	}
	if (taken)
		responder->expected_psn =
			(packet->psn + (read ? lab_qp_packets(qp, packet->dma_len) : 1)) &
			LAB_MASK24;
}
