/* Configuration space and MSI-X. */
#ifndef LAB_HCA_PCI_H
#define LAB_HCA_PCI_H

#include "hca/hca.h"

enum {
	LAB_MSIX_MAX_VECTORS = 128
};

struct lab_pci {
	uint8_t space[256];
	uint8_t writable[256];
	uint8_t vpd_at, msix_at; /* the capabilities' offsets */
	uint32_t vectors, table_at, pending_at;
	uint32_t table[LAB_MSIX_MAX_VECTORS][4];
	uint32_t pending[LAB_MSIX_MAX_VECTORS / 32];
};

void lab_hca_pci_init(struct lab_hca *hca);
uint64_t lab_hca_bar_base(const struct lab_hca *hca, unsigned int bar);
bool lab_hca_memory_enabled(const struct lab_hca *hca);
bool lab_hca_is_bus_master(const struct lab_hca *hca);

/* Dwords of BAR0, in the CPU's byte order. They return false if the offset is not MSI-X's. */
bool lab_msix_read(struct lab_hca *hca, uint32_t offset, uint32_t *value);
bool lab_msix_write(struct lab_hca *hca, uint32_t offset, uint32_t value);
void lab_msix_raise(struct lab_hca *hca, uint32_t vector);

#endif
