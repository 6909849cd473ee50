/* Booting with no script: find a port that gets a lease, then run what the lease names. */
#pragma once

#include <ipxe/error.h>
#include <ipxe/span.h>
#include <ipxe/table.h>
#include <ipxe/time.h>

struct netdev;

#define DEADLINE_BY_SETTINGS 0 /* the two below apply */

/*
 * Opens the `count` devices (all, if 0), waits for their links and runs DHCP on them side by side.
 * Those that link-order holds back wait their turn, and then get as much time again.
 * The first with a lease wins, and the others that this call opened are closed again.
 */
int autoboot_configure(struct netdev *const *devices, size_t count, deadline_t deadline,
		       struct netdev **winner);
/* When the wait for a link and a lease ends, by the user's settings. */
deadline_t autoboot_default_deadline(void);
/* When to give up sooner on this port if it still has no cable. May be DEADLINE_NEVER. */
deadline_t autoboot_cable_deadline(const struct netdev *device);

/* By the link-order setting. Whether the port is left out unless a command names it. */
bool link_order_excludes(const struct netdev *device);
bool link_order_prefers(const struct netdev *device, const struct netdev *other);
/* Whether `device` is preferred, and has a link or may yet train one. */
bool link_order_holds_back(struct netdev *device, const struct netdev *other);

/* Returns if the image gave control back, or if no port could boot. Prints a verdict on failure. */
int autoboot(struct netdev *const *devices, size_t count);

/* What the device's lease names, unless a script or the stamped record has set something else. */
int boot_file_url(struct netdev *device, char **url);

/* Downloads and runs it. Sets *fetched once the boot server has done its part. */
int autoboot_run_file(const char *url, bool *fetched);
/* Set by `exit`, whose status 0 looks like the end of a script. That call clears it first. */
extern bool autoboot_saw_exit;

struct root_path_booter {
	/*
	 * `url` and *rc are what boot_file_url gave. False, with nothing changed, if there is no
	 * root path for us. Otherwise this has tried both the file and the disk, and *rc is the
	 * result.
	 */
	bool (*boot)(struct netdev *device, const char *url, bool *fetched, int *rc);
};
TABLE_DECLARE(root_path_booters, const struct root_path_booter);

enum boot_step {
	STEP_DHCP, /* or the link before it */
	STEP_BOOT_SERVER,
	STEP_BOOT,
};

/* Prints more than autoboot's own sentence about a port that failed at `step`. */
struct boot_verdict {
	void (*print)(struct netdev *device, const struct error *failure, enum boot_step step);
};
TABLE_DECLARE(boot_verdicts, const struct boot_verdict);

/* Each waits. This starts the cards that are not running. New ports get their stamped settings. */
void cards_start(void);
/* Does that at start-up, when every port counts as new. */
void cards_begin(void);
/* Does that if the cards have been stopped, or there is no port. */
void cards_resume(void);
/* Does that if they have been stopped, and this setting is one of a port, such as net0/ip. */
void cards_resume_for(struct span reference);
/* Stores the sentence for a machine with no port, and returns -ENODEV. */
int cards_explain_absence(void);
