/* The ways in which an image comes to be: downloaded, copied or extracted. */
#include <ipxe/fetch.h>
#include <ipxe/inflate.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include <ipxe/url.h>
#include "content.h"
#include "meter.h"
#include "storage.h"

#define EXTRACT_SLICE_BYTES (128 * KIB) /* between two chances for the pollers */

struct download {
	struct fetch fetch;
	struct image_writer writer;
	struct sink *inflater; /* NULL unless extracting */
	struct meter meter;
};

static int absolute_url(const char *reference, char **absolute)
{
	const struct image *script = image_running();
	char root[sizeof("tftp://255.255.255.255/")];
	struct url base;
	int rc;

	if (url_is_absolute(reference)) {
		*absolute = mem_strdup(reference);
		return *absolute ? 0 : -ENOMEM;
	}
	if (script && script->url) {
		rc = url_parse(script->url, &base);
	} else {
		ipv4_t server = setting_ipv4(NULL, &next_server_setting);

		if (!server)
			return error_set(-ENOENT,
					 "There is no TFTP server to ask, because next-server is "
					 "not set. Run dhcp first, or give a whole URL.");
		format(root, sizeof(root), "tftp://%s/", ipv4_text(server).text);
		rc = url_parse(root, &base);
	}
	if (rc)
		return rc;
	*absolute = url_resolve(&base, reference);
	return *absolute ? 0 : -ENOMEM;
}

/* As iPXE does, an extracted image loses the last suffix of its name. */
static void drop_suffix(char *name)
{
	char *dot = strrchr(name, '.');

	if (dot && dot != name)
		*dot = '\0';
}

static int create_named(const struct image_request *request, const char *absolute,
			struct image **image)
{
	struct url url;
	int rc = url_parse(absolute, &url);

	if (rc || request->name)
		return rc ? rc : image_create(request->name, image);
	while (span_take_until(&url.path, '/', NULL))
		;

	char *name = url_unescape(url.path);

	if (!name)
		return -ENOMEM;
	if (request->extract)
		drop_suffix(name);
	rc = image_create(name[0] ? name : url.host, image);
	mem_free(name);
	return rc;
}

static int check_whole(struct fetch *fetch)
{
	struct download *download = container_of(fetch, struct download, fetch);

	if (download->inflater)
		return inflater_check_end(download->inflater);
	return content_check_whole(image_bytes(download->writer.image));
}

static bool is_digest(const char *text)
{
	size_t len = 0;

	while (hex_digit_value(text[len]) >= 0)
		len++;
	return !text[len] && len == 2 * SHA256_BYTES;
}

static int check_digest(struct sha256 *hash, const char *wanted)
{
	uint8_t digest[SHA256_BYTES];

	sha256_finish(hash, digest);

	struct short_text found = hex_text(digest, sizeof(digest), 0);

	if (span_equals_nocase(span_of_string(wanted), found.text))
		return 0;
	return error_set(-EBADMSG, "The file is not the one expected: its SHA-256 is %s, not %s.",
			 found.text, wanted);
}

static int transfer(const struct image_request *request, const char *url, const char *shown,
		    struct image *image)
{
	struct download download = {
		.fetch = { url, &download.meter.sink, request->stall_ms, check_whole, NULL },
		.writer = image_writer_for(image),
	};
	struct sink *target = &download.writer.sink;

	if (request->extract) {
		target = download.inflater = inflater_create(target);
		if (!target)
			return -ENOMEM;
	}
	meter_start(&download.meter, target, request->quiet ? NULL : image->name, request->sha256);

	int rc = fetch_run(&download.fetch);

	meter_stop(&download.meter);
	image->url = download.fetch.final_url;
	if (!rc && download.inflater)
		rc = inflater_check_end(download.inflater);
	inflater_destroy(download.inflater);
	if (!rc && request->sha256)
		rc = check_digest(&download.meter.hash, request->sha256);
	if (rc)
		return rc;
	meter_print_summary(&download.meter, shown);
	image_writer_finish(&download.writer);
	return 0;
}

int image_download(const struct image_request *request, struct image **image)
{
	char *url = NULL;

	if (request->sha256 && !is_digest(request->sha256))
		return error_set(-EINVAL, "A SHA-256 has 64 hexadecimal digits, unlike \"%s\".",
				 request->sha256);
	if (!request->url[0])
		return error_set(-EINVAL, "The URL is empty. Is a setting in it not set?");

	int rc = absolute_url(request->url, &url);

	/* A whole URL fails only for lack of memory, and may hold a password. */
	if (rc)
		return rc == -ENOMEM ? rc : error_prefix(rc, "%s", request->url);

	char *shown = url_without_password(url);
	struct image *created = NULL;

	rc = shown ? create_named(request, url, &created) : -ENOMEM;
	if (!rc)
		rc = transfer(request, url, shown, created);
	if (!rc)
		*image = created;
	else if (created)
		image_remove(created);
	if (rc && shown)
		error_store_prefix(rc, "%s", shown);
	mem_free(shown);
	mem_free(url);
	return rc;
}

static int finish_or_remove(struct image_writer *writer, int rc, struct image **image)
{
	if (rc) {
		error_store_prefix(rc, "%s", writer->image->name);
		image_remove(writer->image);
		return rc;
	}
	image_writer_finish(writer);
	*image = writer->image;
	return 0;
}

int image_from_bytes(const char *name, struct span bytes, struct image **image)
{
	struct image *created;
	int rc = image_create(name, &created);

	if (rc)
		return rc;

	struct image_writer writer = image_writer_for(created);

	rc = writer.sink.expect(&writer.sink, bytes.len);
	if (!rc)
		rc = sink_write(&writer.sink, bytes);
	return finish_or_remove(&writer, rc, image);
}

int image_extract(struct image *packed, const char *name, struct image **image)
{
	struct span rest = image_bytes(packed), slice;
	struct image *created;
	int rc = image_create(name ? name : packed->name, &created);

	if (rc)
		return rc;
	if (!name)
		drop_suffix(created->name);

	struct image_writer writer = image_writer_for(created);
	struct sink *inflater = inflater_create(&writer.sink);

	if (!inflater || (packed->url && !(created->url = mem_strdup(packed->url))))
		rc = -ENOMEM;
	while (!rc && rest.len && span_take(&rest, MIN(rest.len, EXTRACT_SLICE_BYTES), &slice)) {
		rc = sink_write(inflater, slice);
		if (!rc)
			rc = task_yield();
	}
	if (!rc)
		rc = inflater_check_end(inflater);
	inflater_destroy(inflater);
	return finish_or_remove(&writer, rc, image);
}
