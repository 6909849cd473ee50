/* The fields of a QP context and of an address vector. The chips differ in only a few places. */
#include "hca/card.h"

enum {
	SIZES = 0x08,
	UAR = 0x0c,
	LOCAL_QPN = 0x10,
	REMOTE_QPN = 0x14,
	REQUESTER = 0x70,
	SEND_PSN = 0x78,
	SEND_CQ = 0x7c,
	RESPONDER = 0x90,
	RECEIVE_PSN = 0x94,
	RDB = 0x98,
	RECEIVE_CQ = 0x9c,
	QKEY = 0xa8,
	SRQ = 0xac,
	HERMON_SCHEDULE = 0x38,

	INFINIHOST_RNR_RETRY_BIT = 15,
	HERMON_SCHEDULE_BIT = 16,
	MIGRATED = 3,
};

/* The same three bits stand in the requester's and in the responder's dword. */
static const struct {
	int bit;
	enum lab_qp_fields field;
	enum lab_access access;
} rights[] = {
	{ 15, LAB_FIELD_REMOTE_READ, LAB_REMOTE_READ },
	{ 14, LAB_FIELD_REMOTE_WRITE, LAB_REMOTE_WRITE },
	{ 13, LAB_FIELD_REMOTE_ATOMIC, LAB_REMOTE_ATOMIC },
};

static size_t path_at(const struct lab_hca *hca)
{
	return lab_hca_is(hca, LAB_HERMON) ? 0x18 : 0x20;
}

static size_t pd_at(const struct lab_hca *hca)
{
	return lab_hca_is(hca, LAB_HERMON) ? 0x04 : 0x64;
}

unsigned int lab_qp_optional_fields(const struct lab_hca *hca, uint32_t opt_param_mask)
{
	unsigned int fields = opt_param_mask & 0x7fff;

	if (lab_hca_is(hca, LAB_HERMON))
		return (fields & ~LAB_FIELD_PORT) |
		       (opt_param_mask >> HERMON_SCHEDULE_BIT & 1 ? LAB_FIELD_PORT : 0);
	return (fields & ~LAB_FIELD_RNR_RETRY) |
	       (opt_param_mask >> INFINIHOST_RNR_RETRY_BIT & 1 ? LAB_FIELD_RNR_RETRY : 0);
}

void lab_path_read(const struct lab_hca *hca, const uint8_t *vector, struct lab_path *path)
{
	path->dlid = (uint16_t)lab_bits(vector, 0x04, 15, 0);
	path->path_bits = (uint8_t)lab_bits(vector, 0x04, 22, 16);
	path->global = lab_bit(vector, 0x04, 23);
	path->grh.hop_limit = (uint8_t)lab_bits(vector, 0x08, 7, 0);
	path->rate = (uint8_t)lab_bits(vector, 0x08, 11, 8);
	path->gid_index = (uint8_t)(lab_bits(vector, 0x08, 22, 16) % (1u << hca->config.log_gids));
	path->grh.flow_label = lab_bits(vector, 0x0c, 19, 0);
	path->grh.traffic_class = (uint8_t)lab_bits(vector, 0x0c, 27, 20);
	path->sl = (uint8_t)lab_bits(vector, 0x0c, 31, 28);
	memcpy(path->grh.dgid, vector + 0x10, LAB_GID_LEN);
}

static void write_path(const struct lab_path *path, uint8_t *vector)
{
	lab_put32(vector + 0x04, (uint32_t)path->global << 23 | path->path_bits << 16 | path->dlid);
	lab_put32(vector + 0x08,
		  (uint32_t)path->gid_index << 16 | path->rate << 8 | path->grh.hop_limit);
	lab_put32(vector + 0x0c,
		  (uint32_t)path->sl << 28 | path->grh.traffic_class << 20 | path->grh.flow_label);
	memcpy(vector + 0x10, path->grh.dgid, LAB_GID_LEN);
}

void lab_path_check_rate(struct lab_hca *hca, uint32_t rate)
{
	uint32_t known = hca->config.rate_mask;

	if (!known)
		known = hca->config.kind == LAB_HCA_SINAI ? 0xf : 0x3;
	if (rate && !(known >> rate & 1))
		lab_hca_break(hca, LAB_RULE_STATIC_RATE,
			      "Static rate code %u is not in this card's set, %#x.", rate, known);
}

