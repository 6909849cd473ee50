/* What ib_srpt would not do on request. tests/e2e/test_srp.py has the real one. */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include "platform/host/host.h"
#include "san/srp/srp.h"
#include "scripted_peer.h"
#include "unit.h"

#define DGID "fe800000000000000002c90300fe0001"
#define URI "ib_srp::::" DGID "::1111111111111111:2:2222222222222222:3333333333333333"

static struct srp_session *session;
static uint8_t script[KIB], data[512];
static size_t script_len;
static struct scsi_command command;

static int open_path(const char *uri)
{
	struct san_path *path;

	if (session)
		scripted_close(&session->scsi.san);

	int rc = scripted_open(&srp_transport, uri, &path);

	session = container_of(path, struct srp_session, scsi.san);
	return rc;
}

static uint8_t *add_piece(uint8_t len)
{
	script[script_len] = len;
	script_len += 1 + len;
	return memset(script + script_len - len, 0, len);
}

/* Adds a message with the next command's tag to the script. */
static uint8_t *say(uint8_t type, int32_t credits, uint8_t len)
{
	uint8_t *message = add_piece(len);

	message[0] = type;
	store_be32(message + 4, credits);
	store_be64(message + 8, session->tag + 1);
	return message;
}

static void play(void)
{
	peer.script = span_of(script, script_len);
	peer.sent_len = script_len = 0;
}

static int login(uint8_t rejection, uint8_t type, uint32_t number)
{
	uint8_t *answer = add_piece(9);

	answer[0] = rejection;
	answer[1] = type;
	store_be32(answer + 5, number);
	srp_disconnect(&session->scsi.san);
	play();
	return srp_login(&session->scsi, deadline_in_ms(1000));
}

/* However it ends, the target can reach nothing afterwards. */
static int execute(bool writes, uint32_t len)
{
	command = (struct scsi_command){
		.cdb = { 0x28 }, .data = data, .len = len, .writes = writes
	};
	play();

	int rc = srp_execute(&session->scsi, &command, deadline_in_ms(1000));

	assert_null(peer.exposed);
	return rc;
}

static int set_up(void **state)
{
	(void)state;
	return open_path(URI) ?: login(0, 0xc0, 100);
}

static void empty_fields_are_filled_in_and_given_ones_are_kept(void **state)
{
	(void)state;
	assert_int_equal(peer.service, 0x1111111111111111);
	assert_int_equal(load_be64(peer.sent + 32), 0);
	assert_int_equal(load_be64(peer.sent + 40), 0x0102030405060708);
	assert_int_equal(load_be64(peer.sent + 48), 0x2222222222222222);
	assert_int_equal(load_be64(peer.sent + 56), 0x3333333333333333);
	assert_int_equal(open_path("ib_srp:FE80000000000000AAAAAAAAAAAAAAAA:bbbbbbbbbbbbbbbb:"
				   "cccccccccccccccc:" DGID ":8001:1111111111111111::"
				   "2222222222222222:3333333333333333"),
			 0);
	assert_int_equal(login(0, 0xc0, 1), 0);
	assert_int_equal(peer.pkey, 0x8001);
	assert_int_equal(load_be64(session->chosen.source.bytes + 8), 0xaaaaaaaaaaaaaaaa);
	assert_int_equal(load_be64(peer.sent + 32), 0xbbbbbbbbbbbbbbbb);
	assert_int_equal(load_be64(peer.sent + 40), 0xcccccccccccccccc);
}

static void a_bad_root_path_names_its_field(void **state)
{
	(void)state;
	assert_fails(open_path("ib_srp::::fe80::1"), -EINVAL, ": DGID must be 32 hex");
	assert_fails(open_path("ib_srp::::" DGID), -EINVAL, ": SERVICE_ID must be 16 hex");
	assert_fails(open_path("ib_srp::::" DGID ":10000"), -EINVAL, ": PKEY must be 4 hex");
	assert_fails(open_path("ib_srp::000000000000000g"), -EINVAL, ": INITIATOR_EXT must");
	assert_fails(open_path(URI ":"), -EINVAL, ": IOC_GUID must");
}

static void rejections_get_a_sentence(void **state)
{
	(void)state;
	assert_fails(login(8, 0, 0), -ECONNREFUSED, "SERVICE_ID");
	assert_fails(login(28, 0xc2, 0x10001), -ECONNREFUSED, "not enabled");
	assert_fails(login(28, 0xc2, 0x10003), -ENOENT, "IOC_GUID");
	assert_fails(login(28, 0xc2, 0x10006), -EACCES, "no ACL for the port 0102:0304:0506:0708,");
	assert_fails(login(28, 0xc2, 0x10004), -EACCES, "reason 10004");
	assert_fails(login(0, 0xf6, 0), -EPROTO, "is not SRP");
}

