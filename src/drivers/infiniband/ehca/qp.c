/* Making queue pairs, and changing their state. */
#include <ipxe/memory.h>
#include "ehca.h"

#define ALLOCATE_QP 1
#define SERVICE_RC 0
#define SERVICE_UD 3
#define SIGNAL_AS_ASKED 1
#define WQE_HEADER_BYTES 64
#define ADDRESS_SEGMENTS 2 /* the room of an address vector, which is asked for on both queues */
#define RDMA_CONTROL 3	   /* firmware insists on it; the region's rights are what protects RAM */
#define MASK_ENABLE IBM_BIT(48)

struct ring_size {
	uint32_t entry_bytes, pages;
};

/* From the results of H_ALLOC_RESOURCE. `which` is 0 for the send queue, 1 for the other. */
static int read_ring_size(const struct ehca *hca, unsigned int which, unsigned int depth,
			  unsigned int segments, struct ring_size *size)
{
	unsigned int granted_wqes = ibm_get(hca->r[6], 16 + 32 * which, 31 + 32 * which);
	unsigned int granted_segments = ibm_get(hca->r[7], 8 + 16 * which, 15 + 16 * which);

	size->entry_bytes = WQE_HEADER_BYTES + granted_segments * sizeof(struct ehca_segment);
	size->pages = ibm_get(hca->r[8], 32 * which, 31 + 32 * which);
	if (granted_segments < segments || PAGE_BYTES % size->entry_bytes || granted_wqes < depth ||
	    size->pages * PAGE_BYTES / size->entry_bytes <= depth)
		return error_set(
			-EIO,
			"the hypervisor gave a queue of %u requests with %u segments in %u "
			"pages, for %u with %u.",
			granted_wqes, granted_segments, size->pages, depth, segments);
	return 0;
}

static int allocate(struct ehca *hca, struct ib_qp *verbs, struct ehca_qp *qp)
{
	const struct ehca_queue *cq = verbs->cq->driver_data;
	bool connected = verbs->type == IB_QP_RC;
	unsigned int segments = connected ? 1 : 1 + ADDRESS_SEGMENTS;
	uint32_t token = ehca_new_token(hca);
	uint64_t controls = ibm_put(connected ? SERVICE_RC : SERVICE_UD, 13, 15) |
			    ibm_put(SIGNAL_AS_ASKED, 22, 23) | ALLOCATE_QP;
	uint64_t sizes = ibm_put(verbs->send.depth + 1, 0, 15) |
			 ibm_put(verbs->receive.depth + 1, 16, 31) | ibm_put(segments, 32, 39) |
			 ibm_put(segments, 40, 47);
	struct ring_size send, receive;
	int rc = ehca_allocate(hca, EHCA_QP,
			       EHCA_ARGUMENTS(controls, cq->resource->handle, cq->resource->handle,
					      hca->events.resource->handle,
					      ibm_put(token, 0, 31) |
						      (verbs->domain ? verbs->domain->pd : EHCA_PD),
					      sizes),
			       &qp->resource);

	if (rc)
		return rc;
	qp->resource->token = token;
	qp->resource->registers = hca->r[10];
	if (verbs->type != IB_QP_GSI)
		verbs->qpn = ibm_get(hca->r[5], 40, 63);
	rc = read_ring_size(hca, 0, verbs->send.depth, segments, &send);
	if (!rc)
		rc = read_ring_size(hca, 1, verbs->receive.depth, segments, &receive);
	if (!rc)
		rc = ehca_give_pages(hca, qp->resource, send.pages, receive.pages);
	if (rc)
		return rc;

	uint8_t *pages = qp->resource->pages.cpu;

	qp->send = ehca_ring_of(pages, send.pages, send.entry_bytes);
	qp->receive =
		ehca_ring_of(pages + send.pages * PAGE_BYTES, receive.pages, receive.entry_bytes);
	return 0;
}

int ehca_create_qp(struct ib_qp *verbs)
{
	struct ehca_qp *qp = mem_alloc(sizeof(*qp));

	if (!qp)
		return -ENOMEM;
	verbs->driver_data = qp;

	int rc = allocate(ehca_of(verbs->port->device), verbs, qp);

	if (!rc && verbs->type == IB_QP_GSI)
		rc = ehca_define_qp1(verbs);
	if (rc)
		ehca_destroy_qp(verbs);
	return rc;
}

void ehca_destroy_qp(struct ib_qp *verbs)
{
	struct ehca_qp *qp = verbs->driver_data;

	if (qp->resource)
		ehca_release(ehca_of(verbs->port->device), qp->resource);
	if (verbs->type == IB_QP_GSI)
		ehca_port_is_available(verbs->port, false);
	mem_free(qp);
}

struct change {
	struct hcp_modify_qp_control_block *block;
	uint64_t mask;
};

