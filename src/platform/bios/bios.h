/* What the files of the BIOS platform offer one another. */
#pragma once

#include <ipxe/ranges.h>
#include <ipxe/span.h>
#include <ipxe/table.h>

#include "real_mode.h"

#define E820_RAM 1
#define E820_RESERVED 2

#define BOOT_SECTOR_BYTES 512
#define BOOT_SIGNATURE 0xaa55 /* its last two bytes */

#define PIC_MASK_PORT 0x21
#define PIC_MASK_ALL 0xff /* the second PIC too, which hangs on the first */

struct pxe_call;

/* main.c */
extern struct handover handover;
void bios_main(const struct handover *from_loader);
/* Another program has run, so the loader and the BIOS's stack may be gone. */
void bios_forget_caller(void);
/* Stops the cards and gives up our base memory, just before control leaves for good. */
void bios_shut_down(void);
_Noreturn void bios_next_boot_device(void);

/* descriptors.c */
void descriptors_load(void);
struct descriptor_table descriptors_set_code16(uint32_t base); /* returns the GDT */

/* memory.c */
struct memory_map {
	size_t count;
	struct e820_entry entries[MAX_E820_ENTRIES];
};
extern struct memory_map bios_memory_map;
void memory_init(void);
/* The RAM from 1 MiB up to this address is kept for the kernel. */
uint64_t memory_kernel_area_end(void);
uint64_t memory_first_hole(void); /* where the RAM that runs unbroken from 1 MiB ends */
bool memory_is_ram(uint64_t start, uint64_t size);
/* Moves the free memory but `spare_bytes` to `lent`, for another program, and takes it back. */
void memory_lend(struct ranges *lent, uint64_t spare_bytes);
void memory_take_back(const struct ranges *lent);

/* paging.c. False if there is no memory for tables, or the CPU cannot reach the range. */
bool paging_map(uint64_t start, uint64_t size, bool cached);

/* console.c */
void bios_console_init(void);
void bios_console_flush(void); /* before another program gets the console */

/* screen.c. `direct` goes around the BIOS, to the video memory. */
void screen_init(bool direct);
void screen_flush_redirection(void);
void screen_release(void); /* tells the BIOS where the cursor is, before others print */
void screen_write(const char *text, size_t len);

/* keyboard.c. Stores the bytes that a terminal would send for the next key; 0 if there is none. */
#define MAX_KEY_BYTES 8
size_t keyboard_read(char *bytes);

/* power.c. Reads the disk that the BIOS knows as `drive`, and the user as `shown`. */
int bios_read_boot_sector(unsigned int drive, unsigned int shown, uint8_t *sector);

/* tables.c */
uint8_t byte_sum(const void *bytes, size_t len);
void smbios_find(void);

/* pxe/. Empty in an image without the PXE API. */
TABLE_DECLARE(pxe_calls, const struct pxe_call);

/* earlier_pxe_stack.c. Shuts down the PXE stack that loaded us. */
void pxe_unload_earlier_stack(void);
