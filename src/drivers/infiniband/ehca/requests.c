/* Work requests. They have no ownership bit: a doorbell adds to the number that the adapter takes.
 */
#include <ipxe/string.h>
#include "ehca.h"

#define ADD_SENDS 0x20
#define ADD_RECEIVES 0x30
#define OPERATION_SEND 0x80
#define WANTS_COMPLETION 0x80
#define QKEY_OF_THE_QP 0x80000000
#define NEXT_HEADER_TRANSPORT 0x1b

static struct ehca_wqe *next_request(struct ehca_ring *ring, uint32_t number)
{
	struct ehca_wqe *wqe = ehca_ring_entry(ring);

	ehca_ring_advance(ring);
	memset(wqe, 0, MIN(sizeof(*wqe), ring->entry_bytes));
	wqe->id = cpu_to_be64(number);
	return wqe;
}

static void set_buffer(const struct ib_qp *verbs, struct ehca_wqe *wqe,
		       struct ehca_segment *segment, uint64_t bus, uint32_t len)
{
	uint32_t lkey = verbs->domain ? verbs->domain->lkey : ehca_of(verbs->port->device)->lkey;

	if (!len)
		return;
	wqe->segments = 1;
	*segment = (struct ehca_segment){ .address = cpu_to_be64(bus),
					  .lkey = cpu_to_be32(lkey),
					  .len = cpu_to_be32(len) };
}

static struct ehca_address_vector vector_of(const struct ib_qp *verbs, const struct ib_address *to)
{
	const struct ib_port *port = verbs->port;
	struct ehca_address_vector vector = {
		.sl = to->sl,
		.has_grh = to->has_grh,
		.dlid = cpu_to_be16(to->dlid),
		.source_path_bits = to->source_path_bits,
		.delay = ehca_packet_delay(port, to->rate),
		.mtu = verbs->type == IB_QP_GSI ? IB_MTU_256 : port->attr.max_mtu,
	};
	uint64_t grh = ibm_put(6, 0, 3) | ibm_put(NEXT_HEADER_TRANSPORT, 48, 55);

	if (to->has_grh) {
		/* As Linux has it: one bit more for the class than on the wire, one less for the
		 * flow. */
		grh |= ibm_put(to->traffic_class, 4, 12) |
		       ibm_put(to->flow_label & 0x7ffff, 13, 31) | to->hop_limit;
		vector.sgid = port->attr.gid;
		vector.dgid = to->dgid;
	}
	vector.grh = cpu_to_be64(grh);
	return vector;
}

void ehca_post_send(struct ib_qp *verbs, const struct ib_send *send)
{
	struct ehca_qp *qp = verbs->driver_data;
	struct ehca_wqe *wqe = next_request(&qp->send, verbs->send.posted);

	wqe->operation = OPERATION_SEND;
	wqe->flags = WANTS_COMPLETION;
	if (verbs->type == IB_QP_RC) {
		wqe->plain.total_len = cpu_to_be64(send->len);
		set_buffer(verbs, wqe, &wqe->plain.segment, send->bus, send->len);
		return;
	}
	if (verbs->type == IB_QP_GSI)
		wqe->pkey_index = cpu_to_be16(send->pkey_index);
	wqe->remote_qpn = cpu_to_be32(send->remote_qpn << 8);
	/* Other cards make this substitution themselves. */
	wqe->qkey = cpu_to_be32(send->remote_qkey & QKEY_OF_THE_QP ? verbs->attr.qkey
								   : send->remote_qkey);
	wqe->datagram.address = vector_of(verbs, send->address);
	set_buffer(verbs, wqe, &wqe->datagram.segment, send->bus, send->len);
}

void ehca_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len)
{
	struct ehca_qp *qp = verbs->driver_data;
	struct ehca_wqe *wqe = next_request(&qp->receive, verbs->receive.posted);

	set_buffer(verbs, wqe, &wqe->plain.segment, bus, len);
}

static void announce(struct ib_qp *verbs, const struct ib_work_queue *queue, unsigned int doorbell)
{
	struct ehca_qp *qp = verbs->driver_data;

	if (!qp->resource->in_error)
		ehca_ring_doorbell(ehca_of(verbs->port->device), qp->resource, doorbell,
				   queue->posted - queue->rung);
}

void ehca_ring_send(struct ib_qp *verbs)
{
	announce(verbs, &verbs->send, ADD_SENDS);
}

void ehca_ring_receive(struct ib_qp *verbs)
{
	announce(verbs, &verbs->receive, ADD_RECEIVES);
}
