/* Real mode runs as a coroutine of whichever task called it. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "bios.h"
#include "real_mode.h"

#define INTERRUPT_VECTORS 256

struct far_pointer real_mode_resume(struct far_pointer stack);
void real_mode_left(void);

struct resident *resident;
static uint32_t base_memory_before;

uint32_t base_memory_end(void)
{
	return load_le16(physical(BDA_BASE_MEMORY_KIB)) * KIB;
}

void set_base_memory_end(uint32_t end)
{
	store_le16(physical(BDA_BASE_MEMORY_KIB), end / KIB);
}

struct far_pointer resident_pointer(const void *member)
{
	return (struct far_pointer){ (uintptr_t)member - (uintptr_t)resident,
				     (uintptr_t)resident / 16 };
}

struct far_pointer resident_entry(const uint8_t *label)
{
	return resident_pointer(resident->code + (label - resident_code));
}

void resident_install(void)
{
	uint64_t cr0, cr3, cr4;

	__asm__("mov %%cr0, %0; mov %%cr3, %1; mov %%cr4, %2" : "=r"(cr0), "=r"(cr3), "=r"(cr4));
	base_memory_before = base_memory_end();
	resident = physical(align_down(base_memory_before - sizeof(*resident), PAGE_BYTES));
	set_base_memory_end((uintptr_t)resident);

	ASSERT(resident_code_end - resident_code <= RESIDENT_DRIVE_CODE);
	memset(resident, 0, sizeof(*resident));
	memcpy(resident->code, resident_code, resident_code_end - resident_code);
	resident->long_gdt = descriptors_set_code16((uintptr_t)resident);
	resident->long_entry.offset = (uintptr_t)real_mode_left;
	resident->long_entry.selector = SELECTOR_CODE64;
	resident->long_cr3 = cr3;
	resident->real_cr0 = cr0 & ~(CR0_PG | CR0_PE);
	resident->real_cr4 = cr4 & ~CR4_PAE_AND_SSE;
	resident->real_idt.limit = INTERRUPT_VECTORS * sizeof(struct far_pointer) - 1;
	resident->real_entry = resident_entry(resident_real);
}

uint32_t base_memory_end_without_us(void)
{
	if (base_memory_end() != (uintptr_t)resident)
		return base_memory_end();
	return resident->boot_table_bytes ? align_down((uintptr_t)resident->boot_tables, KIB)
					  : base_memory_before;
}

void resident_release(void)
{
	set_base_memory_end(base_memory_end_without_us());
}

static void push(struct far_pointer *stack, const void *bytes, size_t len)
{
	stack->offset -= len;
	memcpy(far_to_pointer(*stack), bytes, len);
}

void real_mode_run(struct real_frame *frame, struct far_pointer stack, const uint16_t *words,
		   size_t count, void (*serve)(struct real_frame *caller))
{
	struct far_pointer return_address = resident_entry(resident_returned);

	push(&stack, words, count * sizeof(*words));
	push(&stack, &return_address, sizeof(return_address));
	push(&stack, frame, sizeof(*frame));
	for (;;) {
		stack = real_mode_resume(stack);

		struct real_frame *caller = far_to_pointer(stack);

		if (caller->reason == REASON_RETURNED) {
			*frame = *caller;
			return;
		}
		serve(caller);
	}
}

/* An interrupt handler called us while we were inside the BIOS. */
static void refuse(struct real_frame *caller)
{
	caller->ax = 1;
	caller->flags |= FLAG_CARRY;
}

void real_mode_call(struct real_frame *frame, const uint16_t *words, size_t count)
{
	real_mode_run(frame, resident_pointer(resident->stack + sizeof(resident->stack)), words,
		      count, refuse);
}

bool bios_interrupt(uint8_t number, struct real_frame *frame)
{
	uint16_t flags = frame->flags | FLAG_INTERRUPTS;

	frame->next = *interrupt_vector(number);
	frame->flags &= ~FLAG_INTERRUPTS;
	real_mode_call(frame, &flags, 1);
	return !(frame->flags & FLAG_CARRY);
}

void real_mode_jump(const struct real_frame *frame, struct far_pointer stack)
{
	push(&stack, frame, sizeof(*frame));
	for (;;) {
		stack = real_mode_resume(stack);
		refuse(far_to_pointer(stack));
	}
}
