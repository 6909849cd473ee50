/* Configuration space and MSI-X, for the front ends of cards on PCI. */
#ifndef LAB_PCI_PCI_H
#define LAB_PCI_PCI_H

#include "engine/card.h"

enum {
	LAB_MSIX_MAX_VECTORS = 128,
	LAB_NO_BAR = 6,
};

/* What sets one card's configuration space apart, beside the identity in its settings. */
struct lab_pci_shape {
	uint32_t class;
	struct {
		uint64_t bytes; /* 0 if the card lacks it */
		bool prefetchable;
	} bars[3];				/* 0, 2 and 4: all are 64 bits wide */
	uint8_t express_generation;		/* 0 for PCI-X */
	uint8_t vpd_at, msix_at;		/* the capabilities' offsets */
	uint32_t vectors, table_at, pending_at; /* MSI-X, in BAR0 */

	/* Starts a function-level reset. NULL if the card offers none. */
	void (*reset_function)(struct lab_hca *hca);
	/* A vendor's capability, if it has any bytes. The front end serves all dwords but the
	 * first. */
	struct {
		uint8_t at, bytes;
		uint32_t (*read)(struct lab_hca *hca, unsigned int offset);
		void (*write)(struct lab_hca *hca, unsigned int offset, uint32_t value);
	} vendor;
};

struct lab_pci {
	struct lab_pci_shape shape;
	bool resetting; /* while the front end has this set, the card does not answer */
	uint8_t space[256];
	uint8_t writable[256];
	uint32_t table[LAB_MSIX_MAX_VECTORS][4];
	uint32_t pending[LAB_MSIX_MAX_VECTORS / 32];
};

/* Puts the card on PCI, in the power-on state. The front end owns the memory of *pci. */
void lab_hca_pci_init(struct lab_hca *hca, struct lab_pci *pci, const struct lab_pci_shape *shape);
/* The BAR that holds an address, or LAB_NO_BAR. */
unsigned int lab_hca_bar_at(const struct lab_hca *hca, uint64_t address);
uint64_t lab_hca_bar_base(const struct lab_hca *hca, unsigned int bar);
bool lab_hca_memory_enabled(const struct lab_hca *hca);

/* Dwords of BAR0, in the CPU's byte order. They return false if the offset is not MSI-X's. */
bool lab_msix_read(struct lab_hca *hca, uint32_t offset, uint32_t *value);
bool lab_msix_write(struct lab_hca *hca, uint32_t offset, uint32_t value);
void lab_msix_raise(struct lab_hca *hca, uint32_t vector);

#endif
