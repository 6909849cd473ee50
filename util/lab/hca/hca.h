/*
 * Strict software models of HCAs. A card does no I/O, keeps no global state and has no
 * clock: its owner passes on register accesses, plugs in its ports and calls lab_hca_run().
 *
 * Register accesses only take note of work. Commands run, packets leave and timers expire inside
 * lab_hca_run(). A packet that arrives is placed in host memory at once, but its answer leaves
 * from the next run, so the card never sends from inside a link's receive().
 */
#ifndef LAB_HCA_HCA_H
#define LAB_HCA_HCA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hca/config.h"
#include "hca/rules.h"
#include "wire/link.h"

#define LAB_NEVER UINT64_MAX

struct lab_hca;

/* The machine around the card. None of these may call back into the card. */
struct lab_hca_host {
	void *context;
	/*
	 * Returns where len bytes of bus memory are, or NULL if they are not all memory that the
	 * card may touch. The range never crosses a 4 KiB boundary, and the pointer is not kept.
	 */
	void *(*map)(void *context, uint64_t address, size_t len, bool write);
	/* Delivers an MSI-X message. May be NULL. */
	void (*interrupt)(void *context, uint64_t address, uint32_t data);
	/* A rule that is not waived was broken. If this returns, the card carries on as it can. */
	void (*rule_broken)(void *context, const char *rule, const char *sentence);
	/* The card has new work: call lab_hca_run() soon, whatever it last returned. May be NULL.
	 */
	void (*wake)(void *context);
	/* One line for each command, state change and drop, for debugging. May be NULL. */
	void (*trace)(void *context, const char *line);
};

/* Copies both arguments. Returns NULL if lab_hca_config_check() refuses the configuration. */
struct lab_hca *lab_hca_create(const struct lab_hca_config *config,
			       const struct lab_hca_host *host);
/* Unplugs the ports too. */
void lab_hca_destroy(struct lab_hca *hca);
const struct lab_hca_config *lab_hca_get_config(const struct lab_hca *hca);

/* Does all that is due, and returns when to call again, or LAB_NEVER. Time never runs back. */
uint64_t lab_hca_run(struct lab_hca *hca, uint64_t now_ns);

/* Ports count from 1. Returns NULL for a port that the card lacks. */
struct lab_link *lab_hca_link(struct lab_hca *hca, unsigned int port);

/* The rest of this group is only for a card that is. */
bool lab_hca_is_pci(const struct lab_hca *hca);
/* Values are as a little-endian CPU loads and stores them; len is 1, 2, 4 or (BARs) 8. */
uint32_t lab_hca_config_read(struct lab_hca *hca, unsigned int offset, unsigned int len);
void lab_hca_config_write(struct lab_hca *hca, unsigned int offset, unsigned int len,
			  uint32_t value);
uint64_t lab_hca_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len);
void lab_hca_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value);
/* Whether one of the card's BARs decodes this bus address now. */
bool lab_hca_decodes(const struct lab_hca *hca, uint64_t address);
/* Size of BAR 0, 2 or 4 (all 64-bit), or 0 if the card lacks it. */
uint64_t lab_hca_bar_size(const struct lab_hca *hca, unsigned int bar);

/*
 * What the device tree says of an adapter that is reached by hypervisor calls, and where its
 * register pages lie. Stores to them go through lab_hca_bar_write(), as plain numbers.
 */
struct lab_hca_node {
	const char *name, *compatible, *location;
	uint64_t handle;
	uint64_t registers, register_bytes;
};

enum {
	LAB_HYPERCALL_REGISTERS = 10 /* r3 to r12 */
};

/* NULL for a card on PCI. */
const struct lab_hca_node *lab_hca_node(const struct lab_hca *hca);
/* Puts the results in place of the arguments. The time is that of the last lab_hca_run(). */
void lab_hca_hypercall(struct lab_hca *hca, uint64_t registers[LAB_HYPERCALL_REGISTERS]);

/* The machine's reset line: back to the power-on state, with any BARs unassigned. */
void lab_hca_pci_reset(struct lab_hca *hca);

/*
 * The driver has ordered its stores. Only an owner in the driver's own process can know of that.
 * From the first call on, the card takes it that it hears of every barrier.
 */
void lab_hca_write_barrier(struct lab_hca *hca);

