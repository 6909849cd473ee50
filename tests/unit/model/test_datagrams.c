/* Unreliable datagrams: keys, multicast, drops, errors and checksum offload. */
#include "model/jig.h"
#include "wire/checksum.h"

static const uint8_t group[LAB_GID_LEN] = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [15] = 1 };

static uint64_t drops(const struct jig *jig, enum lab_drop reason)
{
	return lab_hca_stats(jig->hca)->drops[reason];
}

static void every_kind_hears_every_other(void **state)
{
	for (enum lab_hca_kind from = 0; from < JIG_KINDS; from++) {
		for (enum lab_hca_kind to = 0; to < JIG_KINDS; to++) {
			struct jig *jig = jig_active(from, ""), *peer = jig_add_peer(jig, to);
			struct jig_qp sender = jig_ready_qp(jig, JIG_UD),
				      receiver = jig_ready_qp(peer, JIG_UD);
			uint8_t *data = jig_alloc(jig, LAB_PAGE, true) + 3,
				*buffer = jig_post_receive(&receiver, 2088);
			struct jig_completion seen;

			for (size_t i = 0; i < 2047; i++)
				data[i] = (uint8_t)(i * 7);
			jig_send(&sender, (struct jig_send){ .opcode = 0x0b,
							     .data = data,
							     .len = 2047,
							     .immediate = 0xfeed,
							     .dlid = 2,
							     .dest_qpn = receiver.qpn });
			seen = jig_poll(&receiver);
			assert_true(seen.present && !seen.is_send && !seen.syndrome);
			assert_int_equal(seen.len, 40 + 2047);
			assert_int_equal(seen.immediate, 0xfeed);
			assert_int_equal(lab_bits(seen.raw, 0x08, 23, 0), sender.qpn);
			assert_int_equal(lab_bits(seen.raw, 0x0c, 15, 0), 1);
			assert_memory_equal(buffer + 40, data, 2047);
			assert_true(jig_poll(&sender).is_send);
			assert_no_rule_broken(jig);
			assert_no_rule_broken(peer);
			jig_teardown(state);
		}
	}
}

static void rings_wrap_and_batches_keep_their_order(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);

		for (uint32_t round = 0; round < 30; round++) {
			uint32_t received = 0;

			for (uint32_t i = 0; i < 5; i++) {
				jig_post_receive(&qp, 300);
				jig_write_send(&qp, (struct jig_send){ .data = jig->ram,
								       .len = round + i,
								       .dlid = 1,
								       .dest_qpn = qp.qpn });
			}
			jig_ring(&qp);
			jig_run(jig, 1);
			for (struct jig_completion seen; (seen = jig_poll(&qp)).present;)
				if (!seen.is_send)
					assert_int_equal(seen.len, 40 + round + received++);
			assert_int_equal(received, 5);
		}
		assert_int_equal(jig->packets, 0); /* a port's own LID never reaches the wire */
		assert_no_rule_broken(jig);
	}
}

static void a_packet_with_anything_wrong_is_dropped_by_reason(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
		struct lab_packet good = jig_datagram(&qp, 16), wrong[LAB_DROP_COUNT];
		static const enum lab_drop reasons[] = { LAB_DROP_MALFORMED, LAB_DROP_WRONG_LID,
							 LAB_DROP_NO_QP,     LAB_DROP_PKEY,
							 LAB_DROP_QKEY,	     LAB_DROP_TOO_LONG };

		jig_inject(jig, &good);
		assert_int_equal(drops(jig, LAB_DROP_NO_BUFFER), 1);
		for (size_t i = 0; i < LAB_DROP_COUNT; i++)
			wrong[i] = good;
		wrong[LAB_DROP_MALFORMED].vl = 15;
		wrong[LAB_DROP_WRONG_LID].dlid = 2;
		wrong[LAB_DROP_NO_QP].dest_qpn ^=
			0x10000; /* the same context, but another number */
		wrong[LAB_DROP_PKEY].pkey = 0x8001;
		wrong[LAB_DROP_QKEY].qkey++;
		wrong[LAB_DROP_TOO_LONG].payload_len = 2049;
		jig_post_receive(&qp, 4096);
		for (size_t i = 0; i < LAB_COUNT(reasons); i++) {
			jig_inject(jig, &wrong[reasons[i]]);
			assert_int_equal(drops(jig, reasons[i]), 1);
		}
		assert_false(jig_poll(&qp).present);
		jig_smp(jig, 1, 0x15, 1);
		assert_int_equal(lab_get32(jig->out + 64 + 46), 0x00010001); /* key violations */
		good.pkey = 0x7fff; /* a limited member may talk to a full one */
		jig_inject(jig, &good);
		assert_true(jig_poll(&qp).present);
	}
}

