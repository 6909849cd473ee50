/* A file on a web server as a read-only disk. */
#include <ipxe/console.h>
#include <ipxe/error.h>
#include <ipxe/fetch.h>
#include <ipxe/http_range.h>
#include <ipxe/memory.h>
#include <ipxe/san.h>
#include <ipxe/sha256.h>
#include <ipxe/string.h>
#include <ipxe/url.h>

#define SECTOR_BYTES 512
#define STALL_MS 15000
/* Mirrors differ in dates and tags. This much holds a GPT's ids, and an ISO's time of making. */
#define IDENTIFYING_BYTES (36 * KIB)

struct http_path {
	struct san_path path;
	const char *url;
	char *location;	       /* where redirects have led, while connected */
	struct http_file file; /* outlasts connections */
};

static struct http_path *http_of(struct san_path *path)
{
	return container_of(path, struct http_path, path);
}

static int parse(struct san_path *path, const char *uri)
{
	struct url url;

	if (url_is_mistyped(uri))
		return error_set(-EINVAL, "A URL with a password must start like http://.");
	http_of(path)->url = uri;
	path->name = url_without_password(uri);
	if (!path->name)
		return -ENOMEM;

	/* A signed URL has its secret in the query. */
	char *query = strchr(path->name, '?');

	if (query)
		*query = '\0';
	return url_parse(uri, &url);
}

/* What lies beyond the file's end reads as zeroes. */
static int get(struct http_path *http, uint64_t offset, void *buffer, size_t len)
{
	struct http_range range = { .url = http->location ?: http->url,
				    .offset = offset,
				    .len = len,
				    .stall_ms = STALL_MS,
				    .buffer = buffer,
				    .file = &http->file,
				    .final_url = http->location ? NULL : &http->location };
	int rc = http->file.size && offset >= http->file.size ? 0 : http_get_range(&range);

	memset((uint8_t *)buffer + range.received, 0, len - range.received);
	return rc;
}

static int connect(struct san_path *path, struct san_medium *medium, deadline_t deadline)
{
	struct http_path *http = http_of(path);
	bool is_first = !http->file.size;
	uint8_t *start = mem_alloc(IDENTIFYING_BYTES);
	int rc = start ? get(http, 0, start, IDENTIFYING_BYTES) : -ENOMEM;
	bool is_cd = !rc && san_is_cd_mark(start + SAN_CD_MARK_OFFSET);
	struct sha256 hash;

	(void)deadline; /* here and for reads, the server must keep up a pace instead */
	if (!rc) {
		sha256_start(&hash);
		sha256_add(&hash, span_of(start, IDENTIFYING_BYTES));
		sha256_finish(&hash, medium->identity);
	}
	mem_free(start);
	if (rc == -ERANGE || (!rc && !http->file.size))
		return error_set(-ERANGE, "The file is empty.");
	if (!rc && is_first && !http->file.etag[0] && !http->file.modified_at)
		console_printf("%s: The server gives neither ETag nor Last-Modified, so ibboot may "
			       "miss a change of the file.\n",
			       path->name);
	/* An ISO of an odd length must lose no byte, and a GPT's copy must stay in the last sector.
	 */
	medium->sectors = align_up(http->file.size, is_cd ? SAN_CD_SECTOR_BYTES : SECTOR_BYTES) /
			  SECTOR_BYTES;
	medium->sector_bytes = SECTOR_BYTES;
	medium->read_only = true;
	return rc;
}

static void disconnect(struct san_path *path)
{
	mem_free(http_of(path)->location);
	http_of(path)->location = NULL;
	fetch_hang_up();
}

static int read_sectors(struct san_path *path, uint64_t sector, uint32_t count, void *buffer,
			deadline_t deadline)
{
	struct http_path *http = http_of(path);
	int rc = get(http, sector * SECTOR_BYTES, buffer, (size_t)count * SECTOR_BYTES);

	(void)deadline;
	/* Where a redirect leads may have expired. The next connection asks the first server again.
	 */
	if ((rc == -EACCES || rc == -ENOENT || rc == -EIO) &&
	    strcmp(http->location, http->url) != 0)
		return error_set(-EAGAIN, "%s", error_text(rc));
	return rc;
}

#define TRANSPORT(name)                                                                          \
	static const struct san_transport name##_transport = { .scheme = #name,                  \
							       .path_bytes =                     \
								       sizeof(struct http_path), \
							       .parse = parse,                   \
							       .connect = connect,               \
							       .disconnect = disconnect,         \
							       .read = read_sectors };           \
	TABLE_ENTRY(san_transports, name##_transport)

TRANSPORT(http);
TRANSPORT(https);
