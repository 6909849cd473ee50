#include "core/settings/internal.h"
#include "shell_fuzz.h"

static void end_everything(struct timer *timer)
{
	for (struct level *level = current_level; level; level = level->outer)
		level->leaving = true;
	task_cancel(NULL);
	timer_start_ms(timer, 1);
}

static struct timer budget = { .expired = end_everything };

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
	task_uncancel();
	ASSERT(!current_level);
	list_for_each_safe(struct image, image, &images, link)
		image_remove(image);
	list_for_each_safe(struct stored_setting, stored, &stored_settings, link)
		setting_store(stored->scope, &(struct setting){ .name = stored->name },
			      span_of(NULL, 0));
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

int __wrap_platform_boot_disk(unsigned int bios_drive)
{
	(void)bios_drive;
	return -EPERM;
}
