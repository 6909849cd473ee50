/* What Ethernet QPs do differently: their send WQEs, and the commands that filter their frames. */
#include "hcr/card.h"
#include "wire/frame.h"

enum {
	SHORTEST_SEND = 17, /* Linux pads to this */
	INSERT_TAG_BIT = 14,
	FILTER_BYTES = 512,
	STATISTICS_BYTES = 0x800,
};

enum lab_syndrome lab_hcr_send_frame(struct lab_hca *hca, struct lab_hcr_qp *qp,
				     const struct lab_send *send)
{
	struct lab_hca_port *port = lab_qp_port(hca, &qp->core);
	struct lab_datagram offloads = lab_send_offloads(send, LAB_WQE_ADDRESS);
	bool large = send->opcode == LAB_WQE_LSO;
	uint64_t len = large ? offloads.headers_len + offloads.mss : send->len;

	offloads.adds_tag = lab_bit(send->wqe, 0x04, INSERT_TAG_BIT);
	offloads.tag = lab_get16(send->wqe + 0x04);
	if (!send->solicited)
		return lab_datagram_reject(hca, &qp->core, LAB_SYNDROME_OPERATION,
					   "no s bit, so the card would add an ICRC to the frame");
	if (len < SHORTEST_SEND || (large && !offloads.mss))
		return lab_hca_refuse(hca, LAB_SYNDROME_LENGTH, LAB_RULE_FRAME_SIZE,
				      "A frame on QP %#x has fewer than %d bytes, or an MSS of 0.",
				      qp->object.number, SHORTEST_SEND);
	len += offloads.adds_tag ? LAB_TAG_LEN : 0;
	if (port->open && len > port_of(port)->frame_limit)
		return lab_hca_refuse(hca, LAB_SYNDROME_LENGTH, LAB_RULE_FRAME_SIZE,
				      "A frame on QP %#x has %" PRIu64 " bytes and an FCS, but the "
				      "port's mtu of %u counts them all.",
				      qp->object.number, len,
				      port_of(port)->frame_limit + LAB_FCS_LEN);
	if (port->open)
		return lab_frame_send(hca, &qp->core, send, &offloads);
	lab_hca_drop(hca, LAB_DROP_PORT_STATE);
	return LAB_SYNDROME_NONE;
}

void lab_check_frame_buffer(struct lab_hca *hca, const struct lab_hcr_qp *qp,
			    const struct lab_receive *receive)
{
	uint32_t limit = qp->core.state == LAB_QP_ERROR
				 ? 0
				 : port_of(lab_qp_port(hca, &qp->core))->frame_limit;

	if (receive->capacity < limit)
		lab_hca_break(hca, LAB_RULE_FRAME_SIZE,
			      "A receive buffer of QP %#x holds %" PRIu64 " bytes, but the port "
			      "admits frames of %u.",
			      qp->object.number, receive->capacity, limit);
}

static struct lab_hca_port *ethernet_port(struct lab_hca *hca, const struct lab_command *command,
					  uint32_t number)
{
	struct lab_hca_port *port = lab_hca_port_named(hca, number);

	if (!port || port_of(port)->ethernet)
		return port;
	lab_hca_break(hca, LAB_RULE_PORT_PARAMETERS,
		      "%s names port %u, which SET_PORT has not made an Ethernet port.",
		      command->name, number);
	return NULL;
}

/* The lists of the two filters are not kept, so nothing is filtered. */
uint8_t lab_do_set_mcast_fltr(struct lab_hca *hca, struct lab_command *command)
{
	if (!ethernet_port(hca, command, command->modifier))
		return LAB_STATUS_BAD_PARAMETER;
	return command->op <= 2 ? LAB_STATUS_OK
				: lab_command_invalid(hca, command, "an unknown operation");
}

uint8_t lab_do_set_vlan_fltr(struct lab_hca *hca, struct lab_command *command)
{
	return ethernet_port(hca, command, command->modifier) &&
			       lab_command_fetch(hca, command, FILTER_BYTES)
		       ? LAB_STATUS_OK
		       : LAB_STATUS_BAD_PARAMETER;
}

uint8_t lab_do_dump_eth_stats(struct lab_hca *hca, struct lab_command *command)
{
	static const uint8_t none[STATISTICS_BYTES];

	if (!ethernet_port(hca, command, command->modifier & 0xff))
		return LAB_STATUS_BAD_PARAMETER;
	return lab_command_reply(hca, command, none, sizeof(none));
}

uint8_t lab_write_default_qps(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_hca_port *port = ethernet_port(hca, command, command->modifier >> 16);
	uint32_t count = lab_bits(command->in, 0x04, 23, 0);

	if (!port)
		return LAB_STATUS_BAD_PARAMETER;
	if (count > 1)
		return lab_command_invalid(hca, command,
					   "several default QPs, which is not modelled");
	port_of(port)->default_qpn[command->modifier >> 1 & 1] =
		count ? lab_bits(command->in, LAB_GROUP_MEMBERS_AT, 23, 0) : 0;
	return LAB_STATUS_OK;
}
