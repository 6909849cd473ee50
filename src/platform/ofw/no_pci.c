/* This platform does not scan PCI, so there is never a function to claim. */
#include <ipxe/pci.h>
#include <ipxe/platform.h>

void platform_pci_scan(void)
{
}

int platform_pci_claim(struct pci_device *pci)
{
	(void)pci;
	return -ENODEV;
}

void platform_pci_release(struct pci_device *pci)
{
	(void)pci;
}
