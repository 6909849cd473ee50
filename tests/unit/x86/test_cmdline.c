#include <ipxe/error.h>
#include <ipxe/string.h>

#include "unit.h"
#include "platform/bios/cmdline.h"

static struct loader_options options_of(const char *cmdline)
{
	struct loader_options options = { 0x1234, UINT64_MAX };

	assert_int_equal(cmdline_parse_options(cmdline, &options), 0);
	return options;
}

static void vga_takes_names_and_c_numbers(void **state __attribute__((unused)))
{
	assert_int_equal(options_of("quiet novga=1").video_mode, 0x1234);
	assert_int_equal(options_of("vga=normal").video_mode, 0xffff);
	assert_int_equal(options_of("vga=ext").video_mode, 0xfffe);
	assert_int_equal(options_of("vga=ask").video_mode, 0xfffd);
	assert_int_equal(options_of("a  vga=788 --- quiet").video_mode, 788);
	assert_int_equal(options_of("vga=1 vga=0x317").video_mode, 0x317);
	assert_int_equal(options_of("vga=010").video_mode, 8);
	assert_int_equal(options_of("-- vga=5").video_mode, 0x1234);
}

static void a_bad_video_mode_is_named(void **state __attribute__((unused)))
{
	static const char *const bad[] = { "vga=", "vga=big", "vga=65536", "vga=12x" };
	struct loader_options options;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(cmdline_parse_options(bad[i], &options), -EINVAL);
		assert_non_null(strstr(error_text(-EINVAL), bad[i]));
	}
}

static void mem_is_the_lowest_size_given(void **state __attribute__((unused)))
{
	assert_int_equal(options_of("mem=512M").memory_end, 512 * MIB);
	assert_int_equal(options_of("mem=2g mem=0x400k mem=1T").memory_end, MIB);
	assert_int_equal(options_of("mem=4096").memory_end, 4096);
	assert_int_equal(options_of("mem=nopentium iomem=1M mem=0 mem=99E").memory_end, UINT64_MAX);
}

static void assert_script(const char *cmdline, const char *expected)
{
	char script[200] = { 0 };

	assert_int_equal(cmdline_to_script(span_of_string(cmdline), script), strlen(expected));
	assert_string_equal(script, expected);
}

static void words_of_boot_loaders_are_no_script(void **state __attribute__((unused)))
{
	assert_script("", "");
	assert_script("BOOT_IMAGE=/ibboot.lkrn BOOT_IMAGE=ibboot", "");
	assert_script("BOOT_IMAGE=/ibboot.lkrn initrd=/ibboot.ipxe ", "");
	assert_script("BOOT_IMAGE=(hd0)/ibboot.lkrn dhcp && chain a", "dhcp && chain a");
	assert_script("initrd=x echo hi BOOT_IMAGE=ibboot.lkrn", "echo hi");
	assert_script("chain vmlinuz initrd=initrd.img", "chain vmlinuz initrd=initrd.img");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vga_takes_names_and_c_numbers),
		cmocka_unit_test(a_bad_video_mode_is_named),
		cmocka_unit_test(mem_is_the_lowest_size_given),
		cmocka_unit_test(words_of_boot_loaders_are_no_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
