/*
 * A boot sector that treats the ROM behind it on the disk as a PCI 3.0 BIOS would, which SeaBIOS is
 * not: it initialises the ROM in RAM, names another segment for it to run from, and boots it there.
 * It leaves A20 off, and its PMM has one block, which it gives only for a multiple of 4 KiB.
 */
#define FIRST_SEGMENT 0x2000
#define FINAL_SEGMENT 0xd000
#define ROM_SECTORS 32
#define CARD_LOCATION (5 << 3)
#define HOST_BRIDGE_PAM 0x80000090 /* on a q35, its last byte rules the final segment */
#define PAM_WRITABLE 0x33
#define PMM_SEGMENT 0xe000 /* which the second byte of the next dword rules */
#define PMM_BLOCK 0x1100000

	.code16
	.globl	_start
_start:
	xor	%ax, %ax
	mov	%ax, %ds
	mov	%ax, %ss
	mov	$_start, %sp
1:	mov	$packet, %si
	mov	$0x42, %ah
	int	$0x13
	addw	$512 / 16, packet + 6
	incw	packet + 8
	cmpw	$ROM_SECTORS, packet + 8
	jbe	1b

	mov	$0xcf8, %dx
	mov	$HOST_BRIDGE_PAM, %eax
	out	%eax, %dx
	mov	$0xcfc + 3, %dx
	mov	$PAM_WRITABLE, %al
	out	%al, %dx
	mov	$0xcf8, %dx
	mov	$HOST_BRIDGE_PAM + 4, %eax
	out	%eax, %dx
	mov	$0xcfc + 1, %dx
	mov	$PAM_WRITABLE, %al
	out	%al, %dx

	pushw	$PMM_SEGMENT
	pop	%es
	xor	%di, %di
	mov	$pmm, %si
	mov	$16, %cx
	xor	%dl, %dl
1:	sub	(%si), %dl
	movsb
	loop	1b
	mov	%dl, %es:6

	in	$0x92, %al
	and	$~3, %al
	out	%al, $0x92

	pushl	4 * 0x1a
	movl	$version_3, 4 * 0x1a
	mov	$CARD_LOCATION, %ax
	mov	$FINAL_SEGMENT, %bx
	lcall	$FIRST_SEGMENT, $3
	popl	4 * 0x1a

	/* Wipe the first copy, and sum the final one. */
	xor	%bx, %bx
	xor	%dl, %dl
2:	lea	FIRST_SEGMENT(%bx), %ax
	mov	%ax, %es
	lea	FINAL_SEGMENT(%bx), %ax
	mov	%ax, %ds
	mov	$511, %di
3:	add	(%di), %dl
	movb	$0xf4, %es:(%di)
	dec	%di
	jns	3b
	add	$512 / 16, %bx
	pushw	$FINAL_SEGMENT
	pop	%ds
	movzbw	2, %ax
	shl	$5, %ax
	cmp	%ax, %bx
	jb	2b
	test	%dl, %dl
	jnz	4f

	mov	0x1a, %bx	/* the PnP header */
	push	%cs
	pushw	$4f
	push	%ds
	pushw	0x1a(%bx)	/* its boot entry vector */
	lret
4:	int	$0x18

version_3:
	mov	$0x20494350, %edx
	mov	$0x0300, %bx
	xor	%ax, %ax
	lret	$2

pmm_allocate:
	mov	%sp, %bx
	mov	$PMM_BLOCK >> 16, %dx
	xor	%ax, %ax
	cmpb	$0, %ss:6(%bx)	/* the size, in paragraphs */
	jz	1f
	xor	%dx, %dx
1:	lret

pmm:
	.ascii	"$PMM"
	.byte	1, 16, 0
	.word	pmm_allocate, 0
	.fill	5, 1, 0

packet:
	.word	16, 1, 0, FIRST_SEGMENT
	.quad	1
	.org	510
	.word	0xaa55
