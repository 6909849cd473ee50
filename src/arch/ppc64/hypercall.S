/* Calls to the hypervisor. It keeps r1, r2 and r13 to r31, as a function would. */
#include "frame.inc"

	.text
	.globl	ppc64_hypercall, ppc64_common_gate, ppc64_adapter_gate

ppc64_hypercall:
	mflr	%r0
	std	%r0, -8(%r1)
	std	%r4, -16(%r1)
	mtctr	%r5
	.irp	n, 12, 11, 10, 9, 8, 7, 6, 5, 4
	ld	\n, 8 * (\n - 4)(%r4)
	.endr
	li	%r0, 0
	sync
	bctrl
	mr	%r0, %r3
	ld	%r3, -16(%r1)
	.irp	n, 4, 5, 6, 7, 8, 9, 10, 11, 12
	std	\n, 8 * (\n - 4)(%r3)
	.endr
	mr	%r3, %r0
	ld	%r0, -8(%r1)
	mtlr	%r0
	blr

	.balign	8
	nop				/* so that only the other gate can start a page */
ppc64_common_gate:
	sc	1
	blr

/* A page to itself, so that a debugger can stop at an adapter's calls and slow down nothing else. */
	.section .text.adapter_gate, "ax"
	.balign	4096
ppc64_adapter_gate:
	sc	1
	blr
	.balign	4096

	.section .note.GNU-stack, "", @progbits
