/* What tasks, pollers, timers and errors know of each other. */
#pragma once

#include <ipxe/task.h>

bool pollers_are_running(void);
bool timers_run(void);
deadline_t timers_next_deadline(void);
/* Says where sentences are stored from now on; NULL is the root task's place. Gives the last. */
struct error *error_switch(struct error *to);
