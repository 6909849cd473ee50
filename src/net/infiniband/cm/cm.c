/*
 * The connection manager. An accepted connection goes to RTS at once and keeps no timer: if our
 * reply is lost the peer asks again, and its ready-to-use message tells us nothing that we need.
 */
#include <ipxe/endian.h>
#include <ipxe/ib_cm.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "../manager.h"

enum cm_attribute {
	CM_REQUEST = 0x10,
	CM_RECEIPT = 0x11, /* MRA: the answer will take longer */
	CM_REJECT = 0x12,
	CM_REPLY = 0x13,
	CM_READY = 0x14,
	CM_DISCONNECT = 0x15,
	CM_DISCONNECTED = 0x16,
};

/* Offsets after the common header. A name with several parts is a field of each, high bits first.
 */
enum {
	CM_SENDER_ID = 0,
	CM_RECEIVER_ID = 4,

	REQUEST_SERVICE = 8,
	REQUEST_GUID = 16,
	REQUEST_QPN = 32,
	REQUEST_RESPONDER_RESOURCES = 35,
	REQUEST_TIMEOUT_TRANSPORT_FLOW = 43,
	REQUEST_PSN = 44,
	REQUEST_TIMEOUT_RETRIES = 47,
	REQUEST_PKEY = 48,
	REQUEST_MTU_RNR_RETRIES = 50,
	REQUEST_CM_RETRIES = 51,
	REQUEST_SENDER_LID = 52,
	REQUEST_RECEIVER_LID = 54,
	REQUEST_SENDER_GID = 56,
	REQUEST_RECEIVER_GID = 72,
	REQUEST_FLOW_RATE = 88,
	REQUEST_TRAFFIC_CLASS = 92,
	REQUEST_HOP_LIMIT = 93,
	REQUEST_SL_LOCAL = 94,
	REQUEST_ACK_TIMEOUT = 95,
	REQUEST_PRIVATE = 140,

	REPLY_QPN = 12,
	REPLY_PSN = 20,
	REPLY_ACK_DELAY = 26,
	REPLY_RNR_RETRIES = 27,
	REPLY_GUID = 28,
	REPLY_PRIVATE = 36,

	RECEIPT_TIMEOUT = 9,
	REJECT_MESSAGE = 8,
	REJECT_REASON = 10,
	REJECT_PRIVATE = 84,
	DISCONNECT_QPN = 8,
};

#define TRANSPORT_MASK 0x06 /* 0 is RC */
#define SUBNET_LOCAL 0x08
#define REJECTED_REPLY 0x40
#define REJECT_PRIVATE_BYTES 148

#define REQUEST_TRIES 5
#define RESPONSE_TIMEOUT 20	/* 4.096 us << 20 is 4.3 s */
#define RECEIPT_TIMEOUT_MOST 24 /* 69 s, which Linux asks for */
#define ACK_TIMEOUT_LEAST 16
#define ACK_TIMEOUT_MOST 20
#define RETRIES 7
/*
 * A peer that finds no buffer tries 6 more times, 41 ms apart. 7 would mean for ever, and Linux
 * shares one send queue among its connections: a node that hung would block its server.
 */
#define RNR_RETRIES 6
#define RNR_TIMER_41_MS 24

static struct list connections = LIST_INIT(connections); /* of all ports */

