/* The Ethernet link type over a fake driver. Frames are spelt out here, byte by byte. */
#include <ipxe/dhcp.h>
#include <ipxe/ethface.h>
#include <ipxe/ipv4_transport.h>

#include "fake_ethernet.h"
#include "net_test.h"
#include "shell/leftovers.h"

#define OURS "\x02\x48\x00\x00\x00\x01"
#define PEER "\x52\x54\x00\x12\x34\x56"
#define STRANGER "\x02\x48\x00\x00\x00\x77"
#define EVERYONE "\xff\xff\xff\xff\xff\xff"
#define NOBODY "\0\0\0\0\0\0"
#define ARP(operation) "\x08\x06\x00\x01\x08\x00\x06\x04\x00" operation
#define WHO_HAS_NODE ARP("\x01") PEER "\xc0\x00\x02\x01" NOBODY "\xc0\x00\x02\x64"
#define NODE_IS_AT(mac) ARP("\x02") mac "\xc0\x00\x02\x64" PEER "\xc0\x00\x02\x01"
#define SLOW(from) "\x01\x80\xc2\x00\x00\x02" from "\x88\x09"
#define LITERAL(text) span_of(text, sizeof(text) - 1)

static struct fake_ethernet *fake;
static struct netdev *device;

static int run(const char *line)
{
	char text[200], *words[10] = { 0 };
	bool is_answer;
	size_t count = 0;

	format(text, sizeof(text), "%s", line);
	for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
		words[count++] = word;
	return command_run(words, &is_answer);
}

static const char *output_of(const char *line)
{
	size_t before = strlen(host_console_text());

	run(line);
	return host_console_text() + before;
}

static int plug_in(void **state)
{
	(void)state;
	host_clock_fake(NULL);
	host_console_capture();
	fake = fake_ethernet_create(1, false);
	device = fake->port.netdev;
	assert_ok(netdev_open(device));
	ethernet_set_carrier(&fake->port, true, 40000);
	assert_ok(settings_set("net0/ip", "192.0.2.100"));
	return 0;
}

static int unplug(void **state)
{
	(void)state;
	fake_ethernet_destroy(fake);
	forget_what_scripts_left();
	return mem_bytes_in_use() != 0;
}

static void receive(struct span frame)
{
	fake->len = 0;
	fake_ethernet_receive(fake, (struct ethernet_frame){ .bytes = frame });
}

static void receive_stripped(struct span frame, uint16_t tag)
{
	fake->len = 0;
	fake_ethernet_receive(fake, (struct ethernet_frame){ frame, true, tag, false });
}

/* The rest of the frame must be zeros. */
static void assert_sent(struct span start, size_t len)
{
	uint8_t expected[FAKE_FRAME_BYTES] = { 0 };

	memcpy(expected, start.data, start.len);
	assert_int_equal(fake->len, len);
	assert_memory_equal(fake->frame, expected, len);
}

NET_TEST(arp_is_answered_in_a_padded_frame)
{
	memset(fake->frame, 0xaa, sizeof(fake->frame));
	receive(LITERAL(EVERYONE PEER WHO_HAS_NODE));
	assert_sent(LITERAL(PEER OURS NODE_IS_AT(OURS)), 60);
}

NET_TEST(frames_that_are_not_ours_are_counted)
{
	receive(LITERAL(STRANGER PEER WHO_HAS_NODE));
	receive(LITERAL("\x01\x00\x5e\x00\x00\x01" PEER WHO_HAS_NODE));
	receive(LITERAL(EVERYONE OURS WHO_HAS_NODE));
	receive(LITERAL(EVERYONE PEER "\x81\x00\x00\x05" WHO_HAS_NODE));
	receive(LITERAL(EVERYONE PEER "\x81\x00\x00"));
	receive(LITERAL(EVERYONE PEER "\x08"));
	assert_int_equal(fake->sent, 0);
	assert_int_equal(device->counters.drops[DROP_NOT_FOR_US], 3);
	assert_int_equal(device->counters.drops[DROP_OTHER_VLAN], 1);
	assert_int_equal(device->counters.drops[DROP_MALFORMED], 2);
}

NET_TEST(a_tag_with_only_a_priority_counts_as_none)
{
	receive(LITERAL(EVERYONE PEER "\x81\x00\xa0\x00" WHO_HAS_NODE));
	assert_sent(LITERAL(PEER OURS NODE_IS_AT(OURS)), 60);
}

