/* What this image was built without. src/config lists what each image holds. */
#pragma once

#include <ipxe/error.h>
#include <ipxe/span.h>
#include <ipxe/table.h>

struct absent_feature {
	const char *name;   /* "HTTPS" */
	const char *offers; /* "scheme:https command:certstat" */
	const char *images; /* those that have it: "ibboot.lkrn and ibboot.efi" */
};
TABLE_DECLARE(absent_features, const struct absent_feature);

/*
 * For a lookup that found nothing, such as of the kind "scheme" and the name "https". If an absent
 * feature offers that, this stores a sentence and returns -EOPNOTSUPP. Otherwise it returns 0.
 */
int feature_explain_absence(const char *kind, struct span name);
