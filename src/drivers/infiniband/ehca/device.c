/* Finding the adapters, and starting and stopping each. */
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include "ehca.h"

#define ORDER_AFTER_PCI 0xffff0000

static struct ehca *adapter_of(struct device *parent)
{
	return container_of(parent, struct ehca, parent);
}

/* After a failure, ehca_release_all undoes it. */
static int bring_up(struct ehca *hca)
{
	if (!ehca_release_all(hca))
		return error_set(-EIO, "the hypervisor still holds our earlier queues (%s).",
				 hca->device.failed_command);

	int rc = ehca_read_limits(hca);

	if (!rc)
		rc = ehca_create_event_queues(hca);
	return rc ? rc : ehca_register_ram(hca);
}

/* A partition cannot reset the adapter, only give everything back and ask for it again. */
static int restart(struct ib_device *device)
{
	int rc = bring_up(ehca_of(device));

	if (rc && device->restarts == 1)
		console_printf("%s: %s If the adapter does not come back, restart the partition.\n",
			       device->parent->name, error_text(rc));
	return rc;
}

static const struct ib_device_ops verbs = {
	.query_device = ehca_query_device,
	.query_port = ehca_query_port,
	.query_pkeys = ehca_query_pkeys,
	.process_mad = ehca_process_mad,
	.create_cq = ehca_create_cq,
	.destroy_cq = ehca_destroy_cq,
	.create_qp = ehca_create_qp,
	.modify_qp = ehca_modify_qp,
	.destroy_qp = ehca_destroy_qp,
	.post_send = ehca_post_send,
	.post_receive = ehca_post_receive,
	.ring_send = ehca_ring_send,
	.ring_receive = ehca_ring_receive,
	.poll_cq = ehca_poll_cq,
	.attach_multicast = ehca_attach_multicast,
	.detach_multicast = ehca_detach_multicast,
	.poll_events = ehca_poll_events,
	.restart = restart,
};

static void warn_of_leftovers(const struct ehca *hca)
{
	console_printf("%s: the hypervisor did not take back our queues (%s). The adapter may not "
		       "work until the partition is restarted.\n",
		       hca->parent.name, hca->device.failed_command);
}

static void stop(struct ehca *hca)
{
	if (!ehca_release_all(hca))
		warn_of_leftovers(hca);
	dma_free(&hca->block);
}

static int start(struct device *parent)
{
	struct ehca *hca = adapter_of(parent);
	int rc = 0;

	hca->device = (struct ib_device){ .ops = &verbs,
					  .region_ops = &ehca_region_ops,
					  .parent = parent,
					  .model = "eHCA",
					  .driver_data = hca };
	hca->is_overdue = false;
	if (!hca->node.handle)
		rc = error_set(-ENODEV, "its node in the device tree has no ibm,hca-handle.");
	if (!rc)
		rc = dma_alloc(&hca->block, parent, PAGE_BYTES, PAGE_BYTES);
	/* Leftovers of an earlier start may include QPs, whose tear-down must not be cut short. */
	hca->is_starting = list_is_empty(&hca->resources);
	if (!rc)
		rc = bring_up(hca);
	hca->is_starting = false;
	if (!rc)
		rc = ib_register(&hca->device);
	if (!rc)
		return 0;
	stop(hca);
	if (*hca->node.location)
		error_prefix(rc, "at %s", hca->node.location);
	ib_name_in_error(&hca->device, rc);
	return rc;
}

static void remove_adapter(struct device *parent)
{
	ib_unregister(&adapter_of(parent)->device);
	stop(adapter_of(parent));
}

static void halt(struct device *parent)
{
	struct ehca *hca = adapter_of(parent);

	ib_halt(&hca->device);
	if (!ehca_give_back_all(hca))
		warn_of_leftovers(hca);
}

/* A queue that firmware kept may still write to any buffer that it was given. */
static void free_unless_stuck(struct dma *dma)
{
	if (!adapter_of(dma->device)->is_stuck)
		platform_dma_free(dma);
}

static const struct device_ops device_ops = {
	.start = start,
	.remove = remove_adapter,
	.halt = halt,
	.dma_alloc = platform_dma_alloc,
	.dma_free = free_unless_stuck,
};

struct device *ehca_add(unsigned int index)
{
	struct adapter_node node;

	list_for_each(struct device, known, &devices, link)
		if (known->ops == &device_ops && adapter_of(known)->index == index)
			return known;
	if (!platform_find_adapter("IBM,lhca", "ibm,hca-handle", index, &node))
		return NULL;

	struct ehca *hca = mem_alloc(sizeof(*hca));

	if (!hca)
		return NULL;
	hca->parent.ops = &device_ops;
	hca->parent.order = ORDER_AFTER_PCI + index;
	format(hca->parent.name, sizeof(hca->parent.name), "lhca%u", index);
	hca->index = index;
	hca->node = node;
	list_init(&hca->resources);
	device_add(&hca->parent);
	return &hca->parent;
}

void ehca_forget(struct device *device)
{
	struct ehca *hca = adapter_of(device);

	device_forget(device);
	list_for_each_safe(struct ehca_resource, resource, &hca->resources, link)
		ehca_drop(resource);
	mem_free(hca);
}

static void scan(void)
{
	for (unsigned int index = 0; ehca_add(index); index++)
		;
}

static const struct bus device_tree = { scan };
TABLE_ENTRY(buses, device_tree);
