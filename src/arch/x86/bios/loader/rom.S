/*
 * The option ROM's headers and entry points (PCI Firmware 3.0, PnP BIOS 1.0A, BBS 1.01, PMM 1.01).
 * util/pack/rom.py fills in the size, the PCI data, the version record and the checksums, and
 * appends the stamp slot.
 */
#include "loader.inc"

#define PMM_ALLOCATE 0
#define PMM_ANONYMOUS 0xffffffff
#define PMM_EXTENDED 0x0002
#define PMM_PERMANENT 0x0008
#define PNP_IPL_DEVICE 0x0020 /* in the status that init returns */

	.section .prefix, "ax"
	.code16
	.globl	_start
_start:
	.word	0xaa55
sectors:
	.byte	0
	jmp	init
	.org	0x06
checksum_byte:
	.byte	0
	.org	0x18
	.word	pci_data
	.word	pnp_header
	.word	version_record	/* this offset is for the packer */

	.balign	16, 0
pci_data:
	.fill	28, 1, 0

	.balign	16, 0
pnp_header:
	.ascii	"$PnP"
	.byte	1, (pnp_header_end - pnp_header) / 16
	.word	0		/* no next header */
	.byte	0, 0		/* reserved, checksum */
	.long	0		/* device id */
	.word	manufacturer, product
	.byte	0x02, 0x00, 0x00 /* a network controller; boot menus know only Ethernet's code */
	.byte	0xf4		/* a boot device that may be shadowed; read only when booted from */
	.word	0, 0		/* no boot connection or disconnect vector */
	.word	boot
	.word	0, 0
pnp_header_end:

version_record:
	.fill	20, 1, 0
manufacturer:
	.asciz	"ibboot"
product:
	.ascii	"ibboot (PCI "
product_location:
	.asciz	"00:00.0)"

/* Set by init, the only time at which the image is writable. */
checksum_change:
	.byte	0
pci_location:
	.word	0
payload_copy:
	.long	0
payload_size:
	.long	0

/* Writes %al as two hexadecimal digits to %es:%di, and skips one character. */
put_hex_byte:
	aam	$16
	call	1f
	call	1f
	inc	%di
	ret
1:	xchg	%al, %ah
	add	$'0', %al
	cmp	$'9', %al
	jbe	2f
	add	$'a' - '9' - 1, %al
2:	stosb
	ret

name_boot_entry:
	mov	$product_location, %di
	mov	pci_location + 1, %al
	call	put_hex_byte
	mov	pci_location, %al
	shr	$3, %al
	call	put_hex_byte
	mov	pci_location, %al
	and	$7, %al
	or	%al, (%di)
	ret

/* %al becomes the sum of the first %cx bytes of %es. */
sum_bytes:
	xor	%ax, %ax
	xor	%si, %si
1:	add	%es:(%si), %al
	inc	%si
	loop	1b
	ret

/* Points %es at the PMM structure, or sets CF. */
find_pmm:
	mov	$0xe000, %bx
1:	mov	%bx, %es
	cmpl	$0x4d4d5024, %es:0	/* "$PMM" */
	jne	2f
	movzbw	%es:5, %cx
	jcxz	2f
	call	sum_bytes
	test	%al, %al
	jz	3f
2:	inc	%bx
	jnz	1b
	stc
3:	ret

/* Asks for room for the payload, with the flags in %ax. Returns it in %edi, or sets CF. */
pmm_allocate:
	push	%es
	push	%ax
	pushl	$PMM_ANONYMOUS
	mov	payload_size, %eax
	shr	$4, %eax
	push	%eax
	pushw	$PMM_ALLOCATE
	lcall	*%es:7
	add	$12, %sp
	pop	%es
	push	%dx
	push	%ax
	pop	%edi
	lea	1(%edi), %eax		/* 0 is no memory, and -1 no such function */
	cmp	$2, %eax
	ret

/* Leaves only the loader in the scarce space below 1 MiB. */
move_payload_out:
	call	find_pmm
	jc	2f
	mov	$PMM_EXTENDED | PMM_PERMANENT, %ax
	call	pmm_allocate
	jnc	1f
	mov	$PMM_EXTENDED, %ax
	call	pmm_allocate
	jc	2f
