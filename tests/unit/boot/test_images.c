#include <stdlib.h>
#include <zlib.h>
#include <ipxe/bzimage.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/truncation.h>
#include "platform/host/host.h"
#include "boot/identify.h"
#include "boot/cpio.h"
#include "boot/storage.h"
#include "unit.h"

#define RAM_BYTES (64 * MIB)
#define KERNEL_BYTES 4096

static uint8_t noise[256 * KIB], kernel_file[KERNEL_BYTES];

static int make_files(void **state)
{
	uint64_t seed = 3;

	(void)state;
	host_clock_fake(NULL);
	host_ram_create(RAM_BYTES);
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = test_random(&seed, 256);
	kernel_file[0x1f1] = 1;
	store_le32(kernel_file + 0x1f4, (KERNEL_BYTES - 1024) / 16);
	store_le16(kernel_file + 0x1fe, 0xaa55);
	store_le32(kernel_file + 0x202, load_le32("HdrS"));
	store_le16(kernel_file + 0x206, 0x20f);
	store_le32(kernel_file + 0x238, 8);
	return 0;
}

static int nothing_is_left(void **state)
{
	(void)state;
	images_remove_all();
	assert_int_equal(host_ram_free_bytes(), RAM_BYTES);
	assert_int_equal(mem_bytes_in_use(), 0);
	return 0;
}

static struct image *load(struct span bytes, const char *arguments)
{
	struct image *image = NULL;

	assert_int_equal(image_from_bytes("file", bytes, &image), 0);
	assert_int_equal(image_set_arguments(image, arguments), 0);
	return image;
}

static struct image *load_kernel(void)
{
	return load(span_of(kernel_file, KERNEL_BYTES), "quiet");
}

