/* 64-bit Arm, as <ipxe/cpu.h> describes it. This is enough to compile for it, but not to link. */
#pragma once

#define CPU_NAME "arm64"

#define CPU_EFI_CALL /* the standard convention */
#define CPU_PE_MACHINE 0xaa64
#define CPU_PE_MACHINE_NAME "AArch64"
#define CPU_EFI_LOADER "BOOTAA64.EFI"
#define CPU_DHCP_ARCH_EFI 11
#define CPU_DHCP_ARCH_EFI_HTTP 19

/* A device lies outside the inner shareable domain, which is all that C's fences order. */
static inline void cpu_store_barrier(void)
{
	__asm__ volatile("dmb oshst" : : : "memory");
}

static inline void cpu_load_barrier(void)
{
	__asm__ volatile("dmb oshld" : : : "memory");
}

static inline void cpu_relax(void)
{
	__asm__ volatile("yield" : : : "memory");
}
