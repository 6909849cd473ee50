/* The certificates that may complete a chain. Only stamped ones are trusted. */
#include <bearssl/bearssl_hash.h>
#include <ipxe/der.h>
#include <ipxe/platform.h>
#include <ipxe/stamp.h>
#include <ipxe/x509.h>
#include "files.h"

static bool is_chosen(const struct call *call, const struct certificate *certificate)
{
	const char *name = call_option(call, 's');

	return !name || certificate_has_name(certificate, name);
}

static int check_found(const struct call *call, bool found)
{
	if (found || !call_option(call, 's'))
		return 0;
	return error_set(-ENOENT, "there is no certificate for \"%s\".", call_option(call, 's'));
}

struct fingerprint {
	struct span der;
	uint8_t bytes[br_sha1_SIZE];
};

static int library_fingerprint(void *argument)
{
	struct fingerprint *fingerprint = argument;
	br_sha1_context hash;

	br_sha1_init(&hash);
	br_sha1_update(&hash, fingerprint->der.data, fingerprint->der.len);
	br_sha1_out(&hash, fingerprint->bytes);
	return 0;
}

static bool print_if_chosen(const struct call *call, const struct certificate *certificate,
			    const char *origin)
{
	struct fingerprint fingerprint = { .der = certificate->der };

	if (!is_chosen(call, certificate))
		return false;
	platform_library_call(library_fingerprint, &fingerprint);
	console_printf("%s : %s [%s]\n", certificate_name(certificate).text,
		       hex_text(fingerprint.bytes, sizeof(fingerprint.bytes), 0).text, origin);
	return true;
}

static int certstat(const struct call *call)
{
	struct certificate certificate;
	struct span rest, der;
	bool found = false;

	for (stamp_open(platform.stamp, &rest); stamp_take(&rest, STAMP_CA, &der);)
		if (certificate_parse(der, &certificate))
			found |= print_if_chosen(call, &certificate, "PERMANENT");
	list_for_each(struct stored_certificate, stored, &x509_store, link)
		found |= print_if_chosen(call, &stored->certificate, "EXPLICIT");
	return check_found(call, found);
}
COMMAND(certstat, "certstat", "subject=NAME", "", 0, 0,
	"List the stamped and stored certificates.");

static int store(struct span der)
{
	list_for_each(struct stored_certificate, stored, &x509_store, link)
		if (der_same(stored->certificate.der, der))
			return 0;

	struct stored_certificate *added = mem_alloc(sizeof(*added) + der.len);

	if (!added)
		return -ENOMEM;
	certificate_parse(span_of(memcpy(added->der, der.data, der.len), der.len),
			  &added->certificate);
	list_append(&x509_store, &added->link);
	return 0;
}

static int store_chosen(const struct call *call, const struct image *image, struct span rest)
{
	struct certificate certificate;
	unsigned int number = 0;
	bool found = false;
	struct span der;

	do {
		number++;
		if (!der_take_whole(&rest, DER_SEQUENCE, &der, NULL) ||
		    !certificate_parse(der, &certificate))
			return error_set(-EBADMSG, "item %u of %s is not a certificate.", number,
					 image->name);
		if (!is_chosen(call, &certificate))
			continue;
		if (store(der))
			return -ENOMEM;
		found = true;
	} while (rest.len);
	return check_found(call, found);
}

static int certstore(const struct call *call)
{
	struct image *image;
	struct span der;

	if (!call->count) /* iPXE then keeps those that it has cached, and we cache none */
		return 0;

	int rc = operand_image(call, 0, &image);

	if (rc)
		return rc;
	rc = image_as_der(image, &der) ?: store_chosen(call, image, der);
	mem_free((void *)der.data);
	if (!call_option(call, 'k'))
		image_remove(image);
	return rc;
}
COMMAND(certstore, "certstore", "subject=NAME keep", "[URL|IMAGE]", 0, 1,
	"Store certificates that complete a chain.");

static int certfree(const struct call *call)
{
	bool found = false;

	list_for_each_safe(struct stored_certificate, stored, &x509_store, link) {
		if (is_chosen(call, &stored->certificate)) {
			list_remove(&stored->link);
			mem_free(stored);
			found = true;
		}
	}
	return check_found(call, found);
}
COMMAND(certfree, "certfree", "subject=NAME", "", 0, 0, "Drop stored certificates.");
