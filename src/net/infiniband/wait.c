/* How drivers wait for their cards. */
#include <ipxe/console.h>
#include <ipxe/verbs.h>

#define SILENCE_MS 2000

uint64_t ib_waited_ms(const struct ib_device *device, struct ib_wait *wait)
{
	uint64_t waited_ms = (time_now_us() - wait->began_us) / 1000;

	if (waited_ms >= SILENCE_MS && !wait->announced) {
		console_printf("%s: waiting for the card to %s %s.\n", device->parent->name,
			       wait->verb, wait->object);
		wait->announced = true;
	}
	return waited_ms;
}

void ib_pause(bool may_yield)
{
	if (!may_yield || task_sleep_ms(1))
		delay_us(1000);
}

/* Ctrl-C is not meant for a restart, which goes on in the background. */
bool ib_start_is_called_off(const struct ib_device *device)
{
	return device->leaving || (!device->restarts && task_is_cancelled());
}