bool ib_cm_parse_offer(struct span mad, struct ib_cm_offer *offer)
{
	if (mad.len != IB_MAD_BYTES)
		return false;

	const uint8_t *body = mad.data + MAD_HEADER_BYTES;
	uint16_t attribute = load_be16(mad.data + MAD_ATTRIBUTE);
	bool is_reply = attribute == CM_REPLY;

	*offer = (struct ib_cm_offer){
		.id = load_be32(body + CM_SENDER_ID),
		.qpn = load_be32(body + (is_reply ? REPLY_QPN : REQUEST_QPN)) >> 8,
		.psn = load_be32(body + (is_reply ? REPLY_PSN : REQUEST_PSN)) >> 8,
		.rnr_retries =
			is_reply ? body[REPLY_RNR_RETRIES] >> 5 : body[REQUEST_MTU_RNR_RETRIES] & 7,
	};
	memcpy(offer->private_data, body + (is_reply ? REPLY_PRIVATE : REQUEST_PRIVATE),
	       is_reply ? IB_CM_REPLY_BYTES : IB_CM_REQUEST_BYTES);
	if (attribute != CM_REQUEST)
		return is_reply;

	offer->service = load_be64(body + REQUEST_SERVICE);
	offer->pkey = load_be16(body + REQUEST_PKEY);
	offer->ack_timeout = body[REQUEST_ACK_TIMEOUT] >> 3;
	offer->retries = body[REQUEST_TIMEOUT_RETRIES] & 7;
	offer->path.mtu = body[REQUEST_MTU_RNR_RETRIES] >> 4;
	offer->path.address = (struct ib_address){
		.dlid = load_be16(body + REQUEST_SENDER_LID),
		.sl = body[REQUEST_SL_LOCAL] >> 4,
		/* The LID that it will send to; the caller keeps the bits that LMC allows. */
		.source_path_bits = body[REQUEST_RECEIVER_LID + 1],
		.rate = body[REQUEST_FLOW_RATE + 3] & 0x3f,
		.has_grh = body[REQUEST_HOP_LIMIT] > 0,
		.traffic_class = body[REQUEST_TRAFFIC_CLASS],
		.hop_limit = body[REQUEST_HOP_LIMIT],
		.flow_label = load_be32(body + REQUEST_FLOW_RATE) >> 12,
	};
	memcpy(&offer->path.address.dgid, body + REQUEST_SENDER_GID, sizeof(struct ib_gid));
	return !(body[REQUEST_TIMEOUT_TRANSPORT_FLOW] & TRANSPORT_MASK) &&
	       ib_mtu_is_valid(offer->path.mtu) &&
	       (ib_lid_is_unicast(offer->path.address.dlid) ||
		offer->path.address.dlid == IB_LID_PERMISSIVE);
}

/* `answered` is the message whose transaction this continues, or NULL. Returns the body. */
static uint8_t *build(uint8_t *mad, enum cm_attribute attribute, uint32_t our_id, uint32_t their_id,
		      const uint8_t *answered)
{
	mad_init(mad, MAD_CLASS_CONNECTION, MAD_SEND, attribute);
	if (answered)
		memcpy(mad + MAD_TRANSACTION, answered + MAD_TRANSACTION, 8);
	store_be32(mad + MAD_HEADER_BYTES + CM_SENDER_ID, our_id);
	store_be32(mad + MAD_HEADER_BYTES + CM_RECEIVER_ID, their_id);
	return mad + MAD_HEADER_BYTES;
}

/* An answer that holds little more than the ids. `reason` is for a rejection. */
static void answer(struct ib_port *port, const uint8_t *message, const struct mad_peer *from,
		   enum cm_attribute attribute, enum ib_cm_reason reason)
{
	const uint8_t *ids = message + MAD_HEADER_BYTES;
	bool to_request = load_be16(message + MAD_ATTRIBUTE) == CM_REQUEST;
	uint8_t mad[IB_MAD_BYTES];
	uint8_t *body = build(mad, attribute, to_request ? 0 : load_be32(ids + CM_RECEIVER_ID),
			      load_be32(ids + CM_SENDER_ID), message);

	if (attribute == CM_REJECT) {
		body[REJECT_MESSAGE] = to_request ? 0 : REJECTED_REPLY;
		store_be16(body + REJECT_REASON, reason);
	}
	mad_send(port, mad, from);
}

static void enlist(struct ib_connection *connection, const struct mad_peer *peer)
{
	connection->id = random_u32() | 1;
	connection->psn = random_u32() & IB_PSN_MASK;
	connection->request.to = *peer;
	list_append(&connections, &connection->link);
}

static uint8_t read_depth(const struct ib_qp *qp)
{
	return qp->domain ? qp->port->device->limits.read_depth : 0;
}

/* Each side names the first sequence number that it will receive. */
static int establish(struct ib_connection *connection)
{
	const struct ib_cm_offer *remote = &connection->remote;
	struct ib_qp_attr attr = { .pkey_index = connection->pkey_index,
				   .access = connection->qp->domain
						     ? IB_REMOTE_WRITE | IB_REMOTE_READ
						     : 0,
				   .responder_depth = read_depth(connection->qp),
				   .address = remote->path.address,
				   .path_mtu = remote->path.mtu,
				   .remote_qpn = remote->qpn,
				   .receive_psn = connection->psn,
				   .send_psn = remote->psn,
				   .min_rnr_timer = RNR_TIMER_41_MS,
				   .ack_timeout = remote->ack_timeout,
				   .retries = remote->retries,
				   .rnr_retries = remote->rnr_retries };
	int rc = ib_start_qp(connection->qp, &attr);

	connection->established = !rc;
	connection->changed(connection, rc ? IB_CM_BROKEN : IB_CM_ESTABLISHED);
	return rc;
}

