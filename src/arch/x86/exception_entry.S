/* One entry for each exception, 16 bytes apart. Each completes a struct x86_exception. */

/* Bit n is set if the CPU pushes an error code for vector n. */
#define HAS_ERROR_CODE 0x60227d00

	.text
	.balign	16
	.globl	x86_exception_entries
x86_exception_entries:
	.set	vector, 0
	.rept	32
	.if	((HAS_ERROR_CODE >> vector) & 1) == 0
	push	$0
	.endif
	push	$vector
	jmp	report
	.balign	16, 0xcc
	.set	vector, vector + 1
	.endr

report:
	push	%rbp
	mov	%rsp, %rdi
	and	$-16, %rsp
	cld
	call	x86_report_exception

	.section .note.GNU-stack, "", @progbits
