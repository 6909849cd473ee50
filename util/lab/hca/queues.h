/* Event, completion and work queues, as the shared transport engine sees them. */
#ifndef LAB_HCA_QUEUES_H
#define LAB_HCA_QUEUES_H

#include "hca/memory.h"
#include "hca/port.h"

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

enum lab_syndrome {
	LAB_SYNDROME_NONE = 0x00,
	LAB_SYNDROME_LENGTH = 0x01,
	LAB_SYNDROME_OPERATION = 0x02,
	LAB_SYNDROME_PROTECTION = 0x04,
	LAB_SYNDROME_FLUSHED = 0x05,
	LAB_SYNDROME_BAD_RESPONSE = 0x10,
	LAB_SYNDROME_REMOTE_INVALID = 0x12,
	LAB_SYNDROME_REMOTE_ACCESS = 0x13,
	LAB_SYNDROME_REMOTE_OPERATION = 0x14,
	LAB_SYNDROME_RETRIES = 0x15,
	LAB_SYNDROME_RNR_RETRIES = 0x16,
};

enum lab_wqe_opcode {
	LAB_WQE_NOP = 0x00,
	LAB_WQE_WRITE = 0x08,
	LAB_WQE_WRITE_IMMEDIATE = 0x09,
	LAB_WQE_SEND = 0x0a,
	LAB_WQE_SEND_IMMEDIATE = 0x0b,
	LAB_WQE_LSO = 0x0e,
	LAB_WQE_READ = 0x10,
	LAB_WQE_COMPARE_SWAP = 0x11,
	LAB_WQE_FETCH_ADD = 0x12,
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

struct lab_receive {
	uint32_t id; /* what the CQE calls it */
	uint32_t pd;
	uint64_t capacity;
	unsigned int count;
	struct lab_segment segments[LAB_WQE_MAX / LAB_WQE_UNIT];
};

struct lab_path {
	uint16_t dlid;
	uint8_t sl, path_bits, rate, gid_index;
	bool global;
	struct lab_grh grh; /* but for the source GID */
};

/* A send WQE, copied when its doorbell rang and kept until it completes. */
struct lab_send {
	struct lab_send *next;
	uint32_t id;
	uint8_t opcode;
	bool signalled, fence, own_doorbell;
	enum lab_syndrome syndrome;
	uint64_t first_psn, end_psn;
	uint64_t len;
	uint8_t *wqe;
	unsigned int count;
	struct lab_segment segments[];
};

/* Offsets that the send WQEs of all three chips share. */
enum {
	LAB_WQE_FLAGS = 0x08,
	LAB_WQE_IMMEDIATE = 0x0c,
	LAB_WQE_ADDRESS = 0x10, /* the UD or remote address segment */
	LAB_WQE_ATOMIC = 0x20,
	LAB_WQE_LSO_HEADER = 0x40,
};

struct lab_sq {
	struct lab_buffer buffer;
	uint32_t base, size, stride;
	uint64_t record;
	uint32_t posted;
	uint32_t last_address;
	bool signal_all;
	struct lab_send *first, *last;
	uint32_t outstanding;
	/* Hermon: what it saw beyond the last valid WQE, which was number prefetched_at - 1. */
	uint8_t *prefetched;
	uint32_t prefetched_at;
};

enum lab_qp_state {
	LAB_QP_RESET,
	LAB_QP_INIT,
	LAB_QP_RTR,
	LAB_QP_RTS,
	LAB_QP_SQE,
	LAB_QP_SQD,
	LAB_QP_ERROR,
};

enum lab_transport {
	LAB_TRANSPORT_RC = 0,
	LAB_TRANSPORT_UC = 1,
	LAB_TRANSPORT_UD = 3,
	LAB_TRANSPORT_MLX = 7,
};

/* Its PSNs are 64 bits wide, so that they never wrap; the wire carries the low 24. */
struct lab_requester {
	uint64_t unacked_psn, send_psn, sent_psn, posted_psn;
	uint8_t retries_left, rnr_retries_left;
	bool resent; /* and no progress since */
	enum {
		LAB_TIMER_OFF,
		LAB_TIMER_ACK,
		LAB_TIMER_ACK_GRACE,
		LAB_TIMER_RNR_WANTED,
		LAB_TIMER_RNR,
	} timer;
	uint64_t deadline, rnr_delay;
};

struct lab_response;

struct lab_responder {
	uint32_t expected_psn, msn;
	bool established, nak_sent;
	enum {
		LAB_BETWEEN_MESSAGES,
		LAB_IN_SEND,
		LAB_IN_WRITE,
	} place;
	bool holds_receive;
	struct lab_receive receive;
	uint32_t received;
	struct lab_segment target; /* what is left of an RDMA write */
	struct lab_response *first, *last;
	struct {
		bool valid;
		uint32_t psn;
		uint64_t original;
	} atomics[16];
};

struct lab_qp {
	struct lab_object object;
	enum lab_qp_state state;
	bool reached_rts, announce_drain;
	enum lab_transport transport;
	uint32_t pd, uar, qkey, remote_qpn, rdb;
	uint8_t port, pkey_index, mtu, log_max_message;
	uint8_t ack_timeout, retry_count, rnr_retry, rnr_timer;
	uint8_t log_reads_out, log_reads_in;
	unsigned int grants, may_ask; /* LAB_REMOTE_*: to the peer, and of the peer */
	struct lab_path path;
	struct lab_cq *send_cq, *receive_cq;
	struct lab_srq *srq;
	struct lab_sq sq;
	struct lab_rq rq;
	struct lab_frames held; /* datagrams that a lossless card has no buffer for yet */
	struct lab_requester requester;
	struct lab_responder responder;
};

struct lab_checksums {
	bool ip_ok, tcp, udp;
	uint16_t sum; /* 0xffff if the TCP or UDP checksum is right */
};

struct lab_completion {
	const struct lab_qp *qp;
	bool is_send;
	enum lab_syndrome syndrome;
	uint32_t id, len;
	uint8_t send_opcode;
	uint16_t doorbells;		 /* Tavor: how many more this error stands for */
	const struct lab_packet *packet; /* the last one of a receive */
	uint8_t path_bits, pkey_index;
	struct lab_checksums checksums;
};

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
struct lab_hca_port *lab_qp_port(struct lab_hca *hca, const struct lab_qp *qp);
/* 0 or 1 for a special QP, and otherwise its number. */
uint32_t lab_qp_wire_number(const struct lab_hca *hca, const struct lab_qp *qp);
void lab_qp_free_parts(struct lab_qp *qp);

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
bool lab_qp_read_identity(struct lab_hca *hca, const uint8_t *context, struct lab_qp *qp);
void lab_qp_read_fields(const struct lab_hca *hca, const uint8_t *context, unsigned int fields,
			struct lab_qp *qp);
void lab_qp_write_context(const struct lab_hca *hca, const struct lab_qp *qp, uint8_t *context);
/* An address vector, or the primary path of a context: the two are laid out alike. */
void lab_path_read(const struct lab_hca *hca, const uint8_t *vector, struct lab_path *path);
void lab_path_check_rate(struct lab_hca *hca, uint32_t rate);
/* Starts a packet: the LRH, the GRH and the P_Key. */
void lab_path_address(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_path *path,
		      struct lab_packet *packet);

/* wqe.c */
struct lab_qp *lab_sq_rung(struct lab_hca *hca, uint32_t page, uint32_t qpn);
/* Copies a WQE to the end of the send queue. If it is unusable, it will complete in error. */
struct lab_send *lab_sq_append(struct lab_hca *hca, struct lab_qp *qp, const uint8_t *wqe,
			       size_t size, uint8_t opcode);
bool lab_send_copy(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_send *send,
		   uint64_t offset, void *bytes, size_t len, enum lab_direction direction);
/* Given the counter in a doorbell record, says whether a receive is there to take. */
bool lab_rq_count_posted(struct lab_hca *hca, struct lab_rq *rq, uint16_t counter);
void lab_receive_parse(const uint8_t *list, size_t size, struct lab_receive *receive);
bool lab_receive_write(struct lab_hca *hca, const struct lab_receive *receive, uint64_t offset,
		       const void *bytes, size_t len);

/* work.c */
void lab_qp_run(struct lab_hca *hca, struct lab_qp *qp);
/* Retires the oldest send. An error also stops the queue. */
void lab_sq_complete(struct lab_hca *hca, struct lab_qp *qp, enum lab_syndrome syndrome);
/* Returns false, without blame, if none is posted. */
bool lab_qp_take_receive(struct lab_hca *hca, struct lab_qp *qp, struct lab_receive *receive);
void lab_qp_fail_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_receive *receive,
			 enum lab_syndrome syndrome);