NET_TEST(a_child_has_its_own_vlan_whether_or_not_the_card_strips_tags)
{
	assert_ok(run("vcreate --tag 291 --priority 5 net0"));
	assert_ok(run("ifclose net0"));
	assert_ok(run("ifopen net0-291"));
	ethernet_set_carrier(&fake->port, true, 0);
	assert_ok(run("set net0-291/ip 192.0.2.100"));

	receive(LITERAL(EVERYONE PEER "\x81\x00\x21\x23" WHO_HAS_NODE));
	assert_sent(LITERAL(PEER OURS "\x81\x00\xa1\x23" NODE_IS_AT(OURS)), 60);
	receive_stripped(LITERAL(OURS PEER WHO_HAS_NODE), 0x2123);
	assert_sent(LITERAL(PEER OURS "\x81\x00\xa1\x23" NODE_IS_AT(OURS)), 60);
	receive(LITERAL(EVERYONE PEER WHO_HAS_NODE));
	assert_int_equal(fake->len, 0);
	assert_contains(output_of("ifstat net0-291"), "mtu 1500, VLAN 291");

	assert_ok(run("vdestroy net0-291"));
	assert_fails(run("ifopen net0-291"), -ENODEV, "no network device");
	assert_int_equal(fake->closes, 2);
}

NET_TEST(children_take_no_number_and_follow_their_port)
{
	struct fake_ethernet *late = fake_ethernet_create(0, true);
	struct fake_ethernet *second = fake_ethernet_create(2, false);

	assert_ok(run("vcreate -t 7 net0"));
	assert_ok(run("vcreate -t 7 net1"));
	assert_ok(run("vcreate -t 7 net1"));
	assert_ptr_equal(netdev_find("net1"), second->port.netdev);
	assert_ptr_equal(netdev_find("net2"), late->port.netdev);

	struct netdev *child = netdev_find("net1-7");

	assert_ok(netdev_open(child));
	netdev_make_first(child);
	assert_string_equal(child->name, "net0-7");
	assert_ptr_equal(netdev_find("netX"), child);
	assert_ptr_equal(netdev_find("net1-7")->trunk, device);
	fake_ethernet_destroy(second);
	fake_ethernet_destroy(late);
}

NET_TEST(bad_vlans_are_refused)
{
	assert_fails(run("vcreate net0"), -EINVAL, "--tag must give the VLAN");
	assert_fails(run("vcreate --tag 0 net0"), -ERANGE, "from 1 to 4094");
	assert_fails(run("vcreate --tag 4095 net0"), -ERANGE, "cannot be 4095");
	assert_fails(run("vcreate --tag 5 --priority 8 net0"), -ERANGE, "from 0 to 7");
	assert_fails(run("vdestroy net0"), -EINVAL, "not made by vcreate");
	assert_ok(run("vcreate --tag 5 net0"));
	assert_fails(run("vcreate --tag 6 net0-5"), -EOPNOTSUPP, "cannot have children");
	assert_fails(settings_set("boot-vlan", "4095"), -ERANGE, "from 1 to 4094");
	assert_fails(settings_set("net0/boot-vlan", "-1"), -ERANGE, "from 1 to 4094");
	assert_int_equal(device->vlan, 0);
}

NET_TEST(boot_vlan_tags_the_port_itself)
{
	assert_ok(settings_set("boot-vlan", "100"));
	receive_stripped(LITERAL(EVERYONE PEER WHO_HAS_NODE), 100);
	assert_sent(LITERAL(PEER OURS "\x81\x00\x00\x64" NODE_IS_AT(OURS)), 60);
	assert_ok(settings_set("net0/boot-vlan", "0"));
	receive(LITERAL(EVERYONE PEER WHO_HAS_NODE));
	assert_sent(LITERAL(PEER OURS NODE_IS_AT(OURS)), 60);
}

NET_TEST(the_mtu_setting_turns_jumbo_frames_on)
{
	assert_int_equal(ipv4_send_mtu(device), 1500);
	assert_ok(settings_set("net0/mtu", "4000"));
	assert_int_equal(ipv4_send_mtu(device), 4000);
	assert_ok(settings_set("net0/mtu", "20000"));
	assert_int_equal(ipv4_send_mtu(device), FAKE_JUMBO_MTU);
	assert_ok(settings_set("net0/mtu", "1200"));
	assert_int_equal(ipv4_send_mtu(device), 1200);
}

NET_TEST(a_script_may_change_the_mac)
{
	assert_ok(settings_set("net0/mac", "02:48:00:00:00:77"));
	receive(LITERAL(STRANGER PEER WHO_HAS_NODE));
	assert_sent(LITERAL(PEER STRANGER NODE_IS_AT(STRANGER)), 60);
	assert_ok(settings_set("net0/mac", ""));
	receive(LITERAL(OURS PEER WHO_HAS_NODE));
	assert_sent(LITERAL(PEER OURS NODE_IS_AT(OURS)), 60);
}

