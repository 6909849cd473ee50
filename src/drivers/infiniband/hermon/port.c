/* Hermon's ports, which may speak InfiniBand, Ethernet or either. */
#include <ipxe/settings.h>
#include <ipxe/string.h>
#include "hermon.h"

#define SENSE_TIMEOUT_MS 500
#define SENSE_RESULT_MASK 3
#define RATE_CODE_OFFSET 5
#define ONE_DATA_LANE 1

/* Also SENSE_PORT's answers. */
enum port_type {
	PORT_UNKNOWN,
	PORT_INFINIBAND,
	PORT_ETHERNET,
	PORT_TYPES
};

static int port_type_changed(struct setting_scope *scope);

/* The position of a choice has a digit of base PORT_TYPES for each port, the first port lowest. */
SETTING(port_type_setting, "port-type", SETTING_STRING, "protocol of dual-protocol ports",
	.choices = "auto|ib,auto|eth,auto|auto,ib|ib|eth,ib|auto,eth|ib,eth|eth",
	.changed = port_type_changed);

static enum port_type chosen_type(unsigned int number)
{
	unsigned int choice = setting_choice(NULL, &port_type_setting);

	return (number == 1 ? choice : choice / PORT_TYPES) % PORT_TYPES;
}

/*
 * Gives a port_type or an error. A port that has sensed nothing is taken for InfiniBand, as its
 * switch may come up later. So only one that firmware expects to be Ethernet is worth waiting for.
 */
static int sense(struct mlx *hca, unsigned int number, bool expect_ethernet)
{
	deadline_t deadline = deadline_in_ms(expect_ethernet ? SENSE_TIMEOUT_MS : 0);

	for (;;) {
		int rc = mlx_command(hca, MLX_SENSE_PORT, number);

		if (rc)
			return rc;
		if (hca->result & SENSE_RESULT_MASK || deadline_passed(deadline))
			return hca->result & SENSE_RESULT_MASK;
		for (deadline_t next = deadline_in_ms(20); !deadline_passed(next);)
			mlx_pause(true);
	}
}

/* Sets port->unusable if the port is to be Ethernet. */
static int choose_type(struct mlx *hca, unsigned int number, bool expect_ethernet)
{
	struct ib_port *port = &hca->device.ports[number - 1];
	enum port_type chosen = chosen_type(number);
	int sensed = chosen == PORT_UNKNOWN && hca->limits.port_sensing
			     ? sense(hca, number, expect_ethernet)
			     : PORT_UNKNOWN;

	if (sensed < 0)
		return sensed;
	port->unusable = NULL;
	if (chosen == PORT_ETHERNET)
		port->unusable = "is set to Ethernet by the port-type setting";
	if (sensed == PORT_ETHERNET)
		port->unusable = "is cabled to an Ethernet network";
	return 0;
}

static int apply_setting(struct mlx *hca, unsigned int number)
{
	struct ib_port *port = &hca->device.ports[number - 1];

	if (!(hca->dual_ports & 1 << number) ||
	    (!port->unusable && chosen_type(number) != PORT_ETHERNET))
		return 0;

	int rc = choose_type(hca, number, false);

	return rc || port->unusable ? rc : ib_port_became_usable(port);
}

/* No card restarts: the script that says this may have come through its other port. */
static int port_type_changed(struct setting_scope *scope)
{
	int rc = 0;

	if (scope)
		return error_set(-EINVAL,
				 "port-type holds for every card: set it without a scope.");
	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (pci->dev.started && pci->driver->remove == mlx_remove)
			for (unsigned int number = 1; number <= IB_PORTS_MAX && !rc; number++)
				rc = apply_setting(pci->driver_data, number);
	return rc;
}

static int probe_port(struct mlx *hca, unsigned int number)
{
	const struct hermonprm_query_port_cap_st *cap = hca->reply;
	struct ib_port *port = &hca->device.ports[number - 1];
	int rc = mlx_command(hca, MLX_QUERY_PORT, number);

	if (rc)
		return rc;
	memcpy(port->factory_mac, (const uint8_t *)prm_part(cap, HERMON_PORT_MAC) + 2,
	       sizeof(port->factory_mac));
	if (!prm_get(cap, HERMON_PORT_IB)) {
		port->unusable = "is set to Ethernet in the card's firmware";
		return 0;
	}
	hca->port_mtu[number - 1] = prm_get(cap, HERMON_PORT_IB_MTU);
	hca->device.limits.pkeys = 1U << prm_get(cap, HERMON_PORT_LOG_MAX_PKEY);
	if (!prm_get(cap, HERMON_PORT_ETH))
		return 0;
	hca->dual_ports |= 1 << number;
	return choose_type(hca, number, prm_get(cap, HERMON_PORT_ETH_SUGGESTED));
}

int hermon_probe_ports(struct mlx *hca)
{
	int rc = 0;

	for (unsigned int number = 1; number <= hca->limits.ports && !rc; number++)
		rc = probe_port(hca, number);
	return rc;
}

/*
 * This form of SET_PORT makes the port InfiniBand. Its speeds are left alone: a link held to SDR
 * trains sooner, but cannot join a broadcast group that was made for a faster one.
 */
int hermon_open_port(struct ib_port *port)
{
	struct mlx *hca = mlx_of(port->device);
	struct ib_port_attr attr;
	/* SET_PORT replaces the capability mask, so it must repeat the one that firmware has. */
	int rc = ib_query_port_by_smp(port, &attr);

	if (rc)
		return rc;

	struct hermonprm_set_port_ib_st *set = mlx_mailbox(hca);

	prm_set(set, HERMON_SET_PORT_MMC, 1);
	prm_set(set, HERMON_SET_PORT_MTU_CAP, hca->port_mtu[port->number - 1]);
	/* One lane always has the buffers for that MTU, and makes VL 0 right for QP1's headers. */
	prm_set(set, HERMON_SET_PORT_MVC, 1);
	prm_set(set, HERMON_SET_PORT_VL_CAP, ONE_DATA_LANE);
	prm_set(set, HERMON_SET_PORT_CAPABILITY_MASK, attr.capabilities);
	rc = mlx_command(hca, MLX_SET_PORT, port->number);
	return rc ? rc : mlx_open_port_with(port, MLX_INIT_PORT);
}

uint8_t hermon_static_rate(const struct ib_port *port, enum ib_rate rate)
{
	unsigned int code = rate + RATE_CODE_OFFSET;

	/* The field has no room for later codes. The link's flow control has to do for those. */
	if (rate < IB_RATE_2_5 || rate > IB_RATE_120)
		return 0;
	while (code > IB_RATE_2_5 + RATE_CODE_OFFSET &&
	       !(mlx_of(port->device)->limits.rates >> code & 1))
		code--;
	return code;
}
