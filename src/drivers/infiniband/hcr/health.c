/* Noticing that a card has died, and cutting it off from memory. */
#include "card.h"

#define HEALTH_CHECK_MS 500

void mlx_fail(struct mlx *hca, const char *what)
{
	if (hca->failed)
		return;
	hca->failed = true;
	hca->needs_reset = true;
	pci_disable_dma(hca->pci);
	if (hca->registered)
		ib_device_failed(&hca->device, what);
}

void mlx_check_health(struct mlx *hca)
{
	hca->next_health_check = deadline_in_ms(HEALTH_CHECK_MS);
	for (uint32_t i = 0; i < hca->error_dwords && !hca->failed; i++) {
		uint32_t word = mlx_read(hca->error_buffer + 4 * i);

		if (!word)
			continue;
		ib_debug(&hca->device, "error buffer [%u] = %08x", i, word);
		mlx_fail(hca, word == UINT32_MAX ? prm_off_the_bus : prm_fatal_error);
	}
}
