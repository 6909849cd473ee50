#include <ipxe/string.h>
#include <ipxe/task.h>
#include "mlx.h"

#define HCR 0x80680
#define HCR_STATUS (HCR + 0x18)
#define MAILBOX_USED_BYTES 512 /* the largest layout; a list of mappings may fill the page */
#define POLLED_TOKEN 0xffff
/* The manual's time classes are not kept. The vendor advises 10 s, and Linux allows 60. */
#define TIMEOUT_MS 10000
#define SLOW_TIMEOUT_MS 60000
#define HEALTH_CHECK_US 100000

/* Lists of a key byte and a text. An opcode's low byte tells it from the others. */
static const char command_names[] =
	"\001SYS_EN\0\003QUERY_DEV_LIM\0\004QUERY_FW\0\005QUERY_DDR\0\007INIT_HCA\0\011INIT_PORT\0"
	"\014SET_PORT\0\015SW2HW_MPT\0\022MAP_EQ\0\023SW2HW_EQ\0\026SW2HW_CQ\0\031RST2INIT\0"
	"\032INIT2RTR\0\033RTR2RTS\0\043CONF_SPECIAL_QP\0\044MAD_IFC\0\046WRITE_MGM\0"
	"\047MGID_HASH\0\103QUERY_PORT\0\115SENSE_PORT\0\366RUN_FW\0\370ENABLE_LAM\0\372MAP_ICM\0"
	"\374MAP_ICM_AUX\0\375SET_ICM_SIZE\0\377MAP_FA\0";
static const char status_texts[] =
	"\001internal error\0\002unknown command\0\003bad parameter\0\004bad system state\0"
	"\007the card's memory is faulty\0\010limit exceeded\0\013the flash image is damaged\0"
	"\120firmware needs a multi-function driver\0";

static const char *look_up(const char *list, uint8_t key, const char *otherwise)
{
	for (; *list; list += strlen(list) + 1)
		if ((uint8_t)*list == key)
			return list + 1;
	return otherwise;
}

void *mlx_mailbox(struct mlx *hca)
{
	return memset(hca->mailboxes.cpu, 0, MAILBOX_USED_BYTES);
}

static bool is_idle(const struct mlx *hca, uint32_t status)
{
	return !prm_extract(status, MLX_HCR_GO) &&
	       (!hca->family->has_toggle || prm_extract(status, MLX_HCR_T) == hca->toggle);
}

int mlx_await_firmware(struct mlx *hca)
{
	deadline_t deadline = deadline_in_ms(TIMEOUT_MS);

	hca->toggle = false;
	while (!is_idle(hca, mlx_read(hca->registers.regs + HCR_STATUS))) {
		if (deadline_passed(deadline))
			return error_set(-ETIMEDOUT,
					 "the card's firmware does not start. Switch the machine "
					 "off and on; if that does not help, reflash the card.");
		mlx_pause(true);
	}
	return 0;
}

static void post(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value)
{
	struct mlxprm_hca_command_register_st hcr = { 0 };

	hca->toggle = hca->family->has_toggle && !hca->toggle;
	prm_set64(&hcr, MLX_HCR_IN_PARAM, command & MLX_IN_MAILBOX ? hca->mailboxes.bus : value);
	prm_set(&hcr, MLX_HCR_INPUT_MODIFIER, modifier);
	if (command & MLX_OUT_MAILBOX)
		prm_set64(&hcr, MLX_HCR_OUT_PARAM, hca->mailboxes.bus + PAGE_BYTES);
	prm_set(&hcr, MLX_HCR_TOKEN, POLLED_TOKEN);
	prm_set(&hcr, MLX_HCR_OPCODE, prm_extract(command, MLX_HCR_OPCODE));
	prm_set(&hcr, MLX_HCR_OPCODE_MODIFIER, prm_extract(command, MLX_HCR_OPCODE_MODIFIER));
	prm_set(&hcr, MLX_HCR_T, hca->toggle);
	prm_set(&hcr, MLX_HCR_GO, 1);
	/* Dword by dword, in rising order: the card starts as soon as it sees the last. */
	for (size_t i = 0; i < ARRAY_SIZE(hcr.dw); i++)
		mmio_write_raw32(hca->registers.regs + HCR + 4 * i, hcr.dw[i]);
}

/* Returns false, with the card failed, if the command never ends. */
static bool await_completion(struct mlx *hca, unsigned int command)
{
	uint64_t start = time_now_us(), checked = 0;
	uint64_t timeout_us = (command & MLX_SLOW ? SLOW_TIMEOUT_MS : TIMEOUT_MS) * 1000UL;

	while (!hca->failed) {
		/* The time comes first: a machine that was paused gets one more look. */
		uint64_t waited = time_now_us() - start;
		uint32_t status = mlx_read(hca->registers.regs + HCR_STATUS);

		if (is_idle(hca, status)) {
			hca->status = prm_extract(status, MLX_HCR_STATUS);
			dma_read_barrier();
			return true;
		}
		/* Until INIT_HCA is done, the error buffer may hold anything. */
		if (hca->initialised && waited - checked >= HEALTH_CHECK_US) {
			mlx_check_health(hca);
			checked = waited;
		}
		if (waited > timeout_us)
			mlx_fail(hca, "stopped answering commands");
		/* Most commands take microseconds. Leave firmware alone during the long ones. */
		delay_us(MIN(2 + waited / 8, 1000));
	}
	return false;
}

int mlx_command_with(struct mlx *hca, unsigned int command, uint32_t modifier, uint64_t value)
{
	const char *name = look_up(command_names, command, "a command");
	mmio_t result = hca->registers.regs + HCR + MLX_HCR_OUT_PARAM;

	hca->status = 0;
	if (hca->failed)
		return error_set(-EIO, "the card has failed, and needs a reset.");
	post(hca, command, modifier, value);
	if (!await_completion(hca, command))
		return error_set(-ETIMEDOUT,
				 "the card did not finish %s. Switch the machine off and on; if "
				 "that does not help, reseat or replace the card.",
				 name);
	if (hca->status)
		return error_set(
			-EIO, "the card refused %s: %s (status 0x%02x). Newer firmware may help.",
			name, look_up(status_texts, hca->status, "error"), hca->status);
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

void mlx_undo_all(struct mlx *hca)
{
	while (hca->undo_count) {
		const struct mlx_undo *undo = &hca->undo[--hca->undo_count];

		mlx_command_or_fail(hca, undo->command, undo->modifier, undo->value);
	}
}
