#include "hca/rules.h"

#include <string.h>

#define RULE(name) (UINT64_C(1) << LAB_RULE_##name)

static const char *const names[LAB_RULE_COUNT] = {
	[LAB_RULE_RESET_WAIT] = "reset-wait",
	[LAB_RULE_RESET_FIRST] = "reset-first",
	[LAB_RULE_RESET_VALUE] = "reset-value",
	[LAB_RULE_BUS_ENABLE] = "bus-enable",
	[LAB_RULE_REGISTER_ADDRESS] = "register-address",
	[LAB_RULE_REGISTER_WIDTH] = "register-width",
	[LAB_RULE_HCR_BUSY] = "hcr-busy",
	[LAB_RULE_HCR_TOGGLE] = "hcr-toggle",
	[LAB_RULE_MAILBOX] = "mailbox",
	[LAB_RULE_COMMAND_ORDER] = "command-order",
	[LAB_RULE_COMMAND_PARAMETER] = "command-parameter",
	[LAB_RULE_DMA_ADDRESS] = "dma-address",
	[LAB_RULE_OWNERSHIP] = "ownership",
	[LAB_RULE_HANDOVER] = "handover",
	[LAB_RULE_ICM_ZEROED] = "icm-zeroed",
	[LAB_RULE_ICM_ALIGNMENT] = "icm-alignment",
	[LAB_RULE_ICM_BACKING] = "icm-backing",
	[LAB_RULE_ICM_LAYOUT] = "icm-layout",
	[LAB_RULE_FIRMWARE_MEMORY] = "firmware-memory",
	[LAB_RULE_RESERVED_OBJECT] = "reserved-object",
	[LAB_RULE_MTT_CACHE_LINE] = "mtt-cache-line",
	[LAB_RULE_OBJECT_STATE] = "object-state",
	[LAB_RULE_CQ_OUT_MAILBOX] = "cq-out-mailbox",
	[LAB_RULE_AV_GID] = "av-gid",
	[LAB_RULE_PORT_POLLING] = "port-polling",
	[LAB_RULE_DOORBELL_RECORD] = "doorbell-record",
	[LAB_RULE_UAR_PAGE] = "uar-page",
	[LAB_RULE_SEND_DOORBELL] = "send-doorbell",
	[LAB_RULE_EQ_OVERFLOW] = "eq-overflow",
	[LAB_RULE_CQ_OVERRUN] = "cq-overrun",
	[LAB_RULE_QUEUE_OWNER] = "queue-owner",
	[LAB_RULE_SQ_HEADROOM] = "sq-headroom",
	[LAB_RULE_SQ_STAMP] = "sq-stamp",
	[LAB_RULE_INLINE_BOUNDARY] = "inline-boundary",
	[LAB_RULE_WQE_FORMAT] = "wqe-format",
	[LAB_RULE_MEMORY_KEY] = "memory-key",
	[LAB_RULE_UD_RECEIVE_SIZE] = "ud-receive-size",
	[LAB_RULE_STATIC_RATE] = "static-rate",
	[LAB_RULE_PORT_PARAMETERS] = "port-parameters",
	[LAB_RULE_NODE_IDENTITY] = "node-identity",
	[LAB_RULE_RDB_ADDRESS] = "rdb-address",
	[LAB_RULE_PORT_NUMBER] = "port-number",
	[LAB_RULE_FIRMWARE_ADDRESS] = "firmware-address",
};

/* docs/model.md says how iPXE breaks each of these. Linux's drivers need no waiver. */
static const uint64_t ipxe_waivers = RULE(ICM_ZEROED) | RULE(AV_GID) | RULE(PORT_POLLING) |
				     RULE(SQ_STAMP) | RULE(STATIC_RATE) | RULE(NODE_IDENTITY) |
				     RULE(RDB_ADDRESS) | RULE(PORT_NUMBER) | RULE(FIRMWARE_ADDRESS);

const char *lab_rule_name(enum lab_rule rule)
{
	return names[rule];
}

bool lab_waivers_add(uint64_t *waivers, const char *name)
{
	if (!strcmp(name, "ipxe")) {
		*waivers |= ipxe_waivers;
		return true;
	}
	for (unsigned int rule = 0; rule < LAB_RULE_COUNT; rule++) {
		if (!strcmp(name, names[rule])) {
			*waivers |= UINT64_C(1) << rule;
			return true;
		}
	}
	return !strcmp(name, "linux");
}
