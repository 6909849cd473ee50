/*
 * From real mode to the state that the Multiboot Specification asks for (0.6.96, section 3.2). It
 * runs at ENTRY_CODE_ADDRESS, with the kernel's entry in %esi and the information in %ebx.
 */
#include "entry.h"

#define AT(label) (ENTRY_CODE_ADDRESS + label - multiboot_entry_code)
#define LOADER_MAGIC 0x2badb002

	.section .rodata
	.globl	multiboot_entry_code, multiboot_entry_code_end
	.code16
multiboot_entry_code:
	lgdtl	%cs:gdt_pointer - multiboot_entry_code
	mov	%cr0, %eax
	or	$1, %al
	mov	%eax, %cr0
	ljmpl	$flat_code - gdt, $AT(protected)
	.code32
protected:
	mov	$flat_data - gdt, %ax
	.irp	segment, ds, es, fs, gs, ss
	mov	%ax, %\segment
	.endr
	mov	$INFORMATION_ADDRESS, %esp
	mov	$LOADER_MAGIC, %eax
	jmp	*%esi

gdt:	.quad	0
flat_code:
	.quad	0x00cf9b000000ffff
flat_data:
	.quad	0x00cf93000000ffff
gdt_pointer:
	.word	gdt_pointer - gdt - 1
	.long	AT(gdt)
multiboot_entry_code_end:

	.section .note.GNU-stack, "", @progbits
