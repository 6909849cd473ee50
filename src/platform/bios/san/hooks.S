/* The interrupt handlers of the remote drives. They are copied to RESIDENT_DRIVE_CODE. */
#include "../modes.inc"
#include "hooks.h"

#define HERE(label) (label - drive_code + RESIDENT_DRIVE_CODE)
#define BDA_BASE_MEMORY_KIB 0x413
#define BDA_TICKS 0x46c
#define STATUS_NOT_READY 0xaa
#define LINUX_SIGNATURE_OFFSET 0x202
#define LINUX_SIGNATURE 0x53726448 /* "HdrS" */

	.section .rodata
	.code16
	.globl	drive_code, drive_code_end, drive_int13, drive_int15, drive_int16, drive_int18
drive_code:

drive_int13:
	cli
	push	%bx
	movzbw	%dl, %bx
	cmpb	$ROUTE_REMOTE, %cs:DRIVES_ROUTES(%bx)
	ja	local_disk
	pop	%bx
	je	remote_disk
	ljmp	*%cs:DRIVES_NEXT_INT13

remote_disk:
	call	check_entry
	jz	1f
	mov	$STATUS_NOT_READY, %ah
	stc
	jmp	return_carry
1:	movb	$REASON_DISK_CALL, %cs:DRIVES_REASON
	call	enter
return_carry:
	push	%bp
	mov	%sp, %bp
	rcrb	6(%bp)
	rolb	6(%bp)
	pop	%bp
	iret

/* The BIOS gets its own number for the disk, and the caller must not see that. */
local_disk:
	push	%bp
	mov	%sp, %bp
	push	%ax
	push	%dx
	mov	%cs:DRIVES_ROUTES(%bx), %dl
	mov	2(%bp), %bx
	pushw	8(%bp)
	lcall	*%cs:DRIVES_NEXT_INT13
	pushf
	cmpb	$0x15, -1(%bp)	/* returns a size in %cx:%dx */
	je	1f
	mov	-4(%bp), %dl
	cmpb	$0x08, -1(%bp)	/* returns the number of disks */
	jne	1f
	push	%ds
	pushw	$0
	pop	%ds
	mov	BDA_DISK_COUNT, %dl
	pop	%ds
1:	popw	8(%bp)
	mov	%bp, %sp
	pop	%bp
	add	$2, %sp
	iret

/*
 * The real-mode part of a 64-bit Linux tells the BIOS which mode it will run in, before it asks for
 * the memory map. Others make that call and then go on reading the disk, so look who it is.
 */
drive_int15:
	pushf
	cli
	cmp	$0xec00, %ax
	jne	1f
	push	%ds
	push	%bp
	mov	%sp, %bp
	mov	8(%bp), %ds	/* the caller's %cs */
	cmpl	$LINUX_SIGNATURE, LINUX_SIGNATURE_OFFSET
	pop	%bp
	pop	%ds
	jne	1f
	call	check_entry
	jnz	1f
	movb	$REASON_LINUX_STARTS, %cs:DRIVES_REASON
	push	%ax
	call	enter
	pop	%ax
1:	popf
	ljmp	*%cs:DRIVES_NEXT_INT15

/*
 * A menu keeps asking for keys, so the network gets a turn from here once in a tick. Not after
 * somebody has taken base memory: that may be other network firmware, which now drives the card.
 */
drive_int16:
	pushf
	cli
	push	%ds
	push	%ax
	pushw	$0
	pop	%ds
	mov	BDA_BASE_MEMORY_KIB, %ax
	cmp	%cs:DRIVES_BASE_MEMORY_KIB, %ax
	jne	1f
	mov	BDA_TICKS, %ax
	cmp	%cs:DRIVES_LAST_TICK, %ax
	je	1f
	mov	%ax, %cs:DRIVES_LAST_TICK
	call	check_entry
	jnz	1f
	movb	$REASON_GUEST_IDLES, %cs:DRIVES_REASON
	call	enter
1:	pop	%ax
	pop	%ds
	popf
	ljmp	*%cs:DRIVES_NEXT_INT16

/* And INT 19h. The loader gives up, and may have no stack left to speak of. */
drive_int18:
	cli
	mov	%cs, %ax
	mov	%ax, %ss
	mov	$DRIVES_STACK_TOP, %esp
	jmp	*%cs:DRIVES_RETURNED

/* Sets ZF if long mode can be entered: not from within a call, nor from virtual 8086 mode. */
check_entry:
	cmpw	$1, %cs:RESIDENT_HOOKS_ACTIVE
	jne	1f
	cmpw	$0, %cs:DRIVES_REASON
	jne	1f
	smsw	%cs:DRIVES_SCRATCH
	testb	$CR0_PE, %cs:DRIVES_SCRATCH
1:	ret

/* Has long mode serve DRIVES_REASON, on a stack of our own. The A20 gate ends as it was. */
enter:
	mov	%esp, %cs:DRIVES_CALLER_STACK
	mov	%ss, %cs:DRIVES_CALLER_STACK + 4
	mov	%cs, %cs:DRIVES_SCRATCH
	mov	%cs:DRIVES_SCRATCH, %ss
	mov	$DRIVES_STACK_TOP, %esp

	pushal
	push	%ds
	push	%es
	pushw	$0
	pop	%ds
	pushw	$0xffff
	pop	%es
	compare_across_1m
	setz	%cs:DRIVES_SCRATCH
	pop	%es
	pop	%ds
	popal

	push	%cs
	pushw	$HERE(served)
	pushfl
	pushw	%cs:DRIVES_REASON
	jmp	*%cs:DRIVES_TO_LONG_MODE
served:
	pushf
	cmpb	$0, %cs:DRIVES_SCRATCH
	je	1f
	pushal
	mov	$0x2400, %ax
	int	$0x15
	popal
1:	popf
	lss	%cs:DRIVES_CALLER_STACK, %esp
	movb	$0, %cs:DRIVES_REASON
	ret
drive_code_end:

	.section .note.GNU-stack, "", @progbits