1:	mov	%edi, payload_copy
	mov	payload_size, %ecx
	shr	$2, %ecx
	mov	$payload_start, %esi
	xor	%ax, %ax
	mov	%ax, %es
	addr32 rep movsl	/* a BIOS with PMM calls us with 4 GiB segment limits */
	movb	$loader_sectors, sectors
2:	ret

/* Returns in %bp the segment that we run from after POST; a PCI 3.0 BIOS passed it in %bp. */
choose_final_segment:
	push	%bp
	mov	$0xb101, %ax
	xor	%edi, %edi
	int	$0x1a
	pop	%bp
	jc	1f
	cmp	$0x20494350, %edx	/* "PCI " */
	jne	1f
	test	%ah, %ah
	jnz	1f
	cmp	$3, %bh
	jb	1f
	/* Some BIOSes claim 3.0 and pass rubbish: take only a separate place in ROM space. */
	lea	-0xa000(%bp), %ax
	cmp	$0xf000 - 0xa000, %ax
	jae	1f
	mov	%cs, %ax
	sub	%bp, %ax
	jae	2f
	neg	%ax
2:	movzbw	%cs:sectors, %cx
	shl	$5, %cx
	cmp	%cx, %ax
	jae	3f
1:	mov	%cs, %bp
3:	ret

/* Calls the routine at %dx for each sector of the image, with %ds at it and %es at that of %bp. */
for_each_sector:
	movzbw	%cs:sectors, %cx
	mov	%cs, %bx
1:	pusha
	mov	%bx, %ds
	mov	%bp, %es
	xor	%si, %si
	xor	%di, %di
	mov	$512, %cx
	call	*%dx
	popa
	add	$512 / 16, %bx
	add	$512 / 16, %bp
	loop	1b
	ret

subtract_from_checksum:
	xor	%al, %al
1:	add	(%si), %al
	inc	%si
	loop	1b
	sub	%al, %cs:checksum_change
	ret

copy_sector:
	rep movsb
	ret

/* %ax is the PCI location, and %bx perhaps the final segment. */
init:
	pushal
	push	%ds
	push	%es
	cld
	mov	%bx, %bp
	push	%cs
	pop	%ds
	push	%cs
	pop	%es
	mov	%ax, pci_location
	movzbl	sectors, %eax
	shl	$9, %eax
	sub	$payload_start, %eax
	mov	%eax, payload_size
	call	name_boot_entry
	push	%bp
	call	move_payload_out
	pop	%bp
	call	choose_final_segment

	/* The first sector is summed before the running total in it first changes. */
	push	%bp
	mov	$subtract_from_checksum, %dx
	call	for_each_sector
	pop	%bp
	xor	%al, %al
	xchg	%al, %cs:checksum_change
	add	%al, %cs:checksum_byte

	mov	%cs, %ax
	cmp	%ax, %bp
	je	1f
	mov	$copy_sector, %dx
	call	for_each_sector
1:	pop	%es
	pop	%ds
	popal
	mov	$PNP_IPL_DEVICE, %ax
	lret

/* The boot entry vector. Returning makes the BIOS try its next device. */
boot:
	pushal
	.irp	segment, ds, es, fs, gs
	push	%\segment
	.endr
	begin_handover ORIGIN_ROM
	mov	%cs:payload_copy, %eax
	test	%eax, %eax
	jnz	1f
	code_base ax
	add	$payload_start, %eax
1:	mov	%eax, HANDOVER_PAYLOAD(%bp)
	mov	%cs:payload_size, %eax
	mov	%eax, HANDOVER_PAYLOAD_BYTES(%bp)
	mov	%cs:pci_location, %ax
	mov	%ax, HANDOVER_PCI_LOCATION(%bp)
	movw	$payload_start, HANDOVER_ROM_OFFSET(%bp)
	call	load_core
	add	$HANDOVER_BYTES, %sp
	.irp	segment, gs, fs, es, ds
	pop	%\segment
	.endr
	popal
	lret

	.section .payload, "a"
	.incbin	"payload.bin"