/* Up to the primary DGID, a member's bit in the mask is the number of its first word. */
#define MASK_OF(member) IBM_BIT(offsetof(struct hcp_modify_qp_control_block, member) / sizeof(be32))
#define SET(member, value) \
	(change->block->member = cpu_to_be32(value), change->mask |= MASK_OF(member))

static void set_path(struct change *change, const struct ib_port *port,
		     const struct ib_address *address)
{
	SET(dlid, address->dlid);
	SET(service_level, address->sl);
	SET(source_path_bits, address->source_path_bits);
	SET(max_static_rate, ehca_packet_delay(port, address->rate));
	SET(send_grh_flag, address->has_grh);
	/* Firmware refuses the rest unless there is a GRH. */
	if (!address->has_grh)
		return;
	SET(traffic_class, address->traffic_class);
	SET(hop_limit, address->hop_limit);
	SET(source_gid_idx, 0);
	SET(flow_label, address->flow_label);
	change->block->dest_gid = address->dgid;
	change->mask |= MASK_OF(dest_gid);
}

static void set_attributes(struct change *change, const struct ib_qp *verbs,
			   const struct ib_qp_attr *attr, unsigned int mask)
{
	static const uint8_t states[] = {
		[IB_QP_RESET] = 1, [IB_QP_INIT] = 2, [IB_QP_RTR] = 3,	  [IB_QP_RTS] = 5,
		[IB_QP_SQD] = 6,   [IB_QP_SQE] = 8,  [IB_QP_ERROR] = 128,
	};

#define SET_IF(bit, member, value) (mask & (bit) ? (void)SET(member, value) : (void)0)
	SET(qp_state, states[attr->state]);
	if (verbs->type != IB_QP_GSI) /* which got its port when it was defined */
		SET_IF(IB_QP_PORT, prim_phys_port, verbs->port->number);
	SET_IF(IB_QP_PKEY_INDEX, prim_p_key_idx, attr->pkey_index);
	SET_IF(IB_QP_QKEY, qkey, attr->qkey);
	SET_IF(IB_QP_PATH_MTU, path_mtu, attr->path_mtu);
	SET_IF(IB_QP_REMOTE_QPN, dest_qp_nr, attr->remote_qpn);
	SET_IF(IB_QP_RECEIVE_PSN, receive_psn, attr->receive_psn);
	SET_IF(IB_QP_RESPONDER_DEPTH, rdma_nr_atomic_resp_res,
	       MIN(attr->responder_depth, EHCA_READ_DEPTH_MAX));
	SET_IF(IB_QP_MIN_RNR_TIMER, min_rnr_nak_timer_field, attr->min_rnr_timer);
	SET_IF(IB_QP_SEND_PSN, send_psn, attr->send_psn);
	SET_IF(IB_QP_ACK_TIMEOUT, timeout, attr->ack_timeout);
	SET_IF(IB_QP_RETRIES, retry_count, attr->retries);
	SET_IF(IB_QP_RNR_RETRIES, rnr_retry_count, attr->rnr_retries);
	SET_IF(IB_QP_REQUESTER_DEPTH, rdma_atomic_outst_dest_qp,
	       MIN(attr->requester_depth, EHCA_READ_DEPTH_MAX));
#undef SET_IF
	if (mask & IB_QP_ADDRESS)
		set_path(change, verbs->port, &attr->address);
	if (verbs->type == IB_QP_RC && verbs->attr.state == IB_QP_RESET)
		SET(rdma_atomic_ctrl, RDMA_CONTROL);
	/* Each request still says whether it has a GRH. */
	if (verbs->type == IB_QP_UD && attr->state == IB_QP_RTR &&
	    ehca_datagrams_need_grh_flag(ehca_of(verbs->port->device)))
		SET(send_grh_flag, 1);
}

int ehca_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask)
{
	struct ehca *hca = ehca_of(verbs->port->device);
	struct ehca_resource *qp = ((struct ehca_qp *)verbs->driver_data)->resource;
	struct change change = { .block = hca->block.cpu };
	/* Firmware may look at members outside the mask: it has only ever been given them current.
	 */
	int rc = ehca_call(hca, H_QUERY_QP, qp->handle, ehca_fresh_block(hca));

	if (rc)
		return rc;
	set_attributes(&change, verbs, attr, mask);
	rc = ehca_call(hca, H_MODIFY_QP, qp->handle, change.mask, hca->block.bus);
	if (!rc && attr->state == IB_QP_INIT) {
		change.block->qp_enable = cpu_to_be32(1);
		rc = ehca_call(hca, H_MODIFY_QP, qp->handle, MASK_ENABLE, hca->block.bus);
	}
	qp->in_error |= !rc && attr->state == IB_QP_ERROR;
	return rc;
}
