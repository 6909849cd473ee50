#include "scheduler.h"

static struct list pollers = LIST_INIT(pollers);
static struct list *upcoming; /* the next to run in this pass; NULL between passes */

void poller_add(struct poller *poller)
{
	poller_remove(poller);
	list_append(&pollers, &poller->link);
}

void poller_remove(struct poller *poller)
{
	if (!poller->link.next)
		return;
	if (upcoming == &poller->link)
		upcoming = upcoming->next;
	list_remove(&poller->link);
}

bool pollers_are_running(void)
{
	return upcoming;
}

bool pollers_run(void)
{
	static struct error discarded;

	if (pollers_are_running())
		return false;
	upcoming = pollers.next;

	struct error *of_task = error_switch(&discarded);
	bool busy = timers_run();

	while (upcoming != &pollers) {
		struct poller *poller = container_of(upcoming, struct poller, link);

		upcoming = upcoming->next;
		busy |= poller->poll(poller);
	}
	error_switch(of_task);
	upcoming = NULL;
	return busy;
}
