#include "pci/pci.h"

enum {
	COMMAND = 0x04,
	COMMAND_MEMORY = 1 << 1,
	COMMAND_MASTER = 1 << 2,
	BAR0 = 0x10,
	BAR_64_BIT = 0x4,
	BAR_PREFETCHABLE = 0x8,
	ROM_BAR = 0x30,
	CAPABILITIES = 0x34,

	CAP_POWER = 0x01,
	CAP_VPD = 0x03,
	CAP_PCI_X = 0x07,
	CAP_VENDOR = 0x09,
	CAP_EXPRESS = 0x10,
	CAP_MSIX = 0x11,
	EXPRESS_AT = 0x60,
	EXPRESS_CAN_RESET = 1 << 28,
	EXPRESS_RESET_AT = EXPRESS_AT + 9, /* the top bit of device control */
	VPD_FLAG = 0x8000,
	MSIX_ENABLE = 0x8000,
	MSIX_MASK_ALL = 0x4000,
};

enum msix_entry {
	ADDRESS_LOW,
	ADDRESS_HIGH,
	DATA,
	MASKED
};

static uint32_t load(const uint8_t *at, unsigned int len)
{
	uint32_t value = 0;

	while (len--)
		value = value << 8 | at[len];
	return value;
}

static void define(struct lab_pci *pci, unsigned int offset, unsigned int len, uint32_t value,
		   uint32_t writable)
{
	for (unsigned int i = 0; i < len; i++) {
		pci->space[offset + i] = (uint8_t)(value >> 8 * i);
		pci->writable[offset + i] = (uint8_t)(writable >> 8 * i);
	}
}

uint64_t lab_hca_bar_size(const struct lab_hca *hca, unsigned int bar)
{
	return bar < LAB_NO_BAR && bar % 2 == 0 ? hca->pci->shape.bars[bar / 2].bytes : 0;
}

static void add_capability(struct lab_pci *pci, uint8_t id, uint8_t offset)
{
	uint8_t *link = &pci->space[CAPABILITIES];

	while (*link)
		link = &pci->space[*link + 1];
	*link = offset;
	pci->space[offset] = id;
}

static void add_express(struct lab_hca *hca, uint8_t at)
{
	struct lab_pci *pci = hca->pci;
	uint32_t generation = pci->shape.express_generation;
	uint32_t link = 8 << 4 | generation; /* eight lanes */

	add_capability(pci, CAP_EXPRESS, at);
	define(pci, at + 0x02, 2, lab_least(generation, 2), 0); /* the capability's version */
	define(pci, at + 0x04, 4, 0x8001 | (pci->shape.reset_function ? EXPRESS_CAN_RESET : 0), 0);
	define(pci, at + 0x08, 2, 0x2000, 0x7fff); /* device control */
	define(pci, at + 0x0c, 4, link, 0);
	define(pci, at + 0x10, 2, 0, 0x00cb); /* link control */
	define(pci, at + 0x12, 2, link, 0);
}

static void add_capabilities(struct lab_hca *hca)
{
	struct lab_pci *pci = hca->pci;

	if (!pci->shape.express_generation) {
		add_capability(pci, CAP_PCI_X, 0x70);
		define(pci, 0x72, 2, 0, 0x007f);
	} else {
		add_capability(pci, CAP_POWER, 0x40);
		define(pci, 0x42, 2, 3, 0);
		define(pci, 0x44, 2, 0x0008, 0x0003);
		add_express(hca, EXPRESS_AT);
	}
	add_capability(pci, CAP_VPD, pci->shape.vpd_at);
	define(pci, pci->shape.vpd_at + 2, 2, 0, 0xffff);

	add_capability(pci, CAP_MSIX, pci->shape.msix_at);
	define(pci, pci->shape.msix_at + 2, 2, pci->shape.vectors - 1, MSIX_ENABLE | MSIX_MASK_ALL);
	define(pci, pci->shape.msix_at + 4, 4, pci->shape.table_at, 0);
	define(pci, pci->shape.msix_at + 8, 4, pci->shape.pending_at, 0);
	for (uint32_t vector = 0; vector < pci->shape.vectors; vector++)
		pci->table[vector][MASKED] = 1;
	if (pci->shape.vendor.bytes) {
		add_capability(pci, CAP_VENDOR, pci->shape.vendor.at);
		define(pci, pci->shape.vendor.at + 2, 1, pci->shape.vendor.bytes, 0);
	}
}

