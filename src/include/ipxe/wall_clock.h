/* The date and time, in seconds since 1970 UTC. */
#pragma once

#include <ipxe/base.h>

/* False if it was never set, and the machine's own clock cannot be read. */
bool wall_clock_now(uint64_t *unix_seconds);
/* Until ibboot ends. The machine's own clock stays as it is. */
void wall_clock_set(uint64_t unix_seconds);
