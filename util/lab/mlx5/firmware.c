/* The commands that start and stop a function. */
#include "mlx5/card.h"

enum {
	FUNCTION = FIELD(0x08, 15, 0),
	CURRENT_STEP = FIELD(0x08, 15, 0),
	OFFERED_STEPS = 0x6c,

	TEARDOWN_PROFILE = FIELD(0x08, 15, 0),
	TEARDOWN_REFUSED = FIELD(0x0c, 0, 0),
	PROFILE_GRACEFUL = 0,
	PROFILE_FORCED = 1,
	PROFILE_FAST = 2,

	ADAPTER_IEEE_VENDOR = FIELD(0x28, 23, 0),
	ADAPTER_PCI_VENDOR = FIELD(0x2c, 15, 0),
	ADAPTER_BOARD = 0x100,
};

uint8_t lab_mlx5_enable_hca(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_function *function = &card_of(hca)->function;

	if (get(command->in, FUNCTION))
		return lab_mlx5_invalid(hca, command, "a function other than its own, which is 0");
	if (function->phase != PHASE_DISABLED) {
		lab_mlx5_untimely(hca, command, "a second time");
		return STATUS_BAD_RESOURCE_STATE;
	}
	function->phase = PHASE_ENABLED;
	function->log_max_qps = config_of(hca)->log_max_qps - 1;
	function->checksum_mode = 1;
	return STATUS_OK;
}

uint8_t lab_mlx5_disable_hca(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_mlx5_function *function = &card_of(hca)->function;

	if (function->phase == PHASE_OPEN)
		return lab_mlx5_untimely(hca, command, "before TEARDOWN_HCA");
	if (function->pages.count)
		return lab_mlx5_untimely(hca, command, "before all pages had been taken back");
	lab_mlx5_disable(hca);
	return STATUS_OK;
}

/* Firmware that has only step 0 is older than the command. */
uint8_t lab_mlx5_query_issi(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	if (!config_of(hca)->interface_step)
		return STATUS_BAD_OPCODE;
	set(command->out, CURRENT_STEP, card_of(hca)->function.interface_step);
	lab_put32(command->out + OFFERED_STEPS, 3);
	return STATUS_OK;
}

uint8_t lab_mlx5_set_issi(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_function *function = &card_of(hca)->function;

	if (get(command->in, CURRENT_STEP) > config_of(hca)->interface_step)
		return lab_mlx5_invalid(hca, command, "a step that is not on offer");
	if (!config_of(hca)->interface_step)
		return STATUS_BAD_OPCODE;
	if (function->pages.asked_boot)
		return lab_mlx5_untimely(hca, command, "after the boot pages");
	function->interface_step = get(command->in, CURRENT_STEP);
	return STATUS_OK;
}

uint8_t lab_mlx5_init_hca(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_function *function = &card_of(hca)->function;
	const struct lab_mlx5_config *config = config_of(hca);

	if (function->phase == PHASE_OPEN)
		return lab_mlx5_untimely(hca, command, "a second time");
	if (!function->pages.asked_init ||
	    function->pages.count < config->boot_pages + config->init_pages)
		return lab_mlx5_untimely(hca, command, "before firmware had its init pages");
	function->phase = PHASE_OPEN;
	hca->checksums = hca->config.checksum_offload;
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_mlx5_port_open(&hca->port[i]);
	lab_mlx5_pages_want(hca, (int64_t)config->regular_pages - config->spare_pages);
	return STATUS_OK;
}

uint8_t lab_mlx5_teardown_hca(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_function *function = &card_of(hca)->function;
	uint32_t profile = get(command->in, TEARDOWN_PROFILE);

	if (profile == PROFILE_GRACEFUL) {
		lab_mlx5_end_session(hca);
		function->phase = PHASE_ENABLED;
		function->pages.wanted = 0;
		function->pages.returns_from = hca->now + config_of(hca)->return_us * LAB_US;
	} else if (profile == PROFILE_FORCED && config_of(hca)->force_teardown) {
		lab_mlx5_pages_check(hca);
		lab_mlx5_disable(hca);
		card_of(hca)->firmware.interface = INTERFACE_DISABLED;
	} else if (profile == PROFILE_FAST && config_of(hca)->fast_teardown) {
		lab_mlx5_pages_check(hca);
		function->phase = PHASE_CLOSING;
	} else {
		return lab_mlx5_invalid(hca, command, "a profile that is not on offer");
	}
	set(command->out, TEARDOWN_REFUSED, false);
	return STATUS_OK;
}

uint8_t lab_mlx5_query_adapter(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	static const char board[16] = "MT_0000000000";

	set(command->out, ADAPTER_IEEE_VENDOR, 0x0002c9);
	set(command->out, ADAPTER_PCI_VENDOR, hca->config.vendor_id);
	memcpy(command->out + ADAPTER_BOARD, board, sizeof(board));
	return STATUS_OK;
}

uint8_t lab_mlx5_nop(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	(void)hca, (void)command;
	return STATUS_OK;
}
