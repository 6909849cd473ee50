#include <stdlib.h>
#include <string.h>

#include "fake_ethernet.h"

static struct fake_ethernet *fake_of(struct ethernet_port *port)
{
	return container_of(port, struct fake_ethernet, port);
}

static int open_port(struct ethernet_port *port)
{
	fake_of(port)->opens++;
	return 0;
}

static void close_port(struct ethernet_port *port)
{
	fake_of(port)->closes++;
}

static uint8_t *send_buffer(struct ethernet_port *port)
{
	return fake_of(port)->queue_is_full ? NULL : fake_of(port)->frame;
}

static int send_frame(struct ethernet_port *port, size_t len)
{
	ASSERT(len >= 60 && len <= FAKE_FRAME_BYTES);
	fake_of(port)->sent++;
	fake_of(port)->len = len;
	return 0;
}

static bool poll_port(struct ethernet_port *port)
{
	(void)port;
	return false;
}

static const struct ethernet_ops ops = { open_port, close_port, send_buffer, send_frame,
					 poll_port };

struct fake_ethernet *fake_ethernet_create(unsigned int number, bool named_last)
{
	struct fake_ethernet *fake = calloc(1, sizeof(*fake));

	ASSERT(fake);
	fake->port = (struct ethernet_port){ .ops = &ops,
					     .number = number,
					     .mac = { 0x02, 0x48, 0, 0, 0, number },
					     .card = { "Fake" },
					     .largest_mtu = FAKE_JUMBO_MTU,
					     .named_last = named_last,
					     .hears_any_address = true,
					     .rx_slots = 64 };

	int rc = ethernet_register(&fake->port);

	ASSERT(!rc);
	return fake;
}

void fake_ethernet_destroy(struct fake_ethernet *fake)
{
	ethernet_unregister(&fake->port);
	ASSERT(fake->opens == fake->closes);
	free(fake);
}

void fake_ethernet_receive(struct fake_ethernet *fake, struct ethernet_frame frame)
{
	uint8_t *copy = malloc(frame.bytes.len ?: 1);

	ASSERT(copy);
	if (frame.bytes.len)
		memcpy(copy, frame.bytes.data, frame.bytes.len);
	frame.bytes.data = copy;
	ethernet_receive(&fake->port, &frame);
	ethernet_receive_done(&fake->port);
	free(copy);
}
