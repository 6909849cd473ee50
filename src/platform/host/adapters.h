/* Adapters that hypervisor calls drive (hypervisor.h), and the device tree that names them. */
#pragma once

#include <ipxe/hypervisor.h>

struct host_adapter {
	const char *compatible;
	struct adapter_node node;
	/* r3 to r12, in and out. Calls come to the adapter whose handle is in r4. */
	void (*call)(struct host_adapter *adapter, uint64_t registers[1 + HYPERCALL_VALUES]);
	/* False if the register is another adapter's. */
	bool (*store)(struct host_adapter *adapter, uint64_t address, uint64_t value);
};

/* Returns how many were plugged before it. */
unsigned int host_plug_adapter(struct host_adapter *adapter);
void host_unplug_adapters(void); /* their drivers must have forgotten them */
