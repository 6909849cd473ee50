/* Queue pairs: their state machine, and the counting of their work requests. */
#include <ipxe/memory.h>

#include "manager.h"

enum {
	PLACE = IB_QP_PORT | IB_QP_PKEY_INDEX,
	RESPONDER = IB_QP_ADDRESS | IB_QP_PATH_MTU | IB_QP_REMOTE_QPN | IB_QP_RECEIVE_PSN |
		    IB_QP_RESPONDER_DEPTH | IB_QP_MIN_RNR_TIMER,
	REQUESTER = IB_QP_SEND_PSN | IB_QP_ACK_TIMEOUT | IB_QP_RETRIES | IB_QP_RNR_RETRIES |
		    IB_QP_REQUESTER_DEPTH,
	TUNING = IB_QP_ACCESS | IB_QP_MIN_RNR_TIMER,
};

struct attribute_rule {
	uint16_t required, optional;
};

/* The specification's Modify QP table, without alternate paths. Any state may go to ERROR. */
static const struct transition {
	uint8_t from, to;
	struct attribute_rule datagram, connected;
} transitions[] = {
	{ IB_QP_RESET, IB_QP_INIT, { PLACE | IB_QP_QKEY, 0 }, { PLACE | IB_QP_ACCESS, 0 } },
	{ IB_QP_INIT, IB_QP_INIT, { 0, PLACE | IB_QP_QKEY }, { 0, PLACE | IB_QP_ACCESS } },
	{ IB_QP_INIT,
	  IB_QP_RTR,
	  { 0, IB_QP_PKEY_INDEX | IB_QP_QKEY },
	  { RESPONDER, IB_QP_PKEY_INDEX | IB_QP_ACCESS } },
	{ IB_QP_RTR, IB_QP_RTS, { IB_QP_SEND_PSN, IB_QP_QKEY }, { REQUESTER, TUNING } },
	{ IB_QP_RTS, IB_QP_RTS, { 0, IB_QP_QKEY }, { 0, TUNING } },
	{ IB_QP_RTS, IB_QP_SQD, { 0, 0 }, { 0, 0 } },
	{ IB_QP_SQD, IB_QP_RTS, { 0, IB_QP_QKEY }, { 0, TUNING } },
	{ IB_QP_SQE, IB_QP_RTS, { 0, IB_QP_QKEY }, { 0, 0 } },
};

/* IB_QP_PORT has no field: the port is fixed at creation. */
static void take_attributes(struct ib_qp_attr *to, const struct ib_qp_attr *from, unsigned int mask)
{
#define TAKE(bit, field) (to->field = (mask & (bit) ? from : to)->field)
	TAKE(IB_QP_STATE, state);
	TAKE(IB_QP_PKEY_INDEX, pkey_index);
	TAKE(IB_QP_QKEY, qkey);
	TAKE(IB_QP_ACCESS, access);
	TAKE(IB_QP_ADDRESS, address);
	TAKE(IB_QP_PATH_MTU, path_mtu);
	TAKE(IB_QP_REMOTE_QPN, remote_qpn);
	TAKE(IB_QP_RECEIVE_PSN, receive_psn);
	TAKE(IB_QP_RESPONDER_DEPTH, responder_depth);
	TAKE(IB_QP_MIN_RNR_TIMER, min_rnr_timer);
	TAKE(IB_QP_SEND_PSN, send_psn);
	TAKE(IB_QP_ACK_TIMEOUT, ack_timeout);
	TAKE(IB_QP_RETRIES, retries);
	TAKE(IB_QP_RNR_RETRIES, rnr_retries);
	TAKE(IB_QP_REQUESTER_DEPTH, requester_depth);
#undef TAKE
}

static const struct attribute_rule *rule_of(const struct transition *step, const struct ib_qp *qp)
{
	return qp->type == IB_QP_RC ? &step->connected : &step->datagram;
}

static bool transition_is_legal(const struct ib_qp *qp, enum ib_qp_state to, unsigned int mask)
{
	mask &= ~IB_QP_STATE;
	if (to == IB_QP_ERROR)
		return qp->attr.state != IB_QP_RESET && !mask;
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		const struct transition *step = &transitions[i];
		const struct attribute_rule *rule = rule_of(step, qp);

		if (step->from == qp->attr.state && step->to == to)
			return (mask & ~rule->optional) == rule->required;
	}
	return false;
}

int ib_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, unsigned int mask)
{
	struct ib_device *device = qp->port->device;
	struct ib_qp_attr next = qp->attr;

	take_attributes(&next, attr, mask);
	if (!transition_is_legal(qp, next.state, mask) || (next.access && !qp->domain) ||
	    next.pkey_index >= MIN(device->limits.pkeys, IB_PKEYS_MAX) ||
	    (mask & IB_QP_PATH_MTU && !ib_mtu_is_valid(next.path_mtu)))
		return error_set(-EINVAL,
				 "A queue pair cannot go from state %u to %u with these "
				 "attributes (%#x).",
				 qp->attr.state, next.state, mask);
	if (device->failure)
		return -ENETDOWN;
	if (device->limits.flags & IB_NEEDS_ACTIVE_PORT && qp->port->attr.state != IB_PORT_ACTIVE)
		return error_set(-ENETDOWN,
				 "This card starts no queue pair until port %u is active.",
				 qp->port->number);

	int rc = device->ops->modify_qp(qp, &next, mask);
	if (rc)
		return rc;
	qp->attr = next;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey = qp->port->pkeys[next.pkey_index];
	return 0;
}

