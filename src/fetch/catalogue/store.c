#include <ipxe/dhcp.h>
#include <ipxe/dns.h>
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include <ipxe/string.h>
#include "../attempt.h"
#include "store.h"

#define MOST_BYTES (4 * MIB)
#define FIRST_BYTES (4 * KIB)
#define UNKNOWN_SERVER_MS 3000
/* Longer than a boot, but a node that keeps trying to boot learns of new images. */
#define KEEP_MS (5UL * 60 * 1000)

SETTING(catalogue_setting, "catalogue", SETTING_STRING, "URL of the list of multicast images",
	.option = DHCP_CATALOGUE);

static struct {
	char *location;
	struct url url;
	enum {
		UNTRIED,
		LOADED,
		FAILED
	} state;
	deadline_t stale_at;
	uint8_t *bytes;
	size_t len, capacity;
	struct span text;
	bool nfs_failed;
} copy;

static void forget(void)
{
	mem_free(copy.location);
	mem_free(copy.bytes);
	copy = (typeof(copy)){};
}

bool catalogue_is_offered(void)
{
	struct setting_value value;

	if (!setting_fetch(NULL, &catalogue_setting, &value))
		value.bytes.len = 0;
	if (!value.bytes.len || !copy.location || !span_equals(value.bytes, copy.location) ||
	    deadline_passed(copy.stale_at)) {
		forget();
		copy.location = value.bytes.len ? mem_string_of(value.bytes) : NULL;
	}
	return copy.location && copy.state != FAILED;
}

bool catalogue_is_secure(void)
{
	return span_equals_nocase(copy.url.scheme, "https");
}

static int copy_expect(struct sink *sink, uint64_t total)
{
	(void)sink;
	return total < MOST_BYTES ? 0 : error_set(-EFBIG, "It is too large for a catalogue.");
}

static int copy_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	if (copy.len == copy.capacity) {
		size_t capacity = MAX(2 * copy.capacity, FIRST_BYTES);
		int rc = copy_expect(sink, copy.len);
		uint8_t *grown = rc ? NULL : mem_realloc(copy.bytes, capacity);

		if (!grown)
			return rc ?: -ENOMEM;
		copy.bytes = grown;
		copy.capacity = capacity;
	}
	*room = copy.bytes + copy.len;
	*len = copy.capacity - copy.len;
	return 0;
}

static int copy_commit(struct sink *sink, size_t len)
{
	(void)sink;
	copy.len += len;
	return 0;
}

static void copy_rewind(struct sink *sink)
{
	(void)sink;
	copy.len = 0;
}

/* One try only: the boot can do without. */
static int load(const char *server)
{
	struct sink sink = { copy_expect, copy_reserve, copy_commit, copy_rewind };
	struct fetch fetch = { .url = copy.location, .sink = &sink };
	int rc = url_is_absolute(copy.location)
			 ? url_parse(copy.location, &copy.url)
			 : error_set(-EINVAL, "It must be named by a whole URL, with http://.");

	if (rc)
		return rc;
	if (strcmp(server, copy.url.host) != 0)
		fetch.stall_ms = UNKNOWN_SERVER_MS;
	rc = fetch_once(&fetch);
	copy.text = catalogue_to_ascii(copy.bytes, copy.len);
	return rc;
}

int catalogue_look_up(const char *server, const struct file_key *key, struct catalogue_entry *entry)
{
	int rc = 0;

	if (copy.state == UNTRIED) {
		rc = load(server);
		copy.state = LOADED;
		copy.stale_at = rc == -ECANCELED ? 0 : deadline_in_ms(KEEP_MS);
	}
	if (!rc) {
		rc = catalogue_find(copy.text, key, entry);
		if (copy.nfs_failed)
			entry->nfs.len = 0;
		if (rc == -ENOENT)
			return error_set(rc,
					 "The catalogue does not list this version of the file.");
	}
	if (rc) {
		char *shown = url_without_password(copy.location);

		error_store_prefix(rc, "The catalogue %s", shown ?: "");
		mem_free(shown);
		copy.state = FAILED;
	}
	return rc;
}

void catalogue_drop_nfs(void)
{
	copy.nfs_failed = true;
}

int catalogue_path(struct ipv4_path *path)
{
	ipv4_t address;

	return dns_resolve(copy.url.host, &address, deadline_in_ms(UNKNOWN_SERVER_MS))
		       ?: ipv4_find_path(address, path);
}
