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

unsigned int device_start_all(void)
{
	unsigned int running = 0;

	table_for_each(buses, bus)
		bus->scan();
	list_for_each(struct device, device, &devices, link)
		if (!device->started && task_start(&device->starter, start_in_task, device, NULL))
			error_save(&device->failure, -ENOMEM);
	list_for_each(struct device, device, &devices, link) {
		if (device->starter)
			task_join(device->starter);
		device->starter = NULL;
		if (device->failure.rc && device->failure.rc != -ECANCELED)
			console_printf("%s\n", device->failure.text);
		running += device->started;
	}
	return running;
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
