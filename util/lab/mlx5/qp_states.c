/* Moving a QP between states. Each transition takes its own fields, and those that it names. */
#include "mlx5/card.h"
#include "mlx5/qp_context.h"

enum opcode {
	RST2INIT = 0x502,
	INIT2RTR = 0x503,
	RTR2RTS = 0x504,
	RTS2RTS = 0x505,
	SQERR2RTS = 0x506,
	TO_ERROR = 0x507,
	TO_RESET = 0x50a,
	INIT2INIT = 0x50e,
};

/* Groups of fields. The first are bits of opt_param_mask, and the last are never optional. */
enum {
	READ = 1 << 1,
	ATOMIC = 1 << 2,
	WRITE = 1 << 3,
	PKEY = 1 << 4,
	QKEY = 1 << 5,
	RNR_TIMER = 1 << 6,
	PORT = 1 << 16,
	RECEIVING = 1 << 29,
	SENDING = 1 << 30,
	GRANTS = READ | ATOMIC | WRITE,
	OPTIONS = GRANTS | PKEY | QKEY | RNR_TIMER | PORT,
};

static const struct transition {
	enum opcode opcode;
	enum lab_qp_state from, to;
	uint32_t required, optional;
} transitions[] = {
	{ RST2INIT, LAB_QP_RESET, LAB_QP_INIT, GRANTS | PKEY | QKEY | PORT, 0 },
	{ INIT2INIT, LAB_QP_INIT, LAB_QP_INIT, 0, GRANTS | PKEY | QKEY | PORT },
	{ INIT2RTR, LAB_QP_INIT, LAB_QP_RTR, RECEIVING | RNR_TIMER, GRANTS | PKEY | QKEY },
	{ RTR2RTS, LAB_QP_RTR, LAB_QP_RTS, SENDING, GRANTS | QKEY | RNR_TIMER },
	{ RTS2RTS, LAB_QP_RTS, LAB_QP_RTS, 0, GRANTS | QKEY | RNR_TIMER },
	{ SQERR2RTS, LAB_QP_SQE, LAB_QP_RTS, 0, GRANTS | QKEY },
};

static const struct {
	unsigned int field;
	uint32_t group;
} fields[] = {
	{ QP_GRANTS_READ, READ },
	{ QP_GRANTS_ATOMIC, ATOMIC },
	{ QP_GRANTS_WRITE, WRITE },
	{ QP_PKEY_INDEX, PKEY },
	{ QP_QKEY, QKEY },
	{ QP_RNR_TIMER, RNR_TIMER },
	{ QP_PORT, PORT },
	{ QP_MTU, RECEIVING },
	{ QP_LOG_MAX_MESSAGE, RECEIVING },
	{ QP_REMOTE_QP, RECEIVING },
	{ QP_HAS_GRH, RECEIVING },
	{ QP_PATH_BITS, RECEIVING },
	{ QP_DLID, RECEIVING },
	{ QP_GID_INDEX, RECEIVING },
	{ QP_RATE, RECEIVING },
	{ QP_HOP_LIMIT, RECEIVING },
	{ QP_TRAFFIC_CLASS, RECEIVING },
	{ QP_FLOW_LABEL, RECEIVING },
	{ QP_SL, RECEIVING },
	{ QP_LOG_READS_IN, RECEIVING },
	{ QP_RECEIVE_PSN, RECEIVING },
	{ QP_ACK_TIMEOUT, SENDING },
	{ QP_LOG_READS_OUT, SENDING },
	{ QP_RETRY_COUNT, SENDING },
	{ QP_RNR_RETRY, SENDING },
	{ QP_SEND_PSN, SENDING },
};

static void merge(uint8_t *context, const uint8_t *given, uint32_t groups)
{
	for (size_t i = 0; i < LAB_COUNT(fields); i++)
		if (groups & fields[i].group)
			set(context, fields[i].field, get(given, fields[i].field));
	if (groups & RECEIVING)
		memcpy(context + QP_DGID, given + QP_DGID, 16);
}

