/* What real silicon punishes, by name. docs/model.md explains each rule. */
#ifndef LAB_HCA_RULES_H
#define LAB_HCA_RULES_H

#include <stdbool.h>
#include <stdint.h>

#include "hca/kinds.h"

/* Those that can hold for any card. A front end numbers its own from the last name, up to 63. */
enum lab_rule {
	LAB_RULE_RESET_WAIT,
	LAB_RULE_RESET_FIRST,
	LAB_RULE_BUS_ENABLE,
	LAB_RULE_REGISTER_ADDRESS,
	LAB_RULE_REGISTER_WIDTH,
	LAB_RULE_MAILBOX,
	LAB_RULE_COMMAND_ORDER,
	LAB_RULE_COMMAND_PARAMETER,
	LAB_RULE_DMA_ADDRESS,
	LAB_RULE_HANDOVER,
	LAB_RULE_FIRMWARE_MEMORY,
	LAB_RULE_OBJECT_STATE,
	LAB_RULE_DOORBELL_RECORD,
	LAB_RULE_UAR_PAGE,
	LAB_RULE_SEND_DOORBELL,
	LAB_RULE_EQ_OVERFLOW,
	LAB_RULE_CQ_OVERRUN,
	LAB_RULE_QUEUE_OWNER,
	LAB_RULE_WQE_FORMAT,
	LAB_RULE_MEMORY_KEY,
	LAB_RULE_UD_RECEIVE_SIZE,
	LAB_RULE_STATIC_RATE,
	LAB_RULE_PORT_NUMBER,
	LAB_RULE_WRITE_ORDER,
	LAB_RULE_FIRST_OWN
};

/* "bus-enable" for LAB_RULE_BUS_ENABLE, and so on. NULL beyond the model's last rule. */
const char *lab_rule_name(const struct lab_hca_model *model, unsigned int rule);

/* Adds one rule, or the list "ipxe" or "linux", to a mask. Returns false for any other name. */
bool lab_waivers_add(const struct lab_hca_model *model, uint64_t *waivers, const char *name);

#endif
