/* A CA to trust, then a signature in DER or PEM of the text that the seeds have signed. */
#include "shell/signatures/cms.h"
#include "shell/signatures/files.h"
#include "stamped_ca.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = span_of(data, size), der;

	stamp_first_certificate(&rest);

	struct image image = { .name = "signature", .data = (uint8_t *)rest.data, .len = rest.len };

	if (!image_as_der(&image, &der))
		cms_verify(der, span_of_string("text"), "head.lab");
	mem_free((void *)der.data);
	return 0;
}
