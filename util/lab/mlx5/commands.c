/* Every command that firmware knows, and what must have happened before it. */
#include "mlx5/card.h"

enum {
	ENABLED = 1 << 0,
	BOOTED = ENABLED | 1 << 1, /* it has its boot pages */
	OPEN = BOOTED | 1 << 2,
	INFINIBAND = 1 << 3,
	ETHERNET = OPEN | 1 << 6,
	STEP_0 = 1 << 4,
	STEP_1 = 1 << 5,
};

static const struct lab_mlx5_command_type types[] = {
	{ 0x100, "QUERY_HCA_CAP", lab_mlx5_query_hca_cap, BOOTED, 0 },
	{ 0x101, "QUERY_ADAPTER", lab_mlx5_query_adapter, BOOTED, 0 },
	{ 0x102, "INIT_HCA", lab_mlx5_init_hca, BOOTED, 0 },
	{ 0x103, "TEARDOWN_HCA", lab_mlx5_teardown_hca, OPEN, 0 },
	{ 0x104, "ENABLE_HCA", lab_mlx5_enable_hca, 0, 0 },
	{ 0x105, "DISABLE_HCA", lab_mlx5_disable_hca, ENABLED, 0 },
	{ 0x107, "QUERY_PAGES", lab_mlx5_query_pages, ENABLED, 0 },
	{ 0x108, "MANAGE_PAGES", lab_mlx5_manage_pages, ENABLED, 0 },
	{ 0x109, "SET_HCA_CAP", lab_mlx5_set_hca_cap, BOOTED, 0 },
	{ 0x10a, "QUERY_ISSI", lab_mlx5_query_issi, ENABLED, 0 },
	{ 0x10b, "SET_ISSI", lab_mlx5_set_issi, ENABLED, 0 },
	{ 0x200, "CREATE_MKEY", lab_mlx5_create_mkey, OPEN, KIND_KEY },
	{ 0x202, "DESTROY_MKEY", lab_mlx5_destroy, OPEN, KIND_KEY },
	{ 0x203, "QUERY_SPECIAL_CONTEXTS", lab_mlx5_query_special_contexts, OPEN, 0 },
	{ 0x301, "CREATE_EQ", lab_mlx5_create_eq, OPEN, KIND_EQ },
	{ 0x302, "DESTROY_EQ", lab_mlx5_destroy, OPEN, KIND_EQ },
	{ 0x400, "CREATE_CQ", lab_mlx5_create_cq, OPEN, KIND_CQ },
	{ 0x401, "DESTROY_CQ", lab_mlx5_destroy, OPEN, KIND_CQ },
	{ 0x403, "MODIFY_CQ", lab_mlx5_modify_cq, OPEN, 0 },
	{ 0x500, "CREATE_QP", lab_mlx5_create_qp, OPEN | INFINIBAND, KIND_QP },
	{ 0x501, "DESTROY_QP", lab_mlx5_destroy, OPEN, KIND_QP },
	{ 0x502, "RST2INIT_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x503, "INIT2RTR_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x504, "RTR2RTS_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x505, "RTS2RTS_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x506, "SQERR2RTS_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x507, "2ERR_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x50a, "2RST_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x50b, "QUERY_QP", lab_mlx5_query_qp, OPEN, 0 },
	{ 0x50d, "MAD_IFC", lab_mlx5_mad_ifc, OPEN | INFINIBAND, 0 },
	{ 0x50e, "INIT2INIT_QP", lab_mlx5_modify_qp, OPEN, 0 },
	{ 0x700, "CREATE_SRQ", lab_mlx5_create_srq, OPEN | STEP_0, KIND_SRQ },
	{ 0x701, "DESTROY_SRQ", lab_mlx5_destroy, OPEN | STEP_0, KIND_SRQ },
	{ 0x705, "CREATE_XRC_SRQ", lab_mlx5_create_srq, OPEN | STEP_1, KIND_SRQ },
	{ 0x706, "DESTROY_XRC_SRQ", lab_mlx5_destroy, OPEN | STEP_1, KIND_SRQ },
	{ 0x750, "QUERY_VPORT_STATE", lab_mlx5_query_vport_state, OPEN, 0 },
	{ 0x754, "QUERY_NIC_VPORT_CONTEXT", lab_mlx5_query_nic_vport, OPEN, 0 },
	{ 0x755, "MODIFY_NIC_VPORT_CONTEXT", lab_mlx5_modify_nic_vport, ETHERNET, 0 },
	{ 0x762, "QUERY_HCA_VPORT_CONTEXT", lab_mlx5_query_vport, OPEN | INFINIBAND, 0 },
	{ 0x763, "MODIFY_HCA_VPORT_CONTEXT", lab_mlx5_modify_vport, OPEN | INFINIBAND, 0 },
	{ 0x764, "QUERY_HCA_VPORT_GID", lab_mlx5_query_gid, OPEN | INFINIBAND, 0 },
	{ 0x765, "QUERY_HCA_VPORT_PKEY", lab_mlx5_query_pkey, OPEN | INFINIBAND, 0 },
	{ 0x770, "QUERY_VPORT_COUNTER", lab_mlx5_nop, ETHERNET, 0 },
	{ 0x771, "ALLOC_Q_COUNTER", lab_mlx5_allocate, OPEN, KIND_COUNTER_SET },
	{ 0x772, "DEALLOC_Q_COUNTER", lab_mlx5_destroy, OPEN, KIND_COUNTER_SET },
	{ 0x773, "QUERY_Q_COUNTER", lab_mlx5_nop, ETHERNET, 0 },
	{ 0x800, "ALLOC_PD", lab_mlx5_allocate, OPEN, KIND_PD },
	{ 0x801, "DEALLOC_PD", lab_mlx5_destroy, OPEN, KIND_PD },
	{ 0x802, "ALLOC_UAR", lab_mlx5_allocate, OPEN, KIND_UAR },
	{ 0x803, "DEALLOC_UAR", lab_mlx5_destroy, OPEN, KIND_UAR },
	{ 0x805, "ACCESS_REG", lab_mlx5_access_register, ENABLED, 0 },
	{ 0x806, "ATTACH_TO_MCG", lab_mlx5_attach, OPEN, 0 },
	{ 0x807, "DETACH_FROM_MCG", lab_mlx5_detach, OPEN, 0 },
	{ 0x80d, "NOP", lab_mlx5_nop, ENABLED, 0 },
	{ 0x80e, "ALLOC_XRCD", lab_mlx5_allocate, OPEN, KIND_XRC_DOMAIN },
	{ 0x80f, "DEALLOC_XRCD", lab_mlx5_destroy, OPEN, KIND_XRC_DOMAIN },
	{ 0x816, "ALLOC_TRANSPORT_DOMAIN", lab_mlx5_allocate, OPEN, KIND_TRANSPORT_DOMAIN },
	{ 0x817, "DEALLOC_TRANSPORT_DOMAIN", lab_mlx5_destroy, OPEN, KIND_TRANSPORT_DOMAIN },
	{ 0x900, "CREATE_TIR", lab_mlx5_create_tir, ETHERNET, KIND_TIR },
	{ 0x901, "MODIFY_TIR", lab_mlx5_modify_tir, ETHERNET, 0 },
	{ 0x902, "DESTROY_TIR", lab_mlx5_destroy, ETHERNET, KIND_TIR },
	{ 0x904, "CREATE_SQ", lab_mlx5_create_raw_queue, ETHERNET, KIND_SQ },
	{ 0x905, "MODIFY_SQ", lab_mlx5_modify_raw_queue, ETHERNET, KIND_SQ },
	{ 0x906, "DESTROY_SQ", lab_mlx5_destroy, ETHERNET, KIND_SQ },
	{ 0x908, "CREATE_RQ", lab_mlx5_create_raw_queue, ETHERNET, KIND_RQ },
	{ 0x909, "MODIFY_RQ", lab_mlx5_modify_raw_queue, ETHERNET, KIND_RQ },
	{ 0x90a, "DESTROY_RQ", lab_mlx5_destroy, ETHERNET, KIND_RQ },
	{ 0x90c, "CREATE_RMP", lab_mlx5_create_rmp, OPEN | STEP_1, KIND_SRQ },
	{ 0x90e, "DESTROY_RMP", lab_mlx5_destroy, OPEN | STEP_1, KIND_SRQ },
	{ 0x912, "CREATE_TIS", lab_mlx5_create_tis, ETHERNET, KIND_TIS },
	{ 0x914, "DESTROY_TIS", lab_mlx5_destroy, ETHERNET, KIND_TIS },
	{ 0x916, "CREATE_RQT", lab_mlx5_create_rqt, ETHERNET, KIND_RQT },
	{ 0x917, "MODIFY_RQT", lab_mlx5_modify_rqt, ETHERNET, 0 },
	{ 0x918, "DESTROY_RQT", lab_mlx5_destroy, ETHERNET, KIND_RQT },
	{ 0x92f, "SET_FLOW_TABLE_ROOT", lab_mlx5_set_root, ETHERNET, 0 },
	{ 0x930, "CREATE_FLOW_TABLE", lab_mlx5_create_table, ETHERNET, KIND_FLOW_TABLE },
	{ 0x931, "DESTROY_FLOW_TABLE", lab_mlx5_destroy_table_or_group, ETHERNET, KIND_FLOW_TABLE },
	{ 0x933, "CREATE_FLOW_GROUP", lab_mlx5_create_group, ETHERNET, KIND_FLOW_GROUP },
	{ 0x934, "DESTROY_FLOW_GROUP", lab_mlx5_destroy_table_or_group, ETHERNET, KIND_FLOW_GROUP },
	{ 0x936, "SET_FLOW_TABLE_ENTRY", lab_mlx5_set_entry, ETHERNET, KIND_FLOW_ENTRY },
	{ 0x938, "DELETE_FLOW_TABLE_ENTRY", lab_mlx5_delete_entry, ETHERNET, 0 },
	{ 0x93c, "MODIFY_FLOW_TABLE", lab_mlx5_modify_table, ETHERNET, 0 },
};

/* The lengths that Linux gives, where they exceed a header. Lists come on top. */
static const struct {
	uint16_t opcode, in, out;
} lengths[] = {
	{ 0x100, 0x10, 0x1010 }, /* QUERY_HCA_CAP */
	{ 0x101, 0x10, 0x110 },	 /* QUERY_ADAPTER */
	{ 0x102, 0x20, 0x10 },	 /* INIT_HCA */
	{ 0x109, 0x1010, 0x10 }, /* SET_HCA_CAP */
	{ 0x10a, 0x10, 0x70 },	 /* QUERY_ISSI */
	{ 0x200, 0x110, 0x10 },	 /* CREATE_MKEY */
	{ 0x502, 0x110, 0x10 },	 /* RST2INIT_QP */
	{ 0x503, 0x110, 0x10 },	 /* INIT2RTR_QP */
	{ 0x504, 0x110, 0x10 },	 /* RTR2RTS_QP */
	{ 0x505, 0x110, 0x10 },	 /* RTS2RTS_QP */
	{ 0x506, 0x110, 0x10 },	 /* SQERR2RTS_QP */
	{ 0x50d, 0x110, 0x110 }, /* MAD_IFC */
	{ 0x50e, 0x110, 0x10 },	 /* INIT2INIT_QP */
	{ 0x762, 0x10, 0x210 },	 /* QUERY_HCA_VPORT_CONTEXT */
	{ 0x806, 0x20, 0x10 },	 /* ATTACH_TO_MCG */
	{ 0x807, 0x20, 0x10 },	 /* DETACH_FROM_MCG */
};

void lab_mlx5_command_identify(struct lab_mlx5_command *command)
{
	command->opcode = lab_get16(command->in);
	command->op = lab_get16(command->in + 6);
	for (size_t i = 0; i < LAB_COUNT(types); i++)
		if (types[i].opcode == command->opcode)
			command->type = &types[i];
	command->name = command->type ? command->type->name : "an unknown command";
}

uint8_t lab_mlx5_invalid(struct lab_hca *hca, const struct lab_mlx5_command *command,
			 const char *what)
{
	return lab_hca_refuse(hca, STATUS_BAD_PARAMETER, LAB_RULE_COMMAND_PARAMETER,
			      "%s was given %s.", command->name, what);
}

uint8_t lab_mlx5_untimely(struct lab_hca *hca, const struct lab_mlx5_command *command,
			  const char *when)
{
	if (!card_of(hca)->firmware.erred)
		lab_hca_break(hca, LAB_RULE_COMMAND_ORDER, "%s came %s.", command->name, when);
	return STATUS_BAD_SYSTEM_STATE;
}

static bool has(const struct lab_mlx5_command *command, unsigned int need)
{
	return (command->type->needs & need) == need;
}

static const char *why_untimely(const struct lab_hca *hca, const struct lab_mlx5_command *command)
{
	const struct lab_mlx5_function *function = &card_of(hca)->function;
	const struct lab_mlx5_pages *pages = &function->pages;

	if (function->phase == PHASE_CLOSING)
		return "after a fast tear-down had been prepared";
	if (has(command, ENABLED) && function->phase == PHASE_DISABLED)
		return "before ENABLE_HCA";
	if (has(command, OPEN) && function->phase != PHASE_OPEN)
		return "before INIT_HCA, or after TEARDOWN_HCA";
	if (has(command, BOOTED) && function->phase != PHASE_OPEN &&
	    (!pages->asked_boot || pages->count < config_of(hca)->boot_pages))
		return "before firmware had its boot pages";
	if (has(command, function->interface_step ? STEP_0 : STEP_1))
		return "at an interface step that lacks it";
	return NULL;
}

/* Cards bear iPXE's shorter commands, but nobody knows which others. */
static void check_lengths(struct lab_hca *hca, const struct lab_mlx5_command *command)
{
	for (size_t i = 0; i < LAB_COUNT(lengths); i++)
		if (lengths[i].opcode == command->opcode &&
		    (command->in_len < lengths[i].in || command->out_len < lengths[i].out))
			lab_hca_break(hca, LAB_RULE_COMMAND_LENGTH,
				      "%s has %zu bytes of input and %zu of output, where %u and "
				      "%u belong.",
				      command->name, command->in_len, command->out_len,
				      lengths[i].in, lengths[i].out);
}

uint8_t lab_mlx5_command_execute(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const char *when;

	if (!command->type)
		return STATUS_BAD_OPCODE;
	/* Trying ENABLE_HCA is a fair way to find that out. */
	if (card_of(hca)->function.inherited)
		return !command->type->needs
			       ? STATUS_BAD_RESOURCE_STATE
			       : lab_hca_refuse(hca, STATUS_BAD_SYSTEM_STATE, LAB_RULE_RESET_FIRST,
						"%s came to a function that was left running.",
						command->name);
	when = why_untimely(hca, command);
	if (when)
		return lab_mlx5_untimely(hca, command, when);
	if (has(command, is_ethernet(&hca->config) ? INFINIBAND : ETHERNET))
		return lab_hca_refuse(hca, STATUS_BAD_OPCODE, LAB_RULE_PORT_PROTOCOL,
				      "%s came to an %s function.", command->name,
				      is_ethernet(&hca->config) ? "Ethernet" : "InfiniBand");
	check_lengths(hca, command);
	return command->type->handler(hca, command);
}
