/*
 * What the loader and the core agree on. Assembly includes this too.
 *
 * Every BIOS image is a prefix for its format, the loader, and the payload: the stamp slot, then
 * the packed core. The loader finds a region of RAM, enters long mode and unpacks the core there.
 */
#pragma once

#define REGION_BYTES 0x200000
#define REGION_CORE_BYTES 0x180000 /* the core comes first; the rest is the loader's */
#define REGION_PAGE_TABLES REGION_CORE_BYTES
#define REGION_STACK_TOP (REGION_PAGE_TABLES + 0x10000)
#define REGION_DECODER_STATE REGION_STACK_TOP
#define REGION_STAMP (REGION_DECODER_STATE + 0x10000)
#define REGION_ROM_COPY (REGION_STAMP + 0x10000)

/* In a ROM, util/pack/rom.py cuts the payload into images that each start with a header. */
#define ROM_IMAGE_BYTES (255 * 512)
#define ROM_IMAGE_HEADER_BYTES 56

#define MAX_CMDLINE_BYTES 2048

#define ORIGIN_ROM 1
#define ORIGIN_LKRN 2
#define ORIGIN_PXE 3

#define HANDOVER_ORIGIN 0
#define HANDOVER_PAYLOAD 4
#define HANDOVER_PAYLOAD_BYTES 8
#define HANDOVER_INITRD 12
#define HANDOVER_INITRD_BYTES 16
#define HANDOVER_CMDLINE 20
#define HANDOVER_PCI_LOCATION 24
#define HANDOVER_PXENV 28
#define HANDOVER_REGION 32
#define HANDOVER_STAMP_BYTES 36
#define HANDOVER_BYTES 40

/* Both GDTs start like this. Data has a 4 GiB limit but a 16-bit stack pointer, for real mode. */
#define SELECTOR_CODE64 0x08
#define SELECTOR_DATA 0x10
#define SELECTOR_CODE16 0x18
#define DESCRIPTOR_CODE64_HIGH 0x00af9b00
#define DESCRIPTOR_DATA_HIGH 0x008f9300
#define DESCRIPTOR_CODE16_HIGH 0x00009b00
#define DESCRIPTOR_LOW 0x0000ffff

#define CR0_PE 0x00000001
#define CR0_NO_FPU 0x0000000c /* EM and TS */
#define CR0_PG 0x80000000
#define CR4_PAE_AND_SSE 0x620
#define MSR_EFER 0xc0000080
#define EFER_LME 0x100

#ifndef __ASSEMBLER__
#include <ipxe/base.h>

/* All addresses are physical. Members that do not apply to the origin are zero. */
struct handover {
	uint32_t origin;
	uint32_t payload, payload_bytes; /* from a ROM, with its images' headers */
	uint32_t initrd, initrd_bytes, cmdline;
	uint32_t pci_location;
	uint32_t pxenv; /* the PXENV+ structure of the stack that loaded us */
	uint32_t region;
	uint32_t stamp_bytes; /* the loader copies the slot to REGION_STAMP */
};
_Static_assert(offsetof(struct handover, region) == HANDOVER_REGION, "the offsets above");
_Static_assert(sizeof(struct handover) == HANDOVER_BYTES, "the offsets above");

/* Hides the number from the compiler, which takes small addresses for null pointers. */
static inline void *physical(uint64_t address)
{
	void *pointer;

	__asm__("" : "=r"(pointer) : "0"(address));
	return pointer;
}
#endif
