/* Ethernet frames with their tags, spanning tree and LACP, and a face that sends them back. */
#include <ipxe/ethface.h>
#include <ipxe/memory.h>

#include "net/fake_ethernet.h"
#include "platform/host/host.h"

enum {
	TAG_WAS_STRIPPED = 0x01,
	SENT_BACK = 0x02,
	FACE_TOGGLES = 0x04,
	CARRIER_FLAPS = 0x08,
	TIME_PASSES = 0x10,
	VLAN_SHIFT = 6,
};

static void step(struct fake_ethernet *fake, struct ethface **face, uint8_t choice,
		 struct span bytes)
{
	struct span frame;

	if (choice & FACE_TOGGLES && ethface_open(fake->port.netdev, face)) {
		ethface_close(*face);
		*face = NULL;
	}
	if (choice & CARRIER_FLAPS)
		ethernet_set_carrier(&fake->port, false, 0);
	ethernet_set_carrier(&fake->port, true, 0);
	fake_ethernet_receive(fake, (struct ethernet_frame){ bytes, choice & TAG_WAS_STRIPPED,
							     choice >> VLAN_SHIFT, false });
	if (*face && choice & SENT_BACK) {
		ethface_transmit(*face, bytes);
		if (ethface_peek(*face, &frame))
			ethface_transmit(*face, frame);
		ethface_pop(*face);
	}
	if (choice & TIME_PASSES)
		task_sleep_ms(3000);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = span_of(data, size), bytes;
	struct ethface *face = NULL;
	uint8_t choice, len;

	host_clock_fake(NULL);

	struct fake_ethernet *fake = fake_ethernet_create(1, false);
	struct netdev *port = fake->port.netdev;
	int rc = port->ops->create_child(port, 1, 0) ?: netdev_open(port)
						     ?: netdev_open(netdev_child(port, 1));

	ASSERT(!rc);
	while (span_take_u8(&input, &choice) && span_take_u8(&input, &len) &&
	       span_take(&input, len, &bytes))
		step(fake, &face, choice, bytes);
	/* Whatever the switch has said, the link comes back. */
	ethernet_set_carrier(&fake->port, true, 0);
	rc = netdev_wait_link(port, deadline_in_ms(46000));
	ASSERT(!rc);
	ethface_close(face);
	fake_ethernet_destroy(fake);
	ASSERT(!mem_bytes_in_use());
	return 0;
}
