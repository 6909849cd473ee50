/*
 * What the BIOS and UEFI platforms share. Of platform.h and pci.h, this folder supplies
 * platform_time_us, the contexts, platform_library_call, the heap and the mmio_
 * accessors. Memory and registers are identity-mapped.
 */
#pragma once

#include <ipxe/calendar.h>
#include <ipxe/base.h>

/* Each platform supplies this: makes a page fault when touched, or usable again. May do nothing. */
void x86_guard_page(void *page, bool guarded);

/* Finds the TSC's rate from the CPU or the 8254, in 5 ms at most. False if neither can tell. */
bool x86_clock_calibrate(void);
void x86_clock_set_rate(uint64_t tsc_khz);

/* From RDSEED or RDRAND. False if the CPU has neither. */
bool x86_cpu_entropy(void *bytes, size_t len);

/* Reads the CMOS clock, taking it for UTC. */
bool x86_rtc_read(uint64_t *unix_seconds);

/* A polled 16550. Port 0 stands for none: writes vanish and reads find nothing. */
struct uart {
	uint16_t port;
	unsigned int fifo_bytes;
	bool stuck; /* it stopped sending, so writes no longer wait for it */
};

/* Keeps a usable speed that the firmware set, else picks 115200 8N1. False if nothing is there. */
bool uart_open(struct uart *uart, uint16_t port);
void uart_write(struct uart *uart, const char *bytes, size_t len);
int uart_read(struct uart *uart); /* -1 if there is no byte */
bool uart_is_sending(struct uart *uart);
void uart_flush(struct uart *uart);
/* Whether `action` makes someone else send on this port. What they send is swallowed. */
bool uart_is_used_by(struct uart *uart, void (*action)(void));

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
/* Whether the address lies in the guard page of the running task's stack. */
bool x86_is_stack_guard(uint64_t address);
