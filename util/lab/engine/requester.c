/* The sending half of a connected QP: segmentation, acknowledgements and retries (IBA 9.7). */
#include "engine/card.h"

enum {
	WINDOW_PACKETS = 1024,
	ACK_EVERY = 64,
	RNR_FOR_EVER = 7,
	ATOMIC_BYTES = 8,
};

void lab_requester_start(struct lab_qp *qp, uint32_t psn)
{
	qp->requester = (struct lab_requester){
		.unacked_psn = psn,
		.send_psn = psn,
		.sent_psn = psn,
		.posted_psn = psn,
		.retries_left = qp->retry_count,
		.rnr_retries_left = qp->rnr_retry,
	};
}

void lab_requester_number(struct lab_qp *qp, struct lab_send *send)
{
	bool atomic = send->opcode > LAB_WQE_READ;

	if (!send->syndrome &&
	    (atomic ? send->len != ATOMIC_BYTES : send->len > UINT64_C(1) << qp->log_max_message))
		send->syndrome = LAB_SYNDROME_LENGTH;
	send->first_psn = qp->requester.posted_psn;
	if (!send->syndrome && send->opcode != LAB_WQE_NOP)
		qp->requester.posted_psn += lab_qp_packets(qp, send->len);
	send->end_psn = qp->requester.posted_psn;
}

/* Sends and writes each have six opcodes in one order: first, middle, two lasts, two onlys. */
static uint8_t data_opcode(const struct lab_send *send, bool first, bool last)
{
	bool write = send->opcode == LAB_WQE_WRITE || send->opcode == LAB_WQE_WRITE_IMMEDIATE;
	bool immediate =
		send->opcode == LAB_WQE_SEND_IMMEDIATE || send->opcode == LAB_WQE_WRITE_IMMEDIATE;
	uint8_t position = first ? LAB_OP_SEND_FIRST : LAB_OP_SEND_MIDDLE;

	if (last)
		position = (first ? LAB_OP_SEND_ONLY : LAB_OP_SEND_LAST) + immediate;
	return position + (write ? LAB_OP_WRITE_FIRST : 0);
}

static void send_packet(struct lab_hca *hca, struct lab_qp *qp, struct lab_send *send)
{
	struct lab_requester *requester = &qp->requester;
	uint64_t offset = (requester->send_psn - send->first_psn) * lab_mtu_bytes(qp->mtu);
	bool last = requester->send_psn + 1 == send->end_psn,
	     reliable = qp->transport == LAB_TRANSPORT_RC;
	uint8_t bytes[LAB_PACKET_MAX];
	struct lab_packet packet;

	lab_path_address(hca, qp, &qp->path, &packet);
	packet.psn = requester->send_psn & LAB_MASK24;
	packet.address = send->remote_address + offset;
	packet.rkey = send->remote_key;
	packet.dma_len = (uint32_t)(send->len - offset);
	if (send->opcode == LAB_WQE_READ) {
		packet.opcode = LAB_OP_READ_REQUEST;
	} else if (lab_send_awaits_data(send)) {
		packet.opcode =
			send->opcode == LAB_WQE_FETCH_ADD ? LAB_OP_FETCH_ADD : LAB_OP_COMPARE_SWAP;
		packet.swap_add = send->swap_add;
		packet.compare = send->compare;
	} else {
		packet.opcode =
			data_opcode(send, !offset, last) | (reliable ? LAB_OP_RC : LAB_OP_UC);
		packet.immediate = send->immediate;
		packet.solicited = last && send->solicited;
		packet.ack_request = reliable && (last || packet.psn % ACK_EVERY == 0);
		packet.payload = bytes + lab_packet_header_len(&packet);
		packet.payload_len = lab_least(lab_mtu_bytes(qp->mtu), send->len - offset);
		if (!lab_send_copy(hca, qp, send, offset, bytes + lab_packet_header_len(&packet),
				   packet.payload_len, LAB_READ)) {
			send->syndrome = LAB_SYNDROME_PROTECTION;
			return;
		}
	}
	requester->send_psn = lab_send_awaits_data(send) ? send->end_psn : requester->send_psn + 1;
	requester->sent_psn = lab_most(requester->sent_psn, requester->send_psn);
	if (!reliable)
		requester->unacked_psn = requester->send_psn;
	lab_hca_port_transmit(lab_qp_port(hca, qp), qp->number, bytes,
			      lab_packet_build(&packet, bytes));
}

