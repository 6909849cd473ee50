#include <ipxe/shim.h>
#include "../shell.h"

static bool shim_is_needed(void)
{
	table_for_each(shim_users, user)
		if (user->needs_shim(image_selected()))
			return true;
	return false;
}

/* One script serves all machines, so where no shim is needed this succeeds and fetches nothing. */
static int shim(const struct call *call)
{
	struct image *image = call->count ? image_find(call->operands[0]) : NULL;

	if (call->count && !image && shim_is_needed()) {
		const struct image_request request = {
			.url = call->operands[0],
			.stall_ms = call_number(call, 't', 0),
			.quiet = call_option(call, 'q'),
		};
		int rc = image_download(&request, &image);
		if (rc)
			return rc;
	}
	table_for_each(shim_users, user)
		user->use(image);
	if (image)
		image_remove(image); /* or it would become part of the initrd */
	return 0;
}
/* The last three options turn off workarounds of iPXE's, none of which we have. */
COMMAND(shim, "shim", "timeout=MS quiet l/require-loader p/allow-pxe s/allow-sbat", "[URL|IMAGE]",
	0, 1, "Name the shim that vouches for a kernel under Secure Boot.");
