/*
 * Remote disks. A transport reaches a disk, the block layer caches it and reconnects, and the
 * platform shows it to boot loaders as a drive.
 *
 * Every call here is for tasks, and may wait. Nothing runs in the background: between two calls
 * no command is in flight, so the machine may be handed over at any such moment.
 */
#pragma once

#include <ipxe/list.h>
#include <ipxe/span.h>
#include <ipxe/table.h>
#include <ipxe/time.h>

#define SAN_TRANSFER_BYTES (2 * MIB) /* the most that a transport is asked for at once */
#define SAN_IDENTITY_BYTES 32
#define SAN_CD_SECTOR_BYTES 2048
#define SAN_CD_MARK_OFFSET (16UL * SAN_CD_SECTOR_BYTES)
#define SAN_CD_MARK_BYTES 6

bool san_is_cd_mark(const uint8_t *bytes); /* from that place of a disk */

/* Transports */

struct san_medium {
	uint64_t sectors;
	uint32_t sector_bytes; /* the block layer refuses all but 512, 1,024, 2,048 and 4,096 */
	bool read_only;
	/* Equal for one disk, by whichever path: a SHA-256 of its serial number, say. Or zeroes. */
	uint8_t identity[SAN_IDENTITY_BYTES];
};

/* One URI of a disk. A transport puts it first in a structure of its own. */
struct san_path {
	char *name; /* for messages, so with no secret. From the heap; the block layer frees it */

	/* The block layer's. */
	const struct san_transport *transport;
	struct list link;
};

/*
 * A failure stores a sentence; the block layer puts the path's name before it. After any failure it
 * calls `disconnect`. It then connects again, by each path in turn, if the code is one that may
 * pass: EAGAIN, ECONNREFUSED, ECONNRESET, EHOSTUNREACH, ENETDOWN, ENETUNREACH, ENOLINK, ENOTCONN,
 * EPIPE or ETIMEDOUT. So a transport never retries, and gives other codes for what is final, such
 * as EACCES for a refused login, ENOENT for a missing LUN and EIO for a bad sector. EILSEQ says
 * that the disk's content has changed, and ends its use by every path.
 *
 * The card may be stopped and started again between two calls.
 */
struct san_transport {
	const char *scheme; /* "iscsi". The folder's feature file has "offers: disk:iscsi" */
	size_t path_bytes;  /* of the transport's structure, which the block layer allocates zeroed
			     */

	/* Sets path->name. Does no I/O. `uri` is whole, and stays valid as long as the path. */
	int (*parse)(struct san_path *path, const char *uri);
	/* Optional. Frees what parse, even one that failed, and the other calls have left. */
	void (*release)(struct san_path *path);

	/* Logs in, and fills in the zeroed `medium`. */
	int (*connect)(struct san_path *path, struct san_medium *medium, deadline_t deadline);
	/* Also after a connect that failed. Afterwards the target can reach no memory of ours. */
	void (*disconnect)(struct san_path *path);

	/*
	 * All of `count` sectors or a failure; a transport splits what is too long for one command.
	 * The buffer is in the block layer's own pages, and is aligned to a sector.
	 * A write returns once the target has reported success. The last two are NULL for a
	 * transport that only reads.
	 */
	int (*read)(struct san_path *path, uint64_t sector, uint32_t count, void *buffer,
		    deadline_t deadline);
	int (*write)(struct san_path *path, uint64_t sector, uint32_t count, const void *buffer,
		     deadline_t deadline);
	int (*flush)(struct san_path *path, deadline_t deadline); /* follows each write */
};
TABLE_DECLARE(san_transports, const struct san_transport);

/* Disks */

struct san_disk {
	struct list link;   /* in san_disks, in the order of hooking */
	unsigned int drive; /* as a BIOS numbers them */
	bool is_described;  /* it belongs in the ACPI tables */
	bool gives_way;	    /* autoboot hooked it, and the boot file may want its number */
	struct list paths;
	struct san_path *path; /* the one that is connected, or was last */

