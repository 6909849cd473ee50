/* The fields of a QP context and of an address vector. The chips differ in only a few places. */
#include "hcr/card.h"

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

	TRANSPORT_MLX = 7,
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

unsigned int lab_qp_optional_fields(const struct lab_hca *hca, uint32_t opt_param_mask)
{
	const struct lab_formats *formats = formats_of(hca);

	return (opt_param_mask & 0x7fff & ~(LAB_FIELD_PORT | LAB_FIELD_RNR_RETRY)) |
	       (opt_param_mask >> formats->port_option_bit & 1 ? LAB_FIELD_PORT : 0) |
	       (opt_param_mask >> formats->rnr_retry_option_bit & 1 ? LAB_FIELD_RNR_RETRY : 0);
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
	uint32_t known = config_of(hca)->rate_mask;

	if (!known)
		known = config_of(hca)->unreported_rates;
	if (rate && !(known >> rate & 1))
		lab_hca_break(hca, LAB_RULE_STATIC_RATE,
			      "Static rate code %u is not in this card's set, %#x.", rate, known);
}

static void read_requester_rights(const struct lab_hca *hca, const uint8_t *context,
				  struct lab_hcr_qp *qp)
{
	for (size_t i = 0; i < LAB_COUNT(rights); i++)
		if (!formats_of(hca)->has_requester_flags ||
		    lab_bit(context, REQUESTER, rights[i].bit))
			qp->may_ask |= rights[i].access;
}

bool lab_qp_read_identity(struct lab_hca *hca, const uint8_t *context, struct lab_hcr_qp *qp)
{
	uint32_t transport = lab_bits(context, 0x00, 19, 16);

	qp->ethernet = transport == TRANSPORT_MLX && qp->core.wire_number > 1 &&
		       formats_of(hca)->describe_ethernet;
	qp->mlx = transport == TRANSPORT_MLX && !qp->ethernet;
	qp->core.transport = transport == TRANSPORT_MLX ? LAB_TRANSPORT_UD : transport;
	qp->core.pd = lab_bits(context, formats_of(hca)->qp_pd_at, 23, 0);
	qp->uar = lab_bits(context, UAR, 23, 0);
	qp->rq.number = qp->object.number;
	qp->rq.pd = qp->core.pd;
	qp->rq.uar = qp->uar;
	qp->send_cq = lab_object_find(hca, LAB_TABLE_CQ, lab_bits(context, SEND_CQ, 23, 0));
	qp->receive_cq = lab_object_find(hca, LAB_TABLE_CQ, lab_bits(context, RECEIVE_CQ, 23, 0));
	if (lab_bit(context, SRQ, 24))
		qp->srq = lab_object_find(hca, LAB_TABLE_SRQ, lab_bits(context, SRQ, 23, 0));
	qp->core.shares_receives = qp->srq;
	qp->sq.signal_all = formats_of(hca)->has_requester_flags && lab_bit(context, REQUESTER, 3);
	read_requester_rights(hca, context, qp);
	return qp->send_cq && qp->receive_cq && (qp->srq || !lab_bit(context, SRQ, 24)) &&
	       (lab_qp_is_connected(&qp->core) || qp->core.transport == LAB_TRANSPORT_UD);
}

static void read_responder_fields(const struct lab_hca *hca, const uint8_t *context,
				  unsigned int fields, struct lab_hcr_qp *qp)
{
	for (size_t i = 0; i < LAB_COUNT(rights); i++) {
		if (!(fields & rights[i].field))
			continue;
		qp->core.grants &= ~rights[i].access;
		if (lab_bit(context, RESPONDER, rights[i].bit))
			qp->core.grants |= rights[i].access;
	}
	if (fields & LAB_FIELD_PEER) {
		qp->core.mtu = (uint8_t)lab_bits(context, SIZES, 31, 29);
		qp->core.log_max_message = (uint8_t)lab_bits(context, SIZES, 28, 24);
		qp->core.remote_qpn = lab_bits(context, REMOTE_QPN, 23, 0);
		qp->core.responder.expected_psn = lab_bits(context, RECEIVE_PSN, 23, 0);
		qp->rdb = lab_bits(context, RDB, 31, 5) << 5;
	}
	if (fields & LAB_FIELD_PATH) {
		lab_path_read(hca, context + formats_of(hca)->qp_path_at, &qp->core.path);
		qp->core.path.sl = (uint8_t)lab_field_get(context, formats_of(hca)->qp_sl);
	}
	if (fields & LAB_FIELD_READS_IN)
		qp->core.log_reads_in = (uint8_t)lab_bits(context, RESPONDER, 23, 21);
	if (fields & LAB_FIELD_RNR_TIMER)
		qp->core.rnr_timer = (uint8_t)lab_bits(context, RECEIVE_PSN, 28, 24);
}

