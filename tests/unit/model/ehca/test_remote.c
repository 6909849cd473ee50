/* The tests of peer.c on an eHCA, whose regions all have a page list. */
#include "model/ehca/partition.h"
#include "model/peer.h"

#define LOCAL_WRITE (0x00800000UL << 32)
#define REMOTE_WRITE (0x00400000UL << 32)
#define REMOTE_READ (0x00200000UL << 32)

static uint64_t region_handle;

static struct peer_card start(unsigned int variant, bool qp_allows_reads)
{
	struct peer_card card = { .psn = 100, .mtu = 1024, .paged = true };
	struct part_qp qp;

	(void)variant;
	part_start("");
	MUST(FREE, part.region);
	part.region = part_region(LOCAL_WRITE, PART_PD);
	part.local_key = part.r[6];
	card.slid = part_lid(1) + 100;
	qp = part_qp(PART_RC);
	assert_int_equal(MODIFY(&qp, 0x0ac0000000000000, [4] = 1, [8] = 3, 2), 0);
	part_enable(&qp);
	assert_int_equal(MODIFY(&qp, 0x1053ce8000000000, [3] = card.psn, [9] = 3,
				[11] = 2 * qp_allows_reads, [14] = 0x99, 1, [20] = 3, 0, card.slid),
			 0);
	card.hca = part.hca;
	card.qpn = qp.number;
	card.bus = UINT64_MAX;
	for (size_t i = 0; i < PEER_PAGES; i++) {
		uint64_t page = part_page();

		card.bus = page < card.bus ? page : card.bus;
	}
	card.memory = memset(part_at(card.bus), 0, (size_t)PEER_PAGES * PEER_PAGE);
	card.receive_bus = part_page();
	part_receive(&qp, card.receive_bus, PEER_RECEIVE_LEN);
	part_store(&qp.send, 0x30, 1);
	card.cq_bus = part.cq.first_page;
	return card;
}

static uint32_t add_region(const struct peer_card *card, struct peer_region region)
{
	uint64_t list = part_page();
	uint32_t key;

	MUST(ALLOC, 5, PEER_START, PEER_LEN,
	     LOCAL_WRITE | (region.read ? REMOTE_READ : 0) | (region.write ? REMOTE_WRITE : 0),
	     PART_PD + region.other_pd);
	region_handle = part.r[4];
	key = part.r[7];
	for (size_t i = 0; i < PEER_PAGES; i++)
		lab_put64(part_at(list) + 8 * i, card->bus + (PEER_PAGES - 1 - i) * PEER_PAGE);
	MUST(RPAGES, 0, region_handle, list, PEER_PAGES);
	return key;
}

static void withdraw_region(void)
{
	MUST(FREE, region_handle);
}

static void run(void)
{
	part_run_ms(1);
}

static const char *broken(void)
{
	return part.sentence;
}

int main(void)
{
	return peer_run_tests(&(struct peer_rig){ 1, start, add_region, withdraw_region, run,
						  broken, part_destroy });
}
