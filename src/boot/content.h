/* The old names of what describe.h and script_probe offer. */
#pragma once

#include <ipxe/image.h>
#include "describe.h"

#define content_is_script script_probe
#define content_description file_description
#define content_is_ibboot file_is_ibboot
