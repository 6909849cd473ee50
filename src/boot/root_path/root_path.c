/* DHCP's root path in autoboot: hook the disk, run the boot file if there is one, boot the disk. */
#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/netdev.h>
#include <ipxe/san.h>
#include <ipxe/task.h>

SETTING(san_filename_setting, "san-filename", SETTING_STRING, "UEFI loader on the root path's disk",
	.option = SETTING_SUBOPTION(175, 188));

/* What a script or the stamp has set comes before the lease. NULL if there is none. */
static char *expanded(struct netdev *device, const struct setting *setting)
{
	struct setting_value value;
	char *text = NULL;

	if (!(setting_fetch(NULL, setting, &value) && !value.origin) &&
	    !setting_fetch(&device->scope, setting, &value))
		return NULL;

	char *pattern = mem_string_of(value.bytes);

	if (pattern && *pattern)
		settings_expand(pattern, &text);
	mem_free(pattern);
	return text;
}

static int hook(unsigned int *drive, char *uri)
{
	struct san_disk *kept = san_find(*drive); /* by an earlier try, under keep-san */
	int rc = san_check_scheme(uri);

	if (!rc && kept)
		rc = san_unhook(kept);
	return rc ?: san_hook(drive, (char *[]){ uri, NULL }, true);
}

static int boot_file_then_disk(unsigned int drive, const char *url, const char *loader,
			       bool *fetched)
{
	san_find(drive)->gives_way = url;

	int rc = url ? autoboot_run_file(url, fetched) : 0;
	struct san_disk *disk = san_find(drive); /* a script may have unhooked it */
	bool wants_next_device = rc == -ESHUTDOWN || (url && !rc && autoboot_saw_exit);

	if (!disk || (url && !*fetched) || wants_next_device || task_is_cancelled())
		return rc;
	if (rc)
		console_printf("%s\n", error_text(rc));
	*fetched = true;

	int failure = san_boot(disk, &(struct san_boot_options){ .filename = loader });

	if (!failure || !url || rc)
		return failure ?: rc;
	/* The boot file has ended well, so the next boot device still follows. */
	console_printf("%s\n", error_text(failure));
	return 0;
}

static bool boot(struct netdev *device, const char *url, bool *fetched, int *rc)
{
	char *uri = expanded(device, &root_path_setting);
	unsigned int drive = san_default_drive();

	/* Beside a boot file, it may well be meant for Linux: an NFS root, say. */
	if (!uri || (url && san_check_scheme(uri))) {
		mem_free(uri);
		return false;
	}

	char *loader = expanded(device, &san_filename_setting);

	*rc = hook(&drive, uri);
	if (!*rc) {
		*rc = san_finish(drive, boot_file_then_disk(drive, url, loader, fetched));
	} else if (!url) {
		error_store_prefix(*rc,
				   "The DHCP server gave no boot file, and its root path fails");
	} else if (!task_is_cancelled()) {
		/* The disk too may be one that only Linux can log in to. */
		console_printf("%s Going on without the root path.\n", error_text(*rc));
		*rc = autoboot_run_file(url, fetched);
	}
	mem_free(loader);
	mem_free(uri);
	return true;
}

static const struct root_path_booter booter = { boot };
TABLE_ENTRY(root_path_booters, booter);
