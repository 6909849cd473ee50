#include "model/peer.h"

#include "engine/bits.h"
#include "wire/packet.h"

enum {
	WRITE_FIRST = 0x06,
	WRITE_MIDDLE = 0x07,
	WRITE_LAST = 0x08,
	WRITE_ONLY = 0x0a,
	READ_REQUEST = 0x0c,
	ACK = 0x1f,
	NAK_INVALID = 0x61,
	NAK_ACCESS = 0x62,
	SILENCE = 0xff,
	ALL_BYTES = PEER_PAGES * PEER_PAGE,
};

static const struct peer_region both = { .read = true, .write = true };
static const struct peer_rig *rig;
static struct peer_card card;
static uint8_t pattern[PEER_LEN];
static struct {
	uint8_t syndrome, data[PEER_LEN];
	size_t len;
} heard;

static void hear(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct lab_packet packet;

	(void)end;
	assert_true(lab_packet_parse(&packet, bytes, len));
	if (packet.opcode >= LAB_OP_UD)
		return;
	heard.syndrome = packet.syndrome;
	assert_true(heard.len + packet.payload_len <= sizeof(heard.data));
	memcpy(heard.data + heard.len, packet.payload, packet.payload_len);
	heard.len += packet.payload_len;
}

static void start_with(unsigned int variant, bool qp_allows_reads)
{
	static const struct lab_link_ops listening = { .receive = hear };

	card = rig->start(variant, qp_allows_reads);
	lab_hca_link(card.hca, 1)->peer->ops = &listening;
}

static uint32_t start(unsigned int variant, struct peer_region region)
{
	start_with(variant, true);
	return rig->add_region(&card, region);
}

static void stop(void)
{
	assert_string_equal(rig->broken(), "");
	rig->stop();
}

static struct lab_packet request(uint8_t opcode, uint32_t key, int64_t offset, uint32_t len)
{
	return (struct lab_packet){
		.opcode = opcode,
		.rkey = key,
		.address = (card.paged ? PEER_START : card.bus + PEER_OFFSET) + offset,
		.dma_len = len,
		.payload = pattern,
		.payload_len = opcode == READ_REQUEST ? 0 : lab_least(len, card.mtu),
	};
}

static void inject(struct lab_packet packet)
{
	uint8_t bytes[LAB_PACKET_MAX];

	packet.dlid = lab_hca_port_status(card.hca, 1).lid;
	packet.slid = card.slid;
	packet.pkey = LAB_PKEY_DEFAULT;
	packet.dest_qpn = card.qpn;
	packet.psn = card.psn++ & LAB_MASK24;
	packet.ack_request = true;
	lab_link_send(lab_hca_link(card.hca, 1)->peer, bytes, lab_packet_build(&packet, bytes));
}

/* Returns the syndrome of the last answer. */
static uint8_t ask(struct lab_packet packet)
{
	heard.syndrome = SILENCE;
	heard.len = 0;
	inject(packet);
	rig->run();
	return heard.syndrome;
}

/* Where a byte of the region is, counted from the card's first page. */
static size_t place_of(size_t offset)
{
	size_t at = PEER_OFFSET + offset;

	return card.paged ? (PEER_PAGES - 1 - at / PEER_PAGE) * PEER_PAGE + at % PEER_PAGE : at;
}

static void assert_holds_pattern_up_to(size_t len)
{
	uint8_t wanted[ALL_BYTES] = { 0 };

	for (size_t i = 0; i < len; i++)
		wanted[place_of(i)] = pattern[i];
	assert_memory_equal(card.memory, wanted, sizeof(wanted));
}

/* Nothing is written or shown, and the QP is in error, so that it ignores even a good request. */
static void assert_refused(struct lab_packet packet, uint8_t nak, size_t written_before)
{
	assert_int_equal(ask(packet), nak);
	assert_int_equal(heard.len, 0);
	card.psn--;
	assert_int_equal(ask(request(WRITE_ONLY, 0, 0, 0)), SILENCE);
	assert_holds_pattern_up_to(written_before);
	stop();
}

