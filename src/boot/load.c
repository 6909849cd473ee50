/* The ways in which an image comes to be: downloaded, copied or extracted. */
#include <ipxe/decompress.h>
#include <ipxe/fetch.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include <ipxe/truncation.h>
#include <ipxe/url.h>
#include <ipxe/working_url.h>
#include "meter.h"
#include "storage.h"

#define EXTRACT_SLICE_BYTES (128 * KIB) /* between two chances for the pollers */

struct download {
	struct fetch fetch;
	struct image_writer writer;
	struct sink *decompressor; /* NULL unless extracting */
	struct meter meter;
};

static int absolute_url(const char *reference, char **absolute)
{
	if (url_is_mistyped(reference))
		return error_set(-EINVAL, "A URL with a password must start like http://.");
	if (!url_is_absolute(reference))
		return working_url_resolve(reference, absolute);
	*absolute = mem_strdup(reference);
	return *absolute ? 0 : -ENOMEM;
}

/* Cuts "##params" or "##params=NAME" off. As in iPXE, a list that does not exist adds nothing. */
static void claim_parameters(char *reference, struct fetch_parameters *parameters)
{
	static const char mark[] = "##params";
	char *at = strstr(reference, mark);

	if (!at)
		return;
	*at = '\0';
	at += strlen(mark);
	table_for_each(parameter_sources, source)
		source->claim(*at == '=' ? at + 1 : "", parameters);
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

static int check_whole(struct fetch *fetch)
{
	struct download *download = container_of(fetch, struct download, fetch);

	/* The right digest is proof enough. A wrong one is worth a retry only if the file was cut.
	 */
	if (fetch->sha256 && !check_digest(&download->meter.hash, fetch->sha256))
		return 0;
	if (download->decompressor)
		return decompressor_check_end(download->decompressor);
	return truncation_check(image_bytes(download->writer.image));
}

static int transfer(const struct image_request *request, const char *url, const char *shown,
		    const struct fetch_parameters *parameters, struct image *image)
{
	struct download download = {
		.fetch = { .url = url,
			   .sink = &download.meter.sink,
			   .parameters = *parameters,
			   .stall_ms = request->stall_ms,
			   .check_whole = check_whole,
			   .image_name = image->name,
			   .quiet = request->quiet,
			   .sha256 = request->sha256 },
		.writer = image_writer_for(image),
	};
	struct sink *target = &download.writer.sink;

	if (request->extract) {
		target = download.decompressor = decompressor_create(target);
		if (!target)
			return -ENOMEM;
	}
	meter_start(&download.meter, target, request->quiet ? NULL : image->name, request->sha256);

	int rc = fetch_run(&download.fetch);

	meter_stop(&download.meter);
	image->url = download.fetch.final_url;
	if (!rc && download.decompressor)
		rc = decompressor_check_end(download.decompressor);
	decompressor_destroy(download.decompressor);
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
	uint8_t digest[SHA256_BYTES];
	char *url = NULL;

	if (request->sha256 && !sha256_parse(span_of_string(request->sha256), digest))
		return error_set(-EINVAL, "A SHA-256 has 64 hexadecimal digits, unlike \"%s\".",
				 request->sha256);
	if (!request->url[0])
		return error_set(-EINVAL, "The URL is empty. Is a setting in it not set?");

	struct fetch_parameters parameters = { 0 };
	struct image *created = NULL;
	char *reference = mem_strdup(request->url);

	if (!reference)
		return -ENOMEM;
	claim_parameters(reference, &parameters);

	int rc = absolute_url(reference, &url);
	char *shown = url_without_password(url ?: reference);

	if (!rc)
		rc = shown ? create_named(request, url, &created) : -ENOMEM;
	if (!rc)
		rc = transfer(request, url, shown, &parameters, created);
	if (!rc)
		*image = created;
	else if (created)
		image_remove(created);
	if (rc && shown)
		error_store_prefix(rc, "%s", shown);
	mem_free(parameters.headers);
	mem_free(parameters.form);
	mem_free(shown);
	mem_free(url);
	mem_free(reference);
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
	created->trusted = packed->trusted;

	struct image_writer writer = image_writer_for(created);
	struct sink *decompressor = decompressor_create(&writer.sink);

	if (!decompressor || (packed->url && !(created->url = mem_strdup(packed->url))))
		rc = -ENOMEM;
	while (!rc && rest.len && span_take(&rest, MIN(rest.len, EXTRACT_SLICE_BYTES), &slice)) {
		rc = sink_write(decompressor, slice);
		if (!rc)
			rc = task_yield();
	}
	if (!rc)
		rc = decompressor_check_end(decompressor);
	decompressor_destroy(decompressor);
	return finish_or_remove(&writer, rc, image);
}
