/* Host pages that the driver lends to the card, and the marks that firmware leaves in them. */
#include "hcr/card.h"

enum {
	MAPPING_BYTES = 16,
	MARK_BYTES = 16,
	/* Marking every page would make each of 500 cards touch 15 MiB. */
	AREA_MARK_SPACING = 64 * LAB_PAGE,
};

/* The first extent that ends beyond the address. */
static size_t position(const struct lab_mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct lab_extent *extent = &mappings->extents[middle];

		if (extent->address + extent->len <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct lab_extent *extent_at(const struct lab_mappings *mappings, uint64_t address)
{
	size_t at = position(mappings, address);

	if (at == mappings->count || mappings->extents[at].address > address)
		return NULL;
	return &mappings->extents[at];
}

static void insert(struct lab_mappings *mappings, struct lab_extent extent)
{
	size_t at = position(mappings, extent.address);
	struct lab_extent *grown =
		reallocarray(mappings->extents, mappings->count + 1, sizeof(extent));

	if (!grown)
		abort();
	memmove(grown + at + 1, grown + at, (mappings->count++ - at) * sizeof(extent));
	grown[at] = extent;
	mappings->extents = grown;
	mappings->bytes += extent.len;
}

void lab_mappings_remove(struct lab_mappings *mappings, uint64_t address, uint64_t len)
{
	uint64_t end = address + len;
	size_t at;

	while (len && (at = position(mappings, address)) < mappings->count &&
	       mappings->extents[at].address < end) {
		struct lab_extent old = mappings->extents[at];
		uint64_t cut = end - old.address;

		memmove(mappings->extents + at, mappings->extents + at + 1,
			(--mappings->count - at) * sizeof(old));
		mappings->bytes -= old.len;
		if (old.address < address)
			insert(mappings,
			       (struct lab_extent){ old.address, old.bus, address - old.address });
		if (old.len > cut)
			insert(mappings, (struct lab_extent){ end, old.bus + cut, old.len - cut });
	}
}

void lab_mappings_clear(struct lab_mappings *mappings)
{
	free(mappings->extents);
	*mappings = (struct lab_mappings){ 0 };
}

static bool lends(const struct lab_mappings *mappings, const struct lab_extent *other)
{
	for (size_t i = 0; i < mappings->count; i++) {
		const struct lab_extent *extent = &mappings->extents[i];

		if (extent->bus < other->bus + other->len && other->bus < extent->bus + extent->len)
			return true;
	}
	return false;
}

static bool report_unzeroed(struct lab_hca *hca, uint64_t bus)
{
	return lab_hca_break(hca, LAB_RULE_ICM_ZEROED,
			     "The page at %#" PRIx64 " was lent to the card without being zeroed.",
			     bus);
}

/* Linux leaves one page of ICM unzeroed, the EQ table's. Only INIT_HCA will say which that is. */
static bool excuse_unzeroed(struct lab_hca *hca, const struct lab_mappings *mappings,
			    uint64_t address)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;

	if (mappings != &firmware->icm || firmware->phase == LAB_PHASE_OPEN ||
	    firmware->unzeroed_end)
		return false;
	firmware->unzeroed_end = address + LAB_PAGE;
	return true;
}

void lab_icm_check_excuse(struct lab_hca *hca)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;
	uint64_t page = firmware->unzeroed_end - LAB_PAGE;
	const struct lab_extent *extent = extent_at(&firmware->icm, page);

	if (firmware->unzeroed_end && extent &&
	    page != card_of(hca)->session.layout.table[LAB_TABLE_EQ].base)
		report_unzeroed(hca, extent->bus + (page - extent->address));
	firmware->unzeroed_end = 0;
}

static bool check_pages(struct lab_hca *hca, const struct lab_mappings *mappings,
			const struct lab_extent *extent)
{
	/* A process may have begun to use a page of doorbell records before Linux maps it. */
	bool must_be_zero = chip_of(hca)->needs_zeroed_memory &&
			    lab_table_at(hca, extent->address) != LAB_TABLE_UAR_CONTEXT;

	for (uint64_t at = 0; at < extent->len; at += LAB_PAGE) {
		const uint8_t *page = lab_dma_map(hca, extent->bus + at, LAB_PAGE, LAB_WRITE);

		if (!page)
			return false;
		if (must_be_zero && (page[0] || memcmp(page, page + 1, LAB_PAGE - 1) != 0) &&
		    !excuse_unzeroed(hca, mappings, extent->address + at))
			must_be_zero = report_unzeroed(hca, extent->bus + at);
	}
	return true;
}

static bool check_extent(struct lab_hca *hca, const struct lab_mappings *mappings, const char *name,
			 const struct lab_extent *extent)
{
	const struct lab_firmware *firmware = &card_of(hca)->firmware;
	size_t at = position(mappings, extent->address);

	if (extent->bus % extent->len)
		return lab_hca_break(hca, LAB_RULE_ICM_ALIGNMENT,
				     "%s lent %#" PRIx64 " bytes at %#" PRIx64
				     ", which is not aligned to that size.",
				     name, extent->len, extent->bus);
	if (at < mappings->count && mappings->extents[at].address < extent->address + extent->len)
		return lab_hca_break(hca, LAB_RULE_ICM_LAYOUT,
				     "%s backed ICM at %#" PRIx64 " a second time.", name,
				     extent->address);
	if (lends(&firmware->area, extent) || lends(&firmware->aux, extent) ||
	    lends(&firmware->icm, extent))
		return lab_hca_break(hca, LAB_RULE_ICM_LAYOUT,
				     "%s lent memory at %#" PRIx64 " that the card already holds.",
				     name, extent->bus);
	return check_pages(hca, mappings, extent);
}

