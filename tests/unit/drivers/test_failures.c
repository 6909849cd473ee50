/* Whatever goes wrong, the driver says so in bounded time and the card keeps none of our memory. */
#include <ipxe/memory.h>
#include "drivers/support.h"

#define SMALL "fw_pages=70 " /* hundreds of starts need not clear megabytes each */
#define STATUS_INTERNAL_ERROR 0x01

static void assert_nothing_left(struct rig_card *card, size_t heap)
{
	assert_int_equal(lab_hca_mapped_pages(card->model), 0);
	assert_false(lab_hca_firmware_running(card->model));
	assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
	assert_int_equal(dma_bytes_in_use(), 0);
	assert_int_equal(mem_bytes_in_use(), heap);
	assert_true(list_is_empty(&ib_devices));
}

static struct rig_card *lone_card(void **state)
{
	rig.no_cables = true;
	if (is_mlx5(state))
		return rig_add_card(chip(state), "init_pages=600");
	return rig_add_card(chip(state), chip(state) == LAB_HCA_TAVOR ? "" : SMALL);
}

/* The card must be registered, and the port that the command was for, if any, must say why not. */
static void assert_survived(struct rig_card *card, const struct lab_hca_command *failed)
{
	struct ib_device *device = rig_device(card);
	unsigned int lost = 0;

	assert_contains(device->failed_command, "internal error (status 0x01");
	for (unsigned int number = 1; number <= device->limits.ports; number++) {
		if (rig_port(card, number)->unusable) {
			assert_contains(rig_port(card, number)->unusable,
					"internal error (status 0x01)");
			lost++;
		}
	}
	assert_int_equal(lost,
			 failed->opcode != OP_QUERY_ADAPTER && failed->opcode != OP_SENSE_PORT);
}

static void a_failure_at_each_command_of_the_start(void **state)
{
	struct rig_card *card = lone_card(state);
	size_t heap = mem_bytes_in_use();

	rig_start(card);

	uint64_t commands = stats(card)->commands;
	unsigned int ports = rig_device(card)->limits.ports;
	bool reached_the_ports = false;

	device_remove(&card->pci->dev);
	assert_true(commands > 20);
	for (unsigned int n = 0; n < commands; n++) {
		uint64_t index = stats(card)->commands + n;

		lab_hca_fail_command(card->model, n, STATUS_INTERNAL_ERROR);

		int rc = device_start(&card->pci->dev);
		const struct lab_hca_command *failed = lab_hca_command_log(card->model, index);

		reached_the_ports |=
			failed->opcode == OP_MAD_IFC || failed->opcode == OP_QUERY_PORT;
		if (failed->opcode == OP_QUERY_ADAPTER || (reached_the_ports && ports > 1)) {
			assert_int_equal(rc, 0);
			assert_survived(card, failed);
			device_remove(&card->pci->dev);
		} else {
			assert_fails(rc, -EIO, "internal error (status 0x01)");
			assert_contains(error_text(rc), card->pci->dev.name);
			assert_null(strstr(error_text(rc), "a command")); /* each has its name */
		}
		assert_nothing_left(card, heap);
	}
	rig_start(card);
}

static void a_failure_at_each_command_of_the_removal(void **state)
{
	struct rig_card *card = lone_card(state);
	size_t heap = mem_bytes_in_use();

	rig_start(card);

	uint64_t before = stats(card)->commands;

	device_remove(&card->pci->dev);

	uint64_t commands = stats(card)->commands - before;

	assert_true(commands > 10);
	for (unsigned int n = 0; n < commands; n++) {
		rig_start(card);
		lab_hca_fail_command(card->model, n, STATUS_INTERNAL_ERROR);
		device_remove(&card->pci->dev);
		assert_nothing_left(card, heap);
	}
}

static void a_failure_at_each_allocation(void **state)
{
	struct rig_card *card = lone_card(state);
	size_t heap = mem_bytes_in_use();
	long n = 0;

	for (;; n++) {
		host_fail_allocation(n);

		int rc = device_start(&card->pci->dev);

		if (!rc)
			break;
		assert_int_equal(rc, -ENOMEM);
		assert_contains(error_text(rc), "memory");
		assert_nothing_left(card, heap);
	}
	assert_true(n > 10);
}

