/* The rules that only cards of the mlx5 family have. docs/model-mlx5.md explains each. */
#ifndef LAB_MLX5_RULES_H
#define LAB_MLX5_RULES_H

#include "hca/rules.h"

enum lab_mlx5_rule {
	LAB_RULE_INITIALIZING = LAB_RULE_FIRST_OWN,
	LAB_RULE_MAILBOX_LENGTH,
	LAB_RULE_SLOT_FORMAT,
	LAB_RULE_SLOT_OWNER,
	LAB_RULE_LENT_PAGES,
	LAB_RULE_PAGE_COUNT,
	LAB_RULE_PAGE_REQUEST,
	LAB_RULE_STALE_RECORD,
	LAB_RULE_CHIP_RESET,
	LAB_RULE_GATEWAY_SEMAPHORE,
	LAB_RULE_GRH_REQUIRED,
	LAB_RULE_PORT_PROTOCOL,
	LAB_RULE_INLINE_HEADER,
	LAB_RULE_FLOW_TABLE,
	LAB_MLX5_RULE_COUNT
};

extern const char *const lab_mlx5_rule_names[LAB_MLX5_RULE_COUNT];

/* Linux's drivers need no waiver. */
#define LAB_MLX5_IPXE_WAIVERS                                                            \
	(UINT64_C(1) << LAB_RULE_INITIALIZING | UINT64_C(1) << LAB_RULE_MAILBOX_LENGTH | \
	 UINT64_C(1) << LAB_RULE_PAGE_REQUEST | UINT64_C(1) << LAB_RULE_STALE_RECORD |   \
	 UINT64_C(1) << LAB_RULE_GATEWAY_SEMAPHORE)

#endif
