/* The login phase: security, then the operational parameters (RFC 7143 sections 6.3 and 11.12). */
#include <ipxe/dns.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "iscsi.h"

#define TRANSIT 0x80
#define CONTINUES 0x40
#define STAGES 0x0f
#define SECURITY_STAGE (0 << 2 | 1) /* the current one, and the next */
#define OPERATIONAL_STAGE (1 << 2 | 3)
#define AT_ISID 8
#define AT_STATUS 36

enum status {
	STATUS_CLASS_REDIRECT = 1,
	STATUS_CLASS_TARGET_ERROR = 3,
	STATUS_AUTHENTICATION_FAILED = 0x201,
	STATUS_NOT_AUTHORIZED = 0x202,
	STATUS_NOT_FOUND = 0x203,
	STATUS_REMOVED = 0x204,
};

#define REDIRECTED (-EINPROGRESS)
#define MOST_REDIRECTS 8
#define MOST_ROUNDS 16

/* Each Yes and No here holds whatever the target answers, and the sizes limit only the target. */
static const char offers[] = "HeaderDigest=None\0DataDigest=None\0MaxConnections=1\0"
			     "InitialR2T=Yes\0ImmediateData=No\0MaxRecvDataSegmentLength=2097152\0"
			     "MaxBurstLength=2097152\0FirstBurstLength=65536\0DefaultTime2Wait=0\0"
			     "DefaultTime2Retain=0\0MaxOutstandingR2T=1\0DataPDUInOrder=Yes\0"
			     "DataSequenceInOrder=Yes\0ErrorRecoveryLevel=0";

struct login {
	struct iscsi_session *session;
	struct iscsi_portal portal;
	unsigned int rounds;
	bool has_moved_on; /* the target has ended the stage */
	struct iscsi_text said, heard;
};

static int follow_redirect(struct login *login)
{
	struct span address = span_of_string(iscsi_text_find(&login->heard, "TargetAddress"));
	struct span port = span_take_field(&address, ','); /* the portal group follows */
	struct span host = span_take_field(&port, ':');
	int rc = iscsi_parse_portal(host, port, &login->portal);

	return rc ? error_prefix(rc, "cannot follow the target's redirect") : REDIRECTED;
}

static int check_status(struct login *login)
{
	const struct iscsi_session *session = login->session;
	const char *initiator = session->names[ISCSI_INITIATOR];
	uint16_t status = load_be16(session->header + AT_STATUS);

	switch (status) {
	case 0:
		return 0;
	case STATUS_AUTHENTICATION_FAILED:
		return error_set(-EACCES, "the target %s the settings username and password%s.",
				 session->names[ISCSI_USER] ? "does not accept"
							    : "demands CHAP, which needs",
				 session->names[ISCSI_REVERSE_USER]
					 ? ", or has no secret of its own for reverse-username"
					 : "");
	case STATUS_NOT_AUTHORIZED:
		return error_set(-EACCES, "the target does not admit %s. Check its access list.",
				 initiator);
	case STATUS_NOT_FOUND:
	case STATUS_REMOVED:
		return error_set(-ENOENT, "the server has no such target, or hides it from %s.",
				 initiator);
	}
	if (status >> 8 == STATUS_CLASS_REDIRECT)
		return follow_redirect(login);
	if (status >> 8 == STATUS_CLASS_TARGET_ERROR)
		return error_set(-EAGAIN, "the target is out of service (iSCSI status %04x).",
				 status);
	return error_set(-EACCES, "the target refuses the login (iSCSI status %04x).", status);
}

/* Sends what was said, and adds one PDU to what was heard. */
static int exchange_pdu(struct login *login, uint8_t flags)
{
	struct iscsi_session *session = login->session;
	uint8_t header[ISCSI_HEADER_BYTES] = { ISCSI_LOGIN | ISCSI_IMMEDIATE, flags };
	struct iscsi_text *heard = &login->heard;

	if (login->said.len > ISCSI_TEXT_BYTES || ++login->rounds > MOST_ROUNDS)
		return error_set(-EPROTO, "the target does not bring the login to an end.");
	memcpy(header + AT_ISID, session->isid, sizeof(session->isid));

	int rc = iscsi_send(session, header, span_of(login->said.bytes, login->said.len))
			 ?: iscsi_receive_header(session);

	login->said.len = 0;
	if (rc)
		return rc;
	if (iscsi_opcode(session) != ISCSI_LOGIN_RESPONSE ||
	    session->data_len > ISCSI_TEXT_BYTES - heard->len)
		return iscsi_unexpected(session);
	rc = iscsi_receive_data(session, heard->bytes + heard->len, session->data_len);
	heard->len += session->data_len;
	heard->bytes[heard->len] = '\0';
	return rc ?: check_status(login);
}

static bool needs_answer(struct span key)
{
	for (const char *offer = offers; offer < offers + sizeof(offers);
	     offer += strlen(offer) + 1) {
		struct span pair = span_of_string(offer);

		if (span_take_field(&pair, '=').len == key.len && !memcmp(offer, key.data, key.len))
			return false;
	}
	return !span_equals(key, "AuthMethod") && !span_take_prefix(&key, "CHAP_") &&
	       !span_take_prefix(&key, "Target");
}

/* Section 13.25 has the markers, which targets that follow RFC 3720 may still offer. */
static void answer_offers(struct login *login)
{
	struct span rest = span_of(login->heard.bytes, login->heard.len), key;

	while (rest.len) {
		struct span pair = span_take_field(&rest, '\0');

		if (span_take_until(&pair, '=', &key) && needs_answer(key))
			iscsi_text_add(&login->said, "%.*s=%s", (int)key.len, key.data,
				       span_contains(key, "FMarker")	? "No"
				       : span_contains(key, "FMarkInt") ? "Reject"
									: "NotUnderstood");
	}
}

