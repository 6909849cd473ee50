/* The GDT, the TSS and the IDT. */
#include "../../arch/x86/x86.h"
#include "bios.h"

#define SELECTOR_TSS 0x20
#define TSS_AVAILABLE 0x89
#define EXCEPTION_STACK 1

void ignore_interrupt(void);

static struct {
	uint32_t low, high;
} gdt[6] = {
	[SELECTOR_CODE64 / 8] = { DESCRIPTOR_LOW, DESCRIPTOR_CODE64_HIGH },
	[SELECTOR_DATA / 8] = { DESCRIPTOR_LOW, DESCRIPTOR_DATA_HIGH },
};

static struct {
	uint32_t unused[9];
	uint64_t interrupt_stacks[7];
	uint32_t more_unused[3];
} __attribute__((packed)) tss;

static struct idt_gate idt[256];
/* An overflowed stack can be reported only from another one. */
static _Alignas(16) uint8_t exception_stack[16 * KIB];

static void set_descriptor(uint16_t selector, uint32_t base, uint16_t limit, uint32_t type_bits)
{
	gdt[selector / 8].low = base << 16 | limit;
	gdt[selector / 8].high = (base & 0xff000000) | type_bits | (base >> 16 & 0xff);
}

static struct descriptor_table gdt_pointer(void)
{
	return (struct descriptor_table){ sizeof(gdt) - 1, (uintptr_t)gdt };
}

struct descriptor_table descriptors_set_code16(uint32_t base)
{
	set_descriptor(SELECTOR_CODE16, base, DESCRIPTOR_LOW, DESCRIPTOR_CODE16_HIGH);
	return gdt_pointer();
}

void descriptors_load(void)
{
	struct descriptor_table gdtr = gdt_pointer(), idtr = { sizeof(idt) - 1, (uintptr_t)idt };

	tss.interrupt_stacks[EXCEPTION_STACK - 1] =
		(uintptr_t)(exception_stack + sizeof(exception_stack));
	set_descriptor(SELECTOR_TSS, (uintptr_t)&tss, sizeof(tss) - 1, TSS_AVAILABLE << 8);
	for (size_t vector = 0; vector < ARRAY_SIZE(idt); vector++)
		x86_set_gate(&idt[vector], ignore_interrupt, 0);
	x86_catch_exceptions(idt, EXCEPTION_STACK);
	__asm__ volatile("lgdt %0; lidt %1; ltr %w2"
			 :
			 : "m"(gdtr), "m"(idtr), "r"(SELECTOR_TSS)
			 : "memory");
}
