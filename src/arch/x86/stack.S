/* The stack functions of <ipxe/cpu.h>. A stack at rest holds six registers and a return address. */
	.text
	.globl	cpu_stack_prepare, cpu_stack_switch, cpu_call_on_stack

cpu_stack_prepare:
	movq	$0, -8(%rdi)		/* where a call of the entry would have put its return address */
	mov	%rsi, -16(%rdi)
	movq	$0, -24(%rdi)		/* rbp, at which a debugger's backtrace ends */
	lea	-64(%rdi), %rax
	ret

cpu_stack_switch:
	.irp	register, rbp, rbx, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, (%rdi)
	mov	%rsi, %rsp
	.irp	register, r15, r14, r13, r12, rbx, rbp
	pop	%\register
	.endr
	ret

cpu_call_on_stack:
	push	%rbp
	mov	%rsp, %rbp
	mov	%rdi, %rsp
	call	*%rsi
	leave
	ret

	.section .note.GNU-stack, "", @progbits
