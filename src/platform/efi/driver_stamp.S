/* Not linked: the build appends these bytes to the compressed driver. */
#include <ipxe/stamp.h>

	.section .rodata.stamp, "a"
	stamp_slot 8192
