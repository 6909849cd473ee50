/* Hermon's ports, which may speak InfiniBand, Ethernet or either. */
#include <ipxe/string.h>
#include "hermon.h"

#define SENSE_TIMEOUT_MS 500
#define SENSE_RESULT_MASK 3
#define RATE_CODE_OFFSET 5
#define MOST_DATA_LANES 8

/*
 * A port that has sensed nothing is taken for InfiniBand, as its switch may come up later. So only
 * one that firmware expects to be Ethernet is worth waiting for. SENSE_PORT answers with an
 * ib_port_type; like Linux, we take its failure for no answer.
 */
static bool senses_ethernet(struct mlx *hca, unsigned int number, bool expect_ethernet)
{
	deadline_t deadline = deadline_in_ms(expect_ethernet ? SENSE_TIMEOUT_MS : 0);

	while (!mlx_command(hca, MLX_SENSE_PORT, number)) {
		if (hca->result & SENSE_RESULT_MASK || deadline_passed(deadline))
			return (hca->result & SENSE_RESULT_MASK) == IB_PORT_TYPE_ETHERNET;
		for (deadline_t next = deadline_in_ms(20); !deadline_passed(next);)
			ib_pause(true);
	}
	return false;
}

/* NULL if the image has no Ethernet. */
static const struct ib_ethernet_ops *ethernet_ops(void)
{
	table_for_each(hermon_ethernets, ethernet)
		return &ethernet->verbs;
	return NULL;
}

/* Some cards need the same protocol on both ports. They do not sense, so the setting decides. */
static bool may_be_ethernet(const struct mlx *hca, unsigned int number)
{
	unsigned int other = IB_PORTS_MAX + 1 - number;

	return hca->limits.mixed_ports || other > hca->limits.ports ||
	       hca->ethernet_ports & 1 << other ||
	       (hca->dual_ports & 1 << other &&
		ib_chosen_port_type(other) == IB_PORT_TYPE_ETHERNET);
}

static const char unlike_its_sibling[] = "is set to Ethernet by the port-type setting, but this "
					 "card needs one protocol on both ports";

static const struct ib_ethernet_ops *ethernet_for(const char *reason)
{
	return reason && reason != unlike_its_sibling ? ethernet_ops() : NULL;
}

/* Why the port is to be Ethernet, or NULL. */
static const char *why_ethernet(struct mlx *hca, unsigned int number, bool expect_ethernet)
{
	enum ib_port_type chosen = ib_chosen_port_type(number);

	if (chosen == IB_PORT_TYPE_ETHERNET)
		return may_be_ethernet(hca, number) ? "is set to Ethernet by the port-type setting"
						    : unlike_its_sibling;
	if (chosen == IB_PORT_TYPE_UNKNOWN && hca->limits.port_sensing && !hca->starting &&
	    senses_ethernet(hca, number, expect_ethernet))
		return "is cabled to an Ethernet network";
	return NULL;
}

int hermon_apply_port_type(struct ib_port *port)
{
	struct mlx *hca = mlx_of(port->device);
	enum ib_port_type chosen = ib_chosen_port_type(port->number);
	bool is_in_use = port->ethernet ? hca->open_ports & 1 << port->number : !port->unusable;

	/* Sensing could take a port away from the script that runs through it. */
	if (!(hca->dual_ports & 1 << port->number) || (is_in_use && chosen == IB_PORT_TYPE_UNKNOWN))
		return 0;

	const char *reason = why_ethernet(hca, port->number, false);

	if (port->ethernet != ethernet_for(reason))
		return ib_port_change_type(port, reason, ethernet_for(reason));
	port->unusable = reason;
	return reason ? 0 : ib_port_became_usable(port);
}

static int query_port(struct mlx *hca, unsigned int number, bool *expect_ethernet)
{
	const struct hermonprm_query_port_cap_st *cap = hca->reply;
	struct ib_port *port = &hca->device.ports[number - 1];
	int rc = mlx_command(hca, MLX_QUERY_PORT, number);

	if (rc)
		return rc;
	memcpy(port->factory_mac, (const uint8_t *)prm_part(cap, HERMON_PORT_MAC) + 2,
	       sizeof(port->factory_mac));
	port->largest_frame = prm_get(cap, HERMON_PORT_ETH_MTU);
	if (!prm_get(cap, HERMON_PORT_IB)) {
		hca->ethernet_ports |= 1 << number;
		port->ethernet = ethernet_ops();
		port->unusable = "is set to Ethernet in the card's firmware";
		return 0;
	}
	hca->port_mtu[number - 1] = prm_get(cap, HERMON_PORT_IB_MTU);
	hca->device.limits.pkeys = 1U << prm_get(cap, HERMON_PORT_LOG_MAX_PKEY);
	hca->dual_ports |= prm_get(cap, HERMON_PORT_ETH) << number;
	*expect_ethernet = prm_get(cap, HERMON_PORT_ETH_SUGGESTED);
	return 0;
}

int hermon_probe_ports(struct mlx *hca)
{
	bool expect_ethernet[IB_PORTS_MAX] = { false };

	hca->device.is_ethernet_only = hca->pci->id->driver_data & HERMON_ETHERNET_ONLY;
	for (unsigned int number = 1; number <= hca->limits.ports; number++) {
		int rc = query_port(hca, number, &expect_ethernet[number - 1]);

		if (hca->failed)
			return rc;
		if (rc)
			ib_port_lose(&hca->device.ports[number - 1], rc);
	}
	for (unsigned int number = 1; number <= hca->limits.ports; number++) {
		struct ib_port *port = &hca->device.ports[number - 1];

		if (!(hca->dual_ports & 1 << number))
			continue;
		port->unusable = why_ethernet(hca, number, expect_ethernet[number - 1]);
		port->ethernet = ethernet_for(port->unusable);
	}
	return hca->failed ? -ETIMEDOUT : 0;
}

/*
 * This form of SET_PORT makes the port InfiniBand. Its speeds are left alone: a link held to SDR
 * trains sooner, but cannot join a broadcast group that was made for a faster one.
 */
int hermon_prepare_port(struct ib_port *port)
{
	struct mlx *hca = mlx_of(port->device);
	struct ib_port_attr attr;
	/* SET_PORT replaces the capability mask, so it must repeat the one that firmware has. */
	int rc = ib_query_port_by_smp(port, &attr);

	if (rc)
		return rc;

	/*
	 * Some routing engines use only as many lanes as the poorest link has, so offer all. How
	 * many the buffers allow at this MTU shows only by trying.
	 */
	for (unsigned int lanes = MOST_DATA_LANES; lanes; lanes /= 2) {
		struct hermonprm_set_port_ib_st *set = mlx_mailbox(hca);

		prm_set(set, HERMON_SET_PORT_MMC, 1);
		prm_set(set, HERMON_SET_PORT_MTU_CAP, hca->port_mtu[port->number - 1]);
		prm_set(set, HERMON_SET_PORT_MVC, 1);
		prm_set(set, HERMON_SET_PORT_VL_CAP, lanes);
		prm_set(set, HERMON_SET_PORT_CAPABILITY_MASK, attr.capabilities);
		error_clear();
		rc = mlx_command(hca, MLX_SET_PORT, port->number);
		if (!mlx_status_is_no_room(hca->status))
			break;
	}
	return rc;
}

int hermon_open_port(struct ib_port *port)
{
	return mlx_open_port_with(port, MLX_INIT_PORT);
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
