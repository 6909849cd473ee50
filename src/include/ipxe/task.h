/*
 * Cooperative tasks over pollers. Tasks may wait, and pollers run only while they do.
 * A poller never waits. The code that the platform started is the root task.
 */
#pragma once

#include <ipxe/error.h>
#include <ipxe/time.h>

struct poller {
	bool (*poll)(struct poller *poller); /* true if it found work */
	struct list link;
};

/* A poller may add or remove any poller, itself included. */
void poller_add(struct poller *poller);
void poller_remove(struct poller *poller);
/* One pass over due timers and all pollers, for callers that cannot wait. Does not nest. */
bool pollers_run(void);

/* Zeroed memory is an event. A signal wakes those who wait now, and is not kept for later ones. */
struct event {
	unsigned int signals;
};

static inline void event_signal(struct event *event)
{
	event->signals++;
}

/*
 * Each returns -ECANCELED once the task is cancelled, and runs the pollers at least once otherwise.
 * task_wait gives 0 or -ETIMEDOUT, and stores no sentence; `event` may be NULL. The others give 0.
 */
int task_wait(struct event *event, deadline_t deadline);
int task_sleep_ms(uint64_t ms);
int task_yield(void);

/*
 * For the polls of a program on top of us: the pollers, and then a turn for each task that is due,
 * such as a card's reset. Never idles.
 */
void tasks_run(void);

struct task;

/* The task first runs when its creator waits. `finished`, unless NULL, is signalled at its end. */
int task_start(struct task **task, int (*run)(void *argument), void *argument,
	       struct event *finished);
bool task_is_finished(const struct task *task);
/* Waits for the end, even if cancelled, and frees the task. Gives its code and its sentence. */
int task_join(struct task *task);

/* Makes every wait of the task, and of those that it started, fail. NULL is the root task. */
void task_cancel(struct task *task);
bool task_is_cancelled(void);
/*
 * Lets the running task wait again, whoever was cancelled: for a prompt after Ctrl-C, or for a
 * short clean-up. Returns what task_is_cancelled() said, to give to task_recancel afterwards.
 */
bool task_uncancel(void);
void task_recancel(bool was_cancelled);
