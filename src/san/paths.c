/* Keeps a disk connected by one of its paths, and decides when to try again. */
#include <ipxe/console.h>
#include <ipxe/feature.h>
#include <ipxe/fetch.h>
#include <ipxe/memory.h>
#include <ipxe/random.h>
#include <ipxe/settings.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include "disk.h"

#define COMMAND_MS 15000
#define SLOWEST_BYTES_PER_MS 256
#define RETRIES 10
/* A target that has never answered is likelier wrong than restarting. */
#define RETRIES_UNANSWERED 2
#define FIRST_PAUSE_MS 500
#define MOST_DOUBLINGS 4

SETTING(san_retries_setting, "san-retries", SETTING_INT8, "retries of a remote disk; -1 for no end",
	.option = SETTING_SUBOPTION(175, 187));

/* Only the scheme is ever shown: nobody knows where a secret stands in a foreign URI. */
static int find_transport(const char *uri, const struct san_transport **found)
{
	char scheme[16] = "";
	size_t len = 0;

	for (; len < sizeof(scheme) - 1 && (is_alpha(uri[len]) || uri[len] == '_'); len++)
		scheme[len] = to_lower(uri[len]);
	if (!len || uri[len] != ':')
		return error_set(-EINVAL, "A disk's address must start like http:// or iscsi:.");
	table_for_each(san_transports, transport) {
		*found = transport;
		if (!strcmp(scheme, transport->scheme))
			return 0;
	}
	return feature_explain_absence("disk", span_of_string(scheme))
		       ?: error_set(-EOPNOTSUPP, "Disks of the kind %s: are not supported.",
				    scheme);
}

int san_check_scheme(const char *uri)
{
	const struct san_transport *transport;

	return find_transport(uri, &transport);
}

int paths_add(struct disk *disk, const char *uri)
{
	const struct san_transport *transport;
	int rc = find_transport(uri, &transport);

	if (rc)
		return rc;

	size_t size = strlen(uri) + 1;
	struct san_path *path = mem_alloc(transport->path_bytes + size);

	if (!path)
		return -ENOMEM;
	path->transport = transport;
	list_append(&disk->san.paths, &path->link);
	disk->san.path = disk->san.path ?: path;
	return transport->parse(path, memcpy((char *)path + transport->path_bytes, uri, size));
}

/* Leaves the sentence of an earlier failure as it is. */
static void disconnect(struct disk *disk, int rc)
{
	struct error cause;

	error_save(&cause, rc);
	disk->san.path->transport->disconnect(disk->san.path);
	disk->is_connected = false;
	error_restore(&cause);
}

void paths_free(struct disk *disk)
{
	if (disk->is_connected)
		disconnect(disk, 0);
	list_for_each_safe(struct san_path, path, &disk->san.paths, link) {
		if (path->transport->release)
			path->transport->release(path);
		mem_free(path->name);
		mem_free(path);
	}
}

static int accept_medium(struct disk *disk, const struct san_medium *found)
{
	const struct san_medium *known = &disk->medium;
	uint32_t size = found->sector_bytes;

	if (known->sectors) {
		if (found->sectors == known->sectors && size == known->sector_bytes &&
		    !memcmp(found->identity, known->identity, SAN_IDENTITY_BYTES))
			return 0;
		return error_set(-ENODEV, "This is another disk than the one that was hooked.");
	}
	if (size < 512 || size > PAGE_BYTES || size & (size - 1))
		return error_set(-EOPNOTSUPP, "Its sectors have %u bytes, not 512 to 4096.", size);
	if (!found->sectors || found->sectors > INT64_MAX / size)
		return error_set(-EPROTO, "It claims to have %lu sectors.", found->sectors);
	disk->medium = *found;
	return 0;
}

static int connect(struct disk *disk)
{
	struct san_path *path = disk->san.path;
	struct san_medium found = { 0 };
	int rc = path->transport->connect(path, &found, deadline_in_ms(COMMAND_MS))
			 ?: accept_medium(disk, &found);

	disk->is_connected = !rc;
	return rc;
}

static int try_path(struct disk *disk, enum transfer_kind kind, uint64_t offset, void *buffer,
		    size_t len)
{
	struct san_path *path = disk->san.path;
	const struct san_transport *transport = path->transport;
	int rc = disk->is_connected ? 0 : connect(disk);

	if (rc || kind == TRANSFER_NOTHING)
		return rc;

	deadline_t deadline = deadline_in_ms(COMMAND_MS + len / SLOWEST_BYTES_PER_MS);
	uint64_t sector = offset / disk->medium.sector_bytes;
	uint32_t count = len / disk->medium.sector_bytes;

	if (kind == TRANSFER_READ)
		return transport->read(path, sector, count, buffer, deadline);
	if (!transport->write)
		return error_set(-EPERM, "This path only reads.");
	/* A BIOS has no call to flush, and a target that restarts would lose what it had cached. */
	return transport->write(path, sector, count, buffer, deadline)
		       ?: transport->flush(path, deadline_in_ms(COMMAND_MS));
}

static bool may_pass(int rc)
{
	return fetch_may_pass(rc) || rc == -ENETUNREACH;
}

/* Each path once, from the current one on. *is_hopeful: one has failed in a way that may pass. */
static int try_each_path(struct disk *disk, enum transfer_kind kind, uint64_t offset, void *buffer,
			 size_t len, bool *is_hopeful)
{
	struct san_disk *san = &disk->san;
	const struct san_path *first = san->path;

	*is_hopeful = false;
	for (;;) {
		int rc = try_path(disk, kind, offset, buffer, len);

		if (!rc)
			return 0;
		disconnect(disk, rc);
		cache_forget(disk);
		/* A path that has never seen the old file would take the new one for it. */
		if (rc == -EILSEQ)
			memset(disk->medium.identity, 0xff, SAN_IDENTITY_BYTES);
		*is_hopeful |= may_pass(rc);
		error_store_prefix(rc, "%s", san->path->name);
		san->path = list_next(&san->paths, san->path, link)
				    ?: list_first(&san->paths, struct san_path, link);
		if (san->path == first || task_is_cancelled())
			return rc;
		console_printf("%s Trying the next path.\n", error_text(rc));
	}
}

int paths_transfer(struct disk *disk, enum transfer_kind kind, uint64_t offset, void *buffer,
		   size_t len)
{
	int64_t limit = setting_number(NULL, &san_retries_setting,
				       disk->medium.sectors ? RETRIES : RETRIES_UNANSWERED);

	/* A loader asks again and again, and must not sit through all the pauses each time. */
	if (disk->has_failed)
		limit = 0;
	for (int64_t retry = 0;; retry++) {
		bool was_connected = disk->is_connected, is_hopeful;
		int rc = try_each_path(disk, kind, offset, buffer, len, &is_hopeful);

		disk->has_failed = is_hopeful && rc && !task_is_cancelled();
		if (!disk->has_failed)
			return rc;
		if (retry == limit)
			return limit ? error_set(rc, "%s Gave up after %lu tries.", error_text(rc),
						 retry + 1)
				     : rc;
		console_printf("%s Trying again.\n", error_text(rc));
		/* As a rule, a target that has dropped an idle connection takes the next at once.
		 */
		if (!was_connected &&
		    task_sleep_ms(random_jitter(FIRST_PAUSE_MS << MIN(retry, MOST_DOUBLINGS)))) {
			disk->has_failed = false;
			return error_plain(-ECANCELED);
		}
	}
}