static void what_cannot_boot_is_named(void **state)
{
	const struct {
		struct span bytes;
		const char *says;
	} cases[] = {
		{ span_of_string(""), "an empty file" },
		{ span_of_string("\n<!DOCTYPE html><title>404</title>"), "an HTML page" },
		{ span_of_string("f\xc3\xbcr kernel vmlinuz\nboot\n"),
		  "must start with the line #!ipxe" },
		{ span_of_string("#!ipxeecho\n"), "must start with the line #!ipxe" },
		{ span_of("\xff\xfe#\0!\0i\0p\0x\0e\0", 14), "UTF-16" },
		{ span_of("#\0!\0i\0p\0x\0e\0\n\0", 14), "UTF-16" },
		{ span_of("\x1f\x8b\x08\0", 4), "gzip" },
		{ span_of("\177ELF\2\1\1\0", 8), "vmlinux" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails(image_run(load(cases[i].bytes, NULL), true), -ENOEXEC, cases[i].says);
		assert_contains(error_text(-ENOEXEC), "this is not a bootable image");
	}
}

static void noise_is_never_taken_for_a_pxe_program(void **state)
{
	static const uint8_t program[600] = { 0xea, 0x05, 0x7c };

	(void)state;
	for (size_t at = 0; at < sizeof(noise) - 1024; at++)
		assert_false(pxe_program_probe(span_of(noise + at, 1024)));
	assert_true(pxe_program_probe(span_of(program, sizeof(program))));
}

static void a_kernel_is_held_to_its_header(void **state)
{
	struct bzimage header;

	(void)state;
	assert_int_equal(bzimage_parse(span_of(kernel_file, KERNEL_BYTES), &header), 0);
	assert_int_equal(header.setup.len, 1024);
	assert_int_equal(bzimage_check_cmdline(&header, "12345678"), 0);
	assert_fails(bzimage_check_cmdline(&header, "123456789"), -E2BIG, "takes only 8");
	for (size_t len = 0x208; len <= KERNEL_BYTES - 16; len++)
		assert_fails(image_run(load(span_of(kernel_file, len), NULL), true), -EPIPE,
			     "truncated");
}

static void initrds_join_where_they_were_loaded(void **state)
{
	struct image *first = load(span_of(noise, 5000), NULL), *kernel = load_kernel();
	struct image *script = load(span_of_string("#!ipxe\n"), NULL);
	struct image *second = load(span_of(noise + 7, 100), NULL);
	const uint8_t *first_at = first->data, *second_at = second->data;
	struct span joined;

	(void)state;
	assert_false(initrd_includes(kernel, script));
	assert_int_equal(initrd_join(kernel, UINT64_MAX, &joined), 0);
	assert_ptr_equal(joined.data, first_at);
	assert_ptr_equal(joined.data + 8192, second_at);
	assert_int_equal(joined.len, 8292);
	assert_memory_equal(joined.data + 5000, (uint8_t[3192]){ 0 }, 3192);
	assert_memory_equal(joined.data + 8192, noise + 7, 100);
}

static void an_image_with_a_path_becomes_a_file(void **state)
{
	struct image *kernel = load_kernel();
	struct span joined, name;

	(void)state;
	load(span_of("abcd", 4), "/a/b/c/f mode=755 mkdir=2");
	assert_int_equal(initrd_join(kernel, UINT64_MAX, &joined), 0);
	assert_int_equal(truncation_check(joined), 0);
	while (!joined.data[0])
		span_take(&joined, 1, NULL);
	assert_true(cpio_take_member(&joined, &name) && span_equals(name, "/a/b"));
	assert_true(cpio_take_member(&joined, &name) && span_equals(name, "/a/b/c"));
	assert_int_equal(joined.len, 124);
	assert_memory_equal(joined.data,
			    "070701"
			    "00000000"
			    "000081ed"
			    "00000000"
			    "00000000"
			    "00000001"
			    "00000000"
			    "00000004"
			    "00000000"
			    "00000000"
			    "00000000"
			    "00000000"
			    "00000009"
			    "00000000"
			    "/a/b/c/f\0\0abcd",
			    124);
	load(span_of("abcd", 4), "/f mode=rwx");
	assert_fails(initrd_check(kernel), -EINVAL, "octal");
}

static void any_history_of_images_joins_intact(void **state)
{
	for (uint64_t round = 1; round <= 300; round++) {
		struct image *kernel = load_kernel(), *loaded[12] = { NULL };
		struct span contents[12], joined;
		uint64_t seed = round;
		void *obstacle = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(loaded); i++) {
			size_t victim = test_random(&seed, 24);

			contents[i] = span_of(noise + i,
					      test_random(&seed, 5) * test_random(&seed, 9000));
			loaded[i] = load(contents[i], test_random(&seed, 3) ? NULL : "/file");
			if (victim <= i && loaded[victim]) {
				image_remove(loaded[victim]);
				loaded[victim] = NULL;
			}
			if (i == 5 && round % 3 == 0 && platform_pages_largest_run(&obstacle))
				assert_true(platform_pages_claim(obstacle, PAGE_BYTES));
			if (i == 8)
				assert_int_equal(initrd_join(kernel, UINT64_MAX, &joined), 0);
		}

		uint8_t *expected = test_malloc(initrd_size(kernel) + 1);

		initrd_copy(kernel, expected);
		assert_int_equal(initrd_join(kernel, UINT64_MAX, &joined), 0);
		assert_int_equal(joined.len, initrd_size(kernel));
		assert_memory_equal(joined.data, expected, joined.len);
		for (size_t i = 0; i < ARRAY_SIZE(loaded); i++)
			if (loaded[i])
				assert_memory_equal(loaded[i]->data, contents[i].data,
						    contents[i].len);
		test_free(expected);
		if (obstacle)
			platform_pages_free(obstacle, PAGE_BYTES);
		nothing_is_left(state);
	}
}

static void an_initrd_moves_below_the_kernels_limit(void **state)
{
	struct image *kernel = load_kernel(), *spacer = load(span_of(noise, sizeof(noise)), NULL);
	uint64_t limit = (uintptr_t)load(span_of(noise, 9000), NULL)->data;
	struct span joined;

	(void)state;
	assert_fails(initrd_join(kernel, limit, &joined), -ENOMEM, "Out of memory");
	image_remove(spacer);
	assert_int_equal(initrd_join(kernel, limit, &joined), 0);
	assert_true((uintptr_t)joined.data + joined.len <= limit);
	assert_memory_equal(joined.data, noise, 9000);
}

