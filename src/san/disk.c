/* Hooking disks as drives, booting them, and letting them go. */
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
#include <ipxe/trust.h>
#include "disk.h"

#define FIRST_DRIVE 0x80
#define LAST_DRIVE 0xff

SETTING(san_drive_setting, "san-drive", SETTING_UINT8, "drive number of a remote disk",
	.option = SETTING_SUBOPTION(175, 189));
SETTING(keep_san_setting, "keep-san", SETTING_INT8, "leave a disk hooked if it does not boot",
	.option = SETTING_SUBOPTION(175, 8));
SETTING(skip_san_boot_setting, "skip-san-boot", SETTING_INT8, "hook a disk, but do not boot it",
	.option = SETTING_SUBOPTION(175, 9));

struct list san_disks = LIST_INIT(san_disks);

const struct san_platform *san_platform(void)
{
	table_for_each(san_platforms, each)
		return each;
	return NULL;
}

unsigned int san_default_drive(void)
{
	return setting_number(NULL, &san_drive_setting, FIRST_DRIVE);
}

struct san_disk *san_find(unsigned int drive)
{
	list_for_each(struct san_disk, san, &san_disks, link)
		if (san->drive == drive)
			return san;
	return NULL;
}

/* A primary volume descriptor (ECMA-119 section 8.4). */
bool san_is_cd_mark(const uint8_t *bytes)
{
	return !memcmp(bytes, "\001CD001", SAN_CD_MARK_BYTES);
}

static int detect_cd(struct san_disk *san)
{
	uint64_t size = san->sectors * san->sector_bytes;
	uint8_t found[SAN_CD_MARK_BYTES];

	if (san->sector_bytes > SAN_CD_SECTOR_BYTES ||
	    size < SAN_CD_MARK_OFFSET + SAN_CD_SECTOR_BYTES)
		return 0;

	int rc = san_read(san, SAN_CD_MARK_OFFSET, found, sizeof(found));

	san->is_cd = !rc && san_is_cd_mark(found);
	if (san->is_cd) {
		san->sector_bytes = SAN_CD_SECTOR_BYTES;
		san->sectors = size / SAN_CD_SECTOR_BYTES;
	}
	return rc;
}

static int open_disk(struct disk *disk, char *const *uris)
{
	int rc = 0;

	while (*uris && !rc)
		rc = paths_add(disk, *uris++);
	rc = rc ?: cache_create() ?: paths_transfer(disk, TRANSFER_NOTHING, 0, NULL, 0);
	if (rc)
		return rc;
	disk->san.sectors = disk->medium.sectors;
	disk->san.sector_bytes = disk->medium.sector_bytes;
	disk->san.read_only = disk->medium.read_only;
	return detect_cd(&disk->san);
}

static void close_disk(struct disk *disk)
{
	list_remove(&disk->san.link);
	shutdown_keeps_cards = !list_is_empty(&san_disks);
	paths_free(disk);
	cache_forget(disk);
	if (!shutdown_keeps_cards)
		cache_destroy();
	mem_free(disk);
}

static int check_hook(unsigned int drive)
{
	if (!san_platform())
		return error_set(-EOPNOTSUPP, "This image cannot offer drives to a boot loader.");
	if (trust_is_stamped())
		return error_set(-EACCES, "Nobody verifies a remote disk, so require-signatures "
					  "rules it out.");
	if (drive > LAST_DRIVE)
		return error_set(-EINVAL, "Drive numbers end at %#x.", LAST_DRIVE);
	if (san_find(drive))
		return error_set(-EEXIST,
				 "Drive 0x%02x is hooked already. Use sanunhook, or --drive.",
				 drive);
	return 0;
}

/* The tables come first, as they can always be taken back and a drive cannot. */
static int offer(struct san_disk *san)
{
	list_append(&san_disks, &san->link);
	shutdown_keeps_cards = true;
	return (san->is_described ? san_publish_tables() : 0) ?: san_platform()->hook(san);
}

int san_hook(unsigned int *drive, char *const *uris, bool describe)
{
	int rc = check_hook(*drive);
	struct disk *disk = rc ? NULL : mem_alloc(sizeof(*disk));
	struct error failure;

	if (!disk)
		return rc ?: -ENOMEM;

	struct san_disk *san = &disk->san;

	list_init(&san->link);
	list_init(&san->paths);
	san->drive = *drive;
	san->is_described = describe;
	rc = open_disk(disk, uris) ?: offer(san);
	if (rc) {
		error_save(&failure, rc);
		close_disk(disk);
		if (describe)
			san_publish_tables();
		return error_restore(&failure);
	}
	*drive = san->drive;
	console_printf("Drive 0x%02x is %s (%s%s%s).\n", san->drive, san->path->name,
		       size_text(san->sectors * san->sector_bytes).text, san->is_cd ? ", CD" : "",
		       san->read_only ? ", read-only" : "");
	return 0;
}

int san_unhook(struct san_disk *san)
{
	bool was_described = san->is_described;
	int rc = san_platform()->unhook(san);

	if (rc)
		return rc;
	close_disk(disk_of(san));
	return was_described ? san_publish_tables() : 0;
}

int san_boot(struct san_disk *san, const struct san_boot_options *options)
{
	if (setting_number(NULL, &skip_san_boot_setting, 0)) {
		console_printf("skip-san-boot is set, so drive 0x%02x is not booted.\n",
			       san->drive);
		return 0;
	}
	console_printf("Booting from drive 0x%02x.\n", san->drive);
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return san_platform()->boot(san, options);
}

static void unhook_or_report(struct san_disk *san)
{
	int rc = san_unhook(san);

	if (rc)
		console_printf("%s\n", error_text(rc));
}

int san_finish(unsigned int drive, int rc)
{
	struct san_disk *san = san_find(drive);
	struct error result;

	error_save(&result, rc);
	if (san && !setting_number(NULL, &keep_san_setting, 0))
		unhook_or_report(san);
	return error_restore(&result);
}

static void unhook_at_exit(enum shutdown_kind kind)
{
	if (kind != SHUTDOWN_EXIT || !shutdown_keeps_cards ||
	    (san_platform()->stay && san_platform()->stay()))
		return;
	list_for_each_safe(struct san_disk, san, &san_disks, link) {
		san->is_described = false;
		unhook_or_report(san);
	}
	san_platform()->remove_tables();
	shutdown_keeps_cards = false; /* even for a drive that would not go */
}
SHUTDOWN_HOOK(unhook_at_exit);
