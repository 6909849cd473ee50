/* What Debian's static zlib and BearSSL expect of a Linux process. */
#include <ipxe/errno.h>
#include <ipxe/platform.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "cpu.h"

#define MSR_FS_BASE 0xc0000100

/* The thread control block, as far as the stack canary at offset 0x28. */
static struct {
	uint64_t unused[5], canary;
} thread;

int platform_library_call(int (*function)(void *argument), void *argument)
{
	/* Our own code leaves the SSE registers alone, and those who call us count on that. */
	_Alignas(16) uint8_t sse_state[512];
	uint64_t flags = interrupts_mask();
	uint64_t fs_base = read_msr(MSR_FS_BASE);

	if (!thread.canary)
		thread.canary = (uint64_t)random_u32() << 32 | random_u32() << 8;
	write_msr(MSR_FS_BASE, (uintptr_t)&thread);
	__asm__ volatile("fxsave64 %0" : "=m"(sse_state) : : "memory");

	int rc = function(argument);

	__asm__ volatile("fxrstor64 %0" : : "m"(sse_state) : "memory");
	write_msr(MSR_FS_BASE, fs_base);
	interrupts_restore(flags);
	return rc;
}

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
