#include "mlx5/rules.h"

const char *const lab_mlx5_rule_names[LAB_MLX5_RULE_COUNT] = {
	[LAB_RULE_INITIALIZING] = "initializing",
	[LAB_RULE_MAILBOX_LENGTH] = "mailbox-length",
	[LAB_RULE_COMMAND_LENGTH] = "command-length",
	[LAB_RULE_SLOT_FORMAT] = "slot-format",
	[LAB_RULE_SLOT_OWNER] = "slot-owner",
	[LAB_RULE_LENT_PAGES] = "lent-pages",
	[LAB_RULE_PAGE_COUNT] = "page-count",
	[LAB_RULE_PAGE_REQUEST] = "page-request",
	[LAB_RULE_STALE_RECORD] = "stale-record",
	[LAB_RULE_CHIP_RESET] = "chip-reset",
	[LAB_RULE_GATEWAY_SEMAPHORE] = "gateway-semaphore",
	[LAB_RULE_GRH_REQUIRED] = "grh-required",
	[LAB_RULE_PORT_PROTOCOL] = "port-protocol",
	[LAB_RULE_INLINE_HEADER] = "inline-header",
	[LAB_RULE_FLOW_TABLE] = "flow-table",
};
