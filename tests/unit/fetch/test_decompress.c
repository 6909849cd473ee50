/* Each codec, on data that its own library has packed: in pieces, joined, cut and damaged. */
#include <stdlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <ipxe/decompress.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include "platform/host/host.h"
#include "unit.h"

#define RAM_BYTES (16 * MIB)
#define PLAIN_BYTES 600000
#define SMALL_BYTES 700

static uint8_t plain[PLAIN_BYTES], packed[4 * PLAIN_BYTES];

static struct {
	struct sink sink;
	uint8_t bytes[3 * PLAIN_BYTES + 1];
	size_t len, most_room;
} out;

static int reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	(void)sink;
	*room = out.bytes + out.len;
	*len = MIN(out.most_room, sizeof(out.bytes) - out.len);
	return *len ? 0 : -ENOSPC;
}

static int commit(struct sink *sink, size_t len)
{
	(void)sink;
	out.len += len;
	return 0;
}

static size_t pack_gzip(uint8_t *to, size_t len)
{
	z_stream packer = { .next_in = plain, .avail_in = len, .avail_out = PLAIN_BYTES };

	packer.next_out = to;
	assert_int_equal(deflateInit2(&packer, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
	assert_int_equal(deflate(&packer, Z_FINISH), Z_STREAM_END);
	deflateEnd(&packer);
	return packer.total_out;
}

static size_t pack_xz(uint8_t *to, size_t len)
{
	size_t size = 0;

	assert_int_equal(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, NULL, plain, len, to, &size,
						 PLAIN_BYTES),
			 LZMA_OK);
	return size;
}

static size_t pack_zstd(uint8_t *to, size_t len)
{
	ZSTD_CCtx *packer = ZSTD_createCCtx();

	ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);

	size_t size = ZSTD_compress2(packer, to, PLAIN_BYTES, plain, len);

	assert_false(ZSTD_isError(size));
	ZSTD_freeCCtx(packer);
	return size;
}

static size_t (*const packers[])(uint8_t *to, size_t len) = { pack_gzip, pack_xz, pack_zstd };

static int unpack(size_t len, size_t piece_len, size_t most_room)
{
	struct sink *decompressor = decompressor_create(&out.sink);
	struct span rest = span_of(packed, len), piece;
	int rc = 0;

	out.len = 0;
	out.most_room = most_room;
	while (!rc && rest.len && span_take(&rest, MIN(rest.len, piece_len), &piece))
		rc = sink_write(decompressor, piece);
	rc = rc ?: decompressor_check_end(decompressor);
	decompressor_destroy(decompressor);
	assert_int_equal(host_ram_free_bytes(), RAM_BYTES);
	assert_int_equal(mem_bytes_in_use(), 0);
	return rc;
}

static void any_size_of_piece_gives_the_same(void **state)
{
	static const size_t cases[][3] = { { SMALL_BYTES, 1, 1 },      { SMALL_BYTES, 3, MIB },
					   { SMALL_BYTES, MIB, 1 },    { 0, 1, 1 },
					   { PLAIN_BYTES, 1400, MIB }, { PLAIN_BYTES, MIB, 5000 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(cases); j++) {
			assert_int_equal(
				unpack(packers[i](packed, cases[j][0]), cases[j][1], cases[j][2]),
				0);
			assert_int_equal(out.len, cases[j][0]);
			assert_memory_equal(out.bytes, plain, out.len);
		}
	}
}

static void streams_of_any_kind_may_follow_one_another(void **state)
{
	static const uint8_t skipped_frames[] = { 0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0, 0x5f,
						  0x2a, 0x4d, 0x18, 1,	  0, 0, 0, 9 };
	size_t len = sizeof(skipped_frames);

	(void)state;
	memset(packed, 0, sizeof(packed));
	memcpy(packed, skipped_frames, len);
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++)
		len += packers[i](packed + len, SMALL_BYTES) + i;
	for (size_t piece_len = 1; piece_len < 20; piece_len++) {
		assert_int_equal(unpack(len, piece_len, MIB), 0);
		assert_int_equal(out.len, 3 * SMALL_BYTES);
		assert_memory_equal(out.bytes + 2UL * SMALL_BYTES, plain, SMALL_BYTES);
	}
	memcpy(packed + len, "other", 6);
	assert_fails(unpack(len + 5, MIB, MIB), -EILSEQ, "Other data follows");
}

static void no_cut_or_damage_gives_wrong_bytes(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		size_t len = packers[i](packed, SMALL_BYTES);

		for (size_t at = 0; at < len; at++) {
			assert_fails(unpack(at, MIB, MIB), -EPIPE, "ends short");
			packed[at] ^= 0x10;
			if (!unpack(len, MIB, MIB)) {
				assert_int_equal(out.len, SMALL_BYTES);
				assert_memory_equal(out.bytes, plain, SMALL_BYTES);
			}
			packed[at] ^= 0x10;
		}
	}
}

static void a_window_that_does_not_fit_is_named(void **state)
{
	static const uint8_t window_of_1_gib[] = { 0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0 };

	(void)state;
	memcpy(packed, window_of_1_gib, sizeof(window_of_1_gib));
	assert_fails(unpack(sizeof(window_of_1_gib), MIB, MIB), -ENOMEM,
		     "decompressing needs 1.0 GiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_size_of_piece_gives_the_same),
		cmocka_unit_test(streams_of_any_kind_may_follow_one_another),
		cmocka_unit_test(no_cut_or_damage_gives_wrong_bytes),
		cmocka_unit_test(a_window_that_does_not_fit_is_named),
	};
	uint64_t seed = 1;

	host_clock_fake(NULL);
	host_ram_create(RAM_BYTES);
	out.sink = (struct sink){ .reserve = reserve, .commit = commit };
	for (size_t i = 0; i < sizeof(plain); i++)
		plain[i] = 'a' + test_random(&seed, 4);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
