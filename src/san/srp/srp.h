/* The SCSI RDMA Protocol (T10 1415-D revision 16a), on InfiniBand as its annex B has it. */
#pragma once

#include <ipxe/rdma.h>
#include "../scsi/scsi.h"

#define SRP_ID_BYTES 8 /* of a GUID, an id's extension, or a service id */

struct srp_session {
	struct scsi_path scsi;

	/* From the root path. Zeroes stand for a field that was left empty. */
	struct ib_gid source, destination;
	uint8_t port_ids[4][SRP_ID_BYTES]; /* our extension and GUID, then the target's */
	uint8_t service[SRP_ID_BYTES];
	uint16_t pkey;

	/* What srp_find_route last chose for those that were empty. */
	struct {
		struct ib_gid source;
		uint8_t port_ids[4][SRP_ID_BYTES];
		uint16_t pkey;
	} chosen;

	struct rdma_connection *connection;
	int64_t credits; /* commands that the target will take */
	uint64_t tag;
};

extern const struct san_transport srp_transport;

int srp_find_route(struct srp_session *session, deadline_t deadline, struct rdma_route *route);
int srp_login(struct scsi_path *path, deadline_t deadline);
int srp_execute(struct scsi_path *path, struct scsi_command *command, deadline_t deadline);
void srp_disconnect(struct san_path *path);
