#pragma once

#include <ipxe/netdev.h>

enum boot_step {
	STEP_CARD,
	STEP_CABLE,
	STEP_MANAGER,
	STEP_PARTITION,
	STEP_GROUP,
	STEP_DHCP,
	STEP_ROUTE,
	STEP_BOOT_SERVER,
	STEP_BOOT,
};

/* Prints the verdict on a port that failed at `step`, or earlier if its link or routes say so. */
void diagnose_failed_boot(struct netdev *device, const struct error *failure, enum boot_step step);
