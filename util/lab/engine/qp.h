/* Queue pairs and work requests, as a front end hands them to the engine. */
#ifndef LAB_ENGINE_QP_H
#define LAB_ENGINE_QP_H

#include "engine/port.h"

enum {
	LAB_MAX_SEGMENTS = 64
};

enum lab_direction {
	LAB_READ,
	LAB_WRITE
};

/* The values of the next three are those in Mellanox's formats. Other front ends translate. */
enum lab_access {
	LAB_LOCAL_READ = 1 << 10,
	LAB_LOCAL_WRITE = 1 << 11,
	LAB_REMOTE_READ = 1 << 12,
	LAB_REMOTE_WRITE = 1 << 13,
	LAB_REMOTE_ATOMIC = 1 << 14,
};

#define LAB_REMOTE_CHANGE (LAB_REMOTE_WRITE | LAB_REMOTE_ATOMIC)
#define LAB_REMOTE_ANY (LAB_REMOTE_READ | LAB_REMOTE_CHANGE)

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

enum lab_qp_event {
	LAB_QP_ESTABLISHED, /* a packet came in RTR */
	LAB_QP_DRAINED,
	LAB_QP_INVALID_REQUEST,
	LAB_QP_ACCESS_ERROR,
	LAB_QP_LAST_WQE, /* in error, it will take no more from its shared queue */
};

/* Bytes named by a key, or held in a WQE if inlined is set. */
struct lab_segment {
	uint64_t address;
	uint32_t key, len;
	const uint8_t *inlined;
};

struct lab_receive {
	uint64_t id; /* the front end's name for it, which the completion repeats */
	uint32_t pd;
	uint64_t capacity;
	unsigned int count;
	struct lab_segment segments[LAB_MAX_SEGMENTS];
};

struct lab_path {
	uint16_t dlid;
	uint8_t sl, path_bits, rate, gid_index;
	bool global;
	struct lab_grh grh; /* but for the source GID */
};

/* A send request, decoded when its doorbell rang and kept until it completes. */
struct lab_send {
	struct lab_send *next;
	uint64_t first_psn, end_psn;

	/* The front end fills in the rest. */
	uint64_t id;
	uint32_t note; /* the engine does not look at this, nor at wqe */
	uint8_t *wqe;
	uint8_t opcode;
	bool signalled, solicited, fence;
	enum lab_syndrome syndrome; /* if set, it fails with this when its turn comes */
	uint32_t immediate, remote_key;
	uint64_t remote_address, swap_add, compare;
	uint64_t len; /* of all segments */
	unsigned int count;
	struct lab_segment segments[];
};

/* Where a datagram goes, and what the card does to it on the way. */
struct lab_datagram {
	struct lab_path path;
	uint32_t dest_qpn;
	uint32_t qkey; /* with the top bit set, the QP's own is used */
	uint8_t pkey_index;
	bool as_qp1; /* its source QP is 1, whichever sends it */
	bool ip_checksum, transport_checksum;
	/* For LAB_WQE_LSO: each packet has these headers, and up to mss bytes of the segments. */
	const uint8_t *headers;
	uint16_t headers_len, mss;
	/* For an Ethernet frame, which has no use for the addresses above. */
	bool adds_tag;
	uint16_t tag;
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
	unsigned int unanswered; /* reads and atomic operations, but for repeated ones */
	struct {
		bool valid;
		uint32_t psn;
		uint64_t original;
	} atomics[16];
};

struct lab_qp {
	struct lab_qp *next;
	struct lab_send *first_send, *last_send;
	uint32_t outstanding;	/* sends */
	struct lab_frames held; /* datagrams that a lossless card has no buffer for yet */
	struct lab_requester requester;
	struct lab_responder responder; /* the front end sets expected_psn */

	/* The front end sets the rest. The engine changes the state only after an error. */
	uint32_t number;      /* never 0 */
	uint32_t wire_number; /* 0 or 1 for a special QP, and otherwise the same */
	enum lab_qp_state state;
	bool announce_drain, shares_receives;
	bool keeps_tags; /* in the Ethernet frames that it receives */
	enum lab_transport transport;
	uint32_t pd, qkey, remote_qpn;
	uint8_t port, pkey_index, mtu, log_max_message;
	uint8_t ack_timeout, retry_count, rnr_retry, rnr_timer, log_reads_out, log_reads_in;
	unsigned int grants; /* LAB_REMOTE_*, to the peer */
	struct lab_path path;
};

struct lab_checksums {
	bool ip_ok, tcp, udp;
	uint16_t sum; /* 0xffff if the TCP or UDP checksum is right */
};

