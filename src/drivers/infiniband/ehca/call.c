/* The two ways to the adapter: hypervisor calls, and stores to its register pages. */
#include <ipxe/string.h>
#include "ehca.h"

#define PATIENCE_MS 30000
/* After a call was given up, so that a tear-down does not wait all over for each resource. */
#define OVERDUE_PATIENCE_MS 20

#define NAME(call) \
	case call: \
		return #call

static const char *name_of(enum ehca_call call)
{
	switch (call) {
		NAME(H_RESET_EVENTS);
		NAME(H_ALLOC_RESOURCE);
		NAME(H_FREE_RESOURCE);
		NAME(H_MODIFY_QP);
		NAME(H_QUERY_QP);
		NAME(H_REGISTER_SMR);
		NAME(H_QUERY_HCA);
		NAME(H_QUERY_PORT);
		NAME(H_DEFINE_AQP1);
		NAME(H_ATTACH_MCQP);
		NAME(H_DETACH_MCQP);
		NAME(H_REGISTER_RPAGES);
		NAME(H_DISABLE_AND_GETC);
		NAME(H_ERROR_DATA);
	}
	return "a call";
}

/* How long the hypervisor asks us to wait before we repeat the call, or 0 for a final answer. */
static unsigned int busy_ms(int64_t status)
{
	static const unsigned int hints[] = { 1, 10, 100, 1000, 10000, 100000 };

	if (status >= H_LONG_BUSY_FIRST && status <= H_LONG_BUSY_LAST)
		return hints[status - H_LONG_BUSY_FIRST];
	return status == H_BUSY;
}

static const struct meaning {
	int status;
	int rc;
	const char *text;
} meanings[] = {
	{ H_SUCCESS, -EIO, "it expects no more pages" },
	{ H_PAGE_REGISTERED, -EIO, "it expects more pages" },
	{ H_CONSTRAINED, -ENOSPC, "it could give only a part" },
	{ H_HARDWARE, -EIO, "hardware fault" },
	{ H_FUNCTION, -EIO, "it has no such call" },
	{ H_PARAMETER, -EIO, "bad parameter" },
	{ H_NO_MEM, -ENOSPC, "it is out of memory" },
	{ H_AUTHORITY, -EIO, "this partition may not use the adapter" },
	{ H_RESOURCE, -EIO, "the resource is in use" },
	{ H_MCG_FULL, -ENOSPC, "the multicast group is full" },
	{ H_ALIAS_EXIST, -EIO, "an earlier program left the port open; restart the partition" },
	{ H_TABLE_FULL, -ENOSPC, "its table is full" },
	{ H_NOT_ENOUGH_RESOURCES, -ENOSPC, "the partition's share of the adapter is used up" },
	{ H_R_STATE, -EIO, "the resource is in the wrong state" },
};

static struct meaning meaning_of(int64_t status)
{
	if (busy_ms(status))
		return (struct meaning){ .rc = -ETIMEDOUT, .text = "busy for too long" };
	if (status <= H_ADAPTER_PARM && status >= H_MASK_PARM)
		status = H_PARAMETER;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (meanings[i].status == status)
			return meanings[i];
	return (struct meaning){ .rc = -EIO, .text = "unknown error" };
}

/* False if the pause would end after our patience, or if Ctrl-C ended it. */
static bool pause_for(struct ehca *hca, struct ib_wait *wait, unsigned int ms, bool interruptible)
{
	uint64_t patience_ms = hca->is_overdue ? OVERDUE_PATIENCE_MS : PATIENCE_MS;

	if (ib_waited_ms(&hca->device, wait) + ms > patience_ms)
		return false;
	for (uint64_t end_us = time_now_us() + ms * 1000ULL; time_now_us() < end_us;) {
		ib_pause(interruptible);
		if (interruptible && task_is_cancelled())
			return false;
		ib_waited_ms(&hca->device, wait);
	}
	return true;
}

int64_t ehca_try(struct ehca *hca, enum ehca_call call, const uint64_t *arguments)
{
	struct ib_wait wait = { time_now_us(), "finish", name_of(call), false };
	/* What is not freed stays in the next system's way. */
	bool interruptible = hca->is_starting && call != H_FREE_RESOURCE;
	int64_t status;

	do {
		hca->r[4] = hca->node.handle;
		memcpy(&hca->r[5], arguments, (HYPERCALL_VALUES - 1) * sizeof(*arguments));
		status = platform_hypercall(call, &hca->r[4]);
	} while (busy_ms(status) && pause_for(hca, &wait, busy_ms(status), interruptible));

	if (busy_ms(status) && interruptible && task_is_cancelled())
		return EHCA_INTERRUPTED;
	hca->is_overdue = busy_ms(status);
	if (hca->is_overdue)
		ib_device_failed(&hca->device, "stopped answering hypervisor calls");
	if (status == H_SUCCESS)
		ib_debug(&hca->device, "%s %#llx", name_of(call), (unsigned long long)arguments[0]);
	else if (status != H_PAGE_REGISTERED)
		ib_command_failed(&hca->device, "%s: status %d, %s", name_of(call), (int)status,
				  meaning_of(status).text);
	return status;
}

int ehca_check(enum ehca_call call, int64_t status, int64_t wanted)
{
	if (status == wanted)
		return 0;
	if (status == EHCA_INTERRUPTED)
		return -ECANCELED;

	struct meaning meaning = meaning_of(status);

	return error_set(meaning.rc, "the hypervisor refused %s: %s (status %d).", name_of(call),
			 meaning.text, (int)status);
}

uint64_t ehca_fresh_block(struct ehca *hca)
{
	memset(hca->block.cpu, 0, PAGE_BYTES);
	return hca->block.bus;
}

void ehca_ring_doorbell(struct ehca *hca, const struct ehca_resource *resource, unsigned int offset,
			uint32_t count)
{
	dma_write_barrier();

	int64_t status = platform_adapter_store(resource->registers + offset, count);

	if (!status)
		return;
	ib_command_failed(&hca->device, "a doorbell: status %d", (int)status);
	ib_device_failed(&hca->device, "has doorbells that the hypervisor does not let us ring");
}