static void a_command_that_hangs_at_the_start(void **state)
{
	struct rig_card *card = lone_card(state);
	size_t heap = mem_bytes_in_use();

	lab_hca_hang_command(card->model, 3);
	assert_int_equal(device_start(&card->pci->dev), -ETIMEDOUT);
	assert_contains(error_text(-ETIMEDOUT), "the card did not finish");
	assert_nothing_left(card, heap);
	rig_start(card);
}

static void a_card_that_hangs_in_the_halt_is_reset(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	uint32_t bar = pci_config_read(card->pci, PCI_BAR0 + 4, 4);

	lab_hca_hang_command(card->model, 1);
	card->pci->driver->halt(card->pci);
	assert_true(lab_hca_check_handover(card->model));
	assert_int_equal(stats(card)->resets, 2);
	assert_int_equal(pci_config_read(card->pci, PCI_BAR0 + 4, 4), bar);
}

static void check_recovers(struct rig_card *card, const char *message)
{
	struct ib_device *device = rig_device(card);

	RIG_UNTIL(device->restarts == 1, 20000);
	assert_contains(host_console_text(), message);
	rig_wait_active(rig_port(card, 1));
	rig_wait_active(rig_port(card, device->limits.ports));
	assert_int_equal(stats(card)->resets, 2);
	rig_run_ms(10); /* for the subnet manager to finish with the switch */
	check_datagram(rig_port(card, 1), rig_port(card, device->limits.ports));
}

static void a_fatal_error_is_noticed_and_the_card_restarted(void **state)
{
	struct rig_card *card = active_card(chip(state), "");

	rig_run_ms(100);
	lab_hca_fatal_error(card->model);
	check_recovers(card, "card reported a fatal error");
}

static void a_command_that_hangs_later_restarts_the_card(void **state)
{
	struct rig_card *card = active_card(chip(state), "");

	lab_hca_hang_command(card->model, 0);
	ib_port_changed(rig_port(card, 1));
	check_recovers(card, "card stopped answering commands");
}

/* The kernel must find the card with its addresses, and the restart must not go on behind it. */
static void a_halt_in_the_middle_of_a_restart(void **state)
{
	struct rig_card *card = active_card(chip(state), "reset_us=500000");
	uint32_t bar = pci_config_read(card->pci, PCI_BAR0 + 4, 4);

	lab_hca_fatal_error(card->model);
	RIG_UNTIL(stats(card)->resets == 2, 20000);
	card->pci->driver->halt(card->pci);
	assert_int_equal(pci_config_read(card->pci, PCI_BAR0 + 4, 4), bar);
	rig_run_ms(3000);
	assert_true(lab_hca_check_handover(card->model));
	assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
}

static void running_out_of_queue_pairs_is_an_error(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	struct ib_qp *qps[64];
	unsigned int count = 0;
	int rc;

	while (!(rc = ib_create_qp(rig_port(card, 1), IB_QP_UD, 1, 1, &qps[count]))) {
		assert_int_equal(ib_start_datagram_qp(qps[count], 0, TEST_QKEY), 0);
		assert_in_range(++count, 1, rig_device(card)->limits.qps);
	}
	assert_int_equal(rc, -ENOSPC);
	assert_contains(error_text(rc), "no queue pair left");
	assert_true(count >= 20);
	while (count)
		ib_destroy_qp(qps[--count]);
	check_datagram(rig_port(card, 1), rig_port(card, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_CHIP(a_failure_at_each_command_of_the_start),
		ON_EACH_FAMILY(a_failure_at_each_command_of_the_removal),
		ON_MLX5(a_failure_at_each_command_of_the_removal),
		ON_EACH_FAMILY(a_failure_at_each_allocation),
		ON_MLX5(a_failure_at_each_allocation),
		ON_EACH_FAMILY(a_command_that_hangs_at_the_start),
		ON_MLX5(a_command_that_hangs_at_the_start),
		ON_EACH_FAMILY(a_card_that_hangs_in_the_halt_is_reset),
		ON_MLX5(a_card_that_hangs_in_the_halt_is_reset),
		ON_EACH_CHIP(a_fatal_error_is_noticed_and_the_card_restarted),
		ON_MLX5(a_fatal_error_is_noticed_and_the_card_restarted),
		ON_EACH_FAMILY(a_command_that_hangs_later_restarts_the_card),
		ON_MLX5(a_command_that_hangs_later_restarts_the_card),
		ON_EACH_FAMILY(a_halt_in_the_middle_of_a_restart),
		ON_MLX5(a_halt_in_the_middle_of_a_restart),
		ON_EACH_FAMILY(running_out_of_queue_pairs_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
