/* What the files of an RDMA connection share. */
#pragma once

#include <ipxe/ib_channel.h>
#include <ipxe/ib_cm.h>
#include <ipxe/rdma.h>

struct rdma_connection {
	struct list link;
	struct ib_port *port; /* NULL once its card is stopped */
	char peer_name[64];
	uint16_t pkey;
	struct poller poller;
	struct event changed;

	struct ib_request lookup;
	struct ib_gid gid;
	uint64_t service;
	struct ib_connection cm;
	bool has_asked; /* the connection manager knows it */

	int loss;		/* 0, or the code of why it is lost */
	const char *loss_cause; /* completes "the connection is lost: ..." */
	bool is_suspect;	/* a region could not be closed in good order */

	struct ib_domain domain;
	struct ib_region regions[RDMA_REGIONS];

	struct ib_channel channel; /* its buffers outlast the QP, for the messages in them */
	uint32_t ring_slots;
	uint32_t arrived, taken; /* free-running counts of messages */
	uint32_t lengths[];	 /* of the one in each slot */
};

/* connection.c */
int rdma_create(const struct rdma_route *route, const struct rdma_request *request,
		struct rdma_connection **created);
/* Takes all that the peer could reach away from it. The first cause is kept. */
void rdma_lose(struct rdma_connection *connection, int rc, const char *cause);
/* Waits for news. `awaited` completes "... did not ..." if the time runs out. */
int rdma_wait(struct rdma_connection *connection, deadline_t deadline, const char *awaited);
