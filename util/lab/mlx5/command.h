/* Commands: how they travel, and their handlers. */
#ifndef LAB_MLX5_COMMAND_H
#define LAB_MLX5_COMMAND_H

#include "engine/card.h"
#include "mlx5/fields.h"

enum lab_mlx5_status {
	STATUS_OK = 0x00,
	STATUS_BAD_OPCODE = 0x02,
	STATUS_BAD_PARAMETER = 0x03,
	STATUS_BAD_SYSTEM_STATE = 0x04,
	STATUS_BAD_RESOURCE = 0x05,
	STATUS_BUSY = 0x06,
	STATUS_LIMIT = 0x08,
	STATUS_BAD_RESOURCE_STATE = 0x09,
	STATUS_NO_RESOURCES = 0x0f,
	STATUS_BAD_QP_STATE = 0x10,
	STATUS_BAD_PACKET = 0x30,
	STATUS_BAD_INPUT_LENGTH = 0x50,
	STATUS_BAD_OUTPUT_LENGTH = 0x51,
};

enum {
	COMMAND_SLOTS = 32,
	LOG_SLOT_BYTES = 6,
	SLOT_BYTES = 1 << LOG_SLOT_BYTES,
	COMMAND_HEADER = 0x10, /* the part of the input and of the output that lies in the slot */
	COMMAND_PAGE_LIST = 0x110,
	/* Input and output read as zero beyond their lengths, at least this far. */
	COMMAND_ROOM = 0x1100,
	COMMAND_NUMBER = FIELD(0x08, 23, 0), /* of the object that is named, or that was made */
};

struct lab_mlx5_command_type;

struct lab_mlx5_command {
	const struct lab_mlx5_command_type *type;
	const char *name;
	uint16_t opcode, op;
	uint8_t *in, *out;
	size_t in_len, out_len;
};

typedef uint8_t lab_mlx5_handler(struct lab_hca *hca, struct lab_mlx5_command *command);

struct lab_mlx5_command_type {
	uint32_t opcode;
	const char *name;
	lab_mlx5_handler *handler;
	uint32_t needs; /* a mask, private to commands.c */
	uint32_t kind;	/* of the object, for handlers that serve several commands */
};

/* The mailboxes of one direction. */
struct lab_mlx5_chain {
	uint64_t *addresses;
	size_t count;
};

/* A slot of the command queue, while the card owns it. */
struct lab_mlx5_slot {
	struct lab_mlx5_command command;
	uint8_t entry[SLOT_BYTES];
	struct lab_mlx5_chain in, out;
	uint64_t index; /* in the journal */
	uint64_t due;	/* LAB_NEVER until a run has seen it */
	uint8_t delivery;
	uint8_t injected_status;
	bool fails, hangs, stalled, announced;
};

/* mailboxes.c. Taking a slot reads its input, and leaves a delivery status in it. */
void lab_mlx5_slot_take(struct lab_hca *hca, struct lab_mlx5_slot *slot, uint64_t address);
bool lab_mlx5_slot_is_untouched(struct lab_hca *hca, const struct lab_mlx5_slot *slot,
				uint64_t address);
void lab_mlx5_slot_return(struct lab_hca *hca, struct lab_mlx5_slot *slot, uint64_t address);
void lab_mlx5_slot_free(struct lab_mlx5_slot *slot);

/* command_queue.c */
void lab_mlx5_commands_ring(struct lab_hca *hca, uint32_t slots);
void lab_mlx5_commands_run(struct lab_hca *hca);
void lab_mlx5_commands_check(struct lab_hca *hca);
void lab_mlx5_commands_drop(struct lab_hca *hca);

/* commands.c */
void lab_mlx5_command_identify(struct lab_mlx5_command *command);
uint8_t lab_mlx5_command_execute(struct lab_hca *hca, struct lab_mlx5_command *command);
/* These break the rules command-parameter and command-order, and return the status. */
uint8_t lab_mlx5_invalid(struct lab_hca *hca, const struct lab_mlx5_command *command,
			 const char *what);
uint8_t lab_mlx5_untimely(struct lab_hca *hca, const struct lab_mlx5_command *command,
			  const char *when);

/* firmware.c */
lab_mlx5_handler lab_mlx5_enable_hca, lab_mlx5_disable_hca, lab_mlx5_query_issi, lab_mlx5_set_issi,
	lab_mlx5_init_hca, lab_mlx5_teardown_hca, lab_mlx5_query_adapter, lab_mlx5_nop;
/* capabilities.c */
lab_mlx5_handler lab_mlx5_query_hca_cap, lab_mlx5_set_hca_cap;
/* pages.c */
lab_mlx5_handler lab_mlx5_query_pages, lab_mlx5_manage_pages;
/* objects.c */
lab_mlx5_handler lab_mlx5_allocate, lab_mlx5_destroy;
/* eq.c, cq.c, keys.c, receive.c */
lab_mlx5_handler lab_mlx5_create_eq, lab_mlx5_create_cq, lab_mlx5_modify_cq, lab_mlx5_create_mkey,
	lab_mlx5_query_special_contexts, lab_mlx5_create_srq, lab_mlx5_create_rmp;
/* qp.c, qp_states.c, multicast.c */
lab_mlx5_handler lab_mlx5_create_qp, lab_mlx5_query_qp, lab_mlx5_modify_qp, lab_mlx5_attach,
	lab_mlx5_detach;
/* ports.c, port_registers.c */
lab_mlx5_handler lab_mlx5_mad_ifc, lab_mlx5_query_vport, lab_mlx5_modify_vport, lab_mlx5_query_gid,
	lab_mlx5_query_pkey, lab_mlx5_access_register;

#endif
