/* A card's life: start, failure, restart, removal, and the halt before a kernel takes over. */
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "queues.h"

#define BAR_REGISTERS 0
#define BAR_UARS 2
#define REGISTER_BYTES MIB

static int register_memory(struct mlx *hca)
{
	int rc = mlx_open_local_mpt(hca, MLX_MPT_COMMON, hca->pd, &hca->lkey);

	/* The EQ uses it, so it goes after that. */
	if (!rc)
		mlx_undo_later(hca, MLX_HW2SW_MPT, hca->limits.mpt.reserved + MLX_MPT_COMMON, 0);
	return rc;
}

static int run_card(struct mlx *hca)
{
	int rc = dma_alloc(&hca->mailboxes, &hca->pci->dev, 3 * PAGE_BYTES, PAGE_BYTES);

	if (rc)
		return rc;
	hca->reply = (uint8_t *)hca->mailboxes.cpu + PAGE_BYTES;
	hca->records = (uint8_t *)hca->mailboxes.cpu + 2 * PAGE_BYTES;
	hca->records_bus = hca->mailboxes.bus + 2 * PAGE_BYTES;
	rc = mlx_await_firmware(hca);
	if (!rc)
		rc = hca->family->start_firmware(hca);
	hca->initialised = !rc;
	if (!rc)
		rc = mlx_query_board(hca);
	if (!rc)
		rc = register_memory(hca);
	if (!rc)
		rc = mlx_start_events(hca);
	if (!rc)
		rc = mlx_claim_special_qps(hca);
	return rc;
}

/*
 * Takes everything back from the card in good order. If it will not let go, a reset makes it.
 * Either way it is no bus master afterwards.
 */
static void stop_card(struct mlx *hca, bool may_yield)
{
	/* An Ethernet port steers frames to its queue pair for as long as it is open. */
	for (unsigned int i = 0; i < IB_PORTS_MAX; i++)
		if (hca->device.ports[i].ethernet && hca->open_ports & 2 << i)
			mlx_close_port(&hca->device.ports[i]);
	for (unsigned int i = 0; i < MLX_QUEUES; i++)
		if (hca->qps[i].verbs)
			mlx_stop_qp(&hca->qps[i]);
	for (unsigned int i = 0; i < MLX_QUEUES; i++)
		if (hca->cqs[i].memory.cpu)
			mlx_command_or_fail(hca, MLX_HW2SW_CQ, hca->cqs[i].number, 0);
	for (unsigned int which = MLX_MPT_DOMAIN(0); which < MLX_MPTS; which++)
		mlx_close_mpt(hca, which);
	for (unsigned int number = 1; number <= IB_PORTS_MAX; number++)
		if (hca->open_ports & 1 << number)
			mlx_close_port(&hca->device.ports[number - 1]);
	mlx_undo_all(hca);
	if (!hca->in_reset)
		pci_disable_dma(hca->pci);
	if (hca->needs_reset || hca->in_reset)
		mlx_reset(hca, may_yield);
	hca->failed = true; /* so that nothing more is sent to it */
}

static void free_memory(struct mlx *hca)
{
	while (hca->area_count)
		dma_free(&hca->areas[--hca->area_count]);
	dma_free(&hca->eq.memory);
	dma_free(&hca->mailboxes);
}

/* After a command that failed, only a reset gives a known state. Keeps the first sentence. */
static int abandon(struct mlx *hca, int rc)
{
	struct error cause;

	error_save(&cause, rc);
	hca->failed = hca->needs_reset = true;
	stop_card(hca, true);
	free_memory(hca);
	return error_restore(&cause);
}

static int reset_and_run(struct mlx *hca)
{
	int rc = mlx_reset(hca, true);

	if (hca->device.leaving)
		return -ECANCELED;
	if (!rc)
		rc = pci_enable(hca->pci);
	if (rc)
		return rc;
	hca->failed = false;
	hca->starting = true;
	rc = run_card(hca);
	hca->starting = false;
	if (hca->halted)
		return -ECANCELED;
	return rc ? abandon(hca, rc) : 0;
}

static int map_bars(struct mlx *hca)
{
	int rc = pci_map_bar(hca->pci, BAR_REGISTERS, &hca->registers);

	if (rc)
		return rc;
	if (hca->registers.size < REGISTER_BYTES)
		return error_set(-ENODEV,
				 "%s: the card's register window is too small to be an HCA.",
				 hca->pci->dev.name);
	return pci_map_bar(hca->pci, BAR_UARS, &hca->uars);
}

static int start_and_register(struct mlx *hca)
{
	int rc = reset_and_run(hca);

	if (rc)
		return rc;
	if (hca->family->probe_ports)
		rc = hca->family->probe_ports(hca);
	if (!rc)
		rc = ib_register(&hca->device);
	if (rc)
		return abandon(hca, rc);
	hca->registered = true;
	if (hca->failed)
		ib_device_failed(&hca->device, "failed as it started");
	return 0;
}

int mlx_start(struct pci_device *pci, const struct mlx_family *family)
{
	struct mlx *hca = mem_alloc(sizeof(*hca));

	if (!hca)
		return -ENOMEM;
	hca->pci = pci;
	hca->family = family;
	hca->device.ops = &family->verbs;
	table_for_each(mlx_region_ops, ops)
		hca->device.region_ops = ops;
	hca->device.parent = &pci->dev;
	hca->device.model = pci->id->name;
	hca->device.driver_data = hca;

	int rc = map_bars(hca);

	if (!rc) {
		rc = start_and_register(hca);
		if (rc)
			ib_name_in_error(&hca->device, rc);
	}
	if (rc)
		mem_free(hca);
	else
		pci->driver_data = hca;
	return rc;
}

void mlx_remove(struct pci_device *pci)
{
	struct mlx *hca = pci->driver_data;

	ib_unregister(&hca->device);
	hca->registered = false;
	stop_card(hca, true);
	free_memory(hca);
	mem_free(hca);
	pci->driver_data = NULL;
}

void mlx_halt(struct pci_device *pci)
{
	struct mlx *hca = pci->driver_data;

	ib_halt(&hca->device);
	hca->registered = false;
	hca->halted = true;
	if (hca->starting) /* a command is under way */
		mlx_fail(hca, NULL);
	stop_card(hca, false);
}

int mlx_restart(struct ib_device *device)
{
	struct mlx *hca = mlx_of(device);

	hca->registered = false;
	mlx_fail(hca, NULL);
	free_memory(hca);
	hca->undo_count = 0;
	hca->open_ports = 0;
	hca->initialised = false;
	memset(hca->groups, 0, sizeof(hca->groups));

	/* What was learnt of the ports stays true. */
	unsigned int pkeys = device->limits.pkeys;
	int rc = reset_and_run(hca);

	device->limits.pkeys = pkeys;
	hca->registered = true;
	return rc;
}
