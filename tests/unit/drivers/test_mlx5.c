/* What is particular to Connect-IB and ConnectX-4 to -8: bring-up, borrowed pages, ports, health.
 */
#include <stdio.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include "drivers/support.h"

enum {
	QUERY_ADAPTER = 0x101,
	QUERY_PAGES = 0x107,
	MANAGE_PAGES = 0x108,
	SET_HCA_CAP = 0x109,
	QUERY_ISSI = 0x10a,
	SET_ISSI = 0x10b,
	MAD_IFC = 0x50d,
	QUERY_VPORT_CONTEXT = 0x762,
	ACCESS_REG = 0x805,
};

enum {
	CANNOT_GIVE,
	GIVE,
	TAKE
};

#define ANY (-1)
#define STATUS_INTERNAL_ERROR 0x01

static unsigned int count_commands(const struct rig_card *card, uint16_t opcode, int op_modifier)
{
	unsigned int count = 0;

	assert_true(stats(card)->commands <= LAB_COMMAND_LOG);
	for (uint64_t i = 0; i < stats(card)->commands; i++) {
		const struct lab_hca_command *command = lab_hca_command_log(card->model, i);

		count += command->opcode == opcode &&
			 (op_modifier == ANY || command->op_modifier == op_modifier);
	}
	return count;
}

static void assert_stops_in_good_order(struct rig_card *card)
{
	uint64_t resets = stats(card)->resets;

	device_remove(&card->pci->dev);
	assert_true(lab_hca_check_handover(card->model));
	assert_int_equal(stats(card)->resets, resets); /* so every page came back */
}

static void check_works(struct rig_card *card)
{
	check_datagram(rig_port(card, 1), rig_port(card, rig_device(card)->limits.ports));
	assert_string_equal(rig_device(card)->failed_command, "");
	assert_stops_in_good_order(card);
}

static void both_sides_of_each_setting_work(void **state)
{
	static const char *const variants[] = {
		"interface_step=0",
		"interface_step=1",
		"ib_virt=0",
		"ib_virt=1",
		"ib_virt=1 ports=2",
		"fast_teardown=0 force_teardown=0",
		"fast_teardown=1 force_teardown=1",
		"boot_pages=0 init_pages=0 regular_pages=0 spare_pages=0",
		"boot_pages=513 init_pages=512 regular_pages=1 spare_pages=0",
		"init_pages=20000",
		"spare_pages=0",
		"init_pages=2000 spare_pages=1100",
		"stall_pages=1",
		"stall_pages=700",
		"init_pages=300 return_pages=7 return_us=300000",
		"queue_us=5000000 start_command_us=3000000",
		"left_nodnic=1",
		"left_running=1 slow=1",
		"log_max_qps=7",
		"set_deth_sqpn=0",
		"set_deth_sqpn=1",
		"real_time_clock=1",
		"ib_virt=1 has_smi=0",
		"function_reset=0",
		"function_reset=0 left_running=1",
		"overheated=1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		print_message("%s\n", variants[i]);
		check_works(active_card(chip(state), variants[i]));
		assert_int_equal(rig_teardown(NULL), 0);
		rig_setup(NULL);
	}
}

static void the_card_is_asked_as_linux_would(void **state)
{
	struct rig_card *plain = active_card(chip(state), "interface_step=0 ib_virt=0");
	struct rig_card *newer = active_card(chip(state), "interface_step=1 ib_virt=1");

	assert_int_equal(count_commands(plain, SET_ISSI, ANY), 0);
	assert_int_equal(count_commands(plain, QUERY_VPORT_CONTEXT, ANY), 0);
	assert_int_equal(rig_last_command(newer, SET_ISSI)->in_modifier, 1);
	assert_int_equal(count_commands(newer, MAD_IFC, ANY), 0);
	/* 2^12 QPs, in the low bits of byte 0x13 of the capabilities. */
	assert_int_equal(rig_last_command(newer, SET_HCA_CAP)->mailbox[0x23] & 0x1f, 12);
}

