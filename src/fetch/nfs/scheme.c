/* nfs:// URLs: which transport to take, and whether to resume. */
#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "../attempt.h"
#include "session.h"

#define TCP_PORT 2049
#define RDMA_PORT 20049
/* Linux refuses at once. This is for a peer that is silent, and must allow for a busy fabric. */
#define RDMA_CONNECT_MS 5000
#define MOST_RDMA_FAILURES 2

struct download {
	struct nfs_session session;
	struct attempt *attempt;
	uint16_t port;
	char *path;
};

/* Of the last server, so that a boot of many files waits and complains only once. */
static struct {
	ipv4_t server;
	bool told;
	unsigned int failures; /* in a row, that took time or came after RDMA had connected */
} history;

static int connect_directly(struct download *download, uint32_t timeout_ms)
{
	uint16_t port = download->port && download->port != TCP_PORT ? download->port : RDMA_PORT;

	if (history.failures >= MOST_RDMA_FAILURES)
		return error_set(-EOPNOTSUPP, "RDMA keeps failing.");
	table_for_each(rpc_direct_transports, direct)
		return direct->connect(history.server, port, MIN(timeout_ms / 2, RDMA_CONNECT_MS),
				       &download->session.transport);
	return error_set(-EOPNOTSUPP, "This image was built without NFS over RDMA.");
}

static int connect_to(void *context, ipv4_t server, uint32_t timeout_ms)
{
	struct download *download = context;
	uint16_t port = download->port && download->port != RDMA_PORT ? download->port : TCP_PORT;
	struct error no_rdma;
	int rc = ipv4_reach(server, deadline_in_ms(timeout_ms));

	if (rc)
		return rc;
	if (history.server != server)
		history = (typeof(history)){ .server = server };
	download->session.server = server;
	rc = connect_directly(download, timeout_ms);
	download->session.is_direct = !rc;
	if (!rc || rc == -ECANCELED) {
		history.told = false;
		return rc;
	}
	error_save(&no_rdma, rc);
	rc = rpc_tcp_connect(server, port, timeout_ms, &download->session.transport);
	if (rc)
		return rc;
	if (no_rdma.rc == -ETIMEDOUT)
		history.failures = MOST_RDMA_FAILURES;
	if (!history.told)
		console_printf("%s Using NFS over TCP.\n", error_text(error_restore(&no_rdma)));
	history.told = true;
	return 0;
}

static int find_file(struct download *download, struct nfs_file *file, char *validator)
{
	int rc = nfs_walk(&download->session, download->path, file);

	format(validator, VALIDATOR_BYTES, "nfs %lx %lx %lx", file->id, file->change, file->size);
	return rc;
}

static int transfer(struct download *download)
{
	struct nfs_session *session = &download->session;
	struct attempt *attempt = download->attempt;
	struct sink *sink = &attempt->sink;
	char validator[VALIDATOR_BYTES];
	struct nfs_file file;
	struct error outcome;
	int rc = nfs_session_open(session) ?: find_file(download, &file, validator);

	if (rc)
		return rc;
	if (strcmp(validator, attempt->validator) != 0) {
		if (attempt->received)
			console_printf("The file has changed, so the download starts again.\n");
		sink->rewind(sink);
		memcpy(attempt->validator, validator, sizeof(validator));
	}
	rc = sink->expect(sink, file.size);
	if (rc)
		return rc;
	rc = nfs_read(session, &file, attempt->received, sink);
	if (session->broken || rc == -ECANCELED)
		return rc;

	/* Also after a failure: a decompressor that met bytes of two files cannot know the cause.
	 */
	error_save(&outcome, rc);
	rc = find_file(download, &file, validator);
	if (!rc && strcmp(validator, attempt->validator) != 0)
		return nfs_file_changed();
	return outcome.rc ? error_restore(&outcome) : rc;
}

static int use_connection(struct download *download)
{
	struct nfs_session *session = &download->session;
	struct attempt *attempt = download->attempt;
	uint64_t received_before = attempt->received;

	attempt->server_answered = true;
	session->transport->timeout_ms = attempt->stall_ms;

	int rc = transfer(download);

	/* A server that restarts exports nothing at first, and a file may be between rm and cp. */
	bool may_mend = (rc == -ENOENT || rc == -EACCES) && attempt->most_received;

	if (session->is_direct) {
		/* A refusal of the call itself would be the same by TCP. */
		bool failed = (session->broken || session->exposure_failed) && rc != -ECANCELED &&
			      rc != -EACCES && rc != -EOPNOTSUPP;

		history.failures =
			failed && attempt->received == received_before ? history.failures + 1 : 0;
		/* Whatever is wrong with RDMA, TCP is still to be tried. */
		may_mend |= failed && !fetch_may_pass(rc);
	}
	if (may_mend)
		rc = error_set(-EAGAIN, "%s", error_text(rc));
	return nfs_session_close(session, rc);
}

static int download_url(struct attempt *attempt, const struct url *url)
{
	struct download *download = mem_alloc(sizeof(*download));

	if (!download)
		return -ENOMEM;
	download->attempt = attempt;
	download->port = url->port;
	download->path = url_unescape(url->path);
	download->session.name = download->path;

	int rc = download->path ? attempt_each_address(attempt, url->host, connect_to, download)
				: -ENOMEM;

	rc = rc ?: use_connection(download);
	mem_free(download->path);
	mem_free(download);
	return rc;
}

static void forget_history(void)
{
	history.server = 0;
}

static const struct url_scheme nfs_scheme = { "nfs", download_url, forget_history };
TABLE_ENTRY(url_schemes, nfs_scheme);