static uint8_t check_connection(struct lab_hca *hca, const struct lab_mlx5_command *command,
				const uint8_t *context)
{
	uint32_t mtu = get(context, QP_MTU), rate = get(context, QP_RATE);

	if (!mtu || mtu > hca->config.max_mtu || get(context, QP_LOG_MAX_MESSAGE) > LOG_MAX_MESSAGE)
		return lab_mlx5_invalid(hca, command, "an mtu or log_msg_max that the card lacks");
	if (get(context, QP_LOG_READS_IN) > LOG_MAX_READS)
		return lab_mlx5_invalid(hca, command, "a log_rra_max above the card's");
	if (get(context, QP_HAS_GRH) && get(context, QP_GID_INDEX) >> hca->config.log_gids)
		return lab_mlx5_invalid(hca, command, "a GID index beyond the table");
	if (rate && !(config_of(hca)->rate_mask >> rate & 1))
		return lab_hca_refuse(hca, STATUS_BAD_PARAMETER, LAB_RULE_STATIC_RATE,
				      "%s has the rate code %u, which the card does not offer.",
				      command->name, rate);
	if (config_of(hca)->grh_required && !get(context, QP_HAS_GRH))
		return lab_hca_refuse(hca, STATUS_BAD_PARAMETER, LAB_RULE_GRH_REQUIRED,
				      "%s has a path with no GRH, on a port that requires one.",
				      command->name);
	return STATUS_OK;
}

static uint8_t check(struct lab_hca *hca, const struct lab_mlx5_command *command,
		     const struct lab_mlx5_qp *qp, const uint8_t *context, uint32_t groups)
{
	const struct lab_hca_port *port = lab_hca_port_named(hca, get(context, QP_PORT));

	if (!port)
		return STATUS_BAD_PARAMETER;
	if (get(context, QP_PKEY_INDEX) >= port->pkey_count)
		return lab_mlx5_invalid(hca, command, "a P_Key index beyond the table");
	if (is_special(qp) && port->driver_has_qp[qp->service == SERVICE_QP1] &&
	    (qp->core.state == LAB_QP_RESET || port->number != qp->core.port))
		return lab_hca_refuse(hca, STATUS_BUSY, LAB_RULE_OBJECT_STATE,
				      "Port %u already has its QP%u.", port->number,
				      qp->service == SERVICE_QP1);
	if ((groups & SENDING) && get(context, QP_LOG_READS_OUT) > LOG_MAX_READS)
		return lab_mlx5_invalid(hca, command, "a log_sra_max above the card's");
	if ((groups & RECEIVING) && lab_qp_is_connected(&qp->core))
		return check_connection(hca, command, context);
	return STATUS_OK;
}

static void read_path(const uint8_t *context, struct lab_path *path)
{
	*path = (struct lab_path){
		.dlid = (uint16_t)get(context, QP_DLID),
		.sl = (uint8_t)get(context, QP_SL),
		.path_bits = (uint8_t)get(context, QP_PATH_BITS),
		.global = get(context, QP_HAS_GRH),
		.grh = { .traffic_class = (uint8_t)get(context, QP_TRAFFIC_CLASS),
			 .flow_label = get(context, QP_FLOW_LABEL),
			 .hop_limit = (uint8_t)get(context, QP_HOP_LIMIT) },
	};
	path->gid_index = path->global ? (uint8_t)get(context, QP_GID_INDEX) : 0;
	memcpy(path->grh.dgid, context + QP_DGID, sizeof(path->grh.dgid));
}

static void bind_to_port(struct lab_hca *hca, struct lab_mlx5_qp *qp)
{
	struct lab_qp *core = &qp->core;

	if (core->wire_number < 2)
		lab_qp_port(hca, core)->driver_has_qp[core->wire_number] = false;
	core->port = (uint8_t)get(qp->context, QP_PORT);
	if (!is_special(qp))
		return;
	core->wire_number = qp->service == SERVICE_QP1;
	lab_qp_port(hca, core)->driver_has_qp[core->wire_number] = true;
}

static void start_receiving(const struct lab_hca *hca, struct lab_mlx5_qp *qp)
{
	const uint8_t *context = qp->context;
	struct lab_qp *core = &qp->core;

	core->mtu = (uint8_t)get(context, QP_MTU);
	if (!lab_qp_is_connected(core)) {
		/* iPXE gives no mtu. The limit on a message does not hold for a large send. */
		if (!core->mtu || core->mtu > hca->config.max_mtu)
			core->mtu = (uint8_t)hca->config.max_mtu;
		core->log_max_message = LOG_MAX_MESSAGE;
		return;
	}
	core->log_max_message = (uint8_t)get(context, QP_LOG_MAX_MESSAGE);
	core->log_reads_in = (uint8_t)get(context, QP_LOG_READS_IN);
	core->remote_qpn = get(context, QP_REMOTE_QP);
	core->responder.expected_psn = get(context, QP_RECEIVE_PSN);
	read_path(context, &core->path);
}

