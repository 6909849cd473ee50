/* Queue pairs, each with a CQ of its own, in the formats of all three chips. */
#include "model/jig.h"

enum {
	LOG_SQ_SIZE = 6,
	SQ_SIZE = 1 << LOG_SQ_SIZE,
	SQ_STRIDE = 128,
	LOG_RQ_SIZE = 6,
	RQ_SIZE = 1 << LOG_RQ_SIZE,
	RQ_STRIDE = 64,
	FIRST_PSN = 0xfffffd, /* so that every test crosses the wrap */
	TOP_RECORDS = 256,
};

static uint8_t *send_wqe(const struct jig_qp *qp, uint32_t counter)
{
	return qp->sq + (size_t)counter % SQ_SIZE * SQ_STRIDE;
}

static uint8_t *receive_wqe(const struct jig_qp *qp, uint32_t counter)
{
	return qp->rq + (size_t)counter % RQ_SIZE * RQ_STRIDE;
}

static uint32_t low(const struct jig_qp *qp, const uint8_t *memory)
{
	return (uint32_t)jig_bus(qp->jig, memory);
}

static uint8_t *record(struct jig *jig, uint32_t index, uint32_t kind, uint32_t number)
{
	uint8_t *memory =
		jig->arbel ? jig->icm + JIG_RECORDS + (size_t)8 * index : jig_alloc(jig, 8, true);

	lab_put64(memory, jig->arbel ? number << 8 | kind << 5 : 0);
	return memory;
}

static void create_cq(struct jig_qp *qp, uint32_t index)
{
	struct jig *jig = qp->jig;
	uint8_t *box = jig->box;

	qp->cq = jig_alloc(jig, LAB_PAGE, jig->hermon);
	if (jig->arbel && !index)
		record(jig, JIG_SEPARATOR, 7, 0);
	qp->cq_record = record(jig, TOP_RECORDS + 2 * index, 1, qp->cqn);
	lab_put32(box + 0x0c, 5 << 24 | jig->uar);
	lab_put32(box + 0x14, JIG_EQN);
	if (jig->hermon) {
		lab_put32(box + 0x1c, jig_mtt(jig, qp->cq));
		lab_put64(box + 0x38, jig_bus(jig, qp->cq_record));
	} else {
		lab_put64(box + 0x04, jig_bus(jig, qp->cq));
		lab_put32(box + 0x18, JIG_PD);
		lab_put32(box + 0x1c, jig->key);
		lab_put32(box + 0x34, TOP_RECORDS + 2 * index);
		lab_put32(box + 0x38, 2 * index);
	}
	jig_mail(jig, SW2HW_CQ, 0, qp->cqn);
}

static void prepare_rings(struct jig_qp *qp)
{
	qp->sq = jig_alloc(qp->jig, SQ_SIZE * SQ_STRIDE + RQ_SIZE * RQ_STRIDE, true);
	qp->rq = qp->sq + (size_t)SQ_SIZE * SQ_STRIDE;
	if (qp->jig->hermon) {
		memset(qp->sq, 0xff, (size_t)SQ_SIZE * SQ_STRIDE);
		return;
	}
	for (uint32_t i = 0; i < RQ_SIZE; i++) {
		lab_put32(receive_wqe(qp, i), low(qp, receive_wqe(qp, i + 1)) | qp->jig->tavor);
		lab_put32(receive_wqe(qp, i) + 4, 0x80 | 2);
	}
}

struct jig_qp jig_create_qp(struct jig *jig, enum jig_transport transport)
{
	uint32_t index = jig->queues++;
	struct jig_qp qp = {
		.jig = jig, .transport = transport, .qpn = 0xab0010 + index, .cqn = 2 + index
	};
	uint8_t *context = jig->box + 8;

