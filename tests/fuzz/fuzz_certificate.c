/* The input is a row of certificates: a CA to trust, a server's, and those that it sends along. */
#include "fetch/x509/internal.h"
#include "stamped_ca.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = span_of(data, size), der;
	struct certificate leaf, ca;

	stamp_first_certificate(&rest);
	if (!der_take_whole(&rest, DER_SEQUENCE, &der, NULL) || !certificate_parse(der, &leaf))
		return 0;
	certificate_has_name(&leaf, "192.0.2.1");
	x509_oid_text(leaf.unhandled_extension);
	x509_check_key(&leaf);
	x509_verify(
		&(struct x509_request){ &leaf, rest, X509_SERVER, "head.lab", leaf.not_before });
	/* No changed certificate keeps its signature, so its chain never gets as far as this. */
	while (der_take_whole(&rest, DER_SEQUENCE, &der, NULL))
		if (certificate_parse(der, &ca))
			x509_check_name_constraints(&ca, &leaf, "head.lab");
	return 0;
}
