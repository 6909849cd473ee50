#include <sched.h>
#include <time.h>
#include <unistd.h>
#include "host.h"

#define SPIN_US 100
#define LONGEST_REST_US 5000

static bool faked;
static uint64_t fake_now_us = 1000000;
static void (*fake_world)(uint64_t now_us);
static uint64_t wall_clock_override;

void host_clock_fake(void (*world)(uint64_t now_us))
{
	faked = true;
	fake_world = world;
}

void host_clock_advance(uint64_t us)
{
	fake_now_us += us;
	if (fake_world)
		fake_world(fake_now_us);
}

uint64_t host_clock_peek(void)
{
	struct timespec now;

	if (faked)
		return fake_now_us;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000UL + now.tv_nsec / 1000;
}

uint64_t platform_time_us(void)
{
	if (faked)
		host_clock_advance(1);
	return host_clock_peek();
}

/* The longer nothing has happened, the longer the rest, so latency stays in proportion. */
void platform_idle(uint64_t idle_since, deadline_t until)
{
	uint64_t now = host_clock_peek(), idle = now - idle_since;
	uint64_t rest = until > now ? MIN(MIN(idle / 4, LONGEST_REST_US), until - now) : 0;

	if (faked)
		host_clock_advance(rest);
	else if (idle < SPIN_US)
		sched_yield();
	else
		usleep(rest);
}

void host_set_wall_clock(uint64_t unix_seconds)
{
	wall_clock_override = unix_seconds;
}

bool platform_wall_clock(uint64_t *unix_seconds)
{
	*unix_seconds = wall_clock_override ? wall_clock_override : (uint64_t)time(NULL);
	return true;
}