static void transmit(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_requester *requester = &qp->requester;
	unsigned int reads = 0;

	for (struct lab_send *send = qp->first_send; send && !send->syndrome; send = send->next) {
		if (qp->state == LAB_QP_SQD && send->first_psn >= requester->sent_psn)
			return;
		if (requester->send_psn < send->end_psn &&
		    ((send->fence && reads) ||
		     (lab_send_awaits_data(send) && reads >> qp->log_reads_out)))
			return;
		while (requester->send_psn < send->end_psn) {
			if (requester->send_psn - requester->unacked_psn >= WINDOW_PACKETS)
				return;
			send_packet(hca, qp, send);
			if (send->syndrome)
				return;
		}
		reads += lab_send_awaits_data(send);
	}
}

/* An error found while sending is reported in its turn, once all before it has completed. */
static void retire(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_send *send;

	while (lab_qp_is_sending(qp) && (send = qp->first_send) &&
	       (send->syndrome || send->end_psn <= qp->requester.unacked_psn))
		lab_sq_complete(hca, qp, send->syndrome);
}

static void go_back(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_requester *requester = &qp->requester;

	requester->timer = LAB_TIMER_OFF;
	if (!requester->retries_left) {
		lab_sq_complete(hca, qp, LAB_SYNDROME_RETRIES);
		return;
	}
	requester->retries_left--;
	requester->send_psn = requester->unacked_psn;
	requester->resent = true;
}

static uint64_t ack_timeout(const struct lab_qp *qp)
{
	return UINT64_C(4096) << qp->ack_timeout;
}

static void run_timer(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_requester *requester = &qp->requester;

	if (requester->timer == LAB_TIMER_RNR_WANTED) {
		requester->timer = LAB_TIMER_RNR;
		requester->deadline = hca->now + requester->rnr_delay;
	}
	if (!requester->timer || requester->deadline > hca->now)
		return;
	if (requester->timer == LAB_TIMER_RNR) {
		requester->timer = LAB_TIMER_OFF;
	} else if (requester->timer == LAB_TIMER_ACK) {
		/* If the whole lab was held up, the peer has not had its turn to answer yet. */
		requester->timer = LAB_TIMER_ACK_GRACE;
		requester->deadline = hca->now + ack_timeout(qp) / 4;
	} else {
		go_back(hca, qp);
	}
}

void lab_requester_run(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_requester *requester = &qp->requester;

	run_timer(hca, qp);
	if (lab_qp_is_sending(qp) && requester->timer != LAB_TIMER_RNR)
		transmit(hca, qp);
	retire(hca, qp);
	if (!lab_qp_is_sending(qp))
		return;
	if (!requester->timer && qp->ack_timeout && requester->unacked_psn < requester->sent_psn) {
		requester->timer = LAB_TIMER_ACK;
		requester->deadline = hca->now + ack_timeout(qp);
	}
	if (requester->timer)
		lab_hca_due(hca, requester->deadline);
}

static void advance(struct lab_hca *hca, struct lab_qp *qp, uint64_t psn)
{
	struct lab_requester *requester = &qp->requester;

	if (psn > requester->unacked_psn) {
		requester->unacked_psn = psn;
		requester->send_psn = lab_most(requester->send_psn, psn);
		requester->retries_left = qp->retry_count;
		requester->rnr_retries_left = qp->rnr_retry;
		requester->resent = false;
		requester->timer = LAB_TIMER_OFF;
	}
	retire(hca, qp);
}

