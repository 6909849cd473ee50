/* The start of a network boot program, which a PXE ROM loads at 0:7c00 (PXE 2.1, 4.4.5). */
#include "loader.inc"

#define LOAD_ADDRESS 0x7c00

	.section .prefix, "ax"
	.code16
	.globl	_start
_start:
	ljmp	$LOAD_ADDRESS / 16, $1f
1:	/* The caller's stack may be small, and goes away with the PXE ROM's memory. */
	cli
	xor	%eax, %eax
	mov	%ax, %ss
	mov	$LOAD_ADDRESS, %esp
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

	payload_and_stamp 32768
