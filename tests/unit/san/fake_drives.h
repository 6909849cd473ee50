/* A platform that takes any drive and counts what it is given. A program includes this once. */
#pragma once

#include <ipxe/error.h>
#include <ipxe/san.h>

static struct {
	unsigned int hooked, booted, tables;
	bool refuses_hook, stays;
} drives;

static int fake_hook(struct san_disk *disk)
{
	(void)disk;
	if (drives.refuses_hook)
		return error_set(-EBUSY, "No drive is free.");
	drives.hooked++;
	return 0;
}

static int fake_unhook(struct san_disk *disk)
{
	(void)disk;
	drives.hooked--;
	return 0;
}

static int fake_boot(struct san_disk *disk, const struct san_boot_options *options)
{
	(void)disk, (void)options;
	drives.booted++;
	return error_set(-ENOEXEC, "Its loader came back.");
}

static int fake_install_table(struct span table)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < table.len; i++)
		sum += table.data[i];
	ASSERT(!sum && table.data[4] == table.len);
	drives.tables++;
	return 0;
}

static void fake_remove_tables(void)
{
	drives.tables = 0;
}

static bool fake_stay(void)
{
	return drives.stays;
}

static const struct san_platform fake_drives = { .hook = fake_hook,
						 .unhook = fake_unhook,
						 .boot = fake_boot,
						 .install_table = fake_install_table,
						 .remove_tables = fake_remove_tables,
						 .stay = fake_stay };
TABLE_ENTRY(san_platforms, fake_drives);
