/* Cards of every kind and size start, carry traffic and stop. */
#include <stdio.h>
#include <ipxe/memory.h>
#include "drivers/support.h"

static void start_anew(void)
{
	assert_int_equal(rig_teardown(NULL), 0);
	rig_setup(NULL);
}

static void check_works_and_stops(enum lab_hca_kind kind, const char *settings)
{
	struct rig_card *card = active_card(kind, settings);
	struct ib_device *device = rig_device(card);

	check_datagram(rig_port(card, 1), rig_port(card, device->limits.ports));
	device_remove(&card->pci->dev);
	assert_true(lab_hca_check_handover(card->model));
	if (rig.rules_broken)
		fail_msg("with %s", settings);
	start_anew();
}

static void every_pci_id_is_driven(void **state)
{
	static const struct {
		enum lab_hca_kind kind;
		const char *ids;
	} families[] = {
		{ LAB_HCA_TAVOR, "15b3:5a44 15b3:6278 1867:5a44 1867:6278" },
		{ LAB_HCA_ARBEL, "15b3:6282 1867:6282" },
		{ LAB_HCA_SINAI, "15b3:6274 15b3:5e8c 1867:6274 1867:5e8c" },
		{ LAB_HCA_HERMON,
		  "15b3:6340 15b3:634a 15b3:6354 15b3:6732 15b3:673c 15b3:6746 15b3:6778" },
		{ LAB_HCA_CONNECTX3, "15b3:1003 15b3:1007" },
		{ LAB_HCA_CONNECTIB, "15b3:1011" },
		{ LAB_HCA_CONNECTX4, "15b3:1013" },
		{ LAB_HCA_CONNECTX5, "15b3:1017 15b3:1019" },
		{ LAB_HCA_CONNECTX6, "15b3:101b" },
		{ LAB_HCA_CONNECTX7, "15b3:1021" },
		{ LAB_HCA_CONNECTX8, "15b3:1023" },
	};
	char settings[60];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (size_t at = 0; at < strlen(families[i].ids); at += 10) {
			snprintf(settings, sizeof(settings), "vendor_id=0x%.4s device_id=0x%.4s",
				 families[i].ids + at, families[i].ids + at + 5);
			check_works_and_stops(families[i].kind, settings);
		}
	}
}

static void what_the_card_reports_reaches_the_verbs_layer(void **state)
{
	struct rig_card *card = active_card(
		chip(state), "fw_major=3 fw_minor=14 fw_patch=1592 guid=0x0002c90312345671 ports=1 "
			     "log_max_wqes=9 log_max_cqes=12 log_pkeys=4 log_max_mcgs=4");
	const struct ib_device *device = rig_device(card);

	assert_string_equal(device->firmware_version, "3.14.1592");
	assert_int_equal(device->node_guid, 0x0002c90312345670);
	assert_int_equal(device->limits.ports, 1);
	assert_int_equal(device->limits.queue_depth, 256);
	assert_int_equal(device->limits.pkeys, 16);
	assert_int_equal(device->limits.multicast_groups, 8);
	assert_int_equal(device->limits.flags & IB_CAN_RC, IB_CAN_RC);
}

static void reserved_counts_and_sizes_may_be_anything(void **state)
{
	static const char *const variants[] = {
		"log_reserved_qps=1 log_reserved_srqs=0 log_reserved_cqs=0 log_reserved_mpts=0 "
		"log_reserved_mtts=0 reserved_uars=0 reserved_pds=0",
		"log_reserved_qps=13 log_reserved_srqs=9 log_reserved_cqs=11 log_reserved_mpts=10 "
		"log_reserved_mtts=12 reserved_uars=7 reserved_pds=15",
		"qpc_bytes=512 srqc_bytes=256 cqc_bytes=256 eqc_bytes=256",
		"log_max_wqes=6 log_max_cqes=6 log_max_mcgs=7 log_uar_bytes=20",
		"log_reserved_qps=6 log_max_qps=7 log_reserved_cqs=4 log_max_cqs=5 log_max_eqs=5",
		"reserved_eqs=2 seed=99",
		"ports=1 log_pkeys=0 log_gids=0",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		check_works_and_stops(chip(state), variants[i]);
}

static void each_family_has_variants_of_its_own(void **state)
{
	(void)state;
	check_works_and_stops(LAB_HCA_HERMON, "cmpt_bytes=128 mpt_bytes=128 altc_bytes=256");
	check_works_and_stops(LAB_HCA_HERMON, "auxc_bytes=8 rdmarc_bytes=64 reserved_eqs=64");
	check_works_and_stops(LAB_HCA_HERMON, "fw_pages=1 checksum_offload=0");
	/* More blocks than one mailbox holds. */
	check_works_and_stops(LAB_HCA_HERMON, "fw_pages=16447");
	check_works_and_stops(LAB_HCA_ARBEL, "fw_pages=77 eqpc_bytes=256 uar_scratch_bytes=2048");
	check_works_and_stops(LAB_HCA_ARBEL, "log_reserved_ees=8 mpt_bytes=128");
	check_works_and_stops(LAB_HCA_ARBEL, "log_ddr_bytes=27");
	check_works_and_stops(LAB_HCA_TAVOR, "ddr_hidden=1");
	check_works_and_stops(LAB_HCA_TAVOR, "log_ddr_bytes=24");
}

static void a_card_that_is_too_small_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "log_reserved_cqs=2 log_max_cqs=3", "offers too few queues" },
		{ "log_max_wqes=4", "offers too few queue entries" },
		{ "max_send_sge=2", "offers too few segments" },
		{ "reserved_pds=4 log_max_pds=2", "offers too few protection domains" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig_card *card = rig_add_card(chip(state), cases[i][0]);

		assert_int_equal(device_start(&card->pci->dev), -ENODEV);
		assert_contains(error_text(-ENODEV), cases[i][1]);
		assert_contains(error_text(-ENODEV), card->pci->dev.name);
		assert_true(lab_hca_check_handover(card->model));
	}
}

