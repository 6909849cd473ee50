#include <ipxe/console.h>
#include <ipxe/task.h>
#include "card.h"

#define SILENCE_MS 2000

uint64_t mlx_waited_ms(const struct mlx *hca, struct mlx_wait *wait)
{
	uint64_t waited_ms = (time_now_us() - wait->began_us) / 1000;

	if (waited_ms >= SILENCE_MS && !wait->announced) {
		console_printf("%s: waiting for the card to %s %s.\n", hca->pci->dev.name,
			       wait->verb, wait->object);
		wait->announced = true;
	}
	return waited_ms;
}

void mlx_pause(bool may_yield)
{
	if (!may_yield || task_sleep_ms(1))
		delay_us(1000);
}
