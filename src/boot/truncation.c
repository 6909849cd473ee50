#include <ipxe/decompress.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include <ipxe/truncation.h>
#include "cpio.h"
#include "describe.h"
#include "identify.h"

#define SIGNATURE_WITHIN_BYTES KIB /* by then, each format that can be checked has shown itself */
#define LZ4_MAGIC 0x184c2102

static int cut_short(const char *kind)
{
	return error_set(-EPIPE, "The file ended short: its %s data is incomplete.", kind);
}

static bool take_cpio_archive(struct span *file)
{
	struct span name;

	while (cpio_take_member(file, &name))
		if (span_equals(name, "TRAILER!!!"))
			return true;
	return false;
}

/* RFC 8878 section 3.1.1. */
static bool take_zstd_frame(struct span *file)
{
	uint8_t flags, block[4] = { 0 };

	if (!span_take(file, 4, NULL) || !span_take_u8(file, &flags))
		return false;

	bool single_segment = flags & 0x20, has_checksum = flags & 0x04;
	size_t size_bytes = flags >> 6 ? 1U << (flags >> 6) : single_segment;
	size_t dictionary_bytes = (1U << (flags & 3)) / 2;

	if (!span_take(file, !single_segment + dictionary_bytes + size_bytes, NULL))
		return false;
	while (!(block[0] & 1)) {
		if (!span_take_bytes(file, block, 3))
			return false;

		bool one_byte_repeated = (block[0] >> 1 & 3) == 1;

		if (!span_take(file, one_byte_repeated ? 1 : load_le32(block) >> 3, NULL))
			return false;
	}
	return span_take(file, has_checksum ? 4 : 0, NULL);
}

/* Linux takes only LZ4's legacy format: blocks, each after its length, with no mark at the end. */
static bool take_lz4_blocks(struct span *file)
{
	const uint8_t *first = file->data + 4;

	while (file->len >= 4 && load_le32(file->data)) {
		uint32_t len = load_le32(file->data);

		if (!span_take(file, len == LZ4_MAGIC ? 4 : 4UL + len, NULL))
			return false;
	}
	return file->data > first && (!file->len || !file->data[0]);
}

/* A stream ends with 48 fixed bits and a checksum of 32, at any bit position. */
static bool take_bzip2_stream(struct span *file)
{
	uint64_t window = 0;
	uint8_t byte;

	while (span_take_u8(file, &byte)) {
		window = window << 8 | byte;
		for (unsigned int shift = 0; shift < 8; shift++)
			if ((window >> shift & 0xffffffffffff) == 0x177245385090)
				return span_take(file, 4, NULL);
	}
	return false;
}

/*
 * Only decoding tells where a stream's blocks end, so look for its footer: the size of the index
 * before it, the flags as in the header, and "YZ". An index starts with a zero.
 */
static bool take_xz_stream(struct span *file)
{
	for (size_t end = 32; end <= file->len; end += 4) {
		const uint8_t *footer = file->data + end - 12;
		size_t index_len = (load_le32(footer + 4) + 1UL) * 4;

		if (footer[10] == 'Y' && footer[11] == 'Z' &&
		    !memcmp(footer + 8, file->data + 6, 2) && index_len <= end - 24 &&
		    !*(footer - index_len))
			return span_take(file, end, NULL);
	}
	return false;
}

struct drain {
	struct sink sink;
	uint8_t room[64 * KIB];
};

static int drain_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct drain *drain = container_of(sink, struct drain, sink);

	*room = drain->room;
	*len = sizeof(drain->room);
	return 0;
}

static int drain_commit(struct sink *sink, size_t len)
{
	(void)sink, (void)len;
	return task_yield();
}

static int take_gzip_members(struct span *file)
{
	struct drain *drain = mem_alloc(sizeof(*drain));
	struct sink *decompressor = drain ? decompressor_create(&drain->sink) : NULL;
	int rc = -ENOMEM;

	if (decompressor) {
		drain->sink = (struct sink){ .reserve = drain_reserve, .commit = drain_commit };
		rc = sink_write(decompressor, *file);

		uint64_t whole = decompressor_whole_bytes(decompressor);

		/* What follows them, in whatever format, is the caller's to judge. */
		if (!rc || (whole && rc != -ECANCELED))
			rc = whole ? 0 : cut_short("gzip");
		else if (rc == -EOPNOTSUPP)
			error_store_prefix(rc,
					   "The server gave no length, so the file needs a check");
		span_take(file, whole, NULL);
	}
	decompressor_destroy(decompressor);
	mem_free(drain);
	return rc;
}

static const struct archive {
	char magic[7], name[6];
	bool (*take)(struct span *file); /* NULL: only decompressing can find its end */
} archives[] = {
	{ "070701", "cpio", take_cpio_archive },
	{ "070702", "cpio", take_cpio_archive },
	{ "\x1f\x8b", "gzip", NULL },
	{ "\x28\xb5\x2f\xfd", "zstd", take_zstd_frame },
	{ "\3757zXZ", "xz", take_xz_stream },
	{ "\x02\x21\x4c\x18", "lz4", take_lz4_blocks },
	{ "BZh", "bzip2", take_bzip2_stream },
};

/* Also if the file ends within the magic. */
static const struct archive *archive_at(struct span file)
{
	for (size_t i = 0; file.len && i < ARRAY_SIZE(archives); i++)
		if (!memcmp(file.data, archives[i].magic, MIN(file.len, strlen(archives[i].magic))))
			return &archives[i];
	return NULL;
}

/* Text has no format to wait for, unless it is the first letters of a script or of a program. */
static bool may_yet_show_format(struct span file)
{
	struct span start = text_start(file);

	if (!start.len || !memcmp(start.data, "#!ipxe", MIN(start.len, 6)) ||
	    !memcmp(file.data, "MZ", MIN(file.len, 2)))
		return file.len < SIGNATURE_WITHIN_BYTES;
	return file.len < SIGNATURE_WITHIN_BYTES && !file_is_text(file);
}

int truncation_check(struct span file)
{
	const struct image_format *format = format_of(file);
	const struct archive *archive = archive_at(file);

	if (format && (format->check || format->is_script))
		return format->check && format->check(file) == -EPIPE ? -EPIPE : 0;
	if (!archive && may_yet_show_format(file))
		return error_set(-EPIPE,
				 "The server gave no length and hung up after %zu bytes, which is "
				 "too few to show that the file is whole.",
				 file.len);
	/* An initrd is a row of archives, with zeros between them. */
	for (; archive; archive = archive_at(file)) {
		int rc = archive->take ? 0 : take_gzip_members(&file);

		if (rc)
			return rc;
		if (archive->take && !archive->take(&file))
			return cut_short(archive->name);
		while (file.len && !file.data[0])
			span_take(&file, 1, NULL);
	}
	return 0;
}
