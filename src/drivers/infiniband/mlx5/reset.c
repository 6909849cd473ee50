/*
 * Taking a function from whatever ran on it, by PCI Express's function-level reset (FLR; Base
 * Specification 6.6.2). That leaves alone the card's other port, which is a function of its own.
 */
#include "card.h"

#define CAPABILITY_EXPRESS 0x10
#define EXPRESS_DEVICE_CAPABILITIES 0x04
#define EXPRESS_DEVICE_CONTROL 0x08
#define EXPRESS_DEVICE_STATUS 0x0a
#define EXPRESS_LINK_CONTROL 0x10
#define EXPRESS_DEVICE_CONTROL_2 0x28
#define CAN_FLR (1U << 28)
#define START_FLR (1U << 15)
#define TRANSACTIONS_PENDING (1U << 5)

#define FLR_MS 100 /* no access is allowed meanwhile */
#define DRAIN_TIMEOUT_MS 700
#define DISABLE_TIMEOUT_MS 3000
#define RESET_TIMEOUT_MS 60000

static const uint8_t controls[] = { EXPRESS_DEVICE_CONTROL, EXPRESS_LINK_CONTROL,
				    EXPRESS_DEVICE_CONTROL_2 };
_Static_assert(ARRAY_SIZE(controls) == ARRAY_SIZE((struct mlx5_pci_config){ 0 }.controls),
	       "each has its place");

static void save_config(struct mlx5 *hca)
{
	pci_save_header(hca->pci, hca->config.header);
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		hca->config.controls[i] = pci_config_read(hca->pci, hca->express + controls[i], 2);
}

static void restore_config(struct mlx5 *hca)
{
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		pci_config_write(hca->pci, hca->express + controls[i], 2, hca->config.controls[i]);
	pci_restore_header(hca->pci, hca->config.header);
}

static void request_interface(struct mlx5 *hca, enum mlx5_interface wanted)
{
	uint32_t address = mlx5_read(hca, MLX5_SEG_CMDQ_ADDR_LOW);

	mlx5_write_dword(hca, MLX5_SEG_NIC_INTERFACE,
			 prm_bits(MLX5_SEG_CMDQ_ADDR_LOW, address) |
				 prm_bits(MLX5_SEG_NIC_INTERFACE, wanted));
}

/* That is how both requests end. False if it never shows, or a halt came meanwhile. */
static bool await_disabled(struct mlx5 *hca, uint64_t timeout_ms, bool may_yield)
{
	struct ib_wait wait = { time_now_us(), "stop", "its firmware", false };

	while (!(may_yield && hca->halted) && ib_waited_ms(&hca->device, &wait) < timeout_ms) {
		if (mlx5_read(hca, MLX5_SEG_NIC_INTERFACE) == MLX5_INTERFACE_DISABLED)
			return true;
		ib_pause(may_yield);
	}
	return false;
}

static bool disable(struct mlx5 *hca, bool may_yield)
{
	request_interface(hca, MLX5_INTERFACE_DISABLED);
	return await_disabled(hca, DISABLE_TIMEOUT_MS, may_yield);
}

/*
 * An FLR is the firmware's work, so firmware that has died gets Linux's cure: a reset of the whole
 * chip, which the card's other function may have begun. True if that makes the FLR needless.
 */
static bool stop_firmware(struct mlx5 *hca, bool may_yield)
{
	unsigned int interface = mlx5_read(hca, MLX5_SEG_NIC_INTERFACE);

	/* All ones say the same, but of a card that never answered they tell of no reset. */
	if (interface == MLX5_INTERFACE_RESET_CHIP && (hca->used || !mlx5_is_off_the_bus(hca)))
		return await_disabled(hca, RESET_TIMEOUT_MS, may_yield);
	if (interface != MLX5_INTERFACE_DISABLED && mlx5_asks_for_recovery(hca) &&
	    mlx5_read(hca, MLX5_SEG_CHIP_RESET_OFFERED)) {
		ib_debug(&hca->device, "reset of the whole chip");
		request_interface(hca, MLX5_INTERFACE_RESET_CHIP);
		return await_disabled(hca, RESET_TIMEOUT_MS, may_yield);
	}
	if (interface == MLX5_INTERFACE_NODNIC) {
		ib_debug(&hca->device, "leaving the vendor's boot interface");
		disable(hca, may_yield);
	}
	return false;
}

