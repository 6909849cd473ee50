/* The way to firmware's management agents: from the driver, or from the wire. */
#include "engine/card.h"

enum {
	MAD_CLASS = 1,
	MAD_METHOD = 3,
	MAD_STATUS = 4,
	MAD_HOP_POINTER = 6,
	MAD_HOP_COUNT = 7,
	MAD_ATTRIBUTE = 16,
	SMP_MKEY = 24,
	SMP_ROUTE_DLID = 34,
	SMP_RETURN_PATH = 192,
	SMP_MAX_HOPS = 63,
	SMP_RETURNING = 0x80, /* in the first byte of the status */

	CLASS_SUBNET = 0x01,
	CLASS_PERFORMANCE = 0x04,
	CLASS_DIRECTED = 0x81,
	METHOD_GET = 0x01,
	METHOD_SET = 0x02,
	METHOD_RESPONSE = 0x80,
	ATTRIBUTE_PORT_INFO = 0x0015,
	ATTRIBUTE_SM_INFO = 0x0020,
};

static bool is_smp(const uint8_t *mad)
{
	return mad[MAD_CLASS] == CLASS_SUBNET || mad[MAD_CLASS] == CLASS_DIRECTED;
}

static bool knows_mkey(const struct lab_hca_port *port, const uint8_t *mad)
{
	return !port->mkey || lab_get64(mad + SMP_MKEY) == port->mkey;
}

/* IBA 14.2.4. A lease that runs out lets the next subnet manager read the key. */
static bool passes_mkey_check(struct lab_hca_port *port, const uint8_t *mad)
{
	uint64_t now = port->hca->now;

	if (port->mkey_lease_ends && now >= port->mkey_lease_ends) {
		port->mkey_protection = 0;
		port->mkey_lease_ends = 0;
	}
	if (knows_mkey(port, mad)) {
		port->mkey_lease_ends = 0;
		return true;
	}
	if (mad[MAD_METHOD] == METHOD_GET && port->mkey_protection < 2)
		return true;
	if (port->mkey_lease && !port->mkey_lease_ends)
		port->mkey_lease_ends = now + 1000 * LAB_MS * port->mkey_lease;
	lab_count_violation(&port->mkey_violations);
	lab_hca_drop(port->hca, LAB_DROP_MKEY);
	return false;
}

bool lab_hca_agent_answer(struct lab_hca_port *port, uint8_t *mad, bool check_mkey)
{
	bool set = mad[MAD_METHOD] == METHOD_SET, hide_mkey;
	uint16_t status;

	if ((mad[MAD_METHOD] & METHOD_RESPONSE) ||
	    (check_mkey && is_smp(mad) && !passes_mkey_check(port, mad)))
		return false;
	hide_mkey = check_mkey && is_smp(mad) && port->mkey_protection && !knows_mkey(port, mad);
	if (mad[0] != 1 || mad[2] != 1)
		status = LAB_HCA_MAD_BAD_VERSION;
	else if (!set && mad[MAD_METHOD] != METHOD_GET)
		status = LAB_HCA_MAD_BAD_METHOD;
	else if (is_smp(mad))
		status = lab_hca_sma_answer(port, mad, set);
	else if (mad[MAD_CLASS] == CLASS_PERFORMANCE)
		status = lab_hca_pma_answer(port, mad, set);
	else
		status = LAB_HCA_MAD_BAD_ATTRIBUTE;
	if (hide_mkey && lab_get16(mad + MAD_ATTRIBUTE) == ATTRIBUTE_PORT_INFO)
		lab_put64(mad + LAB_HCA_SMP_DATA, 0);
	mad[MAD_METHOD] = METHOD_GET | METHOD_RESPONSE;
	lab_put16(mad + MAD_STATUS, status);
	return true;
}

/* IBA 14.2.2: an HCA can only be the end of a directed route. */
static bool arrives(const struct lab_hca_port *port, uint8_t *mad)
{
	uint8_t hops = mad[MAD_HOP_COUNT];

	if ((mad[MAD_STATUS] & SMP_RETURNING) || hops > SMP_MAX_HOPS ||
	    mad[MAD_HOP_POINTER] != hops || lab_get16(mad + SMP_ROUTE_DLID) != LAB_LID_PERMISSIVE)
		return false;
	mad[SMP_RETURN_PATH + hops] = port->number;
	return true;
}

static bool is_for_agent(const struct lab_hca_port *port, const struct lab_packet *request,
			 uint8_t *mad)
{
	if (request->opcode != LAB_OP_UD_SEND || request->payload_len != LAB_MAD_LEN)
		return false;
	memcpy(mad, request->payload, LAB_MAD_LEN);
	if (request->dest_qpn == 1)
		return mad[MAD_CLASS] == CLASS_PERFORMANCE && request->qkey == LAB_QKEY_GSI;
	return mad[MAD_CLASS] == CLASS_SUBNET ||
	       (mad[MAD_CLASS] == CLASS_DIRECTED && arrives(port, mad));
}

/* Responses, traps and SMInfo are for a subnet manager on the host. */
bool lab_hca_agent_intercepts(const struct lab_hca_port *port, const struct lab_packet *request)
{
	uint8_t mad[LAB_MAD_LEN];

	return port->hca->config.firmware_sma && request->dest_qpn == 0 &&
	       is_for_agent(port, request, mad) &&
	       (mad[MAD_METHOD] == METHOD_GET || mad[MAD_METHOD] == METHOD_SET) &&
	       lab_get16(mad + MAD_ATTRIBUTE) != ATTRIBUTE_SM_INFO;
}

void lab_hca_agent_serve(struct lab_hca_port *port, const struct lab_packet *request)
{
	uint8_t mad[LAB_MAD_LEN], bytes[LAB_PACKET_MAX];
	struct lab_packet response = *request;

	if (!is_for_agent(port, request, mad)) {
		lab_hca_drop(port->hca, LAB_DROP_NO_QP);
		return;
	}
	if (!lab_hca_agent_answer(port, mad, true))
		return;
	if (mad[MAD_CLASS] == CLASS_DIRECTED)
		mad[MAD_STATUS] |= SMP_RETURNING;
	response.dlid = request->slid;
	response.slid = request->dlid;
	response.dest_qpn = request->src_qpn;
	response.src_qpn = request->dest_qpn;
	response.has_grh = false;
	response.payload = mad;
	lab_frames_push(&port->hca->replies, port, 0, bytes, lab_packet_build(&response, bytes));
	lab_hca_wake(port->hca);
}
