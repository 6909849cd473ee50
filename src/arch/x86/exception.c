/* A CPU exception says where it happened, instead of resetting the machine. */
#include <ipxe/device.h>
#include <ipxe/console.h>
#include <ipxe/platform.h>

#include "x86.h"

#define ENTRY_BYTES 16
#define GATE_INTERRUPT 0x8e
#define VECTOR_PAGE_FAULT 14

extern const char x86_exception_entries[];
/* Both linker scripts put this at address 0, so that offsets from it suit addr2line. */
extern const char x86_image_start[];

static const char names[][24] = {
	[0] = "division error",
	[1] = "debug trap",
	[3] = "breakpoint",
	[4] = "overflow",
	[5] = "bound exceeded",
	[6] = "invalid instruction",
	[7] = "no floating-point unit",
	[8] = "double fault",
	[10] = "invalid TSS",
	[11] = "segment not present",
	[12] = "stack fault",
	[13] = "protection fault",
	[VECTOR_PAGE_FAULT] = "page fault",
	[16] = "floating-point error",
	[17] = "alignment check",
	[18] = "machine check",
	[19] = "SIMD error",
};

void x86_set_gate(struct idt_gate *gate, const void *handler, unsigned int stack_index)
{
	uintptr_t offset = (uintptr_t)handler;
	uint16_t code_segment;

	__asm__("mov %%cs, %0" : "=r"(code_segment));
	*gate = (struct idt_gate){
		.offset_low = offset,
		.selector = code_segment,
		.stack_index = stack_index,
		.type = GATE_INTERRUPT,
		.offset_middle = offset >> 16,
		.offset_high = offset >> 32,
	};
}

void x86_catch_exceptions(struct idt_gate *idt, unsigned int stack_index)
{
	for (size_t vector = 0; vector < ARRAY_SIZE(names); vector++)
		if (names[vector][0])
			x86_set_gate(&idt[vector], x86_exception_entries + vector * ENTRY_BYTES,
				     stack_index);
}

static void describe(const struct x86_exception *exception)
{
	console_printf("\nibboot stopped on a CPU exception: %s at ibboot+%#lx (address %#lx, "
		       "stack %#lx, code %#lx).\n",
		       exception->vector < ARRAY_SIZE(names) ? names[exception->vector] : "unknown",
		       exception->rip - (uintptr_t)x86_image_start, exception->rip, exception->rsp,
		       exception->error_code);
	if (exception->vector == VECTOR_PAGE_FAULT) {
		uint64_t address;

		__asm__ volatile("mov %%cr2, %0" : "=r"(address));
		/* Only the platform knows the root task's guard, but nothing else faults so near.
		 */
		bool overflow = platform_is_stack_guard(address) ||
				address + PAGE_BYTES - exception->rsp < 2 * PAGE_BYTES;

		console_printf("It touched %#lx%s.\n", address,
			       overflow ? ": a task's stack overflowed" : "");
	}
}

void x86_report_exception(const struct x86_exception *exception)
{
	/* If a step faults in its turn, go on with the next. */
	static unsigned int step;

	if (step == 0) {
		step++;
		describe(exception);
	}
	if (step == 1) {
		step++;
		device_halt_all();
	}
	platform_abort();
}
