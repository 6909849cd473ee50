/* Between two unit tests of the shell, or two inputs of a fuzzer. */
#pragma once

#include "core/settings/internal.h"
#include "shell/shell.h"

static inline void forget_what_scripts_left(void)
{
	shutdown_prepare(SHUTDOWN_EXIT);
	images_remove_all();
	list_for_each_safe(struct stored_setting, stored, &stored_settings, link)
		setting_store(stored->scope, &(struct setting){ .name = stored->name },
			      span_of(NULL, 0));
}
