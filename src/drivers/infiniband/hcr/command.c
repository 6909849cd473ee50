#include <ipxe/string.h>
#include <ipxe/task.h>
#include "card.h"

#define HCR 0x80680
#define HCR_STATUS (HCR + 0x18)
#define POLLED_TOKEN 0xffff
/* The manual's time classes are not kept. The vendor advises 10 s, and Linux allows 60. */
#define TIMEOUT_MS 10000
#define SLOW_TIMEOUT_MS 60000
#define HEALTH_CHECK_MS 100
#define YIELD_AFTER_MS 50

/* Lists of a key byte and a text. An opcode's low byte tells it from the others. */
static const char command_names[] =
	"\001SYS_EN\0\002SYS_DIS\0\003QUERY_DEV_LIM\0\004QUERY_FW\0\005QUERY_DDR\0"
	"\006QUERY_ADAPTER\0\007INIT_HCA\0\010CLOSE_HCA\0\011INIT_PORT\0\012CLOSE_PORT\0"
	"\014SET_PORT\0\015SW2HW_MPT\0\017HW2SW_MPT\0\021WRITE_MTT\0\022MAP_EQ\0"
	"\023SW2HW_EQ\0\024HW2SW_EQ\0"
	"\026SW2HW_CQ\0\027HW2SW_CQ\0\031RST2INIT\0\032INIT2RTR\0\033RTR2RTS\0\034RTS2RTS\0"
	"\035SQERR2RTS\0\0362ERR\0\037RTS2SQD\0\040SQD2RTS\0\0412RST\0\043CONF_SPECIAL_QP\0"
	"\044MAD_IFC\0\046WRITE_MGM\0\047MGID_HASH\0\055INIT2INIT\0\070SQD2SQD\0\103QUERY_PORT\0"
	"\115SENSE_PORT\0\366RUN_FW\0\370ENABLE_LAM\0\371UNMAP_ICM\0\372MAP_ICM\0"
	"\373UNMAP_ICM_AUX\0\374MAP_ICM_AUX\0\375SET_ICM_SIZE\0\376UNMAP_FA\0\377MAP_FA\0";
static const char status_texts[] =
	"\001internal error\0\002unknown command\0\003bad parameter\0\004bad system state\0"
	"\005bad resource\0\006resource busy\0\007the card's memory is faulty\0"
	"\010limit exceeded\0\011bad resource state\0\012bad index\0"
	"\013the flash image is damaged\0\014ICM error\0\020bad QP state\0"
	"\042no attached memory\0\060MAD discarded\0\100bad size\0"
	"\120firmware needs a multi-function driver\0";

void *mlx_mailbox(struct mlx *hca)
{
	/* All of it: newer firmware reads further than our layouts go. */
	return memset(hca->mailboxes.cpu, 0, PAGE_BYTES);
}

static bool is_idle(const struct mlx *hca, uint32_t status)
{
	return !prm_extract(status, MLX_HCR_GO) &&
	       (!hca->family->has_toggle || prm_extract(status, MLX_HCR_T) == hca->toggle);
}

int mlx_await_firmware(struct mlx *hca)
{
	struct ib_wait wait = { time_now_us(), "start", "its firmware", false };

	hca->toggle = false;
	while (!is_idle(hca, mlx_read(hca->registers.regs + HCR_STATUS))) {
		if (ib_waited_ms(&hca->device, &wait) > TIMEOUT_MS)
			return error_set(-ETIMEDOUT,
					 "the card's firmware does not start. Switch the machine "
					 "off and on; if that does not help, reflash the card.");
		ib_pause(true);
		if (hca->starting && ib_start_is_called_off(&hca->device))
			return -ECANCELED;
	}
	return 0;
}

static void post(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value)
{
	struct mlxprm_hca_command_register_st hcr = { 0 };

	hca->toggle = hca->family->has_toggle && !hca->toggle;
	prm_set64(&hcr, MLX_HCR_IN_PARAM, command & MLX_IN_MAILBOX ? hca->mailboxes.bus : value);
	prm_set(&hcr, MLX_HCR_INPUT_MODIFIER, modifier);
	if (command & MLX_OUT_MAILBOX) {
		/* Older firmware writes less than we read. */
		memset((uint8_t *)hca->mailboxes.cpu + PAGE_BYTES, 0, PAGE_BYTES);
		prm_set64(&hcr, MLX_HCR_OUT_PARAM, hca->mailboxes.bus + PAGE_BYTES);
	}
	prm_set(&hcr, MLX_HCR_TOKEN, POLLED_TOKEN);
	prm_set(&hcr, MLX_HCR_OPCODE, prm_extract(command, MLX_HCR_OPCODE));
	prm_set(&hcr, MLX_HCR_OPCODE_MODIFIER, prm_extract(command, MLX_HCR_OPCODE_MODIFIER));
	prm_set(&hcr, MLX_HCR_T, hca->toggle);
	prm_set(&hcr, MLX_HCR_GO, 1);
	/* Dword by dword, in rising order: the card starts as soon as it sees the last. */
	for (size_t i = 0; i < ARRAY_SIZE(hcr.dw); i++)
		mmio_write_raw32(hca->registers.regs + HCR + 4 * i, hcr.dw[i]);
}

