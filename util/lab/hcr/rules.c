#include "hcr/rules.h"

const char *const lab_hcr_rule_names[LAB_HCR_RULE_COUNT] = {
	[LAB_RULE_RESET_VALUE] = "reset-value",
	[LAB_RULE_HCR_BUSY] = "hcr-busy",
	[LAB_RULE_HCR_TOGGLE] = "hcr-toggle",
	[LAB_RULE_OWNERSHIP] = "ownership",
	[LAB_RULE_ICM_ZEROED] = "icm-zeroed",
	[LAB_RULE_ICM_ALIGNMENT] = "icm-alignment",
	[LAB_RULE_ICM_BACKING] = "icm-backing",
	[LAB_RULE_ICM_LAYOUT] = "icm-layout",
	[LAB_RULE_RESERVED_OBJECT] = "reserved-object",
	[LAB_RULE_MTT_CACHE_LINE] = "mtt-cache-line",
	[LAB_RULE_CQ_OUT_MAILBOX] = "cq-out-mailbox",
	[LAB_RULE_AV_GID] = "av-gid",
	[LAB_RULE_PORT_POLLING] = "port-polling",
	[LAB_RULE_SQ_HEADROOM] = "sq-headroom",
	[LAB_RULE_SQ_STAMP] = "sq-stamp",
	[LAB_RULE_INLINE_BOUNDARY] = "inline-boundary",
	[LAB_RULE_PORT_PARAMETERS] = "port-parameters",
	[LAB_RULE_NODE_IDENTITY] = "node-identity",
	[LAB_RULE_RDB_ADDRESS] = "rdb-address",
	[LAB_RULE_FIRMWARE_ADDRESS] = "firmware-address",
};
