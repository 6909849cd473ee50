/* A port runs for as long as it has a QP1. Firmware deals with the subnet manager. */
#include "ehca.h"

/* What Linux assumes of the link under firmware that does not describe it. */
#define WIDTH_12X 8
#define SPEED_SDR 1

static struct ehca_port *private_of(const struct ib_port *port)
{
	return &ehca_of(port->device)->ports[port->number - 1];
}

int ehca_define_qp1(struct ib_qp *qp)
{
	struct ehca *hca = ehca_of(qp->port->device);
	const struct ehca_qp *own = qp->driver_data;
	int rc = ehca_call(hca, H_DEFINE_AQP1, own->resource->handle, qp->port->number);

	if (!rc)
		*private_of(qp->port) = (struct ehca_port){ .performance_qpn = hca->r[4] };
	return rc;
}

void ehca_port_is_available(struct ib_port *port, bool available)
{
	private_of(port)->is_available = available;
	ib_port_changed(port);
}

int ehca_read_port(struct ehca *hca, unsigned int number, const struct hipz_query_port **block)
{
	*block = hca->block.cpu;
	return ehca_call(hca, H_QUERY_PORT, number, ehca_fresh_block(hca));
}

static void read_link(const struct hipz_query_port *block, struct ib_port_attr *attr)
{
	uint32_t state = be32_to_cpu(block->state);

	if (state && block->phys_width) {
		state = MIN(state, be32_to_cpu(block->phys_state));
		attr->physical_state = be32_to_cpu(block->phys_pstate);
		attr->width = be32_to_cpu(block->phys_width);
		attr->speed = be32_to_cpu(block->phys_speed);
	} else {
		attr->physical_state =
			state > IB_PORT_DOWN ? IB_PHYSICAL_LINK_UP : IB_PHYSICAL_POLLING;
		attr->width = WIDTH_12X;
		attr->speed = SPEED_SDR;
	}
	attr->state = MAX(MIN(state, IB_PORT_ACTIVE), IB_PORT_DOWN);
}

int ehca_query_port(struct ib_port *port, struct ib_port_attr *attr)
{
	const struct hipz_query_port *block;
	int rc = ehca_read_port(ehca_of(port->device), port->number, &block);

	if (rc)
		return rc;
	*attr = (struct ib_port_attr){
		.lid = be32_to_cpu(block->lid),
		.sm_lid = be32_to_cpu(block->sm_lid),
		.lmc = be32_to_cpu(block->lmc),
		.sm_sl = be32_to_cpu(block->sm_sl),
		.subnet_timeout = be32_to_cpu(block->subnet_timeout),
		.init_type_reply = be32_to_cpu(block->init_type_reply),
		.max_mtu = be32_to_cpu(block->max_mtu),
		.active_mtu = be32_to_cpu(block->max_mtu), /* it is not reported */
		.max_vls = be32_to_cpu(block->vl_cap),
		.gids = MIN(be32_to_cpu(block->gid_tbl_len), UINT8_MAX),
		.capabilities = be32_to_cpu(block->capability_mask),
		.bad_pkeys = MIN(be32_to_cpu(block->bad_pkey_cntr), UINT16_MAX),
		.bad_qkeys = MIN(be32_to_cpu(block->qkey_viol_cntr), UINT16_MAX),
	};
	store_be64(attr->gid.bytes, be64_to_cpu(block->gid_prefix));
	store_be64(attr->gid.bytes + 8, be64_to_cpu(block->guid_entries[0]));
	read_link(block, attr);
	/* Firmware refuses to change a QP until it has announced the port, and given it a LID. */
	if (!private_of(port)->is_available || !attr->lid)
		attr->state = MIN(attr->state, IB_PORT_ARMED);
	return 0;
}

int ehca_query_pkeys(struct ib_port *port, uint16_t *pkeys, unsigned int count)
{
	const struct hipz_query_port *block;
	int rc = ehca_read_port(ehca_of(port->device), port->number, &block);

	for (unsigned int i = 0; i < MIN(count, EHCA_PKEYS) && !rc; i++)
		pkeys[i] = i < be32_to_cpu(block->pkey_tbl_len)
				   ? be16_to_cpu(block->pkey_entries[i])
				   : 0;
	return rc;
}

/* For how many packets' time the link rests after each packet. */
uint8_t ehca_packet_delay(const struct ib_port *port, enum ib_rate rate)
{
	unsigned int link = ib_port_mbps(&port->attr), path = ib_rate_mbps(rate);

	return path && path < link ? (link + path / 2) / path - 1 : 0;
}
