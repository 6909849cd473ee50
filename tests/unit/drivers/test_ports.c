/* Port events, and ports that can also be Ethernet. */
#include <ipxe/endian.h>
#include <ipxe/ipoib.h>
#include <ipxe/settings.h>
#include "drivers/support.h"

/* An active port is queried only every few seconds, so only its event can tell this soon. */
#define EVENT_MS 20

static void each_lost_link_raises_an_event(void **state)
{
	struct rig_card *card = active_card(chip(state), "link_train_us=1000");
	struct ib_port *first = rig_port(card, 1), *second = rig_port(card, 2);
	struct lab_link *link = lab_hca_link(card->model, 2), *switch_port = link->peer;

	/* Two events each, so the event queue goes round more than twice. */
	for (unsigned int i = 0; i < 140; i++) {
		lab_link_disconnect(link);
		RIG_UNTIL(second->attr.state == IB_PORT_DOWN, EVENT_MS);
		lab_link_connect(link, switch_port);
		rig_wait_active(second);
	}
	assert_int_equal(first->attr.state, IB_PORT_ACTIVE);
	check_datagram(first, second);
}

static void assert_port(struct rig_card *card, unsigned int number, const char *unusable)
{
	struct ib_port *port = rig_port(card, number);

	if (!unusable) {
		assert_null(port->unusable);
		rig_wait_active(port);
		return;
	}
	assert_non_null(port->unusable);
	assert_contains(port->unusable, unusable);
	rig_run_ms(100);
	assert_int_equal(lab_hca_port_status(card->model, number).state, IB_PORT_DOWN);
}

static struct rig_card *started_card(void **state, const char *settings)
{
	struct rig_card *card = rig_add_card(chip(state), settings);

	rig_start(card);
	return card;
}

static void an_ethernet_port_is_named_and_the_other_works(void **state)
{
	struct rig_card *card = started_card(state, "port1=eth port2=ib");

	assert_port(card, 1, "is set to Ethernet");
	assert_port(card, 2, NULL);
	check_datagram(rig_port(card, 2), rig_port(card, 2));
}

static void dual_protocol_ports_are_sensed(void **state)
{
	struct rig_card *card = started_card(state, "port1=vpi port2=vpi-eth");

	assert_port(card, 1, NULL);
	assert_port(card, 2, "is cabled to an Ethernet network");
}

static void a_port_that_senses_nothing_waits_for_infiniband(void **state)
{
	rig.no_cables = true;

	struct rig_card *card = started_card(state, "port1=vpi port2=vpi");

	assert_true(lab_fabric_attach(rig.fabric, lab_hca_link(card->model, 2), LAB_CABLE_NODE));
	assert_port(card, 2, NULL);
}

static void the_setting_overrides_sensing(void **state)
{
	assert_int_equal(settings_set("port-type", "eth,ib"), 0);

	struct rig_card *card = started_card(state, "port1=vpi port2=vpi-eth");

	assert_port(card, 1, "is set to Ethernet by the port-type setting");
	assert_null(rig_port(card, 2)->unusable);
	assert_fails(settings_set("port-type", "infiniband"), -EINVAL, "must be one of");
	assert_fails(settings_set("net0/port-type", "ib"), -EINVAL, "without a scope");
	assert_int_equal(settings_set("port-type", ""), 0);
}

static void a_change_of_the_setting_spares_the_other_port(void **state)
{
	assert_int_equal(settings_set("port-type", "auto,eth"), 0);

	struct rig_card *card = started_card(state, "port1=vpi port2=vpi");
	struct ib_port *first = rig_port(card, 1), *second = rig_port(card, 2);

	assert_port(card, 1, NULL);
	assert_port(card, 2, "by the port-type setting");
	assert_int_equal(settings_set("port-type", "ib"), 0);
	assert_int_equal(first->attr.state, IB_PORT_ACTIVE);
	assert_int_equal(load_be64(ipoib_netdev(second)->hwaddr),
			 lab_hca_get_config(card->model)->guid + 1);
	assert_port(card, 2, NULL);
	check_datagram(first, second);

	assert_int_equal(settings_set("port-type", "eth,auto"), 0);
	assert_null(ipoib_netdev(first));
	assert_string_equal(netdev_find("net0")->type->name, "Ethernet");
	assert_int_equal(settings_set("port-type", ""), 0);
	assert_port(card, 1, NULL);
	assert_int_equal(stats(card)->resets, 1);
}

static void the_setting_cannot_override_the_firmware(void **state)
{
	struct rig_card *card = started_card(state, "port1=eth port2=ib");

	assert_int_equal(settings_set("port-type", "ib"), 0);
	assert_port(card, 1, "in the card's firmware");
	assert_int_equal(settings_set("port-type", "eth"), 0);
	assert_port(card, 2, NULL);
	assert_int_equal(settings_set("port-type", ""), 0);
}