uint8_t lab_mappings_add(struct lab_hca *hca, struct lab_mappings *mappings,
			 struct lab_command *command)
{
	const uint64_t page_mask = ~(uint64_t)(LAB_PAGE - 1);

	if (!command->modifier)
		return lab_command_invalid(hca, command, "an empty list");
	if (!lab_command_fetch(hca, command, (uint64_t)command->modifier * MAPPING_BYTES))
		return LAB_STATUS_BAD_PARAMETER;
	for (size_t i = 0; i < command->modifier; i++) {
		const uint8_t *entry = command->in + i * MAPPING_BYTES;
		uint32_t log_pages = lab_bits(entry, 0x0c, 5, 0);
		struct lab_extent extent = { .address = lab_get64(entry) & page_mask,
					     .bus = lab_get64(entry + 0x08) & page_mask };

		if (log_pages > 24)
			return lab_command_invalid(hca, command, "a block of more than 64 GiB");
		extent.len = (uint64_t)LAB_PAGE << log_pages;
		if (mappings != &card_of(hca)->firmware.icm)
			extent.address = mappings->bytes;
		if (!check_extent(hca, mappings, command->name, &extent))
			return LAB_STATUS_BAD_PARAMETER;
		insert(mappings, extent);
	}
	return LAB_STATUS_OK;
}

bool lab_icm_is_backed(const struct lab_hca *hca, uint64_t address, uint64_t len)
{
	uint64_t end = address + len;

	if (chip_of(hca)->runs_in_card_memory)
		return address >= LAB_DDR_BASE && end >= address &&
		       end <= lab_ddr_firmware_start(hca);
	while (address < end) {
		const struct lab_extent *extent = extent_at(&card_of(hca)->firmware.icm, address);

		if (!extent)
			return false;
		address = extent->address + extent->len;
	}
	return end >= len;
}

static bool translate(struct lab_hca *hca, uint64_t address, uint64_t *bus)
{
	const struct lab_extent *extent = extent_at(&card_of(hca)->firmware.icm, address);

	*bus = extent ? extent->bus + (address - extent->address) : address;
	if (extent || lab_icm_is_backed(hca, address, 1))
		return true;
	return lab_hca_break(hca, LAB_RULE_ICM_BACKING,
			     "The card needs context memory at %#" PRIx64 " (%s), and has none.",
			     address, lab_table_name(lab_table_at(hca, address)));
}

bool lab_icm_copy(struct lab_hca *hca, uint64_t address, void *bytes, size_t len,
		  enum lab_direction direction)
{
	for (size_t done = 0, piece; done < len; done += piece) {
		uint64_t bus;

		piece = lab_in_page(address + done, len - done);
		if (!translate(hca, address + done, &bus) ||
		    !lab_dma_copy(hca, bus, (uint8_t *)bytes + done, piece, direction))
			return false;
	}
	return true;
}

/* A mark depends on nothing but its place, so it need not be remembered. */
static bool mark(struct lab_hca *hca, uint64_t bus, size_t len, enum lab_direction direction)
{
	uint8_t *memory = lab_dma_map(hca, bus, len, direction);

	for (size_t i = 0; memory && i < len; i++) {
		uint64_t mixed = (bus + i + hca->config.seed) * UINT64_C(0x9e3779b97f4a7c15);
		uint8_t byte = (uint8_t)(mixed >> 56 | 1);

		if (direction == LAB_WRITE)
			memory[i] = byte;
		else if (memory[i] != byte)
			return lab_hca_break(hca, LAB_RULE_FIRMWARE_MEMORY,
					     "Memory at %#" PRIx64
					     " was overwritten while it was the card's.",
					     bus + i);
	}
	return memory;
}

bool lab_icm_scribble(struct lab_hca *hca, uint64_t address, uint64_t len,
		      enum lab_direction direction)
{
	for (uint64_t done = 0, piece; done < len; done += piece) {
		size_t mark_len;
		uint64_t bus;

		piece = lab_in_page(address + done, len - done);
		mark_len = lab_least(piece, MARK_BYTES);
		if (!translate(hca, address + done, &bus) || !mark(hca, bus, mark_len, direction) ||
		    !mark(hca, bus + piece - mark_len, mark_len, direction))
			return false;
	}
	return true;
}

bool lab_mappings_scribble(struct lab_hca *hca, const struct lab_mappings *mappings,
			   enum lab_direction direction)
{
	for (size_t i = 0; i < mappings->count; i++) {
		const struct lab_extent *extent = &mappings->extents[i];

		for (uint64_t at = 0; at < extent->len; at += AREA_MARK_SPACING)
			if (!mark(hca, extent->bus + at, MARK_BYTES, direction))
				return false;
		if (!mark(hca, extent->bus + extent->len - MARK_BYTES, MARK_BYTES, direction))
			return false;
	}
	return true;
}
