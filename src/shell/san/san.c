/* The commands for remote disks. */
#include <ipxe/san.h>
#include <ipxe/working_url.h>
#include "../shell.h"

#define UUID_BYTES 16

static unsigned int drive_of(const struct call *call)
{
	return call_number(call, 'd', san_default_drive());
}

/* "ib_srp:" is no scheme by the rules for URLs. */
static int absolute_uri(const char *reference, char **uri)
{
	const char *end = reference;

	while (is_alpha(*end) || *end == '_')
		end++;
	if (*end != ':')
		return working_url_resolve(reference, uri);
	*uri = mem_strdup(reference);
	return *uri ? 0 : -ENOMEM;
}

/* A script that names another disk for the drive means that one, and not the root path's. */
static int make_way(unsigned int drive)
{
	struct san_disk *disk = san_find(drive);

	return disk && disk->gives_way ? san_unhook(disk) : 0;
}

static int hook(const struct call *call, unsigned int *drive)
{
	char **uris = mem_alloc((call->count + 1) * sizeof(*uris));
	int rc = uris ? 0 : -ENOMEM;

	cards_resume();
	for (unsigned int i = 0; i < call->count && !rc; i++)
		rc = absolute_uri(call->operands[i], &uris[i]);
	rc = rc ?: make_way(*drive) ?: san_hook(drive, uris, !call_option(call, 'n'));
	for (unsigned int i = 0; uris && i < call->count; i++)
		mem_free(uris[i]);
	mem_free(uris);
	return rc;
}

static int sanhook(const struct call *call)
{
	unsigned int drive = drive_of(call);

	return hook(call, &drive);
}
COMMAND(sanhook, "sanhook", "no-describe drive=N", "URI...", 1, ANY_NUMBER,
	"Make a remote disk a drive.");

static int sanunhook(const struct call *call)
{
	struct san_disk *disk = san_find(drive_of(call));

	/* As in iPXE, scripts unhook to be sure, so a drive that is not hooked is no failure. */
	return disk ? san_unhook(disk) : 0;
}
COMMAND(sanunhook, "sanunhook", "drive=N", "", 0, 0, "Take a remote disk's drive away.");

static int parse_uuid(const char *text, uint8_t uuid[UUID_BYTES])
{
	const char *at = text;
	unsigned int digits = 0;

	for (; digits < 2 * UUID_BYTES && hex_digit_value(*at) >= 0; digits++) {
		uuid[digits / 2] = uuid[digits / 2] << 4 | hex_digit_value(*at++);
		at += *at == '-';
	}
	if (digits == 2 * UUID_BYTES && !*at)
		return 0;
	return error_set(-EINVAL, "\"%.100s\" is not a UUID.", text);
}

static int boot_local(unsigned int drive, const struct san_boot_options *options)
{
	if (!san_platform() || !san_platform()->boot_local)
		return shell_boot_local_disk(drive, options->filename);
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	return san_platform()->boot_local(drive, options);
}

static int sanboot(const struct call *call)
{
	uint8_t uuid[UUID_BYTES] = { 0 };
	struct san_boot_options options = { .filename = call_option(call, 'f'),
					    .extra = call_option(call, 'e'),
					    .label = call_option(call, 'l'),
					    .uuid = call_option(call, 'u') ? uuid : NULL };
	unsigned int drive = drive_of(call);
	int rc = options.uuid ? parse_uuid(call_option(call, 'u'), uuid) : 0;

	if (!rc && call->count)
		rc = hook(call, &drive);
	else if (!rc && call_option(call, 'n')) /* how scripts ask for the local disk */
		rc = make_way(drive);
	if (rc)
		return rc;

	struct san_disk *disk = san_find(drive);

	/* The script may have changed the port's addresses since it hooked the disk. */
	if (disk && !call->count && !call_option(call, 'n'))
		rc = san_publish_tables();
	if (!rc)
		rc = disk ? san_boot(disk, &options) : boot_local(drive, &options);
	return call->count && !call_option(call, 'k') ? san_finish(drive, rc) : rc;
}

static const struct disk_booter booter = { sanboot };
TABLE_ENTRY(disk_booters, booter);