	if (transport == JIG_MLX) {
		qp.qpn = JIG_SPECIAL_QPN;
		jig_command(jig, CONF_SPECIAL_QP, 0, JIG_SPECIAL_QPN, 0, 0);
	}
	create_cq(&qp, index);
	prepare_rings(&qp);
	qp.sq_record = record(jig, 2 * index + 1, 3, qp.qpn);
	qp.rq_record = record(jig, TOP_RECORDS + 2 * index + 1, 4, qp.qpn);
	lab_put32(context, (transport & 7) << 16 | 3 << 11);
	lab_put32(context + 0x08, LOG_RQ_SIZE << 19 | 2 << 16 | LOG_SQ_SIZE << 11 | 3 << 8);
	lab_put32(context + 0x0c, jig->uar);
	lab_put32(context + 0x7c, qp.cqn);
	lab_put32(context + 0x90, transport == JIG_RC ? 0xe000 : 0); /* remote rights */
	lab_put32(context + 0x9c, qp.cqn);
	lab_put32(context + 0xa8, JIG_QKEY);
	if (jig->hermon) {
		lab_put32(context + 0x04, JIG_PD);
		lab_put64(context + 0xa0, jig_bus(jig, qp.rq_record));
		lab_put32(context + 0xcc, jig_mtt(jig, qp.sq));
	} else {
		lab_put32(context + 0x20, 1 << 24);
		lab_put32(context + 0x64, JIG_PD);
		lab_put32(context + 0x68, JIG_RAM >> 32);
		lab_put32(context + 0x6c, jig->key);
		lab_put32(context + 0x70, 0xe000); /* may read, write and do atomics */
		lab_put32(context + 0x80, low(&qp, qp.sq));
		lab_put32(context + 0x84, 2 * index + 1);
		lab_put32(context + 0xa0, low(&qp, qp.rq));
		lab_put32(context + 0xa4, TOP_RECORDS + 2 * index + 1);
	}
	jig_mail(jig, RST2INIT, 0, qp.qpn);
	return qp;
}

/* MTU 1024; an ACK timeout of 1 ms with 2 retries; an RNR delay of 0.64 ms with 3. */
void jig_ready(struct jig_qp *qp)
{
	struct jig *jig = qp->jig;
	uint8_t *context = jig->box + 8, *path = context + (jig->hermon ? 0x18 : 0x20);

	lab_put32(context + 0x08, (qp->transport == JIG_UD ? 4u : 3u) << 29 | 31 << 24);
	if (qp->transport == JIG_ETHERNET)
		context[0x08] = 0xff;
	lab_put32(context + 0x14, qp->qpn);
	lab_put32(path + 0x04, 3 - lab_hca_port_status(jig->hca, 1).lid);
	lab_put32(context + 0x94, 12 << 24 | FIRST_PSN);
	if (jig->hermon)
		context[0x38] = qp->transport == JIG_MLX ? 0x3f : 0x83;
	else
		lab_put32(context + 0x98, (uint32_t)jig->tables + JIG_RDB);
	jig_mail(jig, INIT2RTR, 0, qp->qpn);

	lab_put32(path + 0x04, jig->hermon ? 0 : 3u << 29);
	lab_put32(path + 0x08, 8 << 27);
	lab_put32(context + 0x70, 2 << 16 | (jig->hermon ? 3 << 13 : 0));
	lab_put32(context + 0x78, FIRST_PSN);
	jig_mail(jig, RTR2RTS, 0, qp->qpn);
}

struct jig_qp jig_ready_qp(struct jig *jig, enum jig_transport transport)
{
	struct jig_qp qp = jig_create_qp(jig, transport);

	jig_ready(&qp);
	return qp;
}

struct jig_qp jig_open_ethernet(struct jig *jig)
{
	struct jig_qp qp = jig_ready_qp(jig, JIG_ETHERNET);

	lab_put32(jig->box, 7);
	lab_put32(jig->box + 0x04, 1518);
	lab_put32(jig->box + 0x08, 1u << 31);
	jig_mail(jig, SET_PORT, 1, 1);
	lab_put32(jig->box, qp.qpn);
	lab_put32(jig->box + 0x14, 1u << 31 | qp.qpn);
	lab_put32(jig->box + 0x18, 2u << 30 | qp.qpn);
	jig_mail(jig, SET_PORT, 1, 0x101);
	jig_command(jig, INIT_PORT, 0, 1, 0, 0);
	jig_run(jig, 10 * JIG_MS);
	return qp;
}

