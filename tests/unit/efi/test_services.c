/* Pages and the lock, on boot services that are as strict as a debug build of EDK2. */
#include <stdlib.h>

#include "platform/efi/environment.h"
#include "unit.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* src/platform/efi/memory.c, under the names that its build.mk gives it here. */
void *efi_pages_alloc(size_t size, size_t alignment, uint64_t limit);
bool efi_pages_claim(void *start, size_t size);
size_t efi_pages_largest_run(void **start);

/* Four zones in a row: plain, mirrored, plain, and one for a special purpose. */
#define BASE (16 * MIB)
#define ZONE_PAGES 8UL
#define ZONE_BYTES (ZONE_PAGES * PAGE_BYTES)
#define PAGES (4 * ZONE_PAGES)
#define MORE_RELIABLE 0x10000
#define STRIDE 48
#define TPL_APPLICATION 4

static const uint64_t zone_attributes[] = { 0, MORE_RELIABLE, 0, EFI_MEMORY_SPECIAL_PURPOSE };
static bool taken[PAGES];
static size_t refused_zone;
static efi_tpl_t level = TPL_APPLICATION;

static EFIAPI efi_tpl_t raise_tpl(efi_tpl_t wanted)
{
	efi_tpl_t previous = level;

	assert_true(wanted >= level);
	level = wanted;
	return previous;
}

static EFIAPI void restore_tpl(efi_tpl_t wanted)
{
	assert_true(wanted <= level);
	level = wanted;
}

static EFIAPI efi_status_t allocate_pages(enum efi_placement placement, enum efi_memory_type type,
					  size_t pages, uint64_t *address)
{
	size_t first = (*address - BASE) / PAGE_BYTES, zone = first / ZONE_PAGES;

	assert_int_equal(placement, EFI_ALLOCATE_AT);
	if (zone != (first + pages - 1) / ZONE_PAGES || zone == refused_zone ||
	    memchr(&taken[first], true, pages))
		return EFI_NOT_FOUND;
	memset(&taken[first], true, pages);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t free_pages(uint64_t address, size_t pages)
{
	bool *first = &taken[(address - BASE) / PAGE_BYTES];

	assert_null(memchr(first, false, pages));
	memset(first, false, pages);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t get_memory_map(size_t *size, void *map, size_t *key, size_t *stride,
					  uint32_t *version)
{
	struct efi_memory_descriptor *entry = NULL;

	if (*size < PAGES * STRIDE) {
		*size = PAGES * STRIDE;
		return EFI_BUFFER_TOO_SMALL;
	}
	*size = 0;
	*stride = STRIDE;
	for (size_t page = 0; page < PAGES; page++) {
		if (page % ZONE_PAGES == 0 || taken[page] != taken[page - 1]) {
			entry = (void *)((uint8_t *)map + *size);
			*size += STRIDE;
			*entry = (struct efi_memory_descriptor){
				.type = taken[page] ? EFI_LOADER_DATA : EFI_CONVENTIONAL_MEMORY,
				.start = BASE + page * PAGE_BYTES,
				.attributes = zone_attributes[page / ZONE_PAGES],
			};
		}
		entry->pages++;
	}
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t allocate_pool(enum efi_memory_type type, size_t size, void **block)
{
	*block = malloc(size);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t free_pool(void *block)
{
	free(block);
	return EFI_SUCCESS;
}

static struct efi_boot_services services = {
	.raise_tpl = raise_tpl,
	.restore_tpl = restore_tpl,
	.allocate_pages = allocate_pages,
	.free_pages = free_pages,
	.get_memory_map = get_memory_map,
	.allocate_pool = allocate_pool,
	.free_pool = free_pool,
};

static size_t pages_taken(void)
{
	size_t count = 0;

	for (size_t page = 0; page < PAGES; page++)
		count += taken[page];
	return count;
}

static int set_up(void **state)
{
	efi.boot = &services;
	refused_zone = SIZE_MAX;
	return 0;
}

static int release_all(void **state)
{
	efi_memory_release_all();
	return pages_taken() ? -1 : 0;
}

static void the_largest_run_can_be_claimed_across_entries_of_the_map(void **state)
{
	void *start;

	assert_int_equal(efi_pages_largest_run(&start), 3 * ZONE_BYTES);
	assert_ptr_equal(start, BASE);
	assert_true(efi_pages_claim(start, 3 * ZONE_BYTES));
	assert_int_equal(pages_taken(), 3 * ZONE_PAGES);
	assert_false(efi_pages_claim(start, PAGE_BYTES));
}

static void an_allocation_may_span_entries_too(void **state)
{
	assert_ptr_equal(efi_pages_alloc(ZONE_BYTES + PAGE_BYTES, PAGE_BYTES, UINT64_MAX),
			 BASE + 2 * ZONE_BYTES - PAGE_BYTES);
	assert_int_equal(pages_taken(), ZONE_PAGES + 1);
}

static void a_claim_that_fails_half_way_takes_nothing(void **state)
{
	refused_zone = 2;
	assert_false(efi_pages_claim((void *)(BASE + PAGE_BYTES), 2 * ZONE_BYTES));
	assert_int_equal(pages_taken(), 0);
}

static void an_image_does_not_grow_into_special_purpose_memory(void **state)
{
	assert_false(efi_pages_claim((void *)(BASE + 3 * ZONE_BYTES), PAGE_BYTES));
}

static void the_lock_keeps_timers_out_and_never_lowers_the_level(void **state)
{
	static const efi_tpl_t levels[][2] = { { 16, 16 }, { 8, 8 }, { TPL_APPLICATION, 8 } };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		level = levels[i][0];

		efi_tpl_t previous = efi_lock();
		assert_int_equal(level, levels[i][1]);
		efi_unlock(previous);
		assert_int_equal(level, levels[i][0]);
	}
}

#define SERVICES_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, release_all)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SERVICES_TEST(the_largest_run_can_be_claimed_across_entries_of_the_map),
		SERVICES_TEST(an_allocation_may_span_entries_too),
		SERVICES_TEST(a_claim_that_fails_half_way_takes_nothing),
		SERVICES_TEST(an_image_does_not_grow_into_special_purpose_memory),
		SERVICES_TEST(the_lock_keeps_timers_out_and_never_lowers_the_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
