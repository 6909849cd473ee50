/* What the files of the block layer share. */
#pragma once

#include <ipxe/san.h>

struct disk {
	struct san_disk san;
	struct san_medium medium; /* as the first connection found it; no sectors before that */
	bool is_connected;	  /* by san.path */
	bool has_failed;	  /* the last transfer ran out of retries */
};

static inline struct disk *disk_of(struct san_disk *san)
{
	return container_of(san, struct disk, san);
}

/* paths.c */

int paths_add(struct disk *disk, const char *uri);
void paths_free(struct disk *disk);

enum transfer_kind {
	TRANSFER_NOTHING, /* only connects */
	TRANSFER_READ,
	TRANSFER_WRITE,
};

/* Whole sectors of the medium, in the cache's pages. Reconnects and retries. */
int paths_transfer(struct disk *disk, enum transfer_kind kind, uint64_t offset, void *buffer,
		   size_t len);

/* cache.c. All disks share it. */

#define CACHE_BYTES (2 * SAN_TRANSFER_BYTES)
#define CACHE_LINE_BYTES (64 * KIB)

int cache_create(void); /* unless it exists */
void cache_destroy(void);
void cache_forget(const struct disk *disk);