static void an_image_of_unknown_length_grows_in_place_until_memory_ends(void **state)
{
	struct image *image;

	(void)state;
	assert_int_equal(image_create("big", &image), 0);

	struct image_writer writer = image_writer_for(image);

	assert_fails(writer.sink.expect(&writer.sink, 5 * GIB), -ENOMEM,
		     "has 5.0 GiB, but only 64.0 MiB");
	assert_int_equal(sink_write(&writer.sink, span_of(noise, sizeof(noise))), 0);

	const uint8_t *start = image->data;

	while (image->len < RAM_BYTES)
		assert_int_equal(sink_write(&writer.sink, span_of(noise, sizeof(noise))), 0);
	assert_ptr_equal(image->data, start);
	assert_fails(sink_write(&writer.sink, span_of(noise, 1)), -ENOMEM,
		     "goes on after 64.0 MiB");
	image_remove(image);
}

static void extraction_takes_joined_streams_and_refuses_damage(void **state)
{
	static uint8_t packed[2 * sizeof(noise)];
	unsigned long len = sizeof(noise);
	struct image *plain;

	(void)state;
	assert_int_equal(compress(packed, &len, noise, 200000), Z_OK);
	memcpy(packed + len + 3, packed, len);
	assert_int_equal(image_extract(load(span_of(packed, 2 * len + 9), NULL), NULL, &plain), 0);
	assert_int_equal(plain->len, 400000);
	assert_memory_equal(plain->data + 200000, noise, 200000);
	assert_fails(image_extract(load(span_of(packed, len - 1), NULL), NULL, &plain), -EPIPE,
		     "ends short");
	assert_fails(image_extract(load_kernel(), NULL, &plain), -EILSEQ, "not gzip, zlib");
	packed[len / 2] ^= 1;
	assert_fails(image_extract(load(span_of(packed, len), NULL), NULL, &plain), -EBADMSG,
		     "damaged");
}

/* Memory never runs out on these, so nothing else would end a download that goes on so. */
static void extraction_refuses_data_that_inflates_to_nothing(void **state)
{
	static const uint8_t empty_block[] = { 0, 0, 0, 0xff, 0xff };
	const size_t size = 20 * MIB;
	uint8_t *packed = calloc(1, size);
	unsigned long len = size;
	struct image *plain;

	(void)state;
	assert_int_equal(compress(packed, &len, noise, 10), Z_OK);
	assert_fails(image_extract(load(span_of(packed, size), NULL), NULL, &plain), -EBADMSG,
		     "inflates to nothing");
	for (size_t at = 2; at < size; at++)
		packed[at] = empty_block[(at - 2) % sizeof(empty_block)];
	assert_fails(image_extract(load(span_of(packed, size), NULL), NULL, &plain), -EBADMSG,
		     "inflates to nothing");
	free(packed);
}

static void the_number_of_images_is_limited(void **state)
{
	struct image *image;

	(void)state;
	for (unsigned int i = 0; i < IMAGES_MAX; i++)
		load(span_of(noise, 1), NULL);
	assert_fails(image_from_bytes("more", span_of(noise, 1), &image), -ENOSPC, "1024 images");
}

#define TEST(name) cmocka_unit_test_teardown(name, nothing_is_left)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(what_cannot_boot_is_named),
		TEST(noise_is_never_taken_for_a_pxe_program),
		TEST(a_kernel_is_held_to_its_header),
		TEST(initrds_join_where_they_were_loaded),
		TEST(an_image_with_a_path_becomes_a_file),
		TEST(any_history_of_images_joins_intact),
		TEST(an_initrd_moves_below_the_kernels_limit),
		TEST(an_image_of_unknown_length_grows_in_place_until_memory_ends),
		TEST(extraction_takes_joined_streams_and_refuses_damage),
		TEST(extraction_refuses_data_that_inflates_to_nothing),
		TEST(the_number_of_images_is_limited),
	};

	return cmocka_run_group_tests(tests, make_files, NULL);
}
