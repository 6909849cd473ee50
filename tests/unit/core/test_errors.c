#include <ipxe/task.h>
#include "platform/host/host.h"
#include "unit.h"

static void a_timeout_does_not_take_an_earlier_sentence(void **state)
{
	(void)state;
	error_store(-ETIMEDOUT, "The name server did not answer.");
	assert_int_equal(task_sleep_ms(1), 0);
	assert_contains(error_text(-ETIMEDOUT), "name server");
	assert_string_equal(error_text(task_wait(NULL, deadline_in_ms(1))), "No answer in time.");
}

static void a_plain_code_leaves_the_sentence_of_another(void **state)
{
	(void)state;
	error_store(-EIO, "The card broke.");
	assert_string_equal(error_text(error_plain(-EINVAL)), "Invalid value.");
	assert_string_equal(error_text(-EIO), "The card broke.");
	assert_string_equal(error_text(error_plain(-EIO)), "The device reported an error.");
}

static void a_sentence_that_is_cut_shows_it(void **state)
{
	const char *text = error_text(error_set(-EIO, "%600s", "x"));

	(void)state;
	assert_string_equal(text + strlen(text) - 4, " ...");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_timeout_does_not_take_an_earlier_sentence),
		cmocka_unit_test(a_plain_code_leaves_the_sentence_of_another),
		cmocka_unit_test(a_sentence_that_is_cut_shows_it),
	};

	host_clock_fake(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