void lab_hca_pci_init(struct lab_hca *hca, struct lab_pci *pci, const struct lab_pci_shape *shape)
{
	const struct lab_hca_config *config = &hca->config;
	uint32_t identity = config->device_id << 16 | config->vendor_id;

	memset(pci, 0, sizeof(*pci));
	pci->shape = *shape;
	hca->pci = pci;
	hca->fenced = true;
	define(pci, 0x00, 4, identity, 0);
	define(pci, COMMAND, 2, 0, 0x0546);
	define(pci, 0x06, 2, 0x0010, 0); /* has capabilities */
	define(pci, 0x08, 4, shape->class << 8 | config->revision, 0);
	define(pci, 0x0c, 2, 0, 0xffff); /* cache line size, latency timer */
	for (unsigned int bar = 0; bar <= 4; bar += 2) {
		uint64_t size = lab_hca_bar_size(hca, bar);

		if (!size)
			continue;
		define(pci, BAR0 + 4 * bar, 4,
		       BAR_64_BIT | (shape->bars[bar / 2].prefetchable ? BAR_PREFETCHABLE : 0),
		       (uint32_t)-size);
		define(pci, BAR0 + 4 * bar + 4, 4, 0, UINT32_MAX);
	}
	define(pci, 0x2c, 4, identity, 0);
	if (config->rom_bytes)
		define(pci, ROM_BAR, 4, 0, -config->rom_bytes | 1);
	define(pci, 0x3c, 2, 0x0100, 0x00ff); /* INTA */
	add_capabilities(hca);
}

uint64_t lab_hca_bar_base(const struct lab_hca *hca, unsigned int bar)
{
	const uint8_t *at = &hca->pci->space[BAR0 + 4 * bar];

	return (uint64_t)load(at + 4, 4) << 32 | (load(at, 4) & ~0xfu);
}

bool lab_hca_memory_enabled(const struct lab_hca *hca)
{
	return hca->pci->space[COMMAND] & COMMAND_MEMORY;
}

unsigned int lab_hca_bar_at(const struct lab_hca *hca, uint64_t address)
{
	unsigned int bar = 0;

	while (bar < LAB_NO_BAR &&
	       address - lab_hca_bar_base(hca, bar) >= lab_hca_bar_size(hca, bar))
		bar += 2;
	return bar;
}

bool lab_hca_decodes(const struct lab_hca *hca, uint64_t address)
{
	return lab_hca_memory_enabled(hca) && lab_hca_bar_at(hca, address) != LAB_NO_BAR;
}

static void deliver_pending(struct lab_hca *hca, uint32_t vector)
{
	struct lab_pci *pci = hca->pci;
	const uint32_t *entry = pci->table[vector];
	uint32_t bit = 1u << vector % 32;

	if (!(pci->pending[vector / 32] & bit) || (entry[MASKED] & 1) ||
	    (load(&pci->space[pci->shape.msix_at + 2], 2) & (MSIX_ENABLE | MSIX_MASK_ALL)) !=
		    MSIX_ENABLE)
		return;
	pci->pending[vector / 32] &= ~bit;
	hca->stats.interrupts++;
	if (hca->host.interrupt)
		hca->host.interrupt(hca->host.context,
				    (uint64_t)entry[ADDRESS_HIGH] << 32 | entry[ADDRESS_LOW],
				    entry[DATA]);
}

void lab_msix_raise(struct lab_hca *hca, uint32_t vector)
{
	struct lab_pci *pci = hca->pci;

	if (vector >= pci->shape.vectors ||
	    !(load(&pci->space[pci->shape.msix_at + 2], 2) & MSIX_ENABLE))
		return;
	pci->pending[vector / 32] |= 1u << vector % 32;
	deliver_pending(hca, vector);
}

