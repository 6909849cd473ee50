/* The transport of management datagrams: QP0 and QP1, and requests that are sent again. */
#include <ipxe/endian.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "manager.h"

/* Short at first, because OpenSM drops requests until its first sweep has ended. */
#define FIRST_TIMEOUT_MS 250
#define MOST_DOUBLINGS 4
#define BATCH 8
#define ADMINISTRATOR_GUID 0x0200000000000002 /* well known, whichever port it runs on */

#define for_each_channel(port)                                                            \
	for (struct ib_channel *channel = (port)->manager->channels;                      \
	     channel < (port)->manager->channels + ARRAY_SIZE((port)->manager->channels); \
	     channel++)

static int start_channel(struct ib_channel *channel, uint16_t pkey_index)
{
	enum ib_qp_type type = channel->qp->type;
	int rc = ib_start_datagram_qp(channel->qp, pkey_index, type == IB_QP_SMI ? 0 : IB_QKEY_GSI);

	if (!rc && type != IB_QP_GSI_SENDER)
		ib_channel_refill(channel);
	return rc;
}

static int open_channel(struct ib_port *port, struct ib_channel *channel, enum ib_qp_type type,
			uint16_t pkey_index)
{
	static const struct ib_channel_shape shape = { .send_depth = 32,
						       .receive_depth = 32,
						       .send_bytes = IB_MAD_BYTES,
						       .receive_bytes =
							       IB_GRH_BYTES + IB_MAD_BYTES };

	int rc = ib_channel_open(channel, port, type, &shape);
	if (!rc && !(type == IB_QP_GSI && port->device->limits.flags & IB_NEEDS_ACTIVE_PORT))
		rc = start_channel(channel, pkey_index);
	if (rc)
		ib_channel_close(channel);
	return rc;
}

static int open_special(struct ib_port *port, enum ib_qp_type type)
{
	return open_channel(port, &port->manager->channels[type], type, 0);
}

/* The one that sends in QP1's name with that P_Key. It is closed if it could not be had. */
static struct ib_channel *find_sender(struct ib_port *port, uint16_t pkey_index)
{
	struct ib_manager *manager = port->manager;
	struct ib_channel *senders = manager->channels + MAD_FIRST_SENDER, *sender;

	for (sender = senders; sender < senders + MAD_SENDERS; sender++)
		if (sender->qp && sender->qp->attr.pkey_index == pkey_index &&
		    !ib_qp_has_old_pkey(sender->qp))
			return sender;
	sender = &senders[manager->senders_opened++ % MAD_SENDERS];
	ib_channel_close(sender);
	open_channel(port, sender, IB_QP_GSI_SENDER, pkey_index);
	return sender;
}

/* The caller closes after a failure too. */
int mad_open(struct ib_port *port)
{
	int rc = port->device->limits.flags & IB_CAN_QP0 ? open_special(port, IB_QP_SMI) : 0;

	return rc ? rc : open_special(port, IB_QP_GSI);
}

int mad_finish_opening(struct ib_port *port)
{
	struct ib_channel *channel = &port->manager->channels[IB_QP_GSI];

	return channel->qp && channel->qp->attr.state < IB_QP_RTS ? start_channel(channel, 0) : 0;
}

void mad_close(struct ib_port *port)
{
	for_each_channel(port) ib_channel_close(channel);
}

bool mad_is_sending(const struct ib_port *port)
{
	for_each_channel(port)
	{
		const struct ib_qp *qp = channel->qp;

		if (qp && qp->type != IB_QP_SMI && qp->send.completed != qp->send.posted)
			return true;
	}
	return false;
}

static enum ib_qp_type qp_of_class(uint8_t class)
{
	return class == MAD_CLASS_SUBNET || class == MAD_CLASS_SUBNET_DIRECTED ? IB_QP_SMI
									       : IB_QP_GSI;
}

void mad_init(uint8_t *mad, enum mad_class class, enum mad_method method, uint16_t attribute)
{
	bool is_second_version = class == MAD_CLASS_ADMINISTRATION || class == MAD_CLASS_CONNECTION;

	memset(mad, 0, IB_MAD_BYTES);
	mad[MAD_BASE_VERSION] = 1;
	mad[MAD_CLASS] = class;
	mad[MAD_CLASS_VERSION] = is_second_version ? 2 : 1;
	mad[MAD_METHOD] = method;
	store_be32(mad + MAD_TRANSACTION, random_u32());
	store_be32(mad + MAD_TRANSACTION + 4, random_u32());
	store_be16(mad + MAD_ATTRIBUTE, attribute);
}

void mad_send(struct ib_port *port, const uint8_t *mad, const struct mad_peer *to)
{
	enum ib_qp_type type = qp_of_class(mad[MAD_CLASS]);
	struct ib_channel *channel = &port->manager->channels[type];
	int default_index = ib_find_pkey(port, IB_PKEY_DEFAULT);
	struct mad_peer manager = { .address = { .dlid = port->attr.sm_lid,
						 .sl = port->attr.sm_sl,
						 .dgid = port->attr.gid },
				    .qpn = type == IB_QP_GSI,
				    .pkey_index = MAX(default_index, 0) };

	store_be64(manager.address.dgid.bytes + 8, ADMINISTRATOR_GUID);
	if (!to)
		to = &manager;
	if (type == IB_QP_GSI && to->pkey_index && channel->qp &&
	    port->device->limits.flags & IB_NEEDS_GSI_SENDERS)
		channel = find_sender(port, to->pkey_index);

	struct ib_send send = { .len = IB_MAD_BYTES,
				.address = &to->address,
				.remote_qpn = to->qpn,
				.remote_qkey = type == IB_QP_GSI ? IB_QKEY_GSI : 0,
				.pkey_index = to->pkey_index };
	uint8_t *buffer = ib_channel_send_buffer(channel);

	if (buffer && to->address.dlid) {
		memcpy(buffer, mad, IB_MAD_BYTES);
		if (!ib_channel_send(channel, &send)) {
			ib_ring(channel->qp);
			port->mads.sent++;
			return;
		}
	}
	port->mads.dropped++;
}

