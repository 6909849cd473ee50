#include <ipxe/stamp.h>

	.section .rodata.stamp, "a"
	.globl efi_stamp_slot, efi_stamp_slot_end
	.hidden efi_stamp_slot, efi_stamp_slot_end
efi_stamp_slot:
	stamp_slot 32768
efi_stamp_slot_end:

	.section .note.GNU-stack, "", @progbits
