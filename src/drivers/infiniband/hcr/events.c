/* The one event queue, which is polled and never interrupts. */
#include <ipxe/format.h>
#include "queues.h"

#define EVENT_CQ_ERROR 0x04
#define EVENT_DEVICE_FATAL 0x08
#define EVENT_PORT 0x09
#define EVENT_PORT_MANAGEMENT 0x1d
#define MANAGED_PORT_INFO 0x15 /* one of its subtypes */
/* Errors of a QP need no event: they show in its completions. */
#define EVENTS_WANTED (1 << EVENT_CQ_ERROR | 1 << EVENT_DEVICE_FATAL | 1 << EVENT_PORT)
#define MAP_EQ_UNMAP (1U << 31)

int mlx_start_events(struct mlx *hca)
{
	uint32_t number = hca->eq.number;
	uint32_t wanted = EVENTS_WANTED;
	int rc = mlx_ring_alloc(hca, &hca->eq, MLX_LOG_EQ_ENTRIES);

	if (rc)
		return rc;
	hca->family->describe_eq(hca, mlx_mailbox(hca));
	rc = mlx_command_undoable(hca, MLX_SW2HW_EQ, number, MLX_HW2SW_EQ);
	if (rc)
		return rc;
	if (hca->device.limits.flags & IB_CAN_REPORT_SETS)
		wanted |= 1 << EVENT_PORT_MANAGEMENT;
	mlx_undo_later(hca, MLX_MAP_EQ, MAP_EQ_UNMAP | number, wanted);
	return mlx_command_with(hca, MLX_MAP_EQ, number, wanted);
}

static void handle_event(struct mlx *hca, const struct mlxprm_event_queue_entry_st *event)
{
	unsigned int type = prm_get(event, MLX_EQE_EVENT_TYPE);
	unsigned int subtype = prm_get(event, MLX_EQE_EVENT_SUB_TYPE);
	unsigned int port = 0;
	const char *name = "unknown";

	switch (type) {
	case EVENT_PORT:
		name = "port state";
		port = prm_get(event, MLX_EQE_PORT);
		break;
	case EVENT_PORT_MANAGEMENT:
		name = "port management";
		port = prm_get(event, MLX_EQE_MANAGED_PORT);
		break;
	case EVENT_CQ_ERROR:
		name = "completion queue error";
		mlx_fail(hca, "could not write to a completion queue");
		break;
	case EVENT_DEVICE_FATAL:
		name = "fatal error";
		mlx_fail(hca, prm_fatal_error);
		break;
	default:
		break;
	}
	ib_debug(&hca->device, "event 0x%02x.%02x (%s): %s", type, subtype, name,
		 hex_text(&event->dw[1], 24, 0).text);
	if (!port || port > hca->limits.ports)
		return;
	ib_port_changed(&hca->device.ports[port - 1]);
	if (type == EVENT_PORT_MANAGEMENT && subtype == MANAGED_PORT_INFO &&
	    prm_get(event, MLX_EQE_REREGISTER))
		ib_port_must_reregister(&hca->device.ports[port - 1]);
}

void mlx_poll_events(struct ib_device *device)
{
	struct mlx *hca = mlx_of(device);
	bool alternates = hca->family->owner_alternates;
	const void *event;

	if (deadline_passed(hca->next_health_check))
		mlx_check_health(hca);
	/* The card takes back no entry before the report below, so this ends within one lap. */
	while (!hca->failed && (event = mlx_ring_peek(&hca->eq, alternates))) {
		handle_event(hca, event);
		mlx_ring_consume(&hca->eq, alternates);
	}
	if (!hca->failed && hca->eq.reported != hca->eq.consumed) {
		hca->family->report_events(hca);
		hca->eq.reported = hca->eq.consumed;
	}
}