static void the_target_gets_the_commands_buffer_with_one_right(void **state)
{
	(void)state;
	say(0xc1, 1, 36);
	assert_int_equal(execute(false, 100), 0);
	assert_int_equal(peer.right, RDMA_PEER_WRITES);
	assert_int_equal(peer.exposed_len, 100);
	assert_int_equal(peer.sent[5], 0x01);
	assert_int_equal(load_be64(peer.sent + 20), 2UL << 48);
	assert_int_equal(load_be64(peer.sent + 48), SCRIPTED_ADDRESS);
	assert_int_equal(load_be64(peer.sent + 56), (uint64_t)SCRIPTED_KEY << 32 | 100);
	assert_int_equal(execute(true, 512), -ETIMEDOUT);
	assert_int_equal(peer.right, RDMA_PEER_READS);
	assert_int_equal(peer.sent[5], 0x10);
	say(0xc1, 1, 36);
	assert_int_equal(execute(false, 0), 0);
	assert_int_equal(peer.sent_len, 48);
}

static void no_command_goes_without_a_credit(void **state)
{
	(void)state;
	assert_int_equal(login(0, 0xc0, 2), 0);
	say(0x81, -1, 16);
	say(0xc1, 0, 36);
	assert_int_equal(execute(false, 0), 0);
	assert_int_equal(execute(false, 8), -ETIMEDOUT);
	assert_int_equal(peer.sent_len, 0);
	say(0x81, 1, 16)[8] = 0x77;
	say(0xc1, 1, 36);
	assert_int_equal(execute(false, 8), 0);
	assert_int_equal(peer.sent[0], 0x41);
	assert_int_equal(peer.sent[8], 0x77);
	assert_int_equal(peer.sent[16], 0x02);
}

static void events_are_acknowledged_and_a_logout_may_pass(void **state)
{
	(void)state;
	say(0x82, 0, 36);
	say(0xc1, 1, 36);
	assert_int_equal(execute(false, 0), 0);
	assert_int_equal(peer.sent[48], 0x42);
	assert_true(session->scsi.has_news);
	say(0x80, 4, 16);
	assert_fails(execute(false, 8), -ECONNRESET, "logged us out (SRP reason 4)");
}

/* `fields` are the residuals out and in, and the lengths of the sense and of the response. */
static int respond(bool writes, uint8_t flags, const uint32_t fields[4])
{
	uint8_t *message = say(0xc1, 1, 36 + 22);

	message[18] = flags;
	message[19] = 2;
	for (size_t i = 0; i < 4; i++)
		store_be32(message + 20 + 4 * i, fields[i]);
	message[40] = 0x70;
	return execute(writes, 512);
}

static void responses_are_taken_apart_and_checked(void **state)
{
	(void)state;
	assert_int_equal(respond(false, 0x23, (uint32_t[]){ 9, 12, 18, 4 }), 0);
	assert_int_equal(command.result.missing, 12);
	assert_int_equal(command.result.status, 2);
	assert_int_equal(command.result.sense[0], 0x70);
	assert_int_equal(respond(true, 0x08, (uint32_t[]){ 9, 12, 99, 99 }), 0);
	assert_int_equal(command.result.missing, 9);
	assert_int_equal(respond(false, 0x10, (uint32_t[]){ 0, 12, 0, 0 }), 0);
	assert_true(command.result.overflowed);
	assert_fails(respond(false, 0x20, (uint32_t[]){ 0, 513, 0, 0 }), -EPROTO, "breaks SRP");
	assert_fails(respond(false, 0x02, (uint32_t[]){ 0, 0, 23, 0 }), -EPROTO, "breaks SRP");
	assert_fails(respond(false, 0x01, (uint32_t[]){ 0, 0, 0, 23 }), -EPROTO, "breaks SRP");
	say(0xc1, 1, 35);
	assert_fails(execute(false, 8), -EPROTO, "breaks SRP");
	say(0xc1, 1, 36)[15]--; /* the answer to an earlier command */
	assert_fails(execute(false, 8), -EPROTO, "breaks SRP");

	uint8_t *refusal = say(0xc1, 1, 40);

	refusal[18] = 0x01;
	refusal[35] = 4;
	refusal[39] = 2;
	assert_fails(execute(false, 8), -EPROTO, "SRP response 2");
}

#define TEST(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(empty_fields_are_filled_in_and_given_ones_are_kept),
		TEST(a_bad_root_path_names_its_field),
		TEST(rejections_get_a_sentence),
		TEST(the_target_gets_the_commands_buffer_with_one_right),
		TEST(no_command_goes_without_a_credit),
		TEST(events_are_acknowledged_and_a_logout_may_pass),
		TEST(responses_are_taken_apart_and_checked),
	};

	host_clock_fake(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
