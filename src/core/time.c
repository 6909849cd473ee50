#include <ipxe/platform.h>
#include "scheduler.h"

static struct list timers = LIST_INIT(timers); /* the soonest first */

uint64_t time_now_us(void)
{
	return platform_time_us();
}

void delay_us(uint64_t us)
{
	uint64_t start = time_now_us();

	while (!deadline_passed(start + us + 1))
		platform_idle(start, start + us + 1);
}

void timer_stop(struct timer *timer)
{
	if (timer->running)
		list_remove(&timer->link);
	timer->running = false;
}

void timer_start_at(struct timer *timer, deadline_t deadline)
{
	struct list *place = &timers;

	timer_stop(timer);
	list_for_each(struct timer, other, &timers, link) {
		if (other->deadline > deadline) {
			place = &other->link;
			break;
		}
	}
	list_append(place, &timer->link);
	timer->deadline = deadline;
	timer->running = true;
}

deadline_t timers_next_deadline(void)
{
	const struct timer *first = list_first(&timers, struct timer, link);

	return first ? first->deadline : DEADLINE_NEVER;
}

bool timers_run(void)
{
	uint64_t now = time_now_us();
	bool ran = false;

	/* Strictly before now, so that a timer which restarts itself at once waits for the next
	 * pass. */
	for (; timers_next_deadline() < now; ran = true) {
		struct timer *timer = container_of(timers.next, struct timer, link);

		timer_stop(timer);
		timer->expired(timer);
	}
	return ran;
}
