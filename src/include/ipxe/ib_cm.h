/* The connection manager, for reliable connections on which we only send. Nothing here waits. */
#pragma once

#include <ipxe/ib_mad.h>

/* Of private data. */
#define IB_CM_REQUEST_BYTES 92
#define IB_CM_REPLY_BYTES 196

/* What a request or a reply says. A reply has no service, partition, path or ACK timeout. */
struct ib_cm_offer {
	uint32_t id, qpn, psn; /* the sender's */
	uint8_t rnr_retries;
	uint8_t private_data[IB_CM_REPLY_BYTES];

	uint64_t service;
	uint16_t pkey;
	struct ib_path path; /* back to the sender */
	uint8_t ack_timeout, retries;
};

enum ib_cm_event {
	IB_CM_ESTABLISHED, /* the QP is in RTS: post its receives */
	IB_CM_CLOSED,	   /* the peer rejected or ended it */
	IB_CM_BROKEN,	   /* the peer did not answer, or the card refused the QP */
};

/* The owner zeroes it and fills in the first four fields. */
struct ib_connection {
	struct ib_qp *qp; /* in RESET; the manager takes it to RTS, with remote rights if it has a
			     domain */
	uint16_t pkey_index;
	uint8_t private_data[IB_CM_REQUEST_BYTES];
	/* Runs in a poller. After any event but the first, the owner calls ib_cm_close. */
	void (*changed)(struct ib_connection *connection, enum ib_cm_event event);

	bool established, opened_by_us, has_receipt;
	uint16_t rejection; /* its reason. Its private data is in `remote` */
	struct ib_cm_offer remote;
	uint32_t id, psn;
	struct ib_request request; /* the last message that we sent, and its peer */
	struct list link;
};

enum ib_cm_reason {
	IB_CM_NO_RESOURCES = 3,
	IB_CM_UNSUPPORTED = 5,
	IB_CM_UNKNOWN_ID = 6,
	IB_CM_UNKNOWN_SERVICE = 8,
	IB_CM_STALE_CONNECTION = 10,
};

struct ib_cm_service {
	/* Gives a connection to accept the request with, or NULL; it may then change `reason`. */
	struct ib_connection *(*requested)(struct ib_port *port, const struct ib_cm_offer *request,
					   enum ib_cm_reason *reason);
};
TABLE_DECLARE(ib_cm_services, const struct ib_cm_service);

void ib_cm_connect(struct ib_connection *connection, const struct ib_path *path, uint64_t service);
/* Tells the peer, if there is one to tell. The owner then destroys the QP. */
void ib_cm_close(struct ib_connection *connection);

/* False unless it is a whole request, for a reliable connection on a usable path, or a reply. */
bool ib_cm_parse_offer(struct span mad, struct ib_cm_offer *offer);