static uint8_t *write_pointer(struct jig *jig, uint8_t *at, const uint8_t *data, uint32_t len)
{
	lab_put32(at, len);
	lab_put32(at + 4, jig->key);
	lab_put64(at + 8, data ? jig_bus(jig, data) : 0);
	return at + 16;
}

static uint8_t *write_ud_segment(struct jig *jig, uint8_t *at, const struct jig_send *send)
{
	uint8_t *vector = jig->tavor ? jig_alloc(jig, 32, true) : at;

	lab_put32(vector, 1 << 24 | JIG_PD);
	lab_put32(vector + 0x04, (send->dgid ? 1 << 23 : 0) | send->dlid);
	lab_put32(vector + 0x1c, 2);
	if (send->dgid)
		memcpy(vector + 0x10, send->dgid, LAB_GID_LEN);
	if (jig->tavor)
		write_pointer(jig, at, vector, 0);
	lab_put32(at + 0x20, send->dest_qpn);
	lab_put32(at + 0x24, JIG_QKEY);
	return at + 48;
}

static void barrier(struct jig *jig)
{
	if (jig->barriers)
		lab_hca_write_barrier(jig->hca);
}

uint8_t *jig_write_send(struct jig_qp *qp, struct jig_send send)
{
	struct jig *jig = qp->jig;
	uint8_t *wqe = send_wqe(qp, qp->sends), *before = send_wqe(qp, qp->sends - 1),
		*at = wqe + 16;
	uint8_t opcode = send.opcode ? send.opcode : 0x0a, size;
	bool mlx = qp->transport == JIG_MLX, first = qp->sends == qp->rung;

	memset(wqe + 4, 0, 60); /* not the owner bit */
	if (!jig->hermon)
		lab_put32(wqe, 0);
	lab_put32(wqe + 0x08, send.flags | (jig->hermon ? 0xc : 0x8 | !mlx));
	lab_put32(wqe + 0x0c, mlx ? (uint32_t)send.dlid << 16 : send.immediate);
	if (qp->transport == JIG_UD)
		at = write_ud_segment(jig, at, &send);
	if (send.remote) {
		lab_put64(at, jig_bus(jig->peer, send.remote));
		lab_put32(at + 8, jig->peer->key);
		at += 16;
	}
	if (opcode > 0x10) {
		lab_put64(at, send.swap_add);
		lab_put64(at + 8, send.compare);
		at += 16;
	}
	size = (uint8_t)((write_pointer(jig, at, send.data, send.len) - wqe) / 16);
	if (jig->hermon) {
		lab_put32(wqe + 4, size);
		barrier(jig);
		lab_put32(wqe, (qp->sends & SQ_SIZE ? 1u << 31 : 0) | opcode);
		lab_put32(send_wqe(qp, qp->sends + 17) + 64, UINT32_MAX);
	} else {
		lab_put32(before, low(qp, wqe) | opcode);
		barrier(jig);
		lab_put32(before + 4, (first || jig->arbel ? 0x80 : 0) | size);
	}
	if (first) {
		qp->first_opcode = opcode;
		qp->first_size = size;
	}
	lab_put32(qp->sq_record, ++qp->sends & 0xffff);
	return wqe;
}

void jig_ring(struct jig_qp *qp)
{
	struct jig *jig = qp->jig;
	uint32_t which = jig->tavor ? low(qp, send_wqe(qp, qp->rung))
				    : (qp->sends - qp->rung) << 24 | (qp->rung & 0xffff) << 8;

	if (jig->hermon)
		jig_write(jig, JIG_BAR2 + (uint64_t)jig->uar * LAB_PAGE + 0x14, qp->qpn << 8);
	else
		jig_doorbell(jig, 0x10, which | qp->first_opcode, qp->qpn << 8 | qp->first_size);
	qp->rung = qp->sends;
}