/* The two ways share no code, and no layout. */
static void both_ways_of_asking_a_port_agree(void **state)
{
	static const char *const rates[] = { "56 Gb/s (4X FDR)", "100 Gb/s (4X EDR)",
					     "100 Gb/s (4X EDR)", "200 Gb/s (4X HDR)",
					     "400 Gb/s (4X NDR)" };
	struct rig_card *card = active_card(chip(state), "ib_virt=1 guid=0x0002c90312345671");
	struct ib_device *device = rig_device(card);
	struct ib_device_attr by_vport = { 0 }, node = { 0 };
	struct ib_port *port = rig_port(card, device->limits.ports);
	const struct ib_port_attr *ours = &port->attr;
	struct ib_port_attr smp;
	uint16_t pkeys[IB_PKEYS_MAX];

	rig_run_ms(100);
	assert_string_equal(ib_rate_text(ours).text, rates[chip(state) - LAB_HCA_CONNECTIB]);
	assert_int_equal(load_be64(ours->gid.bytes + 8), 0x0002c90312345670 + port->number);
	assert_int_equal(ib_query_port_by_smp(port, &smp), 0);
	assert_string_equal(ib_rate_text(&smp).text, ib_rate_text(ours).text);
	assert_memory_equal(&smp.gid, &ours->gid, sizeof(smp.gid));
#define SAME(field) assert_int_equal(smp.field, ours->field)
	SAME(state);
	SAME(physical_state);
	SAME(lid);
	SAME(lmc);
	SAME(sm_lid);
	SAME(sm_sl);
	SAME(subnet_timeout);
	SAME(max_mtu);
	SAME(active_mtu);
	SAME(max_vls);
	SAME(gids);
	SAME(capabilities);
	assert_int_equal(ib_query_pkeys_by_smp(port, pkeys, IB_PKEYS_MAX), 0);
	assert_memory_equal(pkeys, port->pkeys, sizeof(pkeys));
	assert_int_equal(device->ops->query_device(device, &by_vport), 0);
	assert_int_equal(ib_query_node_by_smp(device, &node), 0);
	assert_int_equal(by_vport.sys_image_guid, node.sys_image_guid);
	assert_int_equal(by_vport.vendor_id, node.vendor_id);
	assert_int_equal(by_vport.vendor_part_id, node.vendor_part_id);
}

static void a_link_that_ipxe_held_to_sdr_gets_its_speed_back(void **state)
{
	struct rig_card *held = active_card(chip(state), "link_speeds=1");
	struct rig_card *full = active_card(chip(state), "");
	struct rig_card *chosen = active_card(chip(state), "link_speeds=7");

	assert_int_equal(ib_port_mbps(&rig_port(held, 1)->attr),
			 ib_port_mbps(&rig_port(full, 1)->attr));
	assert_string_equal(ib_rate_text(&rig_port(chosen, 1)->attr).text, "40 Gb/s (4X QDR)");
	check_works(held);
}

static void a_port_that_needs_a_grh_always_sends_one(void **state)
{
	struct ib_port *port = rig_port(active_card(chip(state), "ib_virt=1 grh_required=1"), 1);
	struct endpoint *sender = endpoint_open(port, IB_QP_UD, 2, 2088);
	struct endpoint *receiver = endpoint_open(port, IB_QP_UD, 2, 2088);
	struct ib_address to = { .dlid = port->attr.lid, .dgid = port->attr.gid };

	endpoint_post_receives(receiver, 1);
	ib_ring(receiver->qp);
	endpoint_post_to(sender, &to, receiver->qp->qpn, 1, 100);
	ib_ring(sender->qp);
	endpoint_await(receiver, 0, 1);
	assert_true(endpoint_check(receiver, 0, 1, 100)->has_grh);
	endpoint_close(sender);
	endpoint_close(receiver);
}

static void pages_go_in_few_commands_and_few_blocks(void **state)
{
	struct rig_card *card = rig_add_card(
		chip(state), "boot_pages=6 init_pages=8000 regular_pages=0 spare_pages=0 ports=1");

	host_fail_allocation(80); /* each block takes two allocations, and an IOMMU one mapping */
	rig_start(card);
	assert_int_equal(lab_hca_mapped_pages(card->model), 8006);
	assert_int_equal(count_commands(card, MANAGE_PAGES, GIVE), 17);
	assert_in_range(dma_bytes_in_use(), 8006 * PAGE_BYTES, 8006 * PAGE_BYTES + MIB);
}

static void pages_that_are_offered_back_are_taken(void **state)
{
	struct rig_card *card = active_card(
		chip(state), "boot_pages=0 init_pages=2000 regular_pages=0 spare_pages=600");

	assert_true(count_commands(card, MANAGE_PAGES, TAKE) >= 2);
	assert_in_range(lab_hca_mapped_pages(card->model), 1, 1400);
	check_works(card);
}

