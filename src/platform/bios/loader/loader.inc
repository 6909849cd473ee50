/* For the prefixes, each of which defines STAMP_BYTES first. */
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
	movw	$STAMP_BYTES, HANDOVER_STAMP_BYTES(%bp)
.endm

.macro payload max_bytes
	.section .payload, "a"
.Lpayload:
	stamp_slot STAMP_BYTES
	.incbin	"payload.bin"
	.if	. - .Lpayload > \max_bytes
	.error	"the packed core is too large for this format's loader"
	.endif
.endm

	.section .note.GNU-stack, "", @progbits
