/*
 * Whole boots on a card that is not on PCI and whose link has 6-byte addresses, and what becomes of
 * autoboot when that card is stopped under it. Port 1 has a cable, and port 2 has none.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ipxe/device.h>
#include <ipxe/dhcp.h>
#include <ipxe/ethface.h>
#include <ipxe/fetch.h>
#include <ipxe/tcp.h>
#include <ipxe/udp.h>
#include "fetch/web_peer.h"
#include "net/dhcp_peer.h"
#include "net/net_test.h"
#include "shell/leftovers.h"

#define PORT_1_MAC "\x02\x48\x00\x00\x00\x01"

static unsigned int one_identity(struct netdev *device)
{
	(void)device;
	return 1;
}

static void name_by_mac(const struct netdev *device, unsigned int identity,
			struct dhcp_identity_bytes *bytes)
{
	assert_int_equal(identity, 0);
	*bytes = (struct dhcp_identity_bytes){ "plain", 1, MAC_BYTES,
					       .client_id_len = 1 + MAC_BYTES, .client_id = { 1 } };
	memcpy(bytes->mac, device->hwaddr, MAC_BYTES);
	memcpy(bytes->client_id + 1, device->hwaddr, MAC_BYTES);
}

static void same_mac(const uint8_t *hwaddr, uint8_t mac[MAC_BYTES])
{
	memcpy(mac, hwaddr, MAC_BYTES);
}

static const struct link_type wire = {
	.name = "Wire",
	.network = "wire",
	.segment = "strand",
	.hwaddr_name = "MAC",
	.address_len = MAC_BYTES,
	.hwaddr_len = MAC_BYTES,
	.arp_hardware = 1,
	.mac_of_peer = same_mac,
	.dhcp_identities = one_identity,
	.dhcp_identity = name_by_mac,
	.linux_prefix = "w",
};
TABLE_ENTRY(link_types, wire);

/* Shared, since a boot that succeeds and a panic each end their process. */
static struct seen {
	unsigned int starts, removals, halts, script_fetches;
	char console[8 * KIB];
} * seen;

static struct fake_net *second;
static const char *script;
static uint8_t kernel[4096];

static void answer(const char *request)
{
	bool wants_script = strstr(request, "/boot.ipxe");
	struct span file = wants_script ? span_of_string(script) : span_of(kernel, sizeof(kernel));

	seen->script_fetches += wants_script;
	web_peer_printf("HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", file.len);
	web_peer_send(file);
}

static int start_card(struct device *device)
{
	seen->starts++;
	net = fake_net_create_with_mac(&wire, device, 1);
	second = fake_net_create_with_mac(&wire, device, 2);
	second->uncabled = true;
	dhcp_peer_start(net);
	dhcp_peer.file = "http://me:sesame@192.0.2.1/boot.ipxe?token=sesame";
	web_peer_start(net);
	web_peer.answer = answer;
	return 0;
}

static void remove_card(struct device *device)
{
	(void)device;
	seen->removals++;
	web_peer_stop();
	fake_net_destroy(net);
	fake_net_destroy(second);
}

static void keep_console(void)
{
	snprintf(seen->console, sizeof(seen->console), "%s", host_console_text());
}

static void halt_card(struct device *device)
{
	(void)device;
	seen->halts++;
	keep_console();
}

static const struct device_ops card_ops = { .start = start_card,
					    .remove = remove_card,
					    .halt = halt_card };
static struct device card = { .ops = &card_ops, .name = "slot-a" };

static void scan(void)
{
	if (list_is_empty(&devices))
		device_add(&card);
}

static const struct bus backplane = { scan };
TABLE_ENTRY(buses, backplane);

static int panic(const struct call *call)
{
	ASSERT(!call);
	return 0;
}
COMMAND(panic, "panic", "", "", 0, 0, "");

static int cut_cable(const struct call *call)
{
	(void)call;
	netdev_set_link(&net->device, false);
	return 0;
}
COMMAND(cut_cable, "cut-cable", "", "", 0, 0, "");

