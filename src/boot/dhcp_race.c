#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/dhcp.h>
#include <ipxe/memory.h>
#include "dhcp_race.h"

#define DEFAULT_TIMEOUT_S 90
#define SPARE_PORT_CABLE_MS 15000
#define QUIET_MS 3000 /* most boots are past DHCP by then, and need no commentary */
#define REPORT_MS 1000
#define TURN_POLL_MS 20
#define STAGE_TOLD_TURN UINT8_MAX

SETTING(boot_timeout_setting, "boot-timeout", SETTING_INT32,
	"seconds to wait for a link and a lease; 0 for no end");

deadline_t autoboot_default_deadline(void)
{
	int64_t seconds = setting_number(NULL, &boot_timeout_setting, DEFAULT_TIMEOUT_S);

	return seconds > 0 ? deadline_in_ms(seconds * 1000) : DEADLINE_NEVER;
}

/*
 * The long wait is for a fabric that is powered on together with the node. Once another port has an
 * address the fabric is up, and a script that tries each port in turn should not be held up.
 */
deadline_t autoboot_cable_deadline(const struct netdev *device)
{
	struct setting_value asked;

	if (device->ipv4.address || setting_fetch(NULL, &boot_timeout_setting, &asked))
		return DEADLINE_NEVER;
	list_for_each(struct netdev, other, &netdevs, link)
		if (other->ipv4.address)
			return deadline_in_ms(SPARE_PORT_CABLE_MS);
	return DEADLINE_NEVER;
}

int race_create(struct netdev *const *devices, size_t count, struct race **race)
{
	struct netdev *device = list_first(&netdevs, struct netdev, link);
	size_t wanted = count;

	if (!count)
		list_for_each(struct netdev, each, &netdevs, link)
			wanted++;
	if (!wanted)
		return cards_explain_absence();
	*race = mem_alloc(sizeof(**race) + wanted * sizeof((*race)->racers[0]));
	if (!*race)
		return -ENOMEM;
	for (size_t i = 0; i < wanted; i++) {
		struct racer *racer = &(*race)->racers[(*race)->count++];

		racer->race = *race;
		racer->device = count ? devices[i] : device;
		racer->id = netdev_id_of(racer->device);
		racer->was_open = racer->device->is_open;
		device = list_next(&netdevs, racer->device, link);
	}
	return 0;
}

void race_find_ports(struct race *race)
{
	for (struct racer *racer = race->racers; racer < race->racers + race->count; racer++) {
		racer->device = netdev_in_place_of(racer->id);
		if (racer->device)
			racer->id = netdev_id_of(racer->device);
		else
			racer->out = true;
	}
}

void race_destroy(struct race *race, const struct netdev *keep)
{
	bool was_cancelled = task_uncancel();

	for (size_t i = 0; i < race->count; i++)
		if (race->racers[i].device && !race->racers[i].was_open &&
		    race->racers[i].device != keep)
			netdev_close(race->racers[i].device);
	task_recancel(was_cancelled);
	mem_free(race);
}

static int await_cable(const struct racer *racer)
{
	struct netdev *device = racer->device;
	int rc = racer->cable_deadline == DEADLINE_NEVER
			 ? 0
			 : netdev_wait_link(device, racer->cable_deadline);

	return device->is_open && device->ops->stage(device) >= LINK_TRAINING ? 0 : rc;
}

/* A port that is still trying, and has to fail before `racer` may ask for a lease; or NULL. */
static const struct netdev *who_comes_first(const struct racer *racer)
{
	const struct race *race = racer->race;

	for (const struct racer *other = race->racers; other < race->racers + race->count; other++)
		if (other->task && !task_is_finished(other->task) &&
		    (other->device->is_open ? link_order_holds_back(other->device, racer->device)
					    : link_order_prefers(other->device, racer->device)))
			return other->device;
	return NULL;
}

/* Meanwhile its link trains, and its switch gets ready. */
static int await_turn(struct racer *racer, deadline_t *deadline)
{
	struct netdev *device = racer->device;

	if (!who_comes_first(racer))
		return netdev_open(device);

	int rc = device->opens_slowly ? 0 : netdev_open(device);

	racer->waits_its_turn = true;
	while (!rc && who_comes_first(racer))
		rc = task_sleep_ms(TURN_POLL_MS);
	racer->waits_its_turn = false;
	if (rc || racer->race->winner)
		return rc ?: -ECANCELED;
	if (!device->is_open) {
		rc = netdev_wait_link(device, deadline_in_ms(SPARE_PORT_CABLE_MS));
		if (rc == -ECANCELED || !device->is_open)
			return rc;
	}
	/* A spare port with no cable must not double the wait for a verdict. */
	if (*deadline != DEADLINE_NEVER && device->ops->stage(device) >= LINK_TRAINING)
		*deadline += time_now_us() - racer->race->began_at;
	return 0;
}

