/* What the BIOS platform needs of an x86 machine, beyond <ipxe/cpu.h>. */
#pragma once

#include <ipxe/cpu.h>

#define x86_guard_page platform_guard_page
#define x86_clock_calibrate cpu_clock_calibrate
#define x86_clock_set_rate cpu_clock_set_rate
#define x86_cpu_entropy cpu_entropy

struct idt_gate {
	uint16_t offset_low, selector;
	uint8_t stack_index, type;
	uint16_t offset_middle;
	uint32_t offset_high, reserved;
};

#define X86_EXCEPTIONS 32

void x86_set_gate(struct idt_gate *gate, const void *handler, unsigned int stack_index);
/*
 * Points the gates of all faults at x86_report_exception, leaving those of NMI and of reserved
 * vectors alone. `stack_index` picks a stack of the TSS; with 0 it is the interrupted one.
 */
void x86_catch_exceptions(struct idt_gate *idt, unsigned int stack_index);

struct x86_exception {
	uint64_t rbp, vector, error_code;
	uint64_t rip, cs, rflags, rsp, ss;
};

/* Prints what happened and where, halts the cards and calls platform_abort. */
_Noreturn void x86_report_exception(const struct x86_exception *exception);
