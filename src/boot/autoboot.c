#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/ipoib.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/string.h>
#include "boot_file.h"
#include "content.h"
#include "diagnose.h"
#include "race.h"
#include "storage.h"

#define LOADER_MAX_BYTES (2 * MIB)

/* A server that hands every PXE client the same loader would have us chain to it for ever. */
static int check_for_loader(const struct image *image)
{
	struct span file = image_bytes(image);
	char user_class[64];

	if (file.len > LOADER_MAX_BYTES || content_is_script(file) || content_description(file))
		return 0;
	setting_text(NULL, &user_class_setting, user_class, sizeof(user_class), "iPXE");
	if (content_is_ibboot(file))
		return error_set(
			-ELOOP,
			"%s is ibboot itself, and running it would loop. Have the DHCP server "
			"name a script for user class %s.",
			image->name, user_class);
	if (span_contains(file, "iPXE"))
		console_printf(
			"%s is itself an iPXE build. To be sent the script at once, change the "
			"user-class setting from %s to what the server expects.\n",
			image->name, user_class);
	return 0;
}

/* Sets *fetched once the boot server has done its part. */
static int boot_from(struct netdev *device, bool *fetched)
{
	struct image *image;
	char *url;

	netdev_make_first(device);

	int rc = boot_file_url(device, &url);

	if (rc)
		return rc;
	rc = image_download(&(struct image_request){ .url = url }, &image);
	mem_free(url);
	if (rc)
		return rc;
	*fetched = true;
	rc = check_for_loader(image);
	if (!rc)
		return image_run(image, true);
	image_remove(image);
	return rc;
}

static int try_winner(struct racer *winner)
{
	uint64_t images_before = images_created;
	bool fetched = false;
	int rc = boot_from(winner->device, &fetched);

	if (!rc || task_is_cancelled())
		return rc;
	error_save(&winner->failure, rc);
	winner->out = winner->lost_link || winner->device->link_up;
	winner->lost_link = !winner->out;
	diagnose_failed_boot(winner->device, &winner->failure,
			     fetched ? STEP_BOOT : STEP_BOOT_SERVER);
	/* What this port loaded would end up in the initrd of the next. */
	list_for_each_safe(struct image, image, &images, link)
		if (image->serial > images_before)
			image_remove(image);
	return rc;
}

/* Once one port has been tried, waiting for a cable in the others only delays the verdict. */
static bool keep_cabled_ports(struct race *race)
{
	bool any = false;

	for (size_t i = 0; i < race->count; i++) {
		struct racer *racer = &race->racers[i];
		struct ipoib_status status;

		ipoib_status(racer->device, &status);
		racer->out |= !racer->lost_link && status.stage <= IPOIB_NO_CABLE &&
			      status.port->attr.physical_state != IB_PHYSICAL_TRAINING;
		any |= !racer->out;
	}
	return any;
}

static int try_each_port(struct race *race)
{
	int rc;

	do {
		rc = race_run(race, autoboot_default_deadline());
		if (rc)
			break;

		struct netdev *device = race->winner->device;

		rc = try_winner(race->winner);
		if (!rc || task_is_cancelled())
			return rc;
		if (!race->winner->was_open)
			netdev_close(device);
	} while (keep_cabled_ports(race));

	for (size_t i = 0; i < race->count && !task_is_cancelled(); i++)
		if (!race->racers[i].out)
			diagnose_failed_boot(race->racers[i].device, &race->racers[i].failure,
					     STEP_DHCP);
	return rc;
}

int autoboot(struct netdev *const *devices, size_t count)
{
	struct race *race;
	int rc = race_create(devices, count, &race);

	if (rc) {
		console_printf("%s\n", error_text(rc));
	} else {
		rc = try_each_port(race);
		/* After Ctrl-B, the shell's user will want the lease. */
		race_destroy(race, race->winner ? race->winner->device : NULL);
	}
	if (!rc || task_is_cancelled())
		return rc ? -ECANCELED : 0;
	console_printf("Nothing could be booted over InfiniBand.\n");
	return error_set(rc, "No port could boot.");
}
