/* The one event queue, which is polled and never interrupts, and the watch for a dead card. */
#include "mlx.h"

#define EVENT_CQ_ERROR 0x04
#define EVENT_DEVICE_FATAL 0x08
#define EVENT_PORT 0x09
/* Errors of a QP need no event: they show in its completions. */
#define EVENTS_WANTED (1 << EVENT_CQ_ERROR | 1 << EVENT_DEVICE_FATAL | 1 << EVENT_PORT)
#define MAP_EQ_UNMAP (1U << 31)
#define HEALTH_CHECK_MS 500

static const char fatal_error[] = "reported a fatal error";

int mlx_start_events(struct mlx *hca)
{
	uint32_t number = hca->eq.number;
	int rc = mlx_ring_alloc(hca, &hca->eq, MLX_LOG_EQ_ENTRIES);

	if (rc)
		return rc;
	hca->family->describe_eq(hca, mlx_mailbox(hca));
	rc = mlx_command_undoable(hca, MLX_SW2HW_EQ, number, MLX_HW2SW_EQ);
	if (rc)
		return rc;
	mlx_undo_later(hca, MLX_MAP_EQ, MAP_EQ_UNMAP | number, EVENTS_WANTED);
	return mlx_command_with(hca, MLX_MAP_EQ, number, EVENTS_WANTED);
}

void mlx_check_health(struct mlx *hca)
{
	hca->next_health_check = deadline_in_ms(HEALTH_CHECK_MS);
	for (uint32_t i = 0; i < hca->error_dwords && !hca->failed; i++) {
		uint32_t word = mlx_read(hca->error_buffer + 4 * i);

		if (word)
			mlx_fail(hca, word == UINT32_MAX ? "dropped off the PCI bus" : fatal_error);
	}
}

static void handle_event(struct mlx *hca, const struct mlxprm_event_queue_entry_st *event)
{
	unsigned int port_index = prm_get(event, MLX_EQE_PORT) - 1;

	switch (prm_get(event, MLX_EQE_EVENT_TYPE)) {
	case EVENT_PORT:
		if (port_index < hca->limits.ports)
			ib_port_changed(&hca->device.ports[port_index]);
		break;
	case EVENT_CQ_ERROR:
		mlx_fail(hca, "could not write to a completion queue");
		break;
	case EVENT_DEVICE_FATAL:
		mlx_fail(hca, fatal_error);
		break;
	default:
		break;
	}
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
