/* Tells what a file is that cannot be booted, so that an error can say so. */
#pragma once

#include <ipxe/span.h>

/* "an HTML page", and so on. NULL if we cannot tell. */
const char *file_description(struct span file);
bool file_is_text(struct span file);
bool file_is_ibboot(struct span file);
struct span text_start(struct span file); /* after a byte-order mark and white space */