static void a_command_that_waits_for_pages_gets_them(void **state)
{
	struct rig_card *card = active_card(chip(state), "stall_pages=600 spare_pages=0");
	size_t before = lab_hca_mapped_pages(card->model);
	struct ib_qp *qp;

	assert_int_equal(ib_create_qp(rig_port(card, 1), IB_QP_UD, 4, 4, &qp), 0);
	assert_int_equal(lab_hca_mapped_pages(card->model) - before, 600);
	ib_destroy_qp(qp);

	size_t dma = dma_bytes_in_use();

	host_fail_allocation(7); /* past those of the queues, and the first block of pages */
	assert_fails(ib_create_qp(rig_port(card, 1), IB_QP_UD, 4, 4, &qp), -EIO,
		     "refused CREATE_QP");
	host_fail_allocation(-1);
	assert_int_equal(count_commands(card, MANAGE_PAGES, CANNOT_GIVE), 1);
	assert_int_equal(dma_bytes_in_use(), dma);
	check_datagram(rig_port(card, 1), rig_port(card, 1));
	assert_stops_in_good_order(card);
}

static void pages_that_never_come_back_are_taken_by_a_reset(void **state)
{
	struct rig_card *card = active_card(chip(state), "spare_pages=0 return_us=9000000");

	device_remove(&card->pci->dev);
	assert_contains(host_console_text(), "waiting for the card to give back its memory");
	assert_int_equal(stats(card)->resets, 2);
	assert_true(lab_hca_check_handover(card->model));
}

static void without_a_reset_firmware_is_still_made_to_let_go(void **state)
{
	const char *settings = "function_reset=0 spare_pages=0 return_us=9000000";
	struct rig_card *removed = active_card(chip(state), settings);
	struct rig_card *halted = active_card(chip(state), settings);
	struct ib_port *port = rig_port(halted, 1);

	device_remove(&removed->pci->dev);
	assert_true(lab_hca_check_handover(removed->model));

	lab_hca_hang_command(halted->model, 0);
	ib_port_changed(port);
	RIG_UNTIL(port->device->restarts && port->attr.state == IB_PORT_ACTIVE, 30000);
	rig_wait_active(port);
	check_datagram(port, port);

	halted->pci->driver->halt(halted->pci);
	assert_true(lab_hca_check_handover(halted->model));
	assert_int_equal(stats(removed)->resets + stats(halted)->resets, 0);
}

static void firmware_that_nothing_can_stop_stays_cut_off_from_memory(void **state)
{
	struct rig_card *card = active_card(chip(state), "function_reset=0 chip_reset=0");
	struct ib_device *device = rig_device(card);

	lab_hca_fatal_error(card->model);
	RIG_UNTIL(device->restarts == 2, 10000);
	device_remove(&card->pci->dev);
	assert_fails(device_start(&card->pci->dev), -ETIMEDOUT, "firmware does not stop");
	assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
	lab_hca_pci_reset(card->model);
}

static void firmware_that_wants_more_than_there_is_says_how_much(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "init_pages=8192");

	host_fail_allocation(20);
	assert_fails(device_start(&card->pci->dev), -ENOMEM, "the card's firmware needs 32.0 MiB");
	assert_true(lab_hca_check_handover(card->model));
}

static void eight_cards_start_side_by_side(void **state)
{
	for (unsigned int i = 0; i < 8; i++)
		rig_add_card(chip(state), "init_pages=8000 reset_us=500000 queue_us=500000");

	uint64_t start = host_clock_peek();

	assert_int_equal(device_start_all(), 8);
	/* On the fake clock. One after the other, they would take eight seconds. */
	assert_in_range(host_clock_peek() - start, 1000000, 2000000);
	assert_in_range(dma_bytes_in_use(), 8 * 31 * MIB, 8 * 33 * MIB);
	for (unsigned int i = 0; i < 8; i++)
		rig_wait_active(rig_port(&rig.cards[i], 1));
	for (unsigned int i = 0; i < 8; i++)
		check_datagram(rig_port(&rig.cards[i], 1), rig_port(&rig.cards[(i + 1) % 8], 1));
}

