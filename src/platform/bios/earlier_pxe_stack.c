/*
 * Shuts down the PXE stack that loaded ibboot.pxe. Its card must stop writing to memory, and it may
 * be the very HCA that we are about to drive. Its base memory stays taken: we need little of that.
 */
#include <ipxe/console.h>
#include <ipxe/string.h>

#include "bios.h"
#include "pxe_spec.h"

#define INSTALLATION_CHECK 0x5650
#define INSTALLED 0x564e
#define BASE_MEMORY_LIMIT 0xa0000
#define PXENV_2_0_BYTES offsetof(struct pxenv, pxe)

static bool is_valid_pxenv(const struct pxenv *pxenv)
{
	return !memcmp(pxenv->signature, "PXENV+", sizeof(pxenv->signature)) &&
	       pxenv->length >= PXENV_2_0_BYTES && !byte_sum(pxenv, pxenv->length);
}

static bool is_valid_pxe(const struct pxe *pxe)
{
	return !memcmp(pxe->signature, "!PXE", sizeof(pxe->signature)) &&
	       pxe->length >= offsetof(struct pxe, stack) && !byte_sum(pxe, pxe->length);
}

static const struct pxenv *ask_for_pxenv(void)
{
	struct real_frame check = { .ax = INSTALLATION_CHECK };

	if (is_valid_pxenv(physical(handover.pxenv)))
		return physical(handover.pxenv);
	if (!bios_interrupt(0x1a, &check) || check.ax != INSTALLED)
		return NULL;

	const struct pxenv *pxenv = far_to_pointer((struct far_pointer){ check.bx, check.es });

	return is_valid_pxenv(pxenv) ? pxenv : NULL;
}

static struct far_pointer best_entry(const struct pxenv *pxenv)
{
	if (pxenv->version < PXE_VERSION || pxenv->length < sizeof(*pxenv))
		return pxenv->entry;

	const struct pxe *pxe = far_to_pointer(pxenv->pxe);

	return is_valid_pxe(pxe) ? pxe->entry : pxenv->entry;
}

/* Not every stack passes PXENV+ or answers INT 1Ah, but all lie above the free base memory. */
static bool find_entry(struct far_pointer *entry)
{
	const struct pxenv *pxenv = ask_for_pxenv();

	for (uint32_t at = base_memory_end(); !pxenv && at < BASE_MEMORY_LIMIT; at += 16) {
		const struct pxe *pxe = physical(at);

		if (is_valid_pxe(pxe)) {
			*entry = pxe->entry;
			return true;
		}
		if (is_valid_pxenv(physical(at)))
			pxenv = physical(at);
	}
	if (pxenv)
		*entry = best_entry(pxenv);
	return pxenv;
}

/* Passes the arguments both ways, so that either kind of entry point finds them. */
static uint16_t call_stack(struct far_pointer entry, enum pxe_opcode opcode)
{
	struct far_pointer block = resident_pointer(resident->buffer);
	uint16_t words[] = { opcode, block.offset, block.segment };
	struct real_frame frame = { .bx = opcode,
				    .es = block.segment,
				    .edi = block.offset,
				    .flags = FLAG_INTERRUPTS,
				    .next = entry };

	memset(resident->buffer, 0, sizeof(resident->buffer));
	real_mode_call(&frame, words, ARRAY_SIZE(words));
	return load_le16(resident->buffer);
}

void pxe_unload_earlier_stack(void)
{
	struct far_pointer entry;

	if (!find_entry(&entry))
		return;

	uint16_t status = call_stack(entry, PXE_UNDI_SHUTDOWN);

	if (status != PXE_SUCCESS)
		console_printf(
			"The PXE ROM that loaded ibboot failed to stop its card (status %#x).\n",
			status);
	call_stack(entry, PXE_UNLOAD_STACK);
	call_stack(entry, PXE_STOP_UNDI);
}
