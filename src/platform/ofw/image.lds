/*
 * One piece, which starts with its own ELF header. Open Firmware reads the file to 0x4000 and lies
 * at 12 MiB or higher itself, so this place is clear of both.
 */
ENTRY(ofw_entry)
SECTIONS {
	. = 0x400000;
	image_start = .;
	.text : { KEEP(*(.header)) *(.text .text.* .sfpr) }
	.rodata : { *(.rodata .rodata.*) }
	/* Emulators slow down when a page holds both code and variables. */
	.opd ALIGN(4096) : { *(.opd) }
	/* The linker's tables follow .data. */
	.data : { *(.data .data.*) }
	/* With a byte of its own, so that the file reaches as far as its header says. */
	.got ALIGN(256) : { *(.got .toc) BYTE(0) . = ALIGN(16); }
	.bss : { bss_start = .; *(.bss .bss.* COMMON) . = ALIGN(16); }
	image_end = .;
	/DISCARD/ : { *(.note.* .eh_frame .comment) }
}
image_file_bytes = ADDR(.got) + SIZEOF(.got) - image_start;
image_memory_bytes = image_end - image_start;
ASSERT(image_memory_bytes < 0x3f0000, "the image has outgrown its place")
