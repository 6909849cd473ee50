/* H_MODIFY_QP and H_QUERY_QP: the control block, and the steps between states. */
#include "ehca/calls.h"

/* Up to the DGID, a word's number is also that of its bit in the mask. */
enum word {
	QKEY,
	SEND_PSN = 2,
	RECEIVE_PSN,
	PORT,
	PKEY_INDEX = 6,
	RDMA_CONTROL = 8,
	STATE,
	READS_IN = 11,
	READS_OUT = 13,
	REMOTE_QPN,
	RNR_TIMER,
	SL,
	GRH_FLAG,
	RETRIES,
	ACK_TIMEOUT,
	PATH_MTU,
	PACKET_DELAY,
	DLID,
	RNR_RETRIES,
	PATH_BITS,
	TRAFFIC_CLASS,
	HOP_LIMIT,
	GID_INDEX,
	FLOW_LABEL,
	DGID = 30,
	SEND_DEPTH = 52,
	RECEIVE_DEPTH,
	QPN = 55,
	SEND_SEGMENTS = 60,
	RECEIVE_SEGMENTS,
	ENABLE,
};

#define MASK_ENABLE BIT(48)
#define MASK_PATH (BIT(SL) | BIT(GRH_FLAG) | BIT(PACKET_DELAY) | BIT(DLID) | BIT(PATH_BITS))
#define MASK_GRH \
	(BIT(TRAFFIC_CLASS) | BIT(HOP_LIMIT) | BIT(GID_INDEX) | BIT(FLOW_LABEL) | BIT(DGID))

static const struct {
	const char *name;
	uint8_t code;
} states[] = {
	[LAB_QP_RESET] = { "RESET", 1 }, [LAB_QP_INIT] = { "INIT", 2 }, [LAB_QP_RTR] = { "RTR", 3 },
	[LAB_QP_RTS] = { "RTS", 5 },	 [LAB_QP_SQE] = { "SQE", 8 },	[LAB_QP_SQD] = { "SQD", 6 },
	[LAB_QP_ERROR] = { "ERR", 128 },
};

struct masks {
	uint64_t needed, optional;
};

/* Only the first eHCA, and the first revision of the second, do without. */
static bool datagrams_need_grh_flag(const struct lab_ehca *card)
{
	uint32_t version = settings(card)->hardware_version;

	return version >> 24 != 1 && version != 0x02000000;
}

static struct masks masks_to_rtr(const struct lab_ehca *card, const struct lab_qp *qp, bool global)
{
	uint64_t connection = MASK_PATH | (global ? MASK_GRH : 0) | BIT(PATH_MTU) |
			      BIT(REMOTE_QPN) | BIT(RECEIVE_PSN) | BIT(READS_IN);

	if (qp->transport == LAB_TRANSPORT_RC)
		return (struct masks){ connection | BIT(RNR_TIMER), BIT(PKEY_INDEX) };
	if (qp->transport == LAB_TRANSPORT_UC)
		return (struct masks){ connection, BIT(PKEY_INDEX) };
	return (struct masks){ qp->wire_number != 1 && datagrams_need_grh_flag(card) ? BIT(GRH_FLAG)
										     : 0,
			       BIT(PKEY_INDEX) | BIT(QKEY) };
}

