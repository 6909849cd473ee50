/*
 * A reliable connection for a task: small messages both ways, and regions of memory that the peer
 * writes or reads by RDMA. The feature is net/infiniband/rdma.
 *
 * Every error has a sentence. A connection that is lost stays so: close it and make another.
 *   -ECONNRESET    the peer ended it, or broke the protocol
 *   -ETIMEDOUT     the peer does not answer
 *   -ENOLINK       the link went down, or the subnet manager or our address changed
 *   -ENETDOWN      the card failed or was stopped
 * A connection may be held for any time, even while its card is stopped.
 */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/verbs.h>

#define RDMA_REGIONS IB_REGIONS	 /* that one card can have open at a time */
#define RDMA_REQUEST_BYTES 92	 /* of private data; 56 after the header that `ip_port` adds */
#define RDMA_ANSWER_BYTES 196	 /* of a reply's private data; a rejection has 148 */
#define RDMA_REJECTED_SERVICE 8	 /* nothing listens there */
#define RDMA_REJECTED_BY_PEER 28 /* by the server itself, whose private data may say why */

/* Where a connection goes. It is good for as long as a port may be held: see netdev.h. */
struct rdma_route {
	struct ib_port *port; /* port->attr.gid is our GID */
	struct ib_gid gid;    /* the peer's */
	uint16_t pkey;
	ipv4_t source, destination; /* if it was found by address */
};

/*
 * By IPoIB's ARP. -EOPNOTSUPP if RDMA cannot go there: the port is Ethernet, the card has no
 * reliable connections, or a gateway lies between. Otherwise it fails as ipv4_reach does.
 */
int rdma_route_to_ipv4(ipv4_t address, deadline_t deadline, struct rdma_route *route);
/*
 * Waits for an active port that has the partition. With a `source` it is the port with that GUID;
 * with NULL, the one opened last is preferred. A `pkey` of 0 stands for the partition that the
 * port's IPoIB uses, or else the default one.
 */
int rdma_route_to_gid(const struct ib_gid *source, const struct ib_gid *gid, uint16_t pkey,
		      deadline_t deadline, struct rdma_route *route);

struct rdma_request {
	const char *peer_name; /* the subject of sentences, such as "192.0.2.1"; it is copied */
	uint64_t service;
	/* If not 0, this gives the service, and the private data gets RDMA-CM's IP header. */
	uint16_t ip_port;
	struct span private_data;
	uint16_t depth; /* messages that may be on their way in each direction; a power of two */
	uint32_t send_bytes, receive_bytes; /* of the longest */
};

struct rdma_answer {
	uint16_t rejection;			 /* the reason, or 0 */
	uint8_t private_data[RDMA_ANSWER_BYTES]; /* of the reply or the rejection, or zeros */
};

struct rdma_connection;

/*
 * Finds the path and connects. Every receive is posted before the peer may send. `answer` is
 * always filled in. Also fails with -ECONNREFUSED for a rejection, and -EHOSTUNREACH for no path.
 */
int rdma_connect(const struct rdma_route *route, const struct rdma_request *request,
		 deadline_t deadline, struct rdma_answer *answer,
		 struct rdma_connection **connection);
/* Withdraws what is still exposed, and tells the peer. Does not wait. NULL is fine. */
void rdma_close(struct rdma_connection *connection);

/* 0, or why the connection is lost. Does not wait. */
int rdma_check(struct rdma_connection *connection);
/* Copies the message and sends it. Waits only while `depth` earlier ones are unacknowledged. */
int rdma_send(struct rdma_connection *connection, struct span message, deadline_t deadline);
/*
 * Waits for the next message, which is good until the next is asked for or the card is stopped.
 * Those that came before a loss are still given. Running out of time does not lose the connection.
 */
int rdma_receive(struct rdma_connection *connection, struct span *message, deadline_t deadline);

enum rdma_right {
	RDMA_PEER_WRITES = IB_REMOTE_WRITE,
	RDMA_PEER_READS = IB_REMOTE_READ,
};

/* What the peer must be told. Zeroed memory is no region. */
struct rdma_region {
	uint64_t address; /* of the first byte */
	uint32_t key;
	uint8_t handle;
};

/*
 * Lets the peer of this connection, and nobody else, reach exactly these bytes: any memory, at any
 * alignment, and one byte at least. Does not wait. This and withdrawing cost a command each.
 *
 * The bus may put a copy in their place. So leave the bytes alone until they are withdrawn; those
 * that the peer could have written but did not are then undefined. Such a copy takes memory, which
 * is a reason to expose a few MiB at a time.
 */
int rdma_expose(struct rdma_connection *connection, void *bytes, size_t len, enum rdma_right right,
		struct rdma_region *region);
/*
 * Afterwards the bytes are the CPU's again, whatever it returns, and `region` is zeroed. It works
 * on a lost connection too. -ENETDOWN: the card failed, so do not trust what was written.
 */
int rdma_withdraw(struct rdma_connection *connection, struct rdma_region *region);
