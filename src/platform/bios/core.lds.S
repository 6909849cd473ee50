/* The core: position-independent, entered at its first byte. The linker's tables follow .data. */
#include "handover.h"

ENTRY(core_entry)
SECTIONS {
	. = 0;
	x86_image_start = .;
	.text : { KEEP(*(.text.entry)) *(.text .text.*) }
	.rodata : { *(.rodata .rodata.*) }
	.relr.dyn : { relocations_start = .; *(.relr.dyn) relocations_end = .; }
	.rela.dyn : { *(.rela.*) }
	.dynamic : { *(.dynamic) }
	/* Emulators slow down when a page holds both code and variables. */
	.data ALIGN(4096) : { *(.got .got.* .data .data.*) }
	.bss ALIGN(16) : { bss_start = .; *(.bss .bss.* COMMON) . = ALIGN(8); bss_end = .; }
	/DISCARD/ : { *(.note.* .eh_frame .comment .interp .dynsym .dynstr .hash .gnu.hash) }
}
ASSERT(SIZEOF(.rela.dyn) == 0, "core_entry applies only packed relative relocations")
ASSERT(bss_end <= REGION_CORE_BYTES, "the core has outgrown its region")
