/* Commands that show tests what the platform does. Only the test image has them. */
#include <ipxe/pci.h>
#include <ipxe/platform.h>

#include "../../src/shell/shell.h"

#define SHARED_MEMORY_VENDOR 0x1af4
#define SHARED_MEMORY_DEVICE 0x1110
#define SHARED_MEMORY_BAR 2

/* Copies the first word of QEMU's shared memory device to its last. */
static int probe_bar(const struct call *call __attribute__((unused)))
{
	list_for_each(struct pci_device, pci, &pci_devices, link) {
		struct pci_bar bar;

		if (pci->vendor != SHARED_MEMORY_VENDOR || pci->device != SHARED_MEMORY_DEVICE)
			continue;

		int rc = pci_enable(pci) ?: pci_map_bar(pci, SHARED_MEMORY_BAR, &bar);

		if (rc)
			return rc;
		mmio_write_raw32(bar.regs + bar.size - 4, mmio_read_raw32(bar.regs));
		console_printf("BAR at %#lx\n", bar.bus_address);
		return 0;
	}
	return -ENODEV;
}
COMMAND(probe_bar, "probe-bar", "", "", 0, 0, "use a BAR");

static int probe_machine(const struct call *call __attribute__((unused)))
{
	uint64_t seconds = 0, noise[2] = { 0 };

	platform_wall_clock(&seconds);
	console_printf("clock %lu\n", seconds);
	if (platform_entropy(noise, sizeof(noise)))
		console_printf("entropy %lx %lx\n", noise[0], noise[1]);
	else
		console_printf("no entropy\n");
	return 0;
}
COMMAND(probe_machine, "probe-machine", "", "", 0, 0, "show the clock and some entropy");

static int probe_trap(const struct call *call __attribute__((unused)))
{
	__builtin_trap();
}
COMMAND(probe_trap, "probe-trap", "", "", 0, 0, "run an invalid instruction");

static __attribute__((noinline)) int fill_stack(void *argument __attribute__((unused)))
{
	__asm__ volatile("1: push %rax; jmp 1b");
	return 0;
}

static int probe_overflow(const struct call *call __attribute__((unused)))
{
	struct task *task;

	return task_start(&task, fill_stack, NULL, NULL) ?: task_join(task);
}
COMMAND(probe_overflow, "probe-overflow", "", "", 0, 0, "overflow a task's stack");

static int probe_root_overflow(const struct call *call __attribute__((unused)))
{
	return fill_stack(NULL);
}
COMMAND(probe_root_overflow, "probe-root-overflow", "", "", 0, 0, "overflow the first stack");
