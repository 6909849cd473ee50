#include <stdlib.h>
#include <ipxe/endian.h>

#include "platform/ofw/placement.h"
#include "platform/ofw/vmlinux.h"
#include "unit.h"

#define BASE 0xc000000000000000
#define LOAD_ROW 120 /* after the header and a note's row */
#define CODE 176
#define SECTIONS 208

static uint8_t file[SECTIONS + 64];
static struct vmlinux kernel;

static void put(size_t offset, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++, value >>= 8)
		file[offset + (file[5] == 2 ? width - 1 - i : i)] = value;
}

static void make_kernel(uint8_t byte_order)
{
	memset(file, 0, sizeof(file));
	store_be32(file, 0x7f454c46);
	file[4] = 2;
	file[5] = byte_order;
	put(18, 2, 21);
	put(24, 8, BASE + 8);
	put(32, 8, 64);
	put(40, 8, SECTIONS);
	put(54, 2, 56);
	put(56, 2, 2);
	put(58, 2, 64);
	put(60, 2, 1);
	put(64, 4, 4);
	put(LOAD_ROW, 4, 1);
	put(LOAD_ROW + 8, 8, CODE);
	put(LOAD_ROW + 16, 8, BASE);
	put(LOAD_ROW + 32, 8, 32);
	put(LOAD_ROW + 40, 8, 5000);
}

#define parse() vmlinux_parse(span_of(file, sizeof(file)), &kernel)

static void either_byte_order_is_read(void **state __attribute__((unused)))
{
	for (uint8_t order = 1; order <= 2; order++) {
		make_kernel(order);
		assert_int_equal(parse(), 0);
		assert_ptr_equal(kernel.bytes.data, file + CODE);
		assert_int_equal(kernel.bytes.len, 32);
		assert_int_equal(kernel.memory_bytes, 5000);
		assert_int_equal(kernel.entry, 8);
	}
}

static void every_cut_is_noticed(void **state __attribute__((unused)))
{
	make_kernel(1);
	for (size_t len = 1; len < sizeof(file); len++) {
		void *part = memcpy(malloc(len), file, len);

		assert_int_equal(vmlinux_parse(span_of(part, len), &kernel),
				 len < 64 ? -ENOEXEC : -EPIPE);
		free(part);
	}
}

static void each_fault_is_named(void **state __attribute__((unused)))
{
	static const struct {
		size_t offset, width;
		uint64_t value;
		int rc;
		const char *sentence;
	} faults[] = {
		{ 4, 1, 1, -ENOEXEC, "not a vmlinux" },
		{ 5, 1, 3, -ENOEXEC, "not a vmlinux" },
		{ 18, 2, 62, -ENOEXEC, "not a vmlinux" },
		{ 24, 8, 0x10000000, -ENOEXEC, "not a vmlinux" },
		{ 24, 8, BASE + 32, -ENOEXEC, "entry point" },
		{ 24, 8, BASE + 2, -ENOEXEC, "entry point" },
		{ 32, 8, UINT64_MAX - 8, -EPIPE, "cut short" },
		{ 54, 2, 32, -ENOEXEC, "wrong size" },
		{ 64, 4, 1, -ENOEXEC, "2 segments" },
		{ LOAD_ROW, 4, 0, -ENOEXEC, "0 segments" },
		{ LOAD_ROW + 8, 8, UINT64_MAX - 8, -EPIPE, "cut short" },
		{ LOAD_ROW + 16, 8, BASE + 12, -ENOEXEC, "entry point" },
		{ LOAD_ROW + 32, 8, 4000, -EPIPE, "cut short" },
		{ LOAD_ROW + 40, 8, 31, -ENOEXEC, "sizes" },
		{ LOAD_ROW + 40, 8, UINT64_MAX, -ENOEXEC, "sizes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		make_kernel(2);
		put(faults[i].offset, faults[i].width, faults[i].value);
		assert_fails(parse(), faults[i].rc, faults[i].sentence);
	}
}

/* In MiB, with the firmware at 32 to 48 as IBM's is, and 20 to spare. NULL if there is no place. */
static struct placement *place_in(uint64_t memory, uint64_t kernel_size, uint64_t initrd_size)
{
	static struct placement place;
	struct ranges ram = { 0 };

	place = (struct placement){ kernel_size * MIB, initrd_size * MIB, 20 * MIB, 1, 1 };
	ranges_add(&ram, 5 * MIB, 27 * MIB);
	ranges_add(&ram, 48 * MIB, (memory - 48) * MIB);
	return placement_find(&place, &ram, &ram) ? &place : NULL;
}

static void assert_placed(const struct placement *place, uint64_t kernel_at, uint64_t initrd_at)
{
	assert_int_equal(place ? place->kernel : 1, kernel_at * MIB);
	assert_int_equal(place ? place->initrd : 1, initrd_at * MIB);
}

static void the_initrd_is_clear_of_where_the_kernel_moves_to(void **state __attribute__((unused)))
{
	assert_placed(place_in(256, 20, 4), 5, 25);
	assert_placed(place_in(256, 40, 4), 48, 88); /* not at 5, where it would fit */
	assert_placed(place_in(256, 40, 0), 48, 0);
}

static void linux_keeps_room_below_768_mib(void **state __attribute__((unused)))
{
	assert_placed(place_in(2048, 40, 660), 48, 88);
	assert_placed(place_in(2048, 40, 661), 48, 768);
	assert_null(place_in(1024, 40, 661));
	assert_placed(place_in(128, 40, 20), 48, 88);
	assert_null(place_in(128, 40, 21));
	assert_null(place_in(128, 61, 0));
	assert_null(place_in(128, 81, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(either_byte_order_is_read),
		cmocka_unit_test(every_cut_is_noticed),
		cmocka_unit_test(each_fault_is_named),
		cmocka_unit_test(the_initrd_is_clear_of_where_the_kernel_moves_to),
		cmocka_unit_test(linux_keeps_room_below_768_mib),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