static void request_unanswered(struct ib_request *request, struct span reply)
{
	struct ib_connection *connection = container_of(request, struct ib_connection, request);

	connection->changed(connection, reply.len ? IB_CM_CLOSED : IB_CM_BROKEN);
}

void ib_cm_connect(struct ib_connection *connection, const struct ib_path *path, uint64_t service)
{
	struct ib_port *port = connection->qp->port;
	const struct ib_address *to = &path->address;
	struct mad_peer peer = { .address = *to, .qpn = 1, .pkey_index = connection->pkey_index };
	/* There and back, and the peer's own delay. */
	uint8_t ack_timeout = MIN(MAX(path->lifetime + 2, ACK_TIMEOUT_LEAST), ACK_TIMEOUT_MOST);

	enlist(connection, &peer);
	connection->opened_by_us = true;
	connection->remote = (struct ib_cm_offer){ .path = *path,
						   .ack_timeout = ack_timeout,
						   .retries = RETRIES };

	uint8_t *body = build(connection->request.mad, CM_REQUEST, connection->id, 0, NULL);
	store_be64(body + REQUEST_SERVICE, service);
	store_be64(body + REQUEST_GUID, port->device->node_guid);
	store_be32(body + REQUEST_QPN, connection->qp->qpn << 8);
	body[REQUEST_RESPONDER_RESOURCES] = read_depth(connection->qp);
	body[REQUEST_TIMEOUT_TRANSPORT_FLOW] = RESPONSE_TIMEOUT << 3;
	store_be32(body + REQUEST_PSN, connection->psn << 8);
	body[REQUEST_TIMEOUT_RETRIES] = RESPONSE_TIMEOUT << 3 | RETRIES;
	store_be16(body + REQUEST_PKEY, port->pkeys[connection->pkey_index] | IB_PKEY_FULL);
	body[REQUEST_MTU_RNR_RETRIES] = path->mtu << 4 | RNR_RETRIES;
	body[REQUEST_CM_RETRIES] = (REQUEST_TRIES - 1) << 4;
	store_be16(body + REQUEST_SENDER_LID, port->attr.lid);
	store_be16(body + REQUEST_RECEIVER_LID, to->dlid);
	memcpy(body + REQUEST_SENDER_GID, &port->attr.gid, sizeof(struct ib_gid));
	memcpy(body + REQUEST_RECEIVER_GID, &to->dgid, sizeof(struct ib_gid));
	store_be32(body + REQUEST_FLOW_RATE, to->flow_label << 12 | to->rate);
	body[REQUEST_TRAFFIC_CLASS] = to->traffic_class;
	body[REQUEST_HOP_LIMIT] = to->hop_limit;
	body[REQUEST_SL_LOCAL] = to->sl << 4 | (to->hop_limit > 1 ? 0 : SUBNET_LOCAL);
	body[REQUEST_ACK_TIMEOUT] = ack_timeout << 3;
	memcpy(body + REQUEST_PRIVATE, connection->private_data, sizeof(connection->private_data));
	connection->request.done = request_unanswered;
	ib_request_start(&connection->request, port, REQUEST_TRIES);
}

void ib_cm_close(struct ib_connection *connection)
{
	uint8_t mad[IB_MAD_BYTES];

	ib_request_cancel(&connection->request);
	list_remove(&connection->link);
	if (!connection->established)
		return;
	connection->established = false;
	store_be32(build(mad, CM_DISCONNECT, connection->id, connection->remote.id, NULL) +
			   DISCONNECT_QPN,
		   connection->remote.qpn << 8);
	mad_send(connection->qp->port, mad, &connection->request.to);
}

