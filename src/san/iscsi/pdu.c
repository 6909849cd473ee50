/* The framing of PDUs, and their sequence numbers (RFC 7143 sections 11.2 and 4.2.2). */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include "iscsi.h"

#define DATA_HAS_STATUS 0x01

static size_t padding_of(size_t len)
{
	return -len & 3;
}

int iscsi_send(struct iscsi_session *session, uint8_t header[ISCSI_HEADER_BYTES], struct span data)
{
	static const uint8_t zeroes[3];
	const struct span pieces[] = { span_of(header, ISCSI_HEADER_BYTES), data,
				       span_of(zeroes, padding_of(data.len)) };
	int rc = 0;

	store_be32(header + ISCSI_AT_LENGTHS, data.len);
	if (header[0] != ISCSI_DATA_OUT)
		store_be32(header + ISCSI_AT_CMD_SN, session->cmd_sn);
	store_be32(header + ISCSI_AT_EXP_STAT_SN, session->exp_stat_sn);
	for (size_t i = 0; i < ARRAY_SIZE(pieces) && pieces[i].len && !rc; i++)
		rc = tcp_send(session->tcp, pieces[i], session->deadline);
	return rc;
}

/* With no place to put them, the bytes are dropped. */
static int receive(struct iscsi_session *session, uint8_t *to, size_t len)
{
	uint8_t dropped[256];

	for (size_t done = 0, got; done < len; done += got) {
		int rc = tcp_receive(session->tcp, to ? to + done : dropped,
				     to ? len - done : MIN(len - done, sizeof(dropped)), &got,
				     session->deadline);

		if (rc)
			return rc;
		if (!got)
			return error_set(-ECONNRESET, "the target closed the connection.");
	}
	return 0;
}

static bool uses_stat_sn(const struct iscsi_session *session)
{
	switch (iscsi_opcode(session)) {
	case ISCSI_R2T:
	case ISCSI_NOP_IN: /* only the answer to a ping would, and we send none */
		return false;
	case ISCSI_DATA_IN:
		return session->header[ISCSI_AT_FLAGS] & DATA_HAS_STATUS;
	default:
		return true;
	}
}

int iscsi_receive_header(struct iscsi_session *session)
{
	const uint8_t *header = session->header;

	/* tcp_receive looks at the clock only when it has nothing to give. */
	if (deadline_passed(session->deadline))
		return error_set(-ETIMEDOUT, "the target takes too long.");

	int rc = receive(session, session->header, ISCSI_HEADER_BYTES);

	if (rc)
		return rc;

	uint32_t max_cmd_sn = load_be32(header + ISCSI_AT_MAX_CMD_SN);

	session->data_len = load_be32(header + ISCSI_AT_LENGTHS) & 0xffffff;
	if (uses_stat_sn(session))
		session->exp_stat_sn = load_be32(header + ISCSI_AT_STAT_SN) + 1;
	if ((int32_t)(max_cmd_sn + 1 - load_be32(header + ISCSI_AT_EXP_CMD_SN)) >= 0 &&
	    (int32_t)(max_cmd_sn - session->max_cmd_sn) > 0)
		session->max_cmd_sn = max_cmd_sn;
	/* No PDU of a target has further headers, so this is some other protocol. */
	return header[ISCSI_AT_LENGTHS] ? iscsi_unexpected(session) : 0;
}

int iscsi_receive_data(struct iscsi_session *session, void *to, size_t room)
{
	size_t len = session->data_len, kept = MIN(len, room);

	return receive(session, to, kept) ?: receive(session, NULL, len - kept + padding_of(len));
}

int iscsi_unexpected(const struct iscsi_session *session)
{
	return error_set(-EPROTO,
			 "the target breaks the iSCSI protocol, with a PDU that starts %s.",
			 hex_text(session->header, 8, ' ').text);
}
