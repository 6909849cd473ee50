/* The header that makes boot loaders take us for Linux (boot protocol 2.07). */
#include <ipxe/version.h>

#define STAMP_BYTES 32768
#include "loader.inc"

#define LOADED_HIGH 1
#define PAYLOAD_ADDRESS 0x100000

	.section .prefix, "ax"
	.code16
	.globl	_start
_start:
	int	$0x18	/* in case a BIOS runs this as a boot sector */

	.org	0x1f1
	.byte	loader_sectors - 1
	.word	0
	.long	payload_paragraphs
	.word	0, 0xffff, 0	/* no RAM disk size, the present video mode, no root device */
	.word	0xaa55
	.byte	0xeb, entry - 1f
1:	.ascii	"HdrS"
	.word	0x0207
	.org	0x20e
	.word	version - _start - 0x200
	.byte	0, LOADED_HIGH
	.word	0
	.long	PAYLOAD_ADDRESS
initrd:
	.long	0, 0
	.org	0x228
cmdline:
	.long	0
	.long	0x7fffffff	/* the highest address for the initrd */
	.long	0, 0		/* not relocatable */
	.long	MAX_CMDLINE_BYTES - 1
	.org	0x268

/* We are called with offset 0 at the second sector. */
entry:
	mov	%cs, %ax
	sub	$0x20, %ax
	push	%ax
	pushw	$1f
	lret
1:	sti
	begin_handover ORIGIN_LKRN
	movl	$PAYLOAD_ADDRESS, HANDOVER_PAYLOAD(%bp)
	movl	$payload_bytes, HANDOVER_PAYLOAD_BYTES(%bp)
	mov	%cs:initrd, %eax
	mov	%eax, HANDOVER_INITRD(%bp)
	mov	%cs:initrd + 4, %eax
	mov	%eax, HANDOVER_INITRD_BYTES(%bp)
	mov	%cs:cmdline, %eax
	mov	%eax, HANDOVER_CMDLINE(%bp)
	call	load_core
	int	$0x18

version:
	.ascii	IBBOOT_VERSION
	.asciz	" (ibboot)"

	payload	REGION_BYTES
