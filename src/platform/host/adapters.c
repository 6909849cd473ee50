#include "adapters.h"

#include <string.h>
#include "host.h"

#define MOST_ADAPTERS 8
#define H_PARAMETER (-4)

static struct host_adapter *adapters[MOST_ADAPTERS];
static unsigned int plugged;

unsigned int host_plug_adapter(struct host_adapter *adapter)
{
	ASSERT(plugged < MOST_ADAPTERS);
	adapters[plugged] = adapter;
	return plugged++;
}

void host_unplug_adapters(void)
{
	plugged = 0;
}

bool platform_find_adapter(const char *compatible, const char *handle_property, unsigned int index,
			   struct adapter_node *node)
{
	(void)handle_property;
	for (unsigned int i = 0; i < plugged; i++) {
		if (!strcmp(adapters[i]->compatible, compatible) && !index--) {
			*node = adapters[i]->node;
			return true;
		}
	}
	return false;
}

int64_t platform_hypercall(uint64_t number, uint64_t values[HYPERCALL_VALUES])
{
	uint64_t registers[1 + HYPERCALL_VALUES] = { number };

	for (unsigned int i = 0; i < plugged; i++) {
		if (adapters[i]->node.handle != values[0])
			continue;
		memcpy(registers + 1, values, HYPERCALL_VALUES * sizeof(*values));
		adapters[i]->call(adapters[i], registers);
		memcpy(values, registers + 1, HYPERCALL_VALUES * sizeof(*values));
		return registers[0];
	}
	return H_PARAMETER;
}

int64_t platform_adapter_store(uint64_t real_address, uint64_t value)
{
	for (unsigned int i = 0; i < plugged; i++)
		if (adapters[i]->store(adapters[i], real_address, value))
			return 0;
	return H_PARAMETER;
}

void platform_dma_window(uint64_t *start, uint64_t *size)
{
	*start = HOST_RAM_BUS_BASE;
	*size = platform_ram_bytes();
}