int ib_start_qp(struct ib_qp *qp, struct ib_qp_attr *attr)
{
	int rc = 0;

	for (size_t i = 0; qp->attr.state != IB_QP_RTS && i < ARRAY_SIZE(transitions) && !rc; i++) {
		const struct transition *step = &transitions[i];

		attr->state = step->to;
		/* An earlier try may have come part of the way. */
		if (step->to == step->from + 1 && step->from >= MIN(qp->attr.state, IB_QP_RTR))
			rc = ib_modify_qp(qp, attr, IB_QP_STATE | rule_of(step, qp)->required);
	}
	return rc;
}

int ib_start_datagram_qp(struct ib_qp *qp, uint16_t pkey_index, uint32_t qkey)
{
	return ib_start_qp(qp, &(struct ib_qp_attr){ .pkey_index = pkey_index, .qkey = qkey });
}

int ib_dma_alloc(struct ib_device *device, struct dma *dma, size_t size)
{
	return dma_alloc(dma, device->parent, size, PAGE_BYTES);
}

int ib_create_qp_in(const struct ib_domain *domain, struct ib_port *port, enum ib_qp_type type,
		    unsigned int send_depth, unsigned int receive_depth, struct ib_qp **created)
{
	struct ib_device *device = port->device;
	unsigned int deepest =
		1U << log2_floor(MIN(device->limits.queue_depth, device->limits.cq_depth / 2));

	if (device->failure)
		return -ENETDOWN;

	struct {
		struct ib_qp qp;
		struct ib_cq cq;
	} *both = mem_alloc(sizeof(*both));
	if (!both)
		return -ENOMEM;

	struct ib_qp *qp = &both->qp;
	qp->port = port;
	qp->type = type;
	qp->domain = domain;
	qp->qpn = type == IB_QP_GSI || type == IB_QP_GSI_SENDER;
	qp->send.depth = MIN(send_depth, deepest);
	qp->receive.depth = MIN(receive_depth, deepest);
	qp->cq = &both->cq;
	qp->cq->device = device;
	qp->cq->qp = qp;
	qp->cq->depth = qp->send.depth + qp->receive.depth;

	int rc = device->ops->create_cq(qp->cq);
	if (rc)
		goto free;
	rc = device->ops->create_qp(qp);
	if (rc)
		goto destroy_cq;
	*created = qp;
	return 0;

destroy_cq:
	device->ops->destroy_cq(qp->cq);
free:
	mem_free(both);
	return rc;
}

void ib_destroy_qp(struct ib_qp *qp)
{
	if (!qp)
		return;
	qp->port->device->ops->destroy_qp(qp);
	qp->port->device->ops->destroy_cq(qp->cq);
	mem_free(qp);
}

int ib_post_send(struct ib_qp *qp, const struct ib_send *send)
{
	struct ib_device *device = qp->port->device;

	if (device->failure || qp->attr.state != IB_QP_RTS)
		return -ENETDOWN;
	if (!ib_queue_room(&qp->send))
		return -ENOBUFS;
	device->ops->post_send(qp, send);
	qp->send.posted++;
	return 0;
}

int ib_post_receive(struct ib_qp *qp, uint64_t bus, uint32_t len)
{
	struct ib_device *device = qp->port->device;

	if (device->failure || qp->attr.state == IB_QP_RESET || qp->attr.state == IB_QP_ERROR)
		return -ENETDOWN;
	if (!ib_queue_room(&qp->receive))
		return -ENOBUFS;
	device->ops->post_receive(qp, bus, len);
	qp->receive.posted++;
	return 0;
}

void ib_ring(struct ib_qp *qp)
{
	struct ib_device *device = qp->port->device;

	if (device->failure)
		return;
	/* Receives first, so that there is room for the answers to the sends. */
	if (qp->receive.rung != qp->receive.posted)
		device->ops->ring_receive(qp);
	qp->receive.rung = qp->receive.posted;
	if (qp->send.rung != qp->send.posted)
		device->ops->ring_send(qp);
	qp->send.rung = qp->send.posted;
}

unsigned int ib_poll(struct ib_qp *qp, struct ib_completion *into, unsigned int most)
{
	struct ib_device *device = qp->port->device;

	if (device->failure)
		return 0;

	unsigned int count = device->ops->poll_cq(qp->cq, into, most);
	for (unsigned int i = 0; i < count; i++) {
		struct ib_work_queue *queue = into[i].is_send ? &qp->send : &qp->receive;

		if (queue->completed == queue->posted) /* nothing was asked for */
			into[i].status = IB_STATUS_LOCAL;
		else
			into[i].slot = queue->completed++ & (queue->depth - 1);
		if (into[i].status != IB_STATUS_OK)
			qp->attr.state = IB_QP_ERROR;
	}
	return count;
}

int ib_attach_multicast(struct ib_qp *qp, const struct ib_gid *mgid, uint16_t mlid)
{
	struct ib_device *device = qp->port->device;

	return device->failure ? -ENETDOWN : device->ops->attach_multicast(qp, mgid, mlid);
}

void ib_detach_multicast(struct ib_qp *qp, const struct ib_gid *mgid)
{
	qp->port->device->ops->detach_multicast(qp, mgid);
}