static void read_requester_fields(const struct lab_hca *hca, const uint8_t *context,
				  unsigned int fields, struct lab_hcr_qp *qp)
{
	const uint8_t *path = context + formats_of(hca)->qp_path_at;

	if (fields & LAB_FIELD_ACK_TIMEOUT)
		qp->core.ack_timeout = (uint8_t)lab_bits(path, 0x08, 31, 27);
	if (fields & LAB_FIELD_RETRY_COUNT)
		qp->core.retry_count = (uint8_t)lab_bits(context, REQUESTER, 18, 16);
	if (fields & LAB_FIELD_RNR_RETRY)
		qp->core.rnr_retry = (uint8_t)lab_field_get(context, formats_of(hca)->qp_rnr_retry);
	if (fields & LAB_FIELD_READS_OUT) {
		qp->core.log_reads_out = (uint8_t)lab_bits(context, REQUESTER, 23, 21);
		read_requester_rights(hca, context, qp);
	}
	if (fields & LAB_FIELD_SEND_PSN)
		lab_requester_start(&qp->core, lab_bits(context, SEND_PSN, 23, 0));
}

void lab_qp_read_fields(const struct lab_hca *hca, const uint8_t *context, unsigned int fields,
			struct lab_hcr_qp *qp)
{
	const uint8_t *path = context + formats_of(hca)->qp_path_at;

	if (fields & LAB_FIELD_PORT)
		qp->core.port = (uint8_t)lab_field_get(context, formats_of(hca)->qp_port);
	if (fields & LAB_FIELD_PKEY_INDEX)
		qp->core.pkey_index = (uint8_t)lab_bits(path, 0x00, 6, 0);
	if (fields & LAB_FIELD_QKEY)
		qp->core.qkey = lab_get32(context + QKEY);
	read_responder_fields(hca, context, fields, qp);
	read_requester_fields(hca, context, fields, qp);
}

void lab_qp_write_context(const struct lab_hca *hca, const struct lab_hcr_qp *qp, uint8_t *context)
{
	uint8_t *path = context + formats_of(hca)->qp_path_at;

	lab_put32(context, (uint32_t)qp->core.state << 28 |
				   (qp->mlx || qp->ethernet ? TRANSPORT_MLX : qp->core.transport)
					   << 16 |
				   MIGRATED << 11);
	lab_put32(context + formats_of(hca)->qp_pd_at, qp->core.pd);
	lab_put32(context + SIZES, (uint32_t)qp->core.mtu << 29 | qp->core.log_max_message << 24);
	lab_put32(context + UAR, qp->uar);
	lab_put32(context + LOCAL_QPN, qp->object.number);
	lab_put32(context + REMOTE_QPN, qp->core.remote_qpn);
	write_path(&qp->core.path, path);
	lab_set_bits(path, 0x00, 6, 0, qp->core.pkey_index);
	lab_set_bits(path, 0x08, 31, 27, qp->core.ack_timeout);
	lab_put32(context + REQUESTER,
		  (uint32_t)qp->core.log_reads_out << 21 | qp->core.retry_count << 16);
	lab_put32(context + SEND_PSN, qp->core.requester.posted_psn & LAB_MASK24);
	lab_put32(context + SEND_CQ, qp->send_cq->object.number);
	lab_put32(context + RESPONDER, (uint32_t)qp->core.log_reads_in << 21);
	for (size_t i = 0; i < LAB_COUNT(rights); i++)
		lab_set_bit(context, RESPONDER, rights[i].bit, qp->core.grants & rights[i].access);
	lab_put32(context + RECEIVE_PSN,
		  (uint32_t)qp->core.rnr_timer << 24 | qp->core.responder.expected_psn);
	lab_put32(context + RECEIVE_CQ, qp->receive_cq->object.number);
	lab_put32(context + QKEY, qp->core.qkey);
	lab_field_set(context, formats_of(hca)->qp_port, qp->core.port);
	lab_field_set(context, formats_of(hca)->qp_sl, qp->core.path.sl);
	lab_field_set(context, formats_of(hca)->qp_rnr_retry, qp->core.rnr_retry);
}
