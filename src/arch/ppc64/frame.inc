/*
 * The registers that a function must keep, by the 64-bit ELF ABI, version 1. They go below the
 * stack pointer, which is safe since we take no interrupts. Both macros spoil r0.
 */
#define FRAME_BYTES 112 /* the least */
#define SAVED_BYTES 176

	.macro	save_registers
	.irp	n, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	std	\n, 8 * (\n - 32)(%r1)
	.endr
	std	%r2, -160(%r1)
	mfcr	%r0
	std	%r0, -168(%r1)
	mflr	%r0
	std	%r0, -176(%r1)
	.endm

	.macro	restore_registers
	.irp	n, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	ld	\n, 8 * (\n - 32)(%r1)
	.endr
	ld	%r2, -160(%r1)
	ld	%r0, -168(%r1)
	mtcr	%r0
	ld	%r0, -176(%r1)
	mtlr	%r0
	.endm

	/* The image lies below 2 GiB. */
	.macro	load_address register, symbol
	lis	\register, \symbol@ha
	addi	\register, \register, \symbol@l
	.endm

	/* Goes on in C, on an empty stack. The function never returns. */
	.macro	enter_c function, stack_top
	load_address %r2, .TOC.
	load_address %r1, \stack_top
	li	%r0, 0
	stdu	%r0, -FRAME_BYTES(%r1)
	bl	\function
	nop
	.endm
