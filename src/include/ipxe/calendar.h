#pragma once

#include <ipxe/base.h>

struct calendar_time {
	unsigned int year, month, day, hour, minute, second;
};

/* False for a date that cannot be. */
bool calendar_to_unix(const struct calendar_time *time, uint64_t *unix_seconds);
struct calendar_time calendar_from_unix(uint64_t unix_seconds);
