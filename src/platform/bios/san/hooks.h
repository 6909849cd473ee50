/* What hooks.S and the C code agree on. */
#pragma once

#include "../resident.h"

/* Offsets in struct resident. */
#define DRIVES_ROUTES RESIDENT_DRIVE_STATE
#define DRIVES_NEXT_INT13 (RESIDENT_DRIVE_STATE + 0x100)
#define DRIVES_NEXT_INT15 (RESIDENT_DRIVE_STATE + 0x104)
#define DRIVES_NEXT_INT16 (RESIDENT_DRIVE_STATE + 0x108)
#define DRIVES_TO_LONG_MODE (RESIDENT_DRIVE_STATE + 0x114)
#define DRIVES_RETURNED (RESIDENT_DRIVE_STATE + 0x116)
#define DRIVES_BASE_MEMORY_KIB (RESIDENT_DRIVE_STATE + 0x118)
#define DRIVES_REASON (RESIDENT_DRIVE_STATE + 0x11a)
#define DRIVES_CALLER_STACK (RESIDENT_DRIVE_STATE + 0x11c)
#define DRIVES_LAST_TICK (RESIDENT_DRIVE_STATE + 0x122)
#define DRIVES_SCRATCH (RESIDENT_DRIVE_STATE + 0x124)
#define DRIVES_STACK_TOP (RESIDENT_DRIVE_STATE + DRIVE_STATE_BYTES)

/* Where INT 13h sends a drive number. Any other value is the BIOS's own number of a hard disk. */
#define ROUTE_UNTOUCHED 0
#define ROUTE_REMOTE 1

#define BDA_DISK_COUNT 0x475

#ifndef __ASSEMBLER__
struct drive_state {
	uint8_t routes[256];
	struct far_pointer next_int13, next_int15, next_int16, next_int18, next_int19;
	uint16_t to_long_mode, returned; /* offsets of labels in resident.S */
	uint16_t base_memory_kib;	 /* as the guest got it */
	/* The rest is hooks.S's own: a few variables, and a stack. */
};
_Static_assert(offsetof(struct drive_state, base_memory_kib) ==
		       DRIVES_BASE_MEMORY_KIB - RESIDENT_DRIVE_STATE,
	       "the offsets above");

extern const uint8_t drive_code[], drive_code_end[];
extern const uint8_t drive_int13[], drive_int15[], drive_int16[], drive_int18[];
#endif
