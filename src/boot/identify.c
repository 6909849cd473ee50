#include <ipxe/feature.h>
#include "describe.h"
#include "identify.h"

const struct image_format *format_of(struct span file)
{
	const struct image_format *found = NULL;
	enum image_match best = IMAGE_MATCH_NONE;

	table_for_each(image_formats, format) {
		enum image_match match = format->probe(file);

		if (match > best || (found && match == best && !found->run)) {
			found = format;
			best = match;
		}
	}
	return found;
}

bool image_stays_out_of_initrd(const struct image *image)
{
	const struct image_format *format = format_of(image_bytes(image));

	return format && format->stays_out_of_initrd;
}

static int identify(struct span file, const struct image_format *format)
{
	int rc = format && format->check ? format->check(file) : 0;

	if (rc || (format && format->run))
		return rc;
	if (format && format->offered_as)
		rc = feature_explain_absence("format", span_of_string(format->offered_as));
	if (rc)
		return rc;

	const char *description = format ? format->name : file_description(file);

	return error_set(-ENOEXEC, "this is not a bootable image. It is %s.",
			 description ?: "neither a script, a kernel nor a boot loader");
}

int image_identify(const struct image *image, const struct image_format **format)
{
	*format = format_of(image_bytes(image));

	int rc = identify(image_bytes(image), *format);

	return rc ? error_prefix(rc, "%s", image->name) : 0;
}
