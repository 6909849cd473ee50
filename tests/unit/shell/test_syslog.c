#include "net/fake_net.h"
#include "session.h"

#define LINES 1000

static unsigned int lost, received;

static void log_server(struct fake_net *net, const struct wire_packet *packet)
{
	struct span text = packet->udp_body, head;
	uint64_t number;

	(void)net;
	assert_true(span_take_until(&text, ':', &head) && span_take_prefix(&text, " "));

	bool is_notice = span_take_prefix(&text, "(");

	assert_true(span_take_number(&text, 10, &number));
	if (is_notice)
		lost += number;
	else
		assert_int_equal(number, lost + received++);
}

static void the_server_learns_how_many_lines_it_missed(void **state)
{
	struct fake_net *net = fake_net_create_configured();

	(void)state;
	net->on_packet = log_server;
	for (unsigned int i = 0; i < LINES; i++)
		console_printf("%u is a line from before there was a server\n", i);
	assert_int_equal(settings_set("syslog", "192.0.2.1"), 0);
	shutdown_prepare(SHUTDOWN_HAND_OVER);
	task_sleep_ms(1);
	fake_net_destroy(net);
	assert_true(lost && received);
	assert_int_equal(lost + received, LINES);
}

int main(void)
{
	const struct CMUnitTest tests[] = { SESSION_TEST(
		the_server_learns_how_many_lines_it_missed) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