static int take_parameters(struct login *login)
{
	const char *segment = iscsi_text_find(&login->heard, "MaxRecvDataSegmentLength");
	const char *digests[] = { iscsi_text_find(&login->heard, "HeaderDigest"),
				  iscsi_text_find(&login->heard, "DataDigest") };
	uint32_t *most = &login->session->most_segment_bytes;

	for (size_t i = 0; i < ARRAY_SIZE(digests); i++)
		if (*digests[i] && strcmp(digests[i], "None") != 0)
			return error_set(-EOPNOTSUPP, "the target demands digests. Allow None.");
	if (*segment && (!iscsi_parse_number(segment, most) || *most < 512))
		return iscsi_unexpected(login->session);
	return 0;
}

static int exchange(struct login *login, uint8_t stage)
{
	const uint8_t *flags = &login->session->header[ISCSI_AT_FLAGS];

	login->heard.len = 0;

	int rc = exchange_pdu(login, TRANSIT | stage);

	while (!rc && *flags & CONTINUES)
		rc = exchange_pdu(login, stage);
	if (rc)
		return rc;
	login->has_moved_on = *flags & TRANSIT;
	if (login->has_moved_on && (*flags & STAGES) != stage)
		return iscsi_unexpected(login->session);
	if (!login->has_moved_on)
		answer_offers(login);
	return take_parameters(login);
}

static int finish_stage(struct login *login, uint8_t stage)
{
	int rc = 0;

	while (!rc && !login->has_moved_on)
		rc = exchange(login, stage);
	return rc;
}

static int run_chap(struct login *login)
{
	const struct iscsi_session *session = login->session;
	uint8_t proof[CHAP_DIGEST_BYTES];

	iscsi_text_add(&login->said, "CHAP_A=5");

	int rc = exchange(login, SECURITY_STAGE);

	rc = rc ?: iscsi_chap_answer(session, &login->heard, &login->said, proof);
	rc = rc ?: exchange(login, SECURITY_STAGE);
	if (!rc && session->names[ISCSI_REVERSE_USER])
		rc = iscsi_chap_verify(session, &login->heard, proof);
	return rc;
}

static int authenticate(struct login *login)
{
	struct iscsi_session *session = login->session;
	bool is_mutual = session->names[ISCSI_REVERSE_USER], has_user = session->names[ISCSI_USER];

	iscsi_text_add(&login->said, "InitiatorName=%s", session->names[ISCSI_INITIATOR]);
	iscsi_text_add(&login->said, "TargetName=%s", session->names[ISCSI_TARGET]);
	iscsi_text_add(&login->said, "SessionType=Normal");
	iscsi_text_add(&login->said, "AuthMethod=%s",
		       is_mutual  ? "CHAP"
		       : has_user ? "CHAP,None"
				  : "None");

	int rc = exchange(login, SECURITY_STAGE);
	const char *method = iscsi_text_find(&login->heard, "AuthMethod");

	if (rc)
		return rc;
	session->skipped_chap = !has_user || strcmp(method, "CHAP") != 0;
	if (!session->skipped_chap)
		return run_chap(login);
	if (is_mutual)
		return error_set(-EACCES,
				 "the target has no CHAP, which reverse-username demands.");
	if (*method && strcmp(method, "None") != 0)
		return error_set(-EACCES, "the target demands authentication. For CHAP, set "
					  "username and password.");
	return 0;
}

static int log_in_at(struct login *login, ipv4_t address)
{
	struct iscsi_session *session = login->session;

	tcp_close(session->tcp);
	session->tcp = NULL;
	session->cmd_sn = 1;
	session->max_cmd_sn = session->exp_stat_sn = login->rounds = 0;
	session->most_segment_bytes = ISCSI_TEXT_BYTES;

	int rc = tcp_connect(&session->tcp, address, login->portal.port, session->deadline);

	rc = rc ?: authenticate(login);
	rc = rc ?: finish_stage(login, SECURITY_STAGE);
	if (rc)
		return rc;
	memcpy(login->said.bytes, offers, sizeof(offers));
	login->said.len = sizeof(offers);
	login->has_moved_on = false;
	return finish_stage(login, OPERATIONAL_STAGE);
}

int iscsi_login(struct scsi_path *path, deadline_t deadline)
{
	struct iscsi_session *session = container_of(path, struct iscsi_session, scsi);
	struct login *login = mem_alloc(sizeof(*login));
	int rc = REDIRECTED;

	if (!login)
		return -ENOMEM;
	login->session = session;
	login->portal = session->portal;
	session->deadline = deadline;
	for (unsigned int hops = 0; rc == REDIRECTED && hops <= MOST_REDIRECTS; hops++) {
		ipv4_t next, *address = hops ? &next : &session->address;

		rc = dns_resolve(login->portal.host, address, deadline)
			     ?: log_in_at(login, *address);
	}
	mem_free(login);
	session->is_at_rest = !rc;
	/* Linux's target hangs up on a list of choices of which it allows none. */
	if (rc == -ECONNRESET && !path->was_connected)
		return error_set(rc, "%s It may demand %sdigests, which ibboot lacks.",
				 error_text(rc),
				 session->names[ISCSI_USER] ? "" : "username and password, or ");
	return rc == REDIRECTED ? error_set(-ELOOP, "the target redirects without end.") : rc;
}
