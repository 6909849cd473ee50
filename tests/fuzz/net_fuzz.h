/* For targets that feed the IP stack a series of packets, each cut from the input by a length. */
#pragma once

#include <string.h>

#include <ipxe/endian.h>

#include "net/fake_net.h"

#define FUZZ_MAX_PIECE 1000

/* A configured device whose wire ends in `on_packet`, which may be NULL. */
struct fake_net *net_fuzz_begin(const uint8_t *data, size_t size,
				void (*on_packet)(struct fake_net *, const struct wire_packet *));
/* Once the input has run out, gives false and cancels the root task. */
bool net_fuzz_next(struct span *piece);
/* Fails if the stack has kept any memory. */
int net_fuzz_end(struct fake_net *net);
