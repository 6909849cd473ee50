/* The packet codec, against bytes laid out by hand from the specification. */
#include <zlib.h>

#include "unit.h"
#include "wire/bytes.h"
#include "wire/checksum.h"
#include "wire/packet.h"

/* clang-format off */
static const uint8_t write_only[] = {
	0x10, 0x32, 0x00, 0x05, 0x00, 0x0c, 0x00, 0x06,				/* LRH */
	0x0b, 0x90, 0x80, 0x01, 0x00, 0x12, 0x34, 0x56, 0x80, 0xab, 0xcd, 0xef,	/* BTH */
	1, 2, 3, 4, 5, 6, 7, 8, 0x00, 0x00, 0x77, 0x88, 0, 0, 0, 3,		/* RETH */
	0xca, 0xfe, 0xf0, 0x0d, 'a', 'b', 'c', 0, 0, 0, 0, 0, 0, 0,
};
/* clang-format on */

static void a_packet_has_the_layout_of_the_specification(void **state)
{
	uint8_t built[LAB_PACKET_MAX];
	struct lab_packet packet;

	(void)state;
	assert_true(lab_packet_parse(&packet, write_only, sizeof(write_only)));
	assert_true(packet.vl == 1 && packet.sl == 3 && packet.dlid == 5 && packet.slid == 6);
	assert_true(packet.solicited && packet.ack_request && !packet.has_grh);
	assert_int_equal(packet.pkey, 0x8001);
	assert_int_equal(packet.dest_qpn, 0x123456);
	assert_int_equal(packet.psn, 0xabcdef);
	assert_int_equal(packet.address, 0x0102030405060708);
	assert_int_equal(packet.rkey, 0x7788);
	assert_int_equal(packet.immediate, 0xcafef00d);
	assert_int_equal(packet.payload_len, 3);
	assert_int_equal(lab_packet_build(&packet, built), sizeof(write_only));
	assert_memory_equal(built, write_only, sizeof(write_only));
}

/* Even with a length field that has been made to agree. */
static void a_packet_cut_inside_its_headers_is_refused(void **state)
{
	(void)state;
	for (unsigned int opcode = 0; opcode < 256; opcode++) {
		struct lab_packet packet = { .opcode = (uint8_t)opcode, .has_grh = opcode % 2 },
				  parsed;
		uint8_t whole[LAB_PACKET_MAX];
		size_t len = lab_packet_build(&packet, whole);
		bool defined = opcode <= 0x14 || (opcode >= 0x20 && opcode <= 0x2b) ||
			       opcode == 0x64 || opcode == 0x65;

		assert_int_equal(lab_packet_parse(&parsed, whole, len), defined);
		while (--len) {
			uint8_t *cut = test_malloc(len);

			lab_put16(whole + 4, (uint32_t)len / 4);
			assert_false(lab_packet_parse(&parsed, memcpy(cut, whole, len), len));
			test_free(cut);
		}
	}
}

static void the_icrc_is_a_crc32_of_the_invariant_fields(void **state)
{
	const size_t covered = sizeof(write_only) - 6;
	uint8_t sealed[sizeof(write_only)], masked[sizeof(write_only)];

	(void)state;
	memcpy(masked, write_only, sizeof(masked));
	masked[0] |= 0xf0;
	masked[12] = 0xff;
	lab_packet_seal(memcpy(sealed, write_only, sizeof(sealed)), sizeof(sealed));
	assert_int_equal(__builtin_bswap32(lab_get32(sealed + covered)), crc32(0, masked, covered));
}

static void the_checksum_matches_rfc_1071(void **state)
{
	static const uint8_t bytes[] = { 0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7, 0x01 };

	(void)state;
	assert_int_equal(lab_checksum_add(0, bytes, 8), 0xddf2);
	assert_int_equal(lab_checksum_add(0, bytes, 9), 0xdef2);
	assert_int_equal(lab_checksum_add(lab_checksum_add(0, bytes, 2), bytes + 2, 7), 0xdef2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_packet_has_the_layout_of_the_specification),
		cmocka_unit_test(a_packet_cut_inside_its_headers_is_refused),
		cmocka_unit_test(the_icrc_is_a_crc32_of_the_invariant_fields),
		cmocka_unit_test(the_checksum_matches_rfc_1071),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
