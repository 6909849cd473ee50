/* For a platform whose firmware can be told to open its setup screen after the next reset. */
#pragma once

#include <ipxe/table.h>

struct firmware_setup {
	int (*request)(void); /* -EOPNOTSUPP, with no sentence, if this machine's cannot */
};
TABLE_DECLARE(firmware_setups, const struct firmware_setup);
