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
	assert_int_equal(load_be64(ipoib_netdev(second)->guid),
			 lab_hca_get_config(card->model)->guid + 1);
	assert_port(card, 2, NULL);
	check_datagram(first, second);

	assert_int_equal(settings_set("port-type", "eth,auto"), 0);
	assert_fails(netdev_open(ipoib_netdev(first)), -ENODEV, "by the port-type setting");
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

#define ON_EACH_CONNECTX(test) ON_CHIP(test, HERMON), ON_CHIP(test, CONNECTX3)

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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
