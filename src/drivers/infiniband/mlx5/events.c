/* The one event queue, which is polled and never interrupts. */
#include <ipxe/format.h>
#include "queues.h"

/* A program on top of us may not poll for long, and firmware takes an overflow for fatal. */
#define LOG_ENTRIES 10
#define DOORBELL_WITHOUT_ARMING 0x48
#define INDEX_BITS 24

enum event_type {
	EVENT_CQ_ERROR = 0x04,
	EVENT_INTERNAL_ERROR = 0x08,
	EVENT_PORT = 0x09,
	EVENT_PAGES = 0x0b,
};

/* Errors of a QP need no event: they show in its completions. */
#define EVENTS_WANTED \
	(1 << EVENT_CQ_ERROR | 1 << EVENT_INTERNAL_ERROR | 1 << EVENT_PORT | 1 << EVENT_PAGES)
#define PORT_MUST_REREGISTER 9

int mlx5_start_events(struct mlx5 *hca)
{
	struct mlx5_ring *eq = &hca->eq;
	int rc = mlx5_ring_alloc(hca, eq, MIN(mlx5_cap(hca, LOG_MAX_EQ_SZ), LOG_ENTRIES),
				 MLX5_EMPTY_EVENT);

	if (rc)
		return rc;

	struct mlx5_create_eq_in *input = mlx5_prepare(hca, MLX5_CREATE_EQ, 0);

	prm_set(input, MLX5_EQC_LOG_EQ_SIZE, eq->log_entries);
	prm_set(input, MLX5_EQC_UAR_PAGE, hca->uar.number);
	prm_set64(input, MLX5_EQC_EVENT_BITMASK, EVENTS_WANTED);
	return mlx5_create_queue(hca, sizeof(*input), eq->memory.bus, mlx5_ring_bytes(eq),
				 &eq->object, MLX5_DESTROY_EQ);
}

static void handle_port_event(struct mlx5 *hca, const struct mlx5_eqe *event)
{
	unsigned int number = prm_get(event, MLX5_EQE_PORT);

	if (!number || number > hca->device.limits.ports)
		return;
	ib_port_changed(&hca->device.ports[number - 1]);
	if (prm_get(event, MLX5_EQE_SUB_TYPE) == PORT_MUST_REREGISTER)
		ib_port_must_reregister(&hca->device.ports[number - 1]);
}

static void handle_event(struct mlx5 *hca, const struct mlx5_eqe *event)
{
	static const char names[] =
		"\004completion queue error\0\010internal error\0\011port\0\013pages\0";
	unsigned int type = prm_get(event, MLX5_EQE_TYPE);

	ib_debug(&hca->device, "event 0x%02x.%02x (%s): %s", type,
		 prm_get(event, MLX5_EQE_SUB_TYPE), prm_text_of(names, type, "unknown"),
		 hex_text(prm_part(event, MLX5_EQE_DATA), 12, 0).text);
	switch (type) {
	case EVENT_CQ_ERROR:
		mlx5_fail(hca, "could not write to a completion queue");
		break;
	case EVENT_INTERNAL_ERROR:
		hca->next_health_check = 0;
		mlx5_check_health(hca); /* for the cause */
		mlx5_fail(hca, prm_fatal_error);
		break;
	case EVENT_PORT:
		handle_port_event(hca, event);
		break;
	case EVENT_PAGES:
		mlx5_serve_page_request(hca, prm_get(event, MLX5_EQE_FUNCTION_ID),
					(int32_t)prm_get(event, MLX5_EQE_PAGE_COUNT));
		break;
	default:
		break;
	}
}

void mlx5_take_events(struct mlx5 *hca)
{
	struct mlx5_ring *eq = &hca->eq;
	uint32_t before = eq->consumed;
	const struct mlx5_eqe *event;

	if (!eq->object.release)
		return;
	/* The card reuses no entry before the report below, so this ends within one lap. */
	while (!hca->failed && (event = mlx5_ring_peek(eq))) {
		eq->consumed++;
		handle_event(hca, event);
	}
	if (!hca->failed && eq->consumed != before)
		mmio_write_raw32(mlx5_doorbell(hca, DOORBELL_WITHOUT_ARMING),
				 cpu_to_be32(eq->object.number << INDEX_BITS |
					     (eq->consumed & ((1U << INDEX_BITS) - 1))));
}

void mlx5_poll_events(struct ib_device *device)
{
	mlx5_check_health(mlx5_of(device));
	mlx5_take_events(mlx5_of(device));
}
