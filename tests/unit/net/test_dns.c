#include <ipxe/dns.h>

#include "net_test.h"

#define FOUND_IP IPV4(203, 0, 113, 5)
#define SECOND_SERVER_IP IPV4(192, 0, 2, 2)
/* Records whose owner is the name in the question. */
#define ADDRESS_RECORD "\xc0\x0c\0\1\0\1\0\0\0\0\0\4\xcb\0\x71\5"
#define ALIAS_RECORD "\xc0\x0c\0\5\0\1\0\0\0\0\0\x0a\4boot\3lab\0"

static char asked[1000];
static enum {
	FIRST_WORKS,
	FIRST_SILENT,
	FIRST_REFUSES,
	FIRST_CLOSED,
	FIRST_RAMBLES
} first_server;

static size_t append(uint8_t *reply, size_t len, const char *record, size_t size)
{
	memcpy(reply + len, record, size - 1);
	reply[7]++;
	return len + size - 1;
}

static void reply_to(const struct wire_packet *query, const uint8_t *reply, size_t len)
{
	fake_send_udp(net, query->to, 53, NODE_IP, query->from_port, span_of(reply, len));
}

/* Each of these names another address, and none may be believed. */
static void ramble(const struct wire_packet *query, const uint8_t *right, size_t len)
{
	uint8_t reply[600];

	memcpy(reply, right, len);
	reply[len - 1] ^= 0xff;
	for (size_t cut = 0; cut < len; cut++)
		reply_to(query, reply, cut);
	fake_send_udp(net, FAR_IP, 53, NODE_IP, query->from_port, span_of(reply, len));
	reply[1] ^= 1; /* the id */
	reply_to(query, reply, len);
	reply[1] ^= 1;
	reply[13] ^= 1; /* the question */
	reply_to(query, reply, len);
	reply[13] ^= 1;
	reply[len - 15] = len - 16; /* a name that points at itself */
	reply_to(query, reply, len);
}

static void serve(struct fake_net *on, const struct wire_packet *query)
{
	int style = query->to == HEAD_IP ? first_server : FIRST_WORKS;
	size_t len = query->udp_body.len;
	char *name = asked + strlen(asked);
	uint8_t reply[600];

	if (query->protocol != 17)
		return;
	memcpy(reply, query->udp_body.data, len);
	assert_memory_equal(reply + 2, "\1\0\0\1\0\0\0\0\0\0", 10);
	for (const uint8_t *label = reply + 12; *label; label += 1 + *label)
		format(name + strlen(name), 70, "%.*s%c", *label, label + 1,
		       label[1 + *label] ? '.' : ' ');
	reply[2] |= 0x80;
	if (style == FIRST_REFUSES) {
		reply[3] = 5;
	} else if (!strcmp(name, "boot.lab ")) {
		reply[13] = 'B';
		len = append(reply, len, ADDRESS_RECORD, sizeof(ADDRESS_RECORD));
	} else if (!strcmp(name, "alias.lab ") || !strcmp(name, "both.lab ")) {
		len = append(reply, len, ALIAS_RECORD, sizeof(ALIAS_RECORD));
		if (*name == 'b') {
			len = append(reply, len, ADDRESS_RECORD, sizeof(ADDRESS_RECORD));
			reply[len - 15] = len - 16 - 10;
		}
	} else if (!strcmp(name, "loop.lab ")) {
		len = append(reply, len, ALIAS_RECORD, sizeof(ALIAS_RECORD));
		memcpy(reply + len - 10, "\4loop\3lab", 10);
	} else if (name[0] > '0' && name[0] <= '9' && !strcmp(name + 1, "ago.lab ")) {
		len = append(reply, len, ALIAS_RECORD, sizeof(ALIAS_RECORD));
		if (name[0] > '1')
			format((char *)reply + len - 10, 10, "\4%cago\3lab", name[0] - 1);
	} else {
		reply[3] = 3;
	}
	if (style == FIRST_RAMBLES)
		ramble(query, reply, len);
	if (style == FIRST_CLOSED)
		fake_send_unreachable(on, query, 3);
	else if (style != FIRST_SILENT)
		reply_to(query, reply, len);
}

static int set_up(void **state)
{
	net_set_up(state);
	net->on_packet = serve;
	first_server = FIRST_WORKS;
	return settings_set("net0/dns", "192.0.2.1");
}

