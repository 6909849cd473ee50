#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>
#include "host.h"

#define FIRST_REST_US 5000
#define LONGEST_REST_US 100000
#define LONGEST_LEAP_US 5000

static struct pollfd wake = { .fd = -1, .events = POLLIN };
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

int host_clock_wake_fd(void)
{
	if (wake.fd < 0)
		wake.fd = eventfd(0, EFD_NONBLOCK);
	ASSERT(wake.fd >= 0);
	return wake.fd;
}

/* Hundreds of nodes may share a CPU, so none of them spins. */
static void rest_until_woken(uint64_t now, uint64_t idle_since, deadline_t until)
{
	static uint64_t woken_at;
	uint64_t rest = MIN(2 * (now - MAX(idle_since, woken_at)) + FIRST_REST_US, LONGEST_REST_US);
	struct timespec limit = { .tv_nsec = 1000 * (long)MIN(rest, until - now) };
	eventfd_t signals;

	if (ppoll(&wake, 1, &limit, NULL) > 0 && !eventfd_read(wake.fd, &signals))
		woken_at = host_clock_peek();
}

/* Pollers have times of their own. Rests grow with the idleness, so those are late in proportion.
 */
void platform_idle(uint64_t idle_since, deadline_t until)
{
	uint64_t now = host_clock_peek();

	if (faked)
		host_clock_advance(
			MIN(MIN((now - idle_since) / 4, LONGEST_LEAP_US), MAX(until, now) - now));
	else if (until > now)
		rest_until_woken(now, idle_since, until);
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
