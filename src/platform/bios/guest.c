#include <ipxe/console.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>

#include "guest.h"

#define MAX_HOOKS 8

static struct hook {
	uint8_t vector;
	struct far_pointer handler, *next;
} hooks[MAX_HOOKS];
static size_t hook_count;
static struct ranges lent;

void guest_begin(uint64_t spare_bytes)
{
	bios_console_flush();
	console_own_keyboard(false);
	bios_forget_caller();
	memory_lend(&lent, spare_bytes);
	guest_map_prepare(&lent);
}

void guest_end(void)
{
	descriptors_load(); /* the guest may have loaded a TSS of its own */
	memory_take_back(&lent);
	console_own_keyboard(true);
}

void guest_hook(uint8_t vector, struct far_pointer handler, struct far_pointer *next)
{
	for (size_t i = 0; i < hook_count; i++)
		if (hooks[i].next == next)
			return;
	ASSERT(hook_count < MAX_HOOKS);
	hooks[hook_count++] = (struct hook){ vector, handler, next };
	*next = *interrupt_vector(vector);
	*interrupt_vector(vector) = handler;
}

void guest_install_hooks(void)
{
	guest_hook(0x15, resident_entry(resident_int15), &resident->next_int15);
	table_for_each(guest_drives, drives)
		if (shutdown_keeps_cards && !resident->hooks_active)
			drives->install_hooks();
	resident->hooks_active = true;
}

bool guest_remove_hooks(void)
{
	table_for_each(guest_drives, drives)
		drives->remove_hooks();
	resident->hooks_active = false;
	/* The latest first, since two may share a vector. */
	for (size_t i = hook_count; i--;) {
		struct hook *hook = &hooks[i];

		if (far_to_pointer(*interrupt_vector(hook->vector)) !=
		    far_to_pointer(hook->handler))
			continue;
		*interrupt_vector(hook->vector) = *hook->next;
		memmove(hook, hook + 1, (--hook_count - i) * sizeof(*hook));
	}
	return !hook_count;
}
