/* The command register: it takes a command, lets time pass, and then dispatches it. */
#include "hcr/card.h"

enum {
	HCR_IN_PARAM = 0x00,
	HCR_MODIFIER = 0x08,
	HCR_OUT_PARAM = 0x0c,
	HCR_TOKEN = 0x14,
	HCR_CONTROL = 0x18,
	BIT_TOGGLE = 21,
	BIT_EVENT = 22,
	BIT_GO = 23,

	STOPPED = 1 << LAB_PHASE_STOPPED,
	RUNNING = 1 << LAB_PHASE_RUNNING,
	OPEN = 1 << LAB_PHASE_OPEN,
	STARTED = RUNNING | OPEN,
	ALWAYS = STOPPED | STARTED,
};

struct row {
	uint16_t opcode;
	const char *name;
	enum lab_command_set set;
	uint8_t phases;
	uint16_t mailbox_len;
	lab_handler *handler;
};

static uint8_t nothing_to_do(struct lab_hca *hca, struct lab_command *command)
{
	(void)hca;
	(void)command;
	return LAB_STATUS_OK;
}

#define CMD(name) LAB_CMD_##name, #name

static const struct row rows[] = {
	{ CMD(SYS_EN), LAB_SET_CARD_MEMORY, STOPPED, 0, lab_do_sys_en },
	{ CMD(SYS_DIS), LAB_SET_CARD_MEMORY, RUNNING, 0, lab_do_sys_dis },
	{ CMD(SYS_DIS), LAB_SET_ATTACHED_MEMORY, STOPPED, 0,
	  nothing_to_do }, /* Linux's DISABLE_LAM */
	{ CMD(QUERY_FW), LAB_SET_CARD_MEMORY, STARTED, 0, lab_do_query_fw },
	{ CMD(QUERY_FW), LAB_SET_LENT_MEMORY, ALWAYS, 0, lab_do_query_fw },
	{ CMD(QUERY_DDR), LAB_SET_CARD_MEMORY, STARTED, 0, lab_do_query_ddr },
	{ CMD(ENABLE_LAM), LAB_SET_ATTACHED_MEMORY, STOPPED, 0, lab_do_query_ddr },
	{ CMD(DISABLE_LAM), LAB_SET_ATTACHED_MEMORY, STOPPED, 0, nothing_to_do },
	{ CMD(MAP_FA), LAB_SET_LENT_MEMORY, STOPPED, 0, lab_do_map_fa },
	{ CMD(RUN_FW), LAB_SET_LENT_MEMORY, STOPPED, 0, lab_do_run_fw },
	{ CMD(UNMAP_FA), LAB_SET_LENT_MEMORY, STOPPED | RUNNING, 0, lab_do_unmap_fa },
	{ CMD(QUERY_DEV_LIM), LAB_SET_COMMON, STARTED, 0, lab_do_query_dev_lim },
	{ CMD(QUERY_ADAPTER), LAB_SET_COMMON, STARTED, 0, lab_do_query_adapter },
	{ CMD(MOD_STAT_CFG), LAB_SET_LENT_MEMORY, STARTED, 0, lab_do_mod_stat_cfg },
	{ CMD(SET_ICM_SIZE), LAB_SET_LENT_MEMORY, RUNNING, 0, lab_do_set_icm_size },
	{ CMD(MAP_ICM_AUX), LAB_SET_LENT_MEMORY, RUNNING, 0, lab_do_map_icm_aux },
	{ CMD(UNMAP_ICM_AUX), LAB_SET_LENT_MEMORY, RUNNING, 0, lab_do_unmap_icm_aux },
	{ CMD(MAP_ICM), LAB_SET_LENT_MEMORY, STARTED, 0, lab_do_map_icm },
	{ CMD(UNMAP_ICM), LAB_SET_LENT_MEMORY, STARTED, 0, lab_do_unmap_icm },
	{ CMD(INIT_HCA), LAB_SET_COMMON, RUNNING, 0x200, lab_do_init_hca },
	{ CMD(QUERY_HCA), LAB_SET_COMMON, OPEN, 0, lab_do_query_hca },
	{ CMD(CLOSE_HCA), LAB_SET_COMMON, OPEN, 0, lab_do_close_hca },
	{ CMD(NOP), LAB_SET_COMMON, ALWAYS, 0, nothing_to_do },
	{ CMD(DIAG_RPRT), LAB_SET_COMMON, OPEN, 0, lab_do_diag_rprt },

	{ CMD(SW2HW_MPT), LAB_SET_COMMON, OPEN, 0x40, lab_do_sw2hw_mpt },
	{ CMD(QUERY_MPT), LAB_SET_COMMON, OPEN, 0, lab_do_query_mpt },
	{ CMD(HW2SW_MPT), LAB_SET_COMMON, OPEN, 0, lab_do_hw2sw_mpt },
	{ CMD(WRITE_MTT), LAB_SET_COMMON, OPEN, 0, lab_do_write_mtt },
	{ CMD(SYNC_TPT), LAB_SET_COMMON, OPEN, 0, nothing_to_do }, /* no translation is cached */
	{ CMD(SW2HW_EQ), LAB_SET_COMMON, OPEN, 0x40, lab_do_sw2hw_eq },
	{ CMD(QUERY_EQ), LAB_SET_COMMON, OPEN, 0, lab_do_query_eq },
	{ CMD(HW2SW_EQ), LAB_SET_COMMON, OPEN, 0, lab_do_hw2sw_eq },
	{ CMD(MAP_EQ), LAB_SET_COMMON, OPEN, 0, lab_do_map_eq },
	{ CMD(SW2HW_CQ), LAB_SET_COMMON, OPEN, 0x40, lab_do_sw2hw_cq },
	{ CMD(QUERY_CQ), LAB_SET_COMMON, OPEN, 0, lab_do_query_cq },
	{ CMD(HW2SW_CQ), LAB_SET_COMMON, OPEN, 0, lab_do_hw2sw_cq },
	{ CMD(MODIFY_CQ), LAB_SET_TUNING, OPEN, 0x40, lab_do_modify_cq },
	{ CMD(SW2HW_SRQ), LAB_SET_COMMON, OPEN, 0x30, lab_do_sw2hw_srq },
	{ CMD(QUERY_SRQ), LAB_SET_COMMON, OPEN, 0, lab_do_query_srq },
	{ CMD(HW2SW_SRQ), LAB_SET_COMMON, OPEN, 0, lab_do_hw2sw_srq },
	{ CMD(ARM_SRQ), LAB_SET_COMMON, OPEN, 0, lab_do_arm_srq },

	{ CMD(RST2INIT_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_rst2init_qp },
	{ CMD(INIT2INIT_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(INIT2RTR_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(RTR2RTS_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(RTS2RTS_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(SQERR2RTS_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(RTS2SQD_QP), LAB_SET_COMMON, OPEN, 0, lab_do_modify_qp },
	{ CMD(SQD2SQD_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(SQD2RTS_QP), LAB_SET_COMMON, OPEN, 0x100, lab_do_modify_qp },
	{ CMD(2ERR_QP), LAB_SET_COMMON, OPEN, 0, lab_do_2err_qp },
	{ CMD(2RST_QP), LAB_SET_COMMON, OPEN, 0, lab_do_2rst_qp },
	{ CMD(QUERY_QP), LAB_SET_COMMON, OPEN, 0, lab_do_query_qp },
	{ CMD(CONF_SPECIAL_QP), LAB_SET_COMMON, OPEN, 0, lab_do_conf_special_qp },
	{ CMD(READ_MGM), LAB_SET_COMMON, OPEN, 0, lab_do_read_mgm },
	{ CMD(WRITE_MGM), LAB_SET_COMMON, OPEN, 0, lab_do_write_mgm },
	{ CMD(MGID_HASH), LAB_SET_COMMON, OPEN, LAB_GID_LEN, lab_do_mgid_hash },

	{ CMD(INIT_PORT), LAB_SET_INIT_IB, OPEN, 0x28, lab_do_init_port },
	{ CMD(INIT_PORT), LAB_SET_INIT_PORT, OPEN, 0, lab_do_init_port },
	{ CMD(CLOSE_PORT), LAB_SET_COMMON, OPEN, 0, lab_do_close_port },
	{ CMD(SET_PORT), LAB_SET_INIT_IB, OPEN, 0x10, lab_do_set_port },
	{ CMD(SET_PORT), LAB_SET_INIT_PORT, OPEN, 0x74, lab_do_set_port },
	{ CMD(QUERY_PORT), LAB_SET_INIT_PORT, STARTED, 0, lab_do_query_port },
	{ CMD(SENSE_PORT), LAB_SET_INIT_PORT, STARTED, 0, lab_do_sense_port },
	{ CMD(SET_MCAST_FLTR), LAB_SET_INIT_PORT, OPEN, 0, lab_do_set_mcast_fltr },
	{ CMD(SET_VLAN_FLTR), LAB_SET_INIT_PORT, OPEN, 0, lab_do_set_vlan_fltr },
	{ CMD(DUMP_ETH_STATS), LAB_SET_INIT_PORT, OPEN, 0, lab_do_dump_eth_stats },
	{ CMD(SET_NODE), LAB_SET_TUNING, OPEN, 64, lab_do_set_node },
	{ CMD(MAD_IFC), LAB_SET_COMMON, OPEN, LAB_MAD_LEN, lab_do_mad_ifc },
};

static const struct row *find_row(uint16_t opcode, unsigned int sets)
{
	for (size_t i = 0; i < LAB_COUNT(rows); i++)
		if (rows[i].opcode == opcode && (rows[i].set & sets))
			return &rows[i];
	return NULL;
}

const char *lab_hca_command_name(uint16_t opcode)
{
	const struct row *row = find_row(opcode, ~0u);

	return row ? row->name : "an unknown command";
}

uint8_t lab_command_misplaced(struct lab_hca *hca, const struct lab_command *command,
			      const char *when)
{
	if (card_of(hca)->firmware.erred)
		return LAB_STATUS_BAD_PHASE;
	return lab_hca_refuse(hca, LAB_STATUS_BAD_PHASE, LAB_RULE_COMMAND_ORDER, "%s came %s.",
			      command->name, when);
}

uint8_t lab_command_invalid(struct lab_hca *hca, const struct lab_command *command,
			    const char *what)
{
	return lab_hca_refuse(hca, LAB_STATUS_BAD_PARAMETER, LAB_RULE_COMMAND_PARAMETER,
			      "%s (modifier %#x) was given %s.", command->name, command->modifier,
			      what);
}

static bool check_mailbox(struct lab_hca *hca, const struct lab_command *command, uint64_t address,
			  uint64_t len)
{
	if (address && address % LAB_PAGE == 0 && len <= LAB_PAGE)
		return true;
	return lab_hca_break(hca, LAB_RULE_MAILBOX,
			     "%s needs a mailbox of one aligned page, not %" PRIu64
			     " bytes at %#" PRIx64 ".",
			     command->name, len, address);
}

bool lab_command_fetch(struct lab_hca *hca, struct lab_command *command, uint64_t len)
{
	struct lab_hca_command *entry = lab_journal_newest(hca);

	if (!check_mailbox(hca, command, command->in_param, len) ||
	    !lab_dma_copy(hca, command->in_param, command->in, len, LAB_READ))
		return false;
	memcpy(entry->mailbox, command->in, lab_least(len, sizeof(entry->mailbox)));
	return true;
}

uint8_t lab_command_reply(struct lab_hca *hca, struct lab_command *command, const uint8_t *bytes,
			  size_t len)
{
	if (!check_mailbox(hca, command, command->out_param, len) ||
	    !lab_dma_copy(hca, command->out_param, (void *)bytes, len, LAB_WRITE))
		return LAB_STATUS_BAD_PARAMETER;
	return LAB_STATUS_OK;
}

static uint8_t dispatch(struct lab_hca *hca, struct lab_command *command)
{
	static const char *const in_phase[] = {
		[LAB_PHASE_STOPPED] = "while the firmware was stopped",
		[LAB_PHASE_RUNNING] = "after the firmware started, with no INIT_HCA in force",
		[LAB_PHASE_OPEN] = "between INIT_HCA and CLOSE_HCA",
	};
	const struct row *row = find_row(command->opcode, chip_of(hca)->command_sets);
	uint8_t status;

	if (lab_journal_fails(hca, &status)) {
		card_of(hca)->firmware.erred = true;
		return status;
	}
	if (card_of(hca)->firmware.inherited)
		return lab_hca_refuse(hca, LAB_STATUS_BAD_PHASE, LAB_RULE_RESET_FIRST,
				      "%s came before a reset, and earlier software has left the "
				      "card running.",
				      command->name);
	if (!row)
		return LAB_STATUS_BAD_OPCODE;
	if (!(row->phases >> card_of(hca)->firmware.phase & 1))
		return lab_command_misplaced(hca, command, in_phase[card_of(hca)->firmware.phase]);
	if (row->mailbox_len && !lab_command_fetch(hca, command, row->mailbox_len))
		return LAB_STATUS_BAD_PARAMETER;
	return row->handler(hca, command);
}

static void announce(struct lab_hca *hca, const struct lab_hca_command *done)
{
	uint8_t event[LAB_ENTRY_BYTES];

	lab_event_begin(hca, event, LAB_EVENT_COMMAND, 0);
	lab_put16(event + 0x06, lab_get16(card_of(hca)->firmware.hcr.bytes + HCR_TOKEN));
	event[0x0f] = done->status;
	lab_put64(event + 0x10, done->out_param);
	lab_event_post(hca, event);
}

static void execute(struct lab_hca *hca)
{
	struct lab_hca_command *entry = lab_journal_newest(hca);
	uint8_t *hcr = card_of(hca)->firmware.hcr.bytes;
	struct lab_command command = {
		.name = lab_hca_command_name(entry->opcode),
		.opcode = entry->opcode,
		.op = entry->op_modifier,
		.modifier = entry->in_modifier,
		.in_param = entry->in_param,
		.out_param = entry->out_param,
	};

	entry->status = dispatch(hca, &command);
	entry->out_param = command.out_param;
	lab_hca_trace(hca, "%s (%#x) op %u modifier %#x: status %#x", command.name, command.opcode,
		      command.op, command.modifier, entry->status);
	lab_set_bit(hcr, HCR_CONTROL, BIT_GO, false);
	if (lab_bit(hcr, HCR_CONTROL, BIT_EVENT)) {
		announce(hca, entry);
	} else {
		hcr[HCR_CONTROL] = entry->status;
		lab_put64(hcr + HCR_OUT_PARAM, entry->out_param);
	}
	lab_hca_wake(hca);
}

static uint64_t finish_time(struct lab_hca *hca)
{
	uint16_t opcode = lab_journal_newest(hca)->opcode;
	bool starts =
		opcode == LAB_CMD_SYS_EN || opcode == LAB_CMD_RUN_FW || opcode == LAB_CMD_INIT_HCA;

	if (lab_journal_hangs(hca))
		return LAB_NEVER;
	return hca->now + (starts ? hca->config.start_command_us : hca->config.command_us) * LAB_US;
}

void lab_hcr_run(struct lab_hca *hca)
{
	struct lab_hcr *hcr = &card_of(hca)->firmware.hcr;

	if (!lab_bit(hcr->bytes, HCR_CONTROL, BIT_GO))
		return;
	if (!hcr->timed)
		hcr->finish = finish_time(hca);
	hcr->timed = true;
	if (lab_hca_due(hca, hcr->finish))
		execute(hca);
}

static void take_command(struct lab_hca *hca)
{
	const uint8_t *hcr = card_of(hca)->firmware.hcr.bytes;

	*lab_journal_add(hca) = (struct lab_hca_command){
		.opcode = (uint16_t)lab_bits(hcr, HCR_CONTROL, 11, 0),
		.op_modifier = (uint8_t)lab_bits(hcr, HCR_CONTROL, 15, 12),
		.in_modifier = lab_get32(hcr + HCR_MODIFIER),
		.in_param = lab_get64(hcr + HCR_IN_PARAM),
		.out_param = lab_get64(hcr + HCR_OUT_PARAM),
	};
	card_of(hca)->firmware.hcr.timed = false;
	lab_hca_wake(hca);
}

void lab_hcr_write(struct lab_hca *hca, uint32_t offset, uint32_t value)
{
	uint8_t *hcr = card_of(hca)->firmware.hcr.bytes;
	bool starts = offset == HCR_CONTROL && (value >> BIT_GO & 1);

	if (lab_bit(hcr, HCR_CONTROL, BIT_GO)) {
		lab_hca_break(hca, LAB_RULE_HCR_BUSY,
			      "The command register was written while %s was still running.",
			      lab_hca_command_name(lab_journal_newest(hca)->opcode));
		return;
	}
	if (starts && chip_of(hca)->toggles_commands &&
	    (value >> BIT_TOGGLE & 1) == lab_bit(hcr, HCR_CONTROL, BIT_TOGGLE)) {
		lab_hca_break(hca, LAB_RULE_HCR_TOGGLE, "%s did not invert the toggle bit.",
			      lab_hca_command_name(value & 0xfff));
		return;
	}
	lab_put32(hcr + offset, value);
	if (starts)
		take_command(hca);
}
