/* Looks for a chain from a certificate to a stamped CA, and judges it (RFC 5280 section 6). */
#include <ipxe/calendar.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>
#include <ipxe/string.h>
#include <ipxe/wall_clock.h>
#include "internal.h"

#define MOST_LINKS 10
#define MOST_SIGNATURE_CHECKS 32 /* cross-signed CAs can make the paths countless */

struct list x509_store = LIST_INIT(x509_store);

/* How much a refusal tells. Of several chains that fail, the user hears of the most telling. */
enum weight {
	NO_REFUSAL,
	NO_ISSUER,
	BAD_LINK,
	BAD_CHAIN
};

struct search {
	const struct x509_request *request;
	struct span stamped;
	const struct certificate *path[MOST_LINKS]; /* from the leaf up */
	unsigned int signature_checks;
	enum weight weight;
	struct error refusal;
};

int x509_now(uint64_t *now)
{
	if (wall_clock_now(now))
		return 0;
	return error_set(-EACCES, "This machine's clock cannot be read, so no certificate can be "
				  "checked. Set it in the firmware's setup, or with ntp.");
}

static struct short_text date_text(uint64_t seconds)
{
	struct calendar_time time = calendar_from_unix(seconds);
	struct short_text result;

	format(result.text, sizeof(result.text), "%u-%02u-%02u %02u:%02u UTC", time.year,
	       time.month, time.day, time.hour, time.minute);
	return result;
}

static int check_dates(const struct certificate *certificate, uint64_t now)
{
	if (now < certificate->not_before)
		return error_set(-EACCES,
				 "This machine's clock is probably wrong: it says %s, but the "
				 "certificate of \"%s\" starts on %s.",
				 date_text(now).text, certificate_name(certificate).text,
				 date_text(certificate->not_before).text);
	if (now > certificate->not_after)
		return error_set(-EACCES,
				 "The certificate of \"%s\" expired on %s. Our clock says %s.",
				 certificate_name(certificate).text,
				 date_text(certificate->not_after).text, date_text(now).text);
	return 0;
}

static int refuse(const struct certificate *certificate, const char *fault, const char *detail)
{
	return error_set(-EACCES, "The certificate of \"%s\" %s%s.",
			 certificate_name(certificate).text, fault, detail);
}

static int check_extensions(const struct certificate *certificate, enum x509_purpose purpose,
			    bool is_leaf)
{
	/* A certificate for any use must not pass for a code signer's. */
	bool must_state = is_leaf && purpose == X509_CODE_SIGNING;

	if (certificate->unhandled_extension.len)
		return refuse(certificate, "has a binding extension that cannot be checked: ",
			      x509_oid_text(certificate->unhandled_extension).text);
	if (!(certificate->purposes & purpose) || (must_state && !certificate->states_purposes))
		return refuse(certificate, "lacks the extended key usage ",
			      purpose == X509_SERVER ? "serverAuth" : "codeSigning");
	if (!(is_leaf ? certificate->may_sign : certificate->may_sign_certificates))
		return refuse(certificate, "lacks the key usage ",
			      is_leaf ? "digitalSignature" : "keyCertSign");
	return 0;
}

static int check_leaf(const struct certificate *leaf, const struct x509_request *request)
{
	if (request->purpose == X509_SERVER && !certificate_names_host(leaf, request->name))
		return error_set(-EACCES, "The server's certificate is for another name than %s.",
				 request->name);
	if (request->name && !certificate_has_name(leaf, request->name))
		return refuse(leaf, "is not that of the wanted signer, ", request->name);
	return check_extensions(leaf, request->purpose, true) ?: x509_check_key(leaf);
}

/* A signer's name counts as a host's if it looks like one. */
static int check_leaf_names(const struct certificate *ca, const struct search *search)
{
	struct short_text common_name = certificate_name(search->path[0]);
	const char *name = search->request->name ?: common_name.text;
	bool is_host = search->request->purpose == X509_SERVER ||
		       (strchr(name, '.') && !strchr(name, ' '));

	return x509_check_name_constraints(ca, search->path[0], is_host ? name : NULL);
}

static int check_ca(const struct search *search, size_t level)
{
	const struct certificate *ca = search->path[level];
	int rc = check_extensions(ca, search->request->purpose, false)
			 ?: check_leaf_names(ca, search);
	unsigned int cas_below = 0;

	if (!ca->is_ca)
		return refuse(ca, "has signed another, but lacks ", "basicConstraints CA:TRUE");
	for (size_t i = 1; !rc && i < level; i++) {
		const struct certificate *below = search->path[i];

		/* A CA that certifies its own next key adds neither a level nor a name. */
		if (x509_same_name(below->subject, below->issuer))
			continue;
		if (++cas_below > ca->most_cas_below)
			return refuse(ca, "has more CAs below it than its ", "pathlen allows");
		rc = x509_check_name_constraints(ca, below, NULL);
	}
	return rc;
}

