/* What the DHCP client sends, under which identity, and what it makes of the answers. */
#include <ipxe/pci.h>

#include "dhcp_test.h"

static const struct dhcp_heard *const first = dhcp_peer.heard;

NET_TEST(the_default_discovery_looks_like_ipxe_and_like_flexboot)
{
	struct pci_device pci = { .dev.ops = &pci_device_ops, .vendor = 0x15b3, .device = 0x673c };
	struct span ipxe;

	net->device.parent = &pci.dev;
	platform.has_pxe_api = true;
	assert_ok(run_dhcp(5000));
	assert_in_range(ms_since(started_at), 0, 5);
	assert_int_equal(dhcp_peer.count, 2);
	assert_string_equal(host_console_text(), "");

	assert_memory_equal(first->bytes, "\x01\x01\x06\x00", 4);
	assert_int_equal(load_be16(first->bytes + 10), 0x8000);
	assert_memory_equal(first->bytes + 28, MAC "\0\0", 8);
	assert_true(first->from == 0 && first->to == IPV4_BROADCAST && first->port == 67);
	assert_option(first, 61, LONG_ID);
	assert_option(first, 77, "iPXE");
	assert_option(first, 60, "PXEClient:Arch:00000:UNDI:002001");
	assert_option(first, 93, "\0\0");
	assert_option(first, 94, "\1\2\1");
	assert_option(first, 57, "\x05\xc0");
	assert_option(first, 55,
		      "\x01\x03\x06\x07\x0c\x0f\x11\x1a\x2a\x2b\x3c\x42\x43\x77\x79"
		      "\x80\x81\x82\x83\x84\x85\x86\x87\xaf\xcb\xe0");
	ipxe = dhcp_heard_option(first, 175);
	assert_memory_equal(ipxe.data, "\xb1\x05\x01\x15\xb3\x67\x3c\xeb\x03", 9);
	assert_memory_equal(ipxe.data + 12, "\x13\1\1\x15\1\1\x17\1\1\x18\1\1", 12);
	table_for_each(dhcp_features, feature)
		assert_true(span_contains(ipxe, (char[]){ *feature, 1, 1, 0 }));
	assert_memory_equal(ipxe.data + ipxe.len - 3, "\x21\1\1", 3);

	assert_int_equal(last_heard()->type, WIRE_REQUEST);
	assert_memory_equal(last_heard()->bytes + 4, first->bytes + 4, 4);
	assert_option(last_heard(), 50, "\xc0\0\2\x64");
	assert_option(last_heard(), 54, "\xc0\0\2\1");
	assert_int_equal(net->device.dhcp->discover.len, first->len);
	assert_memory_equal(net->device.dhcp->discover.data, first->bytes, first->len);
	net->device.parent = NULL;
}

NET_TEST(uefi_and_the_machine_uuid_are_announced)
{
	static const uint8_t smbios[] = { 1,  25, 0, 0, 0, 0,	0,  0,	1,  2,	3,
					  4,  5,  6, 7, 8, 9,	10, 11, 12, 13, 14,
					  15, 16, 6, 0, 0, 127, 4,  0,	0,  0,	0 };
	struct span ipxe;

	host_pose_as(PLATFORM_EFI);
	platform.smbios = span_of(smbios, sizeof(smbios));
	platform.smbios_version = 0x0208;
	assert_ok(run_dhcp(5000));
	platform.smbios.len = 0;
	assert_option(first, 60, "PXEClient:Arch:00007:UNDI:003010");
	assert_option(first, 93, "\0\7");
	assert_option(first, 94, "\1\3\x0a");
	assert_option(first, 97, "\0\1\2\3\4\5\6\7\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10");
	ipxe = dhcp_heard_option(first, 175);
	assert_memory_equal(ipxe.data + ipxe.len - 3, "\x24\1\1", 3);
}

