/* The state machine of a queue pair, and the special ones. */
#include "hcr/card.h"

enum {
	CONTEXT = 0x08, /* in the mailbox, after opt_param_mask */
	ANNOUNCE_DRAIN_BIT = 31,
	TO_RESET_NO_OUTPUT = 1,
	TO_RESET_FROM_ANY = 2,
	ETHERNET_MTU_CODE = 7,

	RIGHTS = LAB_FIELD_REMOTE_READ | LAB_FIELD_REMOTE_WRITE | LAB_FIELD_REMOTE_ATOMIC,
	KEYS = LAB_FIELD_PKEY_INDEX | LAB_FIELD_QKEY,
	RESPONDER = LAB_FIELD_PEER | LAB_FIELD_PATH | LAB_FIELD_READS_IN | LAB_FIELD_RNR_TIMER,
	REQUESTER = LAB_FIELD_SEND_PSN | LAB_FIELD_ACK_TIMEOUT | LAB_FIELD_RETRY_COUNT |
		    LAB_FIELD_RNR_RETRY | LAB_FIELD_READS_OUT,
};

/* iPXE leaves other fields zero, so each transition can take only its own. */
static const struct transition {
	uint16_t opcode;
	enum lab_qp_state from, to;
	unsigned int fields, optional;
} transitions[] = {
	{ LAB_CMD_INIT2INIT_QP, LAB_QP_INIT, LAB_QP_INIT, 0, RIGHTS | KEYS | LAB_FIELD_PORT },
	{ LAB_CMD_INIT2RTR_QP, LAB_QP_INIT, LAB_QP_RTR, RESPONDER, RIGHTS | KEYS },
	{ LAB_CMD_RTR2RTS_QP, LAB_QP_RTR, LAB_QP_RTS, REQUESTER,
	  RIGHTS | LAB_FIELD_QKEY | LAB_FIELD_RNR_TIMER },
	{ LAB_CMD_RTS2RTS_QP, LAB_QP_RTS, LAB_QP_RTS, 0,
	  RIGHTS | LAB_FIELD_QKEY | LAB_FIELD_RNR_TIMER },
	{ LAB_CMD_RTS2SQD_QP, LAB_QP_RTS, LAB_QP_SQD, 0, 0 },
	{ LAB_CMD_SQD2SQD_QP, LAB_QP_SQD, LAB_QP_SQD, 0,
	  (RIGHTS | KEYS | RESPONDER | REQUESTER) & ~(LAB_FIELD_PEER | LAB_FIELD_SEND_PSN) },
	{ LAB_CMD_SQD2RTS_QP, LAB_QP_SQD, LAB_QP_RTS, 0,
	  RIGHTS | LAB_FIELD_QKEY | LAB_FIELD_RNR_TIMER },
	{ LAB_CMD_SQERR2RTS_QP, LAB_QP_SQE, LAB_QP_RTS, 0, RIGHTS | LAB_FIELD_QKEY },
};

/* 0 or 1 for a special QP, and otherwise its number. */
static uint32_t wire_number(const struct lab_hca *hca, uint32_t number)
{
	for (uint32_t special = 0; special < 2; special++) {
		uint32_t base = card_of(hca)->session.special_base[special];

		if (base && number - base < LAB_HCA_MAX_PORTS)
			return special;
	}
	return number;
}

void lab_hcr_qp_discard(struct lab_hca *hca, struct lab_hcr_qp *qp)
{
	lab_qp_remove(hca, &qp->core);
	free(qp->sq.prefetched);
	free(qp->sq.at_barrier);
	free(qp->rq.rung);
}

uint8_t lab_do_conf_special_qp(struct lab_hca *hca, struct lab_command *command)
{
	uint32_t base = command->modifier, *special = card_of(hca)->session.special_base;
	const struct lab_table *table = &card_of(hca)->session.layout.table[LAB_TABLE_QP];
	bool together = formats_of(hca)->special_qps_together;

	if (base % (together ? 8 : 2) || base >= table->entries || command->op > !together)
		return lab_command_invalid(hca, command, "a misaligned base, or an unknown kind");
	if (base && base < table->reserved)
		return lab_hca_refuse(hca, LAB_STATUS_BAD_RESOURCE, LAB_RULE_RESERVED_OBJECT,
				      "The special QPs at %#x are among those that firmware keeps.",
				      base);
	special[command->op] = base;
	if (together)
		special[1] = base ? base + LAB_HCA_MAX_PORTS : 0;
	for (unsigned int i = 0; i < hca->config.ports; i++)
		for (unsigned int qpn = 0; qpn < 2; qpn++)
			hca->port[i].driver_has_qp[qpn] = special[qpn];
	return LAB_STATUS_OK;
}

