/* An iSCSI session (RFC 7143): one connection, one command at a time, and no error recovery. */
#pragma once

#include <ipxe/tcp.h>
#include "../scsi/scsi.h"

#define ISCSI_PORT 3260
#define ISCSI_HEADER_BYTES 48
#define ISCSI_TEXT_BYTES 8192 /* of a login message */
#define ISCSI_ISID_BYTES 6
#define ISCSI_NO_TAG UINT32_MAX

enum iscsi_opcode {
	ISCSI_NOP_OUT = 0x00,
	ISCSI_COMMAND = 0x01,
	ISCSI_LOGIN = 0x03,
	ISCSI_DATA_OUT = 0x05,
	ISCSI_LOGOUT = 0x06,
	ISCSI_NOP_IN = 0x20,
	ISCSI_RESPONSE = 0x21,
	ISCSI_LOGIN_RESPONSE = 0x23,
	ISCSI_DATA_IN = 0x25,
	ISCSI_LOGOUT_RESPONSE = 0x26,
	ISCSI_R2T = 0x31,
	ISCSI_ASYNC_MESSAGE = 0x32,
	ISCSI_REJECT = 0x3f,
	ISCSI_IMMEDIATE = 0x40, /* added to one of ours: it takes no place in the command window */
};

#define ISCSI_FINAL 0x80

/* Where most PDUs have their fields. */
enum iscsi_field {
	ISCSI_AT_FLAGS = 1,
	ISCSI_AT_LENGTHS = 4, /* a byte for further headers, and three for the data */
	ISCSI_AT_LUN = 8,
	ISCSI_AT_TASK_TAG = 16,
	ISCSI_AT_TRANSFER_TAG = 20,
	ISCSI_AT_CMD_SN = 24, /* in ours */
	ISCSI_AT_EXP_STAT_SN = 28,
	ISCSI_AT_STAT_SN = 24, /* in the target's */
	ISCSI_AT_EXP_CMD_SN = 28,
	ISCSI_AT_MAX_CMD_SN = 32,
	ISCSI_AT_DATA_SN = 36,
	ISCSI_AT_OFFSET = 40,
	ISCSI_AT_RESIDUAL = 44,
};

/* In the order of the iBFT. Each but the first two is NULL if it is not set. */
enum iscsi_name {
	ISCSI_INITIATOR,
	ISCSI_TARGET,
	ISCSI_USER,
	ISCSI_SECRET,
	ISCSI_REVERSE_USER,
	ISCSI_REVERSE_SECRET,
	ISCSI_NAMES
};

struct iscsi_portal {
	char host[256];
	uint16_t port;
};

struct iscsi_session {
	struct scsi_path scsi;
	struct iscsi_portal portal; /* of the root path, where every login begins */
	ipv4_t address;		    /* of that portal, or 0 before it was looked up */
	char *names[ISCSI_NAMES];
	uint8_t isid[ISCSI_ISID_BYTES]; /* stays, so that a new login ends what is left of the old
					 */

	struct tcp *tcp;
	deadline_t deadline;
	bool is_at_rest; /* logged in, and between commands */
	bool skipped_chap;
	uint32_t task_tag, cmd_sn, max_cmd_sn, exp_stat_sn;
	uint32_t most_segment_bytes; /* that the target takes */

	/* The PDU that is being received. */
	uint8_t header[ISCSI_HEADER_BYTES];
	uint32_t data_len;
};

extern const struct san_transport iscsi_transport;

/* pdu.c. Each may wait until session->deadline. */

/* Fills in the length and ExpStatSN, and but for Data-Out the CmdSN. */
int iscsi_send(struct iscsi_session *session, uint8_t header[ISCSI_HEADER_BYTES], struct span data);
/* Takes the next header and its sequence numbers. iscsi_receive_data must follow. */
int iscsi_receive_header(struct iscsi_session *session);
/* Keeps as much of the data as there is room for, and drops the rest. */
int iscsi_receive_data(struct iscsi_session *session, void *to, size_t room);
/* Stores a sentence about the PDU in session->header. */
int iscsi_unexpected(const struct iscsi_session *session);

static inline uint8_t iscsi_opcode(const struct iscsi_session *session)
{
	return session->header[0] & 0x3f;
}

/* login.c and command.c */

int iscsi_login(struct scsi_path *path, deadline_t deadline);
int iscsi_execute(struct scsi_path *path, struct scsi_command *command, deadline_t deadline);
void iscsi_disconnect(struct san_path *path);

/* text.c: the pairs "key=value" of a login, each followed by a NUL. */

struct iscsi_text {
	size_t len; /* may exceed the room, if too much was added */
	char bytes[ISCSI_TEXT_BYTES + 1];
};

void iscsi_text_add(struct iscsi_text *text, const char *pattern, ...) PRINTF_LIKE(2, 3);
/* The value, or "" if the key is missing. */
const char *iscsi_text_find(const struct iscsi_text *text, const char *key);
bool iscsi_parse_number(const char *value, uint32_t *number);
/* Hexadecimal or base64. `to` has room for as many bytes as the value has. Gives a length, or 0. */
size_t iscsi_parse_binary(const char *value, uint8_t *to);
/* HOST, and a port if `port` is not empty. */
int iscsi_parse_portal(struct span host, struct span port, struct iscsi_portal *portal);

/* chap.c */

#define CHAP_DIGEST_BYTES 16

/* Adds our answer to the challenge in `heard`. For mutual CHAP it adds our own, and sets `proof`.
 */
int iscsi_chap_answer(const struct iscsi_session *session, const struct iscsi_text *heard,
		      struct iscsi_text *said, uint8_t proof[CHAP_DIGEST_BYTES]);
int iscsi_chap_verify(const struct iscsi_session *session, const struct iscsi_text *heard,
		      const uint8_t proof[CHAP_DIGEST_BYTES]);
