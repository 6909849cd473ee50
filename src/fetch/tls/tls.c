/* A TLS 1.2 client stream, by BearSSL. */
#include <ipxe/dhcp.h>
#include <ipxe/entropy.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include "../http/stream.h"
#include "peer.h"

#define ALERT_HANDSHAKE_FAILURE 40
#define ALERT_PROTOCOL_VERSION 70
#define ALERT_INSUFFICIENT_SECURITY 71
#define ALERT_INTERNAL_ERROR 80

enum operation {
	START,
	RECORD_SENT,
	RECORD_RECEIVED,
	DATA_GIVEN,
	DATA_TAKEN
};

struct room {
	uint8_t *bytes;
	size_t len; /* 0: the engine does not offer it now */
};

struct tls {
	struct stream stream;
	struct tcp *tcp;
	uint8_t seed[32];

	/* One call into the library, and what the engine offers after it. */
	enum operation operation;
	size_t operation_len;
	struct room to_send, to_receive, to_give, to_take;
	bool closed;
	int library_error;

	br_ssl_client_context client;
	struct tls_peer peer;
	uint8_t records[BR_SSL_BUFSIZE_BIDI];
};

/* Without the CPU's help, AES-GCM takes nine times as long as ChaCha20, so it then comes last. */
static void offer_suites(br_ssl_engine_context *engine)
{
	static const uint16_t suites[] = {
		BR_TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
		BR_TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
		BR_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
		BR_TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
		BR_TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
		BR_TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
		BR_TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
		BR_TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
	};
	const size_t repeated = 2;

	br_ssl_engine_set_suites(engine, suites + (br_aes_x86ni_ctr_get_vtable() ? 0 : repeated),
				 ARRAY_SIZE(suites) - repeated);
}

static void library_start(struct tls *tls)
{
	br_ssl_engine_context *engine = &tls->client.eng;
	const char *host = tls->peer.host;
	ipv4_t address;

	br_ssl_client_zero(&tls->client);
	br_ssl_engine_set_versions(engine, BR_TLS12, BR_TLS12);
	br_ssl_engine_add_flags(engine, BR_OPT_NO_RENEGOTIATION);
	offer_suites(engine);
	br_ssl_engine_set_hash(engine, br_sha256_ID, &br_sha256_vtable);
	br_ssl_engine_set_hash(engine, br_sha384_ID, &br_sha384_vtable);
	br_ssl_engine_set_prf_sha256(engine, br_tls12_sha256_prf);
	br_ssl_engine_set_prf_sha384(engine, br_tls12_sha384_prf);
	br_ssl_engine_set_rsavrfy(engine, br_rsa_i31_pkcs1_vrfy);
	br_ssl_engine_set_ec(engine, &br_ec_prime_i31);
	br_ssl_engine_set_ecdsa(engine, br_ecdsa_i31_vrfy_asn1);
	br_ssl_engine_set_default_aes_gcm(engine);
	br_ssl_engine_set_default_chapol(engine);
	tls_peer_attach(&tls->peer, &tls->client);
	br_ssl_engine_set_buffer(engine, tls->records, sizeof(tls->records), true);
	br_ssl_engine_inject_entropy(engine, tls->seed, sizeof(tls->seed));
	/* RFC 6066 section 3: an address is not sent as the server's name. */
	br_ssl_client_reset(&tls->client, ipv4_parse(span_of_string(host), &address) ? NULL : host,
			    false);
}

static int library_step(void *argument)
{
	struct tls *tls = argument;
	br_ssl_engine_context *engine = &tls->client.eng;

	switch (tls->operation) {
	case START:
		library_start(tls);
		break;
	case RECORD_SENT:
		br_ssl_engine_sendrec_ack(engine, tls->operation_len);
		break;
	case RECORD_RECEIVED:
		br_ssl_engine_recvrec_ack(engine, tls->operation_len);
		break;
	case DATA_GIVEN:
		br_ssl_engine_sendapp_ack(engine, tls->operation_len);
		br_ssl_engine_flush(engine, false);
		break;
	case DATA_TAKEN:
		br_ssl_engine_recvapp_ack(engine, tls->operation_len);
		break;
	}
	tls->to_send.bytes = br_ssl_engine_sendrec_buf(engine, &tls->to_send.len);
	tls->to_receive.bytes = br_ssl_engine_recvrec_buf(engine, &tls->to_receive.len);
	tls->to_give.bytes = br_ssl_engine_sendapp_buf(engine, &tls->to_give.len);
	tls->to_take.bytes = br_ssl_engine_recvapp_buf(engine, &tls->to_take.len);
	tls->closed = br_ssl_engine_current_state(engine) == BR_SSL_CLOSED;
	tls->library_error = br_ssl_engine_last_error(engine);
	return 0;
}

static void step(struct tls *tls, enum operation operation, size_t len)
{
	tls->operation = operation;
	tls->operation_len = len;
	platform_library_call(library_step, tls);
}

