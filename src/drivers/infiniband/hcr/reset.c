/*
 * A reset stops whatever ran on the card, and wipes its PCI configuration.
 *
 * How long it takes is disputed. Linux always sleeps for a second. iPXE only polls the vendor id,
 * which takes 1 ms on a ConnectX, but it once read the id before the reset had begun and went on
 * too early (its bug 1751). So we stop waiting only on proof: the card answers, and has forgotten
 * that memory decoding was on. Without that proof we wait the full second. Nobody is known to have
 * polled a Tavor, whose PCI-X bridge is reset along with it, so there we sleep first.
 */
#include <ipxe/task.h>
#include "card.h"

#define RESET_REGISTER 0xf0010
#define FLASH_SEMAPHORE 0xf03fc /* reading 0 takes it, and writing 0 releases it */
#define SEMAPHORE_TIMEOUT_MS 10000
#define NOMINAL_RESET_MS 1000
#define RESET_TIMEOUT_MS 11000

#define CAPABILITY_PCI_X 0x07
#define CAPABILITY_EXPRESS 0x10
#define BRIDGE_ID_STEP 2 /* Tavor's bridge has the card's device id plus this */

/* The registers outside the header that the BIOS has set. */
static const struct tuning {
	uint8_t capability, offset, width;
	bool of_bridge;
} tunings[] = {
	{ CAPABILITY_PCI_X, 0x08, 4, true },	/* upstream split transaction control */
	{ CAPABILITY_PCI_X, 0x0c, 4, true },	/* downstream */
	{ CAPABILITY_PCI_X, 0x02, 2, false },	/* command */
	{ CAPABILITY_EXPRESS, 0x08, 2, false }, /* device control */
	{ CAPABILITY_EXPRESS, 0x10, 2, false }, /* link control */
};

_Static_assert(ARRAY_SIZE(tunings) == MLX_PCI_TUNINGS, "each has its place");

static void save_config(struct pci_device *pci, bool is_bridge, struct mlx_pci_config *saved)
{
	pci_save_header(pci, saved->header);
	for (unsigned int i = 0; i < ARRAY_SIZE(tunings); i++) {
		const struct tuning *tuning = &tunings[i];
		unsigned int at = pci_find_capability(pci, tuning->capability);

		if (at && tuning->of_bridge == is_bridge) {
			saved->tuning_offset[i] = at + tuning->offset;
			saved->tuning[i] = pci_config_read(pci, at + tuning->offset, tuning->width);
		}
	}
}

static void restore_config(struct pci_device *pci, const struct mlx_pci_config *saved)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(tunings); i++)
		if (saved->tuning_offset[i])
			pci_config_write(pci, saved->tuning_offset[i], tunings[i].width,
					 saved->tuning[i]);
	pci_restore_header(pci, saved->header);
}

/*
 * Waits for a flash tool to finish. One that never lets go has died, so the reset goes ahead.
 * Linux's reset frees the semaphore, but nobody knows that of our value, and Linux refuses a card
 * on which it is held. So we give it back first.
 */
static void await_flash_tools(struct mlx *hca, bool may_yield)
{
	struct ib_wait wait = { time_now_us(), "release", "its flash semaphore", false };
	mmio_t semaphore = hca->registers.regs + FLASH_SEMAPHORE;

	for (;;) {
		uint32_t holder = mlx_read(semaphore);

		if (!holder || holder == UINT32_MAX ||
		    ib_waited_ms(&hca->device, &wait) > SEMAPHORE_TIMEOUT_MS)
			break;
		ib_pause(may_yield);
	}
	mlx_write(semaphore, 0);
}

static bool is_back(struct pci_device *pci, bool needs_proof)
{
	/* A hypervisor may answer for the id itself, but it passes on the command register. */
	if (pci_config_read(pci, PCI_VENDOR_ID, 2) != pci->vendor)
		return false;

	uint16_t command = pci_config_read(pci, PCI_COMMAND, 2);

	return command != UINT16_MAX && !(needs_proof && command & PCI_COMMAND_MEMORY);
}

static int restore_on_return(struct mlx *hca, struct pci_device *pci,
			     const struct mlx_pci_config *saved, bool may_yield)
{
	struct ib_wait wait = { hca->reset_began_us, "come back", "from a reset", false };

	for (;;) {
		ib_pause(may_yield);

		uint64_t waited_ms = ib_waited_ms(&hca->device, &wait);
		bool early = waited_ms < NOMINAL_RESET_MS;

		if (!(early && hca->family->sleeps_after_reset) && is_back(pci, early)) {
			restore_config(pci, saved);
			return 0;
		}
		if (waited_ms > RESET_TIMEOUT_MS)
			return error_set(-ETIMEDOUT, "the card did not come back after a reset. "
						     "Switch the machine off and on.");
	}
}

static struct pci_device *own_bridge(struct pci_device *pci)
{
	struct pci_device *bridge = pci_parent_bridge(pci);

	if (bridge && bridge->vendor == pci->vendor &&
	    bridge->device == pci->device + BRIDGE_ID_STEP)
		return bridge;
	return NULL;
}

static int begin_reset(struct mlx *hca, struct pci_device *bridge, bool may_yield)
{
	struct pci_device *pci = hca->pci;
	int rc = pci_enable_registers(pci);

	if (rc)
		return rc;
	if (bridge)
		save_config(bridge, true, &hca->bridge_config);
	save_config(pci, false, &hca->card_config);
	if (hca->family->has_reset_semaphore)
		await_flash_tools(hca, may_yield);
	ib_debug(&hca->device, "reset");
	mlx_write(hca->registers.regs + RESET_REGISTER, hca->family->reset_value);
	hca->reset_began_us = time_now_us();
	hca->in_reset = true;
	return 0;
}

int mlx_reset(struct mlx *hca, bool may_yield)
{
	struct pci_device *bridge = own_bridge(hca->pci);
	/* One that timed out, or that a halt came upon, is finished with the configuration it
	 * saved. */
	int rc = hca->in_reset ? 0 : begin_reset(hca, bridge, may_yield);

	if (!rc && bridge)
		rc = restore_on_return(hca, bridge, &hca->bridge_config, may_yield);
	if (!rc)
		rc = restore_on_return(hca, hca->pci, &hca->card_config, may_yield);
	if (!rc)
		hca->in_reset = hca->needs_reset = false;
	return rc;
}
