/* Serving the remote drives while a guest runs. */
#include <ipxe/device.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
#include <ipxe/task.h>

#include "drive.h"
#include "hooks.h"

/* Enough to connect again while the old connection's buffers are not yet free. */
#define SPARE_BYTES (4 * MIB)
#define VECTOR_TABLE_BYTES KIB

static uint8_t local_disks, all_disks;
static bool has_hooks;

static struct drive_state *state(void)
{
	return (struct drive_state *)resident->drive_state;
}

static uint8_t *bios_disk_count(void)
{
	return physical(BDA_DISK_COUNT);
}

unsigned int drives_local_disks(void)
{
	return *bios_disk_count();
}

static void hook(uint8_t vector, const uint8_t *label, struct far_pointer *next)
{
	guest_hook(vector,
		   resident_pointer(resident->code + RESIDENT_DRIVE_CODE + (label - drive_code)),
		   next);
}

static void install_hooks(void)
{
	memcpy(resident->code + RESIDENT_DRIVE_CODE, drive_code, drive_code_end - drive_code);
	state()->to_long_mode = resident_entry(resident_to_long_mode).offset;
	state()->returned = resident_entry(resident_returned).offset;
	state()->base_memory_kib = base_memory_end() / KIB;
	local_disks = *bios_disk_count();
	*bios_disk_count() = all_disks = drives_route(state()->routes, local_disks);
	has_hooks = true;
	hook(0x13, drive_int13, &state()->next_int13);
	hook(0x15, drive_int15, &state()->next_int15);
	hook(0x16, drive_int16, &state()->next_int16);
}

static void remove_hooks(void)
{
	if (has_hooks)
		*bios_disk_count() = local_disks;
	has_hooks = false;
	memset(state()->routes, ROUTE_UNTOUCHED, sizeof(state()->routes));
}

/* Without the number of one, the first CD. */
static struct drive *drive_for(uint8_t number)
{
	struct san_disk *found = san_find(number);

	list_for_each(struct san_disk, disk, &san_disks, link)
		if (!found && disk->is_cd)
			found = disk;
	ASSERT(found);
	return found->platform_data;
}

/* Linux is loaded and needs no BIOS disk. It has yet to ask for the memory map, so it gets all. */
static void make_way_for_linux(void)
{
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	device_remove_all();
	bios_console_flush();
	if (guest_remove_hooks())
		resident_release();
}

void drives_serve(struct real_frame *caller)
{
	if (caller->reason == REASON_DISK_CALL) {
		/* A BIOS may count its disks anew on the way to its next boot device. */
		*bios_disk_count() = MAX(*bios_disk_count(), all_disks);
		int13_serve(drive_for(caller->dl), caller, *bios_disk_count());
	} else if (caller->reason == REASON_GUEST_IDLES) {
		tasks_run();
	} else if (caller->reason == REASON_LINUX_STARTS) {
		make_way_for_linux();
	}
}

void drives_run_loader(struct far_pointer entry, unsigned int drive)
{
	struct real_frame frame = { .dx = drive, .flags = FLAG_INTERRUPTS, .next = entry };
	uint32_t base_memory = base_memory_end();
	uint8_t vectors[VECTOR_TABLE_BYTES];

	guest_begin(SPARE_BYTES);
	guest_install_hooks();
	hook(0x18, drive_int18, &state()->next_int18);
	hook(0x19, drive_int18, &state()->next_int19);
	memcpy(vectors, physical(0), sizeof(vectors));

	real_mode_run(&frame,
		      resident_pointer(resident->program_stack + sizeof(resident->program_stack)),
		      NULL, 0, drives_serve);

	/* The loader's own hooks lead into memory that is about to be used again. */
	memcpy(physical(0), vectors, sizeof(vectors));
	set_base_memory_end(base_memory);
	guest_remove_hooks();
	guest_end();
}

static void serve_next_device(void)
{
	struct real_frame frame = { .flags = FLAG_INTERRUPTS,
				    .next = resident_entry(resident_int18) };

	guest_begin(SPARE_BYTES);
	guest_install_hooks();
	for (;;)
		real_mode_run(&frame, PARTING_STACK, NULL, 0, drives_serve);
}

static const struct guest_drives service = { install_hooks, remove_hooks, drives_serve,
					     drives_boot_local, serve_next_device };
TABLE_ENTRY(guest_drives, service);
