/* Compressed data gives the same result in one piece as in small ones, and frees what it took. */
#include <ipxe/decompress.h>
#include <ipxe/errno.h>
#include <ipxe/memory.h>
#include "platform/host/host.h"

#define RAM_BYTES (2 * MIB)
#define MOST_PLAIN_BYTES (16 * KIB)

static struct outcome {
	uint64_t hash, len;
} outcome;
static uint8_t room[300];

static int reserve(struct sink *sink, uint8_t **start, size_t *len)
{
	(void)sink;
	*start = room;
	*len = sizeof(room);
	return 0;
}

static int commit(struct sink *sink, size_t len)
{
	(void)sink;
	for (size_t i = 0; i < len; i++)
		outcome.hash = outcome.hash * 31 + room[i];
	outcome.len += len;
	return outcome.len > MOST_PLAIN_BYTES ? -ENOSPC : 0;
}

static bool unpack(struct span rest, size_t piece_len)
{
	struct sink target = { .reserve = reserve, .commit = commit };
	struct sink *decompressor = decompressor_create(&target);
	struct span piece;
	int rc = 0;

	outcome = (struct outcome){ 0 };
	while (!rc && rest.len && span_take(&rest, MIN(rest.len, piece_len), &piece))
		rc = sink_write(decompressor, piece);
	rc = rc ?: decompressor_check_end(decompressor);
	decompressor_destroy(decompressor);
	ASSERT(!mem_bytes_in_use() && host_ram_free_bytes() == RAM_BYTES);
	return !rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool has_ram;

	if (!has_ram)
		host_ram_create(RAM_BYTES);
	has_ram = true;
	if (unpack(span_of(data, size), size)) {
		struct outcome whole = outcome;

		ASSERT(!unpack(span_of(data, size), 3) ||
		       (outcome.hash == whole.hash && outcome.len == whole.len));
	}
	return 0;
}
