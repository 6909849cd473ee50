#include "hca/rules.h"

#include <string.h>

#include "hca/front_end.h"

static const char *const names[LAB_RULE_FIRST_OWN] = {
	[LAB_RULE_RESET_WAIT] = "reset-wait",
	[LAB_RULE_RESET_FIRST] = "reset-first",
	[LAB_RULE_BUS_ENABLE] = "bus-enable",
	[LAB_RULE_REGISTER_ADDRESS] = "register-address",
	[LAB_RULE_REGISTER_WIDTH] = "register-width",
	[LAB_RULE_MAILBOX] = "mailbox",
	[LAB_RULE_COMMAND_ORDER] = "command-order",
	[LAB_RULE_COMMAND_PARAMETER] = "command-parameter",
	[LAB_RULE_DMA_ADDRESS] = "dma-address",
	[LAB_RULE_HANDOVER] = "handover",
	[LAB_RULE_FIRMWARE_MEMORY] = "firmware-memory",
	[LAB_RULE_OBJECT_STATE] = "object-state",
	[LAB_RULE_DOORBELL_RECORD] = "doorbell-record",
	[LAB_RULE_UAR_PAGE] = "uar-page",
	[LAB_RULE_SEND_DOORBELL] = "send-doorbell",
	[LAB_RULE_EQ_OVERFLOW] = "eq-overflow",
	[LAB_RULE_CQ_OVERRUN] = "cq-overrun",
	[LAB_RULE_QUEUE_OWNER] = "queue-owner",
	[LAB_RULE_WQE_FORMAT] = "wqe-format",
	[LAB_RULE_MEMORY_KEY] = "memory-key",
	[LAB_RULE_UD_RECEIVE_SIZE] = "ud-receive-size",
	[LAB_RULE_STATIC_RATE] = "static-rate",
	[LAB_RULE_PORT_NUMBER] = "port-number",
	[LAB_RULE_WRITE_ORDER] = "write-order",
};

const char *lab_rule_name(const struct lab_hca_model *model, unsigned int rule)
{
	if (rule < LAB_RULE_FIRST_OWN)
		return names[rule];
	return rule < model->front_end->rule_count ? model->front_end->rule_names[rule] : NULL;
}

bool lab_waivers_add(const struct lab_hca_model *model, uint64_t *waivers, const char *name)
{
	if (!strcmp(name, "ipxe")) {
		*waivers |= model->front_end->ipxe_waivers;
		return true;
	}
	for (unsigned int rule = 0; lab_rule_name(model, rule); rule++) {
		if (!strcmp(name, lab_rule_name(model, rule))) {
			*waivers |= UINT64_C(1) << rule;
			return true;
		}
	}
	return !strcmp(name, "linux");
}
