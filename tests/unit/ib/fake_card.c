#include "ib/fake_card.h"

#include <ipxe/string.h>

#include "platform/host/host.h"

#define DEEPEST 64

struct fake_card card;

static struct queue {
	struct ib_qp *qp;
	uint8_t *buffers[DEEPEST];
	uint32_t buffer_len;
	struct ib_completion arrived;
	bool has_arrival;
} queues[16];

static int step(int *count)
{
	if (++card.calls == card.failing_call)
		return error_set(-EIO, "The card refused.");
	if (count)
		++*count;
	return 0;
}

static int open_port(struct ib_port *port)
{
	(void)port;
	return step(&card.open_ports);
}

static void close_port(struct ib_port *port)
{
	(void)port;
	card.open_ports--;
}

static int query_port(struct ib_port *port, struct ib_port_attr *attr)
{
	(void)port;
	*attr = card.attr;
	return step(NULL);
}

static int query_pkeys(struct ib_port *port, uint16_t *pkeys, unsigned int count)
{
	(void)port;
	pkeys[count - 1] = 0x8001;
	return step(NULL);
}

static int create_cq(struct ib_cq *cq)
{
	(void)cq;
	return step(&card.objects);
}

static void destroy_cq(struct ib_cq *cq)
{
	(void)cq;
	card.objects--;
}

static int create_qp(struct ib_qp *qp)
{
	struct queue *queue = queues;

	ASSERT(qp->type != IB_QP_SMI || card.device.limits.flags & IB_CAN_QP0);

	int rc = step(&card.objects);
	if (rc)
		return rc;
	while (queue->qp)
		queue++;
	*queue = (struct queue){ .qp = qp };
	qp->driver_data = queue;
	if (qp->type >= IB_QP_UD)
		qp->qpn = 0x40 + (queue - queues);
	card.newest[qp->type] = qp;
	return 0;
}

static int modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, unsigned int mask)
{
	(void)qp;
	card.modified = *attr;
	card.mask = mask;
	return step(NULL);
}

static void destroy_qp(struct ib_qp *qp)
{
	struct queue *queue = qp->driver_data;

	queue->qp = NULL;
	if (card.newest[qp->type] == qp)
		card.newest[qp->type] = NULL;
	card.objects--;
}

static void post_send(struct ib_qp *qp, const struct ib_send *send)
{
	(void)qp;
	card.sent = *send;
	if (send->address)
		card.sent_to = *send->address;
}

static void post_receive(struct ib_qp *qp, uint64_t bus, uint32_t len)
{
	struct queue *queue = qp->driver_data;
	uint8_t *buffer = host_ram_for_device(bus, len);

	ASSERT(buffer);
	queue->buffers[ib_queue_next_slot(&qp->receive)] = buffer;
	queue->buffer_len = len;
}

static void ring(struct ib_qp *qp)
{
	(void)qp;
	card.rings++;
}

static unsigned int poll_cq(struct ib_cq *cq, struct ib_completion *into, unsigned int most)
{
	struct queue *queue = cq->qp->driver_data;
	unsigned int count = MIN(most, cq->qp->send.rung - cq->qp->send.completed);

	for (unsigned int i = 0; i < count; i++)
		into[i] = (struct ib_completion){ .is_send = true };
	if (queue->has_arrival && count < most) {
		into[count++] = queue->arrived;
		queue->has_arrival = false;
	}
	return count;
}

void fake_card_receive(struct ib_qp *qp, struct ib_completion completion, struct span bytes)
{
	if (!qp || qp->receive.rung == qp->receive.completed)
		return;

	struct queue *queue = qp->driver_data;
	completion.len = bytes.len;
	if (bytes.len > queue->buffer_len)
		completion.status = IB_STATUS_LENGTH;
	else if (bytes.len)
		memcpy(queue->buffers[qp->receive.completed % qp->receive.depth], bytes.data,
		       bytes.len);
	queue->arrived = completion;
	queue->has_arrival = true;
	pollers_run();
}

static int attach(struct ib_qp *qp, const struct ib_gid *mgid, uint16_t mlid)
{
	(void)qp;
	(void)mgid;
	(void)mlid;
	return step(&card.objects);
}

static void detach(struct ib_qp *qp, const struct ib_gid *mgid)
{
	(void)mgid;
	destroy_cq(qp->cq);
}

static void poll_events(struct ib_device *device)
{
	(void)device;
}

void fake_card_init(void)
{
	static const struct ib_device_ops ops = {
		.open_port = open_port,
		.close_port = close_port,
		.query_port = query_port,
		.query_pkeys = query_pkeys,
		.create_cq = create_cq,
		.destroy_cq = destroy_cq,
		.create_qp = create_qp,
		.modify_qp = modify_qp,
		.destroy_qp = destroy_qp,
		.post_send = post_send,
		.post_receive = post_receive,
		.ring_send = ring,
		.ring_receive = ring,
		.poll_cq = poll_cq,
		.attach_multicast = attach,
		.detach_multicast = detach,
		.poll_events = poll_events,
	};

	static const struct device_ops parent_ops = { .dma_alloc = platform_dma_alloc,
						      .dma_free = platform_dma_free };
	static struct device parent = { .ops = &parent_ops, .name = "fake" };

	card = (struct fake_card){
		.attr = { .state = IB_PORT_DOWN, .max_mtu = IB_MTU_2048 },
		.device = { .ops = &ops,
			    .parent = &parent,
			    .model = "test",
			    .node_guid = 1,
			    .limits = { .ports = 2,
					.queue_depth = DEEPEST + 36,
					.cq_depth = 1000,
					.pkeys = 4 },
			    .ports[1].unusable = "is set to Ethernet" },
	};
}
