/*
 * Starts the cards, at first and again: Ctrl-B may cut their start short, and a program that gives
 * control back has stopped them. A port's scope, with its settings, exists only while its card
 * runs.
 */
#include <ipxe/autoboot.h>
#include <ipxe/device.h>
#include <ipxe/netdev.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>

static bool were_stopped;

static void notice_last_port(struct netdev *device, enum netdev_change change)
{
	if (change == NETDEV_REMOVED && netdevs.next == &device->link &&
	    netdevs.prev == &device->link)
		were_stopped = true;
}

static const struct netdev_watcher last_port_watcher = { notice_last_port };
TABLE_ENTRY(netdev_watchers, last_port_watcher);

static bool ports_are_missing(void)
{
	return were_stopped || list_is_empty(&netdevs);
}

void cards_start(void)
{
	bool ports_are_new = ports_are_missing();
	struct span entries;

	device_start_all();
	if (!ports_are_new)
		return;
	were_stopped = task_is_cancelled();
	if (!were_stopped && !stamp_open(platform.stamp, &entries))
		stamp_apply_settings(entries, true);
}

void cards_begin(void)
{
	were_stopped = true; /* a UEFI driver may have started them, but not for the shell */
	cards_start();
}

void cards_resume(void)
{
	if (ports_are_missing())
		cards_start();
}

/* Not for every command: exit and sanboot need not wait for a card. */
void cards_resume_for(struct span reference)
{
	if (were_stopped && netdev_is_named_by(reference))
		cards_start();
}

int cards_explain_absence(void)
{
	return error_set(-ENODEV, "No %s card that ibboot can drive is running.",
			 link_type_names().text);
}