/*
 * A hypervisor may hide the FLR. Linux's fast tear-down ends with this request, and then leaves the
 * lent pages to the next kernel. Firmware that was never given a queue has none, and may ignore it.
 */
static int stop_without_flr(struct mlx5 *hca, bool may_yield)
{
	bool had_queue = hca->used || mlx5_read(hca, MLX5_SEG_CMDQ_ADDR_LOW) ||
			 mlx5_read(hca, MLX5_SEG_CMDQ_ADDR_HIGH);

	if (mlx5_read(hca, MLX5_SEG_NIC_INTERFACE) != MLX5_INTERFACE_DISABLED &&
	    !disable(hca, may_yield) && had_queue)
		return error_set(-ETIMEDOUT,
				 "the card's firmware does not stop, and the card offers "
				 "no reset. Switch the machine off and on.");
	hca->used = false;
	return 0;
}

static void begin_flr(struct mlx5 *hca)
{
	struct pci_device *pci = hca->pci;
	deadline_t deadline = deadline_in_ms(DRAIN_TIMEOUT_MS);

	save_config(hca);
	while (pci_config_read(pci, hca->express + EXPRESS_DEVICE_STATUS, 2) &
		       TRANSACTIONS_PENDING &&
	       !deadline_passed(deadline))
		ib_pause(false);
	ib_debug(&hca->device, "reset");
	pci_config_write(pci, hca->express + EXPRESS_DEVICE_CONTROL, 2,
			 hca->config.controls[0] | START_FLR);
	hca->reset_began_us = time_now_us();
	hca->in_reset = true;
}

static int finish_flr(struct mlx5 *hca, bool may_yield)
{
	struct ib_wait wait = { hca->reset_began_us, "come back", "from a reset", false };

	/* A halt may finish it while this task rests. */
	while (hca->in_reset) {
		uint64_t waited_ms = ib_waited_ms(&hca->device, &wait);

		/* A function that is not ready reads as all ones; its vendor id may not. */
		if (waited_ms > FLR_MS && pci_config_read(hca->pci, PCI_COMMAND, 4) != UINT32_MAX) {
			restore_config(hca);
			hca->in_reset = hca->used = false;
		} else if (waited_ms > RESET_TIMEOUT_MS) {
			return error_set(-ETIMEDOUT, "the card did not come back after a reset. "
						     "Switch the machine off and on.");
		} else {
			ib_pause(may_yield);
		}
	}
	return 0;
}

int mlx5_reset(struct mlx5 *hca, bool may_yield)
{
	struct pci_device *pci = hca->pci;

	/* One that timed out, or that a halt came upon, still has its configuration to restore. */
	if (hca->in_reset)
		return finish_flr(hca, may_yield);

	int rc = pci_enable_registers(pci);

	if (rc)
		return rc;
	/* At a halt, what more the card needs is for the kernel's driver to decide. */
	if (!hca->halted) {
		if (stop_firmware(hca, may_yield)) {
			hca->used = false;
			return 0;
		}
		if (hca->halted) /* meanwhile, with a reset of its own */
			return -ECANCELED;
		/* Firmware that is still starting might do the FLR late, after we restored the BAR.
		 */
		rc = hca->used ? 0 : mlx5_await_firmware(hca);
		if (rc)
			return rc;
	}
	hca->express = pci_find_capability(pci, CAPABILITY_EXPRESS);
	if (!hca->express ||
	    !(pci_config_read(pci, hca->express + EXPRESS_DEVICE_CAPABILITIES, 4) & CAN_FLR))
		return stop_without_flr(hca, may_yield);
	begin_flr(hca);
	return finish_flr(hca, may_yield);
}
