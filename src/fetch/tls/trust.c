#include <ipxe/calendar.h>
#include <ipxe/error.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>
#include <ipxe/string.h>
#include "certificate.h"
#include "trust.h"

#define DAYS_BEFORE_1970 719528 /* BearSSL counts from the year 0 */
#define DAY_SECONDS 86400

static struct trust *trust_of(const br_x509_class *const *vtable)
{
	return container_of(vtable, struct trust, vtable);
}

static const br_x509_class **chain_of(const br_x509_class *const *vtable)
{
	return &trust_of(vtable)->chain.vtable;
}

/* BearSSL matches only DNS names, so for an address it is given none and we check. */
static void start_chain(const br_x509_class **vtable, const char *server_name)
{
	struct trust *trust = trust_of(vtable);

	trust->certificates = 0;
	trust->address_matched = false;
	trust->valid_from = 0;
	trust->valid_until = UINT64_MAX;
	br_x509_minimal_vtable.start_chain(chain_of(vtable), trust->address ? NULL : server_name);
}

static void start_certificate(const br_x509_class **vtable, uint32_t len)
{
	trust_of(vtable)->certificate_len = 0;
	br_x509_minimal_vtable.start_cert(chain_of(vtable), len);
}

static void append(const br_x509_class **vtable, const unsigned char *bytes, size_t len)
{
	struct trust *trust = trust_of(vtable);
	size_t kept = MIN(len, sizeof(trust->certificate) - trust->certificate_len);

	memcpy(trust->certificate + trust->certificate_len, bytes, kept);
	trust->certificate_len += kept;
	br_x509_minimal_vtable.append(chain_of(vtable), bytes, len);
}

static void end_certificate(const br_x509_class **vtable)
{
	struct trust *trust = trust_of(vtable);
	struct certificate certificate;

	if (certificate_parse(span_of(trust->certificate, trust->certificate_len), &certificate)) {
		trust->valid_from = MAX(trust->valid_from, certificate.not_before);
		trust->valid_until = MIN(trust->valid_until, certificate.not_after);
		if (!trust->certificates)
			trust->address_matched =
				certificate_names_address(&certificate, trust->address);
	}
	trust->certificates++;
	br_x509_minimal_vtable.end_cert(chain_of(vtable));
}

static unsigned int end_chain(const br_x509_class **vtable)
{
	struct trust *trust = trust_of(vtable);
	unsigned int error = br_x509_minimal_vtable.end_chain(chain_of(vtable));

	return !error && trust->address && !trust->address_matched ? BR_ERR_X509_BAD_SERVER_NAME
								   : error;
}

static const br_x509_pkey *server_key(const br_x509_class *const *vtable, unsigned int *usages)
{
	return br_x509_minimal_vtable.get_pkey(chain_of(vtable), usages);
}

static const br_x509_class trust_vtable = {
	sizeof(struct trust), start_chain, start_certificate, append,
	end_certificate,      end_chain,   server_key,
};

/* Past the end of the room it only counts, which the caller notices. */
static void keep_bytes(void *context, const void *bytes, size_t len)
{
	struct trust *trust = context;

	if (trust->anchor_bytes_used + len <= sizeof(trust->anchor_bytes))
		memcpy(trust->anchor_bytes + trust->anchor_bytes_used, bytes, len);
	trust->anchor_bytes_used += len;
}

static void keep_key_part(struct trust *trust, unsigned char **bytes, size_t len)
{
	size_t at = MIN(trust->anchor_bytes_used, sizeof(trust->anchor_bytes));

	keep_bytes(trust, *bytes, len);
	*bytes = trust->anchor_bytes + at;
}

