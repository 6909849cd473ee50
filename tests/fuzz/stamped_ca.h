#pragma once

#include <ipxe/span.h>

/* Takes a certificate from the input, and makes it the image's only CA. Sets the clock to 2030. */
void stamp_first_certificate(struct span *input);