static void request_try(struct ib_request *request)
{
	bool for_administrator = request->mad[MAD_CLASS] == MAD_CLASS_ADMINISTRATION;

	timer_start_ms(&request->timer,
		       random_jitter(FIRST_TIMEOUT_MS << MIN(request->tries, MOST_DOUBLINGS)));
	request->tries++;
	mad_send(request->port, request->mad, for_administrator ? NULL : &request->to);
}

/* The transaction id stays, so that a late answer to an earlier try counts. */
static void request_expired(struct timer *timer)
{
	struct ib_request *request = container_of(timer, struct ib_request, timer);

	if (request->tries == request->tries_allowed) {
		request->port->mads.unanswered++;
		list_remove(&request->link);
		request->done(request, span_of(NULL, 0));
		return;
	}
	request->port->mads.resent++;
	request_try(request);
}

void ib_request_start(struct ib_request *request, struct ib_port *port, unsigned int tries)
{
	ib_request_cancel(request);
	request->port = port;
	request->tries = 0;
	request->tries_allowed = tries;
	request->timer.expired = request_expired;
	list_append(&port->manager->requests, &request->link);
	request_try(request);
}

void ib_request_cancel(struct ib_request *request)
{
	if (!ib_request_is_pending(request))
		return;
	timer_stop(&request->timer);
	list_remove(&request->link);
}

static void receive_response(struct ib_port *port, const uint8_t *mad)
{
	list_for_each(struct ib_request, request, &port->manager->requests, link) {
		if (mad[MAD_CLASS] != request->mad[MAD_CLASS] ||
		    memcmp(mad + MAD_TRANSACTION, request->mad + MAD_TRANSACTION, 8) != 0)
			continue;
		/* A busy server is treated like a silent one: the back-off is what it needs. */
		if (!(load_be16(mad + MAD_STATUS) & MAD_STATUS_BUSY)) {
			ib_request_cancel(request);
			request->done(request, span_of(mad, IB_MAD_BYTES));
		}
		return;
	}
}

static struct mad_peer sender_of(const struct ib_completion *from, const uint8_t *grh)
{
	struct mad_peer peer = { .address = { .dlid = from->slid,
					      .sl = from->sl,
					      .source_path_bits = from->path_bits,
					      .has_grh = from->has_grh },
				 .qpn = from->source_qpn,
				 .pkey_index = from->pkey_index };

	if (from->has_grh) {
		peer.address.traffic_class = load_be32(grh) >> 20;
		peer.address.flow_label = load_be32(grh) & 0xfffff;
		peer.address.hop_limit = UINT8_MAX;
		memcpy(&peer.address.dgid, grh + 8, sizeof(struct ib_gid));
	}
	return peer;
}

static const struct mad_service *find_service(const uint8_t *mad)
{
	table_for_each(mad_services, service)
		if (service->class == mad[MAD_CLASS] && service->method == mad[MAD_METHOD])
			return service;
	return NULL;
}

static void receive(struct ib_port *port, enum ib_qp_type type, const struct ib_completion *from)
{
	struct span bytes = ib_channel_received(&port->manager->channels[type], from);
	uint8_t mad[IB_MAD_BYTES];
	struct span grh;

	port->mads.received++;
	/* The subnet classes are privileged: they count only if they came through QP0. */
	if (!span_take(&bytes, IB_GRH_BYTES, &grh) || !span_take_bytes(&bytes, mad, sizeof(mad)) ||
	    mad[MAD_BASE_VERSION] != 1 || qp_of_class(mad[MAD_CLASS]) != type) {
		port->mads.dropped++;
		return;
	}

	struct mad_peer peer = sender_of(from, grh.data);
	const struct mad_service *service = find_service(mad);

	if (mad[MAD_METHOD] & MAD_RESPONSE)
		receive_response(port, mad);
	else if (service)
		service->receive(port, span_of(mad, sizeof(mad)), &peer);
	else if (mad[MAD_METHOD] == MAD_TRAP && !from->slid) /* from the card's own firmware */
		mad_send(port, mad, NULL);
	else if (agent_answer(port, mad, from, grh.data))
		mad_send(port, mad, &peer);
}

static bool poll_channel(struct ib_port *port, struct ib_channel *channel)
{
	struct ib_completion done[BATCH];
	unsigned int count = channel->qp ? ib_poll(channel->qp, done, BATCH) : 0;

	if (!count)
		return false;

	enum ib_qp_type type = channel->qp->type;

	for (unsigned int i = 0; i < count; i++)
		if (!done[i].is_send && done[i].status == IB_STATUS_OK)
			receive(port, type, &done[i]);
	if (type != IB_QP_GSI_SENDER)
		ib_channel_refill(channel);

	/* Anyone can cause this, with a packet that is longer than a management datagram. */
	if (channel->qp->attr.state == IB_QP_ERROR) {
		port->mads.dropped++;
		ib_channel_close(channel);
		if (type != IB_QP_GSI_SENDER && open_special(port, type) && !port->device->failure)
			ib_device_failed(port->device, "lost a management queue");
	}
	return true;
}

bool mad_poll(struct ib_port *port)
{
	bool busy = false;

	for_each_channel(port) busy |= poll_channel(port, channel);
	return busy;
}