NET_TEST(each_identity_is_tried_in_turn_and_the_winner_kept)
{
	const struct {
		const char *name, *mac;
		uint8_t htype, hlen;
		struct span id;
	} cases[] = {
		{ "flexboot", "f4:52:14:28:05:81", 32, 6, BYTES(LONG_ID) },
		{ "ipxe\n", "f4:52:14:28:05:81", 1, 6, BYTES("\x01" MAC) },
		{ "ipxe-factory", "f4:52:14:28:05:80", 1, 6,
		  BYTES("\x01\xf4\x52\x14\x28\x05\x80") },
		{ "rfc4390", "f4:52:14:28:05:81", 32, 0, BYTES("\x20" GUID) },
		{ "guid", "f4:52:14:28:05:81", 32, 0, BYTES(GUID) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start_afresh();
		memcpy(net->device.factory_mac, "\xf4\x52\x14\x28\x05\x80", 6);
		dhcp_peer.reserved_htype = cases[i].htype;
		dhcp_peer.reserved_id = cases[i].id;
		assert_ok(run_dhcp(10000));
		assert_contains(host_console_text(), cases[i].name);
		assert_expands("${net0/mac}", cases[i].mac);
		assert_int_equal(dhcp_identity_in_use(&net->device), i + 1);
		assert_int_equal(last_heard()->bytes[2], cases[i].hlen);
		assert_int_equal(last_heard()->bytes[28] != 0, cases[i].hlen != 0);
		assert_memory_not_equal(last_heard()->bytes + 4, first->bytes + 4, 4);
	}
}

NET_TEST(settings_pin_the_identity_the_mac_and_the_user_class)
{
	const char *const macs[][2] = { { "auto", "02:02:c9:28:05:81" },
					{ "guid", "00:02:c9:28:05:81" },
					{ "02", "02:02:c9:28:05:81" },
					{ "factory", "00:02:c9:28:05:81" } };

	ipoib_set_guid(&net->device, (const uint8_t *)"\x00\x02\xc9\x03\x00\x28\x05\x81");
	assert_ok(settings_set("net0/dhcp-identity", "flexboot"));
	assert_ok(settings_set("net0/user-class", "grendel"));
	assert_int_equal(dhcp_identity_in_use(&net->device), IPOIB_IDENTITY_FLEXBOOT);
	for (size_t i = 0; i < ARRAY_SIZE(macs); i++) {
		assert_ok(settings_set("net0/mac-format", macs[i][0]));
		assert_ok(run_dhcp(100));
		assert_expands("${mac}", macs[i][1]);
	}
	assert_int_equal(first->bytes[1], 32);
	assert_option(first, 77, "grendel");

	net->device.hwaddr[3] = 2;
	assert_ok(settings_set("net0/mac-format", ""));
	assert_ok(run_dhcp(100));
	assert_expands("${mac}", "00:02:c9:28:05:81");
	assert_ok(settings_set("net0/mac", "52:54:00:01:02:03"));
	assert_ok(run_dhcp(100));
	assert_memory_equal(last_heard()->bytes + 28, "\x52\x54\0\1\2\3", 6);
	assert_fails(settings_set("dhcp-identity", "pxe"), -EINVAL, "must be one of");
}

static void serve_as_xcat(struct fake_net *on, const struct dhcp_heard *heard)
{
	bool is_xnba = span_equals(dhcp_heard_option(heard, 77), "xNBA");

	dhcp_peer_answer(on, heard,
			 &(struct dhcp_answer){
				 .type = heard->type == WIRE_DISCOVER ? WIRE_OFFER : WIRE_DHCP_ACK,
				 .server = HEAD_IP,
				 .address = NODE_IP,
				 .file = is_xnba ? "http://head/node1" : "xcat/xnba.kpxe" });
}

NET_TEST(an_offer_of_xnba_is_answered_by_asking_as_xnba)
{
	dhcp_peer.silent_until = DEADLINE_NEVER;
	dhcp_peer.also = serve_as_xcat;
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, "http://head/node1");
	assert_contains(host_console_text(), "asked again as user class xNBA");

	assert_ok(settings_set("net0/user-class", "iPXE"));
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, "xcat/xnba.kpxe");

	start_afresh();
	dhcp_peer.file = "xnba.efi"; /* whatever we say */
	assert_ok(run_dhcp(100));
	assert_int_equal(dhcp_peer.count, 3);
}

