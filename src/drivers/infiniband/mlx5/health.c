/* Noticing that firmware has died, and cutting the function off from memory. */
#include <ipxe/console.h>
#include "card.h"

#define HEALTH_CHECK_MS 500

static const char syndrome_texts[] =
	"\001an error in its firmware\0\007a processor that hangs\0\010a hardware error\0"
	"\011damaged firmware\0\012a PCI error on borrowed memory\0\013a fatal hardware error\0"
	"\014an event queue that overflowed\0\015an error in an event queue\0"
	"\016an invalid event queue\0\020that it is too hot\0";

void mlx5_fail(struct mlx5 *hca, const char *what)
{
	if (hca->failed)
		return;
	hca->failed = what;
	pci_disable_dma(hca->pci);
	if (hca->registered)
		ib_device_failed(&hca->device, what);
}

bool mlx5_is_off_the_bus(const struct mlx5 *hca)
{
	return mlx5_read(hca, MLX5_SEG_HEALTH_FW_VERSION) == UINT32_MAX;
}

bool mlx5_asks_for_recovery(const struct mlx5 *hca)
{
	return !mlx5_is_off_the_bus(hca) && mlx5_read(hca, MLX5_SEG_HEALTH_SYND) &&
	       mlx5_read(hca, MLX5_SEG_HEALTH_RFR);
}

static void report_syndrome(struct mlx5 *hca)
{
	uint8_t syndrome = mlx5_read(hca, MLX5_SEG_HEALTH_SYND);

	if (syndrome && syndrome != hca->syndrome)
		console_printf("%s: the card reports %s (syndrome 0x%02x, extended 0x%04x).\n",
			       hca->pci->dev.name, prm_text_of(syndrome_texts, syndrome, "a fault"),
			       syndrome, mlx5_read(hca, MLX5_SEG_HEALTH_EXT_SYND));
	hca->syndrome = syndrome;
}

/* Firmware that hangs without a word shows at the next query of a port, which gets no answer. */
void mlx5_check_health(struct mlx5 *hca)
{
	if (hca->failed || !deadline_passed(hca->next_health_check))
		return;
	hca->next_health_check = deadline_in_ms(HEALTH_CHECK_MS);
	if (mlx5_is_off_the_bus(hca)) {
		mlx5_fail(hca, prm_off_the_bus);
		return;
	}
	report_syndrome(hca);

	unsigned int interface = mlx5_read(hca, MLX5_SEG_NIC_INTERFACE);

	if (mlx5_asks_for_recovery(hca))
		mlx5_fail(hca, prm_fatal_error);
	else if (interface == MLX5_INTERFACE_DISABLED || interface == MLX5_INTERFACE_RESET_CHIP)
		mlx5_fail(hca, "was reset from outside");
}
