/* All three chips share one engine. A family supplies the formats in which it is spoken to. */
#ifndef LAB_HCA_FAMILY_H
#define LAB_HCA_FAMILY_H

#include "hca/memory.h"
#include "hca/queues.h"

enum lab_chip {
	LAB_TAVOR = 1 << 0,
	LAB_ARBEL = 1 << 1,
	LAB_HERMON = 1 << 2,
	LAB_INFINIHOST = LAB_TAVOR | LAB_ARBEL,
	LAB_MEMFREE = LAB_ARBEL | LAB_HERMON,
	LAB_ANY_CHIP = LAB_TAVOR | LAB_ARBEL | LAB_HERMON,
};

/* Offsets in BAR0. Tavor fixes them; the others learn theirs from QUERY_FW. */
enum {
	LAB_HERMON_ERROR_BUFFER = 0x1f020,
	LAB_HERMON_CLEAR_INTERRUPT = 0xf0058,
	LAB_INFINIHOST_ERROR_BUFFER = 0x82a50,
	LAB_INFINIHOST_CLEAR_INTERRUPT = 0xf00d8,
	LAB_ARBEL_EQ_ARM = 0x61748,
	LAB_ARBEL_EQ_INDEX = 0x72000,
	LAB_ERROR_DWORDS = 16,
};

enum {
	LAB_HERMON_EQ_PAGES = 128,    /* the UARs that hold EQ doorbells, and no others */
	LAB_HERMON_LOG_BLUEFLAME = 9, /* bytes in a register, which has two halves */
	LAB_HERMON_LOG_MAX_LSO = 17,
};

/* Where an InfiniHost believes its BAR0 to be. The host's view differs, as behind a bridge. */
#define LAB_FOREIGN_BAR0 UINT64_C(0xfd0000000000)

struct lab_family {
	enum lab_chip chip;
	uint32_t error_buffer, clear_interrupt;

	/* Contexts, from their mailboxes. Those that return false have broken a rule. */
	void (*read_eq)(const struct lab_hca *hca, const uint8_t *context, struct lab_eq *eq);
	bool (*read_cq)(struct lab_hca *hca, const uint8_t *context, struct lab_cq *cq);
	void (*read_srq)(const struct lab_hca *hca, const uint8_t *context, struct lab_srq *srq);
	bool (*read_qp_queues)(struct lab_hca *hca, const uint8_t *context, struct lab_qp *qp);

	/* A store to a UAR page: a doorbell of one dword, or of two with the first in front. */
	void (*doorbell)(struct lab_hca *hca, uint32_t page, uint32_t offset, uint64_t value);
	/* How many dwords the doorbell at this offset has, or 0 if there is none. */
	unsigned int (*doorbell_dwords)(const struct lab_hca *hca, uint32_t page, uint32_t offset);

	/* Takes the next posted receive. Returns false if there is none. */
	bool (*take_receive)(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive);
	/* Brings cq->ring.consumer up to date. NULL where doorbells do that. */
	void (*read_cq_consumer)(struct lab_hca *hca, struct lab_cq *cq);
	/* Overwrites the defined fields of an entry that is full of rubbish, but not the owner. */
	void (*write_cqe)(const struct lab_hca *hca, const struct lab_completion *completion,
			  uint8_t *entry);
};

extern const struct lab_family lab_tavor_family, lab_arbel_family, lab_hermon_family;

/* What Tavor and Arbel have in common. */
void lab_infinihost_read_eq(const struct lab_hca *hca, const uint8_t *context, struct lab_eq *eq);
bool lab_infinihost_read_cq(struct lab_hca *hca, const uint8_t *context, struct lab_cq *cq);
void lab_infinihost_write_cqe(const struct lab_hca *hca, const struct lab_completion *completion,
			      uint8_t *entry);

/* The 4 GiB in which WQEs lie: links and doorbells hold only the low half of an address. */
struct lab_buffer lab_infinihost_wqe_space(uint32_t high, uint32_t key, uint32_t pd);

/* The first two dwords of a WQE, which describe the next one. A doorbell says the same. */
struct lab_wqe_link {
	uint32_t address, size;
	uint8_t opcode;
	bool fence, own_doorbell;
};

struct lab_wqe_link lab_infinihost_link(const uint8_t *wqe);
/* Queues the send that *link describes, and moves *link on to its successor. */
bool lab_infinihost_post(struct lab_hca *hca, struct lab_qp *qp, struct lab_wqe_link *link);
/* A busy card follows links and not doorbells, so the two must agree. */
void lab_infinihost_check_link(struct lab_hca *hca, struct lab_qp *qp, uint32_t previous,
			       const struct lab_wqe_link *rung);

/* Hermon's work queues. */
void lab_hermon_ring_send(struct lab_hca *hca, struct lab_qp *qp);
bool lab_hermon_take_receive(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive);
uint32_t lab_hermon_spare_wqes(const struct lab_sq *sq);
/* BlueFlame pages take the upper half of a BAR2 that is large enough. */
uint32_t lab_hca_uar_pages(const struct lab_hca *hca);

#endif
