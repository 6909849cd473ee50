/* A flat image whose offset 0 is that of its real-mode code segment. */
SECTIONS {
	. = 0;
	.prefix : { KEEP(*(.prefix)) }
	.text : { *(.text16) *(.text .text.* .rodata .rodata.*) }
	.payload ALIGN(512) : { payload_start = .; KEEP(*(.payload)) payload_end = .; }
	.data : { *(.data .data.* .bss .bss.* .got .got.*) }
	/DISCARD/ : { *(.note.* .eh_frame .comment .debug*) }
}
payload_bytes = ABSOLUTE(payload_end - payload_start);
payload_paragraphs = payload_bytes / 16;
image_paragraphs = ABSOLUTE(payload_end) / 16;
loader_paragraphs = ABSOLUTE(payload_start) / 16;
loader_sectors = ABSOLUTE(payload_start) / 512;
ASSERT(SIZEOF(.data) == 0, "the loader may run from ROM, so it can have no variables")
