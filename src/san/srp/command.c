/* One command. The target reaches its buffer, in one direction, until the answer or a failure. */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/string.h>
#include "srp.h"

enum message_type {
	SRP_CMD = 0x02,
	SRP_CRED_RSP = 0x41,
	SRP_AER_RSP = 0x42,
	SRP_T_LOGOUT = 0x80,
	SRP_CRED_REQ = 0x81,
	SRP_AER_REQ = 0x82,
	SRP_RSP = 0xc1,
};

enum {
	AT_CREDITS = 4, /* or the reason for a logout */
	AT_TAG = 8,
	COMMON_BYTES = 16,

	CMD_FORMATS = 5,
	CMD_LUN = 20,
	CMD_CDB = 32,
	CMD_BYTES = 48,
	CMD_ADDRESS = 48,
	CMD_KEY = 56,
	CMD_LENGTH = 60,
	CMD_WITH_BUFFER_BYTES = 64,

	RSP_FLAGS = 18,
	RSP_STATUS = 19,
	RSP_OUT_RESIDUAL = 20,
	RSP_IN_RESIDUAL = 24,
	RSP_SENSE_LENGTH = 28,
	RSP_RESPONSE_LENGTH = 32,
	RSP_BYTES = 36,
};

#define DIRECT_OUT 0x10
#define DIRECT_IN 0x01

#define HAS_RESPONSE 0x01
#define HAS_SENSE 0x02
#define OUT_OVERFLOW 0x04
#define OUT_UNDERFLOW 0x08
#define IN_OVERFLOW 0x10
#define IN_UNDERFLOW 0x20

static int unexpected(struct span message)
{
	return error_set(-EPROTO, "the target breaks SRP, with a message that starts %s.",
			 hex_text(message.data, MIN(message.len, COMMON_BYTES), ' ').text);
}

static int take_response(struct span message, struct scsi_command *command)
{
	struct scsi_result *result = &command->result;
	struct span rest = message, response = { 0 };
	const uint8_t *bytes = message.data;

	if (!span_take(&rest, RSP_BYTES, NULL))
		return unexpected(message);

	uint8_t flags = bytes[RSP_FLAGS];
	uint32_t sense_len = flags & HAS_SENSE ? load_be32(bytes + RSP_SENSE_LENGTH) : 0;

	if (flags & (command->writes ? OUT_UNDERFLOW : IN_UNDERFLOW))
		result->missing =
			load_be32(bytes + (command->writes ? RSP_OUT_RESIDUAL : RSP_IN_RESIDUAL));
	if (result->missing > command->len ||
	    (flags & HAS_RESPONSE &&
	     !span_take(&rest, load_be32(bytes + RSP_RESPONSE_LENGTH), &response)) ||
	    sense_len > rest.len)
		return unexpected(message);
	if (response.len >= 4 && response.data[3])
		return error_set(-EPROTO, "the target rejects a command (SRP response %u).",
				 response.data[3]);
	result->status = bytes[RSP_STATUS];
	result->overflowed = flags & (OUT_OVERFLOW | IN_OVERFLOW);
	memcpy(result->sense, rest.data, MIN(sense_len, SCSI_SENSE_BYTES));
	return 0;
}

/* Takes one message. If it answers `*awaited`, that becomes NULL. */
static int take_message(struct srp_session *session, struct scsi_command **awaited,
			deadline_t deadline)
{
	struct scsi_command *command = *awaited;
	uint8_t reply[COMMON_BYTES] = { SRP_CRED_RSP };
	struct span message;

	/* rdma_receive looks at the clock only when it has nothing to give. */
	if (deadline_passed(deadline))
		return error_set(-ETIMEDOUT, "the target takes too long.");

	int rc = rdma_receive(session->connection, &message, deadline);

	if (rc)
		return rc;
	if (message.len < COMMON_BYTES)
		return unexpected(message);

	uint32_t credits = load_be32(message.data + AT_CREDITS);

	session->credits += (int32_t)credits;
	switch (message.data[0]) {
	case SRP_RSP:
		if (!command || load_be64(message.data + AT_TAG) != session->tag)
			return unexpected(message);
		*awaited = NULL;
		return take_response(message, command);
	case SRP_T_LOGOUT:
		return error_set(-ECONNRESET, "the target logged us out (SRP reason %x).", credits);
	case SRP_AER_REQ:
		session->scsi.has_news = true;
		reply[0] = SRP_AER_RSP;
		/* fall through */
	case SRP_CRED_REQ:
		memcpy(reply + AT_TAG, message.data + AT_TAG, sizeof(session->tag));
		return rdma_send(session->connection, span_of(reply, sizeof(reply)), deadline);
	default:
		return unexpected(message);
	}
}

static int exchange(struct srp_session *session, struct scsi_command *command,
		    const struct rdma_region *region, deadline_t deadline)
{
	uint8_t message[CMD_WITH_BUFFER_BYTES] = { SRP_CMD };

	if (command->len)
		message[CMD_FORMATS] = command->writes ? DIRECT_OUT : DIRECT_IN;
	store_be64(message + AT_TAG, ++session->tag);
	memcpy(message + CMD_LUN, session->scsi.lun, SCSI_LUN_BYTES);
	memcpy(message + CMD_CDB, command->cdb, SCSI_CDB_BYTES);
	store_be64(message + CMD_ADDRESS, region->address);
	store_be32(message + CMD_KEY, region->key);
	store_be32(message + CMD_LENGTH, command->len);
	session->credits--;

	int rc = rdma_send(session->connection,
			   span_of(message, command->len ? sizeof(message) : CMD_BYTES), deadline);

	while (!rc && command)
		rc = take_message(session, &command, deadline);
	return rc;
}

int srp_execute(struct scsi_path *path, struct scsi_command *command, deadline_t deadline)
{
	struct srp_session *session = container_of(path, struct srp_session, scsi);
	struct scsi_command *none = NULL;
	struct rdma_region region = { 0 };
	int rc = 0;

	while (!rc && session->credits < 1)
		rc = take_message(session, &none, deadline);
	if (!rc && command->len)
		rc = rdma_expose(session->connection, command->data, command->len,
				 command->writes ? RDMA_PEER_READS : RDMA_PEER_WRITES, &region);
	if (rc)
		return rc;
	rc = exchange(session, command, &region, deadline);
	return (command->len ? rdma_withdraw(session->connection, &region) : 0) ?: rc;
}
