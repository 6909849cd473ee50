/* Finds out from its format whether a file of unknown length has been cut short. */
#include <ipxe/bzimage.h>
#include <ipxe/endian.h>
#include <ipxe/inflate.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include "content.h"
#include "cpio.h"

static int cut_short(const char *kind)
{
	return error_set(-EPIPE, "The file ended short: its %s data is incomplete.", kind);
}

static bool starts_with(struct span file, const char *magic)
{
	return span_take_prefix(&file, magic);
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
	struct sink *inflater = drain ? inflater_create(&drain->sink) : NULL;
	int rc = -ENOMEM;

	if (inflater) {
		drain->sink = (struct sink){ .reserve = drain_reserve, .commit = drain_commit };
		rc = sink_write(inflater, *file);
		/* What follows them, in whatever format, is the caller's to judge. */
		if (!rc || rc == -EILSEQ)
			rc = inflater_whole_bytes(inflater) ? 0 : cut_short("gzip");
		span_take(file, inflater_whole_bytes(inflater), NULL);
	}
	inflater_destroy(inflater);
	mem_free(drain);
	return rc;
}

int content_check_whole(struct span file)
{
	struct bzimage kernel;

	if (bzimage_has_signature(file))
		return bzimage_parse(file, &kernel) == -EPIPE ? -EPIPE : 0;
	/* An initrd is a row of archives, with zeros between them. */
	for (;;) {
		if (starts_with(file, "07070") && !starts_with(file, "070707")) {
			if (!take_cpio_archive(&file))
				return cut_short("cpio");
		} else if (starts_with(file, "\x28\xb5\x2f\xfd")) {
			if (!take_zstd_frame(&file))
				return cut_short("zstd");
		} else if (starts_with(file, "\xfd"
					     "7zXZ")) {
			if (!take_xz_stream(&file))
				return cut_short("xz");
		} else if (starts_with(file, "\x1f\x8b")) {
			int rc = take_gzip_members(&file);

			if (rc)
				return rc;
		} else {
			return 0;
		}
		while (file.len && !file.data[0])
			span_take(&file, 1, NULL);
	}
}