static void a_lossless_card_holds_datagrams_in_order(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "lossless=1");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);

		for (size_t len = 1; len <= 3; len++) {
			struct lab_packet packet = jig_datagram(&qp, len);

			jig_inject(jig, &packet);
		}
		for (size_t len = 1; len <= 3; len++) {
			jig_post_receive(&qp, 100);
			jig_run(jig, JIG_MS);
			assert_int_equal(jig_poll(&qp).len, 40 + len);
			assert_false(jig_poll(&qp).present);
		}
		assert_int_equal(drops(jig, LAB_DROP_NO_BUFFER), 0);
		assert_int_equal(lab_hca_run(jig->hca, jig->now), LAB_NEVER);
	}
}

static void multicast_follows_the_chain_and_loops_back(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
		struct jig_send send = { .data = jig->ram,
					 .len = 8,
					 .dlid = 0xc000,
					 .dest_qpn = 0xffffff,
					 .dgid = group };
		uint8_t *buffer = jig_post_receive(&qp, 100);

		jig_send(&qp, send);
		assert_true(jig_poll(&qp).is_send);
		jig_inject(jig, &jig->last);
		assert_int_equal(drops(jig, LAB_DROP_NO_GROUP), 1);

		jig_join(&qp, group, 0);
		jig_send(&qp, send);
		assert_true(jig_poll(&qp).is_send);
		assert_int_equal(jig_poll(&qp).len, 48);
		assert_int_equal(lab_get64(buffer + 16), lab_hca_get_config(jig->hca)->guid);
		assert_memory_equal(buffer + 24, group, sizeof(group));

		/* Only Hermon can keep a QP from hearing itself. */
		jig_post_receive(&qp, 100);
		jig_join(&qp, group, 1 << 30);
		jig_send(&qp, send);
		assert_true(jig_poll(&qp).is_send);
		assert_int_equal(jig_poll(&qp).present, !jig->hermon);
		assert_no_rule_broken(jig);
	}
}

static void error_flushes_receives_and_tavor_counts_them(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
		struct jig_completion seen;
		uint32_t flushed = 0;

		for (int i = 0; i < 3; i++)
			jig_post_receive(&qp, 100);
		jig_command(jig, TO_ERROR, 0, qp.qpn, 0, 0);
		jig_post_receive(&qp, 100);
		jig_run(jig, 20 * JIG_MS);
		while ((seen = jig_poll(&qp)).present) {
			assert_int_equal(seen.syndrome, 0x05);
			assert_true(seen.len > 100); /* rubbish */
			flushed += 1 + (jig->tavor ? lab_get16(seen.raw + 0x12) : 0);
		}
		assert_int_equal(flushed, 4);
		assert_int_equal(qp.completions, jig->tavor ? 2 : 4);
	}
}

static void sends_are_flushed_whether_or_not_the_qp_reached_rts(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qps[] = { jig_create_qp(jig, JIG_RC), jig_ready_qp(jig, JIG_UD) };

		for (size_t i = 0; i < LAB_COUNT(qps); i++) {
			jig_command(jig, TO_ERROR, 0, qps[i].qpn, 0, 0);
			jig_send(&qps[i], (struct jig_send){ .dlid = 2 });
			assert_int_equal(jig_poll(&qps[i]).syndrome, 0x05);
		}
		assert_no_rule_broken(jig);
	}
}

/* Sends two WQEs of two blocks from a ring of zeros. Returns the rule that this breaks. */
static const char *send_unstamped(unsigned int log_stride, uint8_t left_over)
{
	struct jig *jig = jig_active(LAB_HCA_HERMON, "");
	const size_t ring_bytes = 8192, stride = (size_t)1 << log_stride;
	struct jig_qp qp;

	jig->patch = (struct jig_patch){ RST2INIT, 0x10, 14, 8,
					 (13 - log_stride) << 3 | (log_stride - 4) };
	qp = jig_ready_qp(jig, JIG_UD);
	memset(qp.sq, 0, ring_bytes);
	for (size_t at = 0; at < ring_bytes; at += stride)
		qp.sq[at] = 0x80;
	qp.sq[stride + 64 + 15] = left_over;
	jig_send(&qp, (struct jig_send){ .dlid = 2 });
	qp.sends = (uint32_t)stride / 128; /* the jig counts in its own stride */
	jig_send(&qp, (struct jig_send){ .dlid = 2 });
	assert_true(jig_poll(&qp).present && jig_poll(&qp).present);
	return jig->broken;
}

static void only_unused_blocks_of_the_largest_wqes_need_no_stamp(void **state)
{
	(void)state;
	assert_string_equal(send_unstamped(10, 0), "");
	assert_string_equal(send_unstamped(10, 1), "sq-stamp");
	assert_string_equal(send_unstamped(9, 0), "sq-stamp");
}

static void faulty_firmware_misnames_the_last_failed_receive(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_ARBEL, "fw_minor=1 fw_patch=400");
	struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
	uint32_t base = (uint32_t)jig_bus(jig, qp.rq);

	(void)state;
	jig_command(jig, TO_ERROR, 0, qp.qpn, 0, 0);
	for (uint32_t i = 0; i < 64; i++) {
		jig_post_receive(&qp, 100);
		jig_run(jig, 20 * JIG_MS);
		assert_int_equal(lab_get32(jig_poll(&qp).raw + 0x18),
				 i < 63 ? base + 64 * i : base - 1);
	}
}

