/* The tests of peer.c on a card with a command queue, without and with a page list. */
#include "model/mlx5/pilot.h"
#include "model/peer.h"

static struct pilot *pilot;
static uint32_t key_index;

static struct peer_card start(unsigned int variant, bool qp_allows_reads)
{
	struct peer_card card = { .mtu = 2048, .slid = PILOT_LID + 1, .paged = variant };
	uint8_t *context;
	struct pilot_qp qp;

	pilot = pilot_create(LAB_HCA_CONNECTX5, "");
	pilot->patch = (struct pilot_patch){ CREATE_MKEY, 0x10, 13, 12, 0 };
	pilot_reach(pilot, ACTIVE);
	pilot->patch = (struct pilot_patch){ 0 };
	qp = pilot_make_qp(pilot, PILOT_RC);
	context = pilot->in + 0x18;
	context[0x3d] = 1;
	lab_put32(context + 0x90, 1 << 14 | qp_allows_reads << 15);
	assert_int_equal(pilot_command(pilot, RST2INIT, 0, qp.number), 0);
	context[0x08] = 4 << 5 | 30;
	lab_put32(context + 0x14, 0x99);
	lab_put16(context + 0x1e, card.slid);
	lab_put32(context + 0x90, 1 << 21);
	assert_int_equal(pilot_command(pilot, INIT2RTR, 0, qp.number), 0);
	card.hca = pilot->hca;
	card.qpn = qp.number;
	card.memory = pilot_alloc(pilot, (size_t)PEER_PAGES * PEER_PAGE);
	card.bus = pilot_bus(pilot, card.memory);
	card.receive_bus = lab_get64(pilot_receive(pilot, &qp, PEER_RECEIVE_LEN) + 8);
	card.cq_bus = pilot_bus(pilot, pilot->cq);
	card.firmware_bus = pilot_bus(pilot, pilot->first_page);
	return card;
}

static uint32_t add_region(const struct peer_card *card, struct peer_region region)
{
	uint32_t pd = region.other_pd ? pilot_make(pilot, ALLOC_PD) : pilot->pd;
	uint8_t *in = pilot->in;

	lab_put32(in + 0x10, 0xc00 | card->paged << 8 | region.read << 12 | region.write << 13);
	lab_put32(in + 0x14, 0xffffff33);
	lab_put32(in + 0x1c, pd);
	lab_put64(in + 0x20, card->paged ? PEER_START : card->bus + PEER_OFFSET);
	lab_put64(in + 0x28, PEER_LEN);
	if (card->paged) {
		lab_put32(in + 0x44, 2);
		lab_put32(in + 0x48, 12);
		lab_put32(in + 0x60, 2);
		for (size_t i = 0; i < PEER_PAGES; i++)
			lab_put64(in + 0x110 + 8 * i, card->bus + (PEER_PAGES - 1 - i) * PEER_PAGE);
	}
	key_index = pilot_make(pilot, CREATE_MKEY);
	return key_index << 8 | 0x33;
}

static void withdraw_region(void)
{
	assert_int_equal(pilot_command(pilot, DESTROY_MKEY, 0, key_index), 0);
}

static void run(void)
{
	pilot_pass(pilot, PILOT_MS);
}

static const char *broken(void)
{
	return pilot->sentence;
}

static void stop(void)
{
	pilot_teardown(NULL);
}

int main(void)
{
	return peer_run_tests(
		&(struct peer_rig){ 2, start, add_region, withdraw_region, run, broken, stop });
}
