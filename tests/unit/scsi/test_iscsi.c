/* What no real target would do on request. tests/e2e/test_iscsi.py has the real one. */
#include <ipxe/endian.h>
#include <ipxe/settings.h>
#include "platform/host/host.h"
#include "san/iscsi/iscsi.h"
#include "scripted_peer.h"
#include "unit.h"

#define URI "iscsi:192.0.2.1:::2:iqn.2026-01.example:disk"
#define TEXT(literal) span_of(literal, sizeof(literal))
#define NOTHING span_of("", 0)
#define TO_OPERATIONAL 0x81
#define TO_FULL_FEATURE 0x87

static struct iscsi_session *session;
static uint8_t script[64 * KIB], data[2048];
static size_t script_len;
static struct scsi_command command;
static uint32_t stat_sn;

static void open_path(const char *uri, int rc, const char *sentence)
{
	struct san_path *path;

	if (session)
		scripted_close(&session->scsi.san);
	assert_int_equal(scripted_open(&iscsi_transport, uri, &path), rc);
	session = container_of(path, struct iscsi_session, scsi.san);
	if (rc)
		assert_contains(error_text(rc), sentence);
	script_len = 0;
}

static void set_names(const char *user, const char *secret, const char *reverse_user,
		      const char *reverse_secret)
{
	settings_set("username", user);
	settings_set("password", secret);
	settings_set("reverse-username", reverse_user);
	settings_set("reverse-password", reverse_secret);
}

static int set_up(void **state)
{
	(void)state;
	settings_set("hostname", "n1");
	set_names("", "", "", "");
	open_path(URI, 0, NULL);
	return 0;
}

/* Adds a PDU for the next task to the script, and gives its header. */
static uint8_t *say(uint8_t opcode, uint8_t flags, struct span bytes)
{
	uint8_t *header = script + script_len;
	size_t len = ISCSI_HEADER_BYTES + align_up(bytes.len, 4);

	memset(header, 0, len);
	header[0] = opcode;
	header[1] = flags;
	store_be32(header + 4, bytes.len);
	store_be32(header + 16, session->task_tag + 1);
	store_be32(header + 24, ++stat_sn);
	store_be32(header + 28, 1);
	store_be32(header + 32, 100);
	memcpy(header + ISCSI_HEADER_BYTES, bytes.data, bytes.len);
	script_len += len;
	return header;
}

static void play(void)
{
	peer.script = span_of(script, script_len);
	peer.sent_len = script_len = 0;
}

static int login(void)
{
	play();
	return iscsi_login(&session->scsi, deadline_in_ms(1000));
}

static void log_in(void)
{
	say(0x23, TO_OPERATIONAL, NOTHING);
	say(0x23, TO_FULL_FEATURE, TEXT("MaxRecvDataSegmentLength=0x200"));
	assert_int_equal(login(), 0);
}

static int execute(bool writes, uint32_t len)
{
	command = (struct scsi_command){ .data = data, .len = len, .writes = writes };
	play();
	return iscsi_execute(&session->scsi, &command, deadline_in_ms(1000));
}

static const uint8_t *sent_pdu(unsigned int index)
{
	size_t at = 0;

	while (index--)
		at += ISCSI_HEADER_BYTES + align_up(load_be32(peer.sent + at + 4), 4);
	assert_true(at < peer.sent_len);
	return peer.sent + at;
}

#define assert_said(pairs) assert_non_null(memmem(peer.sent, peer.sent_len, pairs, sizeof(pairs)))

static void root_paths_are_read_as_ipxe_reads_them(void **state)
{
	(void)state;
	open_path("iscsi:head.lab:6:3261:1-2:iqn.x:a:b%20c", 0, NULL);
	assert_string_equal(session->portal.host, "head.lab");
	assert_int_equal(session->portal.port, 3261);
	assert_int_equal(load_be64(session->scsi.lun), 0x0001000200000000);
	assert_string_equal(session->names[ISCSI_TARGET], "iqn.x:a:b c");
	assert_string_equal(session->names[ISCSI_INITIATOR], "iqn.2010-04.org.ipxe:n1");
	open_path("iscsi:head:::iqn.x", -EINVAL, "iscsi:head:::iqn.x: write iscsi:SERVER");
	open_path("iscsi:::::iqn.x", -EINVAL, "server or its port");
	open_path("iscsi:head::65536::iqn.x", -EINVAL, "server or its port");
	open_path("iscsi:[fe80::1]::::iqn.x", -EINVAL, "no IPv6");
	open_path("iscsi:me:sesame@head::::iqn.x", -EINVAL, "not into the root path");
	assert_null(strstr(error_text(-EINVAL), "sesame"));
	assert_null(strstr(session->scsi.san.name, "sesame"));
}

