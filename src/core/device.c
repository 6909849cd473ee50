#include <ipxe/console.h>
#include <ipxe/device.h>
#include <ipxe/task.h>

struct list devices = LIST_INIT(devices);

void device_add(struct device *device)
{
	list_append(&devices, &device->link);
}

void device_forget(struct device *device)
{
	device_remove(device);
	list_remove(&device->link);
}

int device_start(struct device *device)
{
	if (device->started)
		return 0;

	int rc = device->ops->start(device);

	error_save(&device->failure, rc);
	device->started = !rc;
	return rc;
}

void device_remove(struct device *device)
{
	if (!device->started)
		return;

	/* Ctrl-C must not leave a card half stopped. */
	bool was_cancelled = task_uncancel();

	device->ops->remove(device);
	device->started = false;
	task_recancel(was_cancelled);
}

static int start_in_task(void *device)
{
	return device_start(device);
}

/* Those that follow `last` in the list. */
static void start_side_by_side(const struct list *last)
{
	for (struct list *at = last->next; at != &devices; at = at->next) {
		struct device *device = container_of(at, struct device, link);

		if (!device->started && !device->has_stand_in &&
		    task_start(&device->starter, start_in_task, device, NULL))
			error_save(&device->failure, -ENOMEM);
	}
	for (struct list *at = last->next; at != &devices; at = at->next) {
		struct device *device = container_of(at, struct device, link);

		if (device->starter)
			task_join(device->starter);
		device->starter = NULL;
		if (device->failure.rc && device->failure.rc != -ECANCELED && !device->has_stand_in)
			console_printf("%s\n", device->failure.text);
	}
}

unsigned int device_count_running(void)
{
	unsigned int running = 0;

	list_for_each(struct device, device, &devices, link)
		running += device->started;
	return running;
}

unsigned int device_start_all(void)
{
	table_for_each(buses, bus)
		bus->scan();
	start_side_by_side(&devices);

	const struct list *last = devices.prev;

	table_for_each(fallback_buses, bus)
		bus->scan();
	start_side_by_side(last);
	return device_count_running();
}

void device_remove_all(void)
{
	list_for_each(struct device, device, &devices, link)
		device_remove(device);
}

void device_halt_all(void)
{
	list_for_each(struct device, device, &devices, link) {
		if (device->started) {
			device->started = false;
			device->ops->halt(device);
		}
	}
}