NET_TEST(dhcp_names_the_port_by_its_mac_and_tells_of_other_vlans)
{
	const uint8_t *bootp = fake->frame + 14 + 20 + 8;

	receive_stripped(LITERAL(EVERYONE PEER WHO_HAS_NODE), 77);
	assert_fails(dhcp_run(device, deadline_in_ms(9000)), -ETIMEDOUT,
		     "knows MAC 02:48:00:00:00:01. This interface is untagged, and frames came on "
		     "VLAN 77.");
	assert_memory_equal(fake->frame, EVERYONE OURS "\x08\x00", 14);
	assert_memory_equal(bootp, "\x01\x01\x06", 3);
	assert_int_equal(load_be16(bootp + 10), 0); /* no broadcast flag */
	assert_memory_equal(bootp + 28, OURS, 6);
	assert_non_null(memmem(bootp + 240, fake->len, "\x3d\x07\x01" OURS, 9));
}

/* Hello time 2 s, forward delay 15 s. */
static void receive_bpdu(uint8_t version_and_type, uint8_t flags)
{
	uint8_t frame[60] = "\x01\x80\xc2\x00\x00\x00" PEER "\x00\x27\x42\x42\x03";

	frame[19] = frame[20] = version_and_type;
	frame[21] = flags;
	frame[48] = 2;
	frame[50] = 15;
	receive(span_of(frame, sizeof(frame)));
}

NET_TEST(the_link_waits_while_rapid_spanning_tree_holds_the_port)
{
	receive_bpdu(2, 0x0e);
	assert_fails(netdev_wait_link(device, deadline_in_ms(2000)), -ENETDOWN,
		     "spanning tree holds the switch port back");
	receive_bpdu(2, 0x1e);			      /* learning */
	receive(LITERAL(EVERYONE OURS WHO_HAS_NODE)); /* our own says nothing of the switch */
	assert_false(device->link_up);
	receive_bpdu(2, 0x3c);
	assert_true(device->link_up);
}

NET_TEST(no_hold_lasts_for_ever)
{
	receive_bpdu(2, 0x0e);
	assert_ok(netdev_wait_link(device, deadline_in_ms(6000)));

	unsigned int held_s = 0;

	for (unsigned int s = 0; s < 100; s++) {
		receive_bpdu(2, 0x0e);
		held_s += !device->link_up;
		task_sleep_ms(1000);
	}
	assert_in_range(held_s, 30, 45);
	assert_true(device->link_up);

	ethernet_set_carrier(&fake->port, false, 0);
	ethernet_set_carrier(&fake->port, true, 0);
	receive_bpdu(2, 0x0e);
	assert_false(device->link_up);
	receive(LITERAL(STRANGER PEER WHO_HAS_NODE));
	receive_bpdu(2, 0x0e);
	assert_true(device->link_up);
}

NET_TEST(classic_spanning_tree_holds_nothing_but_is_named)
{
	receive_bpdu(0, 0);
	assert_true(device->link_up);
	assert_fails(dhcp_run(device, deadline_in_ms(1000)), -ETIMEDOUT,
		     "Spanning tree may hold the switch port back for 30 s.");
}

#define SWITCH_PARTY "\x14\x80\x00" PEER "\x00\x21\x80\x00\x00\x09"

static void receive_lacp(uint8_t state)
{
	uint8_t frame[124] = SLOW(PEER) "\x01\x01\x01" SWITCH_PARTY;

	frame[32] = state;
	receive(span_of(frame, sizeof(frame)));
}

NET_TEST(lacp_is_answered_passively_and_untagged)
{
	uint8_t expected[] = SLOW(OURS) "\x01\x01\x01\x14\xff\xff" OURS "KK\x00\xffPP\x3e\0\0\0"
					"\x02" SWITCH_PARTY "\x07\0\0\0\x03\x10";
	uint8_t echo[124];

	store_be16(expected + 26, device->serial);
	store_be16(expected + 30, device->serial);
	assert_ok(settings_set("boot-vlan", "100"));
	receive_lacp(0x07);
	assert_sent(LITERAL(expected), 124);
	assert_fails(netdev_wait_link(device, deadline_in_ms(1000)), -ENETDOWN, "LACP has not put");

	memcpy(echo, fake->frame, sizeof(echo));
	receive(span_of(echo, sizeof(echo)));
	assert_int_equal(fake->len, 0);

	receive_lacp(0x3d);
	assert_true(device->link_up);
	assert_contains(output_of("ifstat"), "40 Gb/s Ethernet, LACP");
}

NET_TEST(a_marker_is_sent_back)
{
	uint8_t question[124] = SLOW(PEER) "\x02\x01\x01\x10\x00\x09" PEER "\x01\x02\x03\x04";

	receive(span_of(question, sizeof(question)));
	assert_sent(LITERAL(SLOW(OURS) "\x02\x01\x02\x10\x00\x09" PEER "\x01\x02\x03\x04"), 124);
}

