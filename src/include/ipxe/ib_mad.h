/* Management datagrams on QP1, and what we ask of the subnet administrator. Nothing here waits. */
#pragma once

#include <ipxe/infiniband.h>
#include <ipxe/span.h>

/* Offsets in the header that all classes share. */
enum {
	MAD_BASE_VERSION = 0,
	MAD_CLASS = 1,
	MAD_CLASS_VERSION = 2,
	MAD_METHOD = 3,
	MAD_STATUS = 4,
	MAD_TRANSACTION = 8,
	MAD_ATTRIBUTE = 16,
	MAD_MODIFIER = 20,
	MAD_HEADER_BYTES = 24,
};

enum mad_class {
	MAD_CLASS_SUBNET = 0x01,
	MAD_CLASS_ADMINISTRATION = 0x03,
	MAD_CLASS_PERFORMANCE = 0x04,
	MAD_CLASS_CONNECTION = 0x07,
	MAD_CLASS_VENDOR_9 = 0x09,
	MAD_CLASS_VENDOR_10 = 0x0a,
	MAD_CLASS_SUBNET_DIRECTED = 0x81,
};

enum mad_method {
	MAD_GET = 0x01,
	MAD_SET = 0x02,
	MAD_SEND = 0x03,
	MAD_TRAP = 0x05,
	MAD_TRAP_REPRESS = 0x07,
	MAD_DELETE = 0x15,
	MAD_RESPONSE = 0x80, /* a bit */
	MAD_GET_RESPONSE = MAD_GET | MAD_RESPONSE,
};

#define MAD_STATUS_BUSY 0x0001
#define MAD_STATUS_UNSUPPORTED 0x000c /* this method for this attribute */

/* Where a datagram goes, or where it came from and so where its answer goes. */
struct mad_peer {
	struct ib_address address;
	uint32_t qpn;
	uint16_t pkey_index;
};

/* Takes the requests of one class and method. Those that no service takes go to the agents. */
struct mad_service {
	uint8_t class, method;
	void (*receive)(struct ib_port *port, struct span mad, const struct mad_peer *from);
};
TABLE_DECLARE(mad_services, const struct mad_service);

/* A datagram that is sent again, at growing and jittered intervals, until it is answered. */
struct ib_request {
	/* Runs in a poller. `reply` is a whole datagram, or empty if the tries are spent. */
	void (*done)(struct ib_request *request, struct span reply);
	struct ib_port *port;
	struct mad_peer to; /* unless it is for the administrator, who is looked up at each try */
	uint8_t mad[IB_MAD_BYTES];
	unsigned int tries, tries_allowed;
	struct timer timer;
	struct list link;
};

#define IB_TRIES_UNLIMITED 0

/* Starting one that is pending abandons its earlier question. */
void ib_request_start(struct ib_request *request, struct ib_port *port, unsigned int tries);
void ib_request_cancel(struct ib_request *request); /* zeroed memory is not pending */

static inline bool ib_request_is_pending(const struct ib_request *request)
{
	return request->timer.running;
}

/* These two fill in the request and start it. */
void ib_sa_join(struct ib_request *request, struct ib_port *port, const struct ib_gid *mgid,
		uint16_t pkey);
void ib_sa_find_path(struct ib_request *request, struct ib_port *port, const struct ib_gid *dgid,
		     uint16_t pkey);
/* Said once: the subnet manager also forgets a member whose port goes down. */
void ib_sa_leave(struct ib_port *port, const struct ib_gid *mgid, uint16_t pkey);

/* Each gives -ECONNREFUSED if the reply has a status, and -EBADMSG if its record is unusable. */
int ib_sa_parse_group(struct span reply, const struct ib_gid *mgid, struct ib_group *group);
int ib_sa_parse_path(struct span reply, const struct ib_gid *dgid, struct ib_path *path);