struct lab_completion {
	struct lab_qp *qp;
	bool is_send;
	enum lab_syndrome syndrome;
	uint64_t id;
	uint32_t len;
	uint8_t send_opcode;
	const struct lab_packet *packet; /* the last one of a receive */
	uint8_t path_bits, pkey_index;
	struct lab_checksums checksums;
	bool had_tag; /* an Ethernet frame, which comes with no packet */
	uint16_t tag;
};

/* For front ends. A QP's memory is the front end's, and stays in place from add to remove. */
void lab_qp_add(struct lab_hca *hca, struct lab_qp *qp);
void lab_qp_remove(struct lab_hca *hca, struct lab_qp *qp);
struct lab_hca_port *lab_qp_port(struct lab_hca *hca, const struct lab_qp *qp);
/* On the way to RTS, once the retry counts are set. */
void lab_requester_start(struct lab_qp *qp, uint32_t psn);
void lab_qp_enter_error(struct lab_hca *hca, struct lab_qp *qp);
/* A zeroed request, with room for that many segments and for wqe_bytes at its member wqe. */
struct lab_send *lab_send_create(size_t segments, size_t wqe_bytes);
/* The engine frees the request when it completes. */
void lab_sq_post(struct lab_hca *hca, struct lab_qp *qp, struct lab_send *send);
/* Takes the oldest request off the queue with no completion. The caller frees it. */
struct lab_send *lab_sq_pop(struct lab_qp *qp);
bool lab_send_copy(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_send *send,
		   uint64_t offset, void *bytes, size_t len, enum lab_direction direction);
enum lab_syndrome lab_datagram_send(struct lab_hca *hca, struct lab_qp *qp,
				    const struct lab_send *send,
				    const struct lab_datagram *datagram);
/* Breaks the rule wqe-format, and returns the syndrome. */
enum lab_syndrome lab_datagram_reject(struct lab_hca *hca, const struct lab_qp *qp,
				      enum lab_syndrome syndrome, const char *fault);
/* The front end has seen to it that each frame fits LAB_FRAME_MAX with its tag, and is not empty.
 */
enum lab_syndrome lab_frame_send(struct lab_hca *hca, struct lab_qp *qp,
				 const struct lab_send *send, const struct lab_datagram *offloads);
void lab_frame_receive(struct lab_hca_port *port, struct lab_qp *qp, const uint8_t *frame,
		       size_t len);

/* The rest is used within the engine. qp.c */

/* Starts a packet: the LRH, the GRH and the P_Key. */
void lab_path_address(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_path *path,
		      struct lab_packet *packet);
bool lab_receive_write(struct lab_hca *hca, const struct lab_receive *receive, uint64_t offset,
		       const void *bytes, size_t len);

/* work.c */
void lab_qp_run(struct lab_hca *hca, struct lab_qp *qp);
/* Retires the oldest send. An error also stops the queue. */
void lab_sq_complete(struct lab_hca *hca, struct lab_qp *qp, enum lab_syndrome syndrome);
void lab_qp_fail_receive(struct lab_hca *hca, struct lab_qp *qp, const struct lab_receive *receive,
			 enum lab_syndrome syndrome);

/* datagram_receive.c */
void lab_datagram_receive(struct lab_hca_port *port, struct lab_qp *qp,
			  const struct lab_packet *packet);
void lab_datagram_retry_held(struct lab_hca *hca, struct lab_qp *qp);
/* The index of the entry in the port's table that admits this P_Key to the QP, or -1. */
int lab_qp_match_pkey(struct lab_hca_port *port, const struct lab_qp *qp, uint16_t pkey);
void lab_multicast_receive(struct lab_hca_port *port, uint32_t local_qpn,
			   const struct lab_packet *packet);

/* ethernet.c. Returns false if no buffer is posted. */
bool lab_frame_place(struct lab_hca *hca, struct lab_qp *qp, const uint8_t *frame, size_t len);

/* offload.c: a bare IPv4 packet, and then the same for one behind an IPoIB header. */
struct lab_checksums lab_ipv4_verify(const uint8_t *ip, size_t len);
void lab_ipv4_fill(uint8_t *header, size_t len, bool ip, bool transport);
bool lab_ipv4_segment(uint8_t *ip, size_t len, uint32_t index, uint32_t mss, bool last);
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

static inline bool lab_send_awaits_data(const struct lab_send *send)
{
	return send->opcode >= LAB_WQE_READ;
}

/* The verbs allow a peer to change a region only if the card itself may. */
static inline bool lab_rights_agree(uint32_t rights)
{
	return (rights & LAB_LOCAL_WRITE) || !(rights & LAB_REMOTE_CHANGE);
}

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
