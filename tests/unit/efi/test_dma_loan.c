/* Lending memory through a PCI I/O protocol that puts a buffer of its own in between. */
#include <ipxe/dma_loan.h>
#include <ipxe/platform.h>

#include "unit.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The core's part and UEFI's together, under names that the host platform does not have. */
#define platform_dma_map efi_dma_map
#define platform_dma_unmap efi_dma_unmap
#define dma_lend efi_lend
#define dma_lend_copy efi_lend_copy
#define dma_take_back efi_take_back
#include "platform/efi/dma_loan.c" /* NOLINT(bugprone-suspicious-include) */
#include "core/dma_loan.c"	   /* NOLINT(bugprone-suspicious-include) */
#include "platform/host/host.h"

#define WINDOW 0x7700003000ULL
#define DEVICE_READS 0
#define DEVICE_WRITES 1

static struct {
	size_t room; /* the most that it maps */
	efi_status_t unmapping;
	uint32_t operation;
	void *host;
	size_t size;
	bool flushed;
	char bounce[64];
} bus;

static EFIAPI efi_status_t map(struct efi_pci_io *self, uint32_t operation, void *host,
			       size_t *size, uint64_t *address, void **mapping)
{
	assert_null(bus.host);
	if (!bus.room)
		return EFI_OUT_OF_RESOURCES;
	bus.operation = operation;
	bus.host = host;
	bus.size = *size = MIN(*size, bus.room);
	bus.flushed = false;
	if (operation == DEVICE_READS)
		memcpy(bus.bounce, host, bus.size);
	*address = WINDOW;
	*mapping = &bus;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t flush(struct efi_pci_io *self)
{
	assert_non_null(bus.host);
	bus.flushed = true;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t unmap(struct efi_pci_io *self, void *mapping)
{
	assert_ptr_equal(mapping, &bus);
	if (bus.operation == DEVICE_WRITES)
		memcpy(bus.host, bus.bounce, bus.size);
	bus.host = NULL;
	return bus.unmapping;
}

static struct efi_pci_io io = { .map = map, .unmap = unmap, .flush = flush };
static struct efi_card card = { .io = &io };
static struct pci_device pci = { .dev.ops = &pci_device_ops, .platform_data = &card };

/* The device reads the one word and writes the other, wherever its bus address leads. */
static void exchange(bool through_the_bus)
{
	char bytes[] = "question";

	for (int writes = 0; writes <= 1; writes++) {
		struct dma_loan loan = {
			.device = &pci.dev, .bytes = bytes, .len = 8, .device_writes = writes
		};

		assert_int_equal(dma_lend(&loan), 0);
		assert_int_equal(loan.bus == WINDOW, through_the_bus);
		assert_int_equal(!!bus.host, through_the_bus);

		char *seen = through_the_bus ? bus.bounce : host_ram_for_device(loan.bus, 8);

		if (writes)
			memcpy(seen, "response", 9);
		else
			assert_memory_equal(seen, "question", 8);
		assert_int_equal(dma_take_back(&loan), 0);
		assert_null(bus.host);
	}
	assert_string_equal(bytes, "response");
	assert_int_equal(dma_bytes_in_use(), 0);
}

static void each_direction_is_mapped_as_such(void **state)
{
	bus.room = sizeof(bus.bounce);
	exchange(true);
	assert_true(bus.flushed);
}

static void a_mapping_that_is_short_or_refused_gives_way_to_a_copy(void **state)
{
	bus.room = 7;
	exchange(false);
	bus.room = 0;
	exchange(false);
}

static void bytes_that_the_bus_lost_are_an_error(void **state)
{
	char bytes[8];
	struct dma_loan loan = {
		.device = &pci.dev, .bytes = bytes, .len = 8, .device_writes = true
	};

	bus.room = sizeof(bus.bounce);
	bus.unmapping = EFI_DEVICE_ERROR;
	assert_int_equal(dma_lend(&loan), 0);
	assert_int_equal(dma_take_back(&loan), -EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_direction_is_mapped_as_such),
		cmocka_unit_test(a_mapping_that_is_short_or_refused_gives_way_to_a_copy),
		cmocka_unit_test(bytes_that_the_bus_lost_are_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