void jig_send(struct jig_qp *qp, struct jig_send send)
{
	jig_write_send(qp, send);
	jig_ring(qp);
	jig_run(qp->jig, JIG_MS / 10);
}

uint8_t *jig_post_receive(struct jig_qp *qp, uint32_t len)
{
	struct jig *jig = qp->jig;
	uint8_t *wqe = receive_wqe(qp, qp->receives), *buffer = jig_alloc(jig, len, false);

	lab_put32(write_pointer(jig, wqe + (jig->hermon ? 0 : 16), buffer, len) + 4, 0x100);
	lab_put32(qp->rq_record, ++qp->receives & 0xffff);
	if (jig->tavor)
		jig_doorbell(jig, 0x18, low(qp, wqe) | 2, qp->qpn << 8 | 1);
	return buffer;
}

struct jig_completion jig_poll(struct jig_qp *qp)
{
	struct jig *jig = qp->jig;
	uint8_t *entry = qp->cq + (size_t)qp->completions % JIG_CQ_SIZE * 32;
	struct jig_completion seen = { .len = lab_get32(entry + 0x14) };

	seen.present = lab_bit(entry, 0x1c, 7) == (jig->hermon && (qp->completions & JIG_CQ_SIZE));
	if (!seen.present)
		return seen;
	memcpy(seen.raw, entry, sizeof(seen.raw));
	assert_int_equal(lab_get32(entry) & ~(qp->transport == JIG_ETHERNET ? 1u << 29 : 0),
			 qp->qpn);
	seen.immediate = lab_get32(entry + (jig->hermon ? 0x04 : 0x10));
	if (jig->hermon) {
		seen.is_send = lab_bit(entry, 0x1c, 6);
		seen.syndrome = lab_bits(entry, 0x1c, 4, 0) == 0x1e ? entry[0x1b] : 0;
	} else {
		seen.is_send = entry[0x1c] >= 0xfe ? entry[0x1c] & 1 : lab_bit(entry, 0x1c, 23);
		seen.syndrome = entry[0x1c] >= 0xfe ? entry[0x10] : 0;
		lab_set_bit(entry, 0x1c, 7, true);
	}
	lab_put32(qp->cq_record, ++qp->completions);
	if (jig->tavor)
		jig_doorbell(jig, 0x20, 1 << 24 | qp->cqn, 0);
	return seen;
}

/* The one hash slot holds another group, so this one is only found through the chain. */
void jig_join(struct jig_qp *qp, const uint8_t *gid, uint32_t member_flags)
{
	struct jig *jig = qp->jig;
	const uint32_t index = 9;

	lab_put32(jig->box + 0x04, jig->hermon);
	memcpy(jig->box + 0x10, gid, LAB_GID_LEN);
	lab_put32(jig->box + 0x20, (jig->hermon ? 0 : 1u << 31) | member_flags | qp->qpn);
	jig_mail(jig, WRITE_MGM, 0, index);
	memcpy(jig->box, gid, LAB_GID_LEN);
	jig_mail(jig, MGID_HASH, 0, 0);
	lab_put32(jig->box, index << 6);
	jig->box[0x10] = 0xff;
	jig_mail(jig, WRITE_MGM, 0, jig->result & 0xffff);
}

struct lab_packet jig_datagram(const struct jig_qp *qp, size_t len)
{
	static const uint8_t payload[LAB_PAYLOAD_MAX] = "a datagram";

	return (struct lab_packet){ .dlid = lab_hca_port_status(qp->jig->hca, 1).lid,
				    .slid = 0x99,
				    .opcode = LAB_OP_UD_SEND,
				    .pkey = LAB_PKEY_DEFAULT,
				    .dest_qpn = qp->qpn,
				    .qkey = JIG_QKEY,
				    .src_qpn = 0x4455,
				    .payload = payload,
				    .payload_len = len };
}
