/* Calls into real mode, and from it. */
#pragma once

#include "resident.h"

#define FLAG_CARRY 0x0001
#define FLAG_ZERO 0x0040
#define FLAG_INTERRUPTS 0x0200

/* The BIOS data area. */
#define BDA_COM1_PORT 0x400
#define BDA_EBDA_SEGMENT 0x40e
#define BDA_BASE_MEMORY_KIB 0x413

#define BOOT_PROGRAM_ADDRESS 0x7c00
/* Clear of what the next boot device loads or takes, and of BIOSes' data just below 0x7c00. */
#define PARTING_STACK ((struct far_pointer){ .segment = 0x7000, .offset = 0xfff0 })

#define GENERAL_REGISTER(letter)                      \
	union {                                       \
		uint32_t e##letter##x;                \
		uint16_t letter##x;                   \
		struct {                              \
			uint8_t letter##l, letter##h; \
		};                                    \
	}

/* The registers, as resident.S keeps them on the real-mode stack. */
struct real_frame {
	uint16_t gs, fs, es, ds;
	uint32_t edi, esi, ebp, unused;
	GENERAL_REGISTER(b);
	GENERAL_REGISTER(d);
	GENERAL_REGISTER(c);
	GENERAL_REGISTER(a);
	uint16_t reason;
	uint32_t flags;
	struct far_pointer next; /* where real mode goes on */
} __attribute__((packed));

/* Takes memory from the top of base memory, and fills it. */
void resident_install(void);
/*
 * Gives back all but the boot tables, unless someone else has taken more since. Calls work until it
 * is overwritten.
 */
void resident_release(void);
struct far_pointer resident_entry(const uint8_t *label);
struct far_pointer resident_pointer(const void *member); /* into *resident */

static inline void *far_to_pointer(struct far_pointer far)
{
	return physical(far.segment * 16UL + far.offset);
}

static inline struct far_pointer *interrupt_vector(uint8_t number)
{
	return physical(number * sizeof(struct far_pointer));
}

uint32_t base_memory_end(void);
uint32_t base_memory_end_without_us(void); /* as resident_release will leave it */
void set_base_memory_end(uint32_t end);

/* Each takes the registers from `frame` and leaves the results there. False if CF came back set. */
bool bios_interrupt(uint8_t number, struct real_frame *frame);
/* Calls frame->next, with `words` on the stack above the return address. */
void real_mode_call(struct real_frame *frame, const uint16_t *words, size_t count);
/* The same, for a program that needs a stack of its own and may call us through `serve`. */
void real_mode_run(struct real_frame *frame, struct far_pointer stack, const uint16_t *words,
		   size_t count, void (*serve)(struct real_frame *caller));
/* Leaves for frame->next, for good. */
_Noreturn void real_mode_jump(const struct real_frame *frame, struct far_pointer stack);
