/* The monotonic clock, deadlines and timers. */
#pragma once

#include <ipxe/list.h>

typedef uint64_t deadline_t;	  /* a value of time_now_us() */
#define DEADLINE_NEVER UINT64_MAX /* only where the user asked to wait for ever */

uint64_t time_now_us(void);

static inline deadline_t deadline_in_ms(uint64_t ms)
{
	return time_now_us() + ms * 1000;
}

static inline bool deadline_passed(deadline_t deadline)
{
	return time_now_us() >= deadline;
}

/* Spins. No poller and no other task runs meanwhile: for hardware that needs exactly that. */
void delay_us(uint64_t us);

/* Zeroed memory with `expired` set is a stopped timer. The callback runs as a poller does. */
struct timer {
	void (*expired)(struct timer *timer);
	struct list link;
	deadline_t deadline;
	bool running;
};

void timer_start_at(struct timer *timer, deadline_t deadline); /* restarts one that runs */
void timer_stop(struct timer *timer);

static inline void timer_start_ms(struct timer *timer, uint64_t ms)
{
	timer_start_at(timer, deadline_in_ms(ms));
}