static int run_racer(void *argument)
{
	struct racer *racer = argument;
	deadline_t deadline = racer->race->deadline;
	int rc = await_turn(racer, &deadline) ?: await_cable(racer)
					 ?: dhcp_run(racer->device, deadline);

	if (!rc && !racer->race->winner)
		racer->race->winner = racer;
	return rc;
}

/* Someone at the console should learn what is missing now, not when the time is up. */
static void tell_what_is_awaited(struct racer *racer)
{
	struct netdev *device = racer->device;
	unsigned int stage = device->ops->stage(device);
	const struct netdev *first =
		racer->waits_its_turn && stage == LINK_UP ? who_comes_first(racer) : NULL;

	if (stage == LINK_TRAINING) /* a bad cable goes back and forth */
		stage = LINK_NO_CABLE;
	if (first)
		stage = STAGE_TOLD_TURN;
	if (stage == racer->stage_told || !device->is_open)
		return;
	racer->stage_told = stage;
	if (first)
		console_printf("%s: the link is up, but %s comes first (see link-order).\n",
			       device->name,
			       first->type == device->type ? first->name : first->type->name);
	else if (stage == LINK_UP)
		console_printf("%s: the link is up. Waiting for a DHCP answer.\n", device->name);
	else
		console_printf("%s Still waiting.\n",
			       error_text(device->ops->explain_link(device)));
}

static int await_finish(struct race *race)
{
	deadline_t next_report = deadline_in_ms(QUIET_MS);
	bool report = false;

	while (!race->winner) {
		bool any_running = false;

		for (size_t i = 0; i < race->count; i++) {
			struct racer *racer = &race->racers[i];

			if (!racer->task || task_is_finished(racer->task))
				continue;
			any_running = true;
			if (report)
				tell_what_is_awaited(racer);
		}
		if (!any_running)
			break;

		int rc = task_wait(&race->finish, next_report);

		if (rc == -ECANCELED)
			return rc;
		report = rc;
		if (report)
			next_report = deadline_in_ms(REPORT_MS);
	}
	return 0;
}

/* Of the port that came furthest, since the others are probably not meant to be used. */
static int best_failure(const struct race *race)
{
	const struct racer *best = race->racers;
	int best_stage = -1;

	for (const struct racer *racer = best; racer < race->racers + race->count; racer++) {
		int stage = racer->out ? -1 : (int)racer->device->ops->stage(racer->device);

		if (stage > best_stage) {
			best = racer;
			best_stage = stage;
		}
	}
	return error_restore(&best->failure);
}

int race_run(struct race *race, deadline_t deadline)
{
	bool is_asked_for = deadline != DEADLINE_BY_SETTINGS;

	race->deadline = is_asked_for ? deadline : autoboot_default_deadline();
	race->began_at = time_now_us();
	race->winner = NULL;
	for (size_t i = 0; i < race->count; i++) {
		struct racer *racer = &race->racers[i];

		if (racer->out)
			continue;
		racer->cable_deadline =
			is_asked_for ? DEADLINE_NEVER : autoboot_cable_deadline(racer->device);
		error_save(&racer->failure,
			   task_start(&racer->task, run_racer, racer, &race->finish));
	}

	int rc = await_finish(race);

	for (size_t i = 0; i < race->count; i++)
		if (race->racers[i].task)
			task_cancel(race->racers[i].task);
	for (size_t i = 0; i < race->count; i++) {
		struct racer *racer = &race->racers[i];

		if (!racer->task)
			continue;
		error_save(&racer->failure, task_join(racer->task));
		racer->task = NULL;
		racer->had_cable = racer->device->ops->stage(racer->device) >= LINK_TRAINING;
		/* A second lease, won in the same instant, would make the routes ambiguous. */
		if (!racer->failure.rc && racer != race->winner && !racer->was_open)
			netdev_close(racer->device);
	}
	return rc || race->winner ? rc : best_failure(race);
}

int autoboot_configure(struct netdev *const *devices, size_t count, deadline_t deadline,
		       struct netdev **winner)
{
	struct race *race = NULL;
	struct error outcome;
	int rc = race_create(devices, count, &race);

	if (!race)
		return rc;
	error_save(&outcome, race_run(race, deadline));
	*winner = race->winner && !outcome.rc ? race->winner->device : NULL;
	race_destroy(race, *winner);
	return error_restore(&outcome);
}
