/* Start-up, the clocks, and the ways out. */
#include <ipxe/calendar.h>
#include <ipxe/console.h>
#include <ipxe/cpu.h>
#include <ipxe/device.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#include "ofw.h"

#define DHCP_ARCHITECTURE_OPEN_FIRMWARE 12
#define FASTEST_TIME_BASE_HZ 512000000 /* so a guess makes waits too long, and never too short */
#define MAX_ARGUMENTS_BYTES 4096
#define PAUSE_AFTER_FATAL_ERROR_US 10000000

extern const uint8_t ofw_stamp_slot[], ofw_stamp_slot_end[];

struct platform_info platform = {
	.kind = PLATFORM_OFW,
	.name = "ofw",
	.dhcp_architecture = DHCP_ARCHITECTURE_OPEN_FIRMWARE,
	.startup_script_name = "command line",
};

/* What follows the device in the firmware's "boot" is a line of script, as with ibboot.lkrn. */
static bool read_command_line(void)
{
	static const char magic[] = "#!ipxe\n";
	static char script[sizeof(magic) + MAX_ARGUMENTS_BYTES];
	char *line = script + strlen(magic);

	if (ofw_property(ofw_node("/chosen"), "bootargs", line, MAX_ARGUMENTS_BYTES) >
	    MAX_ARGUMENTS_BYTES)
		return false;
	if (span_trim(span_of_string(line)).len) {
		memcpy(script, magic, sizeof(magic) - 1);
		platform.startup_script = span_of_string(script);
	}
	return true;
}

static _Noreturn void return_to_firmware(void)
{
	ofw_memory_release();
	for (;;)
		ofw_call("exit", NULL, 0, NULL, 0);
}

_Noreturn void ofw_main(uint32_t client_interface, uint64_t msr)
{
	bool is_in_real_mode = ofw_connect(client_interface, msr);
	uint64_t hz = ofw_number(ofw_find(0, "device_type", "cpu"), "timebase-frequency", 0);

	cpu_clock_set_rate((hz >= 1000 ? hz : FASTEST_TIME_BASE_HZ) / 1000);
	ofw_console_init();
	ofw_describe_machine();
	platform.stamp = span_of(ofw_stamp_slot, ofw_stamp_slot_end - ofw_stamp_slot);

	if (!is_in_real_mode)
		console_printf("ibboot needs Open Firmware in real mode. At its prompt, type "
			       "\"setenv real-mode? true\" and \"reset-all\".\n");
	else if (!ofw_memory_init())
		console_printf("ibboot cannot start: Open Firmware gives it no memory.\n");
	else if (!read_command_line())
		console_printf("ibboot cannot start: its command line has over %u bytes.\n",
			       MAX_ARGUMENTS_BYTES - 1);
	else
		ibboot_main();
	return_to_firmware();
}

void platform_abort(void)
{
	console_printf("Returning to Open Firmware in 10 seconds.\n");
	delay_us(PAUSE_AFTER_FATAL_ERROR_US);
	return_to_firmware();
}

/* Giving the processor up would take an interrupt to get it back, and we take none. */
void platform_idle(uint64_t idle_since, deadline_t until)
{
	(void)idle_since, (void)until;
	cpu_relax();
}

/* By Open Firmware's device type "rtc". Results come top of the stack first. */
bool platform_wall_clock(uint64_t *unix_seconds)
{
	static uint32_t clock;
	uint32_t got[7];

	if (!clock) {
		uint32_t node = ofw_find(0, "device_type", "rtc");
		char path[256] = "";

		if (node && OFW_ASK("package-to-path", node, ofw_cell(path), sizeof(path) - 1) <
				    sizeof(path))
			clock = OFW_ASK("open", ofw_cell(path));
		clock = clock ?: OFW_FAILED;
	}
	if (clock == OFW_FAILED ||
	    ofw_call("call-method", OFW_CELLS(ofw_cell("get-time"), clock), got, ARRAY_SIZE(got)))
		return false;
	return calendar_to_unix(
		&(struct calendar_time){ got[1], got[2], got[3], got[4], got[5], got[6] },
		unix_seconds);
}

/* Not through RTAS, which can be set up only once, and so is left for the kernel. */
static void interpret(const char *forth)
{
	device_remove_all();
	OFW_ASK("interpret", ofw_cell(forth));
}

int platform_reboot(void)
{
	interpret("reset-all");
	return error_set(-EIO, "Open Firmware did not restart the machine.");
}

/* IEEE 1275 has no word for this, so firmware differs. */
int platform_power_off(void)
{
	interpret("power-off");
	interpret("shut-down");
	return error_set(-EIO, "Open Firmware did not turn the machine off.");
}

int platform_boot_disk(unsigned int bios_drive, const char *loader)
{
	(void)bios_drive, (void)loader;
	return error_set(-EOPNOTSUPP,
			 "ibboot cannot start a disk under Open Firmware. Use \"exit\", "
			 "and put the disk next in the firmware's boot list.");
}
