/* Paths to the ports that we send to, and the packets that wait for one. */
#include <ipxe/string.h>

#include "interface.h"

/*
 * Nobody tells us when a peer's LID changes, but it then stops answering. So a path is looked up
 * again when we have been sending on it for this long without hearing anything. The time
 * doubles while the silence lasts: a syslog server never answers, and a busy one is slow to.
 */
#define SILENCE_MS 3000
#define SILENCE_MOST_DOUBLINGS 4U
#define RETRY_AFTER_FAILURE_MS 1000

#define for_each_peer(ipoib) \
	for (struct peer *peer = (ipoib)->peers; peer < (ipoib)->peers + IPOIB_PEERS; peer++)

/* Sends what was held for the peer, oldest first; or drops it if there is no path. */
static void release_held(struct peer *peer)
{
	struct ipoib *ipoib = peer->ipoib;

	for (unsigned int i = 0; i < IPOIB_HELD_PACKETS; i++) {
		struct held_packet *held =
			&ipoib->held[(ipoib->held_next + i) % IPOIB_HELD_PACKETS];
		struct outgoing packet = { 0 };

		if (held->peer != peer)
			continue;
		held->peer = NULL;
		packet.ethertype = load_be16(held->bytes);
		packet.body =
			span_of(held->bytes + IPOIB_HEADER_BYTES, held->len - IPOIB_HEADER_BYTES);
		if (peer->has_path)
			ipoib_send(ipoib, &ipoib->datagrams, &peer->path.address, held->qpn,
				   &packet);
		else
			netdev_drop(&ipoib->netdev, DROP_NO_PATH);
	}
}

/* When the ring is full, the oldest packet gives way. */
static void hold(struct peer *peer, uint32_t qpn, const struct outgoing *packet)
{
	struct ipoib *ipoib = peer->ipoib;
	struct held_packet *held = &ipoib->held[ipoib->held_next++ % IPOIB_HELD_PACKETS];

	if (held->peer)
		netdev_drop(&ipoib->netdev, DROP_NO_PATH);
	held->peer = peer;
	held->qpn = qpn;
	held->len = ipoib_write_packet(held->bytes, packet);
}

/* An old path outlives a lookup that fails: traffic does not need the administrator. */
static void lookup_done(struct ib_request *request, struct span reply)
{
	struct peer *peer = container_of(request, struct peer, lookup);
	struct ib_path path;

	if (ib_sa_parse_path(reply, &peer->path.address.dgid, &path)) {
		peer->ask_at = deadline_in_ms(RETRY_AFTER_FAILURE_MS);
	} else {
		peer->silences += peer->has_path;
		peer->path = path;
		peer->has_path = true;
		peer->ask_at = DEADLINE_NEVER;
	}
	release_held(peer);
}

static void forget(struct peer *peer)
{
	if (!peer->ipoib)
		return;
	ib_request_cancel(&peer->lookup);
	peer->has_path = false;
	release_held(peer);
	memset(peer, 0, sizeof(*peer));
}

struct peer *peer_find(struct ipoib *ipoib, const struct ib_gid *gid)
{
	for_each_peer(ipoib)
		if (peer->ipoib && memcmp(&peer->path.address.dgid, gid, sizeof(*gid)) == 0)
			return peer;
	return NULL;
}

static struct peer *replace_oldest(struct ipoib *ipoib, const struct ib_gid *gid)
{
	struct peer *oldest = ipoib->peers;

	for_each_peer(ipoib)
		if (!peer->ipoib || (oldest->ipoib && peer->used_at < oldest->used_at))
			oldest = peer;
	forget(oldest);
	oldest->ipoib = ipoib;
	oldest->path.address.dgid = *gid;
	oldest->lookup.done = lookup_done;
	return oldest;
}

int peer_send(struct ipoib *ipoib, const struct link_address *to, const struct outgoing *packet)
{
	struct peer *peer = peer_find(ipoib, address_gid(to));

	if (!peer)
		peer = replace_oldest(ipoib, address_gid(to));
	peer->used_at = time_now_us();
	if (peer->ask_at == DEADLINE_NEVER)
		peer->ask_at =
			deadline_in_ms(SILENCE_MS << MIN(peer->silences, SILENCE_MOST_DOUBLINGS));
	if (peer->used_at >= peer->ask_at && !ib_request_is_pending(&peer->lookup))
		ib_sa_find_path(&peer->lookup, ipoib->port, address_gid(to), ipoib->pkey);

	if (peer->has_path) {
		struct ib_channel *connected = NULL;

		/* ARP always travels in datagrams (RFC 4755). */
		table_for_each(connected_modes, mode)
			if (packet->ethertype != ETHERTYPE_ARP)
				connected = mode->channel_to(peer, to,
							     packet->head.len + packet->body.len);
		return ipoib_send(ipoib, connected ? connected : &ipoib->datagrams,
				  connected ? NULL : &peer->path.address, address_qpn(to), packet);
	}
	if (ib_request_is_pending(&peer->lookup))
		hold(peer, address_qpn(to), packet);
	else
		netdev_drop(&ipoib->netdev, DROP_NO_PATH);
	return 0;
}

struct peer *peer_heard(struct ipoib *ipoib, uint16_t lid)
{
	for_each_peer(ipoib) {
		if (!peer->has_path || peer->path.address.dlid != lid)
			continue;
		peer->silences = 0;
		if (peer->ask_at) /* a doubt stands until the lookup */
			peer->ask_at = DEADLINE_NEVER;
		return peer;
	}
	return NULL;
}

void peers_doubt(struct ipoib *ipoib)
{
	for_each_peer(ipoib)
		peer->ask_at = 0;
}

void peers_forget(struct ipoib *ipoib)
{
	for_each_peer(ipoib)
		forget(peer);
}