static void a_region_is_written_and_read_to_its_last_byte(void **state)
{
	(void)state;
	for (unsigned int variant = 0; variant < rig->variants; variant++) {
		uint32_t key = start(variant, both);

		assert_int_equal(ask(request(WRITE_ONLY, ~key, -1, 0)), ACK); /* no bytes, no key */
		for (uint32_t at = 0; at < PEER_LEN; at += card.mtu) {
			struct lab_packet packet = request(WRITE_FIRST, key, 0, PEER_LEN);

			if (at)
				packet.opcode =
					at + card.mtu < PEER_LEN ? WRITE_MIDDLE : WRITE_LAST;
			packet.payload += at;
			assert_int_equal(ask(packet), ACK);
		}
		assert_holds_pattern_up_to(PEER_LEN);
		assert_int_equal(ask(request(READ_REQUEST, key, 0, PEER_LEN)), ACK);
		assert_memory_equal(heard.data, pattern, PEER_LEN);
		assert_int_equal(lab_hca_stats(card.hca)->remote_write_bytes, PEER_LEN);
		assert_int_equal(lab_hca_stats(card.hca)->remote_read_bytes, PEER_LEN);
		assert_int_equal(lab_hca_stats(card.hca)->remote_refusals, 0);
		stop();
	}
}

static void each_part_of_key_address_and_rights_is_checked(void **state)
{
	static const struct {
		uint8_t opcode;
		struct peer_region region;
		uint32_t key_change, len;
		int64_t offset;
	} cases[] = {
		{ WRITE_ONLY, { true, true, false }, 1u << 0, 8, 0 },
		{ WRITE_ONLY, { true, true, false }, 1u << 8, 8, 0 },
		{ WRITE_ONLY, { true, true, false }, 1u << 23, 8, 0 },
		{ READ_REQUEST, { true, true, false }, 1u << 31, 8, 0 },
		{ WRITE_ONLY, { true, true, false }, 0, 8, -1 },
		{ WRITE_ONLY, { true, true, false }, 0, 8, PEER_LEN - 7 },
		{ WRITE_ONLY, { true, true, false }, 0, 8, INT64_C(1) << 32 },
		{ WRITE_FIRST, { true, true, false }, 0, PEER_LEN + 1, 0 },
		{ READ_REQUEST, { true, true, false }, 0, UINT32_MAX, 8 },
		{ WRITE_ONLY, { true, true, true }, 0, 8, 0 },
		{ WRITE_ONLY, { true, false, false }, 0, 8, 0 },
		{ READ_REQUEST, { false, true, false }, 0, 8, 0 },
	};

	(void)state;
	for (unsigned int variant = 0; variant < rig->variants; variant++) {
		for (size_t i = 0; i < LAB_COUNT(cases); i++) {
			uint32_t key = start(variant, cases[i].region) ^ cases[i].key_change;

			assert_refused(request(cases[i].opcode, key, cases[i].offset, cases[i].len),
				       NAK_ACCESS, 0);
		}
	}
}

static void a_withdrawn_region_is_closed_even_in_mid_message(void **state)
{
	(void)state;
	for (unsigned int variant = 0; variant < rig->variants; variant++) {
		uint32_t key = start(variant, both);

		assert_int_equal(ask(request(WRITE_FIRST, key, 0, PEER_LEN)), ACK);
		rig->withdraw_region();
		assert_refused(request(WRITE_MIDDLE, key, 0, PEER_LEN), NAK_ACCESS, card.mtu);

		key = start(variant, both);
		rig->withdraw_region();
		rig->add_region(&card, both);
		assert_refused(request(WRITE_ONLY, key, 0, 8), NAK_ACCESS, 0);
	}
}

