/* The life of a card: registration, polling, and recovery from a fatal error. */
#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/netdev.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "manager.h"

#define EVENT_INTERVAL_MS 1
#define RESTARTS_MAX 5
#define RESTART_PAUSE_MS 1000
#define FAREWELL_MS 50
#define FAREWELL_POLL_US 20

struct list ib_devices = LIST_INIT(ib_devices);

static void stop_port(struct ib_port *port)
{
	mad_close(port);
	if (port->manager->port_is_open && port->device->ops->close_port)
		port->device->ops->close_port(port);
	port->manager->port_is_open = false;
	port->attr.state = IB_PORT_DOWN;
}

static void stop_ports(struct ib_device *device)
{
	for_each_port(device)
		if (port->manager)
			stop_port(port);
	device->running = false;
}

void ib_name_in_error(const struct ib_device *device, int rc)
{
	error_prefix(rc, "%s (%s%s%s)", device->parent->name, device->model,
		     *device->firmware_version ? ", firmware " : "", device->firmware_version);
}

void ib_port_lose(struct ib_port *port, int rc)
{
	format(port->loss, sizeof(port->loss), "could not be started: %s", error_text(rc));

	/* Whoever prints it ends the sentence. */
	char *last = port->loss + strlen(port->loss) - 1;

	if (*last == '.')
		*last = 0;
	port->unusable = port->loss;
}

static bool is_lost(const struct ib_port *port)
{
	return port->unusable == port->loss;
}

static int prepare_port(struct ib_port *port)
{
	const struct ib_device_ops *ops = port->device->ops;

	return ops->prepare_port ? ops->prepare_port(port) : 0;
}

static int start_port(struct ib_port *port)
{
	struct ib_device *device = port->device;

	int rc = device->node_guid ? 0 : port_read_node_guid(port);
	if (!rc)
		rc = mad_open(port);
	if (!rc && device->ops->open_port)
		rc = device->ops->open_port(port);
	if (rc)
		return rc;
	port->manager->port_is_open = true;
	port->manager->tables_are_stale = true;
	rc = port_refresh(port);
	port->manager->next_query = 0; /* for the clients to hear of it */
	return rc;
}

/* Takes a step of a port's start. A failure loses the port, and the first is kept in `cause`. */
static void try_step(int (*step)(struct ib_port *port), struct ib_port *port, struct error *cause)
{
	int rc = port->manager && !is_lost(port) ? step(port) : 0;

	if (!rc)
		return;
	if (!cause->rc)
		error_save(cause, rc);
	ib_port_lose(port, rc);
	stop_port(port);
}

/* Every link starts to train now, whichever port is wanted later. */
static int start_ports(struct ib_device *device)
{
	struct error cause = { 0 };
	bool any_is_open = false;

	for_each_port(device) {
		if (port->manager && is_lost(port)) /* a reset gives it another chance */
			port->unusable = NULL;
		try_step(prepare_port, port, &cause);
	}
	for_each_port(device) {
		try_step(start_port, port, &cause);
		any_is_open |= port->ethernet || (port->manager && port->manager->port_is_open);
	}
	/* A lack of memory is no fault of one port. */
	if (cause.rc && (!any_is_open || cause.rc == -ENOMEM)) {
		stop_ports(device);
		return error_restore(&cause);
	}
	for_each_port(device)
		if (is_lost(port))
			console_printf("%s: port %u %s.\n", device->parent->name, port->number,
				       port->loss);
	device->running = true;
	return 0;
}

static bool can_restart(const struct ib_device *device)
{
	return device->ops->restart && device->restarts < RESTARTS_MAX && !device->leaving;
}

/* From the first failure on, this lives as long as the device: no poller may join a task. */
static int keep_restarting(void *argument)
{
	struct ib_device *device = argument;

	while (can_restart(device)) {
		task_uncancel(); /* Ctrl-C is meant for whatever ran when the card failed. */
		if (device->running) {
			task_wait(&device->stopped, DEADLINE_NEVER);
			continue;
		}
		device->restarts++;
		device->failure = NULL;
		if (!device->ops->restart(device) && !device->leaving && !start_ports(device))
			continue;
		ib_device_failed(device, "failed, and a reset did not bring it back");
		task_sleep_ms(RESTART_PAUSE_MS << device->restarts);
	}
	return 0;
}

static void handle_failure(struct ib_device *device)
{
	console_printf("The %s card %s.%s\n", device->model, device->failure,
		       can_restart(device) ? " Resetting it." : "");
	for_each_port(device)
		port_announce(port, IB_CHANGE_FAILED);
	stop_ports(device);
	event_signal(&device->stopped);
	if (!device->recovery && can_restart(device))
		task_start(&device->recovery, keep_restarting, device, NULL);
}

