/* The turns of the ports that a UEFI driver runs. No server answers, so each port gets its turn. */
#include <ipxe/autoboot.h>
#include <ipxe/platform.h>

#include "net/fake_ethernet.h"
#include "platform/host/host.h"
#include "shell/leftovers.h"
#include "unit.h"

#define TURN_S 20

enum {
	SPARE,
	LOADER,
	INFINIBAND,
	PORTS
};

static struct fake_ethernet *ports[PORTS];
static uint64_t began_at, opened_at[PORTS], asked_at[PORTS];

static void watch_ports(uint64_t now_us)
{
	for (size_t i = 0; i < PORTS; i++) {
		if (ports[i]->port.netdev->is_open) {
			opened_at[i] = opened_at[i] ?: now_us;
			ethernet_set_carrier(&ports[i]->port, true, 0);
		}
		if (ports[i]->sent)
			asked_at[i] = asked_at[i] ?: now_us;
	}
}

static void race(const char *link_order)
{
	struct netdev *winner;

	host_clock_fake(NULL);
	host_console_capture();
	for (size_t i = 0; i < PORTS; i++) {
		ports[i] = fake_ethernet_create(i + 1, true);
		ports[i]->port.netdev->opens_slowly = true;
		opened_at[i] = asked_at[i] = 0;
	}
	ports[INFINIBAND]->port.netdev->is_disguised = true;
	memcpy(platform.loaded_by, ports[LOADER]->port.mac, MAC_BYTES);
	assert_int_equal(settings_set("link-order", link_order), 0);

	host_clock_fake(watch_ports);
	host_clock_advance(60000000); /* a menu was shown first */
	began_at = time_now_us();
	assert_int_equal(autoboot_configure(NULL, 0, deadline_in_ms(TURN_S * 1000UL), &winner),
			 -ETIMEDOUT);
	host_clock_fake(NULL);
	for (size_t i = 0; i < PORTS; i++)
		fake_ethernet_destroy(ports[i]);
	forget_what_scripts_left();
}

static void assert_turn(size_t port, unsigned int turn)
{
	assert_int_equal((opened_at[port] - began_at) / 1000000 / TURN_S, turn);
	assert_int_equal((asked_at[port] - began_at) / 1000000 / TURN_S, turn);
}

static void infiniband_goes_first_and_then_the_port_that_loaded_us(void **state)
{
	(void)state;
	race("infiniband,ethernet");
	assert_turn(INFINIBAND, 0);
	assert_turn(LOADER, 1);
	assert_turn(SPARE, 2);
}

static void the_port_that_loaded_us_leads_if_ethernet_does(void **state)
{
	(void)state;
	race("ethernet,infiniband");
	assert_turn(LOADER, 0);
	assert_turn(SPARE, 1);
	assert_turn(INFINIBAND, 2);
}

static void any_lets_all_ask_at_once(void **state)
{
	(void)state;
	race("any");
	for (size_t i = 0; i < PORTS; i++)
		assert_turn(i, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(infiniband_goes_first_and_then_the_port_that_loaded_us),
		cmocka_unit_test(the_port_that_loaded_us_leads_if_ethernet_does),
		cmocka_unit_test(any_lets_all_ask_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