static void assert_face_has(struct ethface *face, struct span expected)
{
	struct span frame;

	assert_true(ethface_peek(face, &frame));
	assert_int_equal(frame.len, expected.len);
	assert_memory_equal(frame.data, expected.data, expected.len);
	ethface_pop(face);
}

NET_TEST(the_face_passes_frames_as_they_are)
{
	struct span ipv6 = LITERAL("\x33\x33\x00\x00\x00\x01" PEER "\x86\xdd"
				   "any bytes");
	struct span out = LITERAL(PEER STRANGER "\x81\x00\x00\x05\x88\xa2"
						"other bytes");
	uint8_t largest[1519] = OURS PEER "\x81\x00\x00\x05\x08\x00";
	struct ethface *face;
	struct span frame;

	assert_ok(ethface_open(device, &face));
	receive(ipv6);
	assert_face_has(face, ipv6);
	receive_stripped(LITERAL(OURS PEER WHO_HAS_NODE), 0x2005);
	assert_int_equal(fake->len, 0);
	assert_face_has(face, LITERAL(OURS PEER "\x81\x00\x20\x05" WHO_HAS_NODE));
	receive(span_of(largest, 1518));
	assert_face_has(face, span_of(largest, 1518));
	receive(span_of(largest, 1519));
	receive_lacp(0x3d);
	assert_false(ethface_peek(face, &frame));

	assert_ok(ethface_transmit(face, out));
	assert_sent(out, 60);
	assert_ok(ethface_transmit(face, span_of(largest, 1518)));
	assert_int_equal(ethface_transmit(face, span_of(largest, 1519)), -EINVAL);
	assert_int_equal(ethface_transmit(face, span_of(largest, 13)), -EINVAL);
	fake->queue_is_full = true;
	assert_int_equal(ethface_transmit(face, out), -ENOBUFS);
	ethface_close(face);
}

NET_TEST(a_face_on_a_vlan_sees_no_tags)
{
	struct ethface *face;

	assert_ok(settings_set("boot-vlan", "100"));
	assert_ok(ethface_open(device, &face));
	receive(LITERAL(OURS PEER "\x81\x00\x00\x64\x86\xdd"
				  "bytes"));
	assert_face_has(face, LITERAL(OURS PEER "\x86\xdd"
						"bytes"));
	assert_ok(ethface_transmit(face, LITERAL(PEER OURS "\x86\xdd"
							   "bytes")));
	assert_sent(LITERAL(PEER OURS "\x81\x00\x00\x64\x86\xdd"
				      "bytes"),
		    60);
	ethface_close(face);
}

NET_TEST(diagnose_speaks_of_the_link_and_the_switch)
{
	assert_contains(output_of("diagnose"), "link             ok      40 Gb/s Ethernet\n"
					       "  switch port      ok      nothing has come yet\n"
					       "  VLAN             ok      untagged, MTU 1500\n");
	ethernet_set_carrier(&fake->port, false, 0);
	assert_contains(output_of("diagnose"), "link             FAILED  net0: no Ethernet link");
	fake->port.fault = "caught fire";
	assert_contains(output_of("diagnose"),
			"card             FAILED  net0: the card caught fire");
}

#define ETHERNET_TEST(name) cmocka_unit_test_setup_teardown(name, plug_in, unplug)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ETHERNET_TEST(arp_is_answered_in_a_padded_frame),
		ETHERNET_TEST(frames_that_are_not_ours_are_counted),
		ETHERNET_TEST(a_tag_with_only_a_priority_counts_as_none),
		ETHERNET_TEST(a_child_has_its_own_vlan_whether_or_not_the_card_strips_tags),
		ETHERNET_TEST(children_take_no_number_and_follow_their_port),
		ETHERNET_TEST(bad_vlans_are_refused),
		ETHERNET_TEST(boot_vlan_tags_the_port_itself),
		ETHERNET_TEST(the_mtu_setting_turns_jumbo_frames_on),
		ETHERNET_TEST(a_script_may_change_the_mac),
		ETHERNET_TEST(dhcp_names_the_port_by_its_mac_and_tells_of_other_vlans),
		ETHERNET_TEST(the_link_waits_while_rapid_spanning_tree_holds_the_port),
		ETHERNET_TEST(no_hold_lasts_for_ever),
		ETHERNET_TEST(classic_spanning_tree_holds_nothing_but_is_named),
		ETHERNET_TEST(lacp_is_answered_passively_and_untagged),
		ETHERNET_TEST(a_marker_is_sent_back),
		ETHERNET_TEST(the_face_passes_frames_as_they_are),
		ETHERNET_TEST(a_face_on_a_vlan_sees_no_tags),
		ETHERNET_TEST(diagnose_speaks_of_the_link_and_the_switch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