static void a_fenced_card_drops_what_arrives(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_HERMON, "");
	struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
	struct lab_packet packet = jig_datagram(&qp, 16);

	(void)state;
	jig_post_receive(&qp, 100);
	lab_hca_config_write(jig->hca, 0x04, 2, 0x0002);
	jig_inject(jig, &packet);
	lab_link_enable(&jig->cable, false);
	assert_false(jig_poll(&qp).present);
	assert_no_rule_broken(jig);
}

/* An IPoIB header, then UDP from 192.0.2.1:1 to 192.0.2.2:2 holding "hi!", with no checksums. */
static const uint8_t udp_frame[] = { 8,	 0,  0, 0, 0x45, 0,  0, 31, 0,	 1,   0,  0,
				     64, 17, 0, 0, 192,	 0,  2, 1,  192, 0,   2,  2,
				     0,	 1,  0, 2, 0,	 11, 0, 0,  'h', 'i', '!' };

static bool checksums_pass(const struct jig *jig, const uint8_t *cqe)
{
	if (jig->hermon)
		return lab_bit(cqe, 0x10, 28) && lab_bit(cqe, 0x10, 27) &&
		       lab_get16(cqe + 0x1a) == 0xffff;
	return lab_bit(cqe, 0x0c, 24) && cqe[0x04] == 0xff && cqe[0x08] == 0xff;
}

static void checksums_are_filled_and_any_damage_shows(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = LAB_HCA_HERMON; kind <= LAB_HCA_ARBEL; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
		uint8_t *data = memcpy(jig_alloc(jig, 64, true), udp_frame, sizeof(udp_frame));
		struct lab_packet packet = jig_datagram(&qp, sizeof(udp_frame));

		jig_send(&qp, (struct jig_send){ .data = data,
						 .len = sizeof(udp_frame),
						 .flags = 0x30,
						 .dlid = 2 });
		jig_poll(&qp);
		assert_int_equal(lab_get16(jig->last.payload + 14), 0xf6c9);
		assert_int_equal(lab_get16(jig->last.payload + 30), 0xf267);
		packet.payload = memcpy(data, jig->last.payload, sizeof(udp_frame));
		for (size_t damaged = 3; damaged < sizeof(udp_frame); damaged++) {
			data[damaged] ^= 0x04; /* byte 3 is not IP's, so the first round is good */
			jig_post_receive(&qp, 100);
			jig_inject(jig, &packet);
			assert_int_equal(checksums_pass(jig, jig_poll(&qp).raw), damaged == 3);
			data[damaged] ^= 0x04;
		}
	}
}

static void hermon_cuts_a_large_send_into_segments(void **state)
{
	struct jig *jig = jig_active(LAB_HCA_HERMON, "");
	struct jig_qp qp = jig_ready_qp(jig, JIG_UD);
	uint8_t *wqe = jig_write_send(
		&qp,
		(struct jig_send){
			.opcode = 0x0e, .data = jig->ram, .len = 2500, .flags = 0x30, .dlid = 2 });
	uint8_t *headers = wqe + 0x44;
	const uint8_t *ip;

	(void)state;
	memcpy(wqe + 0x70, wqe + 0x40, 16);
	lab_put32(wqe + 0x04, 8);
	lab_put32(wqe + 0x40, 1000 << 16 | 44);
	memset(headers, 0, 44);
	memcpy(headers, udp_frame, 24);
	headers[13] = 6;
	lab_put32(headers + 28, 5000);	 /* sequence number */
	lab_put16(headers + 36, 0x5018); /* ACK and PSH */
	jig_ring(&qp);
	jig_run(jig, 1);
	assert_int_equal(jig->packets, 3);
	ip = jig->last.payload + 4;
	assert_int_equal(lab_get32(ip), 0x45000000 + 40 + 500);
	assert_int_equal(lab_get16(ip + 4), 3);
	assert_int_equal(lab_get32(ip + 24), 7000);
	assert_int_equal(lab_checksum_add(0, ip, 20), 0xffff);
	assert_int_equal(lab_checksum_add(6 + 520, ip + 12, 8 + 520), 0xffff);
	assert_no_rule_broken(jig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIG_TEST(every_kind_hears_every_other),
		JIG_TEST(rings_wrap_and_batches_keep_their_order),
		JIG_TEST(a_packet_with_anything_wrong_is_dropped_by_reason),
		JIG_TEST(a_lossless_card_holds_datagrams_in_order),
		JIG_TEST(multicast_follows_the_chain_and_loops_back),
		JIG_TEST(error_flushes_receives_and_tavor_counts_them),
		JIG_TEST(sends_are_flushed_whether_or_not_the_qp_reached_rts),
		JIG_TEST(only_unused_blocks_of_the_largest_wqes_need_no_stamp),
		JIG_TEST(faulty_firmware_misnames_the_last_failed_receive),
		JIG_TEST(a_fenced_card_drops_what_arrives),
		JIG_TEST(checksums_are_filled_and_any_damage_shows),
		JIG_TEST(hermon_cuts_a_large_send_into_segments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