static bool check_queue_sizes(struct lab_hca *hca, const struct lab_hcr_qp *qp)
{
	uint32_t most = 1u << config_of(hca)->log_max_wqes;

	return qp->sq.size <= most && qp->rq.size <= most && qp->sq.stride <= LAB_WQE_MAX &&
	       qp->rq.stride <= LAB_WQE_MAX;
}

/* Linux describes no Ethernet port until it opens it. */
static void check_port_order(struct lab_hca *hca, const struct lab_command *command,
			     uint32_t number)
{
	if (!formats_of(hca)->ports_described_first || number > hca->config.ports)
		return;
	if (!port_of(&hca->port[number - 1])->described &&
	    lab_hca_port_is_cabled_to_infiniband(&hca->port[number - 1]))
		lab_hca_break(hca, LAB_RULE_PORT_ORDER,
			      "%s came for a QP of port %u before SET_PORT.", command->name,
			      number);
}

uint8_t lab_do_rst2init_qp(struct lab_hca *hca, struct lab_command *command)
{
	const uint8_t *context = command->in + CONTEXT;
	uint32_t number = command->modifier & LAB_MASK24;
	struct lab_hcr_qp qp = {
		.object.number = number,
		.core = { .number = number, .wire_number = wire_number(hca, number), .state = LAB_QP_INIT },
	}, *added;
	uint8_t status;

	if (!lab_qp_read_identity(hca, context, &qp))
		return lab_command_invalid(hca, command,
					   "a transport, CQ or SRQ that does not exist");
	if ((qp.core.wire_number != number) != qp.mlx)
		return lab_command_invalid(
			hca, command, "the wrong transport: special QPs, and only they, use MLX");
	lab_qp_read_fields(hca, context, RIGHTS | KEYS | LAB_FIELD_PORT, &qp);
	if (!lab_object_check_pd(hca, qp.core.pd) || !lab_object_check_uar(hca, qp.uar) ||
	    !chip_of(hca)->read_qp_queues(hca, context, &qp) ||
	    (!formats_of(hca)->port_given_at_rtr && !lab_hca_port_named(hca, qp.core.port)))
		return LAB_STATUS_BAD_PARAMETER;
	if (!check_queue_sizes(hca, &qp))
		return lab_command_invalid(hca, command, "a queue beyond the card's limits");
	if (qp.mlx)
		check_port_order(hca, command,
				 number - card_of(hca)->session.special_base[qp.core.wire_number] +
					 1);
	status = lab_object_add(hca, LAB_TABLE_QP, command, &qp.object, sizeof(qp));
	if (status)
		return status;
	added = lab_object_find(hca, LAB_TABLE_QP, number);
	lab_qp_add(hca, &added->core);
	return LAB_STATUS_OK;
}

static void check_read_resources(struct lab_hca *hca, const struct lab_hcr_qp *qp)
{
	const struct lab_layout *layout = &card_of(hca)->session.layout;
	struct lab_extent room;

	if (!formats_of(hca)->read_resources(hca, qp, &room))
		return;
	if (room.address < layout->rdb_base ||
	    lab_table_at(hca, layout->rdb_base) != LAB_TABLE_COUNT ||
	    lab_table_at(hca, room.address) != LAB_TABLE_COUNT ||
	    !lab_icm_is_backed(hca, room.address, room.len))
		lab_hca_break(hca, LAB_RULE_RDB_ADDRESS,
			      "QP %#x would keep incoming reads at %#" PRIx64
			      ", which is not memory of the table at %#" PRIx64 ".",
			      qp->object.number, room.address, layout->rdb_base);
	else if (room.address % room.len) /* no known driver does that */
		lab_hca_break(hca, LAB_RULE_RDB_ADDRESS,
			      "QP %#x would keep incoming reads at %#" PRIx64
			      ", which is not aligned to their size.",
			      qp->object.number, room.address);
}

/* iPXE readies its Ethernet QP before SET_PORT has chosen the port's protocol. */
static const char *fault_in_protocol(const struct lab_hca_port *port, const struct lab_hcr_qp *qp)
{
	if (!qp->ethernet)
		return port_of(port)->ethernet ? "is for InfiniBand, but its port is not" : NULL;
	if (port->hca->config.port_type[port->number - 1] == LAB_PORT_IB ||
	    (port->open && !port_of(port)->ethernet))
		return "has the transport MLX, but is neither special nor on an Ethernet port";
	if (qp->core.mtu != ETHERNET_MTU_CODE || qp->core.log_max_message != 31)
		return "is for Ethernet, so it needs mtu 7 and msg_max 31";
	return NULL;
}

