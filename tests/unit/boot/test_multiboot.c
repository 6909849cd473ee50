#include <ipxe/multiboot.h>
#include <ipxe/string.h>

#include "unit.h"

#define MAGIC 0x1badb002U
#define HEADER(flags) MAGIC, (flags), -(MAGIC + (flags))
#define HIGH 0xc0100000
/* With its table of `rows` program headers straight after it. */
#define ELF(entry, rows) 0x464c457f, 0x010101, 0, 0, 0, 0, (entry), 52, 0, 0, 32 << 16, (rows), 0
#define ROW(type, offset, virtual, physical, len, size) \
	type, offset, virtual, physical, len, size, 0, 0

static struct multiboot_kernel kernel;

#define parse(words) multiboot_parse(span_of(words, sizeof(words)), &kernel)

static void assert_refused(int rc, const char *reason)
{
	assert_int_not_equal(rc, 0);
	assert_non_null(strstr(error_text(rc), reason));
}

static void elf_goes_to_its_physical_addresses(void **state __attribute__((unused)))
{
	static const uint32_t file[] = { ELF(HIGH + 12, 3),
					 ROW(4, 0, 0, 0, 8, 8),
					 ROW(1, 148, HIGH, MIB, 16, 64),
					 ROW(1, 9999, 0, 2 * MIB, 0, 32),
					 HEADER(3),
					 0xf4 };

	assert_int_equal(parse(file), 0);
	assert_int_equal(kernel.entry, MIB + 12);
	assert_int_equal(kernel.segment_count, 2);
	assert_ptr_equal(kernel.segments[0].bytes.data, (const uint8_t *)file + 148);
	assert_int_equal(kernel.segments[0].bytes.len, 16);
	assert_int_equal(kernel.start, MIB);
	assert_int_equal(kernel.end, 2 * MIB + 32);
	assert_refused(multiboot_parse(span_of(file, sizeof(file) - 1), &kernel), "ends before");
}

static void zero_ends_in_the_header_mean_the_rest_of_the_file(void **state __attribute__((unused)))
{
	static const uint32_t file[] = {
		1, 2, HEADER(0x10000), MIB + 4, MIB, 0, 0, MIB + 36, 0xf4
	};

	assert_int_equal(parse(file), 0);
	assert_ptr_equal(kernel.segments[0].bytes.data, &file[1]);
	assert_int_equal(kernel.end, MIB + sizeof(file) - 4);
	assert_int_equal(kernel.entry, MIB + 36);
}

static void each_fault_is_named(void **state __attribute__((unused)))
{
	static const uint32_t demanding[] = { HEADER(0x8003) }, bare[] = { HEADER(3) };
	static const uint32_t wrong_sum[] = { MAGIC, 0, 0 };
	static const uint32_t before_file[] = { HEADER(0x10000), MIB + 4, MIB, 0, 0, MIB };
	static const uint32_t stray_entry[] = { HEADER(0x10000), MIB, MIB, 0, 2 * MIB, MIB + 32 };
	static const uint32_t wrapping[] = { ELF(0, 1), ROW(1, 0, 0, -16U, 8, 32), HEADER(0) };

	assert_refused(parse(demanding), "features (0x8000)");
	assert_refused(parse(bare), "gives no addresses");
	assert_refused(parse(wrong_sum), "no Multiboot header");
	assert_refused(parse(before_file), "contradict");
	assert_refused(parse(stray_entry), "outside its code");
	assert_refused(parse(wrapping), "contradict");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(elf_goes_to_its_physical_addresses),
		cmocka_unit_test(zero_ends_in_the_header_mean_the_rest_of_the_file),
		cmocka_unit_test(each_fault_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
