/* void core_entry(const struct handover *), which the loader calls in long mode. */

#define ROOT_STACK_BYTES 0x20000

	.section .text.entry, "ax"
	.globl	core_entry
core_entry:
	push	%rbp
	mov	%rsp, %rbp
	mov	%rdi, %r8

	lea	bss_start(%rip), %rdi
	lea	bss_end(%rip), %rcx
	sub	%rdi, %rcx
	shr	$3, %rcx
	xor	%eax, %eax
	rep stosq

	/*
	 * ELF's packed relocations: an even entry is the offset of a pointer, and an odd one a bitmap
	 * of the 63 words that come next.
	 */
	lea	x86_image_start(%rip), %rdx
	lea	relocations_start(%rip), %rsi
	lea	relocations_end(%rip), %r9
next_entry:
	cmp	%r9, %rsi
	jae	relocated
	lodsq
	test	$1, %al
	jnz	bitmap
	lea	8(%rdx, %rax), %rdi
	add	%rdx, -8(%rdi)
	jmp	next_entry
bitmap:
	shr	%rax
	mov	$63, %ecx
1:	shr	%rax
	jnc	2f
	add	%rdx, (%rdi)
2:	add	$8, %rdi
	loop	1b
	jmp	next_entry

relocated:
	lea	root_stack_top(%rip), %rsp
	mov	%r8, %rdi
	call	bios_main
	leave
	ret

	.text
	.globl	ignore_interrupt
ignore_interrupt:
	iretq

	.bss
	.balign	4096
	.globl	root_stack_guard
root_stack_guard:
	.skip	4096 + ROOT_STACK_BYTES
root_stack_top:

	.section .note.GNU-stack, "", @progbits
