/* What the tests of the IP stack have in common. */
#pragma once

#include <stdlib.h>

#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>

#include "platform/host/host.h"
#include "fake_net.h"
#include "unit.h"

static struct fake_net *net;

static inline int net_set_up(void **state)
{
	(void)state;
	net = fake_net_create_configured();
	return 0;
}

/* Fails if the stack has kept any memory. */
static inline int net_tear_down(void **state)
{
	(void)state;
	host_fail_allocation(-1);
	task_uncancel();
	fake_net_destroy(net);
	return mem_bytes_in_use() != 0;
}

#define NET_TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                               \
	do {                                                          \
		int ok_rc = (call);                                   \
		if (ok_rc)                                            \
			fail_msg("%s: %s", #call, error_text(ok_rc)); \
	} while (0)

static inline uint64_t drops(enum netdev_drop reason)
{
	return net->device.counters.drops[reason];
}

/* Fake milliseconds. */
static inline uint64_t ms_since(uint64_t start_us)
{
	return (host_clock_peek() - start_us) / 1000;
}

static inline void cancel_root_task(struct timer *timer)
{
	(void)timer;
	task_cancel(NULL);
}

static inline void press_ctrl_c_in(uint64_t ms)
{
	static struct timer timer = { .expired = cancel_root_task };

	timer_start_ms(&timer, ms);
}