/* What a step takes beside the state. Returns false if there is no such step. */
static bool masks_for(const struct lab_ehca *card, const struct lab_qp *qp, enum lab_qp_state to,
		      bool global, struct masks *masks)
{
	bool datagram = !lab_qp_is_connected(qp), reliable = qp->transport == LAB_TRANSPORT_RC;
	uint64_t place = BIT(PKEY_INDEX) | (qp->wire_number == 1 ? 0 : BIT(PORT));
	uint64_t running = datagram ? BIT(QKEY) : reliable ? BIT(RNR_TIMER) : 0;
	uint64_t retries = BIT(READS_OUT) | BIT(RETRIES) | BIT(ACK_TIMEOUT) | BIT(RNR_RETRIES);
	enum lab_qp_state from = qp->state;

	*masks = (struct masks){ 0 };
	if (from == LAB_QP_RESET && to == LAB_QP_INIT)
		masks->needed = place | (datagram ? BIT(QKEY) : BIT(RDMA_CONTROL));
	else if (from == LAB_QP_INIT && to == LAB_QP_INIT)
		masks->optional = place | (datagram ? BIT(QKEY) : 0);
	else if (from == LAB_QP_INIT && to == LAB_QP_RTR)
		*masks = masks_to_rtr(card, qp, global);
	else if (from == LAB_QP_RTR && to == LAB_QP_RTS)
		*masks = (struct masks){ BIT(SEND_PSN) | (reliable ? retries : 0), running };
	else if (from >= LAB_QP_RTS && from != LAB_QP_ERROR && to == LAB_QP_RTS)
		masks->optional = running;
	else if (from == LAB_QP_SQD && to == LAB_QP_SQD)
		masks->optional = running | BIT(PKEY_INDEX);
	else
		return to == LAB_QP_RESET || to == LAB_QP_ERROR ||
		       (from == LAB_QP_RTS && to == LAB_QP_SQD);
	return true;
}

static bool check_values(struct lab_ehca *card, const struct qp *qp, uint64_t mask,
			 const uint32_t *words)
{
	const struct lab_hca_config *config = &card->hca.config;
	const struct {
		enum word word;
		uint32_t least, most;
	} ranges[] = {
		{ SEND_PSN, 0, LAB_MASK24 },
		{ RECEIVE_PSN, 0, LAB_MASK24 },
		{ PKEY_INDEX, 0, (1u << config->log_pkeys) - 1 },
		{ RDMA_CONTROL, 3, 3 },
		{ READS_IN, 0, MOST_READS },
		{ READS_OUT, 0, MOST_READS },
		{ REMOTE_QPN, 2, LAB_MASK24 },
		{ RNR_TIMER, 0, 31 },
		{ SL, 0, 15 },
		{ GRH_FLAG, !lab_qp_is_connected(&qp->engine), 1 },
		{ RETRIES, 0, 7 },
		{ ACK_TIMEOUT, 0, 31 },
		{ PATH_MTU, 1, config->max_mtu },
		{ PACKET_DELAY, 0, UINT8_MAX },
		{ DLID, 1, LAB_LID_MULTICAST - 1 },
		{ RNR_RETRIES, 0, 7 },
		{ PATH_BITS, 0, 127 },
		{ TRAFFIC_CLASS, 0, UINT8_MAX },
		{ HOP_LIMIT, 0, UINT8_MAX },
		{ GID_INDEX, 0, (1u << config->log_gids) - 1 },
		{ FLOW_LABEL, 0, 0xfffff },
	};

	for (size_t i = 0; i < LAB_COUNT(ranges); i++) {
		uint32_t value = words[ranges[i].word];

		if ((mask & BIT(ranges[i].word)) &&
		    (value < ranges[i].least || value > ranges[i].most))
			return lab_hca_break(
				&card->hca, LAB_RULE_COMMAND_PARAMETER,
				"Word %u of the block of QP %#x must be from %u to %u, "
				"not %u.",
				ranges[i].word, qp->resource.number, ranges[i].least,
				ranges[i].most, value);
	}
	return true;
}

/* A port that has been active and is down again is no fault of the driver's. */
static enum status check_port(struct lab_ehca *card, const struct qp *qp, uint32_t number)
{
	if (!lab_hca_port_named(&card->hca, number))
		return H_PORT_PARM;
	if (!card->shares[number - 1].was_available)
		return REFUSE(card, H_R_STATE, LAB_RULE_PORT_ACTIVE,
			      "QP %#x was changed before port %u had become available.",
			      qp->resource.number, number);
	return H_SUCCESS;
}