/* Fails the card if the command never ends. */
static int await_completion(struct mlx *hca, unsigned int command, struct ib_wait *wait)
{
	uint64_t timeout_ms = command & MLX_SLOW ? SLOW_TIMEOUT_MS : TIMEOUT_MS, checked_ms = 0;

	while (!hca->failed) {
		/* The time comes first: a machine that was paused gets one more look. */
		uint64_t waited_us = time_now_us() - wait->began_us;
		uint32_t status = mlx_read(hca->registers.regs + HCR_STATUS);

		if (is_idle(hca, status)) {
			hca->status = prm_extract(status, MLX_HCR_STATUS);
			dma_read_barrier();
			return 0;
		}
		if (status == UINT32_MAX)
			mlx_fail(hca, prm_off_the_bus);
		if (waited_us > timeout_ms * 1000)
			mlx_fail(hca, "stopped answering commands");

		uint64_t waited_ms = ib_waited_ms(&hca->device, wait);

		/*
		 * No known driver reads the error buffer before INIT_HCA is done, so it may hold
		 * anything until then. It counts only once the command is overdue as well.
		 */
		if ((hca->initialised || waited_ms > TIMEOUT_MS) &&
		    waited_ms - checked_ms >= HEALTH_CHECK_MS) {
			mlx_check_health(hca);
			checked_ms = waited_ms;
		}
		if (waited_ms < YIELD_AFTER_MS) {
			/* Most take microseconds. Leave firmware alone during the longer ones. */
			delay_us(MIN(2 + waited_us / 8, 1000));
			continue;
		}
		ib_pause(hca->starting);
		if (hca->starting && ib_start_is_called_off(&hca->device))
			return -ECANCELED;
	}
	ib_command_failed(&hca->device, "%s: no answer", wait->object);
	return error_set(-ETIMEDOUT,
			 "the card did not finish %s. Switch the machine off and on; if that does "
			 "not help, reseat or replace the card.",
			 wait->object);
}

/* Some statuses are the answer to a question, and no fault. */
static bool is_answer(unsigned int command, uint8_t status)
{
	return !status || status == MLX_STATUS_NO_ATTACHED_MEMORY ||
	       status == MLX_STATUS_MAD_DISCARDED ||
	       (command == MLX_SET_PORT && mlx_status_is_no_room(status));
}

int mlx_command_with(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value)
{
	const char *name = prm_text_of(command_names, command, "a command");
	mmio_t result = hca->registers.regs + HCR + MLX_HCR_OUT_PARAM;

	hca->status = 0;
	if (hca->failed)
		return error_set(-EIO, "the card has failed, and needs a reset.");
	/* Beforehand, in case it takes the machine down. */
	ib_debug(&hca->device, "%s 0x%x ...", name, modifier);
	post(hca, command, modifier, value);

	struct ib_wait wait = { time_now_us(), "finish", name, false };
	int rc = await_completion(hca, command, &wait);

	if (rc)
		return rc;

	const char *outcome =
		hca->status ? prm_text_of(status_texts, hca->status, "error") : "done";

	(is_answer(command, hca->status) ? ib_debug : ib_command_failed)(
		&hca->device, "%s 0x%x: %s (status 0x%02x, %u us)", name, modifier, outcome,
		hca->status, (unsigned int)(time_now_us() - wait.began_us));
	if (hca->status)
		return error_set(
			-EIO, "the card refused %s: %s (status 0x%02x). Newer firmware may help.",
			name, outcome, hca->status);
	if (command & MLX_OUT_VALUE) {
		hca->result = (uint64_t)mlx_read(result) << 32;
		hca->result |= mlx_read(result + 4);
	}
	return 0;
}

int mlx_command(struct mlx *hca, unsigned int command, uint32_t modifier)
{
	return mlx_command_with(hca, command, modifier, 0);
}

void mlx_command_or_fail(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value)
{
	/* Asking first keeps the sentence of whatever failed it. */
	if (!hca->failed && mlx_command_with(hca, command, modifier, value))
		mlx_fail(hca, "refused to release a resource");
}

void mlx_undo_later(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value)
{
	ASSERT(hca->undo_count < ARRAY_SIZE(hca->undo));
	hca->undo[hca->undo_count++] = (struct mlx_undo){ command, modifier, value };
}

int mlx_command_undoable(struct mlx *hca, unsigned int command, uint32_t modifier,
			 unsigned int undo)
{
	int rc = mlx_command(hca, command, modifier);

	if (!rc)
		mlx_undo_later(hca, undo, modifier, 0);
	return rc;
}

/* As Linux does it: in pieces that are a power of two. */
static void unmap_icm(struct mlx *hca, uint64_t address, uint32_t pages)
{
	while (pages) {
		uint32_t piece = MIN(1U << log2_floor(pages), MLX_ICM_BLOCK_BYTES / PAGE_BYTES);

		mlx_command_or_fail(hca, MLX_UNMAP_ICM, piece, address);
		address += piece * PAGE_BYTES;
		pages -= piece;
	}
}

void mlx_undo_all(struct mlx *hca)
{
	while (hca->undo_count) {
		const struct mlx_undo *undo = &hca->undo[--hca->undo_count];

		if (undo->command == MLX_UNMAP_ICM)
			unmap_icm(hca, undo->value, undo->modifier);
		else
			mlx_command_or_fail(hca, undo->command, undo->modifier, undo->value);
	}
}
