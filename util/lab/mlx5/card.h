/* The front end of the cards that have a command queue: Connect-IB, and ConnectX-4 and later. */
#ifndef LAB_MLX5_CARD_H
#define LAB_MLX5_CARD_H

#include "mlx5/config.h"
#include "mlx5/ethernet.h"
#include "mlx5/rules.h"
#include "pci/pci.h"

enum {
	LOG_BAR_BYTES = 25,
	FIRST_UAR = 4, /* below it lie the initialisation segment and MSI-X */
	MSIX_VECTORS = 64,
	GATEWAY_MAILBOX_BYTES = 0x340,
};

enum lab_mlx5_phase {
	PHASE_DISABLED,
	PHASE_ENABLED,
	PHASE_OPEN,    /* after INIT_HCA */
	PHASE_CLOSING, /* a fast tear-down has been prepared */
};

enum lab_mlx5_interface {
	INTERFACE_FULL = 0,
	INTERFACE_DISABLED = 1,
	INTERFACE_NODNIC = 2,
	INTERFACE_RESET = 7,
};

struct lab_mlx5_pages {
	uint64_t *lent;
	size_t count;
	bool asked_boot, asked_init;
	int64_t wanted;	  /* beyond those lent. Negative if firmware can spare some */
	uint64_t offered; /* what the driver has been told to give, and has not given */
	bool unannounced; /* `wanted` waits for an EQ that takes page events */
	bool refused;	  /* the driver has said that it cannot give them */
	uint64_t returns_from;
};

/* What INIT_HCA sets up and TEARDOWN_HCA takes away. */
struct lab_mlx5_session {
	struct lab_mlx5_object *objects[KIND_COUNT][OBJECT_BUCKETS];
	uint32_t counts[KIND_COUNT];
	struct lab_mlx5_attachment *attachments;
	struct lab_mlx5_ethernet ethernet;
};

/* What ENABLE_HCA sets up and DISABLE_HCA takes away. */
struct lab_mlx5_function {
	enum lab_mlx5_phase phase;
	bool inherited; /* left running by earlier software */
	uint32_t interface_step, log_max_qps, checksum_mode;
	struct lab_mlx5_pages pages;
};

struct lab_mlx5_gateway {
	uint32_t space, ticket, semaphore, address, data;
	unsigned int polls; /* of the semaphore, since it was taken */
	uint32_t locks[2];  /* of the mailbox, and of the chip's reset */
	uint32_t control;
	uint8_t mailbox[GATEWAY_MAILBOX_BYTES];
};

/* What a reset clears. */
struct lab_mlx5_firmware {
	enum lab_mlx5_interface interface;
	bool dead;
	bool erred; /* a command failed or hung by injection, so the driver cannot know the phase */
	uint64_t initializing_ns; /* still to be counted from the next run */
	uint64_t ready_at;
	bool seen_ready;
	uint32_t queue_high;
	bool has_queue_high;
	uint64_t queue;
	struct lab_mlx5_slot *slots[COMMAND_SLOTS];
};

struct lab_mlx5_card {
	struct lab_hca hca;
	struct lab_pci pci;
	uint64_t reset_ends; /* LAB_NEVER until a run has seen the reset begin */
	bool hears_barriers;
	uint32_t serials[KIND_COUNT];
	uint8_t link_speeds[LAB_HCA_MAX_PORTS]; /* as last set through PTYS */
	struct lab_mlx5_gateway gateway;
	struct lab_mlx5_firmware firmware;
	struct lab_mlx5_function function;
	struct lab_mlx5_session session;
};

extern const struct lab_front_end lab_mlx5_front_end;

static inline struct lab_mlx5_card *card_of(const struct lab_hca *hca)
{
	return (struct lab_mlx5_card *)hca;
}

static inline const struct lab_mlx5_config *config_of(const struct lab_hca *hca)
{
	return own_config(&hca->config);
}

/* card.c. Each of these also does all that the one before it does. */
void lab_mlx5_end_session(struct lab_hca *hca);
void lab_mlx5_disable(struct lab_hca *hca);
void lab_mlx5_restart_firmware(struct lab_hca *hca);
bool lab_mlx5_is_initializing(const struct lab_hca *hca);

/* registers.c */
uint32_t lab_mlx5_segment_read(struct lab_hca *hca, uint32_t offset);
uint64_t lab_mlx5_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len);
void lab_mlx5_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value);

/* uar.c */
void lab_mlx5_uar_write(struct lab_hca *hca, uint32_t page, uint32_t offset, uint32_t value);

/* gateway.c */
uint32_t lab_mlx5_gateway_read(struct lab_hca *hca, unsigned int offset);
void lab_mlx5_gateway_write(struct lab_hca *hca, unsigned int offset, uint32_t value);
bool lab_mlx5_gateway_is_held(const struct lab_hca *hca);

/* pages.c */
void lab_mlx5_pages_want(struct lab_hca *hca, int64_t count);
void lab_mlx5_pages_announce(struct lab_hca *hca);
/* Breaks a rule if any lent page has been changed. */
void lab_mlx5_pages_check(struct lab_hca *hca);

/* ports.c */
void lab_mlx5_port_open(struct lab_hca_port *port);
void lab_mlx5_port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail);
/* Into the output of a query for either kind of vport context. */
void lab_mlx5_describe_guids(const struct lab_hca_port *port, uint8_t *out);
/* The attribute as the port's own agent gives it. */
void lab_mlx5_port_info(struct lab_hca_port *port, uint8_t info[LAB_HCA_SMP_DATA]);

/* port_registers.c. Reads or writes one in place, and returns a command's status. */
uint8_t lab_mlx5_register_access(struct lab_hca *hca, uint16_t id, bool write, uint8_t *data);

#endif
