/* A card that hangs is not waited for in silence, and holds up nothing else while it restarts. */
#include <ipxe/settings.h>
#include "drivers/support.h"

#define NOTICE "waiting for the card to finish "

static struct rig_card *card_that_hangs_in_its_restart(void **state)
{
	struct rig_card *card = active_card(chip(state), "");

	lab_hca_fatal_error(card->model);
	RIG_UNTIL(stats(card)->resets == 2, 20000);
	lab_hca_hang_command(card->model, 0);
	RIG_UNTIL(strstr(host_console_text(), NOTICE), 5000);
	return card;
}

static void other_cards_go_on_and_the_hand_over_does_not_wait(void **state)
{
	struct rig_card *other = active_card(LAB_HCA_ARBEL, "");
	struct rig_card *card = card_that_hangs_in_its_restart(state);

	assert_int_equal(settings_set("debug", "1"), 0);
	check_datagram(rig_port(other, 1), rig_port(other, 2));
	device_remove(&card->pci->dev);
	/* The command was given up, and did not time out. */
	assert_null(strstr(host_console_text(), "no answer"));
	assert_int_equal(stats(card)->resets, 3);
	assert_true(lab_hca_check_handover(card->model));
	assert_int_equal(settings_set("debug", ""), 0);
}

static void a_halt_resets_a_card_whose_command_is_under_way(void **state)
{
	struct rig_card *card = card_that_hangs_in_its_restart(state);

	card->pci->driver->halt(card->pci);
	rig_run_ms(100);
	assert_int_equal(stats(card)->resets, 3);
	assert_true(lab_hca_check_handover(card->model));
	assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
}

static void a_card_that_is_removed_during_its_reset_is_not_started(void **state)
{
	struct rig_card *card = active_card(chip(state), "reset_us=500000");

	lab_hca_fatal_error(card->model);
	RIG_UNTIL(stats(card)->resets == 2, 20000);

	uint64_t commands = stats(card)->commands;

	device_remove(&card->pci->dev);
	assert_int_equal(stats(card)->commands, commands);
	assert_int_equal(stats(card)->resets, 2);
	assert_true(lab_hca_check_handover(card->model));
}

/* SYS_EN may take a minute, but not once the card has said that it is dead. */
static void a_card_that_dies_in_its_restart_is_reset_again(void **state)
{
	struct rig_card *card = card_that_hangs_in_its_restart(state);

	lab_hca_fatal_error(card->model);
	RIG_UNTIL(stats(card)->resets == 3, 15000);
	rig_wait_active(rig_port(card, 1));
	assert_string_equal(rig_device(card)->failed_command, "SYS_EN: no answer");
}

static void press_ctrl_c(struct timer *timer)
{
	(void)timer;
	task_cancel(NULL);
}

static void ctrl_c_ends_the_wait_at_the_first_start(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "");
	static struct timer timer = { .expired = press_ctrl_c };

	lab_hca_hang_command(card->model, 0);
	timer_start_ms(&timer, 5000);

	int rc = device_start(&card->pci->dev);

	task_uncancel();
	assert_int_equal(rc, -ECANCELED);
	assert_contains(host_console_text(), NOTICE);
	rig_start(card);
}

static void a_command_that_hangs_in_a_poller_is_named(void **state)
{
	struct rig_card *card = active_card(chip(state), "");

	lab_hca_hang_command(card->model, 0);
	ib_port_changed(rig_port(card, 1));
	RIG_UNTIL(rig_device(card)->restarts, 20000);
	assert_contains(host_console_text(), NOTICE "MAD_IFC.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_FAMILY(other_cards_go_on_and_the_hand_over_does_not_wait),
		ON_MLX5(other_cards_go_on_and_the_hand_over_does_not_wait),
		ON_EACH_FAMILY(a_halt_resets_a_card_whose_command_is_under_way),
		ON_MLX5(a_halt_resets_a_card_whose_command_is_under_way),
		ON_EACH_FAMILY(a_card_that_is_removed_during_its_reset_is_not_started),
		ON_MLX5(a_card_that_is_removed_during_its_reset_is_not_started),
		ON_CHIP(a_card_that_dies_in_its_restart_is_reset_again, TAVOR),
		ON_EACH_FAMILY(ctrl_c_ends_the_wait_at_the_first_start),
		ON_MLX5(ctrl_c_ends_the_wait_at_the_first_start),
		ON_CHIP(a_command_that_hangs_in_a_poller_is_named, HERMON),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
