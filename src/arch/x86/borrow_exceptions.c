/* Our exception handlers, for a while, among the descriptor tables of other firmware. */
#include <ipxe/string.h>

#include "cpu.h"
#include "x86.h"

#define IDT_GATES 256
#define GDT_ENTRIES 128
#define TSS_AVAILABLE 0x89
#define TSS_BUSY (1ULL << 41)
#define INTERRUPT_STACKS 7
#define EXCEPTION_STACK 1

static struct descriptor_table firmware_idt;
static uint16_t firmware_tss_selector;

static struct {
	uint32_t unused[9];
	uint64_t interrupt_stacks[INTERRUPT_STACKS];
	uint32_t more_unused[3];
} __attribute__((packed)) tss;

/* An overflow can be reported only from another stack. The firmware's console runs on it too. */
static _Alignas(16) uint8_t exception_stack[64 * KIB];

static void describe_our_tss(uint64_t descriptor[2])
{
	uint64_t base = (uintptr_t)&tss;

	descriptor[0] = (sizeof(tss) - 1) | (base & 0xffffff) << 16 |
			(uint64_t)TSS_AVAILABLE << 40 | (base >> 24 & 0xff) << 56;
	descriptor[1] = base >> 32;
}

/*
 * The CPU keeps the descriptor that LTR has read, so the firmware's GDT can come back at once. Our
 * selector lies past its end, where no code will take it for its own. LTR refuses a null selector:
 * if the firmware had no TSS, ours stays loaded, and no gate refers to it. False if nothing
 * changed.
 */
static bool load_tss(bool ours)
{
	static uint64_t entries[GDT_ENTRIES + 2];
	struct descriptor_table firmware, copy = { sizeof(entries) - 1, (uintptr_t)entries };
	uint16_t selector = ours ? GDT_ENTRIES * sizeof(entries[0]) : firmware_tss_selector;

	__asm__ volatile("sgdt %0" : "=m"(firmware));
	if (firmware.limit >= GDT_ENTRIES * sizeof(entries[0]) ||
	    (!ours && (!selector || selector > firmware.limit)))
		return false;
	memcpy(entries, (void *)firmware.base, firmware.limit + 1);
	if (ours) {
		__asm__ volatile("str %0" : "=m"(firmware_tss_selector));
		describe_our_tss(&entries[GDT_ENTRIES]);
	}
	entries[selector / sizeof(entries[0])] &= ~TSS_BUSY;
	__asm__ volatile("lgdt %0; ltr %w1; lgdt %2"
			 :
			 : "m"(copy), "r"(selector), "m"(firmware)
			 : "memory");
	return true;
}

/* The firmware's table may be read-only, so a copy gets our handlers. */
static void install_handlers(void)
{
	static struct idt_gate gates[IDT_GATES];
	struct descriptor_table table = { .base = (uintptr_t)gates };

	/* All of them, since a gate that stays the firmware's may name any. */
	for (size_t i = 0; i < INTERRUPT_STACKS; i++)
		tss.interrupt_stacks[i] = (uintptr_t)(exception_stack + sizeof(exception_stack));
	__asm__ volatile("sidt %0" : "=m"(firmware_idt));
	table.limit = MIN(firmware_idt.limit, sizeof(gates) - 1);
	memcpy(gates, (void *)firmware_idt.base, table.limit + 1);
	x86_catch_exceptions(gates, load_tss(true) ? EXCEPTION_STACK : 0);
	__asm__ volatile("lidt %0" : : "m"(table) : "memory");
}

static void remove_handlers(void)
{
	__asm__ volatile("lidt %0" : : "m"(firmware_idt) : "memory");
	load_tss(false);
}

void cpu_borrow_exceptions(bool wanted)
{
	uint64_t flags = interrupts_mask();

	if (wanted)
		install_handlers();
	else
		remove_handlers();
	interrupts_restore(flags);
}
