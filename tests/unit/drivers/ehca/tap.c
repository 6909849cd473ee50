#include "drivers/ehca/tap.h"

struct tap tap;
static void (*model_call)(struct host_adapter *adapter, uint64_t *registers);

static bool is_refused(uint64_t call)
{
	if (!tap.to_refuse || (tap.call && tap.call != call))
		return false;
	if (tap.to_pass) {
		tap.to_pass--;
		return false;
	}
	tap.to_refuse--;
	return true;
}

static void call(struct host_adapter *adapter, uint64_t registers[1 + HYPERCALL_VALUES])
{
	uint64_t asked[1 + HYPERCALL_VALUES];

	tap.calls++;
	if (is_refused(R(3))) {
		memset(registers, 0xa5, sizeof(asked));
		R(3) = tap.status;
		return;
	}
	memcpy(asked, registers, sizeof(asked));
	model_call(adapter, registers);
	if (R(3) == H_SUCCESS)
		tap.held += (asked[0] == H_ALLOC_RESOURCE) - (asked[0] == H_FREE_RESOURCE);
	if (tap.after)
		tap.after(asked, registers);
}

struct rig_card *tapped_card(const char *settings)
{
	char all[100];

	/* The model would miss the repeat of a busy call that was answered here. */
	format(all, sizeof(all), "long_busy=0 %s", settings);

	struct rig_card *card = rig_add_card(LAB_HCA_EHCA, all);

	tap = (struct tap){ 0 };
	model_call = card->adapter.call;
	card->adapter.call = call;
	return card;
}

struct rig_card *active_tapped_card(const char *settings)
{
	struct rig_card *card = tapped_card(settings);

	rig_start(card);
	for (unsigned int port = 1; port <= rig_device(card)->limits.ports; port++)
		rig_wait_active(rig_port(card, port));
	rig_run_ms(100);
	return card;
}

void tap_refuse(enum ehca_call call, unsigned int to_pass, unsigned int to_refuse, int64_t status)
{
	tap.call = call;
	tap.to_pass = to_pass;
	tap.to_refuse = to_refuse;
	tap.status = status;
}

void tap_post_event(const struct ehca_queue *queue, uint64_t event)
{
	store_be64(ehca_ring_entry(&queue->ring), event | (uint64_t)!queue->ring.odd_lap << 63);
}
