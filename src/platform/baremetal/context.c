/*
 * Task stacks. Below each lies a guard page. Where the platform cannot make that fault, a mark
 * above it, checked at every switch, still finds most overflows.
 */
#include <ipxe/cpu.h>
#include <ipxe/platform.h>

/* What UEFI firmware may count on: its services and its timer events run on our stacks. */
#define STACK_BYTES (128 * KIB)
#define MARK_WORDS 32
#define MARK 0x6b63617473206269

struct stack {
	uint8_t guard[PAGE_BYTES];
	uint64_t mark[MARK_WORDS];
	uint64_t words[(STACK_BYTES - 16) / sizeof(uint64_t) - MARK_WORDS];
	struct context {
		void *stack_pointer;
		struct stack *stack;
	} context;
};
_Static_assert(sizeof(struct stack) % PAGE_BYTES == 0, "whole pages");

static struct context root;
static struct context *running = &root;

struct context *platform_context_create(void (*entry)(void))
{
	struct stack *stack = platform_pages_alloc(sizeof(*stack), PAGE_BYTES, 4 * GIB);

	if (!stack)
		return NULL;
	for (int i = 0; i < MARK_WORDS; i++)
		stack->mark[i] = MARK;

	void *top = stack->words + ARRAY_SIZE(stack->words);

	stack->context = (struct context){ cpu_stack_prepare(top, entry), stack };
	platform_guard_page(stack->guard, true);
	return &stack->context;
}

void platform_context_destroy(struct context *context)
{
	platform_guard_page(context->stack->guard, false);
	platform_pages_free(context->stack, sizeof(*context->stack));
}

static bool stack_overflowed(const struct stack *stack)
{
	uint64_t changed = 0;

	for (int i = 0; i < MARK_WORDS; i++)
		changed |= stack->mark[i] ^ MARK;
	return changed;
}

void platform_context_switch(struct context *from, struct context *to)
{
	ASSERT(!from || !stack_overflowed(from->stack));
	running = to ? to : &root;
	cpu_stack_switch(from ? &from->stack_pointer : &root.stack_pointer, running->stack_pointer);
}

bool platform_is_stack_guard(uint64_t address)
{
	return running->stack && address - (uintptr_t)running->stack->guard < PAGE_BYTES;
}
