/* x86-64, as <ipxe/cpu.h> describes it. */
#pragma once

#define CPU_NAME "x86_64"

#define CPU_EFI_CALL __attribute__((ms_abi))
#define CPU_PE_MACHINE 0x8664
#define CPU_PE_MACHINE_NAME "x86-64"
#define CPU_EFI_LOADER "BOOTX64.EFI"
#define CPU_DHCP_ARCH_EFI 7
#define CPU_DHCP_ARCH_EFI_HTTP 16

/* The CPU keeps stores in order, and loads too, so only the compiler must be held back. */
static inline void cpu_store_barrier(void)
{
	__asm__ volatile("" : : : "memory");
}

static inline void cpu_load_barrier(void)
{
	__asm__ volatile("" : : : "memory");
}

static inline void cpu_relax(void)
{
	__asm__ volatile("pause" : : : "memory");
}