static void names_that_do_not_go_together_are_refused(void **state)
{
	(void)state;
	set_names("me", "", "", "");
	open_path(URI, -EINVAL, "username is set, but password is not");
	set_names("", "a", "", "");
	open_path(URI, -EINVAL, "password is set, but username is not");
	set_names("", "", "it", "b");
	open_path(URI, -EINVAL, "reverse-username is set, but username is not");
	set_names("me", "a", "it", "");
	open_path(URI, -EINVAL, "but reverse-password is not");
	set_names("me", "a", "it", "a");
	open_path(URI, -EINVAL, "must differ");
	set_names("", "", "", "");
	settings_set("hostname", "");
	open_path(URI, -EINVAL, "Set initiator-iqn");
}

static void text_may_be_continued_and_offers_are_answered(void **state)
{
	(void)state;
	say(0x23, TO_OPERATIONAL, TEXT("AuthMethod=None\0TargetPortalGroupTag=1"));
	say(0x23, 0x44, span_of_string("X-com.example.Thi"));
	say(0x23, 0x04,
	    TEXT("ng=1\0MaxBurstLength=512\0OFMarker=Yes\0IFMarkInt=1~9\0TargetAlias=a"));
	say(0x23, TO_FULL_FEATURE, NOTHING);
	assert_int_equal(login(), 0);
	assert_int_equal(load_be32(sent_pdu(2) + 4), 0);
	assert_int_equal(sent_pdu(2)[1] & 0x80, 0);

	static const char answers[] = "X-com.example.Thing=NotUnderstood\0OFMarker=No\0"
				      "IFMarkInt=Reject";

	assert_int_equal(load_be32(sent_pdu(3) + 4), sizeof(answers));
	assert_said(answers);
}

static void redirects_are_followed_and_a_new_login_starts_at_the_first_portal(void **state)
{
	(void)state;
	say(0x23, 0, TEXT("TargetAddress=192.0.2.7:3299,1"))[36] = 1;
	log_in();
	assert_int_equal(peer.address, IPV4(192, 0, 2, 7));
	assert_int_equal(peer.port, 3299);
	assert_int_equal(peer.open_connections, 1);
	log_in();
	assert_int_equal(peer.address, IPV4(192, 0, 2, 1));
	for (int i = 0; i < 20; i++)
		say(0x23, 0, TEXT("TargetAddress=192.0.2.7,1"))[36] = 1;
	assert_fails(login(), -ELOOP, "without end");
	assert_int_equal(peer.port, 3260);
	say(0x23, 0, NOTHING)[36] = 1;
	assert_fails(login(), -EINVAL, "cannot follow");
}

static void bad_logins_get_a_sentence(void **state)
{
	(void)state;
	store_be16(say(0x23, 0, NOTHING) + 36, 0x0202);
	assert_fails(login(), -EACCES, "does not admit iqn.2010-04.org.ipxe:n1");
	store_be16(say(0x23, 0, NOTHING) + 36, 0x0301);
	assert_fails(login(), -EAGAIN, "out of service");
	say(0x23, 0, TEXT("AuthMethod=Reject"));
	assert_fails(login(), -EACCES, "demands authentication");
	say(0x23, TO_OPERATIONAL, NOTHING);
	say(0x23, TO_FULL_FEATURE, TEXT("HeaderDigest=None\0DataDigest=Reject"));
	assert_fails(login(), -EOPNOTSUPP, "demands digests");
	say(0x23, 0x83, NOTHING);
	assert_fails(login(), -EPROTO, "breaks the iSCSI protocol");
	memcpy(say(0, 0, NOTHING), "HTTP/1.1 400", 13);
	assert_fails(login(), -EPROTO, "starts 48 54 54 50");
	say(0x23, TO_OPERATIONAL, NOTHING);
	say(0x23, TO_FULL_FEATURE, TEXT("MaxRecvDataSegmentLength=0"));
	assert_fails(login(), -EPROTO, "breaks");
	for (int i = 0; i < 5; i++)
		say(0x23, 0x40, span_of(data, sizeof(data)));
	assert_fails(login(), -EPROTO, "breaks");
	for (int i = 0; i < 100; i++)
		say(0x23, 0, NOTHING);
	assert_fails(login(), -EPROTO, "to an end");
}