static void what_the_qp_cannot_take_is_an_invalid_request(void **state)
{
	(void)state;
	for (unsigned int variant = 0; variant < rig->variants; variant++) {
		uint32_t key = start(variant, both);
		struct lab_packet overlong = request(WRITE_ONLY, key, PEER_LEN - 4, 4);

		overlong.payload_len = 8;
		assert_refused(overlong, NAK_INVALID, 0);

		start_with(variant, false);
		assert_refused(request(READ_REQUEST, rig->add_region(&card, both), 0, 8),
			       NAK_INVALID, 0);

		key = start(variant, both);
		inject(request(READ_REQUEST, key, 0, 8));
		assert_int_equal(ask(request(READ_REQUEST, key, 0, 8)), ACK);
		inject(request(READ_REQUEST, key, 0, 8));
		inject(request(READ_REQUEST, key, 0, 8));
		assert_int_equal(ask(request(READ_REQUEST, key, 0, 8)), NAK_INVALID);
		assert_int_equal(heard.len, 2 * 8);
		stop();
	}
}

static void an_open_region_fails_the_handover(void **state)
{
	(void)state;
	for (unsigned int variant = 0; variant < rig->variants; variant++) {
		start(variant, (struct peer_region){ .read = true });
		rig->withdraw_region();
		assert_int_equal(lab_hca_remote_regions(card.hca), 0);
		rig->add_region(&card, (struct peer_region){ .write = true });
		assert_false(lab_hca_check_handover(card.hca));
		assert_non_null(strstr(rig->broken(), "remote rights at hand-over: 1."));
		rig->stop();
	}
}

static bool holds(const struct lab_ranges *set, uint64_t address)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->ranges[i].start <= address && address < set->ranges[i].end)
			return true;
	return false;
}

static uint64_t bytes_in(const struct lab_ranges *set)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < set->count; i++)
		bytes += set->ranges[i].end - set->ranges[i].start;
	return bytes;
}

static void assert_survey(bool has_region)
{
	struct lab_ranges reach[LAB_REACH_COUNT] = { 0 };

	lab_hca_survey(card.hca, reach);
	assert_int_equal(bytes_in(&reach[LAB_REACH_REMOTE_WRITE]), has_region ? PEER_LEN : 0);
	for (size_t i = 0; has_region && i < PEER_LEN; i++)
		assert_true(holds(&reach[LAB_REACH_REMOTE_WRITE], card.bus + place_of(i)));
	assert_int_equal(bytes_in(&reach[LAB_REACH_REMOTE_READ]), 0);
	assert_int_equal(bytes_in(&reach[LAB_REACH_BUFFER]), PEER_RECEIVE_LEN);
	assert_int_equal(reach[LAB_REACH_BUFFER].ranges->start, card.receive_bus);
	assert_true(holds(&reach[LAB_REACH_QUEUE], card.cq_bus));
	assert_int_equal(bytes_in(&reach[LAB_REACH_FIRMWARE]),
			 card.firmware_bus ? lab_hca_mapped_pages(card.hca) * PEER_PAGE : 0);
	assert_true(!card.firmware_bus || holds(&reach[LAB_REACH_FIRMWARE], card.firmware_bus));
	for (size_t i = 0; i < LAB_REACH_COUNT; i++)
		lab_ranges_clear(&reach[i]);
}

static void a_survey_finds_what_the_card_can_reach_and_takes_nothing(void **state)
{
	(void)state;
	for (unsigned int variant = 0; variant < rig->variants; variant++) {
		start(variant, (struct peer_region){ .write = true });
		assert_survey(true);
		rig->withdraw_region();
		assert_survey(false);
		stop();
	}
}

int peer_run_tests(const struct peer_rig *chosen)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_region_is_written_and_read_to_its_last_byte),
		cmocka_unit_test(each_part_of_key_address_and_rights_is_checked),
		cmocka_unit_test(a_withdrawn_region_is_closed_even_in_mid_message),
		cmocka_unit_test(what_the_qp_cannot_take_is_an_invalid_request),
		cmocka_unit_test(an_open_region_fails_the_handover),
		cmocka_unit_test(a_survey_finds_what_the_card_can_reach_and_takes_nothing),
	};
	uint64_t seed = 1;

	rig = chosen;
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(1 + test_random(&seed, 255));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