/* Faults. n counts the commands from now on: 0 is the next. Each fault strikes once. */
void lab_hca_fail_command(struct lab_hca *hca, unsigned int n, uint8_t status);
/* The command never completes, and the command register stays busy until a reset. */
void lab_hca_hang_command(struct lab_hca *hca, unsigned int n);
/* Firmware dies: the error buffer fills, links drop, and nothing works until a reset. */
void lab_hca_fatal_error(struct lab_hca *hca);

enum lab_drop {
	LAB_DROP_MALFORMED,
	LAB_DROP_PORT_STATE, /* sent or received before the port was active */
	LAB_DROP_WRONG_LID,  /* or GID */
	LAB_DROP_NO_QP,	     /* none by that number, or in the wrong state or transport */
	LAB_DROP_NO_GROUP,
	LAB_DROP_PKEY,
	LAB_DROP_QKEY,
	LAB_DROP_MKEY,
	LAB_DROP_NO_BUFFER,
	LAB_DROP_TOO_LONG,
	LAB_DROP_SEQUENCE,
	LAB_DROP_COUNT
};

const char *lab_drop_name(enum lab_drop reason);

/* Counted since creation: resets clear nothing. */
struct lab_hca_stats {
	uint64_t register_reads, register_writes; /* BARs only */
	uint64_t config_accesses;
	uint64_t doorbells;
	uint64_t commands;
	uint64_t resets; /* through the reset register */
	uint64_t interrupts;
	uint64_t tx_packets, tx_bytes, rx_packets, rx_bytes;
	uint64_t remote_write_bytes, remote_read_bytes; /* by a peer's RDMA, in this card's host */
	uint64_t remote_refusals;			/* for want of a right, or of a valid key */
	uint64_t rules_broken, rules_waived;
	uint64_t drops[LAB_DROP_COUNT];
};

struct lab_hca_command {
	uint16_t opcode;
	uint8_t op_modifier;
	uint8_t status;
	uint32_t in_modifier;
	uint64_t in_param, out_param;
	uint8_t mailbox[512]; /* how the input mailbox began, if the command has one */
};

struct lab_hca_port_status {
	uint8_t state; /* 1 down, 2 initialize, 3 armed, 4 active */
	uint16_t lid, sm_lid;
	uint32_t capability_mask;
	uint8_t mtu_cap, data_vls; /* what PortInfo offers: an MTU code, and a count */
};

const struct lab_hca_stats *lab_hca_stats(const struct lab_hca *hca);
/*
 * Command number index, counted from creation as stats->commands does. NULL if it has not
 * been issued, or is older than the last LAB_COMMAND_LOG.
 */
enum {
	LAB_COMMAND_LOG = 512
};
const struct lab_hca_command *lab_hca_command_log(const struct lab_hca *hca, uint64_t index);
const char *lab_hca_command_name(uint16_t opcode); /* of the cards with a command register */
struct lab_hca_port_status lab_hca_port_status(const struct lab_hca *hca, unsigned int port);
/* 4 KiB pages of host memory that the card holds for its firmware and its contexts. */
size_t lab_hca_mapped_pages(const struct lab_hca *hca);
/* Whether a driver has started the card, and not stopped it. */
bool lab_hca_firmware_running(const struct lab_hca *hca);
/* How many regions give a peer any right. */
unsigned int lab_hca_remote_regions(const struct lab_hca *hca);

/* A set of addresses, as sorted ranges that do not touch. It starts zeroed. */
struct lab_ranges {
	struct lab_range {
		uint64_t start, end; /* the end is not in it */
	} * ranges;
	size_t count, room;
};

void lab_ranges_add(struct lab_ranges *set, uint64_t start, uint64_t len);
void lab_ranges_clear(struct lab_ranges *set);

enum lab_reach {
	LAB_REACH_FIRMWARE, /* lent pages */
	LAB_REACH_QUEUE,    /* CQs and EQs */
	LAB_REACH_BUFFER,   /* of posted receives, and of RDMA reads that are under way */
	LAB_REACH_REMOTE_WRITE,
	LAB_REACH_REMOTE_READ,
	LAB_REACH_COUNT
};

const char *lab_reach_name(enum lab_reach reach);
/*
 * Adds the host memory that the card can write, or show to a peer, with no further act of its
 * driver. The answer to a command that is under way is left out. It changes nothing in the card.
 */
void lab_hca_survey(struct lab_hca *hca, struct lab_ranges reach[LAB_REACH_COUNT]);

/*
 * For the moment when an operating system takes over: no region open to a peer, firmware stopped,
 * nothing mapped and ownership released. Reports each fault as a broken rule, and returns true if
 * there was none.
 */
bool lab_hca_check_handover(struct lab_hca *hca);

#endif
