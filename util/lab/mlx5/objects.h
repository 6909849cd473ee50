/* What a driver makes with commands. Firmware picks each number. */
#ifndef LAB_MLX5_OBJECTS_H
#define LAB_MLX5_OBJECTS_H

#include "mlx5/command.h"

enum lab_mlx5_kind {
	KIND_UAR,
	KIND_PD,
	KIND_XRC_DOMAIN,
	KIND_TRANSPORT_DOMAIN,
	KIND_COUNTER_SET,
	KIND_KEY,
	KIND_EQ,
	KIND_CQ,
	KIND_SRQ,
	KIND_QP,
	KIND_TIS,
	KIND_SQ,
	KIND_RQ,
	KIND_RQT,
	KIND_TIR,
	KIND_FLOW_TABLE,
	KIND_FLOW_GROUP,
	KIND_FLOW_ENTRY,
	KIND_COUNT
};

enum {
	OBJECT_BUCKETS = 64,
	OBJECT_MAX_NAMED = 6,
	ENTRY_BYTES = 64, /* an EQE, a CQE, or a block of a send queue */
	SEGMENT_BYTES = 16,
	CQE_DETAILS_BYTES = 0x20,
	QP_CONTEXT_BYTES = 0xe8,

	LOG_MAX_WQES = 15,
	LOG_MAX_ENTRIES = 22,
	LOG_MAX_MESSAGE = 30,
	LOG_MAX_READS = 4,
	MAX_WQE_BYTES = 512, /* to receive */
	MAX_SEND_WQE_BYTES = 1024,
	MAX_GROUP_MEMBERS = 240,

	/* In the PD that the engine is given: the queue may use the reserved L_Key. */
	PD_WITH_RESERVED_KEY = 1 << 24,
};

/* Host memory that was given as a list of pages. */
struct lab_mlx5_buffer {
	uint64_t *pages;
	uint64_t offset; /* of its first byte, in the first page */
	unsigned int log_page;
};

/* Each kind's structure begins with this. */
struct lab_mlx5_object {
	struct lab_mlx5_object *next;
	enum lab_mlx5_kind kind;
	uint32_t number;
	struct lab_mlx5_object *named[OBJECT_MAX_NAMED]; /* these must outlive it */
	unsigned int users;
	struct lab_mlx5_buffer buffer;
	void (*release)(struct lab_hca *hca, struct lab_mlx5_object *object); /* may be NULL */
};

struct lab_mlx5_uar {
	struct lab_mlx5_object object;
	uint32_t half_at,
		half; /* a doorbell's first dword that waits for its second, unless at 0 */
	uint8_t rung; /* a bit for each half of each send register */
};

/* An EQ or a CQ. */
struct lab_mlx5_ring {
	struct lab_mlx5_object object;
	uint32_t uar, size, stride, producer;
	bool ignore_overrun, overrun;
};

struct lab_mlx5_eq {
	struct lab_mlx5_ring ring;
	uint64_t events;
	uint32_t consumer, vector;
	bool armed;
};

struct lab_mlx5_cq {
	struct lab_mlx5_ring ring;
	struct lab_mlx5_eq *eq;
	uint64_t record;
	enum {
		CQ_UNARMED,
		CQ_ARMED_SOLICITED,
		CQ_ARMED
	} arming;
	uint8_t arm_sequence, fired_sequence;
	uint32_t after_solicited;
};

/* A ring of WQEs in an object's buffer. The driver counts what it posts in a doorbell record. */
struct lab_mlx5_queue {
	struct lab_mlx5_object *owner;
	uint64_t offset, record;
	uint32_t size, stride; /* the size is 0 if there is no such queue */
	uint32_t pd;
	uint16_t taken;
	bool linked; /* each WQE names the next, which is `head` */
	uint16_t head;
	struct {
		bool valid;
		uint16_t posted;
		uint8_t next_wqe[2 * ENTRY_BYTES];
	} at_barrier;
};

struct lab_mlx5_srq {
	struct lab_mlx5_object object;
	struct lab_mlx5_queue queue;
};