static int chap_login(struct span challenge, struct span last)
{
	say(0x23, 0, TEXT("AuthMethod=CHAP"));
	say(0x23, 0, challenge);
	say(0x23, TO_OPERATIONAL, last);
	say(0x23, TO_FULL_FEATURE, NOTHING);
	return login();
}

static void challenges_come_in_any_encoding(void **state)
{
	(void)state;
	set_names("me", "b", "", "");
	open_path(URI, 0, NULL);
	/* The digest of "abc", from RFC 1321. */
	assert_int_equal(chap_login(TEXT("CHAP_A=5\0CHAP_I=97\0CHAP_C=0x63"), NOTHING), 0);
	assert_said("CHAP_N=me\0CHAP_R=0x900150983cd24fb0d6963f7d28e17f72");
	assert_int_equal(chap_login(TEXT("CHAP_A=5\0CHAP_I=0x61\0CHAP_C=0bYw=="), NOTHING), 0);
	assert_said("CHAP_R=0x900150983cd24fb0d6963f7d28e17f72");
	assert_int_equal(iscsi_parse_binary("0X1aB", data), 2);
	assert_int_equal(load_be16(data), 0x01ab);
	assert_fails(chap_login(TEXT("CHAP_A=5\0CHAP_I=256\0CHAP_C=0x63"), NOTHING), -EPROTO,
		     "malformed");
	assert_fails(chap_login(TEXT("CHAP_A=5\0CHAP_I=1\0CHAP_C=0x"), NOTHING), -EPROTO,
		     "malformed");
	assert_fails(chap_login(TEXT("CHAP_A=Reject"), NOTHING), -EOPNOTSUPP, "MD5");
}

static void a_target_cannot_skip_mutual_chap(void **state)
{
	struct span challenge = TEXT("CHAP_A=5\0CHAP_I=1\0CHAP_C=0x63");

	(void)state;
	set_names("me", "a", "it", "b");
	open_path(URI, 0, NULL);
	say(0x23, TO_OPERATIONAL, TEXT("AuthMethod=None"));
	assert_fails(login(), -EACCES, "has no CHAP");
	assert_fails(chap_login(challenge, NOTHING), -EACCES, "did not prove");
	assert_fails(chap_login(challenge, TEXT("CHAP_N=it\0CHAP_R=0x")), -EACCES, "did not prove");
}

static void data_is_counted_whatever_the_status_claims(void **state)
{
	(void)state;
	log_in();
	say(0x25, 0, span_of("abcde", 5));
	store_be32(say(0x25, 0x81, span_of("fgh", 3)) + 40, 5);
	assert_int_equal(execute(false, 8), 0);
	assert_memory_equal(data, "abcdefgh", 8);
	assert_int_equal(command.result.missing, 0);
	say(0x25, 0x81, span_of("abcde", 5));
	assert_int_equal(execute(false, 8), 0);
	assert_int_equal(command.result.missing, 3);
	say(0x25, 0x80, span_of("abcdefgh", 8));
	store_be32(say(0x21, 0x82, NOTHING) + 44, 2);
	assert_int_equal(execute(false, 8), 0);
	assert_int_equal(command.result.missing, 2);
	say(0x21, 0x84, NOTHING);
	assert_int_equal(execute(true, 8), 0);
	assert_int_equal(command.result.missing, 8);
	assert_true(command.result.overflowed);
}

static void data_out_of_place_is_refused(void **state)
{
	(void)state;
	log_in();
	say(0x25, 0x81, span_of(data, 9));
	assert_fails(execute(false, 8), -EPROTO, "breaks");
	store_be32(say(0x25, 0x81, span_of(data, 4)) + 40, 4);
	assert_fails(execute(false, 8), -EPROTO, "breaks");
	say(0x25, 0x81, span_of(data, 8))[16] = 0x7f; /* of another task */
	assert_fails(execute(false, 8), -EPROTO, "breaks");
	say(0x25, 0x81, span_of(data, 8));
	assert_fails(execute(true, 8), -EPROTO, "breaks");
	store_be32(say(0x31, 0x80, NOTHING) + 44, 8);
	assert_fails(execute(false, 8), -EPROTO, "breaks");
	store_be32(say(0x31, 0x80, NOTHING) + 44, 9);
	assert_fails(execute(true, 8), -EPROTO, "breaks");
	assert_int_equal(peer.sent_len, ISCSI_HEADER_BYTES);
}

