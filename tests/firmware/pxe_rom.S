/*
 * A boot sector that runs the PXE program behind it on the disk, as a sparing PXE ROM would. It has
 * a !PXE structure and no PXENV+, and fills the memory below the program with data of its own. It
 * prints "<", a character for the opcode, and ">" for each call.
 */
#define LOAD_ADDRESS 0x7c00
#define HOME_SEGMENT 0x9000 /* plus LOAD_ADDRESS, is where we move to */
#define DATA_ADDRESS 0x7000
#define PROGRAM_SECTORS 800

	.code16
	.globl	_start
_start:
	xor	%ax, %ax
	mov	%ax, %ds
	mov	%ax, %es
	movw	$(HOME_SEGMENT * 16 + LOAD_ADDRESS) / 1024, 0x413
	mov	$DATA_ADDRESS, %di
	mov	$LOAD_ADDRESS - DATA_ADDRESS, %cx
	mov	$'B', %al
	mov	$HOME_SEGMENT, %bx
	mov	%bx, %ss
	mov	$LOAD_ADDRESS + 0x1000, %sp
	rep stosb

	mov	$pxe, %si
	mov	$pxe_end - pxe, %cx
	xor	%ah, %ah
1:	lodsb
	sub	%al, %ah
	loop	1b
	mov	%ah, pxe + 5

	mov	%bx, %es
	mov	$_start, %si
	mov	%si, %di
	mov	$512, %cx
	rep movsb
	mov	%bx, %ds
	ljmp	$HOME_SEGMENT, $1f

1:	mov	$packet, %si
	mov	$0x42, %ah
	int	$0x13
	addw	$512 / 16, packet + 6
	incw	packet + 8
	cmpw	$PROGRAM_SECTORS, packet + 8
	jbe	1b

	push	%cs
	pushw	$pxe
	xor	%bx, %bx
	lcall	$0, $LOAD_ADDRESS

entry:
	mov	%sp, %bp
	mov	$0x3f8, %dx
	mov	$'<', %al
	out	%al, %dx
	mov	4(%bp), %al
	or	$0x40, %al
	out	%al, %dx
	mov	$'>', %al
	out	%al, %dx
	xor	%ax, %ax
	lret

packet:
	.word	16, 1, 0, LOAD_ADDRESS / 16
	.quad	1

	.balign	16
pxe:
	.ascii	"!PXE"
	.byte	pxe_end - pxe, 0, 0, 0
	.long	0, 0
	.word	entry, HOME_SEGMENT
	.org	pxe + 0x58
pxe_end:
	.org	510
	.word	0xaa55