NET_TEST(a_lease_becomes_settings_which_a_script_can_override)
{
	dhcp_peer.unicast = true;
	dhcp_peer.options = BYTES("\x01\x04\xff\xff\xfe\0"
				  "\x03\x04\xc0\0\2\xfe"
				  "\x06\x08\xc0\0\2\1\xc0\0\2\2"
				  "\0\0\x0c\x03n1\0"
				  "\x0f\x03lab"
				  "\x1a\x02\x05\xdc"
				  "\xd1\x03one"
				  "\x79\x06\x08\x0a\xc0\0\2\3"
				  "\xd1\x03two"
				  "\xaf\x03\xbe\x01\x07");
	assert_ok(run_dhcp(100));
	assert_expands("${ip} ${netmask} ${gateway} ${dns} ${hostname}.${domain} ${mtu}",
		       "192.0.2.100 255.255.254.0 192.0.2.254 192.0.2.1 n1.lab 1500");
	assert_expands("${filename} ${next-server} ${net0.dhcp/dhcp-server} ${netX/209:string} "
		       "${175.190:int8} ${proxydhcp/filename}",
		       "boot.ipxe 192.0.2.1 192.0.2.1 onetwo 7 ");
	assert_int_equal(net->device.ipv4.mtu, 1500);
	assert_int_equal(net->device.ipv4.route_count, 1);
	assert_int_equal(net->device.ipv4.routes[0].gateway, IPV4(192, 0, 2, 3));

	assert_ok(settings_set("net0/ip", "192.0.2.5"));
	assert_int_equal(net->device.ipv4.address, IPV4(192, 0, 2, 5));
	assert_ok(settings_set("net0/ip", ""));
	assert_int_equal(net->device.ipv4.address, NODE_IP);
}

NET_TEST(the_boot_file_may_stand_in_any_of_its_places)
{
	char full[129] = {};

	dhcp_peer.options = BYTES("\x43\x07option\0");
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, "boot.ipxe");
	dhcp_peer.file = NULL;
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, "option");

	dhcp_peer.file = "\x43\x04load\xff";
	dhcp_peer.options = BYTES("\x34\x01\x01\x43\x04over");
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, "overload");

	dhcp_peer.file = memset(full, 'x', 128);
	dhcp_peer.options.len = 0;
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, full);
}

NET_TEST(a_bootp_reply_needs_no_request_and_never_ends)
{
	dhcp_peer.bootp = true;
	assert_ok(run_dhcp(100));
	assert_boots(HEAD_IP, "boot.ipxe");
	task_sleep_ms(100000);
	assert_int_equal(dhcp_peer.count, 1);
	assert_int_equal(net->device.ipv4.netmask, IPV4(255, 255, 255, 0));
}

static void answer_with_rubbish(struct fake_net *on, const struct dhcp_heard *heard)
{
	struct dhcp_answer answer = { .type = WIRE_OFFER,
				      .server = HEAD_IP,
				      .address = NODE_IP,
				      .options = BYTES("\x0c\x05node1") };
	struct dhcp_heard other = *heard;
	uint8_t buffer[400];
	struct span whole = dhcp_peer_write(buffer, heard, &answer);

	/* In the header, or inside the last option. Between options a cut cannot be told. */
	for (size_t len = 0; len < whole.len - 1; len++)
		if (len < 236 || len > whole.len - 8)
			fake_send_udp(on, HEAD_IP, 67, IPV4_BROADCAST, 68, span_of(buffer, len));
	other.bytes[4] ^= 1;
	dhcp_peer_answer(on, &other, &answer);
	other = *heard;
	other.bytes[33] ^= 1;
	dhcp_peer_answer(on, &other, &answer);
	answer.address = IPV4(224, 0, 0, 1);
	dhcp_peer_answer(on, heard, &answer);
}

NET_TEST(cut_foreign_and_senseless_offers_are_counted_and_ignored)
{
	dhcp_peer.silent_until = DEADLINE_NEVER;
	dhcp_peer.also = answer_with_rubbish;
	assert_fails(run_dhcp(300), -ETIMEDOUT,
		     "no DHCP answer with an address (1 sent, 7 received");
	assert_int_equal(drops(DROP_DHCP_IGNORED), 7);
	assert_int_equal(drops(DROP_NOT_FOR_US), 236 + 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_default_discovery_looks_like_ipxe_and_like_flexboot),
		CASE(uefi_and_the_machine_uuid_are_announced),
		CASE(each_identity_is_tried_in_turn_and_the_winner_kept),
		CASE(settings_pin_the_identity_the_mac_and_the_user_class),
		CASE(an_offer_of_xnba_is_answered_by_asking_as_xnba),
		CASE(a_lease_becomes_settings_which_a_script_can_override),
		CASE(the_boot_file_may_stand_in_any_of_its_places),
		CASE(a_bootp_reply_needs_no_request_and_never_ends),
		CASE(cut_foreign_and_senseless_offers_are_counted_and_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