enum lab_mlx5_service {
	SERVICE_RC = 0x0,
	SERVICE_UC = 0x1,
	SERVICE_UD = 0x2,
	SERVICE_QP0 = 0x7,
	SERVICE_QP1 = 0x8,
	SERVICE_KEY_UPDATE = 0xc, /* it sends nothing. Also an SQ that has no TIS */
	SERVICE_FRAMES = 0x100,	  /* no QP, but an SQ or an RQ */
};

struct lab_mlx5_qp {
	struct lab_mlx5_object object;
	struct lab_qp core;
	uint8_t context[QP_CONTEXT_BYTES]; /* each field as the last command to take it gave it */
	enum lab_mlx5_service service;
	uint32_t uar;
	bool offloads, blocks_loopback, sends_as_qp1, strips_tags;
	struct lab_mlx5_queue sq, rq;
	struct lab_mlx5_srq *srq;
	struct lab_mlx5_cq *send_cq, *receive_cq;
	uint64_t last_rung; /* the first 8 bytes of the newest send WQE */
};

static inline struct lab_mlx5_qp *qp_of(const struct lab_qp *core)
{
	return (struct lab_mlx5_qp *)((char *)core - offsetof(struct lab_mlx5_qp, core));
}

static inline bool is_special(const struct lab_mlx5_qp *qp)
{
	return qp->service == SERVICE_QP0 || qp->service == SERVICE_QP1;
}

/* objects.c */
const char *lab_mlx5_kind_name(enum lab_mlx5_kind kind);
void *lab_mlx5_find(const struct lab_hca *hca, enum lab_mlx5_kind kind, uint32_t number);
/* The one after `object`, or the first, in no particular order. */
void *lab_mlx5_next(const struct lab_hca *hca, enum lab_mlx5_kind kind, const void *object);
/* Like find, but breaks a rule if there is none. A `user` will keep it from being destroyed. */
void *lab_mlx5_named(struct lab_hca *hca, const struct lab_mlx5_command *command,
		     enum lab_mlx5_kind kind, uint32_t number, struct lab_mlx5_object *user);
/*
 * Keeps a copy of the draft, under the command's kind, and puts its number in the output. Returns
 * NULL if the card has no room for it. Either way the draft's buffer is no longer the caller's.
 */
void *lab_mlx5_add(struct lab_hca *hca, struct lab_mlx5_command *command,
		   struct lab_mlx5_object *draft, size_t bytes);
/* Destroys it, unless it is NULL or in use. Returns the command's status. */
uint8_t lab_mlx5_remove(struct lab_hca *hca, const struct lab_mlx5_command *command,
			struct lab_mlx5_object *object);
void lab_mlx5_objects_free(struct lab_hca *hca);

/* buffer.c. Set log_page and offset, then read the list that starts at byte `at` of the input. */
bool lab_mlx5_buffer_read(struct lab_hca *hca, const struct lab_mlx5_command *command, size_t at,
			  uint64_t bytes, struct lab_mlx5_buffer *buffer);
bool lab_mlx5_buffer_copy(struct lab_hca *hca, const struct lab_mlx5_buffer *buffer,
			  uint64_t offset, void *bytes, size_t len, enum lab_direction direction);
/* A queue's page size counts from 4 KiB, and its offset in 64ths of a page. */
struct lab_mlx5_buffer lab_mlx5_queue_buffer(uint32_t log_page_size, uint32_t page_offset);
/* Checks a new doorbell record, of which the first `counters` dwords must start at zero. */
bool lab_mlx5_record_check(struct lab_hca *hca, const struct lab_mlx5_command *command,
			   uint64_t address, unsigned int counters);
uint32_t lab_mlx5_record_read(struct lab_hca *hca, uint64_t address);

/* ring.c. Reads what the contexts of EQs and CQs have in common. Set the stride first. */
uint8_t lab_mlx5_ring_read(struct lab_hca *hca, const struct lab_mlx5_command *command,
			   struct lab_mlx5_ring *ring);
bool lab_mlx5_ring_push(struct lab_hca *hca, struct lab_mlx5_ring *ring, uint8_t *entry);
/* The EQ or CQ that a doorbell in this UAR names. NULL once it has broken a rule. */
void *lab_mlx5_ring_rung(struct lab_hca *hca, enum lab_mlx5_kind kind, uint32_t number,
			 uint32_t uar);

