/* What the adapter says of itself. Its limits are those of this partition's share. */
#include <ipxe/format.h>
#include "ehca.h"

#define CHIP_EHCA 1
#define CHIP_EHCA2 2
#define CAPABILITY_ATOMICS IBM_BIT(1)
#define CAPABILITY_SRQ IBM_BIT(13)
#define QUEUE_ENTRIES_MAX 0xffff

/* What Linux assumes where old firmware says 0. */
#define DEFAULT_ACK_DELAY 12
#define DEFAULT_MESSAGE_BYTES (1U << 31)

static unsigned int chip_of(const struct ehca *hca)
{
	return be32_to_cpu(hca->adapter.version) >> 24;
}

/* Every version but the first eHCA2 and its forerunner. */
bool ehca_datagrams_need_grh_flag(const struct ehca *hca)
{
	return chip_of(hca) != CHIP_EHCA && be32_to_cpu(hca->adapter.version) != CHIP_EHCA2 << 24;
}

bool ehca_has_page_size(const struct ehca *hca, unsigned int code)
{
	return !code || be32_to_cpu(hca->adapter.page_sizes) & 0x80000000 >> code;
}

int ehca_read_limits(struct ehca *hca)
{
	const struct ehca_adapter_block *adapter = &hca->adapter;
	struct ib_device *device = &hca->device;
	int rc = ehca_call(hca, H_QUERY_HCA, ehca_fresh_block(hca));

	if (rc)
		return rc;
	hca->adapter = *(const struct ehca_adapter_block *)hca->block.cpu;

	uint32_t ports = be32_to_cpu(adapter->ports), qps = be32_to_cpu(adapter->qps);
	uint32_t wqes = be32_to_cpu(adapter->wqes), cqes = be32_to_cpu(adapter->cqes);

	if (!ports || qps <= MIN(ports, IB_PORTS_MAX) || wqes < 2 || cqes < EHCA_SPARE_CQES + 2)
		return error_set(-ENOSPC,
				 "this partition's share of the adapter is too small: %u ports, %u "
				 "queue pairs, %u requests and %u completions in a queue.",
				 ports, qps, wqes, cqes);
	ports = MIN(ports, IB_PORTS_MAX);
	device->model = chip_of(hca) == CHIP_EHCA2 ? "eHCA2" : "eHCA";
	/* Firmware has no version of its own to tell, and Linux shows the hardware's instead. */
	format(device->firmware_version, sizeof(device->firmware_version), "%#x",
	       be32_to_cpu(adapter->version));
	device->node_guid = be64_to_cpu(adapter->node_guid);
	device->limits = (struct ib_limits){
		.flags = IB_CAN_RC | IB_CAN_REPORT_SETS | IB_NEEDS_ACTIVE_PORT | IB_NEEDS_TWO_PAGES,
		.ports = ports,
		.qps = qps - ports,
		.cqs = be32_to_cpu(adapter->cqs),
		.queue_depth = MIN(wqes, QUEUE_ENTRIES_MAX) - 1, /* a ring is never quite full */
		.cq_depth = cqes - EHCA_SPARE_CQES,
		.multicast_groups = be32_to_cpu(adapter->groups),
		.pkeys = EHCA_PKEYS,
		.read_depth = EHCA_READ_DEPTH_MAX,
		.ack_delay = MIN(be32_to_cpu(adapter->ack_delay), 31) ?: DEFAULT_ACK_DELAY,
	};
	return 0;
}

int ehca_query_device(struct ib_device *device, struct ib_device_attr *attr)
{
	struct ehca *hca = ehca_of(device);
	const struct ehca_adapter_block *adapter = &hca->adapter;
	uint64_t capabilities = be64_to_cpu(adapter->capabilities);
	const struct hipz_query_port *port;
	int rc = ehca_read_port(hca, 1, &port);

	if (rc)
		return rc;
	/* No call tells the system image's GUID. */
	*attr = (struct ib_device_attr){
		.vendor_id = be32_to_cpu(adapter->vendor) >> 8,
		.vendor_part_id = be32_to_cpu(adapter->part) >> 16,
		.hw_ver = be32_to_cpu(adapter->version),
		.max_mr_size = be64_to_cpu(adapter->region_bytes),
		.max_qp = be32_to_cpu(adapter->qps),
		.max_qp_wr = be32_to_cpu(adapter->wqes),
		.max_sge = be32_to_cpu(adapter->segments),
		.max_cq = be32_to_cpu(adapter->cqs),
		.max_cqe = be32_to_cpu(adapter->cqes),
		.max_mr = be32_to_cpu(adapter->regions),
		.max_pd = be32_to_cpu(adapter->pds),
		.max_qp_rd_atom = be32_to_cpu(adapter->incoming_reads),
		.max_qp_init_rd_atom = be32_to_cpu(adapter->outgoing_reads),
		.max_mcast_grp = be32_to_cpu(adapter->groups),
		.max_mcast_qp_attach = be32_to_cpu(adapter->qps_per_group),
		.max_msg_sz =
			MIN(be64_to_cpu(port->max_msg_sz), UINT32_MAX) ?: DEFAULT_MESSAGE_BYTES,
		.has_atomics = capabilities & CAPABILITY_ATOMICS,
	};
	if (capabilities & CAPABILITY_SRQ) { /* each is a kind of QP */
		attr->max_srq = attr->max_qp;
		attr->max_srq_wr = attr->max_qp_wr;
	}
	for (unsigned int code = 0; code < EHCA_PAGE_SIZE_CODES; code++)
		if (ehca_has_page_size(hca, code))
			attr->page_size_cap |= ehca_page_bytes(code);
	return 0;
}
