/* All that sets one chip apart, as data and operations. No other file asks which chip it is. */
#ifndef LAB_HCR_CHIP_H
#define LAB_HCR_CHIP_H

#include "hcr/config.h"
#include "hcr/queues.h"
#include "pci/pci.h"

/* Where an InfiniHost believes its BAR0 to be. The host's view differs, as behind a bridge. */
#define LAB_FOREIGN_BAR0 UINT64_C(0xfd0000000000)

enum {
	LAB_ERROR_DWORDS = 16,
	LAB_GROUP_MEMBERS_AT = 0x20, /* in an entry of the multicast table */
};

/* Bits of QUERY_DEV_LIM's dword 0x44. */
enum {
	/* RC, UC, UD, SRQ, key violation counters, atomics, AV port check, UD multicast */
	LAB_FLAGS_COMMON = 0x00340347,
	LAB_FLAG_CHECKSUM = 1 << 7,
	LAB_FLAG_DUAL_PROTOCOL = 1 << 12,
	LAB_FLAG_BIG_LSO_HEADER = 1 << 15,
	LAB_FLAG_WINDOWS = 1 << 16,
	LAB_FLAG_MIGRATION = 1 << 17,
};

/* A field whose place depends on the chip. It holds its value less the bias. */
struct lab_field {
	uint16_t offset;
	uint8_t high, low, bias;
};

static inline uint32_t lab_field_get(const uint8_t *base, struct lab_field field)
{
	return lab_bits(base, field.offset, field.high, field.low) + field.bias;
}

static inline void lab_field_set(uint8_t *base, struct lab_field field, uint32_t value)
{
	lab_set_bits(base, field.offset, field.high, field.low, value - field.bias);
}

/* How contexts are laid out and handed over. */
struct lab_formats {
	bool always_returns_contexts; /* in HW2SW and 2RST, where a later chip may leave it out */

	bool mtts_by_offset; /* in their table, and not by address */
	bool mtts_in_pairs;  /* in WRITE_MTT */
	bool has_len64;	     /* a region can cover all 2^64 bytes */
	struct lab_field region_log_page;

	bool owner_alternates; /* with each lap of a CQ or EQ. Otherwise the driver resets it */
	uint32_t cq_spare_entries;
	uint32_t first_msix_vector; /* as an EQ context numbers it */

	uint16_t qp_path_at, qp_pd_at;
	struct lab_field qp_port, qp_sl, qp_rnr_retry;
	uint8_t port_option_bit, rnr_retry_option_bit; /* in opt_param_mask */
	bool port_given_at_rtr;			       /* and not on the way to INIT */
	bool has_requester_flags;   /* the rights to ask for RDMA, and "signal all" */
	bool ports_described_first; /* by SET_PORT, before they have QPs */
	bool takes_any_qp_mtu;	    /* even above the ports' */
	bool special_qps_together;  /* one CONF_SPECIAL_QP for QP0 and QP1 */

	bool vectors_need_gid; /* even with no GRH */
	bool has_lso, inline_within_block;
	/* What is wrong with a send WQE's flags, or NULL. */
	const char *(*fault_in_send_flags)(const struct lab_hcr_qp *qp, uint32_t flags);
	/* Lists the members in an entry of the multicast table, which has len bytes. */
	size_t (*list_members)(struct lab_hca *hca, const uint8_t *entry, size_t len,
			       struct lab_group_member *members);

	/* INIT_PORT, and SET_PORT for InfiniBand. They return a status. */
	uint8_t (*prepare_port)(struct lab_hca_port *port, struct lab_command *command);
	uint8_t (*describe_port)(struct lab_hca_port *port, struct lab_command *command);
	/* SET_PORT for Ethernet. NULL if the chip has no such ports. */
	uint8_t (*describe_ethernet)(struct lab_hca_port *port, struct lab_command *command);
	/* Looks at the rest of the context on the way to RTR. May be NULL. */
	void (*check_schedule)(struct lab_hca *hca, const uint8_t *context,
			       const struct lab_hcr_qp *qp);
	/* Where an RC QP keeps incoming reads. Returns false if it needs no room for them. */
	bool (*read_resources)(const struct lab_hca *hca, const struct lab_hcr_qp *qp,
			       struct lab_extent *room);
};

