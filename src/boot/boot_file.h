#pragma once

#include <ipxe/netdev.h>

/* What the device's lease names, unless a script or the stamped record has set something else. */
int boot_file_url(struct netdev *device, char **url);
