#include "holes.h"

#define NEAR_BLOCKS 8		  /* fetching these again is quicker than another request */
#define MOST_STEP_BYTES (4 * MIB) /* between two commits, and so two signs of progress */
#define COMMIT_STEP_BYTES (128 * KIB)

/* The end of the run from `first`: of blocks that we hold, or of a hole with those near it. */
static uint64_t end_of_run(const struct receiver *stream, uint64_t first)
{
	uint64_t limit =
		MIN(stream->file.blocks, first + MOST_STEP_BYTES / stream->file.block_bytes);
	bool held = receiver_holds(stream, first);
	uint64_t end = first + 1;

	for (uint64_t block = end; block < limit && block <= end + (held ? 0 : NEAR_BLOCKS);
	     block++)
		if (receiver_holds(stream, block) == held)
			end = block + 1;
	return end;
}

static int commit_to(struct sink_window *window, uint64_t end)
{
	int rc = 0;

	while (!rc && window->committed < end)
		rc = sink_window_commit(window, MIN(end - window->committed, COMMIT_STEP_BYTES))
			     ?: task_yield();
	return rc;
}

int holes_fill(struct receiver *stream, const struct file_key *key, struct http_range range,
	       uint64_t *fetched)
{
	struct sink_window *window = &stream->window;
	struct http_file file = {};
	int rc = 0;

	range.file = &file;
	while (!rc && window->committed < key->size) {
		uint64_t first = window->committed / stream->file.block_bytes;
		uint64_t end = MIN(end_of_run(stream, first) * stream->file.block_bytes, key->size);

		if (!receiver_holds(stream, first)) {
			range.offset = window->committed;
			range.len = end - range.offset;
			range.buffer = window->start + range.offset;
			rc = http_get_range(&range);
			*fetched += range.len;
			if (!rc && (file.size != key->size || file.modified_at != key->mtime))
				rc = error_set(-EILSEQ, "The file has changed on the server.");
		}
		rc = rc ?: commit_to(window, end);
	}
	return rc;
}
