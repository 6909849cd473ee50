/* Event, completion and work queues, as all the chips with a command register have them. */
#ifndef LAB_HCR_QUEUES_H
#define LAB_HCR_QUEUES_H

#include "hcr/memory.h"

enum {
	LAB_ENTRY_BYTES = 32, /* of a CQE or EQE */
	LAB_WQE_UNIT = 16,
	LAB_WQE_BLOCK = 64,
	LAB_WQE_MAX = 1024,
	LAB_PREFETCH_BYTES = 2048,
	LAB_KEY_END_OF_LIST = 0x100,
};

enum lab_event_type {
	LAB_EVENT_COMPLETION = 0x00,
	LAB_EVENT_ESTABLISHED = 0x02,
	LAB_EVENT_DRAINED = 0x03,
	LAB_EVENT_CQ_ERROR = 0x04,
	LAB_EVENT_FATAL = 0x08,
	LAB_EVENT_PORT = 0x09,
	LAB_EVENT_COMMAND = 0x0a,
	LAB_EVENT_INVALID_REQUEST = 0x10,
	LAB_EVENT_ACCESS_ERROR = 0x11,
	LAB_EVENT_LAST_WQE = 0x13,
	LAB_EVENT_SRQ_LIMIT = 0x14,
	LAB_EVENT_PORT_MANAGEMENT = 0x1d,
};

/* The entries of an EQ or CQ. */
struct lab_ring {
	struct lab_buffer buffer;
	uint32_t size, entry_bytes;
	uint32_t producer, consumer;
	bool ignore_overrun, overrun;
};

struct lab_eq {
	struct lab_object object;
	struct lab_ring ring;
	bool armed, always_armed;
	uint32_t vector;
};

enum lab_cq_arming {
	LAB_CQ_UNARMED,
	LAB_CQ_ARMED_SOLICITED,
	LAB_CQ_ARMED,
};

struct lab_cq {
	struct lab_object object;
	struct lab_ring ring;
	uint32_t uar, eqn;
	uint64_t record; /* Hermon: a bus address. Arbel: an index */
	enum lab_cq_arming arming;
	uint8_t arm_sequence, fired_sequence;
	uint32_t after_solicited; /* the producer index behind the last solicited entry */
};

/* A receive queue, of a QP or shared. */
struct lab_rq {
	struct lab_buffer buffer;
	uint32_t number, pd, uar;
	bool shared;
	uint32_t base, size, stride;
	uint64_t record;
	uint16_t taken;
	uint32_t next; /* offset of an SRQ's next WQE */
	/* Tavor: each posted WQE's address and size, in a ring that grows. */
	uint32_t *rung;
	size_t rung_first, rung_count, rung_room;
	uint32_t posted; /* how many were left when one was last taken */
};

struct lab_srq {
	struct lab_object object;
	struct lab_rq rq;
	uint16_t limit;
};

/* Offsets that the send WQEs of all three chips share. */
enum {
	LAB_WQE_FLAGS = 0x08,
	LAB_WQE_IMMEDIATE = 0x0c,
	LAB_WQE_ADDRESS = 0x10, /* the UD or remote address segment */
	LAB_WQE_ATOMIC = 0x20,
	LAB_WQE_LSO_HEADER = 0x40,
};

/* The next send WQE, as the card could see it at one moment. */
struct lab_peek {
	uint32_t counter;
	bool handed_over;
	uint32_t
		first_seen; /* in the dword that hands it over, for a chip that needs to remember */
	size_t len;	    /* of the bytes that count, once it is handed over */
	_Alignas(4) uint8_t bytes[LAB_WQE_MAX];
};

struct lab_sq {
	struct lab_buffer buffer;
	uint32_t base, size, stride;
	uint64_t record;
	uint32_t posted;
	uint32_t last_address;
	bool signal_all;
	/* Hermon: what it saw beyond the last valid WQE, which was number prefetched_at - 1. */
	uint8_t *prefetched;
	uint32_t prefetched_at;
	struct lab_peek *at_barrier; /* the last one, if barriers are reported */
};

struct lab_hcr_qp {
	struct lab_object object;
	struct lab_qp core;
	bool mlx;      /* a special QP, whose packets the driver builds. To the engine it is UD */
	bool ethernet; /* it has the transport MLX too, and carries frames */
	uint32_t rss_default; /* if not 0, it has no queues, and passes frames on to this QP */
	uint32_t uar, rdb;
	unsigned int may_ask; /* LAB_REMOTE_*, of the peer */
	struct lab_cq *send_cq, *receive_cq;
	struct lab_srq *srq;
	struct lab_sq sq;
	struct lab_rq rq;
};

static inline struct lab_hcr_qp *qp_of(const struct lab_qp *core)
{
	return (struct lab_hcr_qp *)((const char *)core - offsetof(struct lab_hcr_qp, core));
}

/* ring.c. Functions in this header that return false or NULL have broken a rule. */
bool lab_ring_start(struct lab_hca *hca, struct lab_ring *ring, uint32_t entry_bytes);
bool lab_ring_push(struct lab_hca *hca, struct lab_ring *ring, uint8_t *entry);
/* Takes a consumer index of which only the bits in mask are given. */
bool lab_ring_set_consumer(struct lab_ring *ring, uint32_t index, uint32_t mask);
uint8_t lab_ring_describe(struct lab_hca *hca, struct lab_command *command,
			  const struct lab_object *object, const struct lab_ring *ring);

