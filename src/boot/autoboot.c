#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/feature.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
#include "describe.h"
#include "dhcp_race.h"
#include "storage.h"

#define LOADER_MAX_BYTES (2 * MIB)

/* A server that hands every PXE client the same loader would have us chain to it for ever. */
static int check_for_loader(const struct image *image)
{
	struct span file = image_bytes(image);
	char user_class[64];

	if (file.len > LOADER_MAX_BYTES || script_probe(file) || file_description(file))
		return 0;
	setting_text(NULL, &user_class_setting, user_class, sizeof(user_class), "iPXE");
	if (file_is_ibboot(file))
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

bool autoboot_saw_exit;

int autoboot_run_file(const char *url, bool *fetched)
{
	struct image *image;
	int rc = image_download(&(struct image_request){ .url = url }, &image);

	if (rc)
		return rc;
	*fetched = true;
	autoboot_saw_exit = false;
	rc = check_for_loader(image);
	if (!rc)
		return image_run(image, true);
	image_remove(image);
	return rc;
}

/* For a lease with no boot file, in an image that cannot use its root path. */
static int explain_root_path(struct netdev *device, int rc)
{
	struct setting_value value;

	if (!setting_fetch(&device->scope, &root_path_setting, &value) ||
	    !feature_explain_absence("boot", span_of_string("root-path")))
		return rc;
	return error_set(rc, "The DHCP server gave a root path, but no boot file. %s",
			 error_text(-EOPNOTSUPP));
}

static int boot_from(struct netdev *device, bool *fetched)
{
	char *url = NULL;
	bool is_done = false;

	netdev_make_first(device);

	int rc = boot_file_url(device, &url);

	table_for_each(root_path_booters, booter)
		is_done = booter->boot(device, url, fetched, &rc);
	if (!is_done)
		rc = rc ? explain_root_path(device, rc) : autoboot_run_file(url, fetched);
	mem_free(url);
	return rc;
}

static void print_verdict(struct netdev *device, const struct error *failure, enum boot_step step)
{
	table_for_each(boot_verdicts, verdict) {
		verdict->print(device, failure, step);
		return;
	}
	console_printf("%s\n", failure->text);
}

/* A script that says `exit` wants the next boot device, not the next port or a verdict. */
static bool is_failure(int rc)
{
	return rc && rc != -ESHUTDOWN && !task_is_cancelled();
}

/* Boots from the port that has a lease. Afterwards, every pointer to a port is out of date. */
static int try_winner(struct racer *winner)
{
	uint64_t images_before = images_created;
	struct netdev_id id = netdev_id_of(winner->device);
	unsigned int losses_before = winner->device->link_losses;
	bool fetched = false;
	int rc = boot_from(winner->device, &fetched);

	if (!rc || task_is_cancelled())
		return rc;
	/* What this attempt loaded would end up in the initrd of the next. */
	list_for_each_safe(struct image, image, &images, link)
		if (image->serial > images_before)
			image_remove(image);
	if (!is_failure(rc))
		return rc;
	error_save(&winner->failure, rc);

	struct netdev *device = netdev_by_id(id);
	bool lost_link = device && device->is_open && !device->link_up &&
			 (!fetched || device->link_losses != losses_before);

	winner->out = winner->lost_link || !lost_link;
	winner->lost_link = !winner->out;
	/* Where the image itself closed or stopped the port, the network is not to blame. */
	if (device && (device->link_up || lost_link))
		print_verdict(device, &winner->failure, fetched ? STEP_BOOT : STEP_BOOT_SERVER);
	else
		console_printf("The network worked, but what it booted failed: %s\n",
			       winner->failure.text);
	return rc;
}

/* Once one port has been tried, waiting for a cable in the others only delays the verdict. */
static void drop_uncabled_ports(struct race *race)
{
	for (struct racer *racer = race->racers; racer < race->racers + race->count; racer++) {
		struct netdev *device = netdev_by_id(racer->id);
		bool has_cable = device && device->ops->stage(device) >= LINK_TRAINING;

		/* A card that has only just been started again has no link yet. */
		racer->out |= !racer->lost_link && !(device ? has_cable : racer->had_cable);
	}
}

static bool any_port_is_left(const struct race *race)
{
	for (size_t i = 0; i < race->count; i++)
		if (!race->racers[i].out)
			return true;
	return false;
}

static int try_each_port(struct race *race)
{
	int rc;

	do {
		rc = race_run(race, DEADLINE_BY_SETTINGS);
		if (rc)
			break;

		struct racer *winner = race->winner;
		bool had_disk = shutdown_keeps_cards;

		rc = try_winner(winner);

		/* A disk that this try has left hooked, as under keep-san, needs its port. */
		bool goes_on = is_failure(rc) && (had_disk || !shutdown_keeps_cards);

		drop_uncabled_ports(race);
		if (goes_on && any_port_is_left(race))
			cards_resume();
		race_find_ports(race);
		if (!goes_on)
			return rc;
		if (winner->device && !winner->was_open)
			netdev_close(winner->device);
	} while (any_port_is_left(race));

	for (size_t i = 0; i < race->count && !task_is_cancelled(); i++)
		if (!race->racers[i].out)
			print_verdict(race->racers[i].device, &race->racers[i].failure, STEP_DHCP);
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
	if (!is_failure(rc))
		return rc && task_is_cancelled() ? -ECANCELED : rc;
	console_printf("Nothing could be booted over %s.\n", link_type_names().text);
	return error_set(rc, "No port could boot.");
}