static void tell_engine(const struct lab_ehca *card, struct qp *qp)
{
	struct lab_qp *engine = &qp->engine;
	const uint32_t *words = qp->words;
	bool connected = lab_qp_is_connected(engine);

	if (engine->wire_number != 1)
		engine->port = words[PORT];
	engine->qkey = words[QKEY];
	engine->pkey_index = words[PKEY_INDEX];
	engine->remote_qpn = words[REMOTE_QPN];
	engine->mtu = connected			 ? words[PATH_MTU]
		      : engine->wire_number == 1 ? 1
						 : card->hca.config.max_mtu;
	engine->log_max_message = 31;
	engine->ack_timeout = words[ACK_TIMEOUT];
	engine->retry_count = words[RETRIES];
	engine->rnr_retry = words[RNR_RETRIES];
	engine->rnr_timer = words[RNR_TIMER];
	engine->log_reads_out = words[READS_OUT] / MOST_READS;
	engine->log_reads_in = words[READS_IN] / MOST_READS;
	qp->may_read = words[READS_OUT];
	engine->grants = LAB_REMOTE_WRITE | (words[READS_IN] ? LAB_REMOTE_READ : 0);
	engine->path = (struct lab_path){ .dlid = words[DLID],
					  .sl = words[SL],
					  .path_bits = words[PATH_BITS],
					  .gid_index = words[GID_INDEX],
					  .global = connected && words[GRH_FLAG],
					  .grh = { .traffic_class = words[TRAFFIC_CLASS],
						   .hop_limit = words[HOP_LIMIT],
						   .flow_label = words[FLOW_LABEL] } };
	for (size_t i = 0; i < LAB_GID_LEN / 4; i++)
		lab_put32(engine->path.grh.dgid + 4 * i, words[DGID + i]);
}

/* The card takes up the WQE that failed, and has forgotten the doorbells for those behind it. */
static void resume_sending(struct lab_ehca *card, struct qp *qp)
{
	while (qp->engine.first_send)
		free(lab_sq_pop(&qp->engine));
	qp->send.posted = qp->send.fetched = qp->send.unfinished - 1;
	qp->send.stopped = false;
	lab_ehca_add_sends(card, qp, 1);
}

static void enter(struct lab_ehca *card, struct qp *qp, enum lab_qp_state to)
{
	struct lab_qp *engine = &qp->engine;
	enum lab_qp_state from = engine->state;

	if (to == LAB_QP_RESET)
		lab_ehca_reset_qp(card, qp);
	if (to == LAB_QP_ERROR)
		lab_qp_enter_error(&card->hca, engine);
	engine->state = to;
	if (to == LAB_QP_INIT)
		qp->enabled = false;
	if (to == LAB_QP_RTR)
		engine->responder.expected_psn = qp->words[RECEIVE_PSN];
	if (to == LAB_QP_RTS && from == LAB_QP_RTR)
		lab_requester_start(engine, qp->words[SEND_PSN]);
	if (to == LAB_QP_RTS && from == LAB_QP_SQE)
		resume_sending(card, qp);
	engine->announce_drain = to == LAB_QP_SQD && from == LAB_QP_RTS;
	lab_hca_wake(&card->hca);
}

static enum status enable(struct lab_ehca *card, struct qp *qp, const uint32_t *words)
{
	if (qp->engine.state != LAB_QP_INIT || words[ENABLE] != 1)
		return REFUSE(
			card, H_R_STATE, LAB_RULE_QP_ENABLE,
			"A QP is enabled in INIT with 1 in word 62. QP %#x is in %s, with %u.",
			qp->resource.number, states[qp->engine.state].name, words[ENABLE]);
	if (!lab_qp_port(&card->hca, &qp->engine)->lid)
		return H_R_STATE;
	qp->enabled = true;
	return H_SUCCESS;
}