void lab_path_address(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_path *path,
		      struct lab_packet *packet)
{
	const struct lab_hca_port *port = lab_qp_port(hca, qp);

	*packet = (struct lab_packet){
		.vl = port->sl_to_vl[path->sl / 2] >> (path->sl % 2 ? 0 : 4) & 0xf,
		.sl = path->sl,
		.dlid = path->dlid,
		.slid = port->lid | (path->path_bits & ((1u << port->lmc) - 1)),
		.has_grh = path->global,
		.grh = path->grh,
		.migrated = true,
		.pkey = port->pkeys[qp->pkey_index],
		.dest_qpn = qp->remote_qpn,
	};
	lab_put64(packet->grh.sgid, port->gid_prefix);
	lab_put64(packet->grh.sgid + 8, port->guids[path->gid_index]);
}

static void read_requester_rights(const struct lab_hca *hca, const uint8_t *context,
				  struct lab_qp *qp)
{
	for (size_t i = 0; i < LAB_COUNT(rights); i++)
		if (lab_hca_is(hca, LAB_HERMON) || lab_bit(context, REQUESTER, rights[i].bit))
			qp->may_ask |= rights[i].access;
}

bool lab_qp_read_identity(struct lab_hca *hca, const uint8_t *context, struct lab_qp *qp)
{
	qp->transport = lab_bits(context, 0x00, 19, 16);
	qp->pd = lab_bits(context, pd_at(hca), 23, 0);
	qp->uar = lab_bits(context, UAR, 23, 0);
	qp->rq.number = qp->object.number;
	qp->rq.pd = qp->pd;
	qp->rq.uar = qp->uar;
	qp->send_cq = lab_object_find(hca, LAB_TABLE_CQ, lab_bits(context, SEND_CQ, 23, 0));
	qp->receive_cq = lab_object_find(hca, LAB_TABLE_CQ, lab_bits(context, RECEIVE_CQ, 23, 0));
	if (lab_bit(context, SRQ, 24))
		qp->srq = lab_object_find(hca, LAB_TABLE_SRQ, lab_bits(context, SRQ, 23, 0));
	qp->sq.signal_all = lab_hca_is(hca, LAB_INFINIHOST) && lab_bit(context, REQUESTER, 3);
	read_requester_rights(hca, context, qp);
	return qp->send_cq && qp->receive_cq && (qp->srq || !lab_bit(context, SRQ, 24)) &&
	       (lab_qp_is_connected(qp) || qp->transport == LAB_TRANSPORT_UD ||
		qp->transport == LAB_TRANSPORT_MLX);
}

static void read_responder_fields(const struct lab_hca *hca, const uint8_t *context,
				  unsigned int fields, struct lab_qp *qp)
{
	for (size_t i = 0; i < LAB_COUNT(rights); i++) {
		if (!(fields & rights[i].field))
			continue;
		qp->grants &= ~rights[i].access;
		if (lab_bit(context, RESPONDER, rights[i].bit))
			qp->grants |= rights[i].access;
	}
	if (fields & LAB_FIELD_PEER) {
		qp->mtu = (uint8_t)lab_bits(context, SIZES, 31, 29);
		qp->log_max_message = (uint8_t)lab_bits(context, SIZES, 28, 24);
		qp->remote_qpn = lab_bits(context, REMOTE_QPN, 23, 0);
		qp->responder.expected_psn = lab_bits(context, RECEIVE_PSN, 23, 0);
		qp->rdb = lab_bits(context, RDB, 31, 5) << 5;
	}
	if (fields & LAB_FIELD_PATH) {
		lab_path_read(hca, context + path_at(hca), &qp->path);
		if (lab_hca_is(hca, LAB_HERMON))
			qp->path.sl = (uint8_t)lab_bits(context, HERMON_SCHEDULE, 29, 26);
	}
	if (fields & LAB_FIELD_READS_IN)
		qp->log_reads_in = (uint8_t)lab_bits(context, RESPONDER, 23, 21);
	if (fields & LAB_FIELD_RNR_TIMER)
		qp->rnr_timer = (uint8_t)lab_bits(context, RECEIVE_PSN, 28, 24);
}

