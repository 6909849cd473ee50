/* 64-bit POWER, as <ipxe/cpu.h> describes it. */
#pragma once

#define CPU_NAME "ppc64"

#define CPU_DHCP_ARCH_EFI_HTTP 0 /* it has no UEFI */

/* The lighter lwsync does not order a store to memory before one to a register. */
static inline void cpu_store_barrier(void)
{
	__asm__ volatile("sync" : : : "memory");
}

static inline void cpu_load_barrier(void)
{
	__asm__ volatile("sync" : : : "memory");
}

static inline void cpu_relax(void)
{
	__asm__ volatile("" : : : "memory");
}
