/* Steps between real mode and long mode, for the loader and the resident code alike. */
#include "handover.h"

/* Clears ZF if addresses do not wrap at 1 MiB. Needs %ds = 0 and %es = 0xffff; writes rarely. */
.macro compare_across_1m
	mov	0x4c, %eax
	cmp	%es:0x5c, %eax
	jne	.Ldiffer\@
	pushf
	cli
	notl	0x4c
	mov	%es:0x5c, %ebx
	notl	0x4c
	popf
	not	%eax
	cmp	%eax, %ebx
.Ldiffer\@:
.endm

/* Sets ZF on failure. Changes %ds, %es, %eax, %ebx and %cx. */
.macro enable_a20
	xor	%cx, %cx
.Lcheck\@:
	pushw	$0
	pop	%ds
	pushw	$0xffff
	pop	%es
	compare_across_1m
	jnz	.Ldone\@
	jcxz	.Lask_bios\@
	in	$0x92, %al
	or	$0x02, %al
	and	$0xfe, %al	/* bit 0 would reset the machine */
	out	%al, $0x92
	jmp	.Lagain\@
.Lask_bios\@:
	mov	$0x2401, %ax
	int	$0x15
	xor	%cx, %cx
.Lagain\@:
	dec	%cx
	jnz	.Lcheck\@
.Ldone\@:
.endm

/* With CR3 loaded and PE set. A far jump to SELECTOR_CODE64 must follow. */
.macro start_paging
	mov	%cr4, %eax
	or	$CR4_PAE_AND_SSE, %eax
	mov	%eax, %cr4
	mov	$MSR_EFER, %ecx
	rdmsr
	or	$EFER_LME, %ax
	wrmsr
	mov	%cr0, %eax
	and	$~CR0_NO_FPU, %eax
	or	$CR0_PG, %eax
	mov	%eax, %cr0
.endm

.macro load_data_segments
	mov	$SELECTOR_DATA, %ax
	.irp	segment, ds, es, fs, gs, ss
	mov	%ax, %\segment
	.endr
.endm

/* Runs in SELECTOR_CODE16. Clearing PE is left to the caller. */
.macro stop_paging
	mov	%cr0, %eax
	and	$~CR0_PG, %eax
	mov	%eax, %cr0
	mov	$MSR_EFER, %ecx
	rdmsr
	and	$~EFER_LME, %ax
	wrmsr
	load_data_segments
.endm
