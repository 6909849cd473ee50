/* What is left of a machine when it is only a process. */
#include <stdlib.h>
#include <sys/random.h>
#include <ipxe/console.h>
#include <ipxe/device.h>
#include "host.h"

struct platform_info platform = { .kind = PLATFORM_BIOS, .name = "pcbios" };

#define DHCP_ARCHITECTURE_X64_EFI 7

static bool entropy_absent, hand_overs_fail;

void host_pose_as(enum platform_kind kind)
{
	platform.kind = kind;
	platform.name = kind == PLATFORM_EFI ? "efi" : "pcbios";
	platform.dhcp_architecture = kind == PLATFORM_EFI ? DHCP_ARCHITECTURE_X64_EFI : 0;
}

void host_fail_hand_overs(bool fail)
{
	hand_overs_fail = fail;
}

int host_hand_over(const char *to)
{
	device_remove_all();
	if (!hand_overs_fail)
		return 0;
	if (platform.kind == PLATFORM_EFI)
		device_start_all();
	return error_set(-EIO, "The %s failed.", to);
}

const uint8_t *host_acpi_rsdp;

const uint8_t *platform_acpi_rsdp(void)
{
	return host_acpi_rsdp;
}

struct span platform_map_table(uint64_t address, size_t len)
{
	return span_of((const void *)(uintptr_t)address, len);
}

void host_set_entropy(bool present)
{
	entropy_absent = !present;
}

bool platform_entropy(void *bytes, size_t len)
{
	return !entropy_absent && getrandom(bytes, len, 0) == (ssize_t)len;
}

int platform_library_call(int (*function)(void *argument), void *argument)
{
	return function(argument);
}

static int end_process(const char *reason)
{
	int rc = host_hand_over(reason);

	if (rc)
		return rc;
	console_printf("host: %s\n", reason);
	exit(EXIT_SUCCESS);
}

int platform_reboot(void)
{
	return end_process("reboot");
}

int platform_power_off(void)
{
	return end_process("power off");
}

int platform_boot_disk(unsigned int bios_drive, const char *loader __attribute__((unused)))
{
	if (hand_overs_fail)
		return host_hand_over("disk's loader");
	return error_set(-ENODEV, "This machine has no disk %#x.", bios_drive);
}
