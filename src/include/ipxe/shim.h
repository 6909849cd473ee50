/* What the shim command needs of a platform that has Secure Boot. On others the table is empty. */
#pragma once

#include <ipxe/image.h>

struct shim_user {
	/* Whether the firmware would refuse `kernel`, or for NULL might refuse one. */
	bool (*needs_shim)(struct image *kernel);
	/* Holds the image until another, or NULL, takes its place. */
	void (*use)(struct image *shim);
};
TABLE_DECLARE(shim_users, const struct shim_user);