/* The stamped CA at the top is bound by its constraints, but not by its dates. */
static int check_path(const struct search *search, size_t top)
{
	int rc = check_leaf(search->path[0], search->request);

	for (size_t level = 1; !rc && level <= top; level++)
		rc = check_dates(search->path[level - 1], search->request->now)
			     ?: check_ca(search, level);
	return rc ?: x509_ask_library(search->path, top, search->request->now);
}

static int check_link(const struct certificate *below, const struct certificate *issuer)
{
	int hash = x509_hash_of_signature_algorithm(below->signature_algorithm);
	struct x509_hasher hasher;
	struct x509_digest digest;

	if (!hash) {
		char what[128];

		format(what, sizeof(what), "The certificate of \"%s\" is signed",
		       certificate_name(below).text);
		return x509_refuse_algorithm(what, below->signature_algorithm);
	}
	x509_hash_start(&hasher, hash);
	x509_hash_add(&hasher, below->signed_part);
	x509_hash_finish(&hasher, &digest);

	int rc = x509_check_signature(issuer, &digest, below->signature);

	if (rc != -EBADMSG)
		return rc;
	return error_set(
		-EACCES,
		"The certificate of \"%s\" is from an unknown CA, or damaged: the known CA "
		"\"%s\" has another key.",
		certificate_name(below).text, certificate_name(issuer).text);
}

static bool passes(struct search *search, int rc, enum weight weight)
{
	if (rc && weight > search->weight) {
		search->weight = weight;
		error_save(&search->refusal, rc);
	}
	return !rc;
}

static bool climb(struct search *search, size_t level);

/* NOLINTNEXTLINE(misc-no-recursion): MOST_LINKS deep at most */
static bool try_issuer(struct search *search, size_t level, struct span der, bool is_stamped)
{
	const struct certificate *below = search->path[level - 1];
	struct certificate issuer;

	if (!certificate_parse(der, &issuer) || !x509_same_name(issuer.subject, below->issuer))
		return false;
	for (size_t i = 0; !is_stamped && i < level; i++)
		if (der_same(search->path[i]->der, der))
			return false;
	if (level == MOST_LINKS || ++search->signature_checks > MOST_SIGNATURE_CHECKS)
		return passes(search,
			      refuse(below, "is part of a chain that is ", "too long or tangled"),
			      BAD_LINK);
	if (!passes(search, check_link(below, &issuer), BAD_LINK))
		return false;
	search->path[level] = &issuer;

	bool sound = is_stamped ? passes(search, check_path(search, level), BAD_CHAIN)
				: climb(search, level + 1);

	search->path[level] = NULL;
	return sound;
}

/* Tries every issuer for the place `level` of the path. NOLINTNEXTLINE(misc-no-recursion) */
static bool climb(struct search *search, size_t level)
{
	struct certificate missing = { .subject = search->path[level - 1]->issuer };
	unsigned int stamped_count = 0;
	struct span rest, der;

	for (rest = search->stamped; stamp_take(&rest, STAMP_CA, &der); stamped_count++)
		if (try_issuer(search, level, der, true))
			return true;
	for (rest = search->request->others; der_take_whole(&rest, DER_SEQUENCE, &der, NULL);)
		if (try_issuer(search, level, der, false))
			return true;
	list_for_each(struct stored_certificate, stored, &x509_store, link)
		if (try_issuer(search, level, stored->certificate.der, false))
			return true;
	return passes(
		search,
		error_set(-EACCES,
			  "The certificate of \"%s\" is from an unknown CA, \"%s\". This image "
			  "trusts %u. Add a root with ibboot-stamp; an intermediate CA must "
			  "come with the certificate.",
			  certificate_name(search->path[level - 1]).text,
			  certificate_name(&missing).text, stamped_count),
		NO_ISSUER);
}

/*
 * A stamped certificate that is no CA stands for itself, and for its renewals with the same key.
 * Nobody vouches for those, so they get no name or usage that the stamped one lacks.
 */
static bool is_pinned(struct search *search)
{
	const struct x509_request *request = search->request;
	struct certificate pin;
	struct span der;

	for (struct span rest = search->stamped; stamp_take(&rest, STAMP_CA, &der);)
		if (certificate_parse(der, &pin) && der_same(pin.key, request->leaf->key) &&
		    der_same(pin.subject, request->leaf->subject) &&
		    (!pin.is_ca || der_same(der, request->leaf->der)) &&
		    passes(search,
			   check_leaf(&pin, request) ?: check_dates(request->leaf, request->now),
			   BAD_CHAIN))
			return true;
	return false;
}

int x509_verify(const struct x509_request *request)
{
	struct search search = { .request = request, .path = { request->leaf } };

	if (stamp_open(platform.stamp, &search.stamped))
		return error_set(-EACCES, "The CAs in this image are damaged. Stamp it again.");
	if (!is_pinned(&search) && !climb(&search, 1))
		return error_restore(&search.refusal);
	error_clear();
	return 0;
}
