/*
 * Reads ahead, and writes through. The lines form a ring that is filled in turn, so that a run of
 * them takes one transfer. A line remembers how far the read that brought it looked ahead, and a
 * miss just after it looks twice as far. So each of several interleaved streams has its own window.
 */
#include <ipxe/error.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include "disk.h"

#define LINES (CACHE_BYTES / CACHE_LINE_BYTES)
#define MOST_LINES_AT_ONCE (SAN_TRANSFER_BYTES / CACHE_LINE_BYTES)

struct line {
	const struct disk *disk; /* NULL: it holds nothing */
	uint64_t number;
	unsigned int window;
};

static struct {
	uint8_t *bytes;
	struct line lines[LINES];
	unsigned int next;
	/*
	 * A write that failed may still reach the target later, so these lines are never kept
	 * again. Like each write, this holds for all disks: two drives may be one disk.
	 */
	uint64_t doubtful_from, doubtful_to;
} cache;

int cache_create(void)
{
	if (!cache.bytes)
		cache.bytes = platform_pages_alloc(CACHE_BYTES, PAGE_BYTES, 4 * GIB)
				      ?: platform_pages_alloc(CACHE_BYTES, PAGE_BYTES, UINT64_MAX);
	return cache.bytes ? 0 : error_set(-ENOMEM, "There is no memory for a disk's cache.");
}

void cache_destroy(void)
{
	if (cache.bytes)
		platform_pages_free(cache.bytes, CACHE_BYTES);
	memset(&cache, 0, sizeof(cache));
}

void cache_forget(const struct disk *disk)
{
	for (struct line *line = cache.lines; line < cache.lines + LINES; line++)
		if (line->disk == disk)
			line->disk = NULL;
}

static struct line *find(const struct disk *disk, uint64_t number)
{
	for (struct line *line = cache.lines; line < cache.lines + LINES; line++)
		if (line->disk == disk && line->number == number)
			return line;
	return NULL;
}

static uint8_t *bytes_of(const struct line *line)
{
	return cache.bytes + (line - cache.lines) * CACHE_LINE_BYTES;
}

static bool is_doubtful(uint64_t number)
{
	return number >= cache.doubtful_from && number < cache.doubtful_to;
}

/* Empties the next lines of the ring for `len` bytes. */
static struct line *take_lines(size_t len)
{
	unsigned int count = DIV_ROUND_UP(len, CACHE_LINE_BYTES);

	if (cache.next + count > LINES)
		cache.next = 0;

	struct line *first = &cache.lines[cache.next];

	cache.next += count;
	memset(first, 0, count * sizeof(*first));
	return first;
}

static uint64_t medium_bytes(const struct disk *disk)
{
	return disk->medium.sectors * disk->medium.sector_bytes;
}

/* Brings the line `number` and those that are likely to follow, `needed` of them for certain. */
static int fill(struct disk *disk, uint64_t number, uint64_t needed, struct line **first)
{
	const struct line *before = find(disk, number - 1);
	unsigned int window = MIN(MAX(needed, before ? 2 * before->window : 1), MOST_LINES_AT_ONCE);
	unsigned int count = 1;

	while (count < window && !find(disk, number + count) && !is_doubtful(number + count))
		count++;

	uint64_t offset = number * CACHE_LINE_BYTES;
	size_t len = MIN(count * CACHE_LINE_BYTES, medium_bytes(disk) - offset);

	*first = take_lines(len);

	int rc = paths_transfer(disk, TRANSFER_READ, offset, bytes_of(*first), len);

	for (unsigned int i = 0; !rc && i * CACHE_LINE_BYTES < len; i++)
		(*first)[i] = (struct line){ disk, number + i, window };
	return rc;
}

/* Reads no sector but those that hold these bytes of one line, and keeps none. */
static int read_exactly(struct disk *disk, uint64_t offset, size_t len, struct line **line)
{
	uint64_t start = align_down(offset, disk->medium.sector_bytes);
	uint64_t end = align_up(offset + len, disk->medium.sector_bytes);

	*line = take_lines(len);
	return paths_transfer(disk, TRANSFER_READ, start,
			      bytes_of(*line) + start % CACHE_LINE_BYTES, end - start);
}

static int check_place(const struct san_disk *san, uint64_t offset, size_t len)
{
	uint64_t size = san->sectors * san->sector_bytes;

	if (offset <= size && len <= size - offset)
		return 0;
	return error_set(-ERANGE, "%s: The disk ends before byte %lu.", san->path->name,
			 MAX(offset, size));
}

int san_read(struct san_disk *san, uint64_t offset, void *buffer, size_t len)
{
	struct disk *disk = disk_of(san);
	int rc = check_place(san, offset, len);
	bool has_bad_sector = false;

	for (uint8_t *to = buffer; len && !rc;) {
		uint64_t number = offset / CACHE_LINE_BYTES;
		size_t skipped = offset % CACHE_LINE_BYTES,
		       piece = MIN(len, CACHE_LINE_BYTES - skipped);
		struct line *line = find(disk, number);

		if (!line && (has_bad_sector || is_doubtful(number))) {
			rc = read_exactly(disk, offset, piece, &line);
		} else if (!line) {
			rc = fill(disk, number, DIV_ROUND_UP(skipped + len, CACHE_LINE_BYTES),
				  &line);
			/* The bad sector may be one that nobody has asked for. */
			has_bad_sector = rc == -EIO;
			if (has_bad_sector)
				rc = read_exactly(disk, offset, piece, &line);
		}
		if (!rc)
			memcpy(to, bytes_of(line) + skipped, piece);
		to += piece;
		offset += piece;
		len -= piece;
	}
	return rc;
}

static int write_piece(struct disk *disk, uint64_t offset, const void *from, size_t len)
{
	uint64_t first = offset / CACHE_LINE_BYTES,
		 end = DIV_ROUND_UP(offset + len, CACHE_LINE_BYTES);
	uint8_t *copy = memcpy(bytes_of(take_lines(len)), from, len);
	int rc = paths_transfer(disk, TRANSFER_WRITE, offset, copy, len);

	for (struct line *line = cache.lines; line < cache.lines + LINES; line++)
		if (line->number >= first && line->number < end)
			line->disk = NULL;
	if (!rc)
		return 0;
	cache.doubtful_from = cache.doubtful_to ? MIN(cache.doubtful_from, first) : first;
	cache.doubtful_to = MAX(cache.doubtful_to, end);
	memset(cache.lines, 0, sizeof(cache.lines));
	return rc;
}

int san_write(struct san_disk *san, uint64_t offset, const void *buffer, size_t len)
{
	struct disk *disk = disk_of(san);
	int rc = check_place(san, offset, len);

	if (san->read_only)
		return error_set(-EPERM, "%s: The disk is read-only.", san->path->name);
	if ((offset | len) % disk->medium.sector_bytes)
		return error_set(-EINVAL, "%s: Only whole sectors can be written.",
				 san->path->name);
	for (size_t done = 0; done < len && !rc; done += SAN_TRANSFER_BYTES)
		rc = write_piece(disk, offset + done, (const uint8_t *)buffer + done,
				 MIN(len - done, SAN_TRANSFER_BYTES));
	return rc;
}
