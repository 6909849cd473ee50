#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include "scheduler.h"

struct task {
	struct list link; /* a ring through the root task */
	struct context *context;
	struct task *parent;
	int (*run)(void *argument);
	void *argument;
	struct event *finished_event;
	bool finished, cancelled;
	int rc;
	struct error error; /* not of the root task */

	/* What it waits for. */
	const struct task *joining;
	const struct event *event;
	unsigned int signals_seen;
	deadline_t deadline;
	deadline_t deadline_overrun; /* the last one that had passed when a signal woke the task */
};

static struct task root = { .link = LIST_INIT(root.link) };
static struct task *current = &root;

static struct task *task_after(const struct task *task)
{
	return container_of(task->link.next, struct task, link);
}

static bool was_signalled(const struct task *task)
{
	return task->event && task->event->signals != task->signals_seen;
}

static bool can_run(const struct task *task, uint64_t now)
{
	if (task->finished)
		return false;
	if (task->joining)
		return task->joining->finished;
	return task->cancelled || was_signalled(task) || now >= task->deadline;
}

/* Round robin, the running task last. If none can run, lowers *wake to when one will. */
static struct task *pick_task(uint64_t now, deadline_t *wake)
{
	struct task *task = current;

	do {
		task = task_after(task);
		if (can_run(task, now))
			return task;
		if (!task->finished && !task->joining)
			*wake = MIN(*wake, task->deadline);
	} while (task != current);
	return NULL;
}

/* Returns when the running task can run again. */
static void schedule(void)
{
	uint64_t idle_since = time_now_us();
	struct task *previous = current, *next;

	ASSERT(!pollers_are_running());
	do {
		bool busy = pollers_run();
		uint64_t now = time_now_us();
		deadline_t wake = timers_next_deadline();

		next = pick_task(now, &wake);
		if (busy)
			idle_since = now;
		else if (!next)
			platform_idle(idle_since, wake);
	} while (!next);

	current = next;
	error_switch(next == &root ? NULL : &next->error);
	if (next != previous)
		platform_context_switch(previous->context, next->context);
}

static int await(struct event *event, deadline_t deadline)
{
	if (current->cancelled)
		return -ECANCELED;
	current->event = event;
	current->signals_seen = event ? event->signals : 0;
	current->deadline = deadline;
	schedule();

	bool signalled = was_signalled(current);

	current->event = NULL;
	if (current->cancelled)
		return -ECANCELED;
	if (!signalled)
		return -ETIMEDOUT;
	/* Once past the deadline, a stream of signals must not keep a caller's loop going. */
	if (deadline == current->deadline_overrun && deadline_passed(deadline))
		return -ETIMEDOUT;
	if (deadline_passed(deadline))
		current->deadline_overrun = deadline;
	return 0;
}

int task_wait(struct event *event, deadline_t deadline)
{
	int rc = await(event, deadline);

	return rc == -ETIMEDOUT ? error_plain(rc) : rc;
}

static int sleep_until(deadline_t deadline)
{
	return await(NULL, deadline) == -ECANCELED ? -ECANCELED : 0;
}

int task_sleep_ms(uint64_t ms)
{
	return sleep_until(deadline_in_ms(ms));
}

int task_yield(void)
{
	return sleep_until(0);
}

void tasks_run(void)
{
	if (pollers_are_running())
		return;

	bool was_cancelled = task_uncancel();

	task_yield();
	task_recancel(was_cancelled);
}

static void task_main(void)
{
	current->rc = current->run(current->argument);
	current->finished = true;
	if (current->finished_event)
		event_signal(current->finished_event);
	schedule();
}

int task_start(struct task **task, int (*run)(void *argument), void *argument,
	       struct event *finished)
{
	struct task *created = mem_alloc(sizeof(*created));

	if (!created)
		return -ENOMEM;
	created->context = platform_context_create(task_main);
	if (!created->context) {
		mem_free(created);
		return error_set(-ENOMEM, "Out of memory for a task's stack.");
	}
	created->parent = current;
	created->cancelled = current->cancelled;
	created->run = run;
	created->argument = argument;
	created->finished_event = finished;
	list_append(&root.link, &created->link);
	*task = created;
	return 0;
}

bool task_is_finished(const struct task *task)
{
	return task->finished;
}

int task_join(struct task *task)
{
	current->joining = task;
	if (!task->finished)
		schedule();
	current->joining = NULL;

	int rc = task->rc;

	if (rc)
		error_restore(&task->error);
	list_remove(&task->link);
	list_for_each(struct task, other, &root.link, link)
		if (other->parent == task)
			other->parent = task->parent;
	platform_context_destroy(task->context);
	mem_free(task);
	return rc;
}

void task_cancel(struct task *task)
{
	task = task ? task : &root;
	task->cancelled = true;
	list_for_each(struct task, other, &root.link, link)
		if (other->parent == task)
			task_cancel(other);
}

bool task_is_cancelled(void)
{
	return current->cancelled;
}

bool task_uncancel(void)
{
	bool was_cancelled = current->cancelled;

	current->cancelled = false;
	return was_cancelled;
}

void task_recancel(bool was_cancelled)
{
	current->cancelled |= was_cancelled;
}
