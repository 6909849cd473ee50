/* A port that is up, on an adapter that hands the fuzzer's bytes to the InfiniBand stack. */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/ipoib.h>
#include <ipxe/string.h>

#include "ib/fake_card.h"

#define FUZZ_PEER_LID 2

extern const struct link_address fuzz_peer; /* it offers connected mode */

struct netdev *ib_fuzz_begin(void);
int ib_fuzz_end(void); /* checks that nothing is left */

/* Takes a byte that chooses what to do, and up to 255 more. */
bool ib_fuzz_next(struct span *input, uint8_t *choice, struct span *piece);
/* Takes `changes` as pairs: an offset in the datagram, and the bits to flip there. */
void ib_fuzz_receive_mad(enum ib_qp_type type, const uint8_t *mad, struct span changes);
/* A good answer to the latest thing sent, if that was a question to the administrator. */
void ib_fuzz_answer_administrator(struct span changes);
void ib_fuzz_last_sent(uint8_t mad[IB_MAD_BYTES]);
void ib_fuzz_send_to_peer(struct netdev *device);
