#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "connection.h"

static struct http_connection *kept;

static struct tcp *tcp_of(struct stream *stream)
{
	return container_of(stream, struct http_connection, plain)->tcp;
}

static int plain_send(struct stream *stream, struct span bytes, deadline_t deadline)
{
	return tcp_send(tcp_of(stream), bytes, deadline);
}

static int plain_receive(struct stream *stream, void *buffer, size_t size, size_t *len,
			 deadline_t deadline)
{
	return tcp_receive(tcp_of(stream), buffer, size, len, deadline);
}

bool http_is_secure(const struct url *url)
{
	return span_equals_nocase(url->scheme, "https");
}

static void destroy(struct http_connection *connection)
{
	if (!connection)
		return;
	if (connection->stream != &connection->plain)
		mem_free(connection->stream);
	tcp_close(connection->tcp);
	mem_free(connection);
}

void http_hang_up(void)
{
	destroy(kept);
	kept = NULL;
}

void http_disconnect(struct http_connection *connection, bool keep)
{
	if (!keep) {
		destroy(connection);
		return;
	}
	http_hang_up();
	connection->reused = true;
	kept = connection;
}

/* A secure connection is only asked for if the image has the https scheme, and so a cipher. */
static int dial(void *context, ipv4_t address, uint32_t timeout_ms)
{
	struct http_connection *connection = context;

	tcp_close(connection->tcp);
	connection->tcp = NULL;

	int rc = tcp_connect(&connection->tcp, address, connection->port,
			     deadline_in_ms(timeout_ms));

	table_for_each(stream_ciphers, cipher)
		if (!rc && connection->secure)
			return cipher->open(&connection->stream, connection->tcp, connection->host,
					    deadline_in_ms(timeout_ms));
	return rc;
}

int http_connect(struct http_connection **connection, const struct url *url,
		 struct attempt *attempt)
{
	bool secure = http_is_secure(url);
	uint16_t port = url->port ? url->port : secure ? 443 : 80;

	if (kept && kept->port == port && kept->secure == secure &&
	    !strcmp(kept->host, url->host) && tcp_is_idle(kept->tcp)) {
		*connection = kept;
		kept = NULL;
		return 0;
	}
	http_hang_up();

	struct http_connection *fresh = mem_alloc(sizeof(*fresh));

	if (!fresh)
		return -ENOMEM;
	fresh->plain = (struct stream){ plain_send, plain_receive };
	fresh->stream = &fresh->plain;
	fresh->port = port;
	fresh->secure = secure;
	memcpy(fresh->host, url->host, sizeof(fresh->host));

	int rc = attempt_each_address(attempt, url->host, dial, fresh);

	if (rc)
		destroy(fresh);
	else
		*connection = fresh;
	return rc;
}
