/*
 * The way between long mode and real mode. The 16-bit part is copied to the start of struct
 * resident, and must not refer to anything outside it.
 */
#include "modes.inc"
#include "resident.h"

#define HERE(label) (label - resident_code)
#define FLAGS_CARRY 1

	.text
	.code64
/*
 * uint32_t real_mode_resume(struct far_pointer stack) pops a struct real_frame there and lets real
 * mode run until that enters us again. Returns the stack then, which has a new frame on top.
 */
	.globl	real_mode_resume, real_mode_left
real_mode_resume:
	.irp	register, rbp, rbx, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, long_stack(%rip)
	sidt	long_idt(%rip)
	push	$SELECTOR_CODE16
	push	$HERE(resident_from_long)
	lretq
real_mode_left:
	load_data_segments
	mov	long_stack(%rip), %rsp
	lidt	long_idt(%rip)
	mov	%edi, %eax
	.irp	register, r15, r14, r13, r12, rbx, rbp
	pop	%\register
	.endr
	ret

	.bss
long_stack:
	.skip	8
long_idt:
	.skip	10

	.section .rodata
	.code16
	.globl	resident_code, resident_code_end, resident_from_long, resident_real
	.globl	resident_returned, resident_pxenv_call, resident_pxe_call
	.globl	resident_int15, resident_int1a, resident_int18, resident_to_long_mode
resident_code:
resident_from_long:
	stop_paging
	mov	%cs:RESIDENT_REAL_CR0, %eax
	mov	%eax, %cr0
	ljmp	*%cs:RESIDENT_REAL_ENTRY
resident_real:
	movzwl	%di, %esp
	shr	$16, %edi
	mov	%di, %ss
	lidtl	%cs:RESIDENT_REAL_IDT
	lgdtl	%cs:RESIDENT_REAL_GDT
	mov	%cs:RESIDENT_REAL_CR4, %eax
	mov	%eax, %cr4
	mov	%cs:RESIDENT_REAL_CR3, %eax
	mov	%eax, %cr3
	.irp	segment, gs, fs, es, ds
	pop	%\segment
	.endr
	popal
	add	$2, %sp
	popfl
	lret

/* Long mode runs with interrupts masked, so this is where the BIOS gets those that waited. */
resident_returned:
	pushl	$0		/* in place of a return address */
	pushfl
	sti
	pushw	$REASON_RETURNED
	jmp	resident_to_long_mode

resident_pxenv_call:
	pushfl
	pushw	$REASON_PXENV_CALL
	jmp	resident_to_long_mode

resident_pxe_call:
	pushfl
	pushw	$REASON_PXE_CALL
resident_to_long_mode:
	pushal
	.irp	segment, ds, es, fs, gs
	push	%\segment
	.endr
	enable_a20
	cli
	cld
	mov	%ss, %di
	shl	$16, %edi
	mov	%sp, %di
	sgdtl	%cs:RESIDENT_REAL_GDT
	sidtl	%cs:RESIDENT_REAL_IDT
	mov	%cr4, %eax
	mov	%eax, %cs:RESIDENT_REAL_CR4
	mov	%cr3, %eax
	mov	%eax, %cs:RESIDENT_REAL_CR3
	mov	%cs:RESIDENT_LONG_CR3, %eax
	mov	%eax, %cr3
	lgdtl	%cs:RESIDENT_LONG_GDT
	mov	%cr0, %eax
	mov	%eax, %cs:RESIDENT_REAL_CR0
	or	$CR0_PE, %al
	mov	%eax, %cr0
	start_paging
	ljmpl	*%cs:RESIDENT_LONG_ENTRY

/* Asks the BIOS to go on with its next boot device. */
resident_int18:
	int	$0x18
	int	$0x19

/* The memory map, without the memory that we use. */
resident_int15:
	pushf
	cmpw	$0, %cs:RESIDENT_HOOKS_ACTIVE
	je	1f
	cmp	$0xe820, %ax
	je	int15_e820
	cmp	$0xe801, %ax
	je	int15_e801
	cmp	$0x88, %ah
	je	int15_88
1:	popf
	ljmp	*%cs:RESIDENT_NEXT_INT15

int15_88:
	mov	%cs:RESIDENT_KIB_FROM_1M, %ax
	jmp	succeed

int15_e801:
	mov	%cs:RESIDENT_KIB_FROM_1M, %ax
	mov	%cs:RESIDENT_BLOCKS_FROM_16M, %bx
	mov	%ax, %cx
	mov	%bx, %dx
	jmp	succeed

int15_e820:
	cmp	$E820_SIGNATURE, %edx
	jne	fail
	cmp	$E820_ENTRY_BYTES, %ecx
	jb	fail
	cmp	%cs:RESIDENT_MAP_COUNT, %bx
	jae	fail
	pusha
	imul	$E820_ENTRY_BYTES, %bx, %si
	add	$RESIDENT_MAP, %si
	mov	$E820_ENTRY_BYTES, %cx
	cld
	rep movsb %cs:(%si), %es:(%di)
	popa
	mov	%edx, %eax
	mov	$E820_ENTRY_BYTES, %ecx
	inc	%bx
	cmp	%cs:RESIDENT_MAP_COUNT, %bx
	jb	succeed
	xor	%ebx, %ebx

/* Both drop the flags that the handler pushed. */
succeed:
	popf
	push	%bp
	mov	%sp, %bp
	andb	$~FLAGS_CARRY, 6(%bp)
	pop	%bp
	iret
fail:
	popf
	mov	$0x86, %ah
	push	%bp
	mov	%sp, %bp
	orb	$FLAGS_CARRY, 6(%bp)
	pop	%bp
	iret

/* The PXE installation check (PXE 2.1, 3.1.1). */
resident_int1a:
	pushf
	cmpw	$0, %cs:RESIDENT_HOOKS_ACTIVE
	je	1f
	cmp	$0x5650, %ax
	jne	1f
	mov	$0x564e, %ax
	push	%cs
	pop	%es
	mov	$RESIDENT_PXENV, %bx
	mov	%cs, %dx
	movzwl	%dx, %edx
	shl	$4, %edx
	add	$RESIDENT_PXENV, %edx
	jmp	succeed
1:	popf
	ljmp	*%cs:RESIDENT_NEXT_INT1A
resident_code_end:

	.section .note.GNU-stack, "", @progbits
