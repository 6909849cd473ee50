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

.macro payload_and_stamp stamp_bytes
	.section .payload, "a"
	.incbin	"payload.bin"
	stamp_slot \stamp_bytes
.endm

	.section .note.GNU-stack, "", @progbits
