/* Shared receive queues, whose WQEs form a list and not a ring. */
#include "model/jig.h"

enum {
	SRQN = 5,
	STRIDE = 64,
	RECORD_INDEX = 400,
};

static const uint8_t list[] = { 0, 3, 1, 2 };

static void describe(struct jig *jig, const uint8_t *wqes, const uint8_t *record)
{
	uint8_t *box = jig->box;

	if (jig->tavor) {
		lab_put64(box, jig_bus(jig, wqes) | STRIDE / 16);
		lab_put32(box + 0x08, JIG_PD);
		lab_put32(box + 0x0c, jig->key);
		lab_put32(box + 0x10, jig->uar);
		return;
	}
	lab_put32(box, 2 << 24 | SRQN);
	lab_put32(box + 0x18, JIG_PD);
	if (jig->hermon) {
		lab_put32(box + 0x04, 2 << 24);
		lab_put32(box + 0x14, jig_mtt(jig, wqes));
		lab_put64(box + 0x28, jig_bus(jig, record));
	} else {
		lab_put32(box + 0x04, jig->key);
		lab_put32(box + 0x08, RECORD_INDEX);
		lab_put32(box + 0x0c, 2 << 29 | jig->uar);
		lab_put64(box + 0x10, jig_bus(jig, wqes));
	}
}

/* What links and completions call a WQE. */
static uint32_t name_of(const struct jig *jig, const uint8_t *wqes, size_t index)
{
	return jig->hermon ? (uint32_t)index : (uint32_t)jig_bus(jig, wqes + index * STRIDE);
}

/* Posts the first three WQEs of the list, each with a page of buffers. */
static uint8_t *create_srq(struct jig *jig, uint8_t *buffers)
{
	uint8_t *wqes = jig_alloc(jig, LAB_PAGE, true);
	uint8_t *record = jig->arbel ? jig->icm + JIG_RECORDS + (size_t)8 * RECORD_INDEX
				     : jig_alloc(jig, 8, true);

	describe(jig, wqes, record);
	assert_int_equal(jig_mail(jig, SW2HW_SRQ, 0, SRQN), 0);
	for (size_t i = 0; i < 3; i++) {
		uint8_t *wqe = wqes + (size_t)list[i] * STRIDE;

		lab_put32(wqe, name_of(jig, wqes, list[i + 1]) | !jig->hermon);
		lab_put32(wqe + 0x04, 0x80);
		lab_put32(wqe + 0x10, LAB_PAGE);
		lab_put32(wqe + 0x14, jig->key);
		lab_put64(wqe + 0x18, jig_bus(jig, buffers + i * LAB_PAGE));
		lab_put32(wqe + 0x24, 0x100);
	}
	lab_put64(record, UINT64_C(3) << 32 | SRQN << 8 | 5 << 5);
	if (jig->tavor)
		jig_doorbell(jig, 0x18, name_of(jig, wqes, 0), SRQN << 8 | 3);
	jig->patch = (struct jig_patch){ RST2INIT, 0xb4, 31, 0, 1 << 24 | SRQN };
	return wqes;
}

static void two_qps_draw_on_one_list(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		uint8_t *buffers = jig_alloc(jig, (size_t)3 * LAB_PAGE, true),
			*wqes = create_srq(jig, buffers);
		struct jig_qp qps[2];

		qps[0] = jig_ready_qp(jig, JIG_UD);
		qps[1] = jig_ready_qp(jig, JIG_UD);
		for (size_t i = 0; i < 4; i++) {
			struct lab_packet packet = jig_datagram(&qps[i % 2], 11);
			struct jig_completion seen;

			jig_inject(jig, &packet);
			seen = jig_poll(&qps[i % 2]);
			assert_int_equal(seen.present, i < 3);
			if (!seen.present)
				continue;
			assert_int_equal(lab_get32(seen.raw + 0x18) >> (jig->hermon ? 16 : 0),
					 name_of(jig, wqes, list[i]));
			assert_string_equal((char *)buffers + i * LAB_PAGE + 40, "a datagram");
		}
		assert_no_rule_broken(jig);
	}
}

static void the_limit_and_a_failed_qp_are_announced(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < JIG_KINDS; kind++) {
		struct jig *jig = jig_active(kind, "");
		struct lab_packet packet;
		struct jig_qp qp;

		create_srq(jig, jig_alloc(jig, (size_t)3 * LAB_PAGE, true));
		qp = jig_ready_qp(jig, JIG_UD);
		packet = jig_datagram(&qp, 11);
		jig_command(jig, ARM_SRQ, 0, SRQN, 2, 0);
		jig_inject(jig, &packet);
		assert_null(jig_event(jig));
		jig_inject(jig, &packet);
		assert_int_equal(jig_event(jig)[1], 0x14);

		jig_command(jig, TO_ERROR, 0, qp.qpn, 0, 0);
		assert_int_equal(jig_event(jig)[1], 0x13);
		while (jig_poll(&qp).present)
			continue;
		assert_int_equal(qp.completions, 2); /* the third WQE is not this QP's to flush */
		assert_no_rule_broken(jig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIG_TEST(two_qps_draw_on_one_list),
		JIG_TEST(the_limit_and_a_failed_qp_are_announced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
