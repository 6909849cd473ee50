/* Hypervisor calls: their registers, their answers, and the functions that serve them. */
#ifndef LAB_EHCA_CALLS_H
#define LAB_EHCA_CALLS_H

#include "ehca/card.h"

enum status {
	H_SUCCESS = 0,
	H_PAGE_REGISTERED = 15,
	H_LONG_BUSY_1_MS = 9900,
	H_HARDWARE = -1,
	H_FUNCTION = -2,
	H_PARAMETER = -4,
	H_RESOURCE = -16,
	H_ADAPTER_PARM = -17,
	H_RH_PARM = -18,
	H_RCQ_PARM = -19,
	H_SCQ_PARM = -20,
	H_EQ_PARM = -21,
	H_RT_PARM = -22,
	H_ST_PARM = -23,
	H_SIGT_PARM = -24,
	H_TOKEN_PARM = -25,
	H_MLENGTH_PARM = -27,
	H_MEM_PARM = -28,
	H_MEM_ACCESS_PARM = -29,
	H_ATTR_PARM = -30,
	H_PORT_PARM = -31,
	H_MCG_PARM = -32,
	H_MASK_PARM = -37,
	H_MCG_FULL = -38,
	H_ALIAS_EXIST = -39,
	H_P_COUNTER = -40,
	H_TABLE_FULL = -41,
	H_NOT_ENOUGH_RESOURCES = -44,
	H_R_STATE = -45,
};

enum {
	LAST_REGISTER = 12
};

/* Both arrays go by the number of the register. Results start as rubbish. */
struct call {
	const char *name;
	uint64_t in[LAST_REGISTER + 1], out[LAST_REGISTER + 1];
};

/* Breaks a rule, and has the value of the status. */
#define REFUSE(card, status, rule, ...) (lab_hca_break(&(card)->hca, rule, __VA_ARGS__), status)

typedef enum status handler(struct lab_ehca *card, struct call *call);

/* calls.c. The first two break a rule if they return false or NULL. */
bool lab_ehca_unused_from(struct lab_ehca *card, const struct call *call, unsigned int first);
/* The page of RAM whose address is in that register. */
uint8_t *lab_ehca_block(struct lab_ehca *card, const struct call *call, unsigned int reg,
			enum lab_direction direction);
void lab_ehca_hypercall(struct lab_hca *hca, uint64_t *registers);
bool lab_ehca_check_repeated(struct lab_ehca *card);

/* resources.c. What the handle in that register names, if it has all its pages. Or a rule breaks.
 */
void *lab_ehca_named(struct lab_ehca *card, const struct call *call, unsigned int reg,
		     enum kind kind);
/* The same for a resource of any kind, with or without its pages. */
struct resource *lab_ehca_handle(struct lab_ehca *card, const struct call *call, unsigned int reg);

handler lab_ehca_allocate, lab_ehca_free, lab_ehca_register_pages, lab_ehca_error_data;
handler lab_ehca_allocate_eq, lab_ehca_reset_events, lab_ehca_allocate_cq;
handler lab_ehca_allocate_region, lab_ehca_share_region, lab_ehca_query_region;
handler lab_ehca_allocate_qp, lab_ehca_disable_qp, lab_ehca_modify_qp, lab_ehca_query_qp;
handler lab_ehca_query_adapter, lab_ehca_query_port, lab_ehca_modify_port, lab_ehca_define_qp1;
handler lab_ehca_attach, lab_ehca_detach;

enum status lab_ehca_register_region_pages(struct lab_ehca *card, const struct call *call,
					   struct region *region);

#endif