/* Everything below psn has arrived. Returns false if that skips data that we have not had. */
static bool acknowledge(struct lab_hca *hca, struct lab_qp *qp, uint64_t psn)
{
	const struct lab_send *read = qp->first_send;

	while (read && !lab_send_awaits_data(read))
		read = read->next;
	advance(hca, qp, read ? lab_least(psn, read->first_psn) : psn);
	if (!lab_qp_is_sending(qp))
		return false;
	if (qp->requester.unacked_psn < psn && !qp->requester.resent)
		go_back(hca, qp);
	return qp->requester.unacked_psn == psn;
}

/* IBA table 45: from 0.01 ms, in steps that alternate between 3/2 and 4/3. Code 0 is 655.36 ms. */
static uint64_t rnr_delay(unsigned int code)
{
	if (code == 1)
		return 10 * LAB_US;
	if (!code)
		code = 32;
	return (code % 2 ? 30 : 20) * LAB_US << (code / 2 - 1);
}

static void take_nak(struct lab_hca *hca, struct lab_qp *qp, uint8_t syndrome)
{
	struct lab_requester *requester = &qp->requester;

	if (syndrome == LAB_AETH_NAK_SEQUENCE) {
		go_back(hca, qp);
	} else if ((syndrome & LAB_AETH_KIND_MASK) != LAB_AETH_RNR) {
		lab_sq_complete(hca, qp,
				syndrome == LAB_AETH_NAK_INVALID  ? LAB_SYNDROME_REMOTE_INVALID
				: syndrome == LAB_AETH_NAK_ACCESS ? LAB_SYNDROME_REMOTE_ACCESS
								  : LAB_SYNDROME_REMOTE_OPERATION);
	} else if (!requester->rnr_retries_left) {
		lab_sq_complete(hca, qp, LAB_SYNDROME_RNR_RETRIES);
	} else {
		requester->rnr_retries_left -= qp->rnr_retry != RNR_FOR_EVER;
		requester->send_psn = requester->unacked_psn;
		requester->timer = LAB_TIMER_RNR_WANTED;
		requester->rnr_delay = rnr_delay(syndrome & 0x1f);
	}
}

static void take_data(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet,
		      uint64_t psn)
{
	const struct lab_send *send = qp->first_send;
	uint64_t offset = (psn - send->first_psn) * lab_mtu_bytes(qp->mtu),
		 original = packet->original;
	bool atomic = packet->opcode == LAB_OP_ATOMIC_ACKNOWLEDGE;
	size_t len = atomic ? sizeof(original) : packet->payload_len;

	if (!lab_send_awaits_data(send) || atomic != (send->opcode != LAB_WQE_READ) ||
	    len != lab_least(lab_mtu_bytes(qp->mtu), send->len - offset))
		lab_sq_complete(hca, qp, LAB_SYNDROME_BAD_RESPONSE);
	else if (!lab_send_copy(hca, qp, send, offset, atomic ? &original : (void *)packet->payload,
				len, LAB_WRITE))
		lab_sq_complete(hca, qp, LAB_SYNDROME_PROTECTION);
	else
		advance(hca, qp, psn + 1);
}

void lab_requester_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet)
{
	const struct lab_requester *requester = &qp->requester;
	uint64_t psn =
		requester->unacked_psn + ((packet->psn - requester->unacked_psn) & LAB_MASK24);
	bool plain = packet->opcode == LAB_OP_ACKNOWLEDGE;
	bool positive = plain && (packet->syndrome & LAB_AETH_KIND_MASK) == LAB_AETH_ACK;

	if (!lab_qp_is_sending(qp) || psn >= requester->sent_psn)
		return; /* a repeat of something that was already answered */
	lab_hca_wake(hca);
	if (!acknowledge(hca, qp, psn + positive) || positive)
		return;
	if (plain)
		take_nak(hca, qp, packet->syndrome);
	else
		take_data(hca, qp, packet, psn);
}
