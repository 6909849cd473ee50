/* A driver of frames for each port that the verbs layer offers as Ethernet. */
#include <ipxe/ethernet.h>
#include <ipxe/ib_channel.h>
#include <ipxe/infiniband.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

/* A card drops a frame that finds no buffer, so this bounds the TCP window: 640 KiB at MTU 1500. */
#define RECEIVE_SLOTS 512
#define SEND_SLOTS 128
#define BATCH 32
#define JUMBO_MTU 9216 /* what switches go up to */
#define FRAME_OVERHEAD (ETHERNET_HEADER_BYTES + 2 * ETHERNET_TAG_BYTES + 4) /* with the FCS */

/* Events tell of each change, so these only cover for a card that stays silent. */
#define QUERY_DOWN_MS 500
#define QUERY_UP_MS 5000
#define RESTART_PAUSE_MS 1000

struct ib_frames {
	struct ethernet_port ethernet;
	struct ib_port *port;
	struct ib_channel channel; /* closed while the port is, and while the card has failed */
	bool in_batch;		   /* doorbells wait for its end */
	deadline_t next_query, next_start;
};

static struct ib_frames *frames_of(struct ethernet_port *ethernet)
{
	return container_of(ethernet, struct ib_frames, ethernet);
}

static void stop(struct ib_frames *frames)
{
	if (frames->channel.qp)
		frames->port->device->ops->close_port(frames->port);
	ib_channel_close(&frames->channel);
	ethernet_set_carrier(&frames->ethernet, false, 0);
}

/* The port takes jumbo frames from the start, since changing its size would drop the link. */
static int start(struct ib_frames *frames)
{
	uint32_t frame_bytes = frames->ethernet.largest_mtu + FRAME_OVERHEAD;
	struct ib_channel_shape shape = { SEND_SLOTS, RECEIVE_SLOTS, frame_bytes, frame_bytes };
	struct ib_channel *channel = &frames->channel;
	struct error cause;

	int rc = frames->port->ethernet->prepare(frames->port, frame_bytes)
			 ?: ib_channel_open(channel, frames->port, IB_QP_ETHERNET, &shape);
	if (rc)
		return rc;
	rc = ib_start_datagram_qp(channel->qp, 0, 0);
	if (!rc) {
		ib_channel_refill(channel);
		rc = frames->port->ethernet->open(channel->qp);
	}
	if (rc) {
		error_save(&cause, rc);
		ib_channel_close(channel);
		return error_restore(&cause);
	}
	frames->ethernet.rx_slots = channel->qp->receive.depth;
	frames->ethernet.fault = NULL;
	frames->next_query = 0;
	return 0;
}

static bool card_works(const struct ib_frames *frames)
{
	return frames->port->device->running && !frames->port->device->failure;
}

/* A card that is being reset gets its queues when it is back. */
static int open_port(struct ethernet_port *ethernet)
{
	return card_works(frames_of(ethernet)) ? start(frames_of(ethernet)) : 0;
}

static void close_port(struct ethernet_port *ethernet)
{
	stop(frames_of(ethernet));
}

static uint8_t *send_buffer(struct ethernet_port *ethernet)
{
	return ib_channel_send_buffer(&frames_of(ethernet)->channel);
}

static int send(struct ethernet_port *ethernet, size_t len)
{
	struct ib_frames *frames = frames_of(ethernet);
	int rc = ib_channel_send(&frames->channel, &(struct ib_send){ .len = len });

	if (!rc && !frames->in_batch)
		ib_ring(frames->channel.qp);
	return rc;
}

static void watch_link(struct ib_frames *frames)
{
	struct ib_port *port = frames->port;
	struct ib_ethernet_link link;

	if (!port->has_link_event && !deadline_passed(frames->next_query))
		return;
	/* Queries that only the clock asked for would fill the debug log. */
	port->device->quiet = !port->has_link_event;
	port->has_link_event = false;

	int rc = port->ethernet->query(port, &link);

	port->device->quiet = false;
	frames->next_query = deadline_in_ms(!rc && link.is_up ? QUERY_UP_MS : QUERY_DOWN_MS);
	if (!rc)
		ethernet_set_carrier(&frames->ethernet, link.is_up, link.mbps);
}