static void accept_request(struct ib_port *port, struct span request, const struct mad_peer *from)
{
	enum ib_cm_reason reason = IB_CM_UNSUPPORTED;
	struct ib_connection *connection = NULL;
	struct ib_cm_offer offer;

	if (!ib_cm_parse_offer(request, &offer) || offer.path.mtu > port->attr.max_mtu)
		goto reject;
	/* QP1 hears every partition: a request speaks only for the one that it came through. */
	if (!ib_same_partition(port->pkeys[from->pkey_index], offer.pkey))
		goto reject;
	if (offer.path.address.dlid == IB_LID_PERMISSIVE)
		offer.path.address.dlid = from->address.dlid;
	offer.path.address.source_path_bits &= (1U << port->attr.lmc) - 1;
	reason = IB_CM_UNKNOWN_SERVICE;
	table_for_each(ib_cm_services, service)
		connection = connection ? connection : service->requested(port, &offer, &reason);
	if (!connection)
		goto reject;
	enlist(connection, from);
	connection->remote = offer;
	reason = IB_CM_NO_RESOURCES;
	if (establish(connection))
		goto reject;

	uint8_t *body =
		build(connection->request.mad, CM_REPLY, connection->id, offer.id, request.data);
	store_be32(body + REPLY_QPN, connection->qp->qpn << 8);
	store_be32(body + REPLY_PSN, connection->psn << 8);
	body[REPLY_ACK_DELAY] = port->device->limits.ack_delay << 3;
	body[REPLY_RNR_RETRIES] = RNR_RETRIES << 5;
	store_be64(body + REPLY_GUID, port->device->node_guid);
	memcpy(body + REPLY_PRIVATE, connection->private_data, sizeof(connection->private_data));
	mad_send(port, connection->request.mad, from);
	return;

reject:
	answer(port, request.data, from, CM_REJECT, reason);
}

/* False if the connection cannot be had. */
static bool take_reply(struct ib_connection *connection, struct span reply)
{
	struct ib_cm_offer *remote = &connection->remote, offer;

	if (!ib_cm_parse_offer(reply, &offer))
		return false;
	if (connection->established) /* the peer missed our answer */
		return offer.id == remote->id;
	ib_request_cancel(&connection->request);
	offer.path = remote->path;
	offer.ack_timeout = remote->ack_timeout;
	offer.retries = remote->retries;
	*remote = offer;
	return !establish(connection);
}

/* The peer has our request, so it is not sent again. Only the first receipt counts. */
static void take_receipt(struct ib_connection *connection, const uint8_t *body)
{
	struct ib_request *request = &connection->request;
	unsigned int timeout = MIN(body[RECEIPT_TIMEOUT] >> 3, RECEIPT_TIMEOUT_MOST);

	if (!ib_request_is_pending(request) || connection->has_receipt)
		return;
	connection->has_receipt = true;
	request->tries = request->tries_allowed;
	timer_start_ms(&request->timer, (4096ULL << MAX(timeout, RESPONSE_TIMEOUT)) / 1000000);
}

static struct ib_connection *find(struct ib_port *port, const uint8_t *body, bool is_request,
				  const struct mad_peer *from)
{
	list_for_each(struct ib_connection, connection, &connections, link) {
		bool named =
			is_request ? !connection->opened_by_us &&
					     connection->remote.id == load_be32(body + CM_SENDER_ID)
				   : connection->id == load_be32(body + CM_RECEIVER_ID);

		if (named && connection->qp->port == port &&
		    connection->request.to.address.dlid == from->address.dlid &&
		    ib_same_partition(port->pkeys[connection->pkey_index],
				      port->pkeys[from->pkey_index]))
			return connection;
	}
	return NULL;
}

static void receive(struct ib_port *port, struct span mad, const struct mad_peer *from)
{
	uint16_t attribute = load_be16(mad.data + MAD_ATTRIBUTE);

	if (from->pkey_index >= port->pkey_count)
		return;

	const uint8_t *body = mad.data + MAD_HEADER_BYTES;
	struct ib_connection *connection = find(port, body, attribute == CM_REQUEST, from);

	if (attribute == CM_REQUEST && connection) {
		mad_send(port, connection->request.mad, from);
	} else if (attribute == CM_REQUEST) {
		accept_request(port, mad, from);
	} else if (attribute == CM_REPLY) {
		bool ready = connection && connection->opened_by_us && take_reply(connection, mad);

		answer(port, mad.data, from, ready ? CM_READY : CM_REJECT, IB_CM_UNKNOWN_ID);
	} else if (attribute == CM_RECEIPT && connection) {
		take_receipt(connection, body);
	} else if (attribute == CM_DISCONNECT || attribute == CM_REJECT) {
		if (attribute == CM_DISCONNECT)
			answer(port, mad.data, from, CM_DISCONNECTED, IB_CM_UNKNOWN_ID);
		if (!connection)
			return;
		if (attribute == CM_REJECT) {
			connection->rejection = load_be16(body + REJECT_REASON);
			memcpy(connection->remote.private_data, body + REJECT_PRIVATE,
			       REJECT_PRIVATE_BYTES);
		}
		connection->established = false;
		connection->changed(connection, IB_CM_CLOSED);
	}
}

static const struct mad_service connection_manager = { MAD_CLASS_CONNECTION, MAD_SEND, receive };
TABLE_ENTRY(mad_services, connection_manager);
