#include <ipxe/dns.h>
#include <ipxe/error.h>
#include <ipxe/fetch.h>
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

static bool is_encrypted(const struct http_connection *connection)
{
	return connection->stream != &connection->plain;
}

bool http_is_secure(const struct url *url)
{
	return span_equals_nocase(url->scheme, "https");
}

static void destroy(struct http_connection *connection)
{
	if (!connection)
		return;
	if (is_encrypted(connection))
		mem_free(connection->stream);
	tcp_close(connection->tcp);
	mem_free(connection);
}

void fetch_hang_up(void)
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
	fetch_hang_up();
	connection->reused = true;
	kept = connection;
}

static int dial(struct http_connection *connection, bool secure, uint32_t timeout_ms)
{
	const struct stream_cipher *cipher = NULL;
	ipv4_t address;

	table_for_each(stream_ciphers, offered)
		cipher = offered;
	if (secure && !cipher)
		return error_set(-EOPNOTSUPP,
				 "HTTPS is not supported by this image, which has no room "
				 "for it. Use HTTP, or chain to ibboot.lkrn.");

	int rc = dns_resolve(connection->host, &address, deadline_in_ms(timeout_ms));

	if (!rc)
		rc = tcp_connect(&connection->tcp, address, connection->port,
				 deadline_in_ms(timeout_ms));
	if (!rc && secure)
		rc = cipher->open(&connection->stream, connection->tcp, connection->host,
				  deadline_in_ms(timeout_ms));
	return rc;
}

int http_connect(struct http_connection **connection, const struct url *url, uint32_t timeout_ms)
{
	bool secure = http_is_secure(url);
	uint16_t port = url->port ? url->port : secure ? 443 : 80;

	if (kept && kept->port == port && is_encrypted(kept) == secure &&
	    !strcmp(kept->host, url->host) && tcp_is_idle(kept->tcp)) {
		*connection = kept;
		kept = NULL;
		return 0;
	}
	fetch_hang_up();

	struct http_connection *fresh = mem_alloc(sizeof(*fresh));

	if (!fresh)
		return -ENOMEM;
	fresh->plain = (struct stream){ plain_send, plain_receive };
	fresh->stream = &fresh->plain;
	fresh->port = port;
	memcpy(fresh->host, url->host, sizeof(fresh->host));

	int rc = dial(fresh, secure, timeout_ms);

	if (rc)
		destroy(fresh);
	else
		*connection = fresh;
	return rc;
}