static void each_r2t_is_served_in_segments_that_the_target_takes(void **state)
{
	(void)state;
	log_in();
	store_be32(say(0x31, 0x80, NOTHING) + 44, 1000);

	uint8_t *second = say(0x31, 0x80, NOTHING);

	store_be32(second + 20, 77);
	store_be32(second + 40, 1000);
	store_be32(second + 44, 24);
	say(0x21, 0x80, NOTHING);
	data[1000] = 0x42;
	assert_int_equal(execute(true, 1024), 0);
	assert_int_equal(command.result.missing, 0);

	static const uint32_t wanted[][5] = { { 0x00, 512, 0, 0, 0 },
					      { 0x80, 488, 0, 1, 512 },
					      { 0x80, 24, 77, 0, 1000 } };

	for (unsigned int i = 0; i < ARRAY_SIZE(wanted); i++) {
		const uint8_t *pdu = sent_pdu(i + 1);
		const uint32_t got[] = { pdu[1], load_be32(pdu + 4), load_be32(pdu + 20),
					 load_be32(pdu + 36), load_be32(pdu + 40) };

		assert_memory_equal(got, wanted[i], sizeof(got));
	}
	assert_int_equal(sent_pdu(3)[ISCSI_HEADER_BYTES], 0x42);
}

static void a_closed_window_is_awaited_and_pings_are_answered(void **state)
{
	(void)state;
	store_be32(say(0x23, TO_OPERATIONAL, NOTHING) + 32, 0);
	store_be32(say(0x23, TO_FULL_FEATURE, NOTHING) + 32, 0);
	assert_int_equal(login(), 0);
	assert_int_equal(execute(false, 0), -ETIMEDOUT);
	assert_int_equal(peer.sent_len, 0);

	uint32_t next_status = stat_sn + 1;

	store_be64(say(0x20, 0x80, NOTHING) + 16, 0xffffffff00000005);
	store_be64(say(0x20, 0x80, NOTHING) + 16, UINT64_MAX); /* this one wants no answer */
	say(0x21, 0x80, NOTHING);
	assert_int_equal(execute(false, 0), 0);
	assert_int_equal(peer.sent_len, 2 * ISCSI_HEADER_BYTES);
	assert_int_equal(sent_pdu(0)[0], 0x40);
	assert_int_equal(load_be64(sent_pdu(0) + 16), 0xffffffff00000005);
	assert_int_equal(sent_pdu(1)[0], 0x01);
	assert_int_equal(load_be32(sent_pdu(1) + 24), 1);
	assert_int_equal(load_be32(sent_pdu(1) + 28), next_status);
}

static void the_end_of_a_session_is_an_error_that_may_pass(void **state)
{
	(void)state;
	log_in();
	say(0x32, 0x80, NOTHING)[36] = 255;
	say(0x32, 0x80, TEXT("sense"));
	say(0x21, 0x80, NOTHING);
	assert_int_equal(execute(false, 0), 0);
	assert_true(session->scsi.has_news);
	say(0x3f, 0x80, span_of(data, 48))[2] = 9;
	assert_fails(execute(false, 0), -EPROTO, "reason 9");
	say(0x21, 0x80, NOTHING)[2] = 1;
	assert_fails(execute(false, 0), -EAGAIN, "has failed");
	peer.hangs_up = true;
	say(0x25, 0x81, span_of(data, 8));
	script_len--;
	assert_fails(execute(false, 8), -ECONNRESET, "closed the connection");
	say(0x32, 0x80, NOTHING)[36] = 1;
	say(0x26, 0x80, NOTHING);
	assert_fails(execute(false, 0), -ECONNRESET, "ends the session");
	iscsi_disconnect(&session->scsi.san);
	assert_int_equal(sent_pdu(1)[0], 0x46);
	assert_int_equal(peer.script.len, 0);
}

#define TEST(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(root_paths_are_read_as_ipxe_reads_them),
		TEST(names_that_do_not_go_together_are_refused),
		TEST(text_may_be_continued_and_offers_are_answered),
		TEST(redirects_are_followed_and_a_new_login_starts_at_the_first_portal),
		TEST(bad_logins_get_a_sentence),
		TEST(challenges_come_in_any_encoding),
		TEST(a_target_cannot_skip_mutual_chap),
		TEST(data_is_counted_whatever_the_status_claims),
		TEST(data_out_of_place_is_refused),
		TEST(each_r2t_is_served_in_segments_that_the_target_takes),
		TEST(a_closed_window_is_awaited_and_pings_are_answered),
		TEST(the_end_of_a_session_is_an_error_that_may_pass),
	};

	host_clock_fake(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
