/* Which of a boot loader's TFTP paths mean a file beside itself. */
#include <ipxe/memory.h>

#include "platform/efi/network/beside.h"
#include "unit.h"

#define SHIM "http://head:8080/efi/shim.efi?node=7"
#define GRUB "http://head:8080/efi/grubx64.efi"

/* Each path is what shim's netboot.c makes of that boot file. */
static void the_directory_of_the_boot_file_stands_for_that_of_the_program(void **state)
{
	static const char *const cases[][2] = {
		{ "", "grubx64.efi" },
		{ "boot.ipxe", "grubx64.efi" },
		{ "/boot.ipxe", "/grubx64.efi" },
		{ "scripts/boot.ipxe", "scripts/grubx64.efi" },
		{ "scripts/boot.ipxe", "scripts//grubx64.efi" },
		{ "scripts\\boot.ipxe", "scripts\\grubx64.efi" },
		{ "http://head/boot.ipxe", "http://head/grubx64.efi" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *url = efi_url_beside(SHIM, cases[i][0], cases[i][1]);

		assert_non_null(url);
		assert_string_equal(url, GRUB);
		mem_free(url);
	}
}

static void other_paths_and_programs_without_a_url_keep_to_tftp(void **state)
{
	(void)state;
	assert_null(efi_url_beside(SHIM, "boot.ipxe", "grub/grub.cfg"));
	assert_null(efi_url_beside(SHIM, "one/boot.ipxe", "two/grubx64.efi"));
	assert_null(efi_url_beside(NULL, "boot.ipxe", "grubx64.efi"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_directory_of_the_boot_file_stands_for_that_of_the_program),
		cmocka_unit_test(other_paths_and_programs_without_a_url_keep_to_tftp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
