/* What Debian's static zlib and BearSSL expect of the C library. */
#include <ipxe/errno.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

/* Only the libraries call what follows, so no header declares it. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

_Noreturn void __stack_chk_fail(void)
{
	assertion_failed(__FILE_NAME__, __LINE__);
}

void *__memcpy_chk(void *to, const void *from, size_t len, size_t room)
{
	ASSERT(len <= room);
	return memcpy(to, from, len);
}

void *__memmove_chk(void *to, const void *from, size_t len, size_t room)
{
	ASSERT(len <= room);
	return memmove(to, from, len);
}

void *__memset_chk(void *to, int byte, size_t len, size_t room)
{
	ASSERT(len <= room);
	return memset(to, byte, len);
}

/* zlib names these as its default allocator. */
void *malloc(size_t size)
{
	return platform_heap_alloc(size);
}

void free(void *block)
{
	if (block)
		platform_heap_free(block);
}

/* BearSSL falls back on the clock and on /dev/urandom if it was given no time or seed. */
long time(long *result)
{
	if (result)
		*result = 0;
	return 0;
}

int *__errno_location(void)
{
	static int error = ENOENT;

	return &error;
}

int open(const char *path __attribute__((unused)), int flags __attribute__((unused)), ...)
{
	return -1;
}

long read(int file __attribute__((unused)), void *to __attribute__((unused)),
	  size_t len __attribute__((unused)))
{
	return -1;
}

int close(int file __attribute__((unused)))
{
	return -1;
}
