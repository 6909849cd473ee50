/*
 * The partition's hypervisor, by the Linux on Power Architecture Reference.
 *
 * With translation off, every access goes through the cache, which a register must not. So a store
 * to one goes through a page table entry of our own, as it would in an operating system.
 */
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "../../arch/ppc64/ppc64.h"
#include "client.h"

#define H_REMOVE 0x04
#define H_ENTER 0x08
#define H_RANDOM 0x300

#define WINDOW_START (4 * GIB)
/* So small that its pages hash into the smallest page table, which has 2,048 groups. */
#define WINDOW_SEGMENT 0x400UL
#define WINDOW_PAGES 8
#define ENTRIES_IN_GROUP 8

#define PTE0_VALID 0x01
#define PTE0_BOLTED 0x10
#define PTE1_READ_WRITE 0x002
#define PTE1_NO_EXECUTE 0x004
#define PTE1_GUARDED 0x008
#define PTE1_CACHE_INHIBITED 0x020
#define PTE1_CHANGED_AND_REFERENCED 0x180

static struct {
	uint64_t real_page, table_index;
} window[WINDOW_PAGES];
static size_t mapped_pages;

static void unmap_all(void)
{
	if (mapped_pages)
		ppc64_remove_segment(WINDOW_START);
	while (mapped_pages) {
		uint64_t values[HYPERCALL_VALUES] = { 0, window[--mapped_pages].table_index };

		ppc64_hypercall(H_REMOVE, values, ppc64_common_gate);
	}
}

static int64_t map_next(uint64_t real_page)
{
	uint64_t values[HYPERCALL_VALUES] = {
		0,
		(WINDOW_SEGMENT ^ mapped_pages) * ENTRIES_IN_GROUP,
		WINDOW_SEGMENT << 12 | PTE0_BOLTED | PTE0_VALID,
		real_page | PTE1_CHANGED_AND_REFERENCED | PTE1_CACHE_INHIBITED | PTE1_GUARDED |
			PTE1_NO_EXECUTE | PTE1_READ_WRITE,
	};
	int64_t status = ppc64_hypercall(H_ENTER, values, ppc64_common_gate);

	if (status)
		return status;
	if (!mapped_pages)
		ppc64_add_segment(WINDOW_START, WINDOW_SEGMENT);
	window[mapped_pages].real_page = real_page;
	window[mapped_pages++].table_index = values[0];
	return 0;
}

int64_t platform_adapter_store(uint64_t real_address, uint64_t value)
{
	uint64_t real_page = align_down(real_address, PAGE_BYTES);
	size_t i = 0;

	while (i < mapped_pages && window[i].real_page != real_page)
		i++;
	if (i == WINDOW_PAGES) {
		unmap_all();
		i = 0;
	}

	int64_t status = i < mapped_pages ? 0 : map_next(real_page);

	if (!status)
		ppc64_store_translated(WINDOW_START + i * PAGE_BYTES + real_address % PAGE_BYTES,
				       value);
	return status;
}

int64_t platform_hypercall(uint64_t number, uint64_t values[HYPERCALL_VALUES])
{
	/* The call may take a page away. This also leaves none mapped once the driver has stopped.
	 */
	unmap_all();
	return ppc64_hypercall(number, values, ppc64_adapter_gate);
}

bool platform_find_adapter(const char *compatible, const char *handle_property, unsigned int index,
			   struct adapter_node *node)
{
	uint32_t found = ofw_find(0, "compatible", compatible);

	for (; found && index; index--)
		found = ofw_find(found, "compatible", compatible);
	if (ofw_property(found, handle_property, &node->handle, sizeof(node->handle)) !=
	    sizeof(node->handle))
		node->handle = 0;
	ofw_text(found, "ibm,loc-code", node->location, sizeof(node->location));
	return found;
}

/* The generator came with POWER7+. */
bool platform_entropy(void *bytes, size_t len)
{
	if (!ofw_find(0, "compatible", "ibm,random"))
		return false;
	for (size_t done = 0; done < len; done += sizeof(uint64_t)) {
		uint64_t values[HYPERCALL_VALUES] = { 0 };

		if (ppc64_hypercall(H_RANDOM, values, ppc64_common_gate))
			return false;
		memcpy((uint8_t *)bytes + done, values, MIN(len - done, sizeof(uint64_t)));
	}
	return true;
}
