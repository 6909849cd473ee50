/* Takes the CPU from real mode to unpack_and_run() and back. May run from read-only memory. */
#include "../modes.inc"
#include "loader.inc"

#define SMAP 0x534d4150
#define E820_RAM 1
#define MAX_E820_CALLS 1024
#define LOWEST_REGION 0x200000
#define PAGE_PRESENT_WRITABLE 0x63 /* accessed and dirty, too */
#define PAGE_LARGE 0x80

	.section .text16, "ax"
	.code16

/* Prints the string at %cs:%si. Keeps all registers. */
	.globl	print
print:
	pusha
1:	cs lodsb
	test	%al, %al
	jz	2f
	mov	$0x0e, %ah
	mov	$0x0007, %bx
	int	$0x10
	jmp	1b
2:	popa
	ret

/* Lowers the end %edi of a region until that misses the block whose address and size are at %si. */
avoid_block:
	mov	%ss:(%si), %eax
	cmp	%eax, %edi
	jbe	1f
	add	%ss:4(%si), %eax
	lea	-REGION_BYTES(%edi), %ecx
	cmp	%eax, %ecx
	jae	1f
	mov	%ss:(%si), %edi
	and	$~0xfff, %di
1:	ret

/* Takes the top of the E820 entry at %ss:%di for the region, if that is the highest place yet. */
consider_entry:
	pushal
	cmpl	$E820_RAM, %ss:16(%di)
	jne	3f
	cmpl	$0, %ss:4(%di)
	jne	3f
	mov	%ss:(%di), %ebx
	mov	%ss:12(%di), %eax
	mov	%ss:8(%di), %edi
	add	%ebx, %edi
	adc	$0, %eax
	jz	1f
	or	$-1, %edi
1:	and	$~0xfff, %di
	/* Dodging the second block may lead into the first. */
	.irp	block, HANDOVER_PAYLOAD, HANDOVER_INITRD, HANDOVER_PAYLOAD
	lea	\block(%bp), %si
	call	avoid_block
	.endr
	sub	$REGION_BYTES, %edi
	jb	3f
	cmp	%ebx, %edi
	jb	3f
	cmp	HANDOVER_REGION(%bp), %edi
	jb	3f
	mov	%edi, HANDOVER_REGION(%bp)
3:	popal
	ret

find_region:
	sub	$24, %sp
	xor	%ebx, %ebx
	mov	$MAX_E820_CALLS, %si
1:	mov	%sp, %di
	push	%ss
	pop	%es
	mov	$0xe820, %eax
	mov	$20, %ecx
	mov	$SMAP, %edx
	push	%si
	push	%bp
	int	$0x15
	pop	%bp
	pop	%si
	jc	2f
	cmp	$SMAP, %eax
	jne	2f
	mov	%sp, %di
	call	consider_entry
	dec	%si
	jz	2f
	test	%ebx, %ebx
	jnz	1b
2:	add	$24, %sp
	ret

/* Maps the first 4 GiB onto itself, with six tables at %es:%edi. */
build_page_tables:
	mov	%edi, %cr3
	mov	%edi, %edx
	xor	%eax, %eax
	mov	$6 * 1024, %ecx
	addr32 rep stosl
	lea	0x1000 + PAGE_PRESENT_WRITABLE(%edx), %eax
	mov	%eax, %es:(%edx)
	.irp	gib, 0, 1, 2, 3
	add	$0x1000, %eax
	mov	%eax, %es:0x1000 + 8 * \gib(%edx)
	.endr
	mov	$PAGE_PRESENT_WRITABLE | PAGE_LARGE, %eax
1:	mov	%eax, %es:0x2000(%edx)
	add	$8, %edx
	add	$0x200000, %eax
	jnc	1b
	ret

/* Runs the core with the struct handover at %ss:%bp, or says why not. Changes all but %ss:%sp. */
	.globl	load_core
load_core:
	cld
	mov	$0x80000000, %eax
	cpuid
	mov	$no_long_mode, %si
	cmp	$0x80000001, %eax
	jb	print
	mov	$0x80000001, %eax
	cpuid
	bt	$29, %edx
	jnc	print

	enable_a20
	mov	$no_memory, %si
	jz	print
	call	find_region
	mov	$no_memory, %si
	cmpl	$LOWEST_REGION, HANDOVER_REGION(%bp)
	jb	print

	pushf
	cli
	sub	$12, %sp
	mov	%sp, %si
	sgdtl	%ss:(%si)
	sidtl	%ss:6(%si)
	.irp	control, cr0, cr4
	mov	%\control, %eax
	push	%eax
	.endr

	/* The GDT goes on the stack, because the base of our code is only known now. */
	xor	%ebx, %ebx
	mov	%cs, %bx
	shl	$4, %ebx
	mov	%ebx, %eax
	shr	$16, %eax
	or	$DESCRIPTOR_CODE16_HIGH, %eax
	push	%eax
	push	%bx
	pushw	$DESCRIPTOR_LOW
	pushl	$DESCRIPTOR_DATA_HIGH
	pushl	$DESCRIPTOR_LOW
	pushl	$DESCRIPTOR_CODE64_HIGH
	pushl	$DESCRIPTOR_LOW
	xor	%esi, %esi
	mov	%ss, %si
	shl	$4, %esi
	movzwl	%sp, %esp
	lea	-8(%esp, %esi), %eax
	push	%eax
	pushw	$SELECTOR_CODE16 + 7
	lgdtl	(%esp)
	push	%cs

	mov	%cr0, %eax
	or	$CR0_PE, %al
	mov	%eax, %cr0
	mov	$SELECTOR_DATA, %ax
	mov	%ax, %es
	mov	HANDOVER_REGION(%bp), %edi
	add	$REGION_PAGE_TABLES, %edi
	call	build_page_tables
	movzwl	%bp, %ebp
	add	%esi, %ebp
	mov	%ss, %si
	shl	$16, %esi
	mov	%sp, %si
	add	$in_long_mode, %ebx
	pushl	$SELECTOR_CODE64
	push	%ebx
	start_paging
	lretl

	.code64
in_long_mode:
	mov	%ebp, %edi
	mov	%esi, %ebx	/* the real-mode stack */
	mov	HANDOVER_REGION(%rdi), %esp
	add	$REGION_STACK_TOP - 16, %esp
	load_data_segments
	sgdt	(%rsp)
	call	unpack_and_run
	lgdt	(%rsp)
	mov	%eax, %edi
	push	$SELECTOR_CODE16
	push	$back_in_16_bits
	lretq

	.code16
back_in_16_bits:
	stop_paging
	mov	%cr0, %eax
	and	$~CR0_PE, %al
	mov	%eax, %cr0
	movzwl	%bx, %esp
	shr	$16, %ebx
	mov	%bx, %ss
	pushw	$1f
	lret
1:	add	$6 + 24, %sp	/* the GDT */
	.irp	control, cr4, cr0
	pop	%eax
	mov	%eax, %\control
	.endr
	lgdtl	(%esp)
	lidtl	6(%esp)
	add	$12, %sp
	push	%cs
	pop	%ds
	popf
	mov	$damaged, %si
	test	%di, %di
	jnz	print
	ret

no_long_mode:
	.asciz	"\r\nibboot needs a 64-bit CPU.\r\n"
no_memory:
	.asciz	"\r\nibboot found no free memory above 1 MiB.\r\n"
damaged:
	.asciz	"\r\nThis copy of ibboot is damaged, or the card's ROM cannot be read.\r\n"