static void memory_is_mapped_in_large_blocks(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "fw_pages=1542");

	rig_start(card);
	/* 24 blocks of 256 KiB, then one each of 16 and 8 KiB, in a single command. */
	assert_int_equal(rig_last_command(card, OP_MAP_FA)->in_modifier, 26);
	assert_in_range(stats(card)->commands, 1, 75);
}

static void a_halted_card_is_fit_for_a_kernel(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	struct endpoint *end = endpoint_open(rig_port(card, 1), IB_QP_UD, 8, 2088);

	endpoint_post_receives(end, 8);
	ib_ring(end->qp);
	assert_int_equal(
		ib_attach_multicast(end->qp, &(struct ib_gid){ { 0xff, 0x12, 1 } }, TEST_MLID), 0);

	size_t heap = mem_bytes_in_use(), dma = dma_bytes_in_use();

	card->pci->driver->halt(card->pci);

	assert_true(lab_hca_check_handover(card->model));
	assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
	assert_int_equal(stats(card)->resets, 1); /* commands were enough */
	assert_int_equal(mem_bytes_in_use(), heap);
	assert_int_equal(dma_bytes_in_use(), dma);

	uint64_t accesses = stats(card)->register_reads + stats(card)->register_writes;

	rig_run_ms(2000);
	endpoint_close(end);
	assert_int_equal(stats(card)->register_reads + stats(card)->register_writes, accesses);
}

static void a_card_starts_again_after_removal(void **state)
{
	struct rig_card *card = active_card(chip(state), "");

	device_remove(&card->pci->dev);
	assert_int_equal(dma_bytes_in_use(), 0);
	rig_start(card);
	rig_wait_active(rig_port(card, 1));
	check_datagram(rig_port(card, 1), rig_port(card, 1));
}

static void a_slow_card_starts(void **state)
{
	check_works_and_stops(chip(state), "slow=1");
}

static void a_card_left_running_is_taken_over(void **state)
{
	check_works_and_stops(chip(state), "left_running=1");
}

static void cards_start_side_by_side(void **state)
{
	(void)state;
	for (enum lab_hca_kind kind = 0; kind < LAB_HCA_CONNECTIB; kind++)
		rig_add_card(kind, "reset_us=1000000 start_command_us=1000");

	uint64_t start = host_clock_peek();

	assert_int_equal(device_start_all(), rig.card_count);
	/* On the fake clock. One after the other, the resets alone would take five seconds. */
	assert_in_range(host_clock_peek() - start, 1000000, 1900000);
	for (unsigned int i = 0; i < rig.card_count; i++)
		rig_wait_active(rig_port(&rig.cards[i], 1));
	for (unsigned int i = 0; i < rig.card_count; i++)
		check_datagram(rig_port(&rig.cards[i], 1),
			       rig_port(&rig.cards[(i + 1) % rig.card_count], 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(every_pci_id_is_driven),
		ON_EACH_CHIP(what_the_card_reports_reaches_the_verbs_layer),
		ON_EACH_FAMILY(reserved_counts_and_sizes_may_be_anything),
		RIG_TEST(each_family_has_variants_of_its_own),
		ON_EACH_FAMILY(a_card_that_is_too_small_is_refused),
		ON_CHIP(memory_is_mapped_in_large_blocks, HERMON),
		ON_CHIP(memory_is_mapped_in_large_blocks, ARBEL),
		ON_EACH_CHIP(a_halted_card_is_fit_for_a_kernel),
		ON_MLX5(a_halted_card_is_fit_for_a_kernel),
		ON_EACH_FAMILY(a_card_starts_again_after_removal),
		ON_MLX5(a_card_starts_again_after_removal),
		ON_EACH_CHIP(a_slow_card_starts),
		ON_MLX5(a_slow_card_starts),
		ON_EACH_CHIP(a_card_left_running_is_taken_over),
		ON_MLX5(a_card_left_running_is_taken_over),
		RIG_TEST(cards_start_side_by_side),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
