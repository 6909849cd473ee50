#include <ipxe/cpu.h>
#include <ipxe/string.h>

#include "../../arch/ppc64/ppc64.h"
#include "client.h"

#define MAX_CELLS 12

static uint32_t firmware_entry;
static uint64_t firmware_msr;

static bool is_in_real_mode(void)
{
	return !(firmware_msr & (MSR_DATA_TRANSLATION | MSR_CODE_TRANSLATION));
}

/* The vectors are at real addresses. */
static void borrow_exceptions(bool wanted)
{
	if (is_in_real_mode())
		cpu_borrow_exceptions(wanted);
}

bool ofw_connect(uint32_t entry, uint64_t msr)
{
	firmware_entry = entry;
	firmware_msr = msr;
	borrow_exceptions(true);
	return is_in_real_mode();
}

/* The firmware may take exceptions on purpose, so it always runs with its own handlers. */
static int32_t leave_for(uint32_t address, uint32_t r3, uint32_t r4)
{
	borrow_exceptions(false);

	int32_t status = ppc64_call_32_bit(r3, r4, firmware_entry, address, firmware_msr);

	borrow_exceptions(true);
	return status;
}

void ofw_start_client(uint32_t address, uint32_t r3, uint32_t r4)
{
	leave_for(address, r3, r4);
}

uint32_t ofw_call(const char *service, const uint32_t *arguments, size_t argument_count,
		  uint32_t *results, size_t result_count)
{
	struct {
		uint32_t service, argument_count, result_count, cells[MAX_CELLS];
	} call = { ofw_cell(service), argument_count, result_count, { 0 } };

	ASSERT(argument_count + result_count <= MAX_CELLS);
	memcpy(call.cells, arguments, argument_count * sizeof(*arguments));
	if (leave_for(firmware_entry, ofw_cell(&call), 0) || !result_count)
		return OFW_FAILED;
	memcpy(results, call.cells + argument_count, result_count * sizeof(*results));
	return results[0];
}
