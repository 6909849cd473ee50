/* The state of a TCP connection, for the files of this folder. Nothing here waits. */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/ipv4_transport.h>
#include <ipxe/tcp.h>

#define TCP_RING_BYTES (2 * MIB) /* the most that a window can be */
#define TCP_WINDOW_SHIFT 6
#define TCP_SEND_BYTES (16 * KIB) /* within an initial congestion window, so we need none */
#define TCP_ISLANDS 64
#define TCP_HEADERS_BYTES (IPV4_HEADER_BYTES + sizeof(struct tcp_header))

enum {
	TCP_FIN = 0x01,
	TCP_SYN = 0x02,
	TCP_RST = 0x04,
	TCP_PSH = 0x08,
	TCP_ACK = 0x10,
};

enum {
	TCP_OPTION_END = 0,
	TCP_OPTION_NOP = 1,
	TCP_OPTION_MSS = 2,
	TCP_OPTION_WINDOW_SCALE = 3,
	TCP_OPTION_SACK_PERMITTED = 4,
	TCP_OPTION_SACK = 5,
};

struct tcp_header {
	be16 from_port, to_port;
	be32 seq, ack;
	uint8_t header_words; /* in the upper four bits */
	uint8_t flags;
	be16 window;
	le16 checksum;
	be16 urgent;
};

struct tcp_range {
	uint32_t start, end;
};

/* The received stream. Bytes that no reader waits for, or that came early, lie in the ring. */
struct tcp_stream {
	uint8_t *ring; /* a byte lies at its distance from `origin`, modulo ring_bytes */
	uint32_t origin;
	uint32_t ring_bytes;
	uint32_t read; /* the first byte that the reader does not have */
	uint32_t next; /* the first byte that we do not have */
	unsigned int island_count;
	struct tcp_range islands[TCP_ISLANDS]; /* beyond `next`; the latest to change is first */
	uint8_t *room;			       /* what is left of a waiting reader's buffer */
	size_t room_bytes;
};

struct tcp_ends {
	struct ipv4_path path;
	ipv4_t peer;
	uint16_t port, peer_port;
};

struct tcp {
	struct list link;
	struct tcp_ends ends;
	struct event changed;
	int error; /* once it is set, nothing is sent or received */
	bool established;
	bool orphaned; /* its owner has closed it */
	uint32_t round_trip_us;

	bool peer_has_sack;
	uint8_t peer_shift, our_shift;
	uint32_t send_mss;

	uint32_t unacked, send_next, sent_max; /* `outgoing` starts at `unacked` */
	uint32_t peer_window;
	uint32_t outgoing_len;
	uint64_t sent_at;
	unsigned int retransmissions;
	struct timer retransmit;

	struct tcp_stream stream;
	bool fin_seen, peer_finished; /* the latter once all before the FIN is here too */
	uint32_t fin_seq;
	uint32_t segment_bytes, ring_slots; /* together, what the card can hold for us */
	uint32_t acked, window_end;	    /* what we last told the peer */
	bool ack_due;			    /* at the end of this run of packets */
	bool data_arrived;		    /* in this run, and in order */
	uint32_t ack_stride;		    /* how many such bytes may wait for an ACK */
	struct timer delayed_ack;
	unsigned int unreported_islands;
	struct tcp_range duplicate; /* to report once (RFC 2883); may be empty */

	uint8_t outgoing[TCP_SEND_BYTES];
};

extern struct list tcp_connections;

static inline bool seq_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

/* Where a segment can be copied before its checksum is known to be right, or NULL. */
uint8_t *tcp_stream_landing(const struct tcp_stream *stream, uint32_t seq, size_t len);
/* Accepts what was copied there. */
void tcp_stream_landed(struct tcp_stream *stream, size_t len);
/* Keeps whatever part of a checked segment is new and fits. */
void tcp_stream_store(struct tcp_stream *stream, uint32_t seq, struct span bytes);
/* Moves bytes from the ring to the reader's room. */
void tcp_stream_drain(struct tcp_stream *stream);

uint32_t tcp_window(const struct tcp *tcp);
void tcp_send_ack(struct tcp *tcp);
void tcp_send_reset(const struct tcp_ends *ends, uint32_t seq, uint32_t ack, uint8_t flags);
/* Sends the SYN, the data and the FIN that are due, and minds the retransmission timer. */
void tcp_output(struct tcp *tcp);
void tcp_retransmit(struct timer *timer);

/* Decide when to acknowledge. `next` and `islands` are the stream's from before the segment. */
void tcp_ack_data(struct tcp *tcp, uint32_t seq, uint32_t next, unsigned int islands);
void tcp_ack_run(struct tcp *tcp);
void tcp_ack_delayed(struct timer *timer);

/* Ends it at once. An orphan is freed. */
void tcp_fail(struct tcp *tcp, int rc);