static void opening_a_port_keeps_its_capabilities(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "");
	uint32_t before = lab_hca_port_status(card->model, 1).capability_mask;

	rig_start(card);
	assert_int_not_equal(before, 0);
	assert_int_equal(lab_hca_port_status(card->model, 1).capability_mask, before);
}

static void a_port_that_cannot_be_sensed_is_taken_for_infiniband(void **state)
{
	struct rig_card *card = started_card(state, "port1=vpi port2=vpi fail_sense_port=1");

	assert_port(card, 1, NULL);
	assert_port(card, 2, NULL);
	assert_contains(rig_device(card)->failed_command, "SENSE_PORT 0x1: internal error");
}

static void a_port_that_fails_is_lost_alone(void **state)
{
	struct rig_card *first = started_card(state, "fail_mad_ifc=1");
	struct rig_card *second = started_card(state, "fail_init_port=2");

	assert_port(first, 1, "could not be started: the card refused MAD_IFC: internal error");
	assert_port(second, 2, "could not be started: the card refused INIT_PORT");
	assert_contains(host_console_text(),
			"port 2 could not be started: the card refused INIT_PORT");
	assert_port(first, 2, NULL);
	assert_port(second, 1, NULL);
	check_datagram(rig_port(first, 2), rig_port(second, 1));

	/* Nor does it keep the card from coming back after a reset. */
	lab_hca_fatal_error(first->model);
	RIG_UNTIL(rig_device(first)->restarts, 20000);
	assert_port(first, 2, NULL);
	assert_port(first, 1, "MAD_IFC");
	assert_int_equal(rig_device(first)->restarts, 1);
}

static void a_port_offers_all_its_lanes(void **state)
{
	bool is_connectx = chip(state) == LAB_HCA_HERMON || chip(state) == LAB_HCA_CONNECTX3;
	struct rig_card *card = started_card(state, is_connectx ? "max_vls_4k=2" : "max_vls=2");

	assert_int_equal(lab_hca_port_status(card->model, 1).data_vls, 2);
	assert_int_equal(lab_hca_port_status(card->model, 1).mtu_cap,
			 is_connectx ? IB_MTU_4096 : IB_MTU_2048);
	assert_string_equal(rig_device(card)->failed_command, ""); /* asking for more is no fault */
}

static unsigned int changes_heard;

static int add_nothing(struct ib_port *port)
{
	(void)port;
	return 0;
}

static void remove_nothing(struct ib_port *port)
{
	(void)port;
}

static void hear(struct ib_port *port, unsigned int changes)
{
	(void)port;
	changes_heard |= changes;
}

static const struct ib_client listener = { add_nothing, remove_nothing, hear };
TABLE_ENTRY(ib_clients, listener);

/* We see none of the manager's packets here, so only the port management event can tell. */
static void firmware_that_answers_the_manager_itself_is_heard(void **state)
{
	struct rig_card *card = active_card(chip(state), "firmware_sma=1");
	struct ib_port *port = rig_port(card, 1);
	uint16_t lid = port->attr.lid;

	rig_run_ms(100);
	changes_heard = 0;
	rig_fault("reregister");
	RIG_UNTIL(changes_heard & IB_CHANGE_MANAGER, 1000);
	rig_fault("lid-change");
	RIG_UNTIL(lab_hca_port_status(card->model, 1).lid != lid, 1000);
	RIG_UNTIL(port->attr.lid != lid, EVENT_MS);
	assert_int_equal(port->mads.received, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_FAMILY(each_lost_link_raises_an_event),
		ON_EACH_CONNECTX(an_ethernet_port_is_named_and_the_other_works),
		ON_EACH_CONNECTX(dual_protocol_ports_are_sensed),
		ON_EACH_CONNECTX(a_port_that_senses_nothing_waits_for_infiniband),
		ON_EACH_CONNECTX(the_setting_overrides_sensing),
		ON_EACH_CONNECTX(a_change_of_the_setting_spares_the_other_port),
		ON_EACH_CONNECTX(the_setting_cannot_override_the_firmware),
		ON_EACH_CONNECTX(opening_a_port_keeps_its_capabilities),
		ON_EACH_CONNECTX(a_port_that_cannot_be_sensed_is_taken_for_infiniband),
		ON_EACH_FAMILY(a_port_that_fails_is_lost_alone),
		ON_EACH_CHIP(a_port_offers_all_its_lanes),
		ON_CHIP(firmware_that_answers_the_manager_itself_is_heard, CONNECTX3),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
