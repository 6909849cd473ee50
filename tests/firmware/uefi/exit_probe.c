/* Takes the machine as an OS does, and tells whether the Ethernet card may still write to memory.
 */
#include <ipxe/pci.h>

#include "../../../src/arch/x86/cpu.h"
#include "../../../src/platform/efi/environment.h"

#define SERIAL_DATA 0x3f8
#define SERIAL_STATUS 0x3fd
#define SERIAL_HAS_ROOM 0x20
#define CONFIG_ADDRESS 0xcf8
#define CONFIG_DATA 0xcfc
#define CONFIG_ENABLE 0x80000000

static void say(const char *text)
{
	for (; *text; text++) {
		for (int i = 0; i < 1000000 && !(inb(SERIAL_STATUS) & SERIAL_HAS_ROOM); i++)
			;
		outb(SERIAL_DATA, *text);
	}
}

static uint32_t config(unsigned int function, unsigned int offset)
{
	outl(CONFIG_ADDRESS, CONFIG_ENABLE | function << 8 | offset);
	return inl(CONFIG_DATA);
}

static void report(const char *moment)
{
	say(moment);
	for (unsigned int function = 0; function < 256; function++)
		if (config(function, PCI_CLASS_REVISION) >> 8 == PCI_CLASS_ETHERNET)
			say(config(function, PCI_COMMAND) & PCI_COMMAND_MASTER ? " DMA" : " quiet");
	say("\r\n");
}

EFIAPI efi_status_t efi_main(efi_handle_t image, struct efi_system_table *system)
{
	efi_status_t(EFIAPI * exit_boot_services)(efi_handle_t, size_t) =
		system->boot->exit_boot_services;
	_Alignas(8) uint8_t map[32 * KIB];

	report("\r\nbefore the hand-over:");
	/* A timer's event may change the map between the two calls. */
	for (int attempt = 0; attempt < 3; attempt++) {
		size_t size = sizeof(map), key, stride;
		uint32_t version;

		system->boot->get_memory_map(&size, map, &key, &stride, &version);
		if (!efi_failed(exit_boot_services(image, key))) {
			report("after the hand-over:");
			break;
		}
	}
	system->runtime->reset_system(EFI_RESET_SHUTDOWN, EFI_SUCCESS, 0, NULL);
	return EFI_ABORTED;
}