static int begin(void **state)
{
	(void)state;
	seen = mmap(NULL, sizeof(*seen), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	kernel[0x1f1] = 1;
	store_le16(kernel + 0x1fe, 0xaa55);
	store_le32(kernel + 0x202, load_le32("HdrS"));
	store_le16(kernel + 0x206, 0x203);
	host_clock_fake(NULL);
	host_console_capture();
	host_pose_as(PLATFORM_BIOS);
	host_fail_hand_overs(false);
	return seen == MAP_FAILED;
}

static int end(void **state)
{
	(void)state;
	device_remove_all();
	forget_what_scripts_left();
	fetch_hang_up();
	return munmap(seen, sizeof(*seen)) || mem_bytes_in_use();
}

static int status_of_boot(const char *text)
{
	int status;

	script = text;
	fflush(NULL);
	if (!fork()) {
		signal(SIGABRT, SIG_DFL);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		atexit(keep_console);
		ibboot_main();
		exit(EXIT_FAILURE);
	}
	wait(&status);
	return status;
}

NET_TEST(it_autoboots_and_is_stopped_at_the_hand_over)
{
	assert_int_equal(status_of_boot("#!ipxe\nchain vmlinuz mac=${mac} hw=${hwaddr} ip=${ip}"),
			 0);
	assert_contains(seen->console, "host: cmdline mac=02:48:00:00:00:01 hw=02:48:00:00:00:01 "
				       "ip=192.0.2.100\nhost: booted\n");
	assert_int_equal(seen->starts, 1);
	assert_int_equal(seen->removals, 1);
}

NET_TEST(it_is_halted_on_a_panic)
{
	int status = status_of_boot("#!ipxe\npanic");

	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
	assert_int_equal(seen->halts, 1);
	assert_contains(seen->console, "a fault of its own at tests/unit/boot/test_any_card.c:");
}

NET_TEST(dhcp_names_it_as_its_link_type_says)
{
	device_start_all();
	assert_ok(dhcp_run(&net->device, deadline_in_ms(1000)));

	const uint8_t *request = dhcp_peer.heard[0].bytes;

	assert_memory_equal(request + 1, "\x01\x06", 2);
	assert_int_equal(load_be16(request + 10), 0); /* no broadcast flag */
	assert_memory_equal(request + 28, PORT_1_MAC, 6);
	assert_memory_equal(dhcp_heard_option(dhcp_peer.heard, 61).data, "\x01" PORT_1_MAC, 7);

	dhcp_peer.silent_until = DEADLINE_NEVER;
	assert_fails(dhcp_run(&net->device, deadline_in_ms(20000)), -ETIMEDOUT,
		     "identities tried: plain). Check that a DHCP server listens on this wire and "
		     "knows MAC 02:48:00:00:00:01.");
}

/* Gives what was printed since the card last started. */
static const char *failed_boot(const char *text)
{
	uint64_t start = host_clock_peek();

	script = text;
	seen->script_fetches = 0;
	assert_int_not_equal(ibboot_main(), 0);
	assert_int_equal(seen->script_fetches, 1);
	assert_true(ms_since(start) < 10000); /* on the fake clock: it waited for no cable */
	assert_null(strstr(host_console_text(), "no cable"));
	return host_console_text();
}

NET_TEST(a_hand_over_that_comes_back_is_blamed_itself)
{
	static const char *const cases[][2] = {
		{ "#!ipxe\npoweroff", "poweroff: The power off failed." },
		{ "#!ipxe\nreboot", "reboot: The reboot failed." },
		{ "#!ipxe\nsanboot --no-describe", "sanboot: The disk's loader failed." },
		{ "#!ipxe\nchain vmlinuz", "chain: The kernel failed." },
		{ "#!ipxe\nsanboot || dhcp\niseq a b", "what it booted failed: " },
	};

	host_fail_hand_overs(true);
	for (enum platform_kind kind = PLATFORM_BIOS; kind <= PLATFORM_EFI; kind++) {
		host_pose_as(kind);
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			assert_contains(failed_boot(cases[i][0]), cases[i][1]);
			assert_contains(host_console_text(), "The network worked, but");
		}
	}
}

NET_TEST(a_port_that_the_script_closed_is_not_blamed)
{
	assert_contains(failed_boot("#!ipxe\nifclose\nnosuchcommand"), "The network worked, but");
	assert_null(strstr(host_console_text(), "FAILED"));
}

NET_TEST(a_link_that_is_lost_in_mid_boot_earns_one_more_try)
{
	script = "#!ipxe\ncut-cable\niseq a b";
	assert_int_not_equal(ibboot_main(), 0);
	assert_int_equal(seen->script_fetches, 2);
	assert_contains(host_console_text(), "link             FAILED  net0: no cable.");
}

NET_TEST(an_explicit_exit_leaves_quietly_whatever_is_to_follow_a_failure)
{
	static const char *const scripts[] = {
		"#!ipxe\nexit 1",
		"#!ipxe\nset on-boot-failure retry\nexit 1",
		"#!ipxe\nset on-boot-failure shell\ncut-cable\nexit 1",
		"#!ipxe\nset on-boot-failure reboot\nexit 255",
	};

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		const char *rest = strstr(failed_boot(scripts[i]), "boot.ipxe");

		assert_string_equal(strchr(rest, '\n'), "\n");
	}
}

NET_TEST(an_exit_is_as_quiet_through_the_scripts_that_do_not_catch_it)
{
	script = "#!ipxe\nset on-boot-failure retry\nisset ${inner} && exit 1 ||\nset inner 1\n"
		 "chain boot.ipxe";
	assert_int_not_equal(ibboot_main(), 0);
	assert_int_equal(seen->script_fetches, 2);
	assert_null(strstr(host_console_text(), "exit"));
	assert_null(strstr(host_console_text(), "FAILED"));
}

