/* tftp:// URLs. */
#include <ipxe/memory.h>
#include <ipxe/tftp.h>
#include "../attempt.h"

struct transfer {
	struct attempt *attempt;
	struct tftp_request request;
};

static int download_from(void *context, ipv4_t address, uint32_t timeout_ms)
{
	struct transfer *transfer = context;
	struct attempt *attempt = transfer->attempt;

	transfer->request.server = address;
	transfer->request.stall_ms = timeout_ms;
	attempt->pace_goal = 0;
	attempt->sink.rewind(&attempt->sink);
	return tftp_download(&transfer->request, &attempt->sink);
}

static int download(struct attempt *attempt, const struct url *url)
{
	struct span path = url->path;

	span_take_prefix(&path, "/");

	char *name = url_unescape(path);
	struct transfer transfer = { attempt, { .port = url->port, .path = name } };
	int rc =
		name ? attempt_each_address(attempt, url->host, download_from, &transfer) : -ENOMEM;

	mem_free(name);
	return rc;
}

static const struct url_scheme tftp_scheme = { .name = "tftp", .download = download };
TABLE_ENTRY(url_schemes, tftp_scheme);
