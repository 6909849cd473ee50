/* CHAP with MD5, one-way and mutual (RFC 7143 section 12.1.3, RFC 1994). */
#include <bearssl/bearssl_hash.h>
#include <ipxe/entropy.h>
#include <ipxe/error.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include "iscsi.h"

#define MOST_VALUE_BYTES (2 + 2 * 1024) /* a challenge has 1,024 bytes at most */
#define OUR_CHALLENGE_BYTES 16

struct response {
	uint8_t id;
	const char *secret;
	struct span challenge;
	uint8_t *digest;
};

static int library_respond(void *argument)
{
	const struct response *response = argument;
	br_md5_context md5;

	br_md5_init(&md5);
	br_md5_update(&md5, &response->id, 1);
	br_md5_update(&md5, response->secret, strlen(response->secret));
	br_md5_update(&md5, response->challenge.data, response->challenge.len);
	br_md5_out(&md5, response->digest);
	return 0;
}

static void respond(uint8_t id, const char *secret, struct span challenge, uint8_t *digest)
{
	platform_library_call(library_respond, &(struct response){ id, secret, challenge, digest });
}

static size_t find_binary(const struct iscsi_text *text, const char *key,
			  uint8_t to[MOST_VALUE_BYTES])
{
	const char *value = iscsi_text_find(text, key);

	return strlen(value) > MOST_VALUE_BYTES ? 0 : iscsi_parse_binary(value, to);
}

int iscsi_chap_answer(const struct iscsi_session *session, const struct iscsi_text *heard,
		      struct iscsi_text *said, uint8_t proof[CHAP_DIGEST_BYTES])
{
	uint8_t challenge[MOST_VALUE_BYTES], digest[CHAP_DIGEST_BYTES];
	size_t len = find_binary(heard, "CHAP_C", challenge);
	uint32_t id;

	if (strcmp(iscsi_text_find(heard, "CHAP_A"), "5") != 0)
		return error_set(-EOPNOTSUPP, "the target does not allow MD5 for CHAP.");
	if (!len || !iscsi_parse_number(iscsi_text_find(heard, "CHAP_I"), &id) || id > UINT8_MAX)
		return error_set(-EPROTO, "the target's CHAP challenge is malformed.");
	respond(id, session->names[ISCSI_SECRET], span_of(challenge, len), digest);
	iscsi_text_add(said, "CHAP_N=%s", session->names[ISCSI_USER]);
	iscsi_text_add(said, "CHAP_R=0x%s", hex_text(digest, sizeof(digest), 0).text);
	if (!session->names[ISCSI_REVERSE_USER])
		return 0;

	int rc = entropy_gather(challenge, OUR_CHALLENGE_BYTES + 1);

	if (rc)
		return rc;
	id = challenge[OUR_CHALLENGE_BYTES];
	respond(id, session->names[ISCSI_REVERSE_SECRET], span_of(challenge, OUR_CHALLENGE_BYTES),
		proof);
	iscsi_text_add(said, "CHAP_I=%u", id);
	iscsi_text_add(said, "CHAP_C=0x%s", hex_text(challenge, OUR_CHALLENGE_BYTES, 0).text);
	return 0;
}

int iscsi_chap_verify(const struct iscsi_session *session, const struct iscsi_text *heard,
		      const uint8_t proof[CHAP_DIGEST_BYTES])
{
	uint8_t digest[MOST_VALUE_BYTES];

	if (!strcmp(iscsi_text_find(heard, "CHAP_N"), session->names[ISCSI_REVERSE_USER]) &&
	    find_binary(heard, "CHAP_R", digest) == CHAP_DIGEST_BYTES &&
	    !memcmp(digest, proof, CHAP_DIGEST_BYTES))
		return 0;
	return error_set(-EACCES, "the target did not prove who it is. Check reverse-username and "
				  "reverse-password.");
}