/* On the fake clock. */
static unsigned int seconds_to_fail(const char *lines)
{
	char text[200];
	uint64_t start = time_now_us();

	snprintf(text, sizeof(text), "#!ipxe\n%s || exit", lines);
	platform.startup_script = span_of_string(text);
	host_console_capture();
	assert_ok(ibboot_main());
	platform.startup_script.len = 0;
	assert_contains(host_console_text(), "net1: no cable");
	forget_what_scripts_left();
	return ms_since(start) / 1000;
}

NET_TEST(a_port_without_a_cable_is_given_up_early_once_another_has_an_address)
{
	assert_int_equal(seconds_to_fail("dhcp net0\ndhcp net1"), 15);
	assert_int_equal(seconds_to_fail("dhcp net0\nifclose\nautoboot net1"), 15);
	assert_int_equal(seconds_to_fail("dhcp net0\niflinkwait net1"), 15);

	assert_int_equal(seconds_to_fail("dhcp net1"), 90);
	assert_int_equal(seconds_to_fail("iflinkwait net1"), 90);
	assert_int_equal(seconds_to_fail("dhcp net0\ndhcp --timeout 40000 net1"), 40);
	assert_int_equal(seconds_to_fail("dhcp net0\niflinkwait --timeout 40000 net1"), 40);
	assert_int_equal(seconds_to_fail("dhcp net0\nset boot-timeout 50\ndhcp net1"), 50);
}

NET_TEST(whoever_holds_a_port_lets_go_when_its_card_stops)
{
	static const uint8_t frame[60] = { 0xff };
	struct udp_socket socket = {};
	struct ethface *face;
	struct tcp *tcp;
	uint8_t byte;
	size_t len;

	device_start_all();
	assert_ok(dhcp_run(&net->device, deadline_in_ms(1000)));
	assert_ok(tcp_connect(&tcp, HEAD_IP, 80, deadline_in_ms(1000)));
	assert_ok(ethface_open(&net->device, &face));
	assert_ok(settings_set("net0/note", "1"));
	socket.device = &net->device;
	assert_ok(udp_open(&socket));

	struct netdev_id id = netdev_id_of(&net->device);

	device_remove_all();
	assert_null(netdev_in_place_of(id));
	assert_false(tcp_is_idle(tcp));
	assert_fails(tcp_receive(tcp, &byte, 1, &len, deadline_in_ms(10)), -ENETDOWN,
		     "was cut off");
	assert_int_equal(tcp_send(tcp, span_of(&byte, 1), deadline_in_ms(10)), -ENETDOWN);
	tcp_close(tcp);
	assert_int_equal(ethface_transmit(face, span_of(frame, sizeof(frame))), -ENETDOWN);
	ethface_close(face);
	assert_false(socket.is_open);
	assert_fails(udp_send(&socket, HEAD_IP, 9, span_of(&byte, 1)), -ENETUNREACH, "No route");
	assert_int_equal(setting_ipv4(NULL, &ip_setting), 0);
	assert_int_equal(mem_bytes_in_use(), 0);

	device_start_all();
	assert_null(netdev_by_id(id));
	assert_ptr_equal(netdev_in_place_of(id), &net->device);
}

NET_TEST(the_report_has_the_facts_and_no_secret)
{
	static const char *const facts[] = {
		") on pcbios, ",
		" free in one piece",
		"Built without: nothing\n",
		"slot-a: running\n",
		"net0: open, link up, port 1 of slot-a\n",
		"MAC 02:48:00:00:00:02\n",
		"inet 192.0.2.100/",
		"RX: ",
		"boot-timeout:int32 = 7\n",
		"key:string = (hidden)\n",
		"net0.dhcp/filename:string = http://192.0.2.1/(hidden)\n",
	};

	script = "#!ipxe\nset key sesame\nset boot-timeout 7\nset root-path "
		 "http://a:se/same@b/sesame\necho BEGIN\nreport";
	assert_ok(ibboot_main());

	const char *report = strstr(host_console_text(), "BEGIN");

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		assert_contains(report, facts[i]);
	assert_null(strstr(report, "same"));
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(it_autoboots_and_is_stopped_at_the_hand_over),
		TEST(it_is_halted_on_a_panic),
		TEST(dhcp_names_it_as_its_link_type_says),
		TEST(a_hand_over_that_comes_back_is_blamed_itself),
		TEST(a_port_that_the_script_closed_is_not_blamed),
		TEST(a_link_that_is_lost_in_mid_boot_earns_one_more_try),
		TEST(an_explicit_exit_leaves_quietly_whatever_is_to_follow_a_failure),
		TEST(an_exit_is_as_quiet_through_the_scripts_that_do_not_catch_it),
		TEST(a_port_without_a_cable_is_given_up_early_once_another_has_an_address),
		TEST(whoever_holds_a_port_lets_go_when_its_card_stops),
		TEST(the_report_has_the_facts_and_no_secret),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
