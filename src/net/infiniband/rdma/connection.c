/* The life of an RDMA connection: its messages, its regions, and the ways of losing it. */
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "connection.h"

static struct list connections = LIST_INIT(connections);

static const char card_failed[] = "the card failed";
static const char card_stopped[] = "the card was stopped";

/* Notes the messages that have come. Gives the status of a request that failed, if one did. */
static enum ib_status take_completions(struct rdma_connection *connection)
{
	struct ib_completion done;

	while (connection->channel.qp && ib_poll(connection->channel.qp, &done, 1)) {
		event_signal(&connection->changed);
		if (done.status != IB_STATUS_OK)
			return done.status;
		if (!done.is_send) {
			connection->lengths[done.slot] = done.len;
			connection->arrived++;
		}
	}
	return IB_STATUS_OK;
}

void rdma_lose(struct rdma_connection *connection, int rc, const char *cause)
{
	if (connection->loss)
		return;
	connection->loss = rc;
	connection->loss_cause = cause;
	take_completions(connection);
	ib_request_cancel(&connection->lookup);
	if (connection->has_asked)
		ib_cm_close(&connection->cm);
	ib_destroy_qp(connection->channel.qp);
	connection->channel.qp = NULL;
	for (size_t i = 0; i < RDMA_REGIONS; i++)
		connection->is_suspect |= !ib_close_region(&connection->regions[i]);
	ib_close_domain(&connection->domain);
	event_signal(&connection->changed);
}

static bool poll_connection(struct poller *poller)
{
	struct rdma_connection *connection = container_of(poller, struct rdma_connection, poller);
	unsigned int signals = connection->changed.signals;
	enum ib_status status = take_completions(connection);

	if (status == IB_STATUS_RETRIES || status == IB_STATUS_RNR_RETRIES)
		rdma_lose(connection, -ETIMEDOUT, "it takes no more messages");
	else if (status == IB_STATUS_LENGTH)
		rdma_lose(connection, -ECONNRESET, "it sent a message that is too long");
	else if (status == IB_STATUS_REMOTE)
		rdma_lose(connection, -ECONNRESET, "its card refused a message");
	else if (status != IB_STATUS_OK) /* a refused access shows only as flushed receives */
		rdma_lose(connection, -ECONNRESET, "the card refused what it asked for");
	return connection->changed.signals != signals;
}

int rdma_create(const struct rdma_route *route, const struct rdma_request *request,
		struct rdma_connection **created)
{
	/* The message that the user holds must not take the place of one that may come. */
	uint16_t receive_depth = 2 * request->depth;
	struct rdma_connection *connection =
		mem_alloc(sizeof(*connection) + receive_depth * sizeof(*connection->lengths));

	*created = connection;
	if (!connection)
		return error_plain(-ENOMEM);
	connection->port = route->port;
	connection->pkey = route->pkey;
	connection->channel.domain = &connection->domain;
	format(connection->peer_name, sizeof(connection->peer_name), "%s", request->peer_name);
	connection->poller.poll = poll_connection;
	poller_add(&connection->poller);
	list_append(&connections, &connection->link);

	struct ib_channel_shape shape = { request->depth, receive_depth, request->send_bytes,
					  request->receive_bytes };
	struct ib_device *device = route->port->device;
	int rc = ib_open_domain(device, &connection->domain)
			 ?: ib_channel_open(&connection->channel, route->port, IB_QP_RC, &shape);

	if (rc)
		return error_set(device->failure ? -ENETDOWN : rc,
				 "Cannot connect to %s by RDMA: %s", request->peer_name,
				 error_text(rc));
	connection->ring_slots = connection->channel.qp->receive.depth;
	return 0;
}

void rdma_close(struct rdma_connection *connection)
{
	if (!connection)
		return;
	rdma_lose(connection, -ENOTCONN, NULL);
	ib_channel_close(&connection->channel);
	poller_remove(&connection->poller);
	list_remove(&connection->link);
	mem_free(connection);
}

int rdma_check(struct rdma_connection *connection)
{
	const struct ib_device *device = connection->port ? connection->port->device : NULL;

	/* The clients hear of it at the next poll, and never of a halt. */
	if (device && device->failure)
		rdma_lose(connection, -ENETDOWN, device->leaving ? card_stopped : card_failed);
	if (!connection->loss)
		return 0;
	return error_set(connection->loss, "The RDMA connection to %s %s: %s.",
			 connection->peer_name, connection->cm.remote.id ? "is lost" : "failed",
			 connection->loss_cause);
}

int rdma_wait(struct rdma_connection *connection, deadline_t deadline, const char *awaited)
{
	int rc = rdma_check(connection) ?: task_wait(&connection->changed, deadline);

	if (rc != -ETIMEDOUT || connection->loss)
		return rc == -ETIMEDOUT ? rdma_check(connection) : rc;
	return error_set(rc, "%s did not %s in time.", connection->peer_name, awaited);
}