static bool poll_device(struct poller *poller)
{
	struct ib_device *device = container_of(poller, struct ib_device, poller);
	bool busy = false;

	if (!device->running)
		return false;
	if (!device->failure && deadline_passed(device->next_events)) {
		device->next_events = deadline_in_ms(EVENT_INTERVAL_MS);
		device->ops->poll_events(device);
	}
	for_each_port(device) {
		if (port->manager)
			busy |= mad_poll(port);
		if (port->manager && port->manager->port_is_open && !device->failure)
			port_watch(port);
	}
	if (device->failure)
		handle_failure(device);
	return busy;
}

void ib_device_failed(struct ib_device *device, const char *what)
{
	if (!device->failure)
		device->failure = what;
}

static int add_port(struct ib_port *port)
{
	random_mix(&port->attr.gid, sizeof(port->attr.gid));
	table_for_each(ib_clients, client) {
		int rc = client->add(port);
		if (rc)
			return rc;
	}
	return 0;
}

static int add_manager(struct ib_port *port)
{
	port->manager = mem_alloc(sizeof(*port->manager));
	if (!port->manager)
		return -ENOMEM;
	list_init(&port->manager->requests);
	return 0;
}

int ib_port_became_usable(struct ib_port *port)
{
	struct error cause = { 0 };
	int rc = port->manager ? 0 : add_manager(port);

	if (rc) {
		ib_port_lose(port, rc);
		return rc;
	}
	port->unusable = NULL;
	if (port->manager->port_is_open)
		return 0;
	/* A card that is being reset starts all of its ports afterwards. */
	if (port->device->running) {
		try_step(prepare_port, port, &cause);
		try_step(start_port, port, &cause);
	}
	port_announce(port, IB_CHANGE_ADDRESS);
	return 0;
}

int ib_register(struct ib_device *device)
{
	int rc = 0;

	ASSERT(device->limits.ports <= IB_PORTS_MAX);
	list_append(&ib_devices, &device->link);
	device->leaving = false;
	device->poller.poll = poll_device;
	poller_add(&device->poller);
	for_each_port(device) {
		port->device = device;
		port->number = port - device->ports + 1;
		port->attr.state = IB_PORT_DOWN;
		if (!port->unusable && add_manager(port))
			rc = -ENOMEM;
	}
	if (!rc)
		rc = start_ports(device);
	for_each_port(device)
		rc = rc ? rc : add_port(port);
	if (!rc)
		return 0;

	struct error cause;
	error_save(&cause, rc);
	ib_unregister(device);
	return error_restore(&cause);
}

/* Lets the clients' last words, such as leaving a group, reach the wire. */
static void finish_sending(struct ib_port *port)
{
	deadline_t deadline = deadline_in_ms(FAREWELL_MS);

	while (mad_is_sending(port) && !port->device->failure && !deadline_passed(deadline)) {
		delay_us(FAREWELL_POLL_US);
		mad_poll(port);
	}
}

static void remove_clients(struct ib_port *port)
{
	table_for_each(ib_clients, client)
		client->remove(port);
	if (port->manager)
		finish_sending(port);
}

static int restart_port(struct ib_port *port)
{
	struct error cause = { 0 };
	int rc = port->unusable ? 0 : add_manager(port);

	if (rc)
		ib_port_lose(port, rc);
	/* A card that is being reset starts all of its ports afterwards. */
	if (port->device->running) {
		try_step(prepare_port, port, &cause);
		try_step(start_port, port, &cause);
	}
	return add_port(port) ?: rc;
}

int ib_port_change_type(struct ib_port *port, const char *unusable,
			const struct ib_ethernet_ops *ethernet)
{
	struct netdev *old = netdev_at(port->device->parent, port->number);
	struct netdev_place place;

	if (old)
		netdev_leave_place(old, &place);
	remove_clients(port);
	if (port->manager)
		stop_port(port);
	mem_free(port->manager);
	port->manager = NULL;
	port->unusable = unusable;
	port->ethernet = ethernet;

	int rc = restart_port(port);

	if (old)
		netdev_take_place(netdev_at(port->device->parent, port->number), &place);
	return rc;
}

static void stop_polling(struct ib_device *device)
{
	poller_remove(&device->poller);
	device->leaving = true;
	if (device->recovery)
		task_cancel(device->recovery);
}

void ib_unregister(struct ib_device *device)
{
	stop_polling(device);
	if (device->recovery)
		task_join(device->recovery);
	device->recovery = NULL;
	for_each_port(device)
		remove_clients(port);
	stop_ports(device);
	for_each_port(device) {
		mem_free(port->manager);
		port->manager = NULL;
	}
	list_remove(&device->link);
}

void ib_halt(struct ib_device *device)
{
	stop_polling(device);
	device->failure = "was stopped";
}
