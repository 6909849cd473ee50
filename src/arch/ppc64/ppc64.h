/* What this CPU offers to its platforms, beyond <ipxe/cpu.h>. All runs with translation off. */
#pragma once

#include <ipxe/hypervisor.h>

#define MSR_DATA_TRANSLATION 0x10
#define MSR_CODE_TRANSLATION 0x20

/* Runs 32-bit code under `msr`, with three arguments. It may spoil any register's upper half. */
int32_t ppc64_call_32_bit(uint32_t r3, uint32_t r4, uint32_t r5, uint32_t address, uint64_t msr);

/* Lets the CPU run what was stored there. */
void ppc64_sync_code(const void *start, size_t len);

/* As platform_hypercall, through one of the two gates. */
int64_t ppc64_hypercall(uint64_t number, uint64_t values[HYPERCALL_VALUES], const void *gate);
extern const char ppc64_common_gate[], ppc64_adapter_gate[];

/* Makes the 256 MiB of effective addresses from `start` the virtual segment `id`, or nothing. */
void ppc64_add_segment(uint64_t start, uint64_t id);
void ppc64_remove_segment(uint64_t start);
/* One store with translation on, after all earlier stores. */
void ppc64_store_translated(uint64_t address, uint64_t value);
