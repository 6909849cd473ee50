/* Four segments, none both writable and executable. The first page is left for the PE header. */
ENTRY(efi_main)

PHDRS {
	text PT_LOAD FLAGS(5);
	rodata PT_LOAD FLAGS(4);
	sbat PT_LOAD FLAGS(4);
	data PT_LOAD FLAGS(6);
	dropped PT_LOAD FLAGS(0);
}

SECTIONS {
	.text 0x1000 : {
		x86_image_start = . - 0x1000;
		*(.text .text.*)
	} :text

	/* The firmware relocates an image before it protects it. */
	.rodata ALIGN(0x1000) : {
		*(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt)
	} :rodata

	.sbat ALIGN(0x1000) : { KEEP(*(.sbat)) } :sbat

	/* The linker puts the table_ sections after this one. */
	.data ALIGN(0x1000) : { *(.data .data.*) } :data
	.bss : { *(.bss .bss.* COMMON) } :data

	/* For the packer, which leaves out a segment without permissions. */
	.rela.dyn ALIGN(0x1000) : { *(.rela.*) } :dropped
	.dynamic : { *(.dynamic) } :dropped

	/DISCARD/ : { *(.dynsym .dynstr .hash .gnu.hash .eh_frame .note.* .comment .interp) }
}
