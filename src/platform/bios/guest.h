/*
 * A guest is a program that runs while we stay resident, with the cards running: a PXE program, or
 * the loader of a disk. It gets the memory that we do not use, and calls us through hooks.
 */
#pragma once

#include "bios.h"

/* Hands over the console, and all free memory but `spare_bytes`. guest_end takes them back. */
void guest_begin(uint64_t spare_bytes);
void guest_end(void);

/* Hooks INT 15h, which hides our memory, and what the remote drives need. */
void guest_install_hooks(void);
/* One more, unless it is in place. `next`, in *resident, gets what the vector held. */
void guest_hook(uint8_t vector, struct far_pointer handler, struct far_pointer *next);
/* False if a later hook still leads to one of ours, which from now on only passes calls on. */
bool guest_remove_hooks(void);

/* guest_map.c */
void guest_map_prepare(const struct ranges *lent);
/* NULL unless the guest may name these bytes as a buffer. */
void *guest_memory(uint64_t address, uint64_t size);

/* san/. Only `remove_hooks` is called unless a drive is hooked, as shutdown_keeps_cards says. */
struct guest_drives {
	void (*install_hooks)(void);
	void (*remove_hooks)(void);
	void (*serve)(struct real_frame *caller);
	int (*boot_local_disk)(unsigned int drive); /* returns only with a failure */
	void (*serve_next_device)(void);	    /* does not return */
};
TABLE_DECLARE(guest_drives, const struct guest_drives);
