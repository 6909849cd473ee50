/* Commands that open ports, get addresses and boot. */
#include <ipxe/netdev.h>
#include "../shell.h"

#define LINK_POLL_MS 10

SETTING(boot_port_setting, "boot-port", SETTING_STRING, "port of each card that may boot",
	.choices = "any|1|2");

int call_devices(const struct call *call, struct devices *devices)
{
	cards_resume();
	devices->count = 0;
	list_for_each(struct netdev, device, &netdevs, link)
		if (!call->count && devices->count++ < ARRAY_SIZE(devices->at))
			devices->at[devices->count - 1] = device;
	if (MAX(call->count, devices->count) > ARRAY_SIZE(devices->at))
		return error_set(-E2BIG, "too many ports. Name at most %zu.",
				 ARRAY_SIZE(devices->at));
	for (unsigned int i = 0; i < call->count; i++) {
		devices->at[devices->count++] = netdev_find(call->operands[i]);
		if (!devices->at[i])
			return -ENODEV;
	}
	return devices->count ? 0
			      : error_set(-ENODEV, "there is no %s port. Try diagnose.",
					  link_type_names().text);
}

/* As call_devices, but "all" leaves out what the boot-port and link-order settings rule out. */
static int boot_devices(const struct call *call, struct devices *devices)
{
	unsigned int port = setting_choice(NULL, &boot_port_setting);
	bool has_such_a_port = false;
	size_t kept = 0;
	int rc = call_devices(call, devices);

	if (rc || call->count)
		return rc;
	for (size_t i = 0; i < devices->count; i++) {
		if (port && devices->at[i]->port != port)
			continue;
		has_such_a_port = true;
		if (!link_order_excludes(devices->at[i]))
			devices->at[kept++] = devices->at[i];
	}
	devices->count = kept;
	if (!has_such_a_port)
		return error_set(-ENODEV, "boot-port is %u, but no card has such a port.", port);
	return kept ? 0 : error_set(-ENODEV, "link-order rules out every port that could boot.");
}

static int dhcp(const struct call *call)
{
	const char *method = call_option(call, 'c');
	struct devices devices;
	struct netdev *winner = NULL;
	int rc;

	if (method && strcmp(method, "dhcp") != 0)
		return error_set(-EOPNOTSUPP, "the only configurator is dhcp, not \"%.100s\".",
				 method);
	rc = boot_devices(call, &devices)
		     ?: autoboot_configure(devices.at, devices.count,
					   call_deadline(call, DEADLINE_BY_SETTINGS), &winner);
	/* Servers take net0 for the boot port. A script that names ports relies on their names. */
	if (!rc && !call->count)
		netdev_make_first(winner);
	return rc;
}
COMMAND(dhcp, "dhcp ifconf", "timeout=MS configurator=dhcp", "[PORT...]", 0, ANY_NUMBER,
	"Get an address, on the first port that can.");

/* The last to be opened is netX, which should be of the kind that link-order prefers. */
static void put_preferred_last(struct devices *devices)
{
	for (size_t i = 1; i < devices->count; i++) {
		struct netdev *device = devices->at[i];
		size_t place = i;

		for (; place && link_order_prefers(devices->at[place - 1], device); place--)
			devices->at[place] = devices->at[place - 1];
		devices->at[place] = device;
	}
}

static bool is_held_back(const struct devices *devices, const struct netdev *device)
{
	for (size_t i = 0; i < devices->count; i++)
		if (link_order_holds_back(devices->at[i], device))
			return true;
	return false;
}

/* As call_devices, but "all" leaves out what link-order rules out, or what would only stall it. */
static int devices_to_open(const struct call *call, struct devices *devices)
{
	struct devices all;
	int rc = call_devices(call, &all);

	if (rc)
		return rc;
	devices->count = 0;
	for (size_t i = 0; i < all.count; i++) {
		struct netdev *device = all.at[i];

		if (call->count || !(link_order_excludes(device) ||
				     (device->opens_slowly && is_held_back(&all, device))))
			devices->at[devices->count++] = device;
	}
	return devices->count ? 0 : error_set(-ENODEV, "link-order rules out every port.");
}

/* Succeeds if any of them opens: a second port that is unusable must not end a script. */
static int open_any(struct devices *devices)
{
	bool any = false;
	int rc = 0;

	put_preferred_last(devices);
	for (size_t i = 0; i < devices->count; i++) {
		if (rc)
			level_report(rc);
		rc = netdev_open(devices->at[i]);
		any |= !rc;
	}
	if (rc && any)
		level_report(rc);
	return any ? 0 : rc;
}

static int ifopen(const struct call *call)
{
	struct devices devices;

	return devices_to_open(call, &devices) ?: open_any(&devices);
}
COMMAND(ifopen, "ifopen", "", "[PORT...]", 0, ANY_NUMBER, "Open ports, or all of them.");

static int ifclose(const struct call *call)
{
	struct devices devices;
	int rc = call_devices(call, &devices);

	for (size_t i = 0; !rc && i < devices.count; i++)
		netdev_close(devices.at[i]);
	return rc;
}
COMMAND(ifclose, "ifclose", "", "[PORT...]", 0, ANY_NUMBER, "Close ports, or all of them.");

static bool any_has_reached(const struct devices *devices, enum link_stage stage)
{
	for (size_t i = 0; i < devices->count; i++) {
		struct netdev *device = devices->at[i];

		if (device->is_open && !is_held_back(devices, device) &&
		    (stage == LINK_UP ? device->link_up : device->ops->stage(device) >= stage))
			return true;
	}
	return false;
}

static int iflinkwait(const struct call *call)
{
	deadline_t deadline = call_deadline(call, autoboot_default_deadline());
	struct devices devices;
	int rc = devices_to_open(call, &devices) ?: open_any(&devices);
	deadline_t cable_deadline = call_number(call, 't', 0) ? DEADLINE_NEVER : 0;

	for (size_t i = 0; !rc && i < devices.count; i++) {
		deadline_t of_port = autoboot_cable_deadline(devices.at[i]);

		cable_deadline = MAX(cable_deadline, of_port);
	}
	while (!rc && !deadline_passed(deadline)) {
		if (any_has_reached(&devices, LINK_UP))
			return 0;
		if (deadline_passed(cable_deadline) && !any_has_reached(&devices, LINK_TRAINING))
			deadline = cable_deadline;
		rc = task_sleep_ms(LINK_POLL_MS);
	}
	if (rc)
		return rc;
	for (size_t i = 0; i < devices.count; i++) {
		if (rc)
			level_report(rc);
		rc = netdev_wait_link(devices.at[i], deadline); /* for its sentence */
		if (!rc)
			break;
	}
	return rc;
}
COMMAND(iflinkwait, "iflinkwait", "timeout=MS", "[PORT...]", 0, ANY_NUMBER,
	"Wait until a port can carry packets.");

static int boot_automatically(const struct call *call)
{
	struct devices devices;

	return boot_devices(call, &devices) ?: autoboot(devices.at, devices.count);
}
COMMAND(boot_automatically, "autoboot", "", "[PORT...]", 0, ANY_NUMBER,
	"Get an address, and run what DHCP names.");

int shell_autoboot(void)
{
	struct devices devices;
	int rc;

	if (list_is_empty(&netdevs))
		return autoboot(NULL, 0); /* for its verdict */
	rc = boot_devices(&(struct call){ 0 }, &devices);
	if (rc)
		level_report(rc);
	return rc ?: autoboot(devices.at, devices.count);
}
