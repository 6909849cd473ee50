/* What ibboot does between the platform's entry and its return. */
#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/version.h>

int ibboot_main(void)
{
	console_printf("ibboot " IBBOOT_VERSION ", InfiniBand network boot\n");
	pci_start_all();
	pci_remove_all();
	return -ENODEV;
}
