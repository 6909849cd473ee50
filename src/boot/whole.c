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

/* A stream ends with its flags, as in the header, and "YZ". Zeros may follow. */
static bool xz_has_footer(struct span file)
{
	while (file.len && !file.data[file.len - 1])
		file.len--;
	return file.len >= 32 && !memcmp(file.data + file.len - 4, file.data + 6, 2) &&
	       !memcmp(file.data + file.len - 2, "YZ", 2);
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

static int check_gzip(struct span file)
{
	struct drain *drain = mem_alloc(sizeof(*drain));
	struct sink *inflater = drain ? inflater_create(&drain->sink) : NULL;
	int rc = -ENOMEM;

	if (inflater) {
		drain->sink = (struct sink){ .reserve = drain_reserve, .commit = drain_commit };
		rc = sink_write(inflater, file);
		if (!rc && inflater_check_end(inflater))
			rc = cut_short("gzip");
	}
	inflater_destroy(inflater);
	mem_free(drain);
	/* An initrd may go on in another format, of which this can say nothing. */
	return rc == -EILSEQ ? 0 : rc;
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
			return xz_has_footer(file) ? 0 : cut_short("xz");
		} else {
			return starts_with(file, "\x1f\x8b") ? check_gzip(file) : 0;
		}
		while (file.len && !file.data[0])
			span_take(&file, 1, NULL);
	}
}
