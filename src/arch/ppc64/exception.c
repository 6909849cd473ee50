/* A CPU exception says where it happened, and halts the devices before the firmware takes over. */
#include <ipxe/console.h>
#include <ipxe/cpu.h>
#include <ipxe/device.h>
#include <ipxe/platform.h>

#include "ppc64.h"

extern const uint64_t ppc64_exception_stub __attribute__((aligned(4))); /* two instructions */

static const struct {
	uint16_t address;
	bool sets_data_address;
	const char *name;
} vectors[] = {
	{ 0x200, false, "machine check" },
	{ 0x300, true, "data storage fault" },
	{ 0x380, true, "data segment fault" },
	{ 0x400, false, "instruction storage fault" },
	{ 0x480, false, "instruction segment fault" },
	{ 0x600, true, "alignment fault" },
	{ 0x700, false, "invalid instruction or trap" },
	{ 0x800, false, "no floating-point unit" },
	{ 0xf20, false, "no vector unit" },
};

void cpu_borrow_exceptions(bool wanted)
{
	static uint64_t firmware_code[ARRAY_SIZE(vectors)];

	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		uint64_t *code = (uint64_t *)(uintptr_t)vectors[i].address;

		if (wanted)
			firmware_code[i] = *code;
		*code = wanted ? ppc64_exception_stub : firmware_code[i];
		ppc64_sync_code(code, sizeof(*code));
	}
}

_Noreturn void ppc64_report_exception(uint64_t vector, uint64_t link, uint64_t address,
				      uint64_t data_address, uint64_t stack)
{
	/* If a step faults in its turn, go on with the next. */
	static unsigned int faults;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(vectors) && vectors[i].address != vector)
		i++;
	if (++faults == 1) {
		console_printf("\nibboot stopped on a CPU exception: %s at %#lx (link register "
			       "%#lx, stack %#lx).\n",
			       vectors[i].name, address, link, stack);
		if (vectors[i].sets_data_address)
			console_printf("It touched %#lx.\n", data_address);
	}
	if (faults <= 2)
		device_halt_all();
	platform_abort();
}
