/* A driver of Ethernet frames whose wire ends in the test. */
#pragma once

#include <ipxe/ethernet.h>

#define FAKE_JUMBO_MTU 9000
#define FAKE_FRAME_BYTES (18 + FAKE_JUMBO_MTU)

struct fake_ethernet {
	struct ethernet_port port;
	bool queue_is_full; /* for the test to set */

	/* For it to read. */
	unsigned int opens, closes, sent;
	size_t len; /* of the last frame sent */
	uint8_t frame[FAKE_FRAME_BYTES];
};

/* Registered and closed, with the MAC 02:48:00:00:00 and the port number. */
struct fake_ethernet *fake_ethernet_create(unsigned int number, bool named_last);
void fake_ethernet_destroy(struct fake_ethernet *fake);
/* At once, from a heap block of exactly its size, so that a sanitizer sees any overrun. */
void fake_ethernet_receive(struct fake_ethernet *fake, struct ethernet_frame frame);
