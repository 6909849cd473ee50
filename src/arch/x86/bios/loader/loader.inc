/* For the prefixes. */
#include <ipxe/stamp.h>

#include "../handover.h"

/* Leaves a zeroed struct handover on the stack, at %bp. Changes %cx. */
.macro begin_handover origin
	mov	$HANDOVER_BYTES / 2, %cx
.Lzero\@:
	pushw	$0
	loop	.Lzero\@
	mov	%sp, %bp
	movb	$\origin, HANDOVER_ORIGIN(%bp)
.endm

/* The physical address of this segment's offset 0. */
.macro code_base register
	xor	%e\register, %e\register
	mov	%cs, %\register
	shl	$4, %e\register
.endm

.macro payload_and_stamp stamp_bytes
	.section .payload, "a"
	.incbin	"payload.bin"
	stamp_slot \stamp_bytes
.endm

	.section .note.GNU-stack, "", @progbits
