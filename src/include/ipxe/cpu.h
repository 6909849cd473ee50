/*
 * What a folder of src/arch supplies, so that nothing else has to name a CPU.
 *
 * Its traits.h has what the compiler must see:
 *
 *   CPU_NAME             the CPU as iPXE's ${buildarch} spells it
 *   cpu_store_barrier()  a device sees earlier stores to memory before later ones
 *   cpu_load_barrier()   later loads see what a device wrote before the thing just loaded
 *   CPU_DHCP_ARCH_EFI_HTTP  DHCP's option 93 for UEFI HTTP boot, or 0
 *   cpu_relax()          the body of a busy wait
 *
 * and, if UEFI runs on the CPU:
 *
 *   CPU_EFI_CALL         the attribute for UEFI's calling convention
 *   CPU_PE_MACHINE       the machine type of the programs that can run, and
 *   CPU_PE_MACHINE_NAME  what messages call it
 *   CPU_EFI_LOADER       the boot loader's name on removable media
 *   CPU_DHCP_ARCH_EFI    DHCP's option 93
 *
 * Its sources define the functions below, the mmio_ accessors of pci.h, and platform_time_us and
 * platform_library_call of platform.h. One whose platforms have no use for a function may lack it.
 * The host build uses only the traits.
 */
#pragma once

#include <ipxe/base.h>

#if defined(__x86_64__)
#include "../../arch/x86/traits.h"
#elif defined(__aarch64__)
#include "../../arch/aarch64/traits.h"
#elif defined(__powerpc64__)
#include "../../arch/ppc64/traits.h"
#else
#error "src/arch has no folder for this CPU"
#endif

/* A counter that runs at a steady rate. The clock needs that rate before it can tell the time. */
uint64_t cpu_ticks(void);
bool cpu_clock_calibrate(void); /* in 5 ms at most. False if the CPU cannot tell */
void cpu_clock_set_rate(uint64_t ticks_per_ms);

/* Sleeps until the next interrupt. False, and at once, if interrupts are masked. */
bool cpu_wait_for_interrupt(void);

/* From the CPU's own generator. False if it has none. */
bool cpu_entropy(void *bytes, size_t len);

/* Stacks grow down from `top`, which is aligned to 16 bytes. `entry` never returns. */
void *cpu_stack_prepare(void *top, void (*entry)(void));
/* `load` came from cpu_stack_prepare, or from the `save` of an earlier switch. */
void cpu_stack_switch(void **save, void *load);
int cpu_call_on_stack(void *top, int (*function)(void));

/*
 * For firmware that has exception handlers of its own: puts ours in their place, or puts them
 * back. Calls alternate. Ours print what happened, halt the devices and call platform_abort.
 */
void cpu_borrow_exceptions(bool wanted);

/* The platform supplies these two. A guarded page faults when touched, if the machine allows. */
void platform_guard_page(void *page, bool guarded);
bool platform_is_stack_guard(uint64_t address); /* of the running task's stack */
