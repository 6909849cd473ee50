/* What the owner of a real card can find out: the debug log, and the facts for a report. */
#include <ipxe/settings.h>
#include "drivers/support.h"
#include "drivers/infiniband/hcr/card.h"

static void the_log_names_every_command_and_event(void **state)
{
	assert_int_equal(settings_set("debug", "1"), 0);

	struct rig_card *card = active_card(chip(state), "");

	assert_contains(host_console_text(), ": QUERY_FW 0x0 ...\n");
	assert_contains(host_console_text(), ": INIT_PORT 0x2: done (status 0x00, ");
	assert_contains(host_console_text(), ": port 1: Active, LinkUp, rate ");
	lab_link_disconnect(lab_hca_link(card->model, 2));
	rig_run_ms(1000);
	assert_contains(host_console_text(), ": event 0x09.01 (port state): ");

	host_console_capture();
	rig_run_ms(6000);
	assert_string_equal(host_console_text(), ""); /* routine queries are left out */
	device_remove(&card->pci->dev);
	assert_contains(host_console_text(), ": CLOSE_HCA 0x0: done");
	assert_null(strstr(host_console_text(), "a command"));
	assert_int_equal(settings_set("debug", ""), 0);
}

static void without_the_setting_the_facts_are_kept_in_silence(void **state)
{
	struct rig_card *card = active_card(chip(state), "");
	struct ib_device *device = rig_device(card);

	assert_string_equal(device->board_id, "LAB_0000000001");
	assert_string_equal(device->failed_command, "");
	rig_run_ms(100); /* for the subnet manager to finish */
	lab_hca_fail_command(card->model, 0, 0x03);
	ib_port_changed(rig_port(card, 2));
	RIG_UNTIL(*device->failed_command, 100);
	assert_contains(device->failed_command, "MAD_IFC 0x2: bad parameter (status 0x03");
	assert_string_equal(host_console_text(), "");
}

/* The model gives its id as Topspin's boards do. This puts Mellanox's form in its place. */
static void a_psid_has_its_dwords_reversed(void **state)
{
	struct mlx *hca = mlx_of(rig_device(active_card(chip(state), "")));
	const void *reply = hca->reply;
	static const char psid[16] = "1_TM10900002\0\0\0"
				     "9";
	static uint8_t adapter[256];

	memcpy(adapter + 0xf0, psid, sizeof(psid));
	hca->reply = adapter;
	assert_int_equal(mlx_query_board(hca), 0);
	hca->reply = reply;
	assert_string_equal(hca->device.board_id, "MT_1090120009");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_FAMILY(the_log_names_every_command_and_event),
		ON_EACH_FAMILY(without_the_setting_the_facts_are_kept_in_silence),
		ON_CHIP(a_psid_has_its_dwords_reversed, HERMON),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
