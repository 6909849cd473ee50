/* libzstd and liblzma link against this, though we give them their memory beforehand. */
#include <ipxe/base.h>

void *calloc(size_t count, size_t size)
{
	(void)count, (void)size;
	return NULL;
}
