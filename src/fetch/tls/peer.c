#include <ipxe/string.h>
#include "peer.h"

/* The engine's methods have parameters that we do not need. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct tls_peer *peer_of(const br_x509_class *const *judge)
{
	return container_of(judge, struct tls_peer, judge);
}

static void start_chain(const br_x509_class **judge, const char *server_name)
{
	peer_of(judge)->chain_len = peer_of(judge)->leaf_len = 0;
}

static void start_certificate(const br_x509_class **judge, uint32_t len)
{
}

/* Past the end of the room it only counts. */
static void append(const br_x509_class **judge, const unsigned char *bytes, size_t len)
{
	struct tls_peer *peer = peer_of(judge);

	if (peer->chain_len + len <= sizeof(peer->chain))
		memcpy(peer->chain + peer->chain_len, bytes, len);
	peer->chain_len += len;
}

static void end_certificate(const br_x509_class **judge)
{
	struct tls_peer *peer = peer_of(judge);

	if (!peer->leaf_len)
		peer->leaf_len = peer->chain_len;
}

static int judge_chain(struct tls_peer *peer)
{
	struct certificate leaf;

	if (peer->chain_len > sizeof(peer->chain))
		return error_set(-EACCES,
				 "The server sends %zu bytes of certificates, in room for %zu.",
				 peer->chain_len, sizeof(peer->chain));
	if (!certificate_parse(span_of(peer->chain, peer->leaf_len), &leaf))
		return error_set(-EACCES, "The server's certificate is missing or malformed.");
	br_x509_decoder_init(&peer->leaf_decoder, NULL, NULL);
	br_x509_decoder_push(&peer->leaf_decoder, leaf.der.data, leaf.der.len);
	return x509_verify(&(struct x509_request){
		.leaf = &leaf,
		.others = span_of(peer->chain + peer->leaf_len, peer->chain_len - peer->leaf_len),
		.purpose = X509_SERVER,
		.name = peer->host,
		.now = peer->now,
	});
}

static unsigned int end_chain(const br_x509_class **judge)
{
	struct tls_peer *peer = peer_of(judge);
	int rc = judge_chain(peer);

	peer->accepted = !rc && br_x509_decoder_get_pkey(&peer->leaf_decoder);
	if (rc)
		error_save(&peer->refusal, rc);
	return peer->accepted ? 0 : BR_ERR_X509_NOT_TRUSTED;
}

static const br_x509_pkey *server_key(const br_x509_class *const *judge, unsigned int *usages)
{
	struct tls_peer *peer = peer_of(judge);

	if (usages)
		*usages = BR_KEYTYPE_SIGN;
	return peer->accepted ? br_x509_decoder_get_pkey(&peer->leaf_decoder) : NULL;
}

static const br_x509_class judge_methods = {
	sizeof(struct tls_peer), start_chain, start_certificate, append,
	end_certificate,	 end_chain,   server_key,
};

static void skip_names(const br_ssl_client_certificate_class **identity)
{
}

static void skip_name(const br_ssl_client_certificate_class **identity, size_t len)
{
}

static void skip_name_bytes(const br_ssl_client_certificate_class **identity,
			    const unsigned char *bytes, size_t len)
{
}

/* A server may ask and still do without, so this is only noted. */
static void choose_no_certificate(const br_ssl_client_certificate_class **identity,
				  const br_ssl_client_context *client, uint32_t kinds,
				  br_ssl_client_certificate *choice)
{
	container_of(identity, struct tls_peer, client_identity)->wants_certificate = true;
	*choice = (br_ssl_client_certificate){ 0 };
}

static const br_ssl_client_certificate_class client_identity_methods = {
	.start_name_list = skip_names,
	.start_name = skip_name,
	.append_name = skip_name_bytes,
	.end_name = skip_names,
	.end_name_list = skip_names,
	.choose = choose_no_certificate,
};

void tls_peer_attach(struct tls_peer *peer, br_ssl_client_context *client)
{
	peer->judge = &judge_methods;
	peer->client_identity = &client_identity_methods;
	br_ssl_engine_set_x509(&client->eng, &peer->judge);
	br_ssl_client_set_client_certificate(client, &peer->client_identity);
}
