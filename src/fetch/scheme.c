/* The table of URL schemes. */
#include <ipxe/feature.h>
#include <ipxe/format.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
#include "attempt.h"

int scheme_find(struct span name, const struct url_scheme **scheme)
{
	char wanted[16] = "", known[64] = "";

	table_for_each(url_schemes, each) {
		size_t len = strlen(known);

		*scheme = each;
		if (span_equals_nocase(name, each->name))
			return 0;
		format(known + len, sizeof(known) - len, "%s%s", len ? ", " : "", each->name);
	}
	for (size_t i = 0; i < MIN(name.len, sizeof(wanted) - 1); i++)
		wanted[i] = to_lower(name.data[i]);
	return feature_explain_absence("scheme", span_of_string(wanted))
		       ?: error_set(-EOPNOTSUPP, "%.*s is not supported. This image has: %s.",
				    (int)name.len, name.data, known);
}

void fetch_hang_up(void)
{
	table_for_each(url_schemes, scheme)
		if (scheme->hang_up)
			scheme->hang_up();
}

static void hang_up(enum shutdown_kind kind)
{
	(void)kind;
	fetch_hang_up();
}
SHUTDOWN_HOOK(hang_up);
