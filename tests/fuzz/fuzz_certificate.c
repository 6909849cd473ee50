#include "fetch/tls/certificate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct certificate certificate;

	if (certificate_parse(span_of(data, size), &certificate))
		certificate_names_address(&certificate, IPV4(192, 0, 2, 1));
	return 0;
}
