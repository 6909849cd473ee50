/* Reset, power-off and booting a local disk. */
#include <ipxe/acpi.h>
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>

#include "guest.h"

#define RESET_CONTROL_PORT 0xcf9
#define RESET_SYSTEM 0x02
#define RESET_NOW 0x04
#define KEYBOARD_COMMAND_PORT 0x64
#define KEYBOARD_PULSE_RESET 0xfe
#define TAKES_EFFECT_US 500000

enum {
	FADT_DSDT = 40,
	FADT_PM1A_CONTROL = 64,
	FADT_PM1B_CONTROL = 68,
	FADT_V1_BYTES = 116,
};

#define PM1_SLEEP_TYPE_SHIFT 10
#define PM1_SLEEP_ENABLE 0x2000
#define AML_BYTE_PREFIX 0x0a
#define AML_PACKAGE 0x12

#define DISK_READ_ATTEMPTS 3

int platform_reboot(void)
{
	device_remove_all();
	bios_console_flush();
	outb(RESET_CONTROL_PORT, RESET_SYSTEM);
	outb(RESET_CONTROL_PORT, RESET_SYSTEM | RESET_NOW);
	delay_us(TAKES_EFFECT_US);
	outb(KEYBOARD_COMMAND_PORT, KEYBOARD_PULSE_RESET);
	delay_us(TAKES_EFFECT_US);
	real_mode_jump(&(struct real_frame){ .next = { 0, 0xffff } },
		       resident_pointer(resident->stack + sizeof(resident->stack)));
}

/* Zero and One are their own opcodes. */
static bool take_aml_byte(struct span *aml, uint8_t *value)
{
	return span_take_u8(aml, value) && (*value != AML_BYTE_PREFIX || span_take_u8(aml, value));
}

/* The DSDT has Name(_S5, Package() { type for PM1a, type for PM1b, ... }). */
static bool find_off_state(struct span dsdt, uint8_t *types)
{
	static const char name[] = { '_', 'S', '5', '_', AML_PACKAGE, 0 };

	do {
		struct span aml = dsdt;
		uint8_t length;

		/* The top bits of the length count its further bytes; the element count follows. */
		if (span_take_prefix(&aml, name) && span_take_u8(&aml, &length) &&
		    span_take(&aml, (length >> 6) + 1, NULL))
			return take_aml_byte(&aml, &types[0]) && take_aml_byte(&aml, &types[1]);
	} while (span_take(&dsdt, 1, NULL));
	return false;
}

static void acpi_power_off(void)
{
	struct span fadt = acpi_table("FACP", 0);
	uint8_t types[2];

	if (fadt.len < FADT_V1_BYTES ||
	    !find_off_state(acpi_table_at(load_le32(fadt.data + FADT_DSDT)), types))
		return;
	for (int i = 0; i < 2; i++) {
		uint32_t port = load_le32(fadt.data + (i ? FADT_PM1B_CONTROL : FADT_PM1A_CONTROL));

		if (port)
			outw(port, (types[i] & 7) << PM1_SLEEP_TYPE_SHIFT | PM1_SLEEP_ENABLE);
	}
	delay_us(2 * TAKES_EFFECT_US);
}

int platform_power_off(void)
{
	device_remove_all();
	bios_console_flush();
	acpi_power_off();
	return error_set(-EOPNOTSUPP, "This machine cannot be powered off through ACPI.");
}

int bios_read_boot_sector(unsigned int drive, unsigned int shown, uint8_t *sector)
{
	struct far_pointer buffer = resident_pointer(resident->buffer);
	struct real_frame call;

	for (int attempt = 0; attempt < DISK_READ_ATTEMPTS; attempt++) {
		call = (struct real_frame){ .ax = 0x0201,
					    .cx = 1,
					    .dx = drive,
					    .es = buffer.segment,
					    .bx = buffer.offset,
					    .flags = FLAG_CARRY };
		if (bios_interrupt(0x13, &call)) {
			memcpy(sector, resident->buffer, BOOT_SECTOR_BYTES);
			if (load_le16(sector + BOOT_SECTOR_BYTES - 2) == BOOT_SIGNATURE)
				return 0;
			return error_set(-ENOEXEC, "Local disk %#x has no boot sector.", shown);
		}
		bios_interrupt(0x13, &(struct real_frame){ .dx = drive }); /* reset */
	}
	return error_set(-ENODEV, "There is no local disk %#x that the BIOS can read (status %#x).",
			 shown, call.ah);
}

int platform_boot_disk(unsigned int bios_drive, const char *loader __attribute__((unused)))
{
	uint8_t sector[BOOT_SECTOR_BYTES];

	if (bios_drive > UINT8_MAX)
		return error_set(-EINVAL, "%#x is not a BIOS drive number.", bios_drive);
	table_for_each(guest_drives, drives)
		if (shutdown_keeps_cards)
			return drives->boot_local_disk(bios_drive);

	int rc = bios_read_boot_sector(bios_drive, bios_drive, sector);

	if (rc)
		return rc;
	console_printf("Booting local disk %#x.\n", bios_drive);
	bios_shut_down();
	memcpy(physical(BOOT_PROGRAM_ADDRESS), sector, sizeof(sector));

	struct far_pointer start = { BOOT_PROGRAM_ADDRESS, 0 };

	real_mode_jump(
		&(struct real_frame){ .dx = bios_drive, .flags = FLAG_INTERRUPTS, .next = start },
		start);
}