static int resolve(const char *name)
{
	ipv4_t address = 0;
	int rc;

	memset(asked, 0, sizeof(asked));
	rc = dns_resolve(name, &address, DEADLINE_NEVER);
	assert_int_equal(address, rc ? 0 : FOUND_IP);
	return rc;
}

NET_TEST(addresses_and_bad_names_need_no_server)
{
	const char *bad[] = {
		"",	     ".",
		"a..b",	     "1.2.3",
		"300.1.1.1", "a234567890123456789012345678901234567890123456789012345678901234"
	};
	char too_long[300] = {};

	assert_ok(resolve("203.0.113.5"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(resolve(bad[i]), -EINVAL, "neither a host name nor");
	for (size_t i = 0; i < 255; i++)
		too_long[i] = i % 2 ? '.' : 'a';
	assert_int_equal(resolve(too_long), -EINVAL);
	assert_int_equal(net->device.counters.tx_packets, 0);
	too_long[253] = '\0';
	assert_int_equal(resolve(too_long), -ENOENT);
	assert_int_equal(strlen(asked), 254);

	assert_ok(settings_set("net0/dns", ""));
	assert_fails(resolve("boot"), -ENOENT, "no DNS server is known");
}

NET_TEST(suffixes_come_first_for_a_name_without_a_dot)
{
	assert_ok(settings_set("net0/domain", "lab."));
	assert_ok(resolve("boot"));
	assert_string_equal(asked, "boot.lab ");
	assert_fails(resolve("a.b"), -ENOENT, "a.b: DNS server 192.0.2.1 knows no such host");
	assert_string_equal(asked, "a.b a.b.lab ");
	assert_int_equal(resolve("boot."), -ENOENT);
	assert_string_equal(asked, "boot ");

	/* "ib.lab", then "lab" as a pointer into it. */
	assert_ok(settings_set("net0/dnssl", "02:69:62:03:6c:61:62:00:c0:03"));
	assert_int_equal(resolve("x"), -ENOENT);
	assert_string_equal(asked, "x.ib.lab x.lab x ");
}

NET_TEST(aliases_are_followed_but_not_for_ever)
{
	assert_ok(resolve("both.lab"));
	assert_string_equal(asked, "both.lab ");
	assert_ok(resolve("alias.lab"));
	assert_string_equal(asked, "alias.lab boot.lab ");
	assert_ok(resolve("8ago.lab"));
	assert_fails(resolve("9ago.lab"), -ELOOP, "a chain of over 8");
	assert_fails(resolve("loop.lab"), -ELOOP, "loop.lab: Its aliases (CNAME) form a loop");
}

NET_TEST(cut_and_foreign_replies_are_ignored)
{
	first_server = FIRST_RAMBLES;
	assert_ok(resolve("boot.lab"));
	assert_string_equal(asked, "boot.lab ");
}

NET_TEST(a_failing_server_is_named_or_passed_over)
{
	uint64_t start = host_clock_peek();

	first_server = FIRST_SILENT;
	assert_fails(resolve("boot.lab"), -ETIMEDOUT, "boot.lab: DNS server 192.0.2.1 does not");
	assert_in_range(ms_since(start), 15000, 15010);
	first_server = FIRST_REFUSES;
	assert_fails(resolve("boot.lab"), -EAGAIN, "refused the query");
	first_server = FIRST_CLOSED;
	assert_fails(resolve("boot.lab"), -EAGAIN, "192.0.2.1 is not running");

	assert_ok(settings_set("net0/dns:hex", "c0:00:02:01:c0:00:02:02"));
	for (first_server = FIRST_SILENT; first_server <= FIRST_CLOSED; first_server++) {
		assert_ok(resolve("boot.lab"));
		assert_string_equal(asked, "boot.lab boot.lab ");
	}
	assert_ok(settings_set("net0/gateway", ""));
	assert_ok(settings_set("net0/dns", "198.51.100.7"));
	assert_fails(resolve("boot.lab"), -ENETUNREACH, "boot.lab: No route to 198.51.100.7");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, net_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(addresses_and_bad_names_need_no_server),
		CASE(suffixes_come_first_for_a_name_without_a_dot),
		CASE(aliases_are_followed_but_not_for_ever),
		CASE(cut_and_foreign_replies_are_ignored),
		CASE(a_failing_server_is_named_or_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
