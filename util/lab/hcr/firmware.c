/* Starting and stopping the card's firmware, and lending it memory. */
#include "hcr/card.h"

/* The ratio that logs of real cards show. */
static uint64_t aux_pages(uint64_t icm_bytes)
{
	return icm_bytes / LAB_PAGE / 510 + 1;
}

uint8_t lab_do_sys_en(struct lab_hca *hca, struct lab_command *command)
{
	command->out_param = 0;
	card_of(hca)->firmware.phase = LAB_PHASE_RUNNING;
	return LAB_STATUS_OK;
}

uint8_t lab_do_sys_dis(struct lab_hca *hca, struct lab_command *command)
{
	(void)command;
	lab_ddr_free(hca);
	card_of(hca)->firmware.phase = LAB_PHASE_STOPPED;
	return LAB_STATUS_OK;
}

uint8_t lab_do_map_fa(struct lab_hca *hca, struct lab_command *command)
{
	card_of(hca)->firmware.started = true;
	return lab_mappings_add(hca, &card_of(hca)->firmware.area, command);
}

uint8_t lab_do_run_fw(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;

	if (firmware->area.bytes / LAB_PAGE < config_of(hca)->fw_pages)
		return lab_command_misplaced(hca, command,
					     "before the whole firmware area was lent");
	if (!lab_mappings_scribble(hca, &firmware->area, LAB_WRITE))
		return LAB_STATUS_INTERNAL;
	firmware->phase = LAB_PHASE_RUNNING;
	return LAB_STATUS_OK;
}

uint8_t lab_do_unmap_fa(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;

	if (!firmware->started)
		return lab_command_misplaced(hca, command, "with no firmware left to stop");
	if (firmware->aux.bytes)
		return lab_command_misplaced(hca, command, "before UNMAP_ICM_AUX");
	if (firmware->phase == LAB_PHASE_RUNNING)
		lab_mappings_scribble(hca, &firmware->area, LAB_READ);
	lab_mappings_clear(&firmware->area);
	firmware->icm_bytes = 0;
	firmware->started = false;
	firmware->phase = LAB_PHASE_STOPPED;
	return LAB_STATUS_OK;
}

uint8_t lab_do_set_icm_size(struct lab_hca *hca, struct lab_command *command)
{
	if (card_of(hca)->firmware.aux.bytes)
		return lab_command_misplaced(hca, command, "after MAP_ICM_AUX");
	if (!command->in_param || command->in_param > LAB_ICM_MAX_BYTES)
		return lab_command_invalid(hca, command, "a size of 0, or above max_icm_size");
	card_of(hca)->firmware.icm_bytes = command->in_param;
	command->out_param = aux_pages(command->in_param);
	return LAB_STATUS_OK;
}

uint8_t lab_do_map_icm_aux(struct lab_hca *hca, struct lab_command *command)
{
	if (!card_of(hca)->firmware.icm_bytes)
		return lab_command_misplaced(hca, command, "before SET_ICM_SIZE");
	return lab_mappings_add(hca, &card_of(hca)->firmware.aux, command);
}

uint8_t lab_do_unmap_icm_aux(struct lab_hca *hca, struct lab_command *command)
{
	if (card_of(hca)->firmware.icm.bytes)
		return lab_command_misplaced(hca, command, "while ICM was still mapped");
	lab_mappings_clear(&card_of(hca)->firmware.aux);
	return LAB_STATUS_OK;
}

uint8_t lab_do_map_icm(struct lab_hca *hca, struct lab_command *command)
{
	struct lab_firmware *firmware = &card_of(hca)->firmware;

	if (firmware->aux.bytes / LAB_PAGE < aux_pages(firmware->icm_bytes))
		return lab_command_misplaced(hca, command,
					     "before the whole auxiliary area was lent");
	return lab_mappings_add(hca, &firmware->icm, command);
}

/* Both Linux and iPXE name more pages than they mapped, so the excess is ignored. */
uint8_t lab_do_unmap_icm(struct lab_hca *hca, struct lab_command *command)
{
	if (command->in_param % LAB_PAGE)
		return lab_command_invalid(hca, command, "an address inside a page");
	lab_mappings_remove(&card_of(hca)->firmware.icm, command->in_param,
			    (uint64_t)command->modifier * LAB_PAGE);
	if (card_of(hca)->firmware.phase == LAB_PHASE_OPEN && !lab_tables_check_backing(hca))
		return LAB_STATUS_BUSY;
	return LAB_STATUS_OK;
}
