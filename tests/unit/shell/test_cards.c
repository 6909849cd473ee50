/* A port's settings reach it however late its card starts. */
#include <zlib.h>
#include <ipxe/device.h>
#include <ipxe/endian.h>
#include <ipxe/stamp.h>
#include "net/fake_net.h"
#include "session.h"

#define START_MS 1000

static struct fake_net *port;
static unsigned int starts, failing_starts;

static int start_card(struct device *device)
{
	(void)device;
	if (++starts <= failing_starts)
		return error_set(-EIO, "The card is not ready.");

	int rc = task_sleep_ms(START_MS);

	if (!rc)
		port = fake_net_create(1);
	return rc;
}

static void remove_card(struct device *device)
{
	(void)device;
	fake_net_destroy(port);
}

static const struct device_ops card_ops = { .start = start_card, .remove = remove_card };
static struct device card = { .ops = &card_ops };

/* As a boot program does before it gives control back. */
static int stop_cards(const struct call *call)
{
	(void)call;
	device_remove_all();
	return 0;
}
COMMAND(stop_cards, "stop-cards", "", "", 0, 0, "");

static int begin(void **state)
{
	static const char record[] = "\x01\x14\x00net0/user-class=site";
	static uint8_t slot[STAMP_HEADER_BYTES + sizeof(record) - 1];

	store_le16(slot + 16, STAMP_VERSION);
	store_le32(slot + 24, sizeof(record) - 1);
	store_le32(slot + 28, crc32(0, (const uint8_t *)record, sizeof(record) - 1));
	memcpy(slot + STAMP_HEADER_BYTES, record, sizeof(record) - 1);
	platform.stamp = span_of(slot, sizeof(slot));
	starts = failing_starts = 0;
	device_add(&card);
	return session_begin(state);
}

static int end(void **state)
{
	device_forget(&card);
	return session_end(state);
}

static const char *screen_after(const char *script)
{
	platform.startup_script = span_of_string(script);
	assert_int_equal(ibboot_main(), 0);
	return session_screen();
}

static const char *screen_after_early_ctrl_b(const char *keys)
{
	session_type_after(START_MS / 2, "\x02");
	session_type_after(START_MS, keys);
	return screen_after("#!ipxe\necho not reached");
}

static void stamped_settings_wait_for_a_start_that_ctrl_b_cut_short(void **state)
{
	(void)state;
	assert_contains(screen_after_early_ctrl_b("ifopen && show user-class\rexit\r"),
			"net0/user-class:string = site\n");
}

static void a_typed_setting_reaches_a_port_that_was_not_started(void **state)
{
	(void)state;
	assert_contains(
		screen_after_early_ctrl_b("set net0/ip 192.0.2.9\rset net0/user-class mine\r"
					  "ifopen && route && show user-class\rexit\r"),
		"dev net0 src 192.0.2.9");
	assert_contains(session_screen(), "\nnet0/user-class:string = mine\n");
}

static void other_commands_leave_the_cards_stopped(void **state)
{
	(void)state;
	assert_contains(screen_after_early_ctrl_b(
				"set v net0/x && echo =${v} netboot/${network/a}\rexit\r"),
			"\n=net0/x netboot/\n");
	assert_int_equal(starts, 1);
}

static void stamped_settings_return_with_the_cards(void **state)
{
	(void)state;
	assert_contains(screen_after("#!ipxe\nstop-cards\necho =${net0/user-class}"), "=site\n");
	assert_contains(screen_after("#!ipxe\nstop-cards\nifopen\necho =${user-class}"), "=site\n");
}

static void stamped_settings_reach_a_card_that_starts_at_the_second_try(void **state)
{
	(void)state;
	failing_starts = 1;
	assert_contains(screen_after("#!ipxe\nset on-boot-failure retry\nisset ${mac}\n"
				     "echo =${net0/user-class}"),
			"=site\n");
}

static void stamped_settings_reach_a_card_that_was_running_before(void **state)
{
	(void)state;
	assert_int_equal(device_start(&card), 0);
	assert_contains(screen_after("#!ipxe\necho =${net0/user-class}"), "=site\n");
}

static void a_retry_keeps_what_the_script_stored(void **state)
{
	(void)state;
	assert_contains(screen_after("#!ipxe\nset on-boot-failure retry\ninc n\n"
				     "echo ${n}=${net0/user-class}\nset net0/user-class mine\n"
				     "iseq ${n} 2"),
			"\n2=mine\n");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(stamped_settings_wait_for_a_start_that_ctrl_b_cut_short),
		TEST(a_typed_setting_reaches_a_port_that_was_not_started),
		TEST(other_commands_leave_the_cards_stopped),
		TEST(stamped_settings_return_with_the_cards),
		TEST(stamped_settings_reach_a_card_that_starts_at_the_second_try),
		TEST(stamped_settings_reach_a_card_that_was_running_before),
		TEST(a_retry_keeps_what_the_script_stored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
