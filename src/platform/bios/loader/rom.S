/*
 * The option ROM's headers and entry points (PCI Firmware 3.0, PnP BIOS 1.0A, BBS 1.01, PMM 1.01).
 * util/pack/rom.py fills in the PCI data, the version record, the payload's size and the checksums.
 *
 * The space for ROMs below 1 MiB is scarce: beside a video ROM, SeaBIOS has 120 KiB. So the image
 * that the BIOS loads is only the loader. We read the payload, in the next images, from the card.
 */
#define STAMP_BYTES 8192
#include "../modes.inc"
#include "../pci_ports.h"
#include "loader.inc"

#define PMM_ALLOCATE 0
#define PMM_ANONYMOUS 0xffffffff
#define PMM_EXTENDED 0x0002
#define PMM_PERMANENT 0x0008
#define PMM_GRANULE 0x1000 /* some AMI BIOSes break on any other size */
#define PNP_IPL_DEVICE 0x0020 /* in the status that init returns */

	.section .prefix, "ax"
	.code16
	.globl	_start
_start:
	.word	0xaa55
	.byte	loader_sectors
	jmp	init
	.org	0x06
checksum_byte:
	.byte	0
	.org	0x18
	.word	pci_data
	.word	pnp_header
	.word	version_record	/* this offset is for the packer */
payload_sectors:
	.word	0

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
pci_location:
	.word	0
payload_copy:
	.long	0

/* The size of the payload's images, in %eax. */
.macro payload_size
	movzwl	%cs:payload_sectors, %eax
	shl	$9, %eax
.endm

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
	payload_size
	add	$PMM_GRANULE - 1, %eax
	and	$-PMM_GRANULE, %ax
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

/* Points %dx at the dword of our configuration space at offset %al, and reads it into %eax. */
config_read:
	movzwl	pci_location, %edx
	shl	$8, %edx
	mov	%al, %dl
	or	$PCI_ADDRESS_ENABLE, %edx
	mov	%edx, %eax
	mov	$PCI_ADDRESS_PORT, %dx
	out	%eax, %dx
	mov	$PCI_DATA_PORT, %dx
	in	%dx, %eax
	ret

/* Makes %es reach all 4 GiB from address 0. PMM promises that, but a BIOS call may undo it. */
flatten_es:
	pushf
	cli
	sub	$6, %sp
	mov	%sp, %bp
	sgdtl	(%bp)
	pushl	$DESCRIPTOR_DATA_HIGH
	pushl	$DESCRIPTOR_LOW
	xor	%eax, %eax
	mov	%ss, %ax
	shl	$4, %eax
	movzwl	%sp, %ebx
	lea	-SELECTOR_DATA(%eax, %ebx), %eax
	push	%eax
	pushw	$SELECTOR_DATA + 7
	lgdtl	-14(%bp)
	mov	%cr0, %eax
	inc	%ax		/* sets PE */
	mov	%eax, %cr0
	pushw	$SELECTOR_DATA
	pop	%es
	dec	%ax
	mov	%eax, %cr0
	pushw	$0
	pop	%es
	lgdtl	(%bp)
	lea	6(%bp), %sp
	popf
	ret

/* Copies from the card's ROM to %edi. If other images precede ours, unpack.c reads it again. */
read_payload:
	call	flatten_es
	mov	$PCI_COMMAND_OFFSET, %al
	call	config_read
	push	%ax
	or	$PCI_MEMORY_DECODING, %al
	out	%ax, %dx
	mov	$PCI_ROM_BAR, %al
	call	config_read
	push	%eax
	or	$PCI_ROM_ENABLE, %al
	out	%eax, %dx

	and	$PCI_ROM_ADDRESS_MASK, %eax
	lea	payload_start(%eax), %esi
	payload_size
	shr	$2, %eax
	mov	%eax, %ecx
	rep movsl %es:(%esi), %es:(%edi)

	pop	%eax
	out	%eax, %dx
	mov	$PCI_COMMAND_OFFSET, %al
	call	config_read
	pop	%ax
	out	%ax, %dx
	ret

/* Some BIOSes give the ROM an address only during POST, so this is the best time to read it. */
keep_payload:
	mov	$PCI_ROM_BAR, %al
	call	config_read
	sub	$PCI_LOWEST_ADDRESS, %eax
	cmp	$PCI_HIGHEST_ADDRESS - PCI_LOWEST_ADDRESS, %eax
	jae	2f
	call	find_pmm
	jc	2f
	mov	$PMM_EXTENDED | PMM_PERMANENT, %ax
	call	pmm_allocate
	jnc	1f
	mov	$PMM_EXTENDED, %ax
	call	pmm_allocate
	jc	2f
1:	/* With A20 off, the copy would land on someone else's memory. */
	push	%edi
	enable_a20
	pop	%edi
	push	%cs
	pop	%ds
	jz	2f
	mov	%edi, payload_copy
	call	read_payload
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
2:	cmp	$loader_paragraphs, %ax
	jae	3f
1:	mov	%cs, %bp
3:	ret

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
	call	name_boot_entry
	push	%bp
	call	keep_payload
	pop	%bp
	call	choose_final_segment

	push	%cs
	pop	%es
	mov	$payload_start, %cx
	call	sum_bytes
	sub	%al, checksum_byte
	mov	%bp, %es
	xor	%si, %si
	xor	%di, %di
	mov	$payload_start, %cx
	rep movsb
	pop	%es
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
	mov	%eax, HANDOVER_PAYLOAD(%bp)
	payload_size
	mov	%eax, HANDOVER_PAYLOAD_BYTES(%bp)
	mov	%cs:pci_location, %ax
	mov	%ax, HANDOVER_PCI_LOCATION(%bp)
	call	load_core
	add	$HANDOVER_BYTES, %sp
	.irp	segment, gs, fs, es, ds
	pop	%\segment
	.endr
	popal
	lret

	/* A sector is left for padding. */
	payload	(REGION_BYTES - REGION_ROM_COPY - 512)
