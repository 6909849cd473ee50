#include "shell/leftovers.h"
#include "shell_fuzz.h"

#define OUTPUT_BUDGET_BYTES (8 * KIB)
#define HEAP_BUDGET_BYTES (32 * KIB)

static size_t output_bytes, heap_limit;
static unsigned int passes_left;

static void end_everything(struct timer *timer)
{
	for (struct level *level = current_level; level; level = level->outer)
		level->leaving = true;
	task_cancel(NULL);
	timer_start_ms(timer, 1);
}

static struct timer budget = { .expired = end_everything };

/* Most inputs that take long are loops, and further rounds show nothing new. */
static bool count_pass(struct poller *poller)
{
	(void)poller;
	if (passes_left && output_bytes < OUTPUT_BUDGET_BYTES && mem_bytes_in_use() < heap_limit)
		passes_left--;
	else
		end_everything(&budget);
	return false;
}

static struct poller pass_counter = { .poll = count_pass };

static void count_output(const char *text, size_t len)
{
	(void)text;
	output_bytes += len;
}

static const struct console_tap output_counter = { count_output };
TABLE_ENTRY(console_taps, output_counter);

void shell_fuzz_limit_passes(unsigned int passes)
{
	passes_left = passes;
	output_bytes = 0;
	heap_limit = mem_bytes_in_use() + HEAP_BUDGET_BYTES;
	poller_add(&pass_counter);
}

void shell_fuzz_begin(unsigned int ms)
{
	host_clock_fake(NULL);
	host_console_capture();
	console_own_keyboard(true);
	timer_start_ms(&budget, ms);
}

int shell_fuzz_end(void)
{
	timer_stop(&budget);
	poller_remove(&pass_counter);
	task_uncancel();
	ASSERT(!current_level);
	forget_what_scripts_left();
	return 0;
}

/* The real ones would end the process; build.mk has the linker put these in their place. */
int __wrap_platform_reboot(void)
{
	return -EPERM;
}

int __wrap_platform_power_off(void)
{
	return -EPERM;
}

int __wrap_platform_boot_disk(unsigned int bios_drive, const char *loader __attribute__((unused)))
{
	(void)bios_drive;
	return -EPERM;
}
