/* What a lease holds arrives whole, or the user is told. */
#include <ipxe/autoboot.h>
#include <ipxe/udp.h>
#include "dhcp_test.h"

static uint8_t options[3000];

/* In as many parts as RFC 3396 needs. */
static void offer_option(uint8_t code, struct span value)
{
	size_t len = 0;

	while (value.len) {
		size_t part = MIN(value.len, 255);

		options[len++] = code;
		options[len++] = part;
		span_take_bytes(&value, options + len, part);
		len += part;
	}
	dhcp_peer.options = span_of(options, len);
}

static const char *long_name(void)
{
	static char name[332] = "http://192.0.2.1/";

	for (size_t i = strlen(name); i < sizeof(name) - 1; i++)
		name[i] = 'a' + i % 26;
	return name;
}

NET_TEST(a_boot_file_in_several_parts_is_whole)
{
	char *url;

	dhcp_peer.file = "";
	offer_option(67, span_of_string(long_name()));
	assert_ok(run_dhcp(1000));
	assert_ok(boot_file_url(&net->device, &url));
	assert_string_equal(url, long_name());
	mem_free(url);
}

NET_TEST(the_option_wins_over_a_file_field_that_holds_only_its_start)
{
	char start[128] = {};

	dhcp_peer.file = memcpy(start, long_name(), sizeof(start) - 1);
	offer_option(67, span_of_string(long_name()));
	assert_ok(run_dhcp(1000));
	assert_boots(HEAD_IP, long_name());
}

/* Route n is 10.n.0.0/16 through 192.0.2.n, as far as a byte counts. */
static struct span routes(unsigned int count)
{
	static uint8_t bytes[7 * (IPV4_MAX_ROUTES + 1)];

	for (size_t n = 1; n <= count; n++)
		memcpy(bytes + 7 * (n - 1), (uint8_t[]){ 16, 10, n, 192, 0, 2, n }, 7);
	return span_of(bytes, 7UL * count);
}

NET_TEST(every_classless_route_of_an_answer_is_used)
{
	struct ipv4_path path;

	offer_option(121, routes(160));
	assert_ok(run_dhcp(1000));
	for (unsigned int n = 1; n <= 160; n++) {
		assert_ok(ipv4_find_path(IPV4(10, n, 0, 1), &path));
		assert_int_equal(path.next_hop, IPV4(192, 0, 2, n));
	}
	assert_string_equal(host_console_text(), "");
}

NET_TEST(routes_that_cannot_be_used_are_named)
{
	offer_option(121, span_of(routes(3).data, 20));
	assert_ok(run_dhcp(1000));
	assert_contains(host_console_text(),
			"option 121 is used only in part: route 3 is malformed.");
	assert_int_equal(net->device.ipv4.route_count, 2);
	assert_ok(
		setting_store(&net->device.scope, &static_routes_setting, routes(IPV4_MAX_ROUTES)));
	assert_fails(setting_store(&net->device.scope, &static_routes_setting,
				   routes(IPV4_MAX_ROUTES + 1)),
		     -E2BIG, "more than 256 routes");
}

NET_TEST(a_user_class_is_sent_whole_or_refused)
{
	assert_fails(setting_store(NULL, &user_class_setting, span_of(long_name(), 256)), -E2BIG,
		     "at most 255 bytes");
	assert_ok(
		setting_store(&net->device.scope, &user_class_setting, span_of(long_name(), 255)));
	assert_ok(run_dhcp(1000));
	assert_int_equal(dhcp_heard_option(last_heard(), 77).len, 255);
}

NET_TEST(an_mtu_too_small_for_dhcp_is_named)
{
	net->device.mtu = 252;
	assert_fails(run_dhcp(90000), -EMSGSIZE, "the link's MTU is 252 bytes");
	assert_true(ms_since(started_at) < 1000);
	net->device.mtu = 508;
	assert_ok(run_dhcp(1000));
}

NET_TEST(a_link_with_a_small_mtu_gets_fragments_that_fit)
{
	struct udp_socket socket = {};

	net->device.mtu = 508;
	assert_ok(run_dhcp(1000));
	net->on_packet = NULL;
	assert_ok(udp_open(&socket));
	assert_ok(udp_send(&socket, HEAD_IP, 9, span_of(options, 520)));
	task_sleep_ms(10);
	udp_close(&socket);
	assert_int_equal(net->fragments_sent, 2);
	assert_int_equal(drops(DROP_TX_ERROR), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_boot_file_in_several_parts_is_whole),
		CASE(the_option_wins_over_a_file_field_that_holds_only_its_start),
		CASE(every_classless_route_of_an_answer_is_used),
		CASE(routes_that_cannot_be_used_are_named),
		CASE(a_user_class_is_sent_whole_or_refused),
		CASE(an_mtu_too_small_for_dhcp_is_named),
		CASE(a_link_with_a_small_mtu_gets_fragments_that_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
