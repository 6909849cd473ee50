/* A borrowed vector leads here, with the link register just behind the stub. Nothing returns. */
#include "frame.inc"

	.text
	.globl	ppc64_exception_stub

ppc64_exception_stub:
	mflr	%r4
	bla	entry

entry:
	mflr	%r3
	addi	%r3, %r3, -8
	mfsrr0	%r5
	mfdar	%r6
	mr	%r7, %r1
	enter_c	ppc64_report_exception, stack_top

	.bss
	.balign	16
	.skip	32768
stack_top:

	.section .note.GNU-stack, "", @progbits
