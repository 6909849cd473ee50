/* What a script can learn of the machine, and the commands about time. */
#include <cpuid.h>
#include <stdio.h>
#include <ipxe/acpi.h>
#include <ipxe/endian.h>
#include <ipxe/pci.h>
#include <ipxe/pending.h>
#include "session.h"

/* Each byte of its configuration space holds its own offset, and it has no BARs. */
static uint32_t read_offsets(struct host_device *device, unsigned int offset, unsigned int width)
{
	(void)device;
	return offset >= PCI_HEADER_TYPE && offset < 0x40
		       ? 0
		       : (0x03020100 + 0x01010101 * offset) & UINT32_MAX >> (32 - 8 * width);
}

static void ignore_write(struct host_device *device, unsigned int offset, unsigned int width,
			 uint32_t value)
{
	(void)device, (void)offset, (void)width, (void)value;
}

static void pciscan_walks_the_bus_and_the_scope_reads_registers(void **state)
{
	static struct host_device functions[2] = {
		{ .config_read = read_offsets, .config_write = ignore_write },
		{ .config_read = read_offsets, .config_write = ignore_write }
	};
	uint32_t first = host_plug(&functions[0]), second = host_plug(&functions[1]);
	char wanted[100];

	(void)state;
	platform_pci_scan();
	sprintf(wanted, "%#x 0100 0302\n%#x 0100 0302\n", first, second);
	assert_prints(
		":next pciscan at || exit\necho ${at} ${pci/${at}.0.2} ${pci/${at}.2.2}\ngoto next",
		wanted);
	assert_prints("echo ${pci/${at}.0x40.4:uint32} ${pci/${at}.0xff.1} ${pci/${at}.0xff.2}.",
		      "0x43424140 ff .\n");
	assert_prints("echo ${pci/0xfff8.0.2} ${pci/vendor}.", "ffff .\n");
	host_unplug_all();
}

static void the_scope_cpuid_gives_registers_and_names(void **state)
{
	uint32_t eax, ebx, ecx, edx, vendor[4] = { 0 };
	char wanted[100];

	(void)state;
	__cpuid(0, eax, vendor[0], vendor[2], vendor[1]);
	sprintf(wanted, "%s %s\n", (char *)vendor, (char *)vendor);
	assert_prints("echo ${cpuvendor} ${cpuid/cpuvendor}", wanted);
	/* As a DHCP option, 0.1 would be the netmask. */
	__cpuid(1, eax, ebx, ecx, edx);
	sprintf(wanted, "%08x %#x\n", eax, edx);
	assert_prints("echo ${cpuid/0.1} ${cpuid/3.1:uint32}", wanted);
	assert_prints("echo ${cpuid/0.0xfe}${cpuid/0.0x800000fe}.", ".\n");
}

static void put_header(uint8_t *table, const char *signature, uint32_t len)
{
	store_be32(table, load_be32(signature));
	store_le32(table + 4, len);
}

static void the_scope_acpi_reads_fields_of_tables(void **state)
{
	static uint8_t rsdp[36], xsdt[ACPI_HEADER_BYTES + 24], tables[2][300];

	(void)state;
	assert_prints("echo ${acpi/0x53534454.0.0.0.4}.", ".\n");
	rsdp[15] = 2;
	store_le64(rsdp + 24, (uintptr_t)xsdt);
	put_header(xsdt, "XSDT", sizeof(xsdt)); /* its first entry is null */
	for (size_t i = 0; i < 2; i++) {
		store_le64(xsdt + ACPI_HEADER_BYTES + 8 * (i + 1), (uintptr_t)tables[i]);
		put_header(tables[i], "SSDT", sizeof(tables[i]));
		tables[i][299] = 'a' + i;
	}
	host_acpi_rsdp = rsdp;
	assert_prints("set t 0x53.0x53.0x44.0x54\necho ${acpi/${t}.0.0.0.4:string}", "SSDT\n");
	assert_prints("echo ${acpi/${t}.0.0.4.4} ${acpi/${t}.0.0.4.4:int32}", "2c010000 300\n");
	assert_prints("echo ${acpi/${t}.0.1.43.0} ${acpi/${t}.1.1.43.9}", "61 62\n");
	assert_prints("echo ${acpi/${t}.2.0.0.4}${acpi/${t}.0.1.45.1}.", ".\n");
	host_acpi_rsdp = NULL;
}

static void memsize_is_in_mib_and_gives_way_to_a_variable(void **state)
{
	(void)state;
	assert_prints("echo ${memsize}\nset memsize 4G\necho ${memsize} ${builtin/memsize}",
		      "1024\n4G 1024\n");
}

static void time_reports_and_keeps_the_status(void **state)
{
	(void)state;
	assert_prints("time sleep 2", "time: 2.000s\n");
	assert_fails_with("time nonsense", "t.ipxe:2: time: nonsense: ibboot has no such command.");
	assert_fails_with("time time echo", "cannot time itself");
}

static deadline_t busy_until;

static bool is_busy(void)
{
	return !deadline_passed(busy_until);
}

static const struct pending_work chore = { "the chore", is_busy };
TABLE_ENTRY(pending_work, chore);

static void sync_waits_for_what_is_under_way_but_not_for_ever(void **state)
{
	(void)state;
	busy_until = deadline_in_ms(5000);
	assert_fails_with("sync --timeout 1000", "the chore is still under way");
	assert_prints("sync", "");
	assert_false(is_busy());
	busy_until = DEADLINE_NEVER;
	assert_fails_with("sync", "the chore is still under way");
	busy_until = 0;
}

static void imgset_stores_a_file_with_the_type_that_is_asked_for(void **state)
{
	(void)state;
	session_add_image("file", "a b");
	assert_prints("imgset --keep v file\nimgset w:hex file\necho ${v} ${w}\nimgstat",
		      "a b 61:20:62\n");
	assert_prints("show --quiet w", "61:20:62\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(pciscan_walks_the_bus_and_the_scope_reads_registers),
		SESSION_TEST(the_scope_cpuid_gives_registers_and_names),
		SESSION_TEST(the_scope_acpi_reads_fields_of_tables),
		SESSION_TEST(memsize_is_in_mib_and_gives_way_to_a_variable),
		SESSION_TEST(time_reports_and_keeps_the_status),
		SESSION_TEST(sync_waits_for_what_is_under_way_but_not_for_ever),
		SESSION_TEST(imgset_stores_a_file_with_the_type_that_is_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