static bool drain(struct ib_frames *frames)
{
	struct ethernet_port *ethernet = &frames->ethernet;
	struct ib_completion batch[BATCH];
	unsigned int most =
		netdev_batch_size(ethernet_reader_room(ethernet), ethernet->netdev->mtu, BATCH);
	unsigned int count = ib_poll(frames->channel.qp, batch, most);

	if (!count)
		return false;
	frames->in_batch = true;
	for (const struct ib_completion *done = batch; done < batch + count; done++) {
		if (done->status != IB_STATUS_OK && done->status != IB_STATUS_FLUSHED)
			netdev_drop(ethernet->netdev,
				    done->is_send ? DROP_TX_ERROR : DROP_RX_ERROR);
		if (done->status != IB_STATUS_OK || done->is_send)
			continue;
		ethernet_receive(ethernet,
				 &(struct ethernet_frame){
					 .bytes = ib_channel_received(&frames->channel, done),
					 .was_tagged = done->has_tag,
					 .tag = done->tag,
					 .checksum_verified = done->checksum_ok,
				 });
	}
	ethernet_receive_done(ethernet);
	frames->in_batch = false;
	/* The buffers are back before the acknowledgement that reopens the window leaves. */
	ib_channel_refill(&frames->channel);
	return true;
}

static bool poll_port(struct ethernet_port *ethernet)
{
	struct ib_frames *frames = frames_of(ethernet);

	if (!card_works(frames))
		return false;
	if (!frames->channel.qp) {
		if (!deadline_passed(frames->next_start))
			return false;
		frames->next_start = deadline_in_ms(RESTART_PAUSE_MS);
		if (start(frames)) {
			ethernet->fault = "could not set up the port's queues again";
			return false;
		}
	}
	watch_link(frames);

	bool busy = drain(frames);

	if (frames->channel.qp->attr.state == IB_QP_ERROR)
		stop(frames);
	return busy;
}

static const struct ethernet_ops frames_ops = {
	.open = open_port,
	.close = close_port,
	.send_buffer = send_buffer,
	.send = send,
	.poll = poll_port,
};

static int add_port(struct ib_port *port)
{
	if (!port->ethernet)
		return 0;

	struct ib_frames *frames = mem_alloc(sizeof(*frames));
	if (!frames)
		return -ENOMEM;

	struct ethernet_port *ethernet = &frames->ethernet;
	uint32_t largest_frame = MAX(port->largest_frame, ETHERNET_MTU + FRAME_OVERHEAD);

	frames->port = port;
	*ethernet = (struct ethernet_port){
		.ops = &frames_ops,
		.parent = port->device->parent,
		.number = port->number,
		.largest_mtu = MIN(largest_frame - FRAME_OVERHEAD, JUMBO_MTU),
		.named_last = port->device->is_ethernet_only,
		.hears_any_address = true,
		.rx_slots = RECEIVE_SLOTS,
	};
	memcpy(ethernet->mac, port->factory_mac, MAC_BYTES);
	format(ethernet->card.text, sizeof(ethernet->card.text), "%s, firmware %s",
	       port->device->model, port->device->firmware_version);

	int rc = ethernet_register(ethernet);
	if (rc)
		mem_free(frames);
	else
		port->frames = frames;
	return rc;
}

static void remove_port(struct ib_port *port)
{
	if (!port->frames)
		return;
	ethernet_unregister(&port->frames->ethernet);
	mem_free(port->frames);
	port->frames = NULL;
}

static void port_changed(struct ib_port *port, unsigned int changes)
{
	if (!port->frames || !(changes & IB_CHANGE_FAILED))
		return;
	port->frames->ethernet.fault = port->device->failure;
	stop(port->frames);
}

static const struct ib_client frames_client = { add_port, remove_port, port_changed };
TABLE_ENTRY(ib_clients, frames_client);
