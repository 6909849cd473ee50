/* The catalogue's text, as a tool writes it and as editors save it. */
#include <ipxe/error.h>
#include "fetch/catalogue/parse.h"
#include "unit.h"

#define EIGHT_TIMES(digits) digits digits digits digits digits digits digits digits
#define DIGEST(pair) EIGHT_TIMES(pair pair pair pair)
#define HEADING "ibboot-catalogue 1\n"
#define FILE_FIELDS "size=70000 mtime=1700000000 sha256=" DIGEST("aB") " start=" DIGEST("01")
#define IMAGE "image name=a%20b " FILE_FIELDS
#define STREAM_WITH(port, block, rate, sender) \
	" group=239.192.7.1 port=" port " block=" block " rate=" rate " sender=" sender
#define STREAM STREAM_WITH("1044", "1900", "2000000", "0x42865f0e")
#define NFS " nfs=nfs://head/srv/a%20b"

static struct catalogue_entry found;

static int find_in(const void *bytes, size_t len, uint64_t size)
{
	static uint8_t copy[4096];
	struct file_key key = { .size = size, .mtime = 1700000000 };

	memset(key.start, 1, sizeof(key.start));
	found = (struct catalogue_entry){};
	return catalogue_find(catalogue_to_ascii(memcpy(copy, bytes, len), len), &key, &found);
}

static int find(const char *text)
{
	return find_in(text, strlen(text), 70000);
}

static void assert_whole_entry(int rc)
{
	assert_int_equal(rc, 0);
	assert_true(span_equals(found.name, "a%20b"));
	assert_true(span_equals(found.nfs, "nfs://head/srv/a%20b"));
	assert_true(found.sha256[0] == 0xab && found.sha256[31] == 0xab);
	assert_int_equal(found.group, 0xefc00701);
	assert_int_equal(found.port, 1044);
	assert_int_equal(found.block_bytes, 1900);
	assert_int_equal(found.rate_kbps, 2000000);
	assert_int_equal(found.sender, 0x42865f0e);
}

static void every_way_of_saving_gives_the_same_entry(void **state)
{
	static const char *const texts[] = {
		HEADING IMAGE STREAM NFS "\n",
		HEADING IMAGE STREAM NFS,
		"\xef\xbb\xbfibboot-catalogue 1\r\n" IMAGE STREAM NFS "\r\n\x1a",
		"ibboot-catalogue 1\r" IMAGE STREAM NFS "\r",
		"\n# first\n  ibboot-catalogue\t1 \n\n\t" IMAGE "\t " STREAM NFS " \t\n\n",
		HEADING "#" IMAGE "\nlater a=b\n" IMAGE " colour=red" STREAM NFS " # size=1\n",
		HEADING "image" NFS STREAM " " FILE_FIELDS " name=a%20b\n" IMAGE "\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_whole_entry(find(texts[i]));
}

static void utf16_is_read_in_both_byte_orders(void **state)
{
	static const char text[] = "ibboot-catalogue 1\r\n" IMAGE STREAM NFS "\r\n";

	(void)state;
	for (size_t low = 0; low < 2; low++) {
		uint8_t wide[2 * sizeof(text)] = {};

		wide[low] = 0xff;
		wide[!low] = 0xfe;
		for (size_t i = 0; text[i]; i++)
			wide[2 + 2 * i + low] = text[i];
		assert_whole_entry(find_in(wide, sizeof(wide), 70000));
		assert_whole_entry(find_in(wide + 2, sizeof(wide) - 2, 70000));
	}
}

static void only_the_same_file_is_found(void **state)
{
	(void)state;
	assert_int_equal(find(HEADING IMAGE), 0);
	assert_true(!found.group && !found.nfs.len);
	assert_int_equal(find_in(HEADING IMAGE, strlen(HEADING IMAGE), 70001), -ENOENT);
	assert_int_equal(find(HEADING), -ENOENT);
}

static void damage_is_refused_with_its_line(void **state)
{
	static const char *const cases[][2] = {
		{ "", "does not start with" },
		{ IMAGE, "does not start with" },
		{ "ibboot-catalogue 2\n" IMAGE, "version 2" },
		{ HEADING IMAGE "\n\nimage name=a", "Line 4 has no usable size=" },
		{ HEADING IMAGE " size=1", "Line 2 has no usable size=" },
		{ HEADING IMAGE "0", "start=" },
		{ HEADING "image mtime=1.5", "mtime=" },
		{ HEADING "image sha256=abc", "sha256=" },
		{ HEADING IMAGE " group=239.0.0.1", "port=" },
		{ HEADING IMAGE " group=192.0.2.1", "group=" },
		{ HEADING IMAGE STREAM_WITH("65536", "1900", "1", "1"), "port=" },
		{ HEADING IMAGE STREAM_WITH("1", "0", "1", "1"), "block=" },
		{ HEADING IMAGE STREAM_WITH("1", "1900", "0", "1"), "rate=" },
		{ HEADING IMAGE STREAM_WITH("1", "1900", "1", "0x100000000"), "sender=" },
		{ HEADING IMAGE " nfs=/srv/a", "nfs=" },
		{ HEADING IMAGE "\nimage name=twin size=70000 mtime=1700000000 sha256=" DIGEST(
			  "cd") " start=" DIGEST("01"),
		  "Line 3 has no usable sha256=" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(find(cases[i][0]), -EINVAL, cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_saving_gives_the_same_entry),
		cmocka_unit_test(utf16_is_read_in_both_byte_orders),
		cmocka_unit_test(only_the_same_file_is_found),
		cmocka_unit_test(damage_is_refused_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