void lab_qp_enter_error(struct lab_hca *hca, struct lab_qp *qp);

/* datagram_send.c, datagram_receive.c, multicast.c */
enum lab_syndrome lab_datagram_send(struct lab_hca *hca, struct lab_qp *qp,
				    const struct lab_send *send);
void lab_datagram_receive(struct lab_hca_port *port, struct lab_qp *qp,
			  const struct lab_packet *packet);
void lab_datagram_retry_held(struct lab_hca *hca, struct lab_qp *qp);
/* The index of the entry in the port's table that admits this P_Key to the QP, or -1. */
int lab_qp_match_pkey(struct lab_hca_port *port, const struct lab_qp *qp, uint16_t pkey);
void lab_multicast_receive(struct lab_hca_port *port, uint32_t local_qpn,
			   const struct lab_packet *packet);

/* offload.c: IPv4 behind an IPoIB header. */
struct lab_checksums lab_offload_verify(const uint8_t *payload, size_t len);
void lab_offload_fill(uint8_t *payload, size_t len, bool ip, bool transport);
/* Makes a copy of a large send's headers fit its segment. Returns false if it is not TCP. */
bool lab_offload_segment(uint8_t *payload, size_t len, uint32_t index, uint32_t mss, bool last);

/* requester.c, responder.c: the two halves of a connected QP. */
void lab_requester_number(struct lab_qp *qp, struct lab_send *send);
void lab_requester_run(struct lab_hca *hca, struct lab_qp *qp);
void lab_requester_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet);
void lab_responder_run(struct lab_hca *hca, struct lab_qp *qp);
void lab_responder_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_packet *packet);
void lab_responder_free(struct lab_responder *responder);

/* How many packets carry a message. */
static inline uint64_t lab_qp_packets(const struct lab_qp *qp, uint64_t len)
{
	return len ? (len - 1) / lab_mtu_bytes(qp->mtu) + 1 : 1;
}

/* In SQD, sends that have begun are still seen through. */
static inline bool lab_qp_is_sending(const struct lab_qp *qp)
{
	return qp->state == LAB_QP_RTS || qp->state == LAB_QP_SQD;
}

static inline bool lab_qp_has_failed(const struct lab_qp *qp)
{
	return qp->state == LAB_QP_SQE || qp->state == LAB_QP_ERROR;
}

static inline bool lab_qp_is_connected(const struct lab_qp *qp)
{
	return qp->transport == LAB_TRANSPORT_RC || qp->transport == LAB_TRANSPORT_UC;
}

#endif
