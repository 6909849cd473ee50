/*
 * The subnet and performance management agents. The card's firmware holds the port's state and
 * checks the M_Key, so we pass each request to it, and add what it leaves to the host.
 */
#include <ipxe/endian.h>
#include <ipxe/string.h>
#include <ipxe/version.h>

#include "manager.h"

#define SMP_HOPS_MAX 63

/* A channel adapter forwards nothing, so the route must end here (C14-9:3). */
static bool route_ends_here(const uint8_t *smp)
{
	return !(smp[MAD_STATUS] & SMP_RETURNING) && smp[SMP_HOP_COUNT] <= SMP_HOPS_MAX &&
	       smp[SMP_HOP_POINTER] == smp[SMP_HOP_COUNT] &&
	       load_be16(smp + SMP_ROUTE_DLID) == IB_LID_PERMISSIVE;
}

static bool firmware_handles(const struct ib_device *device, uint8_t class, uint16_t attribute)
{
	if (!device->ops->process_mad)
		return false;
	if (class != MAD_CLASS_SUBNET)
		return class == MAD_CLASS_PERFORMANCE || class == MAD_CLASS_VENDOR_9 ||
		       class == MAD_CLASS_VENDOR_10;
	if (attribute >= SMP_VENDOR_FIRST)
		return device->limits.flags & IB_CAN_VENDOR_SMP;
	return attribute != SMP_SM_INFO;
}

/* Most cards raise no event for what the subnet manager sets. */
static void note_set(struct ib_port *port, uint16_t attribute, bool reregister)
{
	struct ib_device *device = port->device;

	if (attribute == SMP_PKEY_TABLE || attribute == SMP_SL_TO_VL_TABLE)
		port->manager->tables_are_stale = true;
	if (attribute == SMP_PORT_INFO && reregister &&
	    !(device->limits.flags & IB_CAN_REPORT_SETS))
		ib_port_must_reregister(port);
	/* PortInfo may name a port other than the one that it came through. */
	for (unsigned int i = 0; i < device->limits.ports; i++)
		if (device->ports[i].manager)
			device->ports[i].manager->next_query = 0;
}

static bool ask_firmware(struct ib_port *port, uint8_t *mad, uint8_t class,
			 const struct ib_completion *from, const void *grh)
{
	struct ib_device *device = port->device;
	uint16_t attribute = load_be16(mad + MAD_ATTRIBUTE);
	uint8_t method = mad[MAD_METHOD];
	bool reregister = mad[SMP_DATA + PORT_INFO_REREGISTER_AT] & PORT_INFO_REREGISTER;

	if (!firmware_handles(device, class, attribute)) {
		store_be16(mad + MAD_STATUS, MAD_STATUS_UNSUPPORTED);
		return true;
	}
	if (device->failure || device->ops->process_mad(port, mad, from, grh))
		return false;
	if (class != MAD_CLASS_SUBNET || load_be16(mad + MAD_STATUS) & ~(SMP_RETURNING << 8))
		return true;
	if (attribute == SMP_NODE_DESCRIPTION) {
		memset(mad + SMP_DATA, 0, SMP_DATA_BYTES);
		format((char *)mad + SMP_DATA, SMP_DATA_BYTES, "ibboot " IBBOOT_VERSION " %s",
		       device->model);
	}
	if (method == MAD_SET)
		note_set(port, attribute, reregister);
	return true;
}

bool agent_answer(struct ib_port *port, uint8_t *mad, const struct ib_completion *from,
		  const void *grh)
{
	bool directed = mad[MAD_CLASS] == MAD_CLASS_SUBNET_DIRECTED;
	uint8_t class = directed ? MAD_CLASS_SUBNET : mad[MAD_CLASS];
	uint8_t method = mad[MAD_METHOD], hops = mad[SMP_HOP_COUNT];
	bool needs_answer = method == MAD_GET || method == MAD_SET;

	if (!needs_answer && (method != MAD_TRAP_REPRESS || class != MAD_CLASS_SUBNET))
		goto drop;
	if (directed) {
		if (!route_ends_here(mad))
			goto drop;
		if (hops)
			mad[SMP_RETURN_PATH + hops] = port->number;
		mad[SMP_HOP_POINTER] = hops + 1;
	}
	if (!ask_firmware(port, mad, class, from, grh))
		goto drop;
	mad[MAD_METHOD] = MAD_GET_RESPONSE;
	if (directed) { /* C14-13:1 */
		mad[MAD_STATUS] |= SMP_RETURNING;
		mad[SMP_HOP_POINTER] = hops;
	}
	return needs_answer;

drop:
	port->mads.dropped++;
	return false;
}