/* eq.c */
enum lab_mlx5_event {
	EVENT_COMPLETION = 0x00,
	EVENT_ESTABLISHED = 0x02,
	EVENT_DRAINED = 0x03,
	EVENT_CQ_ERROR = 0x04,
	EVENT_INTERNAL_ERROR = 0x08,
	EVENT_PORT = 0x09,
	EVENT_COMMANDS = 0x0a,
	EVENT_PAGES = 0x0b,
	EVENT_INVALID_REQUEST = 0x10,
	EVENT_ACCESS_ERROR = 0x11,
	EVENT_LAST_WQE = 0x13,
};

void lab_mlx5_event_begin(struct lab_hca *hca, uint8_t *entry, enum lab_mlx5_event type,
			  uint8_t subtype);
void lab_mlx5_eq_push(struct lab_hca *hca, struct lab_mlx5_eq *eq, uint8_t *entry);
/* To each EQ that takes its type. */
void lab_mlx5_event_post(struct lab_hca *hca, uint8_t *entry);
bool lab_mlx5_event_is_taken(const struct lab_hca *hca, enum lab_mlx5_event type);
void lab_mlx5_eq_doorbell(struct lab_hca *hca, uint32_t uar, uint32_t value, bool arm);
void lab_mlx5_qp_event(struct lab_hca *hca, struct lab_qp *qp, enum lab_qp_event event);

/* cq.c */
void lab_mlx5_complete(struct lab_hca *hca, const struct lab_completion *completion);
/* For a frame that was received: `details` are how its CQE starts. */
void lab_mlx5_complete_with(struct lab_hca *hca, const struct lab_completion *completion,
			    const uint8_t *details);
void lab_mlx5_cq_doorbell(struct lab_hca *hca, uint32_t uar, uint64_t value);

/* keys.c */
bool lab_mlx5_key_allows(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
			 enum lab_access access);
bool lab_mlx5_key_copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		       enum lab_access access, void *bytes);
void lab_mlx5_key_survey_buffer(struct lab_hca *hca, const struct lab_segment *segment,
				uint32_t pd);
void lab_mlx5_keys_survey(struct lab_hca *hca);
unsigned int lab_mlx5_keys_count_remote(const struct lab_hca *hca);

/* queue.c */
/* How many WQEs, or blocks of them, the record shows beyond those taken. */
uint16_t lab_mlx5_queue_waiting(struct lab_hca *hca, struct lab_mlx5_queue *queue);
/* Follows the ring round its end. */
bool lab_mlx5_queue_read(struct lab_hca *hca, const struct lab_mlx5_queue *queue, uint16_t index,
			 uint8_t *bytes, size_t len);
void lab_mlx5_write_barrier(struct lab_hca *hca);

/* qp.c. Checks the draft's record, reads its pages, and keeps it. Returns the command's status. */
uint8_t lab_mlx5_qp_add(struct lab_hca *hca, struct lab_mlx5_command *command,
			struct lab_mlx5_qp *draft, uint64_t record);
/* Forgets all work, and all that transitions have set. */
void lab_mlx5_qp_reset(struct lab_hca *hca, struct lab_mlx5_qp *qp);

/* send.c */
void lab_mlx5_send_doorbell(struct lab_hca *hca, uint32_t uar, uint64_t value);
enum lab_syndrome lab_mlx5_send_datagram(struct lab_hca *hca, struct lab_qp *qp,
					 const struct lab_send *send);

/* receive.c */
bool lab_mlx5_take_receive(struct lab_hca *hca, struct lab_qp *qp, struct lab_receive *receive);
void lab_mlx5_survey_receives(struct lab_hca *hca, struct lab_qp *qp);

/* multicast.c */
struct lab_mlx5_attachment;
size_t lab_mlx5_list_group(struct lab_hca *hca, const uint8_t *gid,
			   struct lab_group_member *members);
void lab_mlx5_attachments_free(struct lab_hca *hca);

#endif
