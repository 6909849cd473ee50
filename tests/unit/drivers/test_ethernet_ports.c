/* Hermon's Ethernet ports, on the model. */
#include <ipxe/memory.h>
#include <ipxe/netdev.h>
#include <ipxe/settings.h>
#include "drivers/infiniband/hcr/card.h"
#include "drivers/support.h"
#include "net/fake_net.h"

#define STATUS_INTERNAL_ERROR 0x01
/* A port with a link is queried only every few seconds, so only its event can tell this soon. */
#define EVENT_MS 20

static struct netdev *started_port(struct rig_card *card)
{
	rig_start(card);
	return netdev_find("net0");
}

static void bring_up(struct netdev *device)
{
	assert_int_equal(netdev_wait_link(device, deadline_in_ms(1000)), 0);
}

static void a_lost_link_raises_an_event(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "port1=eth");
	struct netdev *device = started_port(card);
	struct lab_link *link = lab_hca_link(card->model, 1), *switch_port = link->peer;

	bring_up(device);
	lab_link_disconnect(link);
	RIG_UNTIL(!device->link_up, EVENT_MS);
	lab_link_connect(link, switch_port);
	RIG_UNTIL(device->link_up, EVENT_MS);
}

static unsigned int heard;
static bool was_verified;

static bool hear(struct netdev *device, const struct netdev_packet *packet)
{
	(void)device;
	heard++;
	was_verified = packet->checksum_verified;
	return true;
}

/* A UDP datagram with `damage` done to its last byte, and that fragment field. */
static bool card_vouches_for(uint8_t damage, uint16_t fragment)
{
	static const uint8_t header[] = "\xff\xff\xff\xff\xff\xff\x02\x1b\xff\x00\x00\x01\x08\x00";
	static const uint8_t body[100] = "some bytes";
	uint8_t udp[200], ip[200];
	struct span datagram = wire_udp(udp, HEAD_IP, 7, NODE_IP, 9, span_of(body, sizeof(body)));
	struct span packet = wire_ip(ip, HEAD_IP, NODE_IP, 17, 1, fragment, datagram);
	unsigned int before = heard;

	ip[packet.len - 1] ^= damage;
	lab_fabric_send_frame(rig.fabric, header, ip, packet.len);
	RIG_UNTIL(heard > before, 100);
	return was_verified;
}

static void the_card_checks_sums(void **state)
{
	struct netdev *device = started_port(rig_add_card(chip(state), "port1=eth port2=eth"));

	bring_up(device);
	device->divert = hear;
	assert_true(card_vouches_for(0, 0));
	assert_false(card_vouches_for(0x10, 0));
	assert_false(card_vouches_for(0, 0x2000));
	device->divert = NULL;
}

static void a_failure_at_each_command_of_an_open(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "port1=eth port2=eth");
	struct netdev *device = started_port(card);
	size_t heap = mem_bytes_in_use(), dma = dma_bytes_in_use();
	uint64_t before = stats(card)->commands;

	assert_int_equal(netdev_open(device), 0);

	uint64_t commands = stats(card)->commands - before;

	assert_true(commands >= 7);
	netdev_close(device);
	for (unsigned int n = 0; n < commands; n++) {
		lab_hca_fail_command(card->model, n, STATUS_INTERNAL_ERROR);
		assert_fails(netdev_open(device), -EIO, "net0: the card refused");
		assert_int_equal(mem_bytes_in_use(), heap);
		assert_int_equal(dma_bytes_in_use(), dma);
	}
	bring_up(device);
}

static void the_link_comes_back_after_a_reset(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "port1=eth");
	struct netdev *device = started_port(card);

	bring_up(device);
	lab_hca_fatal_error(card->model);
	RIG_UNTIL(!device->link_up, 1000);
	assert_fails(device->ops->explain_link(device), -EIO, "net0: the card reported");
	RIG_UNTIL(device->link_up, 20000);
}

static void a_port_that_fails_leaves_its_ethernet_sibling(void **state)
{
	bring_up(started_port(rig_add_card(chip(state), "port1=eth port2=ib fail_init_port=2")));
}

static void some_cards_need_one_protocol_on_both_ports(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "port1=vpi port2=vpi");

	rig_start(card);
	mlx_of(rig_device(card))->limits.mixed_ports = false; /* the model always offers it */
	assert_int_equal(settings_set("port-type", "eth,ib"), 0);
	assert_fails(netdev_open(netdev_find("net0")), -ENODEV, "one protocol on both ports");
	assert_int_equal(settings_set("port-type", "eth"), 0);
	assert_string_equal(netdev_find("net0")->type->name, "Ethernet");
	assert_string_equal(netdev_find("net1")->type->name, "Ethernet");
	assert_int_equal(settings_set("port-type", ""), 0);
	rig_wait_active(rig_port(card, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_CONNECTX(a_lost_link_raises_an_event),
		ON_EACH_CONNECTX(the_card_checks_sums),
		ON_EACH_CONNECTX(a_failure_at_each_command_of_an_open),
		ON_EACH_CONNECTX(the_link_comes_back_after_a_reset),
		ON_EACH_CONNECTX(a_port_that_fails_leaves_its_ethernet_sibling),
		ON_EACH_CONNECTX(some_cards_need_one_protocol_on_both_ports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
