/* The tables of image formats and of judges, as a new folder would use them. */
#include <ipxe/feature.h>
#include <ipxe/image.h>
#include "platform/host/host.h"
#include "unit.h"

static const uint8_t uefi_program[0x50] = { 'M', 'Z', [0x3c] = 0x40, [0x40] = 'P', 'E' };
static const uint8_t pxe_program[600] = { 0xea, 0x05, 0x7c };
static unsigned int runs;

static enum image_match probe_marked(struct span file)
{
	return pe_probe(file) && span_contains(file, "marked") ? IMAGE_MATCH_EXACT
							       : IMAGE_MATCH_NONE;
}

static int run_marked(struct image *image)
{
	(void)image;
	runs++;
	return 0;
}

static const struct image_format marked_format = { .probe = probe_marked,
						   .name = "marked",
						   .run = run_marked };
TABLE_ENTRY(image_formats, marked_format);

static const struct absent_feature pxe_api = { "the PXE API", "format:pxe", "ibboot.lkrn" };
TABLE_ENTRY(absent_features, pxe_api);

static int refuse_by_name(const struct image *image, const struct image_format *format)
{
	if (strcmp(image->name, "bad") != 0)
		return 0;
	return error_set(-EACCES, "bad may not be %s.", format ? "run" : "passed on");
}

static const struct image_judge name_judge = { refuse_by_name };
TABLE_ENTRY(image_judges, name_judge);

static struct image *load(const char *name, struct span bytes)
{
	struct image *image = NULL;

	assert_int_equal(image_from_bytes(name, bytes, &image), 0);
	return image;
}

static struct image *load_marked(const char *name)
{
	struct image *image = load(name, span_of(uefi_program, sizeof(uefi_program)));

	memcpy(image->data + 2, "marked", 6);
	return image;
}

static void the_more_particular_format_wins(void **state)
{
	(void)state;
	runs = 0;
	assert_fails(image_run(load("a", span_of(uefi_program, sizeof(uefi_program))), true),
		     -ENOEXEC, "It is a UEFI program");
	assert_int_equal(image_run(load_marked("b"), true), 0);
	assert_int_equal(runs, 1);
}

static void a_format_that_was_left_out_fails_by_name(void **state)
{
	(void)state;
	assert_fails(image_run(load("a", span_of(pxe_program, sizeof(pxe_program))), true),
		     -EOPNOTSUPP,
		     "a: This image was built without the PXE API. It is in ibboot.lkrn");
}

static void a_judge_sees_all_that_is_run_or_passed_on(void **state)
{
	struct span script = span_of_string("#!ipxe\n");

	(void)state;
	runs = 0;
	assert_fails(image_run(load_marked("bad"), true), -EACCES, "not be run");
	assert_fails(image_run(load("bad", script), false), -EACCES, "not be run");
	assert_fails(image_run(load_marked("good"), true), -EACCES, "not be passed on");
	assert_int_equal(runs, 0);
	assert_int_equal(image_run(load("good", script), true), 0);
	images_remove_all();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_more_particular_format_wins),
		cmocka_unit_test(a_format_that_was_left_out_fails_by_name),
		cmocka_unit_test(a_judge_sees_all_that_is_run_or_passed_on),
	};

	host_clock_fake(NULL);
	host_ram_create(16 * MIB);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
