/* Work that goes on in the background and ends by itself. The `sync` command waits for it. */
#pragma once

#include <ipxe/base.h>
#include <ipxe/table.h>

struct pending_work {
	const char *what; /* completes "... is still under way" */
	bool (*is_pending)(void);
};
TABLE_DECLARE(pending_work, const struct pending_work);
