/* Geometries from partition tables, and boot images from catalogues. */
#include <ipxe/endian.h>
#include <ipxe/error.h>

#include "platform/bios/san/media.h"
#include "unit.h"

static uint8_t sector[2048];

#define PUT(at, bytes) memcpy(sector + (at), bytes, sizeof(bytes))

static void put_place(uint8_t *to, uint32_t number, unsigned int heads, unsigned int sectors)
{
	number = MIN(number, 1024 * heads * sectors - 1);

	unsigned int cylinder = number / sectors / heads;

	to[0] = number / sectors % heads;
	to[1] = cylinder >> 8 << 6 | (number % sectors + 1);
	to[2] = cylinder;
}

/* As fdisk writes it. */
static void partition(uint32_t first, uint32_t count, unsigned int heads, unsigned int sectors)
{
	uint8_t *entry = memset(sector, 0, sizeof(sector)) + 462;

	put_place(entry + 1, first, heads, sectors);
	entry[4] = 0x83;
	put_place(entry + 5, first + count - 1, heads, sectors);
	store_le32(entry + 8, first);
	store_le32(entry + 12, count);
}

static void assert_geometry(uint64_t size, unsigned int cylinders, unsigned int heads,
			    unsigned int sectors)
{
	struct geometry guess = geometry_guess(sector, size);

	assert_int_equal(guess.cylinders, cylinders);
	assert_int_equal(guess.heads, heads);
	assert_int_equal(guess.sectors, sectors);
}

static void geometry_is_the_one_that_the_table_was_made_for(void **state __attribute__((unused)))
{
	partition(63, 100 * 16 * 63 - 63, 16, 63);
	assert_geometry(100 * 16 * 63, 100, 16, 63);
	/* It does not end with a cylinder, so its last head says nothing. */
	partition(2048, 200000, 255, 63);
	assert_geometry(300000, 18, 255, 63);
	partition(2048, 200000, 64, 32);
	assert_geometry(300000, 146, 64, 32);
	partition(63, 100000000, 240, 63);
	assert_geometry(1UL << 33, 1024, 240, 63);
}

static void table_that_says_nothing_gives_the_usual_geometry(void **state __attribute__((unused)))
{
	memset(sector, 0, sizeof(sector));
	assert_geometry(1, 1, 255, 63);
	PUT(446, "\0\0\2\0\xee\xff\xff\xff\1\0\0\0\xff\xff\xff\xff"); /* GPT's */
	assert_geometry(1UL << 33, 1024, 255, 63);
	memset(sector, 'x', sizeof(sector));
	assert_geometry(32130, 2, 255, 63);
}

static void catalogue(uint8_t platform, uint8_t kind, uint8_t media)
{
	memset(sector, 0, sizeof(sector));
	store_le16(sector, platform << 8 | 1);
	store_le16(sector + 28, 0x10000 - 0xaa55 - load_le16(sector));
	store_le16(sector + 30, 0xaa55);
	memcpy(sector + 32, (uint8_t[]){ kind, media, 0, 0, 0, 0, 4, 0, 0x21, 0x43 }, 10);
}

static void boot_record_names_the_catalogue(void **state __attribute__((unused)))
{
	memset(sector, 0, sizeof(sector));
	PUT(0, "\0CD001\1EL TORITO SPECIFICATION");
	store_le32(sector + 0x47, 0x12345);
	assert_int_equal(el_torito_find_catalogue(sector), 0x12345);
	sector[0] = 0xff;
	assert_int_equal(el_torito_find_catalogue(sector), 0);
}

static void first_image_for_a_bios_is_chosen(void **state __attribute__((unused)))
{
	struct el_torito_image image;

	catalogue(0, 0x88, 0);
	assert_int_equal(el_torito_choose_image(sector, &image), 0);
	assert_int_equal(image.sector, 0x4321);
	assert_int_equal(image.segment, 0x7c0);
	assert_int_equal(image.length, 4);

	catalogue(0xef, 0x88, 0);
	PUT(64, "\x91\0\1\0");
	PUT(96, "\x88\x40\0\x10\0\0\x08\0\x77");
	assert_int_equal(el_torito_choose_image(sector, &image), 0);
	assert_int_equal(image.sector, 0x77);
	assert_int_equal(image.segment, 0x1000);
}

static void cd_that_cannot_boot_gets_a_sentence(void **state __attribute__((unused)))
{
	struct el_torito_image image;

	catalogue(0xef, 0x88, 0);
	assert_fails(el_torito_choose_image(sector, &image), -ENOEXEC, "only one for UEFI.");
	catalogue(0, 0x00, 0);
	assert_fails(el_torito_choose_image(sector, &image), -ENOEXEC, "image for a BIOS.");
	catalogue(0, 0x88, 2);
	assert_fails(el_torito_choose_image(sector, &image), -EOPNOTSUPP, "emulated floppy disk");
	catalogue(0, 0x88, 4);
	assert_fails(el_torito_choose_image(sector, &image), -EOPNOTSUPP, "emulated hard disk");
	catalogue(0, 0x88, 0);
	sector[5] = 1;
	assert_fails(el_torito_choose_image(sector, &image), -ENOEXEC, "catalogue is damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(geometry_is_the_one_that_the_table_was_made_for),
		cmocka_unit_test(table_that_says_nothing_gives_the_usual_geometry),
		cmocka_unit_test(boot_record_names_the_catalogue),
		cmocka_unit_test(first_image_for_a_bios_is_chosen),
		cmocka_unit_test(cd_that_cannot_boot_gets_a_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