static void read_requester_fields(const struct lab_hca *hca, const uint8_t *context,
				  unsigned int fields, struct lab_qp *qp)
{
	const uint8_t *path = context + path_at(hca);

	if (fields & LAB_FIELD_ACK_TIMEOUT)
		qp->ack_timeout = (uint8_t)lab_bits(path, 0x08, 31, 27);
	if (fields & LAB_FIELD_RETRY_COUNT)
		qp->retry_count = (uint8_t)lab_bits(context, REQUESTER, 18, 16);
	if (fields & LAB_FIELD_RNR_RETRY)
		qp->rnr_retry =
			(uint8_t)(lab_hca_is(hca, LAB_HERMON) ? lab_bits(context, REQUESTER, 15, 13)
							      : lab_bits(path, 0x04, 31, 29));
	if (fields & LAB_FIELD_READS_OUT) {
		qp->log_reads_out = (uint8_t)lab_bits(context, REQUESTER, 23, 21);
		read_requester_rights(hca, context, qp);
	}
	if (fields & LAB_FIELD_SEND_PSN) {
		uint64_t psn = lab_bits(context, SEND_PSN, 23, 0);

		qp->requester = (struct lab_requester){
			.unacked_psn = psn,
			.send_psn = psn,
			.sent_psn = psn,
			.posted_psn = psn,
			.retries_left = qp->retry_count,
			.rnr_retries_left = qp->rnr_retry,
		};
	}
}

void lab_qp_read_fields(const struct lab_hca *hca, const uint8_t *context, unsigned int fields,
			struct lab_qp *qp)
{
	const uint8_t *path = context + path_at(hca);

	if (fields & LAB_FIELD_PORT)
		qp->port = (uint8_t)(lab_hca_is(hca, LAB_HERMON)
					     ? lab_bit(context, HERMON_SCHEDULE, 30) + 1u
					     : lab_bits(path, 0x00, 25, 24));
	if (fields & LAB_FIELD_PKEY_INDEX)
		qp->pkey_index = (uint8_t)lab_bits(path, 0x00, 6, 0);
	if (fields & LAB_FIELD_QKEY)
		qp->qkey = lab_get32(context + QKEY);
	read_responder_fields(hca, context, fields, qp);
	read_requester_fields(hca, context, fields, qp);
}

void lab_qp_write_context(const struct lab_hca *hca, const struct lab_qp *qp, uint8_t *context)
{
	uint8_t *path = context + path_at(hca);

	lab_put32(context, (uint32_t)qp->state << 28 | qp->transport << 16 | MIGRATED << 11);
	lab_put32(context + pd_at(hca), qp->pd);
	lab_put32(context + SIZES, (uint32_t)qp->mtu << 29 | qp->log_max_message << 24);
	lab_put32(context + UAR, qp->uar);
	lab_put32(context + LOCAL_QPN, qp->object.number);
	lab_put32(context + REMOTE_QPN, qp->remote_qpn);
	write_path(&qp->path, path);
	lab_set_bits(path, 0x00, 6, 0, qp->pkey_index);
	lab_set_bits(path, 0x08, 31, 27, qp->ack_timeout);
	lab_put32(context + REQUESTER, (uint32_t)qp->log_reads_out << 21 | qp->retry_count << 16);
	lab_put32(context + SEND_PSN, qp->requester.posted_psn & LAB_MASK24);
	lab_put32(context + SEND_CQ, qp->send_cq->object.number);
	lab_put32(context + RESPONDER, (uint32_t)qp->log_reads_in << 21);
	for (size_t i = 0; i < LAB_COUNT(rights); i++)
		lab_set_bit(context, RESPONDER, rights[i].bit, qp->grants & rights[i].access);
	lab_put32(context + RECEIVE_PSN,
		  (uint32_t)qp->rnr_timer << 24 | qp->responder.expected_psn);
	lab_put32(context + RECEIVE_CQ, qp->receive_cq->object.number);
	lab_put32(context + QKEY, qp->qkey);
	if (lab_hca_is(hca, LAB_HERMON)) {
		lab_set_bits(context, HERMON_SCHEDULE, 30, 26, (qp->port - 1u) << 4 | qp->path.sl);
		lab_set_bits(context, REQUESTER, 15, 13, qp->rnr_retry);
	} else {
		lab_set_bits(path, 0x00, 25, 24, qp->port);
		lab_set_bits(path, 0x04, 31, 29, qp->rnr_retry);
	}
}