static uint8_t check_ready(struct lab_hca *hca, struct lab_command *command,
			   const struct lab_hcr_qp *qp)
{
	const struct lab_hca_port *port = lab_hca_port_named(hca, qp->core.port);
	uint32_t special = qp->core.wire_number;

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (fault_in_protocol(port, qp))
		return lab_hca_refuse(hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_ETHERNET_QP,
				      "QP %#x %s.", qp->object.number, fault_in_protocol(port, qp));
	if (special < 2 &&
	    qp->object.number - card_of(hca)->session.special_base[special] != qp->core.port - 1u)
		return lab_command_invalid(hca, command, "the other port's special QP");
	if (!qp->ethernet &&
	    (qp->core.mtu < 1 ||
	     qp->core.mtu > (formats_of(hca)->takes_any_qp_mtu ? 5 : hca->config.max_mtu)))
		return lab_command_invalid(hca, command, "an MTU that the card lacks");
	if (qp->core.pkey_index >= port->pkey_count)
		return lab_command_invalid(hca, command, "an index beyond the P_Key table");
	check_port_order(hca, command, qp->core.port);
	if (formats_of(hca)->check_schedule)
		formats_of(hca)->check_schedule(hca, command->in + CONTEXT, qp);
	if (lab_qp_is_connected(&qp->core))
		lab_path_check_rate(hca, qp->core.path.rate);
	if (qp->core.transport == LAB_TRANSPORT_RC)
		check_read_resources(hca, qp);
	return LAB_STATUS_OK;
}

uint8_t lab_do_modify_qp(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hcr_qp *qp = lab_object_named(hca, LAB_TABLE_QP, command), changed;
	const struct transition *step = transitions;
	unsigned int fields = lab_qp_optional_fields(hca, lab_get32(command->in));
	uint8_t status = LAB_STATUS_OK;

	while (step->opcode != command->opcode)
		step++;
	/* The card moves a QP to these two states by itself, so the driver may not know yet. */
	if (!qp || (qp->core.state != step->from && lab_qp_has_failed(&qp->core)))
		return LAB_STATUS_BAD_QP_STATE;
	if (qp->core.state != step->from)
		return lab_hca_refuse(hca, LAB_STATUS_BAD_QP_STATE, LAB_RULE_OBJECT_STATE,
				      "%s came while QP %#x was in state %u.", command->name,
				      qp->object.number, qp->core.state);
	fields = step->fields | (fields & step->optional);
	if (step->to == LAB_QP_RTR && formats_of(hca)->port_given_at_rtr)
		fields |= LAB_FIELD_PORT;
	changed = *qp;
	lab_qp_read_fields(hca, command->in + CONTEXT, fields, &changed);
	if (step->to == LAB_QP_RTR)
		status = check_ready(hca, command, &changed);
	if (status)
		return status;
	*qp = changed;
	qp->core.state = step->to;
	qp->core.announce_drain = step->to == LAB_QP_SQD && command->modifier >> ANNOUNCE_DRAIN_BIT;
	return LAB_STATUS_OK;
}

uint8_t lab_do_2err_qp(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hcr_qp *qp = lab_object_find(hca, LAB_TABLE_QP, command->modifier);

	if (qp)
		lab_qp_enter_error(hca, &qp->core);
	return LAB_STATUS_OK;
}

uint8_t lab_do_query_qp(struct lab_hca *hca, struct lab_command *command)
{
	const struct lab_hcr_qp *qp = lab_object_find(hca, LAB_TABLE_QP, command->modifier);
	uint8_t out[0x200] = { 0 };

	if (qp)
		lab_qp_write_context(hca, qp, out + CONTEXT);
	return lab_command_reply(hca, command, out, sizeof(out));
}

uint8_t lab_do_2rst_qp(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hcr_qp *qp = lab_object_find(hca, LAB_TABLE_QP, command->modifier);
	uint8_t status = LAB_STATUS_OK;

	if (qp && qp->core.state != LAB_QP_ERROR && !(command->op & TO_RESET_FROM_ANY))
		return lab_hca_refuse(
			hca, LAB_STATUS_BAD_QP_STATE, LAB_RULE_OBJECT_STATE,
			"2RST_QP needs modifier 2 or 3 for QP %#x, which is not in error.",
			qp->object.number);
	if (formats_of(hca)->always_returns_contexts && !(command->op & TO_RESET_NO_OUTPUT))
		status = lab_do_query_qp(hca, command);
	if (qp)
		lab_object_remove(hca, LAB_TABLE_QP, &qp->object);
	return status;
}