bool lab_msix_read(struct lab_hca *hca, uint32_t offset, uint32_t *value)
{
	const struct lab_pci *pci = hca->pci;
	uint32_t dword = (offset - pci->shape.table_at) / 4;

	if (dword < pci->shape.vectors * 4)
		*value = pci->table[dword / 4][dword % 4];
	else if (offset - pci->shape.pending_at < sizeof(pci->pending))
		*value = pci->pending[(offset - pci->shape.pending_at) / 4];
	else
		return false;
	return true;
}

bool lab_msix_write(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	struct lab_pci *pci = hca->pci;
	uint32_t dword = (offset - pci->shape.table_at) / 4;

	if (dword >= pci->shape.vectors * 4)
		return false;
	pci->table[dword / 4][dword % 4] = value;
	deliver_pending(hca, dword / 4);
	return true;
}

/* The product data is a name and an end tag. It cannot be written. */
static void serve_vpd(struct lab_pci *pci)
{
	static const uint8_t data[] = "\x82\x0c\x00"
				      "Modelled HCA\x78";
	uint8_t *capability = &pci->space[pci->shape.vpd_at];
	uint32_t address = load(capability + 2, 2);

	for (uint32_t i = 0; i < 4; i++)
		capability[4 + i] = address + i < sizeof(data) ? data[address + i] : 0;
	capability[3] ^= VPD_FLAG >> 8;
}

static bool is_vendors(const struct lab_pci *pci, unsigned int offset)
{
	return offset >= pci->shape.vendor.at + 4u &&
	       offset < pci->shape.vendor.at + pci->shape.vendor.bytes;
}

static uint32_t low_bytes(unsigned int len)
{
	return UINT32_MAX >> (32 - 8 * len);
}

static uint32_t read_vendors(struct lab_hca *hca, unsigned int offset)
{
	return hca->pci->shape.vendor.read(hca, (offset & ~3u) - hca->pci->shape.vendor.at);
}

static void write_vendors(struct lab_hca *hca, unsigned int offset, unsigned int len,
			  uint32_t value)
{
	uint32_t mask = low_bytes(len) << 8 * (offset % 4);
	uint32_t kept = len < 4 ? read_vendors(hca, offset) & ~mask : 0;

	hca->pci->shape.vendor.write(hca, (offset & ~3u) - hca->pci->shape.vendor.at,
				     kept | (value << 8 * (offset % 4) & mask));
}

uint32_t lab_hca_config_read(struct lab_hca *hca, unsigned int offset, unsigned int len)
{
	hca->stats.config_accesses++;
	if (hca->pci->resetting)
		return low_bytes(len);
	if (is_vendors(hca->pci, offset))
		return read_vendors(hca, offset) >> 8 * (offset % 4) & low_bytes(len);
	return offset + len <= sizeof(hca->pci->space) ? load(&hca->pci->space[offset], len) : 0;
}

void lab_hca_config_write(struct lab_hca *hca, unsigned int offset, unsigned int len,
			  uint32_t value)
{
	struct lab_pci *pci = hca->pci;

	hca->stats.config_accesses++;
	if (hca->pci->resetting) {
		lab_hca_break(hca, LAB_RULE_RESET_WAIT,
			      "Configuration register %#x was written during a reset, and is lost.",
			      offset);
		return;
	}
	if (is_vendors(pci, offset)) {
		write_vendors(hca, offset, len, value);
		return;
	}
	for (unsigned int at = offset; at < offset + len && at < sizeof(pci->space); at++) {
		if (at == EXPRESS_RESET_AT && (value & 0x80) && pci->shape.reset_function) {
			pci->shape.reset_function(hca);
			return;
		}
		pci->space[at] ^= (pci->space[at] ^ value) & pci->writable[at];
		value >>= 8;
		if (at == pci->shape.vpd_at + 3u)
			serve_vpd(pci);
		if (at == pci->shape.msix_at + 3u)
			for (uint32_t vector = 0; vector < pci->shape.vectors; vector++)
				deliver_pending(hca, vector);
	}
	hca->fenced = !(pci->space[COMMAND] & COMMAND_MASTER);
}
