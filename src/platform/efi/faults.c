/* Our exception handlers and stack guards, which are in force only in the foreground. */
#include <ipxe/cpu.h>
#include <ipxe/ranges.h>

#include "environment.h"

static bool catching;
static struct ranges guards;

/* Firmware that cannot do this leaves the stacks with only their marks. */
static void protect(uint64_t page, bool guarded)
{
	struct efi_cpu *cpu = efi_find_protocol(&efi_cpu_guid);

	if (cpu)
		cpu->set_memory_attributes(cpu, page, PAGE_BYTES,
					   guarded ? EFI_MEMORY_READ_PROTECTED : 0);
}

void platform_guard_page(void *page, bool guarded)
{
	if (guarded && guards.count < RANGES_MAX)
		ranges_add(&guards, (uintptr_t)page, PAGE_BYTES);
	else if (guarded || !ranges_claim(&guards, (uintptr_t)page, PAGE_BYTES))
		return;
	if (catching)
		protect((uintptr_t)page, guarded);
}

void efi_catch_faults(bool wanted)
{
	cpu_borrow_exceptions(wanted);

	/* After ExitBootServices, a kernel may use our pages on the firmware's page tables. */
	catching = wanted;
	for (size_t i = 0; i < guards.count; i++)
		protect(guards.at[i].start, wanted);
}
