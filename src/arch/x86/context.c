/*
 * Task stacks. Below each lies a guard page. Where the platform cannot make that fault, a mark
 * above it, checked at every switch, still finds most overflows.
 */
#include <ipxe/platform.h>

#include "x86.h"

/* What UEFI firmware may count on: its services and its timer events run on our stacks. */
#define STACK_BYTES (128 * KIB)
#define CALLEE_SAVED_REGISTERS 6
#define MARK_WORDS 32
#define MARK 0x6b63617473206269

struct stack {
	uint8_t guard[PAGE_BYTES];
	uint64_t mark[MARK_WORDS];
	uint64_t words[(STACK_BYTES - 16) / sizeof(uint64_t) - MARK_WORDS];
	struct context {
		uint64_t *stack_pointer;
		struct stack *stack;
	} context;
};
_Static_assert(sizeof(struct stack) % PAGE_BYTES == 0, "whole pages");

void x86_switch_stack(uint64_t **save, uint64_t *load);

static struct context root;
static struct context *running = &root;

struct context *platform_context_create(void (*entry)(void))
{
	struct stack *stack = platform_pages_alloc(sizeof(*stack), PAGE_BYTES, 4 * GIB);

	if (!stack)
		return NULL;
	for (int i = 0; i < MARK_WORDS; i++)
		stack->mark[i] = MARK;

	uint64_t *top = stack->words + ARRAY_SIZE(stack->words);

	*--top = 0; /* where a call would have put its return address */
	*--top = (uintptr_t)entry;
	for (int i = 0; i < CALLEE_SAVED_REGISTERS; i++)
		*--top = 0;
	stack->context = (struct context){ top, stack };
	x86_guard_page(stack->guard, true);
	return &stack->context;
}

void platform_context_destroy(struct context *context)
{
	x86_guard_page(context->stack->guard, false);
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
	x86_switch_stack(from ? &from->stack_pointer : &root.stack_pointer, running->stack_pointer);
}

bool x86_is_stack_guard(uint64_t address)
{
	return running->stack && address - (uintptr_t)running->stack->guard < PAGE_BYTES;
}