struct lab_chip {
	const struct lab_formats *formats; /* Tavor and Arbel share theirs */
	unsigned int command_sets;
	bool (*check_config)(const struct lab_hca_config *config, struct lab_complaint to);
	const struct lab_pci_shape *(*pci_shape)(const struct lab_hca_config *config);
	void (*fit_ports)(struct lab_hca *hca); /* at power-on. May be NULL */

	/* BAR0. The two functions serve the registers that only this chip has. The first may be
	 * NULL. */
	uint32_t error_buffer, clear_interrupt;
	uint32_t second_reset_value; /* beside 1; or 0 */
	bool toggles_commands;
	bool (*read_register)(struct lab_hca *hca, uint32_t offset, uint32_t *value);
	bool (*write_register)(struct lab_hca *hca, uint32_t offset, uint32_t value);

	/* Memory. */
	bool runs_in_card_memory; /* firmware and the context tables, so that nothing is lent */
	bool needs_zeroed_memory;
	uint8_t key_rotation; /* an L_Key is the mem_key, rotated left by this */

	/* Starting up. */
	uint8_t init_hca_version; /* 0 if it has no such field */
	bool init_hca_grows; /* later firmware may read more of the mailbox than a driver knows of
			      */
	bool adapter_gives_identity; /* in QUERY_ADAPTER */

	/* Each adds its part to the answer of QUERY_FW or QUERY_DEV_LIM, or reads that of INIT_HCA.
	 */
	void (*describe_firmware)(const struct lab_hca *hca, uint8_t *out);
	void (*describe_limits)(const struct lab_hca *hca, uint8_t *out);
	void (*read_layout)(const struct lab_hca *hca, const uint8_t *box,
			    struct lab_layout *layout);

	/* Contexts, from their mailboxes. Those that return false have broken a rule. */
	bool (*read_eq)(struct lab_hca *hca, const uint8_t *context, struct lab_eq *eq);
	bool (*read_cq)(struct lab_hca *hca, const uint8_t *context, struct lab_cq *cq);
	void (*read_srq)(const struct lab_hca *hca, const uint8_t *context, struct lab_srq *srq);
	bool (*check_srq)(struct lab_hca *hca, const struct lab_rq *rq);
	bool (*read_qp_queues)(struct lab_hca *hca, const uint8_t *context, struct lab_hcr_qp *qp);
	uint8_t eq_state_bias; /* the states armed, fired and always armed follow it */
	uint32_t eq_spare_entries;
	uint16_t srq_limit_at;

	/* Doorbells and work queues. */
	bool vectors_by_pointer; /* a UD send points to its address vector */
	uint32_t eq_uar_pages;	 /* the first UARs hold EQ doorbells, and no others; or 0 */
	bool has_blueflame;
	/* A store to a UAR page: a doorbell of one dword, or of two with the first in front. */
	void (*doorbell)(struct lab_hca *hca, uint32_t page, uint32_t offset, uint64_t value);
	/* How many dwords the doorbell at this offset has, or 0 if there is none. */
	unsigned int (*doorbell_dwords)(const struct lab_hca *hca, uint32_t page, uint32_t offset);

	/*
	 * Copies to *peek all that must be in place before the next send is handed over, which is
	 * sq.stride bytes at most, and says whether it has been. NULL if its place is not known.
	 */
	void (*peek_send)(struct lab_hca *hca, const struct lab_hcr_qp *qp, struct lab_peek *peek);
	/* Takes the next posted receive. Returns false if there is none. */
	bool (*take_receive)(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive);
	/* Brings cq->ring.consumer up to date. NULL where doorbells do that. */
	void (*read_cq_consumer)(struct lab_hca *hca, struct lab_cq *cq);
	/* Overwrites the defined fields of an entry that is full of rubbish, but not the owner. */
	void (*write_cqe)(const struct lab_hca *hca, const struct lab_completion *completion,
			  uint8_t *entry);
};

#endif