/* eq.c */
void lab_event_begin(struct lab_hca *hca, uint8_t *entry, enum lab_event_type type,
		     uint8_t subtype);
/* To the EQ that MAP_EQ chose for the entry's type, if any. */
void lab_event_post(struct lab_hca *hca, uint8_t *entry);
void lab_event_about(struct lab_hca *hca, enum lab_event_type type, uint32_t number);
void lab_hcr_qp_event(struct lab_hca *hca, struct lab_qp *qp, enum lab_qp_event event);
void lab_eq_push(struct lab_hca *hca, struct lab_eq *eq, uint8_t *entry);
struct lab_eq *lab_eq_rung(struct lab_hca *hca, uint32_t eqn);
void lab_eq_set_consumer(struct lab_hca *hca, struct lab_eq *eq, uint32_t index, uint32_t mask);
void lab_eq_arm(struct lab_hca *hca, struct lab_eq *eq);

/* cq.c */
void lab_cq_complete(struct lab_hca *hca, const struct lab_completion *completion);
struct lab_cq *lab_cq_rung(struct lab_hca *hca, uint32_t page, uint32_t cqn);
void lab_cq_set_consumer(struct lab_hca *hca, struct lab_cq *cq, uint32_t index, uint32_t mask);
void lab_cq_arm(struct lab_hca *hca, struct lab_cq *cq, enum lab_cq_arming arming, uint32_t unread);
/* The arming doorbell of Arbel and Hermon. */
void lab_cq_doorbell(struct lab_hca *hca, uint32_t page, uint64_t value);

/* qp.c */
void lab_hcr_qp_discard(struct lab_hca *hca, struct lab_hcr_qp *qp);

/* qp_context.c: the optional parameters of a transition, then those that it always takes. */
enum lab_qp_fields {
	LAB_FIELD_REMOTE_READ = 1 << 1,
	LAB_FIELD_REMOTE_ATOMIC = 1 << 2,
	LAB_FIELD_REMOTE_WRITE = 1 << 3,
	LAB_FIELD_PKEY_INDEX = 1 << 4,
	LAB_FIELD_QKEY = 1 << 5,
	LAB_FIELD_RNR_TIMER = 1 << 6,
	LAB_FIELD_PATH = 1 << 7,
	LAB_FIELD_READS_OUT = 1 << 8,
	LAB_FIELD_READS_IN = 1 << 9,
	LAB_FIELD_PORT = 1 << 11,
	LAB_FIELD_RETRY_COUNT = 1 << 12,
	LAB_FIELD_RNR_RETRY = 1 << 13,
	LAB_FIELD_ACK_TIMEOUT = 1 << 14,
	LAB_FIELD_PEER = 1 << 24, /* MTU, largest message, remote QPN, receive PSN, RDB */
	LAB_FIELD_SEND_PSN = 1 << 25,
};

unsigned int lab_qp_optional_fields(const struct lab_hca *hca, uint32_t opt_param_mask);
bool lab_qp_read_identity(struct lab_hca *hca, const uint8_t *context, struct lab_hcr_qp *qp);
void lab_qp_read_fields(const struct lab_hca *hca, const uint8_t *context, unsigned int fields,
			struct lab_hcr_qp *qp);
void lab_qp_write_context(const struct lab_hca *hca, const struct lab_hcr_qp *qp, uint8_t *context);
/* An address vector, or the primary path of a context: the two are laid out alike. */
void lab_path_read(const struct lab_hca *hca, const uint8_t *vector, struct lab_path *path);
void lab_path_check_rate(struct lab_hca *hca, uint32_t rate);

/* wqe.c */
struct lab_hcr_qp *lab_sq_rung(struct lab_hca *hca, uint32_t page, uint32_t qpn);
/* Copies a WQE to the end of the send queue. If it is unusable, it will complete in error. */
struct lab_send *lab_sq_append(struct lab_hca *hca, struct lab_hcr_qp *qp, const uint8_t *wqe,
			       size_t size, uint8_t opcode);
/* Given the counter in a doorbell record, says whether a receive is there to take. */
bool lab_rq_count_posted(struct lab_hca *hca, struct lab_rq *rq, uint16_t counter);
void lab_receive_parse(const uint8_t *list, size_t size, struct lab_receive *receive);
bool lab_hcr_take_receive(struct lab_hca *hca, struct lab_qp *core, struct lab_receive *receive);

/* frames.c */
enum lab_syndrome lab_hcr_send_frame(struct lab_hca *hca, struct lab_hcr_qp *qp,
				     const struct lab_send *send);
void lab_check_frame_buffer(struct lab_hca *hca, const struct lab_hcr_qp *qp,
			    const struct lab_receive *receive);

/* datagram.c, multicast.c */
struct lab_datagram lab_send_offloads(const struct lab_send *send, size_t lso_at);
enum lab_syndrome lab_hcr_send_datagram(struct lab_hca *hca, struct lab_qp *core,
					const struct lab_send *send);
size_t lab_hcr_list_group(struct lab_hca *hca, const uint8_t *gid,
			  struct lab_group_member *members);

#endif