static bool add_anchor(struct trust *trust, struct span der)
{
	br_x509_trust_anchor *anchor = &trust->anchors[trust->anchor_count];
	br_x509_decoder_context decoder;
	size_t name_at = trust->anchor_bytes_used;

	br_x509_decoder_init(&decoder, keep_bytes, trust);
	br_x509_decoder_push(&decoder, der.data, der.len);

	const br_x509_pkey *key = br_x509_decoder_get_pkey(&decoder);

	if (!key || trust->anchor_count == TRUST_MOST_CAS)
		return false;
	/* One that is no CA stands for itself: a server's own self-signed certificate. */
	*anchor = (br_x509_trust_anchor){
		.dn = { trust->anchor_bytes + name_at, trust->anchor_bytes_used - name_at },
		.flags = br_x509_decoder_isCA(&decoder) ? BR_X509_TA_CA : 0,
		.pkey = *key,
	};
	if (key->key_type == BR_KEYTYPE_RSA) {
		keep_key_part(trust, &anchor->pkey.key.rsa.n, key->key.rsa.nlen);
		keep_key_part(trust, &anchor->pkey.key.rsa.e, key->key.rsa.elen);
	} else {
		keep_key_part(trust, &anchor->pkey.key.ec.q, key->key.ec.qlen);
	}
	trust->anchor_count++;
	return trust->anchor_bytes_used <= sizeof(trust->anchor_bytes);
}

static int library_prepare(void *argument)
{
	struct trust *trust = argument;
	br_x509_minimal_context *chain = &trust->chain;
	struct span entries, der;

	if (stamp_open(platform.stamp, &entries))
		return -EBADMSG;
	while (stamp_take(&entries, STAMP_CA, &der))
		if (!add_anchor(trust, der))
			return -EBADMSG;
	br_x509_minimal_init(chain, &br_sha256_vtable, trust->anchors, trust->anchor_count);
	br_x509_minimal_set_hash(chain, br_sha256_ID, &br_sha256_vtable);
	br_x509_minimal_set_hash(chain, br_sha384_ID, &br_sha384_vtable);
	br_x509_minimal_set_hash(chain, br_sha512_ID, &br_sha512_vtable);
	br_x509_minimal_set_rsa(chain, br_rsa_i31_pkcs1_vrfy);
	br_x509_minimal_set_ecdsa(chain, &br_ec_prime_i31, br_ecdsa_i31_vrfy_asn1);
	br_x509_minimal_set_minrsa(chain, 2048 / 8);
	br_x509_minimal_set_time(chain, DAYS_BEFORE_1970 + trust->now / DAY_SECONDS,
				 trust->now % DAY_SECONDS);
	return 0;
}

int trust_prepare(struct trust *trust, const char *host)
{
	trust->vtable = &trust_vtable;
	if (!ipv4_parse(span_of_string(host), &trust->address))
		trust->address = 0;
	if (!platform_wall_clock(&trust->now))
		return error_set(-EACCES,
				 "This machine's clock cannot be read, so no certificate can "
				 "be checked. Set it in the firmware's setup.");
	if (platform_library_call(library_prepare, trust))
		return error_set(-EACCES,
				 "The CAs in this image are damaged, more than %d, or of a "
				 "kind other than RSA and ECDSA. Stamp it again.",
				 TRUST_MOST_CAS);
	return 0;
}

static struct short_text date_text(uint64_t seconds)
{
	struct calendar_time time = calendar_from_unix(seconds);
	struct short_text result;

	format(result.text, sizeof(result.text), "%u-%02u-%02u %02u:%02u UTC", time.year,
	       time.month, time.day, time.hour, time.minute);
	return result;
}

int trust_explain(const struct trust *trust, int library_error, const char *host)
{
	if (library_error == BR_ERR_X509_NOT_TRUSTED || library_error == BR_ERR_X509_BAD_SIGNATURE)
		return error_set(
			-EACCES,
			"The server's certificate is from an unknown CA. This image trusts %zu; "
			"add yours with ibboot-stamp.",
			trust->anchor_count);
	if (library_error == BR_ERR_X509_BAD_SERVER_NAME)
		return error_set(-EACCES, "The server's certificate is for another name than %s.",
				 host);
	if (library_error == BR_ERR_X509_EXPIRED && trust->now < trust->valid_from)
		return error_set(
			-EACCES,
			"This machine's clock is probably wrong: it says %s, but the server's "
			"certificate starts on %s.",
			date_text(trust->now).text, date_text(trust->valid_from).text);
	if (library_error == BR_ERR_X509_EXPIRED && trust->now > trust->valid_until)
		return error_set(-EACCES,
				 "The server's certificate expired on %s. Our clock says %s.",
				 date_text(trust->valid_until).text, date_text(trust->now).text);
	return error_set(
		-EACCES,
		"The server's certificate is malformed or too weak (BearSSL error %d). It needs "
		"SHA-2, and ECDSA or RSA of 2048 to 4096 bits.",
		library_error);
}
