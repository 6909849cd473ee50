/* Booting with no script: find a port that gets a lease, then run what the lease names. */
#pragma once

#include <ipxe/time.h>

struct netdev;

/*
 * Opens the `count` devices (all, if 0), waits for their links and runs DHCP on them side by side.
 * The first with a lease wins, and the others that this call opened are closed again.
 */
int autoboot_configure(struct netdev *const *devices, size_t count, deadline_t deadline,
		       struct netdev **winner);
/* When the wait for a link and a lease ends, by the user's settings. */
deadline_t autoboot_default_deadline(void);

/* Returns if the image gave control back, or if no port could boot. Prints a verdict on failure. */
int autoboot(struct netdev *const *devices, size_t count);

/* Walks from the card to the boot server, and prints each step up to the first that fails. */
int diagnose(struct netdev *device); /* NULL: every port */
