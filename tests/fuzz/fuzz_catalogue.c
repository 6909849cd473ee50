/* Any text as a catalogue. An entry that is found has a stream that a receiver can work with. */
#include <stdlib.h>
#include <string.h>
#include "fetch/catalogue/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct file_key key = { .size = 70000, .mtime = 1 };
	uint8_t *copy = malloc(size);
	struct catalogue_entry entry;

	ASSERT(copy);
	memcpy(copy, data, size);
	if (!catalogue_find(catalogue_to_ascii(copy, size), &key, &entry)) {
		ASSERT(!memcmp(&entry.key, &key, sizeof(key)));
		ASSERT(!entry.group || (entry.block_bytes && entry.rate_kbps && entry.port));
		ASSERT(!entry.nfs.len || span_take_prefix(&entry.nfs, "nfs://"));
	}
	free(copy);
	return 0;
}
