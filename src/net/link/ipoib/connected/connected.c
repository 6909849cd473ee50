/*
 * Connected mode (RFC 4755). Linux sends only on connections that it opened and receives only on
 * those that it accepted, so we send only on our own, but listen on both kinds. Datagrams carry
 * whatever has no connection yet.
 */
#include <ipxe/string.h>

#include "../interface.h"

#define SERVICE_BASE 0x1000000000000000ULL /* plus the QPN of the peer's datagram QP */
#define ACCEPTED_RECEIVE_SLOTS 32
#define OPENED_RECEIVE_SLOTS 4
#define OPENED_SEND_SLOTS 64
#define MESSAGE_BYTES (IPOIB_HEADER_BYTES + IPOIB_CONNECTED_MTU)

/* The private data of a request and of a reply. */
enum {
	PRIVATE_QPN = 0,
	PRIVATE_MESSAGE_BYTES = 4,
};

#define for_each_connection(ipoib)                                 \
	for (struct connection *connection = (ipoib)->connections; \
	     connection < (ipoib)->connections + IPOIB_CONNECTIONS; connection++)

SETTING(connected_mode_setting, "connected-mode", SETTING_BOOLEAN, "IPoIB connected mode",
	.changed = link_setting_changed);

static void configure(struct ipoib *ipoib)
{
	ipoib->accepts_connections =
		ipoib->port->device->limits.flags & IB_CAN_RC &&
		setting_boolean(&ipoib->netdev.scope, &connected_mode_setting, true);
}

static void close_connection(struct connection *connection)
{
	if (!connection->channel.qp)
		return;
	ib_cm_close(&connection->cm);
	ib_channel_close(&connection->channel);
	memset(connection, 0, sizeof(*connection));
}

static void close_all(struct ipoib *ipoib)
{
	for_each_connection(ipoib)
		close_connection(connection);
}

/* Linux never falls back by itself: it keeps trying for as long as our address has the flag. */
static void withdraw_offer(struct ipoib *ipoib)
{
	ipoib->connections_failed = true;
	if (ipoib->netdev.link_up)
		link_publish(ipoib);
}

static void end_connection(struct connection *connection, bool is_broken)
{
	struct ipoib *ipoib = connection->ipoib;
	struct peer *peer = peer_find(ipoib, address_gid(&connection->peer));

	if (peer && connection->cm.opened_by_us)
		peer->datagrams_only = true;
	close_connection(connection);
	if (is_broken)
		withdraw_offer(ipoib);
}

static void connection_changed(struct ib_connection *cm, enum ib_cm_event event)
{
	struct connection *connection = container_of(cm, struct connection, cm);

	if (event == IB_CM_ESTABLISHED)
		ib_channel_refill(&connection->channel);
	else
		end_connection(connection, event == IB_CM_BROKEN);
}

static int prepare(struct ipoib *ipoib, struct connection *connection,
		   const struct link_address *peer, bool opened_by_us)
{
	struct ib_channel_shape shape = {
		.send_depth = opened_by_us ? OPENED_SEND_SLOTS : 1,
		.receive_depth = opened_by_us ? OPENED_RECEIVE_SLOTS : ACCEPTED_RECEIVE_SLOTS,
		.send_bytes = IPOIB_DATAGRAM_MAX,
		.receive_bytes = MESSAGE_BYTES,
	};

	int rc = ib_channel_open(&connection->channel, ipoib->port, IB_QP_RC, &shape);
	if (rc)
		return rc;
	connection->ipoib = ipoib;
	connection->peer = *peer;
	connection->cm.qp = connection->channel.qp;
	connection->cm.pkey_index = ipoib->pkey_index;
	connection->cm.changed = connection_changed;
	store_be32(connection->cm.private_data + PRIVATE_QPN, ipoib->datagrams.qp->qpn);
	store_be32(connection->cm.private_data + PRIVATE_MESSAGE_BYTES, MESSAGE_BYTES);
	return 0;
}

static bool leads_to(const struct connection *connection, const struct link_address *peer,
		     bool opened_by_us)
{
	return connection->channel.qp && connection->cm.opened_by_us == opened_by_us &&
	       memcmp(connection->peer.bytes + 1, peer->bytes + 1, sizeof(*peer) - 1) == 0;
}

static struct ib_channel *channel_to(struct peer *peer, const struct link_address *to, size_t len)
{
	struct ipoib *ipoib = peer->ipoib;
	struct connection *unused = NULL;

	if (!both_offer_connections(&ipoib->netdev, to))
		return NULL;
	for_each_connection(ipoib) {
		const uint8_t *theirs = connection->cm.remote.private_data;

		if (!connection->channel.qp)
			unused = connection;
		if (!leads_to(connection, to, true))
			continue;
		if (!connection->cm.established ||
		    IPOIB_HEADER_BYTES + len > load_be32(theirs + PRIVATE_MESSAGE_BYTES))
			return NULL;
		return &connection->channel;
	}
	if (!unused || peer->datagrams_only)
		return NULL;
	if (prepare(ipoib, unused, to, true))
		peer->datagrams_only = true;
	else
		ib_cm_connect(&unused->cm, &peer->path, SERVICE_BASE | address_qpn(to));
	return NULL;
}

/* The peer's earlier connection, else a free place, else the one that has been quiet longest. */
static struct connection *make_room(struct ipoib *ipoib, const struct link_address *peer)
{
	struct connection *chosen = ipoib->connections;

	for_each_connection(ipoib) {
		if (leads_to(connection, peer, false)) {
			chosen = connection;
			break;
		}
		if (!connection->channel.qp ||
		    (chosen->channel.qp && connection->heard_at < chosen->heard_at))
			chosen = connection;
	}
	if (chosen->channel.qp)
		end_connection(chosen, false);
	return chosen;
}

static struct ipoib *listener_for(struct ib_port *port, const struct ib_cm_offer *request)
{
	for_each_ipoib(ipoib,
		       port) if (ipoib->netdev.link_up && ipoib->accepts_connections &&
				 request->service == (SERVICE_BASE | ipoib->datagrams.qp->qpn) &&
				 ib_same_partition(request->pkey, ipoib->pkey)) return ipoib;
	return NULL;
}

static struct ib_connection *requested(struct ib_port *port, const struct ib_cm_offer *request,
				       enum ib_cm_reason *reason)
{
	struct ipoib *ipoib = listener_for(port, request);
	struct link_address peer;

	if (!ipoib)
		return NULL;
	address_make(&peer, load_be32(request->private_data + PRIVATE_QPN),
		     &request->path.address.dgid);
	peer.bytes[0] = IPOIB_ADDRESS_RC;

	struct connection *connection = make_room(ipoib, &peer);
	if (prepare(ipoib, connection, &peer, false)) {
		*reason = IB_CM_NO_RESOURCES;
		withdraw_offer(ipoib);
		return NULL;
	}
	connection->heard_at = time_now_us();
	return &connection->cm;
}

static const struct ib_cm_service ipoib_service = { requested };
TABLE_ENTRY(ib_cm_services, ipoib_service);

static bool poll_all(struct ipoib *ipoib)
{
	bool busy = false;

	for_each_connection(ipoib) {
		if (!ipoib_drain(ipoib, &connection->channel, connection))
			continue;
		busy = true;
		if (connection->channel.qp->attr.state == IB_QP_ERROR)
			end_connection(connection, true);
	}
	return busy;
}

static const struct connected_mode connected_mode = { configure, channel_to, poll_all, close_all };
TABLE_ENTRY(connected_modes, connected_mode);
