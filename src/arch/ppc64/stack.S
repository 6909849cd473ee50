/* The stack functions of <ipxe/cpu.h>, and calls into 32-bit firmware. */
#include "frame.inc"

	.text
	.globl	cpu_stack_prepare, cpu_stack_switch, ppc64_call_32_bit

cpu_stack_prepare:
	li	%r0, 0
	stdu	%r0, -FRAME_BYTES(%r3)	/* where a debugger's backtrace ends */
	ld	%r0, 0(%r4)		/* a function's address is that of its descriptor */
	std	%r0, -176(%r3)
	std	%r2, -160(%r3)
	blr

cpu_stack_switch:
	save_registers
	std	%r1, 0(%r3)
	mr	%r1, %r4
	restore_registers
	blr

ppc64_call_32_bit:
	save_registers
	stdu	%r1, -SAVED_BYTES - FRAME_BYTES(%r1)
	mfmsr	%r0
	std	%r0, FRAME_BYTES - 8(%r1)
	mtctr	%r6
	mtmsrd	%r7
	isync
	bctrl
	clrldi	%r1, %r1, 32
	ld	%r0, FRAME_BYTES - 8(%r1)
	mtmsrd	%r0
	isync
	addi	%r1, %r1, SAVED_BYTES + FRAME_BYTES
	restore_registers
	extsw	%r3, %r3
	blr

	.section .note.GNU-stack, "", @progbits
