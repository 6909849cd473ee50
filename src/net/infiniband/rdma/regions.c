/* Protection domains, and the regions in them that a peer may reach. */
#include <ipxe/endian.h>
#include <ipxe/entropy.h>
#include <ipxe/format.h>
#include <ipxe/random.h>
#include <ipxe/sha256.h>
#include <ipxe/verbs.h>

#define LOG_LARGEST_PAGE 31
#define ADDRESS_SECRET_BITS 0x3fffffff80000000 /* above any page, and with room for any length */

/* The low bytes of the latest tags that were withdrawn: some cards take no more of a tag. */
static uint8_t withdrawn_tags[IB_REGIONS];
static unsigned int withdrawals;

/* Peers see what random_u32 gives, so a secret is hashed with it. */
static void draw(uint8_t bytes[SHA256_BYTES])
{
	static struct {
		uint8_t secret[16];
		uint32_t count, filler;
	} seed;
	struct sha256 hash;

	/* A machine with no source of entropy is left with what random_u32 has. */
	if (!seed.count++)
		entropy_gather(seed.secret, sizeof(seed.secret));
	seed.filler = random_u32();
	sha256_start(&hash);
	sha256_add(&hash, span_of(&seed, sizeof(seed)));
	sha256_finish(&hash, bytes);
}

static bool was_withdrawn_lately(uint8_t tag)
{
	for (size_t i = 0; i < ARRAY_SIZE(withdrawn_tags); i++)
		if (withdrawn_tags[i] == tag)
			return true;
	return false;
}

static int find_slot(const struct ib_device *device, uint32_t taken, int count, const char *kind)
{
	if (device->failure)
		return error_set(-ENETDOWN, "the card %s.", device->failure);
	if (!device->running)
		return error_set(-ENETDOWN, "the card is being reset.");
	for (int slot = 0; slot < count; slot++)
		if (!(taken >> slot & 1))
			return slot;
	return error_set(-ENOSPC, "all %d RDMA %s of the card are in use.", count, kind);
}

int ib_open_domain(struct ib_device *device, struct ib_domain *domain)
{
	int slot = find_slot(device, device->domains, IB_DOMAINS, "connections");

	if (slot < 0)
		return slot;
	*domain = (struct ib_domain){ .device = device, .slot = slot };

	int rc = device->region_ops->open_domain(domain);

	if (rc)
		domain->device = NULL;
	else
		device->domains |= 1U << slot;
	return rc;
}

void ib_close_domain(struct ib_domain *domain)
{
	struct ib_device *device = domain->device;

	if (!device)
		return;
	device->region_ops->close_domain(domain);
	device->domains &= ~(1U << domain->slot);
	domain->device = NULL;
}

static int lend(const struct ib_device *device, struct ib_region *region)
{
	struct dma_loan *loan = &region->loan;

	if (!(device->limits.flags & IB_NEEDS_TWO_PAGES) ||
	    (uintptr_t)loan->bytes % PAGE_BYTES + loan->len > PAGE_BYTES)
		return dma_lend(loan);
	region->len = MAX(loan->len, 2); /* the second may be the copy's spare byte */
	return dma_lend_copy(loan, PAGE_BYTES - 1);
}

/* The bytes are in one piece on the bus, so a few large pages hold any number of them. */
static int choose_pages(struct ib_region *region)
{
	uint64_t first = region->loan.bus, last = first + region->len - 1;

	for (unsigned int log = log2_floor(PAGE_BYTES); log <= LOG_LARGEST_PAGE; log++) {
		uint64_t pages = (last >> log) - (first >> log) + 1;

		if (pages <= IB_REGION_PAGES) {
			region->first_page = first >> log << log;
			region->log_page = log;
			region->pages = pages;
			return 0;
		}
	}
	return error_set(-E2BIG, "%s is too much for one RDMA region.",
			 size_text(region->len).text);
}

static void choose_names(struct ib_region *region)
{
	uint8_t random[SHA256_BYTES];

	do
		draw(random);
	while (was_withdrawn_lately(random[0]));
	region->tag = load_le32(random);
	region->address = (load_be64(random + 4) & ADDRESS_SECRET_BITS) |
			  (region->loan.bus & ((1U << LOG_LARGEST_PAGE) - 1));
}

int ib_open_region(struct ib_domain *domain, void *bytes, size_t len, enum ib_access access,
		   struct ib_region *region)
{
	struct ib_device *device = domain->device;
	int slot = find_slot(device, device->regions, IB_REGIONS, "regions");

	ASSERT(len);
	if (slot < 0)
		return slot;
	*region = (struct ib_region){
		.domain = domain,
		.slot = slot,
		.loan = { .device = device->parent,
			  .bytes = bytes,
			  .len = len,
			  .device_writes = access == IB_REMOTE_WRITE },
		.len = len,
	};

	int rc = lend(device, region);

	if (rc)
		goto close;
	choose_names(region);
	rc = choose_pages(region) ?: device->region_ops->open_region(region);
	if (rc)
		goto take_back;
	device->regions |= 1U << slot;
	return 0;

take_back:
	dma_take_back(&region->loan);
close:
	region->domain = NULL;
	return rc;
}

bool ib_close_region(struct ib_region *region)
{
	if (!region->domain)
		return true;

	struct ib_device *device = region->domain->device;

	device->region_ops->close_region(region);
	device->regions &= ~(1U << region->slot);
	withdrawn_tags[withdrawals++ % ARRAY_SIZE(withdrawn_tags)] = region->tag;
	region->domain = NULL;
	return !dma_take_back(&region->loan) && !device->failure;
}