static void an_ethernet_function_is_not_touched(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "port1=eth left_nodnic=1");
	uint64_t accesses = stats(card)->config_accesses;

	assert_fails(device_start(&card->pci->dev), -ENODEV, "this port is set to Ethernet");
	assert_int_equal(stats(card)->config_accesses, accesses);
	assert_int_equal(stats(card)->register_reads + stats(card)->register_writes, 0);
	lab_hca_pci_reset(card->model); /* the vendor's driver holds it still */
}

/* Those whose refusal costs nothing, or only a nicety. */
static bool can_do_without(const struct lab_hca_command *command, bool is_regular_query)
{
	return command->opcode == QUERY_ISSI || command->opcode == QUERY_ADAPTER ||
	       is_regular_query || command->opcode == ACCESS_REG;
}

static void a_failure_at_each_command_of_the_start(void **state)
{
	rig.no_cables = true;

	struct rig_card *card =
		rig_add_card(chip(state), "ports=1 init_pages=600 regular_pages=3 spare_pages=0");
	size_t heap = mem_bytes_in_use();
	unsigned int refusals = 0;
	char syndrome[80];

	rig_start(card);

	uint64_t commands = stats(card)->commands;

	device_remove(&card->pci->dev);
	for (unsigned int n = 0; n < commands; n++) {
		uint64_t index = stats(card)->commands + n;

		lab_hca_fail_command(card->model, n, STATUS_INTERNAL_ERROR);

		int rc = device_start(&card->pci->dev);
		const struct lab_hca_command *failed = lab_hca_command_log(card->model, index);

		if (rc) {
			snprintf(syndrome, sizeof(syndrome),
				 "internal error (status 0x01, syndrome 0x%x5d01)", failed->opcode);
			assert_fails(rc, -EIO, syndrome);
			assert_contains(error_text(rc), card->pci->dev.name);
			assert_contains(error_text(rc), ", firmware ");
			assert_null(strstr(error_text(rc), "a command")); /* each has its name */
			refusals++;
		} else {
			assert_true(can_do_without(failed, failed->opcode == QUERY_PAGES &&
								   failed->op_modifier == 3));
			assert_null(rig_port(card, 1)->unusable);
			device_remove(&card->pci->dev);
		}
		assert_true(lab_hca_check_handover(card->model));
		assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
		assert_int_equal(dma_bytes_in_use(), 0);
		assert_int_equal(mem_bytes_in_use(), heap);
	}
	assert_in_range(refusals, MAX(commands - 7, 25), commands);
}

static void a_hang_at_each_command_of_the_start(void **state)
{
	rig.no_cables = true;

	struct rig_card *card = rig_add_card(chip(state), "ports=1 init_pages=20 spare_pages=0");

	rig_start(card);

	uint64_t commands = stats(card)->commands;

	device_remove(&card->pci->dev);
	for (unsigned int n = 0; n < commands; n++) {
		lab_hca_hang_command(card->model, n);
		assert_fails(device_start(&card->pci->dev), -ETIMEDOUT, "the card did not finish ");
		assert_true(lab_hca_check_handover(card->model));
		assert_int_equal(dma_bytes_in_use(), 0);
	}
}

static void the_fabric_sees_our_name_only_while_we_run(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	uint8_t smp[IB_MAD_BYTES] = { 1, 1, 1, 1, [17] = 0x10 };
	struct ib_port *port = rig_port(card, 1);
	const struct lab_hca_command *last = NULL;

	/* A restart must not take ours for the firmware's own. */
	lab_hca_hang_command(card->model, 0);
	ib_port_changed(port);
	RIG_UNTIL(port->device->restarts && port->attr.state == IB_PORT_ACTIVE, 30000);
	assert_int_equal(port->device->ops->process_mad(port, smp, NULL, NULL), 0);
	assert_contains((char *)smp + 64, "ibboot ");
	device_remove(&card->pci->dev);
	last = rig_last_command(card, ACCESS_REG);
	assert_int_equal(last->in_modifier, 0x6001);
	assert_int_equal(last->op_modifier, 0);
	assert_true(last->mailbox[16]);
	assert_null(strstr((const char *)last->mailbox + 16, "ibboot"));
}