	/* As boot loaders see it. A disk that holds ISO 9660 is a CD, with a CD's sectors. */
	uint64_t sectors;
	uint32_t sector_bytes;
	bool is_cd, read_only;

	void *platform_data;
};
extern struct list san_disks;

struct san_disk *san_find(unsigned int drive); /* or NULL */

/*
 * Each has reconnected and retried before it fails. Places are in bytes: a read may have any, and
 * a write covers whole sectors. -ERANGE beyond the end, and -EPERM for a disk that is read-only.
 * A write has been flushed at the target when it returns.
 */
int san_read(struct san_disk *san, uint64_t offset, void *buffer, size_t len);
int san_write(struct san_disk *san, uint64_t offset, const void *buffer, size_t len);

/* ACPI tables */

/*
 * Takes a table of which only the signature and the revision are filled in of the header. This
 * completes the header and has the platform copy the table. The caller then frees it.
 */
int san_install_table(uint8_t *table, size_t len);

/*
 * One for each kind of table. It walks san_disks for the paths of its transport on disks that are
 * described, and calls san_install_table for as many tables as they need, which may be none.
 * A path other than disk->path may never have been connected.
 */
struct san_describer {
	int (*describe)(void);
};
TABLE_DECLARE(san_describers, const struct san_describer);

/* Platforms */

/* Which file system to boot, for firmware that starts files. Each may be NULL. */
struct san_boot_options {
	const char *filename; /* of the loader */
	const char *extra;    /* another file that must be there */
	const char *label;
	const uint8_t *uuid; /* the partition's GUID: 16 bytes, in the order in which they print */
};

/*
 * An image has at most one. While a drive is hooked, shutdown_keeps_cards (shutdown.h) is set.
 *
 * The cards then run on under boot loaders, and under a local disk's too. The platform must stop
 * them, or keep all that they can write out of the operating system's memory map. A kernel that
 * ibboot starts itself finds the cards stopped, and the tables in place.
 */
struct san_platform {
	/* The disk is open and in san_disks. May change disk->drive, as for 0xff, "the next free".
	 */
	int (*hook)(struct san_disk *disk);
	/* Fails, and leaves the drive hooked, if something else has come to depend on it. */
	int (*unhook)(struct san_disk *disk);
	/* Returns only with a failure. shutdown_prepare has run, and the drive stays hooked. */
	int (*boot)(struct san_disk *disk, const struct san_boot_options *options);

	/* Optional. Takes the place of platform_boot_disk, for firmware that can heed the options.
	 */
	int (*boot_local)(unsigned int drive, const struct san_boot_options *options);

	/* Whenever a described disk comes or goes, all tables are removed and installed anew. */
	int (*install_table)(struct span table);
	void (*remove_tables)(void);

	/*
	 * Optional. ibboot_main is about to return with drives hooked. True if the platform will go
	 * on serving them, for the next boot device. Otherwise they are unhooked, and the cards
	 * stop.
	 */
	bool (*stay)(void);
};
TABLE_DECLARE(san_platforms, const struct san_platform);

/* For the commands and autoboot */

/* Whether a transport of this image takes the URI. If not, a sentence says why. */
int san_check_scheme(const char *uri);
const struct san_platform *san_platform(void); /* NULL if the image has none */
unsigned int san_default_drive(void);
/* `uris` are alternative paths to one disk, and end with NULL. *drive may be changed. */
int san_hook(unsigned int *drive, char *const *uris, bool describe);
int san_unhook(struct san_disk *san);
int san_publish_tables(void); /* of all described disks, with the ports' present addresses */
/* Returns 0 only under skip-san-boot. */
int san_boot(struct san_disk *san, const struct san_boot_options *options);
/* After a boot that came back with `rc`, which it returns. Unhooks, unless keep-san is set. */
int san_finish(unsigned int drive, int rc);
