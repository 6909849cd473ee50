/* The full feature phase: a command with its data, what a target may send at any time, and logout.
 */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/string.h>
#include "iscsi.h"

#define COMMAND_READS 0x40
#define COMMAND_WRITES 0x20
#define SIMPLE_TASK 0x01
#define AT_EXPECTED_LENGTH 20
#define AT_CDB 32

#define HAS_STATUS 0x01
#define UNDERFLOW 0x02
#define OVERFLOW 0x04
#define AT_RESPONSE 2 /* or a Reject's reason */
#define AT_STATUS 3
#define AT_DESIRED_LENGTH 44

#define AT_EVENT 36
#define EVENT_SCSI 0
#define EVENT_PARAMETERS 4 /* the last of those that ask us to log out, or say that it is over */

#define LOGOUT_MS 500

struct task_state {
	struct scsi_command *command;
	uint32_t moved; /* data comes and goes in order */
	bool is_done;
};

/* Begins a PDU for the LUN and the tags of the one that was received. */
static void start_reply(const struct iscsi_session *session, uint8_t *header, uint8_t opcode)
{
	memset(header, 0, ISCSI_HEADER_BYTES);
	header[0] = opcode;
	memcpy(header + ISCSI_AT_LUN, session->header + ISCSI_AT_LUN,
	       ISCSI_AT_CMD_SN - ISCSI_AT_LUN);
}

static int answer_ping(struct iscsi_session *session)
{
	uint8_t header[ISCSI_HEADER_BYTES];

	if (load_be32(session->header + ISCSI_AT_TRANSFER_TAG) == ISCSI_NO_TAG)
		return 0;
	start_reply(session, header, ISCSI_NOP_OUT | ISCSI_IMMEDIATE);
	header[ISCSI_AT_FLAGS] = ISCSI_FINAL;
	return iscsi_send(session, header, span_of(NULL, 0));
}

/* A PDU that belongs to no command. */
static int take_notice(struct iscsi_session *session)
{
	uint8_t event = session->header[AT_EVENT];
	int rc = iscsi_receive_data(session, NULL, 0);

	if (rc)
		return rc;
	switch (iscsi_opcode(session)) {
	case ISCSI_NOP_IN:
		return answer_ping(session);
	case ISCSI_ASYNC_MESSAGE:
		session->scsi.has_news |= event == EVENT_SCSI;
		if (event == EVENT_SCSI || event > EVENT_PARAMETERS)
			return 0;
		session->is_at_rest = true; /* a logout ends the command too */
		return error_set(-ECONNRESET, "the target ends the session.");
	case ISCSI_REJECT:
		return error_set(-EPROTO, "the target rejects a command (iSCSI reason %u).",
				 session->header[AT_RESPONSE]);
	default:
		return iscsi_unexpected(session);
	}
}

/* What counts is the data that was seen to move. A residual can only make it less. */
static void take_status(const struct iscsi_session *session, struct task_state *task)
{
	struct scsi_result *result = &task->command->result;
	const uint8_t *header = session->header;
	uint32_t len = task->command->len;
	uint32_t residual = load_be32(header + ISCSI_AT_RESIDUAL);

	result->status = header[AT_STATUS];
	result->overflowed = header[ISCSI_AT_FLAGS] & OVERFLOW;
	result->missing = len - task->moved;
	if (header[ISCSI_AT_FLAGS] & UNDERFLOW && residual > result->missing)
		result->missing = MIN(residual, len);
	task->is_done = true;
}

static int take_response(struct iscsi_session *session, struct task_state *task)
{
	uint8_t data[2 + SCSI_SENSE_BYTES] = { 0 };
	int rc = iscsi_receive_data(session, data, sizeof(data));

	if (!rc && session->header[AT_RESPONSE])
		return error_set(-EAGAIN, "the target has failed (iSCSI response %u).",
				 session->header[AT_RESPONSE]);
	memcpy(task->command->result.sense, data + 2, MIN(load_be16(data), SCSI_SENSE_BYTES));
	take_status(session, task);
	return rc;
}

static bool comes_next(const struct iscsi_session *session, const struct task_state *task,
		       uint32_t len)
{
	return load_be32(session->header + ISCSI_AT_OFFSET) == task->moved &&
	       len <= task->command->len - task->moved;
}