int rdma_send(struct rdma_connection *connection, struct span message, deadline_t deadline)
{
	struct ib_channel *channel = &connection->channel;
	uint8_t *buffer;
	int rc = rdma_check(connection);

	ASSERT(message.len <= channel->send_bytes);
	while (!rc && !(buffer = ib_channel_send_buffer(channel)))
		rc = rdma_wait(connection, deadline, "take an RDMA message");
	if (rc)
		return rc;
	memcpy(buffer, message.data, message.len);
	if (ib_channel_send(channel, &(struct ib_send){ .len = message.len }))
		rdma_lose(connection, -ENETDOWN, card_failed);
	else
		ib_ring(channel->qp);
	return rdma_check(connection);
}

/* Posts again the buffers of all the messages that the user has had. */
static void repost(struct rdma_connection *connection)
{
	struct ib_channel *channel = &connection->channel;
	struct ib_qp *qp = channel->qp;

	while (qp->receive.posted - connection->taken < connection->ring_slots) {
		uint64_t offset =
			(uint64_t)ib_queue_next_slot(&qp->receive) * channel->receive_bytes;

		if (ib_post_receive(qp, channel->buffers.bus + offset, channel->receive_bytes))
			break;
	}
	ib_ring(qp);
}

int rdma_receive(struct rdma_connection *connection, struct span *message, deadline_t deadline)
{
	if (!connection->loss)
		repost(connection);
	while (connection->taken == connection->arrived) {
		int rc = rdma_wait(connection, deadline, "answer by RDMA");

		if (rc && (rc == -ECANCELED || connection->taken == connection->arrived))
			return rc;
	}

	uint32_t slot = connection->taken++ & (connection->ring_slots - 1);

	*message = ib_channel_received(
		&connection->channel,
		&(struct ib_completion){ .slot = slot, .len = connection->lengths[slot] });
	return 0;
}

int rdma_expose(struct rdma_connection *connection, void *bytes, size_t len, enum rdma_right right,
		struct rdma_region *region)
{
	unsigned int index = 0;
	int rc = rdma_check(connection);

	*region = (struct rdma_region){ 0 };
	if (rc)
		return rc;
	/* If all are taken, so are the card's, and the last is refused untouched. */
	while (index < RDMA_REGIONS - 1 && connection->regions[index].domain)
		index++;

	struct ib_region *opened = &connection->regions[index];

	rc = ib_open_region(&connection->domain, bytes, len, (enum ib_access)right, opened);
	if (rc)
		return rdma_check(connection)
			       ?: error_prefix(rc, "Cannot open memory to %s",
					       connection->peer_name);
	*region = (struct rdma_region){ opened->address, opened->key, index + 1 };
	return 0;
}

int rdma_withdraw(struct rdma_connection *connection, struct rdma_region *region)
{
	unsigned int handle = region->handle;

	*region = (struct rdma_region){ 0 };
	if (!handle)
		return 0;
	connection->is_suspect |= !ib_close_region(&connection->regions[handle - 1]);
	if (!connection->is_suspect)
		return 0;
	/* A card that cannot be reset may have kept the region, which is no use without the QP. */
	rdma_lose(connection, -ENETDOWN, card_failed);
	return error_set(-ENETDOWN, "The card failed while %s could reach our memory.",
			 connection->peer_name);
}

/* A new subnet manager may have moved the peer, which would only fall silent. */
static void port_changed(struct ib_port *port, unsigned int changes)
{
	list_for_each(struct rdma_connection, connection, &connections, link) {
		const struct ib_qp *qp = connection->channel.qp;

		if (connection->port != port || !qp)
			continue;
		if (changes & IB_CHANGE_FAILED)
			rdma_lose(connection, -ENETDOWN, card_failed);
		else if (changes & IB_CHANGE_STATE)
			rdma_lose(connection, -ENOLINK, "the link went down");
		else if (changes & (IB_CHANGE_ADDRESS | IB_CHANGE_MANAGER))
			rdma_lose(connection, -ENOLINK,
				  "a subnet manager has set the port up afresh");
		else if (!ib_same_partition(port->pkeys[connection->cm.pkey_index],
					    connection->pkey) ||
			 (qp->attr.state != IB_QP_RESET && ib_qp_has_old_pkey(qp)))
			rdma_lose(connection, -ENOLINK, "the port's partitions have changed");
	}
}

static int add_port(struct ib_port *port)
{
	(void)port;
	return 0;
}

static void remove_port(struct ib_port *port)
{
	list_for_each(struct rdma_connection, connection, &connections, link) {
		if (connection->port != port)
			continue;
		rdma_lose(connection, -ENETDOWN, card_stopped);
		ib_channel_close(&connection->channel);
		connection->taken = connection->arrived;
		connection->port = NULL;
	}
}

static const struct ib_client rdma_client = { add_port, remove_port, port_changed };
TABLE_ENTRY(ib_clients, rdma_client);
