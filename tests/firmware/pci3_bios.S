/*
 * A boot sector that treats the ROM behind it on the disk as a PCI 3.0 BIOS would, which SeaBIOS is
 * not: it initialises the ROM in RAM, names another segment for it to run from, and boots it there.
 */
#define FIRST_SEGMENT 0x2000
#define FINAL_SEGMENT 0xd000
#define ROM_SECTORS 32
#define CARD_LOCATION (5 << 3)
#define HOST_BRIDGE_PAM 0x80000090 /* on a q35, its last byte rules the final segment */
#define PAM_WRITABLE 0x33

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

packet:
	.word	16, 1, 0, FIRST_SEGMENT
	.quad	1
	.org	510
	.word	0xaa55
