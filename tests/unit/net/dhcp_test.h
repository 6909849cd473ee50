/* What the tests of the DHCP client have in common. */
#pragma once

#include <ipxe/dhcp.h>
#include <ipxe/ipoib.h>

#include "dhcp_peer.h"
#include "net_test.h"

#define GUID "\xf4\x52\x14\x03\x00\x28\x05\x81"
#define MAC "\xf4\x52\x14\x28\x05\x81"
#define LONG_ID "\xff\0\0\0\0\0\x02\0\0\x02\xc9\0" GUID

static uint64_t started_at;

static inline int dhcp_set_up(void **state)
{
	(void)state;
	net = fake_net_create(1);
	dhcp_peer_start(net);
	host_pose_as(PLATFORM_BIOS);
	return 0;
}

static inline void start_afresh(void)
{
	assert_int_equal(net_tear_down(NULL), 0);
	dhcp_set_up(NULL);
}

static inline int run_dhcp(uint64_t limit_ms)
{
	started_at = host_clock_peek();
	return dhcp_run(&net->device, deadline_in_ms(limit_ms));
}

static inline void assert_expands(const char *text, const char *expected)
{
	char *expanded;

	assert_ok(settings_expand(text, &expanded));
	assert_string_equal(expanded, expected);
	mem_free(expanded);
}

#define assert_option(heard, code, literal)                                     \
	do {                                                                    \
		struct span option = dhcp_heard_option(heard, code);            \
		assert_int_equal(option.len, sizeof(literal) - 1);              \
		assert_memory_equal(option.data, literal, sizeof(literal) - 1); \
	} while (0)

static inline const struct dhcp_heard *last_heard(void)
{
	return &dhcp_peer.heard[MIN(dhcp_peer.count, ARRAY_SIZE(dhcp_peer.heard)) - 1];
}

static inline void assert_boots(ipv4_t server, const char *file)
{
	struct dhcp_boot boot;

	dhcp_boot_target(&net->device, &boot);
	assert_int_equal(boot.filename.len, strlen(file));
	assert_true(span_equals(boot.filename, file));
	assert_int_equal(boot.next_server, server);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, dhcp_set_up, net_tear_down)
