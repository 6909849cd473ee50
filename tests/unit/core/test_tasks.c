#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/task.h>
#include "platform/host/host.h"
#include "unit.h"

static struct event event;

static int sleep_then_fail(void *argument)
{
	int rc = task_sleep_ms((uintptr_t)argument);

	return rc ? rc : error_set(-EIO, "Slept %lu ms.", (uintptr_t)argument);
}

static void tasks_sleep_side_by_side_and_keep_their_own_errors(void **state)
{
	uint64_t start = time_now_us();
	struct task *slow, *quick;

	(void)state;
	assert_int_equal(task_start(&slow, sleep_then_fail, (void *)300, NULL), 0);
	assert_int_equal(task_start(&quick, sleep_then_fail, (void *)200, &event), 0);
	assert_int_equal(task_wait(&event, deadline_in_ms(1000)), 0);
	assert_true(task_is_finished(quick));
	assert_false(task_is_finished(slow));
	assert_fails(task_join(slow), -EIO, "Slept 300 ms.");
	assert_fails(task_join(quick), -EIO, "Slept 200 ms.");
	assert_in_range(time_now_us() - start, 300000, 301000);
	assert_int_equal(mem_bytes_in_use(), 0);
}

static bool signal_always(struct poller *poller)
{
	(void)poller;
	error_store(-EIO, "A poller's trouble.");
	event_signal(&event);
	return true;
}

static void endless_signals_cannot_outlast_a_deadline(void **state)
{
	struct poller poller = { .poll = signal_always };
	deadline_t deadline = deadline_in_ms(5);

	(void)state;
	error_store(-EIO, "The task's trouble.");
	poller_add(&poller);
	while (!task_wait(&event, deadline))
		assert_true(host_clock_peek() < deadline + 100);
	poller_remove(&poller);
	assert_string_equal(error_text(-EIO), "The task's trouble.");
}

static struct poller pollers[3];
static unsigned int polls;

static bool remove_all(struct poller *poller)
{
	(void)poller;
	polls++;
	for (size_t i = 0; i < ARRAY_SIZE(pollers); i++)
		poller_remove(&pollers[i]);
	return pollers_run();
}

static void a_poller_may_remove_itself_and_the_next(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pollers); i++) {
		pollers[i].poll = remove_all;
		poller_add(&pollers[i]);
	}
	assert_false(pollers_run());
	assert_int_equal(polls, 1);
}

static struct timer timers[3];
static char fired[4];

static void note_timer(struct timer *timer)
{
	fired[strlen(fired)] = 'a' + (timer - timers);
}

static void timers_fire_in_order_unless_stopped(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++) {
		timers[i].expired = note_timer;
		timer_start_ms(&timers[i], 30 - 10 * i);
	}
	timer_stop(&timers[1]);
	task_sleep_ms(50);
	assert_string_equal(fired, "ca");
}

static void control_c_cancels_a_task_and_those_it_started(void **state)
{
	struct task *child;

	(void)state;
	assert_int_equal(task_start(&child, sleep_then_fail, (void *)100000, NULL), 0);
	host_console_type("\x03");
	assert_int_equal(task_join(child), -ECANCELED);
	assert_int_equal(task_yield(), -ECANCELED);
	assert_false(console_shell_requested());
	assert_true(task_uncancel());
	assert_int_equal(task_yield(), 0);

	host_console_type("\x02");
	assert_int_equal(task_sleep_ms(1000), -ECANCELED);
	assert_true(console_shell_requested());
	task_uncancel();
}

static void terminal_sequences_become_keys(void **state)
{
	static const int keys[] = { 'a',	 '\r',		'\r',	   '\b',
				    KEY_UP,	 KEY_DELETE,	KEY_END,   KEY_RIGHT,
				    KEY_F1 + 11, KEY_CTRL('b'), KEY_ESCAPE };

	(void)state;
	host_console_type("a\r\n\n\x7f\x1b[A\x1b[3~\x1bOF\x1b[1;5C\x1b[24~\x1b[99~\x02\x1b");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		assert_int_equal(console_read_key(deadline_in_ms(500)), keys[i]);
	assert_int_equal(console_read_key(deadline_in_ms(500)), -ETIMEDOUT);
}

static void a_status_line_gives_way_to_output(void **state)
{
	(void)state;
	host_console_capture();
	console_status("100");
	console_status("9");
	console_printf("done");
	console_status("hidden");
	assert_string_equal(host_console_text(), "\r100\r9  \r   \rdone");
}

static void a_long_prefix_leaves_room_for_the_cause(void **state)
{
	(void)state;
	error_store(-ENOENT, "No such file.");
	assert_fails(error_prefix(-ENOENT, "%01000d", 0), -ENOENT, "0...: No such file.");
	for (int nesting = 0; nesting < 20; nesting++)
		assert_fails(error_prefix(-ENOENT, "%0100d", nesting), -ENOENT, ": No such file.");
	assert_string_equal(error_text(-ECANCELED), "Cancelled.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tasks_sleep_side_by_side_and_keep_their_own_errors),
		cmocka_unit_test(endless_signals_cannot_outlast_a_deadline),
		cmocka_unit_test(a_poller_may_remove_itself_and_the_next),
		cmocka_unit_test(timers_fire_in_order_unless_stopped),
		cmocka_unit_test(control_c_cancels_a_task_and_those_it_started),
		cmocka_unit_test(terminal_sequences_become_keys),
		cmocka_unit_test(a_status_line_gives_way_to_output),
		cmocka_unit_test(a_long_prefix_leaves_room_for_the_cause),
	};

	host_clock_fake(NULL);
	host_console_capture();
	console_own_keyboard(true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
