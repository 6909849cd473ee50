/* What ibboot does between the platform's entry and its return. */
#include <ipxe/device.h>
#include <ipxe/link.h>
#include <ipxe/platform.h>
#include <ipxe/random.h>
#include <ipxe/stamp.h>
#include <ipxe/trust.h>
#include <ipxe/version.h>
#include "shell.h"

#define RETRY_PAUSE_MS 10000 /* also time to read the verdict */

enum failure_action {
	FAILURE_EXIT,
	FAILURE_SHELL,
	FAILURE_RETRY,
	FAILURE_REBOOT
};
SETTING(on_failure_setting, "on-boot-failure", SETTING_STRING, "what to do when nothing boots",
	.choices = "exit|shell|retry|reboot");

/* A script on the stick is easier to change than a stamped one, so it wins. */
static int boot(struct span entries)
{
	struct span script = platform.startup_script, words = script;
	const char *name = platform.startup_script_name ?: "start-up script";
	struct image *image;
	int rc;

	span_take_prefix(&words, BYTE_ORDER_MARK);

	bool is_stamped = !span_trim(words).len; /* the stick comes with a blank one */

	if (!is_stamped && trust_is_stamped()) {
		console_printf("%s is not verified, so require-signatures leaves it out.\n", name);
		is_stamped = true;
	}
	if (is_stamped) {
		name = "stamped script";
		if (!stamp_take(&entries, STAMP_SCRIPT, &script))
			return shell_autoboot();
	}
	rc = image_from_bytes(name, script, &image);
	if (!rc) {
		image->trusted = is_stamped;
		rc = image_run(image, true);
	}
	if (rc)
		level_report(rc);
	return rc;
}

static int boot_until_done(struct span entries)
{
	for (;;) {
		int rc = task_is_cancelled() ? -ECANCELED : boot(entries);
		enum failure_action action = setting_choice(NULL, &on_failure_setting);

		if (!rc || rc == -ESHUTDOWN || action == FAILURE_EXIT || task_is_cancelled())
			return rc;
		if (action == FAILURE_SHELL)
			return shell_request();
		console_printf("%s in about %u s.\n",
			       action == FAILURE_RETRY ? "Trying again" : "Rebooting",
			       RETRY_PAUSE_MS / 1000);
		if (task_sleep_ms(random_jitter(RETRY_PAUSE_MS)))
			return -ECANCELED;
		if (action == FAILURE_REBOOT) {
			shutdown_prepare(SHUTDOWN_HAND_OVER);
			level_report(platform_reboot());
		}
		/* What the failed attempt loaded would end up in the next one's initrd. */
		images_remove_all();
		cards_start();
	}
}

int ibboot_main(void)
{
	struct span entries;
	int rc;

	console_own_keyboard(true);
	console_printf("\nibboot " IBBOOT_VERSION
		       " (%s), %s network boot. Press Ctrl-B for the shell.\n",
		       ibboot_commit, link_type_names().text);
	rc = stamp_open(platform.stamp, &entries);
	if (rc)
		console_printf("%s Going on without it; stamp the image again.\n", error_text(rc));
	stamp_apply_settings(entries, false);
	cards_begin();

	rc = boot_until_done(entries);
	if (shell_is_requested())
		rc = shell_prompt();

	task_uncancel();
	shutdown_prepare(SHUTDOWN_EXIT);
	images_remove_all();
	if (!shutdown_keeps_cards)
		device_remove_all();
	console_own_keyboard(false);
	return rc;
}