static void the_log_names_every_command_and_event(void **state)
{
	assert_int_equal(settings_set("debug", "1"), 0);

	struct rig_card *card = active_card(chip(state), "");

	assert_contains(host_console_text(), ": ENABLE_HCA 0x0 ...\n");
	assert_contains(host_console_text(), ": INIT_HCA: done (");
	assert_contains(host_console_text(), ": event 0x09.04 (port): ");
	assert_true(*rig_device(card)->board_id);
	rig_run_ms(1000);
	host_console_capture();
	rig_run_ms(6000);
	assert_string_equal(host_console_text(), ""); /* routine queries are left out */
	device_remove(&card->pci->dev);
	assert_contains(host_console_text(), ": DISABLE_HCA: done");
	assert_int_equal(settings_set("debug", ""), 0);
}

static void firmware_that_has_died_gets_the_reset_that_it_needs(void **state)
{
	static const char *const variants[] = { "needs_chip_reset=1", "chip_reset=0" };

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct rig_card *card = active_card(chip(state), variants[i]);

		lab_hca_fatal_error(card->model);
		RIG_UNTIL(rig_device(card)->restarts, 3000);
		rig_wait_active(rig_port(card, 1));
		assert_contains(host_console_text(),
				"reports an error in its firmware (syndrome 0x01");
		assert_int_equal(rig_device(card)->restarts, 1);
		assert_int_equal(stats(card)->resets, 2);
		check_datagram(rig_port(card, 1), rig_port(card, 1));
	}
}

static void events_go_round_their_queue(void **state)
{
	struct rig_card *card = active_card(chip(state), "link_train_us=1000");
	struct ib_port *port = rig_port(card, 1);
	struct lab_link *link = lab_hca_link(card->model, 1), *switch_port = link->peer;

	/* Two events each at least. Only an event can tell so soon. */
	for (unsigned int i = 0; i < 1100; i++) {
		lab_link_disconnect(link);
		RIG_UNTIL(port->attr.state == IB_PORT_DOWN, 20);
		lab_link_connect(link, switch_port);
		rig_wait_active(port);
	}
	check_works(card);
}

static void a_send_queue_cannot_be_paused(void **state)
{
	struct endpoint *end =
		endpoint_open(rig_port(active_card(chip(state), ""), 1), IB_QP_UD, 1, 64);
	struct ib_qp_attr attr = { .state = IB_QP_SQD, .qkey = 5 };

	assert_fails(ib_modify_qp(end->qp, &attr, IB_QP_STATE), -EOPNOTSUPP, "cannot pause");
	assert_int_equal(ib_modify_qp(end->qp, &attr, IB_QP_QKEY), 0);
	endpoint_close(end);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_MLX5(both_sides_of_each_setting_work),
		ON_CHIP(the_card_is_asked_as_linux_would, CONNECTX4),
		ON_MLX5(both_ways_of_asking_a_port_agree),
		ON_CHIP(both_ways_of_asking_a_port_agree, CONNECTX4),
		ON_CHIP(both_ways_of_asking_a_port_agree, CONNECTX6),
		ON_MLX5(a_link_that_ipxe_held_to_sdr_gets_its_speed_back),
		ON_CHIP(a_port_that_needs_a_grh_always_sends_one, CONNECTX5),
		ON_CHIP(pages_go_in_few_commands_and_few_blocks, CONNECTX5),
		ON_CHIP(pages_that_are_offered_back_are_taken, CONNECTX7),
		ON_CHIP(a_command_that_waits_for_pages_gets_them, CONNECTX6),
		ON_CHIP(pages_that_never_come_back_are_taken_by_a_reset, CONNECTX5),
		ON_CHIP(without_a_reset_firmware_is_still_made_to_let_go, CONNECTX5),
		ON_CHIP(firmware_that_nothing_can_stop_stays_cut_off_from_memory, CONNECTX5),
		ON_CHIP(firmware_that_wants_more_than_there_is_says_how_much, CONNECTX5),
		ON_CHIP(eight_cards_start_side_by_side, CONNECTX7),
		ON_CHIP(an_ethernet_function_is_not_touched, CONNECTX5),
		ON_MLX5(a_failure_at_each_command_of_the_start),
		ON_CHIP(a_hang_at_each_command_of_the_start, CONNECTX5),
		ON_MLX5(the_fabric_sees_our_name_only_while_we_run),
		ON_MLX5(the_log_names_every_command_and_event),
		ON_CHIP(firmware_that_has_died_gets_the_reset_that_it_needs, CONNECTX5),
		ON_CHIP(events_go_round_their_queue, CONNECTX5),
		ON_CHIP(a_send_queue_cannot_be_paused, CONNECTX5),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
