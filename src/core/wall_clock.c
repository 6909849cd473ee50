#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/settings.h>
#include <ipxe/wall_clock.h>

#define SECOND_US 1000000

static bool was_set;
static uint64_t set_to, set_at_us;

bool wall_clock_now(uint64_t *unix_seconds)
{
	if (!was_set)
		return platform_wall_clock(unix_seconds);
	*unix_seconds = set_to + (time_now_us() - set_at_us) / SECOND_US;
	return true;
}

void wall_clock_set(uint64_t unix_seconds)
{
	was_set = true;
	set_to = unix_seconds;
	set_at_us = time_now_us();
}

static bool compute_unixtime(struct setting_value *value)
{
	uint64_t now;

	if (!wall_clock_now(&now))
		return false;
	store_be32(value->room, now);
	value->bytes = span_of(value->room, sizeof(uint32_t));
	return true;
}

SETTING(unixtime_setting, "unixtime", SETTING_UINT32, "seconds since 1970",
	.compute = compute_unixtime);
