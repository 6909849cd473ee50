/* While trust is required, nothing unverified runs or is handed to what runs. */
#include <ipxe/image.h>
#include <ipxe/trust.h>

static int judge(const struct image *image, const struct image_format *format)
{
	if (!image->trusted && trust_is_required())
		return error_set(-EACCES, "%s is not verified, and %s requires that. %s",
				 image->name,
				 trust_is_stamped() ? "require-signatures" : "imgtrust",
				 format ? "Check its signature with imgverify."
					: "Every loaded image counts: check it with imgverify, or "
					  "drop it with imgfree.");
	if (format && format->probe == pxe_program_probe && trust_is_stamped())
		return error_set(
			-EACCES,
			"%s is a PXE program, which would load files that nobody verifies. "
			"require-signatures forbids that.",
			image->name);
	return 0;
}

static const struct image_judge verified_only = { judge };
TABLE_ENTRY(image_judges, verified_only);
