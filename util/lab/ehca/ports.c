/* The partition's share of each port, which lives as long as the port's QP1. */
#include "ehca/calls.h"

enum {
	AGENT_QPNS = 0xfffff0 /* above those of any QP. Nothing answers there */
};

#define CLEAR_QKEY_COUNTER BIT(49)

static struct share *share_of(const struct lab_hca_port *port)
{
	return &card_of(port->hca)->shares[port->number - 1];
}

enum status lab_ehca_define_qp1(struct lab_ehca *card, struct call *call)
{
	struct qp *qp = lab_ehca_named(card, call, 5, KIND_QP);
	struct lab_hca_port *port =
		qp ? lab_hca_port_named(&card->hca, lab_least(call->in[6], UINT32_MAX)) : NULL;

	if (!port)
		return qp ? H_PORT_PARM : H_RH_PARM;
	if (card->hca.config.left_running)
		return H_ALIAS_EXIST;
	if (share_of(port)->qp1 && card->teardown_failed)
		return H_ALIAS_EXIST;
	if (share_of(port)->qp1 || qp->engine.wire_number == 1)
		return REFUSE(card, H_ALIAS_EXIST, LAB_RULE_QP1_DEFINITION,
			      "Port %u has a QP1 already, or QP %#x is one.", port->number,
			      qp->resource.number);
	if (qp->engine.state != LAB_QP_RESET || lab_qp_is_connected(&qp->engine) || qp->retired)
		return REFUSE(card, H_R_STATE, LAB_RULE_QP1_DEFINITION,
			      "Only a UD QP in RESET can become QP1, and QP %#x is none.",
			      qp->resource.number);
	qp->engine.wire_number = 1;
	qp->engine.port = port->number;
	*share_of(port) = (struct share){ .qp1 = qp };
	port->driver_has_qp[1] = true;
	lab_hca_port_open(port, true);
	call->out[4] = AGENT_QPNS + 2 * port->number;
	call->out[5] = call->out[4] + 1;
	return H_SUCCESS;
}

static void withdraw(struct lab_hca_port *port)
{
	struct share *share = share_of(port);

	if (share->available)
		lab_ehca_notify(card_of(port->hca), NOTIFY_AVAILABILITY, port->number, false);
	share->available = false;
	share->available_at = 0;
}

/* No event tells of this, so none is written while the adapter is being destroyed. */
void lab_ehca_stop_port(struct lab_ehca *card, struct lab_hca_port *port)
{
	card->shares[port->number - 1] = (struct share){ 0 };
	port->driver_has_qp[1] = false;
	lab_hca_port_close(port);
}

void lab_ehca_run_port(struct lab_ehca *card, struct lab_hca_port *port)
{
	struct share *share = share_of(port);

	if (port->state != LAB_HCA_PORT_ACTIVE || !share->qp1 || share->available)
		return;
	if (!share->available_at)
		share->available_at = card->hca.now + settings(card)->activate_us * LAB_US;
	if (!lab_hca_due(&card->hca, share->available_at))
		return;
	share->available = share->was_available = true;
	lab_ehca_notify(card, NOTIFY_AVAILABILITY, port->number, true);
}

void lab_ehca_port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail)
{
	struct lab_ehca *card = card_of(port->hca);
	bool info = event == LAB_PORT_INFO_CHANGED;

	if (event == LAB_PORT_STATE_CHANGED) {
		withdraw(port);
		lab_hca_wake(port->hca);
	}
	if (!share_of(port)->available)
		return;
	if (!info || (detail & ~LAB_CHANGED_REREGISTER))
		lab_ehca_notify(card, NOTIFY_CONFIGURATION, port->number,
				info && (detail & LAB_CHANGED_LID));
	if (info && (detail & LAB_CHANGED_REREGISTER))
		lab_ehca_notify(card, NOTIFY_MANAGER, port->number, true);
}

/* Shutting a port down and its init type are not offered, so their bits belong to the mask. */
enum status lab_ehca_modify_port(struct lab_ehca *card, struct call *call)
{
	struct lab_hca_port *port =
		lab_hca_port_named(&card->hca, lab_least(call->in[5], UINT32_MAX));

	if (!port)
		return H_PORT_PARM;
	if (call->in[6] > UINT32_MAX)
		return REFUSE(card, H_PARAMETER, LAB_RULE_CALL_REGISTERS,
			      "H_MODIFY_PORT has reserved bits in %#" PRIx64 ".", call->in[6]);
	port->capability_mask = call->in[6] & ~CLEAR_QKEY_COUNTER;
	if (call->in[6] & CLEAR_QKEY_COUNTER)
		port->qkey_violations = 0;
	return H_SUCCESS;
}
