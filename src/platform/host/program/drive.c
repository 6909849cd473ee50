/* In place of a boot loader, reports what one would find on a remote disk, and writes to it. */
#include <stdlib.h>
#include <ipxe/console.h>
#include <ipxe/error.h>
#include <ipxe/format.h>
#include <ipxe/san.h>
#include <ipxe/sha256.h>
#include <ipxe/string.h>
#include "../host.h"

#define READ_BYTES (32 * KIB) /* about what a loader asks of a BIOS */

static int print_digest(struct san_disk *disk, const char *name, uint64_t offset, uint64_t len)
{
	static uint8_t bytes[READ_BYTES];
	uint8_t digest[SHA256_BYTES];
	struct sha256 hash;

	sha256_start(&hash);
	for (uint64_t done = 0; done < len; done += READ_BYTES) {
		size_t piece = MIN(len - done, READ_BYTES);
		int rc = san_read(disk, offset + done, bytes, piece);

		if (rc)
			return rc;
		sha256_add(&hash, span_of(bytes, piece));
	}
	sha256_finish(&hash, digest);
	console_printf("host: %s sha256 %s\n", name, hex_text(digest, sizeof(digest), 0).text);
	return 0;
}

/* Byte i is (seed + i) modulo 251, so that no two neighbouring sectors are alike. */
static int write_pattern(struct san_disk *disk, uint64_t offset, uint64_t len, uint64_t seed)
{
	uint8_t *bytes = malloc(len);

	if (!bytes)
		return error_plain(-ENOMEM);
	for (uint64_t i = 0; i < len; i++)
		bytes[i] = (seed + i) % 251;

	int rc = san_write(disk, offset, bytes, len);

	free(bytes);
	if (!rc)
		console_printf("host: wrote %lu bytes\n", len);
	return rc;
}

static bool take_value(struct span *text, uint64_t *value)
{
	return span_take_prefix(text, ",") && span_take_number(text, 10, value);
}

/* The loaders "read,OFFSET,LENGTH" and "write,OFFSET,LENGTH,SEED" do that and return. */
static int run_loader(struct san_disk *disk, const char *name)
{
	struct span text = span_of_string(name);
	bool reads = span_take_prefix(&text, "read");
	uint64_t offset, len, seed;

	if ((reads || span_take_prefix(&text, "write")) && take_value(&text, &offset) &&
	    take_value(&text, &len)) {
		if (reads)
			return print_digest(disk, "read", offset, len);
		if (take_value(&text, &seed))
			return write_pattern(disk, offset, len, seed);
	}
	return error_set(-ENOENT, "The disk has no loader %s.", name);
}

static int boot(struct san_disk *disk, const struct san_boot_options *options)
{
	if (options->filename)
		return run_loader(disk, options->filename);

	int rc = print_digest(disk, "disk", 0, disk->sectors * disk->sector_bytes)
			 ?: host_hand_over("disk's loader");

	if (rc)
		return rc;
	console_printf("host: booted\n");
	exit(EXIT_SUCCESS);
}

static int hook(struct san_disk *disk)
{
	console_printf("host: drive 0x%02x has %lu sectors of %u bytes\n", disk->drive,
		       disk->sectors, disk->sector_bytes);
	return 0;
}

static int unhook(struct san_disk *disk)
{
	console_printf("host: drive 0x%02x is gone\n", disk->drive);
	return 0;
}

static int install_table(struct span table)
{
	console_printf("host: table %.4s ", table.data);
	for (size_t i = 0; i < table.len; i++)
		console_printf("%02x", table.data[i]);
	console_printf("\n");
	return 0;
}

static void remove_tables(void)
{
}

static const struct san_platform host_drives = { .hook = hook,
						 .unhook = unhook,
						 .boot = boot,
						 .install_table = install_table,
						 .remove_tables = remove_tables };
TABLE_ENTRY(san_platforms, host_drives);
