/* Finds out from its format whether a file of unknown length has been cut short. */
#pragma once

#include <ipxe/span.h>

/* -EPIPE if it has, or if it is too short to tell. May wait. */
int truncation_check(struct span file);
