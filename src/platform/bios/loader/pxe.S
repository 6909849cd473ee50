/* The start of a network boot program, which a PXE ROM loads at 0:7c00 (PXE 2.1, 4.4.5). */
#define STAMP_BYTES 32768
#include "loader.inc"

#define LOAD_ADDRESS 0x7c00
#define STACK_BYTES 0x2000
/* A PXE ROM's own memory may start at 512 KiB. 16 KiB are for the loader. */
#define MAX_PAYLOAD_BYTES (0x80000 - LOAD_ADDRESS - 0x4000 - STACK_BYTES)

	.section .prefix, "ax"
	.code16
	.globl	_start
_start:
	ljmp	$LOAD_ADDRESS / 16, $1f
1:	/*
	 * The caller's stack may be small, and goes away with the PXE ROM's memory. Ours follows
	 * the image, since some BIOSes keep data just below it.
	 */
	cli
	mov	$LOAD_ADDRESS / 16 + image_paragraphs, %eax
	mov	%ax, %ss
	mov	$STACK_BYTES, %esp
	sti
	begin_handover ORIGIN_PXE
	mov	%es, %ax
	shl	$4, %eax
	movzwl	%bx, %ebx
	add	%ebx, %eax
	mov	%eax, HANDOVER_PXENV(%bp)
	movl	$LOAD_ADDRESS + payload_start, HANDOVER_PAYLOAD(%bp)
	movl	$payload_bytes, HANDOVER_PAYLOAD_BYTES(%bp)
	call	load_core
	int	$0x18

	payload	MAX_PAYLOAD_BYTES
