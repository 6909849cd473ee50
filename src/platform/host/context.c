/* Task stacks. ASan must be told of each switch; it cannot follow swapcontext. */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "host.h"

#define STACK_BYTES (512 * KIB)

#ifndef __SANITIZE_ADDRESS__
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#define HAVE_ASAN (__sanitizer_start_switch_fiber != NULL)
#else
#define HAVE_ASAN true
#endif

struct context {
	ucontext_t registers;
	void (*entry)(void);
	const void *stack;
	size_t stack_bytes;
	void *fake_stack;
};

static struct context root;
static struct context *leaving, *entering;

static void arrive(void)
{
	if (HAVE_ASAN)
		__sanitizer_finish_switch_fiber(entering->fake_stack, &leaving->stack,
						&leaving->stack_bytes);
}

static void begin(void)
{
	arrive();
	entering->entry();
}

static void prepare(ucontext_t *registers, void *stack)
{
	getcontext(registers);
	registers->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
	makecontext(registers, begin, 0);
}

struct context *platform_context_create(void (*entry)(void))
{
	if (!host_allocation_may_succeed())
		return NULL;

	/* A guard page, the stack, and above it the context itself. */
	uint8_t *pages = mmap(NULL, PAGE_BYTES + STACK_BYTES + sizeof(struct context),
			      PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return NULL;
	mprotect(pages, PAGE_BYTES, PROT_NONE);

	struct context *context = (struct context *)(pages + PAGE_BYTES + STACK_BYTES);

	context->entry = entry;
	context->stack = pages + PAGE_BYTES;
	context->stack_bytes = STACK_BYTES;
	prepare(&context->registers, pages + PAGE_BYTES);
	return context;
}

void platform_context_destroy(struct context *context)
{
	uint8_t *stack = (uint8_t *)context - STACK_BYTES;

	ASAN_UNPOISON_MEMORY_REGION(stack, STACK_BYTES);
	munmap(stack - PAGE_BYTES, PAGE_BYTES + STACK_BYTES + sizeof(*context));
}

void platform_context_switch(struct context *from, struct context *to)
{
	volatile bool resumed = false;

	leaving = from ? from : &root;
	entering = to ? to : &root;
	getcontext(&leaving->registers);
	if (resumed) {
		arrive();
		return;
	}
	resumed = true;
	if (HAVE_ASAN)
		__sanitizer_start_switch_fiber(&leaving->fake_stack, entering->stack,
					       entering->stack_bytes);
	setcontext(&entering->registers);
}
