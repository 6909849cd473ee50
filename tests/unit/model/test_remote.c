/* The tests of peer.c, on each card with a command register, with and without a page list. */
#include "model/jig.h"
#include "model/peer.h"

enum {
	MPT_INDEX = 5,
	FIRST_MTT = 1024,
};

static struct jig *jig;

static struct peer_card start(unsigned int variant, bool qp_allows_reads)
{
	struct peer_card card = { .psn = 0xfffffd, .mtu = 1024, .slid = 2, .paged = variant % 2 };
	struct jig_qp qp;

	jig = jig_create(variant / 2, "");
	jig->patch = (struct jig_patch){ SW2HW_MPT, 0x00, 14, 12, 0 };
	jig_run_firmware(jig);
	jig_lend_icm(jig);
	jig_init_hca(jig);
	jig_add_key_and_eq(jig);
	jig_open_port(jig);
	jig_activate(jig, 1);
	jig->patch = (struct jig_patch){ RST2INIT, 0x98, 15, 15, qp_allows_reads };
	qp = jig_create_qp(jig, JIG_RC);
	jig->patch = (struct jig_patch){ INIT2RTR, 0x98, 23, 21, 1 };
	jig_ready(&qp);
	card.hca = jig->hca;
	card.qpn = qp.qpn;
	card.memory = jig_alloc(jig, (size_t)PEER_PAGES * PEER_PAGE, true);
	card.bus = jig_bus(jig, card.memory);
	card.receive_bus = jig_bus(jig, jig_post_receive(&qp, PEER_RECEIVE_LEN));
	card.cq_bus = jig_bus(jig, qp.cq);
	card.firmware_bus = jig->tavor ? 0 : jig_bus(jig, jig->area);
	return card;
}

static uint64_t write_pages(const struct peer_card *card)
{
	uint64_t mtt = (jig->hermon ? 0 : jig->tables + UINT64_C(5) * JIG_TABLE_BYTES) +
		       UINT64_C(8) * FIRST_MTT;

	lab_put64(jig->box, mtt);
	for (size_t i = 0; i < PEER_PAGES; i++)
		lab_put64(jig->box + 16 + 8 * i,
			  (card->bus + (PEER_PAGES - 1 - i) * PEER_PAGE) | 1);
	assert_int_equal(jig_mail(jig, WRITE_MTT, 0, PEER_PAGES + 1), 0);
	return mtt;
}

static uint32_t add_region(const struct peer_card *card, struct peer_region region)
{
	static uint32_t serial;
	uint32_t mem_key = ++serial << 24 | MPT_INDEX;
	uint8_t *box = jig->box;

	if (card->paged) {
		lab_put64(box + 0x2c, write_pages(card));
		lab_put32(box + 0x38, jig->hermon ? 12 : 0);
	}
	lab_put32(box, 0xd00 | !card->paged << 9 | region.read << 12 | region.write << 13);
	lab_put32(box + 0x08, mem_key);
	lab_put32(box + 0x0c, JIG_PD + region.other_pd);
	lab_put64(box + 0x10, card->paged ? PEER_START : card->bus + PEER_OFFSET);
	lab_put64(box + 0x18, PEER_LEN);
	assert_int_equal(jig_mail(jig, SW2HW_MPT, 0, MPT_INDEX), 0);
	return jig->tavor ? mem_key : mem_key << 8 | mem_key >> 24;
}

static void withdraw_region(void)
{
	assert_int_equal(jig_mail(jig, HW2SW_MPT, 1, MPT_INDEX), 0);
}

static void run(void)
{
	jig_run(jig, JIG_MS / 10);
}

static const char *broken(void)
{
	return jig->sentence;
}

static void stop(void)
{
	jig_teardown(NULL);
}

int main(void)
{
	return peer_run_tests(&(struct peer_rig){ 2 * JIG_KINDS, start, add_region, withdraw_region,
						  run, broken, stop });
}
