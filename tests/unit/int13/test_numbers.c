/* Which disk each drive number leads to. */
#include "platform/bios/san/drive.h"
#include "platform/bios/san/hooks.h"
#include "unit.h"

static struct san_disk disks[4];
static uint8_t routes[256];

static void hook(const char *numbers)
{
	san_disks = (struct list)LIST_INIT(san_disks);
	for (size_t i = 0; numbers[i]; i++) {
		disks[i] = (struct san_disk){ .drive = (uint8_t)numbers[i] };
		list_append(&san_disks, &disks[i].link);
	}
}

/* A character for each counted drive: the BIOS's index of a local disk, "r" for remote, or "-". */
static const char *shown(const char *hooked, unsigned int local_disks)
{
	static char text[129];

	hook(hooked);
	memset(text, 0, sizeof(text));
	for (unsigned int i = drives_route(routes, local_disks); i--;) {
		uint8_t route = routes[0x80 + i];

		text[i] = route == ROUTE_UNTOUCHED ? '-'
			  : route == ROUTE_REMOTE  ? 'r'
						   : '0' + route - 0x80;
	}
	return text;
}

static void displaced_local_disk_moves_to_the_end(void **state __attribute__((unused)))
{
	assert_string_equal(shown("\x80", 0), "r");
	assert_string_equal(shown("\x80", 1), "r0");
	assert_string_equal(shown("\x80", 3), "r120");
	assert_string_equal(shown("\x81\x80", 2), "rr10");
	assert_string_equal(shown("\x80\x81", 1), "rr0");
	assert_string_equal(shown("\x81", 1), "0r");
	assert_string_equal(shown("\x83", 1), "0--r");
	assert_string_equal(shown("", 2), "01");
}

static void cd_numbers_are_not_counted(void **state __attribute__((unused)))
{
	assert_string_equal(shown("\xe0", 1), "0");
	assert_int_equal(routes[0xe0], ROUTE_REMOTE);
	assert_int_equal(routes[0x00], ROUTE_UNTOUCHED);
	assert_int_equal(routes[0x7f], ROUTE_UNTOUCHED);
	disks[0].is_cd = true;
	drives_route(routes, 1);
	assert_int_equal(routes[0x7f], ROUTE_REMOTE);
}

static void next_free_number_displaces_nothing(void **state __attribute__((unused)))
{
	hook("\xff");
	assert_int_equal(drives_first_free(0), 0x80);
	hook("\x80\xff");
	assert_int_equal(drives_first_free(2), 0x83);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(displaced_local_disk_moves_to_the_end),
		cmocka_unit_test(cd_numbers_are_not_counted),
		cmocka_unit_test(next_free_number_displaces_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
