/*
 * The file's headers and the first instructions. Open Firmware on POWER is a 32-bit program, and
 * older versions load only 32-bit big-endian ELF files, so the 64-bit code travels in one.
 */
#include <ipxe/stamp.h>

#include "../../arch/ppc64/frame.inc"

#define PT_LOAD 1
#define PT_NOTE 4
#define NO_WISH -1
#define MSR_INTERRUPTS 0x8000

	.section .header, "ax"
header:
	.ascii	"\177ELF\1\2\1"
	.balign	16, 0
	.short	2, 20			/* an executable for PowerPC */
	.long	1, ofw_entry, rows - header, 0, 0
	.short	rows - header, 32, 3, 0, 0, 0

	/* Type, offset, two addresses, the sizes in the file and in memory, flags, alignment. */
rows:	.long	PT_LOAD, 0, header, header, image_file_bytes, image_memory_bytes, 7, 4096
	.long	PT_NOTE, chrp_note - header, 0, 0, rpa_note - chrp_note, 0, 4, 4
	.long	PT_NOTE, rpa_note - header, 0, 0, notes_end - rpa_note, 0, 4, 4

	.macro	note name, type, words:vararg
	.long	2f - 1f, 4f - 3f, \type
1:	.asciz	"\name"
2:	.balign	4, 0
3:	.long	\words
4:
	.endm

	/* Real mode, please. Then the firmware's real and virtual base and size, and the load base. */
chrp_note:
	note	"PowerPC", 0x1275, -1, NO_WISH, NO_WISH, NO_WISH, NO_WISH, 0x4000
	/*
	 * The last word leaves the partition as it is, for the kernel to negotiate. Some firmware reads
	 * the others anyway, so they are what Linux states; the fifth allows shared processors.
	 */
rpa_note:
	note	"IBM,RPA-Client-Config", 0x12759999, 0, 64, 0, 40, 1, NO_WISH, 0, 1
notes_end:

	/* In 32-bit mode, with the client interface in r5. */
	.globl	ofw_entry
ofw_entry:
	clrldi	%r3, %r5, 32
	mfmsr	%r4
	li	%r5, -1
	rldicr	%r5, %r5, 0, 0		/* 64-bit mode */
	or	%r5, %r5, %r4
	ori	%r5, %r5, MSR_INTERRUPTS
	xori	%r5, %r5, MSR_INTERRUPTS
	mtmsrd	%r5
	isync
	load_address %r5, bss_start
	load_address %r6, image_end
	li	%r0, 0
1:	std	%r0, 0(%r5)
	addi	%r5, %r5, 8
	cmpld	%r5, %r6
	blt	1b
	enter_c	ofw_main, stack_top

	.section .rodata.stamp, "a"
	.globl	ofw_stamp_slot, ofw_stamp_slot_end
ofw_stamp_slot:
	stamp_slot 32768
ofw_stamp_slot_end:

	.bss
	.balign	16
	.skip	131072
stack_top:

	.section .note.GNU-stack, "", @progbits
