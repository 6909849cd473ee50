/* The part of ibboot that stays in base memory: real-mode code, its variables and its stacks. */
#pragma once

#include "handover.h"

/* Offsets in struct resident. Emulators slow down when variables share a page with code. */
#define RESIDENT_LONG_GDT 0x1000
#define RESIDENT_LONG_ENTRY 0x100a
#define RESIDENT_LONG_CR3 0x1010
#define RESIDENT_REAL_CR0 0x1014
#define RESIDENT_REAL_CR3 0x1018
#define RESIDENT_REAL_CR4 0x101c
#define RESIDENT_REAL_GDT 0x1020
#define RESIDENT_REAL_IDT 0x1026
#define RESIDENT_REAL_ENTRY 0x102c
#define RESIDENT_NEXT_INT15 0x1030
#define RESIDENT_NEXT_INT1A 0x1034
#define RESIDENT_HOOKS_ACTIVE 0x1038
#define RESIDENT_KIB_FROM_1M 0x103a
#define RESIDENT_BLOCKS_FROM_16M 0x103c
#define RESIDENT_MAP_COUNT 0x103e
#define RESIDENT_PXENV 0x1040
#define RESIDENT_MAP 0x1070
#define RESIDENT_DRIVE_CODE 0x0800
#define RESIDENT_DRIVE_STATE 0x1ad0
#define DRIVE_STATE_BYTES 0x3c0

#define E820_ENTRY_BYTES 20
#define E820_SIGNATURE 0x534d4150 /* "SMAP" */

/* Why real mode came back to us. */
#define REASON_RETURNED 0
#define REASON_PXENV_CALL 1 /* with its arguments in registers */
#define REASON_PXE_CALL 2   /* with its arguments on the stack */
#define REASON_DISK_CALL 3
#define REASON_GUEST_IDLES 4
#define REASON_LINUX_STARTS 5

#ifndef __ASSEMBLER__
#include "../../arch/x86/cpu.h"

#define MAX_E820_ENTRIES 128

struct far_pointer {
	uint16_t offset, segment;
} __attribute__((packed));

struct table_register {
	uint16_t limit;
	uint32_t base;
} __attribute__((packed));

struct e820_entry {
	uint64_t start, size;
	uint32_t type;
} __attribute__((packed));

struct resident {
	uint8_t code[PAGE_BYTES];

	struct descriptor_table long_gdt;
	struct {
		uint32_t offset;
		uint16_t selector;
	} __attribute__((packed)) long_entry;
	uint32_t long_cr3;
	/* As the last real-mode caller had them. */
	uint32_t real_cr0, real_cr3, real_cr4;
	struct table_register real_gdt, real_idt;
	struct far_pointer real_entry;

	/* While a guest runs, INT 15h reports this memory, and INT 1Ah finds `pxenv`. */
	struct far_pointer next_int15, next_int1a;
	uint16_t hooks_active, kib_from_1m, blocks_from_16m, map_count;
	uint8_t pxenv[0x30];
	struct e820_entry map[MAX_E820_ENTRIES];
	_Alignas(16) uint8_t pxe[0x60];
	uint8_t drive_state[DRIVE_STATE_BYTES]; /* san/hooks.h */
	uint8_t cached_packets[3][1472];

	uint8_t frame[1536];
	_Alignas(16) uint8_t buffer[512]; /* for the arguments of one call that we make */
	uint8_t program_stack[3 * KIB];
	uint8_t stack[4 * KIB];

	/* For the operating system. They come last, so that they can stay when the rest goes. */
	_Alignas(16) uint8_t boot_tables[2 * KIB];
	uint16_t boot_table_bytes;
};
_Static_assert(offsetof(struct resident, long_entry) == RESIDENT_LONG_ENTRY, "the offsets above");
_Static_assert(offsetof(struct resident, real_entry) == RESIDENT_REAL_ENTRY, "the offsets above");
_Static_assert(offsetof(struct resident, map) == RESIDENT_MAP, "the offsets above");
_Static_assert(offsetof(struct resident, drive_state) == RESIDENT_DRIVE_STATE, "the offsets above");

extern struct resident *resident;

/* Labels in resident.S. Pass them to resident_entry(). */
extern const uint8_t resident_code[], resident_code_end[], resident_from_long[], resident_real[];
extern const uint8_t resident_returned[], resident_pxenv_call[], resident_pxe_call[];
extern const uint8_t resident_int15[], resident_int1a[], resident_int18[], resident_to_long_mode[];
#endif