static void start_sending(struct lab_mlx5_qp *qp)
{
	const uint8_t *context = qp->context;
	struct lab_qp *core = &qp->core;

	core->ack_timeout = (uint8_t)get(context, QP_ACK_TIMEOUT);
	core->log_reads_out = (uint8_t)get(context, QP_LOG_READS_OUT);
	core->retry_count = (uint8_t)get(context, QP_RETRY_COUNT);
	core->rnr_retry = (uint8_t)get(context, QP_RNR_RETRY);
	lab_requester_start(core, get(context, QP_SEND_PSN));
}

static void apply(struct lab_hca *hca, struct lab_mlx5_qp *qp, uint32_t groups)
{
	const uint8_t *context = qp->context;
	struct lab_qp *core = &qp->core;

	bind_to_port(hca, qp);
	core->pkey_index = (uint8_t)get(context, QP_PKEY_INDEX);
	core->qkey = get(context, QP_QKEY);
	core->rnr_timer = (uint8_t)get(context, QP_RNR_TIMER);
	core->grants = (get(context, QP_GRANTS_READ) ? LAB_REMOTE_READ : 0) |
		       (get(context, QP_GRANTS_WRITE) ? LAB_REMOTE_WRITE : 0);
	if (groups & RECEIVING)
		start_receiving(hca, qp);
	if (groups & SENDING)
		start_sending(qp);
}

/* As Linux has it, which names none for QP0 and QP1. */
static uint32_t options_of(const struct transition *transition, const struct lab_mlx5_qp *qp)
{
	if (is_special(qp))
		return 0;
	return transition->optional & ~(lab_qp_is_connected(&qp->core) ? QKEY : GRANTS | RNR_TIMER);
}

static uint8_t move(struct lab_hca *hca, const struct lab_mlx5_command *command,
		    struct lab_mlx5_qp *qp)
{
	const struct transition *transition = transitions;
	uint8_t context[QP_CONTEXT_BYTES], status;
	uint32_t groups = lab_get32(command->in + QP_OPTIONS_AT) & OPTIONS;

	while (transition->opcode != command->opcode)
		transition++;
	if (qp->core.state != transition->from) {
		/* An error moves a QP without the driver's knowledge. */
		if (!lab_qp_has_failed(&qp->core) && !card_of(hca)->firmware.erred)
			lab_hca_break(hca, LAB_RULE_OBJECT_STATE, "%s found QP %#x in state %u.",
				      command->name, qp->object.number, qp->core.state);
		return STATUS_BAD_QP_STATE;
	}
	/* Linux gives it both times, so nobody knows which a card heeds. */
	if (command->opcode == RST2INIT &&
	    get(command->in + QP_CONTEXT_AT, QP_SOURCE_QP) != qp->sends_as_qp1)
		return lab_mlx5_invalid(hca, command, "another deth_sqpn than CREATE_QP");
	if (groups & ~options_of(transition, qp))
		return lab_mlx5_invalid(hca, command,
					"an option that this step of such a QP lacks");
	groups |= transition->required;
	memcpy(context, qp->context, sizeof(context));
	merge(context, command->in + QP_CONTEXT_AT, groups);
	status = check(hca, command, qp, context, groups);
	if (status)
		return status;
	memcpy(qp->context, context, sizeof(context));
	apply(hca, qp, groups);
	qp->core.state = transition->to;
	return STATUS_OK;
}

uint8_t lab_mlx5_modify_qp(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_qp *qp =
		lab_mlx5_named(hca, command, KIND_QP, get(command->in, COMMAND_NUMBER), NULL);

	if (!qp)
		return STATUS_BAD_RESOURCE;
	if (command->opcode == TO_RESET)
		lab_mlx5_qp_reset(hca, qp);
	else if (command->opcode == TO_ERROR)
		lab_qp_enter_error(hca, &qp->core);
	else
		return move(hca, command, qp);
	return STATUS_OK;
}