static int take_data(struct iscsi_session *session, struct task_state *task)
{
	uint32_t len = session->data_len;

	if (task->command->writes || (len && !comes_next(session, task, len)))
		return iscsi_unexpected(session);

	int rc = iscsi_receive_data(session, len ? task->command->data + task->moved : NULL, len);

	task->moved += len;
	if (session->header[ISCSI_AT_FLAGS] & HAS_STATUS)
		take_status(session, task);
	return rc;
}

static int give_data(struct iscsi_session *session, struct task_state *task)
{
	uint32_t left = load_be32(session->header + AT_DESIRED_LENGTH);
	uint8_t header[ISCSI_HEADER_BYTES];
	int rc = 0;

	if (!task->command->writes || session->data_len || !comes_next(session, task, left))
		return iscsi_unexpected(session);
	start_reply(session, header, ISCSI_DATA_OUT);
	for (uint32_t number = 0; left && !rc; number++) {
		uint32_t len = MIN(left, session->most_segment_bytes);

		left -= len;
		header[ISCSI_AT_FLAGS] = left ? 0 : ISCSI_FINAL;
		store_be32(header + ISCSI_AT_DATA_SN, number);
		store_be32(header + ISCSI_AT_OFFSET, task->moved);
		rc = iscsi_send(session, header, span_of(task->command->data + task->moved, len));
		task->moved += len;
	}
	return rc;
}

static int take_pdu(struct iscsi_session *session, struct task_state *task)
{
	if (load_be32(session->header + ISCSI_AT_TASK_TAG) == session->task_tag) {
		switch (iscsi_opcode(session)) {
		case ISCSI_DATA_IN:
			return take_data(session, task);
		case ISCSI_R2T:
			return give_data(session, task);
		case ISCSI_RESPONSE:
			return take_response(session, task);
		}
	}
	return take_notice(session);
}

static void start_task(struct iscsi_session *session, uint8_t *header)
{
	session->task_tag = (session->task_tag + 1) & INT32_MAX; /* never ISCSI_NO_TAG */
	store_be32(header + ISCSI_AT_TASK_TAG, session->task_tag);
}

static int send_command(struct iscsi_session *session, const struct scsi_command *command)
{
	uint8_t header[ISCSI_HEADER_BYTES] = { ISCSI_COMMAND, ISCSI_FINAL | SIMPLE_TASK };

	if (command->len)
		header[ISCSI_AT_FLAGS] |= command->writes ? COMMAND_WRITES : COMMAND_READS;
	memcpy(header + ISCSI_AT_LUN, session->scsi.lun, SCSI_LUN_BYTES);
	start_task(session, header);
	store_be32(header + AT_EXPECTED_LENGTH, command->len);
	memcpy(header + AT_CDB, command->cdb, SCSI_CDB_BYTES);

	int rc = iscsi_send(session, header, span_of(NULL, 0));

	session->cmd_sn++;
	return rc;
}

int iscsi_execute(struct scsi_path *path, struct scsi_command *command, deadline_t deadline)
{
	struct iscsi_session *session = container_of(path, struct iscsi_session, scsi);
	struct task_state task = { .command = command };
	int rc = 0;

	session->deadline = deadline;
	session->is_at_rest = false;
	while (!rc && (int32_t)(session->max_cmd_sn - session->cmd_sn) < 0)
		rc = iscsi_receive_header(session) ?: take_notice(session);
	if (!rc)
		rc = send_command(session, command);
	while (!rc && !task.is_done)
		rc = iscsi_receive_header(session) ?: take_pdu(session, &task);
	session->is_at_rest |= !rc;
	return rc;
}

static void log_out(struct iscsi_session *session)
{
	uint8_t header[ISCSI_HEADER_BYTES] = { ISCSI_LOGOUT | ISCSI_IMMEDIATE, ISCSI_FINAL };
	int rc;

	session->deadline = deadline_in_ms(LOGOUT_MS);
	start_task(session, header);
	rc = iscsi_send(session, header, span_of(NULL, 0));
	while (!rc && iscsi_opcode(session) != ISCSI_LOGOUT_RESPONSE)
		rc = iscsi_receive_header(session) ?: iscsi_receive_data(session, NULL, 0);
}

void iscsi_disconnect(struct san_path *path)
{
	struct iscsi_session *session = container_of(path, struct iscsi_session, scsi.san);

	if (session->is_at_rest)
		log_out(session);
	session->is_at_rest = false;
	tcp_close(session->tcp);
	session->tcp = NULL;
}
