#include <ipxe/memory.h>

#include "net_fuzz.h"

static struct span input;

struct fake_net *net_fuzz_begin(const uint8_t *data, size_t size,
				void (*on_packet)(struct fake_net *, const struct wire_packet *))
{
	struct fake_net *net = fake_net_create_configured();

	input = span_of(data, size);
	net->on_packet = on_packet;
	net->latency_us = 0;
	return net;
}

bool net_fuzz_next(struct span *piece)
{
	uint8_t code;
	size_t len;

	if (!span_take_u8(&input, &code)) {
		task_cancel(NULL);
		return false;
	}
	/* Short lengths are exact, and long ones come in steps. */
	len = code < 200 ? code : 200 + (code - 200) * (FUZZ_MAX_PIECE - 200) / 55;
	return span_take(&input, MIN(len, input.len), piece);
}

int net_fuzz_end(struct fake_net *net)
{
	task_uncancel();
	task_yield(); /* the far side checks what the node has sent */
	task_uncancel();
	fake_net_destroy(net);
	ASSERT(!mem_bytes_in_use());
	return 0;
}