/* An alert names no reason, but the point at which it comes rules most of them out. */
static int explain_alert(const struct tls *tls, int alert)
{
	if (alert == ALERT_PROTOCOL_VERSION)
		return error_set(-EPROTO,
				 "The server refuses TLS 1.2, and TLS 1.3 is not supported. "
				 "Enable TLS 1.2 on the server.");
	if (tls->peer.wants_certificate)
		return error_set(-EPROTO, "The server refused the TLS handshake after asking for a "
					  "client certificate, which is not supported.");
	if (alert != ALERT_HANDSHAKE_FAILURE && alert != ALERT_INSUFFICIENT_SECURITY &&
	    alert != ALERT_INTERNAL_ERROR)
		return error_set(-EPROTO, "The server ended TLS with alert %d.", alert);
	if (tls->peer.accepted)
		return error_set(
			-EPROTO,
			"The server broke off TLS after the key exchange (alert %d). It "
			"probably demands the extended master secret, as in FIPS mode, which "
			"is not supported.",
			alert);
	return error_set(
		-EPROTO,
		"The server refused the TLS handshake (alert %d). It must allow ECDHE with "
		"AES-GCM or ChaCha20, have an RSA or ECDSA key (not RSA-PSS or Ed25519), and "
		"not demand the extended master secret.",
		alert);
}

static int explain(const struct tls *tls)
{
	int error = tls->library_error;

	if (tls->peer.refusal.rc)
		return error_restore(&tls->peer.refusal);
	if (!error)
		return error_set(-EPIPE, "The server closed the TLS connection.");
	if (error >= BR_ERR_RECV_FATAL_ALERT && error < BR_ERR_SEND_FATAL_ALERT)
		return explain_alert(tls, error - BR_ERR_RECV_FATAL_ALERT);
	if (error == BR_ERR_UNSUPPORTED_VERSION || error == BR_ERR_BAD_VERSION)
		return error_set(-EPROTO, "The server does not speak TLS 1.2 on this port.");
	if (error == BR_ERR_BAD_MAC)
		return error_set(-ECONNRESET, "Encrypted data was damaged on its way.");
	return error_set(-EPROTO, "TLS failed with BearSSL error %d.", error);
}

/* Moves records until `wanted` is on offer and nothing is left to send. */
static int run_until(struct tls *tls, const struct room *wanted, deadline_t deadline)
{
	while (!wanted->len || tls->to_send.len) {
		size_t len = tls->to_send.len;
		int rc;

		if (tls->closed)
			return explain(tls);
		if (len) {
			rc = tcp_send(tls->tcp, span_of(tls->to_send.bytes, len), deadline);
			if (rc)
				return rc;
			step(tls, RECORD_SENT, len);
			continue;
		}
		if (!tls->to_receive.len)
			return error_set(-EPIPE, "The server sent data that nobody had asked for.");
		rc = tcp_receive(tls->tcp, tls->to_receive.bytes, tls->to_receive.len, &len,
				 deadline);
		if (rc)
			return rc;
		/* Anyone can end the TCP connection, so that must not pass for the end of a file.
		 */
		if (!len)
			return error_set(-EPIPE, "The server hung up without ending TLS.");
		step(tls, RECORD_RECEIVED, len);
	}
	return 0;
}

static int tls_send(struct stream *stream, struct span bytes, deadline_t deadline)
{
	struct tls *tls = container_of(stream, struct tls, stream);

	for (;;) {
		int rc = run_until(tls, &tls->to_give, deadline);

		if (rc || !bytes.len)
			return rc;

		size_t len = MIN(bytes.len, tls->to_give.len);

		span_take_bytes(&bytes, tls->to_give.bytes, len);
		step(tls, DATA_GIVEN, len);
	}
}

static int tls_receive(struct stream *stream, void *buffer, size_t size, size_t *len,
		       deadline_t deadline)
{
	struct tls *tls = container_of(stream, struct tls, stream);
	int rc = run_until(tls, &tls->to_take, deadline);

	*len = 0;
	if (rc)
		return tls->closed && !tls->library_error ? 0 : rc;
	*len = MIN(size, tls->to_take.len);
	memcpy(buffer, tls->to_take.bytes, *len);
	step(tls, DATA_TAKEN, *len);
	return 0;
}

static int handshake(struct tls *tls, deadline_t deadline)
{
	int rc = entropy_gather(tls->seed, sizeof(tls->seed));

	if (rc)
		return error_prefix(rc, "HTTPS needs random numbers");
	rc = x509_now(&tls->peer.now);
	if (rc)
		return rc;
	step(tls, START, 0);
	return run_until(tls, &tls->to_give, deadline);
}

static int tls_open(struct stream **stream, struct tcp *tcp, const char *host, deadline_t deadline)
{
	struct tls *tls = mem_alloc(sizeof(*tls));

	if (!tls)
		return -ENOMEM;
	tls->stream = (struct stream){ tls_send, tls_receive };
	tls->tcp = tcp;
	tls->peer.host = host;

	int rc = handshake(tls, deadline);

	if (rc)
		mem_free(tls);
	else
		*stream = &tls->stream;
	return rc;
}

static const struct stream_cipher tls_cipher = { tls_open };
TABLE_ENTRY(stream_ciphers, tls_cipher);

static const uint8_t https_feature = DHCP_FEATURE_HTTPS;
TABLE_ENTRY(dhcp_features, https_feature);