static enum status check_step(struct lab_ehca *card, const struct qp *qp, enum lab_qp_state to,
			      uint64_t mask, const uint32_t *words)
{
	const struct lab_qp *engine = &qp->engine;
	const char *from = states[engine->state].name;
	struct masks masks;

	if (!masks_for(card, engine, to, words[GRH_FLAG], &masks)) {
		/* A QP can fail at any time, so a driver cannot know that this step is too late. */
		if (lab_qp_has_failed(engine) && to >= LAB_QP_RTS)
			return H_R_STATE;
		return REFUSE(card, H_R_STATE, LAB_RULE_OBJECT_STATE,
			      "QP %#x cannot go from %s to %s.", engine->number, from,
			      states[to].name);
	}
	masks.needed |= BIT(STATE);
	if ((mask & ~masks.optional) != masks.needed)
		return REFUSE(card, mask & MASK_GRH & ~masks.needed ? H_ATTR_PARM : H_MASK_PARM,
			      LAB_RULE_QP_MASK,
			      "From %s to %s, QP %#x takes the mask %#018" PRIx64
			      ", not %#018" PRIx64 ".",
			      from, states[to].name, engine->number, masks.needed, mask);
	if (!check_values(card, qp, mask, words))
		return H_ATTR_PARM;
	if (to == LAB_QP_RTR && !qp->enabled)
		return REFUSE(card, H_R_STATE, LAB_RULE_QP_ENABLE,
			      "QP %#x was taken to RTR before it was enabled.", engine->number);
	if (mask & BIT(PORT))
		return check_port(card, qp, words[PORT]);
	return engine->wire_number == 1 ? check_port(card, qp, engine->port) : H_SUCCESS;
}

enum status lab_ehca_modify_qp(struct lab_ehca *card, struct call *call)
{
	struct qp *qp = lab_ehca_named(card, call, 5, KIND_QP);
	const uint8_t *block = qp ? lab_ehca_block(card, call, 7, LAB_READ) : NULL;
	uint64_t mask = call->in[6];
	uint32_t words[QP_BLOCK_WORDS];
	enum status status;
	size_t to = 0;

	if (!block)
		return qp ? H_MEM_PARM : H_RH_PARM;
	if (qp->retired)
		return REFUSE(card, H_R_STATE, LAB_RULE_OBJECT_STATE,
			      "QP %#x was changed after it was disabled for freeing.",
			      qp->resource.number);
	for (size_t i = 0; i < QP_BLOCK_WORDS; i++)
		words[i] = lab_get32(block + 4 * i);
	if (mask == MASK_ENABLE)
		return enable(card, qp, words);
	while (to < LAB_COUNT(states) && states[to].code != words[STATE])
		to++;
	if (to == LAB_COUNT(states))
		return REFUSE(card, H_ATTR_PARM, LAB_RULE_COMMAND_PARAMETER,
			      "There is no QP state %u.", words[STATE]);
	status = check_step(card, qp, to, mask, words);
	if (status)
		return status;
	for (unsigned int i = 0; i < DGID + LAB_GID_LEN / 4; i++)
		if (mask & BIT(lab_least(i, DGID)))
			qp->words[i] = words[i];
	tell_engine(card, qp);
	enter(card, qp, to);
	return H_SUCCESS;
}

enum status lab_ehca_query_qp(struct lab_ehca *card, struct call *call)
{
	const struct qp *qp = lab_ehca_named(card, call, 5, KIND_QP);
	uint8_t *block = qp ? lab_ehca_block(card, call, 6, LAB_WRITE) : NULL;
	uint32_t words[QP_BLOCK_WORDS];

	if (!block)
		return qp ? H_MEM_PARM : H_RH_PARM;
	memcpy(words, qp->words, sizeof(words));
	words[STATE] = states[qp->engine.state].code;
	words[PORT] = qp->engine.port;
	words[SEND_DEPTH] = qp->send.slots;
	words[RECEIVE_DEPTH] = qp->receive.slots;
	words[QPN] = qp->resource.number;
	words[SEND_SEGMENTS] = qp->send.segments;
	words[RECEIVE_SEGMENTS] = qp->receive.segments;
	words[ENABLE] = qp->enabled;
	for (size_t i = 0; i < QP_BLOCK_WORDS; i++)
		lab_put32(block + 4 * i, words[i]);
	return H_SUCCESS;
}
