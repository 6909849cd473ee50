/* A function's life: start, restart, removal, and the halt before a kernel takes over. */
#include <ipxe/memory.h>
#include "../vendors.h"
#include "queues.h"

static const char stopped[] = "was stopped";

/*
 * Takes everything back in good order. If firmware will not let go, a reset makes it. Either way
 * the function is no bus master afterwards.
 */
static void stop(struct mlx5 *hca, bool may_yield)
{
	if (hca->commands.running) /* the halt of a panic, or of a start that was under way */
		mlx5_fail(hca, stopped);
	mlx5_stop_firmware(hca);
	if (hca->in_reset || (hca->used && hca->failed))
		mlx5_reset(hca, may_yield);
	else
		pci_disable_dma(hca->pci);
	hca->used = false;
	hca->failed = stopped;
}

static void free_memory(struct mlx5 *hca)
{
	mlx5_free_pages(hca);
	dma_free(&hca->eq.memory);
	dma_free(&hca->commands.memory);
}

/* Keeps the first sentence. */
static int abandon(struct mlx5 *hca, int rc)
{
	struct error cause;

	error_save(&cause, rc);
	stop(hca, true);
	free_memory(hca);
	return error_restore(&cause);
}

static int reset_and_run(struct mlx5 *hca)
{
	int rc = mlx5_reset(hca, true);

	if (hca->device.leaving)
		return -ECANCELED;
	/* Only now: until its reset, firmware may count on the memory of its last life. */
	free_memory(hca);
	if (rc)
		return rc;
	hca->failed = NULL;
	hca->starting = true;
	rc = mlx5_start_firmware(hca);
	hca->starting = false;
	if (hca->halted)
		return -ECANCELED;
	return rc ? abandon(hca, rc) : 0;
}

static int restart(struct ib_device *device)
{
	struct mlx5 *hca = mlx5_of(device);

	hca->registered = false;
	mlx5_fail(hca, stopped);
	mlx5_stop_firmware(hca); /* which now only forgets */

	int rc = reset_and_run(hca);

	hca->registered = true;
	return rc;
}

/* No command closes a port. Its link drops at TEARDOWN_HCA, unless the card is set to keep it. */
static const struct ib_device_ops verbs = {
	.open_port = mlx5_open_port,
	.query_device = mlx5_query_device,
	.query_port = mlx5_query_port,
	.query_pkeys = mlx5_query_pkeys,
	.process_mad = mlx5_process_mad,
	.create_cq = mlx5_create_cq,
	.destroy_cq = mlx5_destroy_cq,
	.create_qp = mlx5_create_qp,
	.modify_qp = mlx5_modify_qp,
	.destroy_qp = mlx5_destroy_qp,
	.post_send = mlx5_post_send,
	.post_receive = mlx5_post_receive,
	.ring_send = mlx5_ring_send,
	.ring_receive = mlx5_ring_receive,
	.poll_cq = mlx5_poll_cq,
	.attach_multicast = mlx5_attach_multicast,
	.detach_multicast = mlx5_detach_multicast,
	.poll_events = mlx5_poll_events,
	.restart = restart,
};

static int start_and_register(struct mlx5 *hca)
{
	int rc = reset_and_run(hca);

	if (rc)
		return rc;
	rc = ib_register(&hca->device);
	if (rc)
		return abandon(hca, rc);
	hca->registered = true;
	if (hca->failed)
		ib_device_failed(&hca->device, hca->failed);
	return 0;
}

static int mlx5_start(struct pci_device *pci)
{
	struct pci_bar bar;
	int rc = pci_map_bar(pci, 0, &bar);

	if (rc)
		return rc;

	struct mlx5 *hca = mem_alloc(sizeof(*hca));

	if (!hca)
		return -ENOMEM;
	hca->pci = pci;
	hca->bar = bar;
	hca->device.ops = &verbs;
	hca->device.region_ops = &mlx5_region_ops;
	hca->device.parent = &pci->dev;
	hca->device.model = pci->id->name;
	hca->device.driver_data = hca;
	list_init(&hca->objects);
	list_init(&hca->page_blocks);
	rc = start_and_register(hca);
	if (rc) {
		ib_name_in_error(&hca->device, rc);
		mem_free(hca);
		return rc;
	}
	pci->driver_data = hca;
	return 0;
}

static void mlx5_remove(struct pci_device *pci)
{
	struct mlx5 *hca = pci->driver_data;

	ib_unregister(&hca->device);
	hca->registered = false;
	stop(hca, true);
	free_memory(hca);
	mem_free(hca);
	pci->driver_data = NULL;
}

static void mlx5_halt(struct pci_device *pci)
{
	struct mlx5 *hca = pci->driver_data;

	ib_halt(&hca->device);
	hca->registered = false;
	hca->halted = true;
	if (hca->starting)
		mlx5_fail(hca, stopped);
	stop(hca, false);
}

/* The chips that only speak Ethernet (Lx and Dx), BlueField and virtual functions are left out. */
static const struct pci_id mlx5_ids[] = {
	{ PCI_VENDOR_MELLANOX, 0x1011, "Connect-IB", 0 },
	{ PCI_VENDOR_MELLANOX, 0x1013, "ConnectX-4", 0 },
	{ PCI_VENDOR_MELLANOX, 0x1017, "ConnectX-5", 0 },
	{ PCI_VENDOR_MELLANOX, 0x1019, "ConnectX-5 Ex", 0 },
	{ PCI_VENDOR_MELLANOX, 0x101b, "ConnectX-6", 0 },
	{ PCI_VENDOR_MELLANOX, 0x1021, "ConnectX-7", 0 },
	{ PCI_VENDOR_MELLANOX, 0x1023, "ConnectX-8", 0 },
};

static const struct pci_driver mlx5_driver = {
	.name = "mlx5",
	.ids = mlx5_ids,
	.id_count = ARRAY_SIZE(mlx5_ids),
	.start = mlx5_start,
	.remove = mlx5_remove,
	.halt = mlx5_halt,
	.leaves_ethernet = true,
};
TABLE_ENTRY(pci_drivers, mlx5_driver);
