/* One HTTP download: the request, redirects, resuming, and the body. */
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "client.h"
#include "connection.h"
#include "exchange.h"
#include "request.h"

static int receive(struct exchange *exchange, void *buffer, size_t size, size_t *len,
		   deadline_t deadline)
{
	struct stream *stream = exchange->connection->stream;
	int rc = stream->receive(stream, buffer, size, len, deadline);
	const struct http_response *response = &exchange->response;
	bool in_head = response->head_bytes && response->state < HTTP_BODY;

	/* Without a link, TCP's sentence has the cause. */
	if (rc == -ETIMEDOUT && fetch_has_link())
		return error_set(rc, "The server %s %u s.",
				 in_head ? "is too slow: its headers took over"
					 : "sent nothing for",
				 (exchange->attempt->stall_ms + 500) / 1000);
	return rc || *len ? rc : http_response_end(&exchange->response);
}

static int read_framing(struct exchange *exchange, deadline_t deadline)
{
	if (!exchange->unread.len) {
		size_t len;
		int rc = receive(exchange, exchange->buffer, sizeof(exchange->buffer), &len,
				 deadline);

		if (rc)
			return rc;
		exchange->unread = span_of(exchange->buffer, len);
	}
	return http_response_parse(&exchange->response, &exchange->unread);
}

static int read_content(struct exchange *exchange, deadline_t deadline)
{
	struct sink *sink = &exchange->attempt->sink;
	uint8_t *room;
	size_t len;
	int rc = sink->reserve(sink, &room, &len);

	if (rc)
		return rc;
	len = MIN(len, exchange->response.body_left);
	if (exchange->unread.len) {
		len = MIN(len, exchange->unread.len);
		span_take_bytes(&exchange->unread, room, len);
	} else {
		rc = receive(exchange, room, len, &len, deadline);
	}
	if (rc || !len)
		return rc;
	http_response_took_body(&exchange->response, len);
	return sink->commit(sink, len);
}

/* Only content counts as progress, so a drip of framing cannot hold us. */
int http_read_body(struct exchange *exchange)
{
	deadline_t deadline = deadline_in_ms(exchange->attempt->stall_ms);
	int rc = 0;

	while (!rc && exchange->response.state != HTTP_DONE) {
		if (exchange->response.state == HTTP_BODY) {
			rc = read_content(exchange, deadline);
			deadline = deadline_in_ms(exchange->attempt->stall_ms);
		} else {
			rc = read_framing(exchange, deadline);
		}
	}
	return rc;
}

static void hang_up(struct exchange *exchange)
{
	const struct http_response *response = &exchange->response;

	http_disconnect(exchange->connection, response->state == HTTP_DONE &&
						      response->head.keep_alive &&
						      !exchange->unread.len);
}

/* On success the connection is open and the head has been read. */
static int ask(struct exchange *exchange, const char *request)
{
	struct attempt *attempt = exchange->attempt;
	bool was_stale;
	int rc;

	do {
		rc = http_connect(&exchange->connection, &exchange->url, attempt);
		if (rc)
			return rc;
		attempt->server_answered = true;

		struct stream *stream = exchange->connection->stream;
		deadline_t deadline = deadline_in_ms(attempt->stall_ms);

		rc = stream->send(stream, span_of_string(request), deadline);
		while (!rc && exchange->response.state < HTTP_BODY)
			rc = read_framing(exchange, deadline);
		/* A server may drop a kept connection at any moment (RFC 9112 section 9.5). */
		was_stale = (rc == -EPIPE || rc == -ECONNRESET) && exchange->connection->reused &&
			    !exchange->response.head_bytes;
		if (rc)
			hang_up(exchange);
	} while (was_stale);
	return rc;
}

/*
 * If-Range takes only a strong entity tag, and a date only in the absence of any tag. A file from
 * this very second may change again under the same date (RFC 9110 sections 13.1.5 and 8.8.2.2).
 */
static const char *validator_of(const struct http_head *head)
{
	if (head->etag[0])
		return head->etag[0] == '"' ? head->etag : "";
	return head->modified_at && head->modified_at < head->date ? head->last_modified : "";
}

/*
 * Apache, Flask and others label a file NAME.gz as coded, and send it as it is. Then the packed
 * bytes are the file, and are what a digest or a signature covers.
 */
bool http_needs_decoding(const struct exchange *exchange)
{
	struct span name = exchange->url.path;

	while (span_take_until(&name, '.', NULL))
		;
	if (exchange->response.head.coding != HTTP_CODING_COMPRESSED)
		return exchange->response.head.coding == HTTP_CODING_OTHER;
	return !span_equals(name, "gz") && !span_equals(name, "tgz") && !span_equals(name, "zst") &&
	       !span_equals(name, "xz");
}

/* The whole file, or the first bytes that were asked for. */
static int accept_start(const struct exchange *exchange)
{
	const struct http_head *head = &exchange->response.head;
	struct attempt *attempt = exchange->attempt;
	bool is_part = head->status == 206;

	attempt->sink.rewind(&attempt->sink);
	if (!is_part && head->has_range &&
	    (head->range_first || head->range_last + 1 < head->range_total))
		return error_set(-EAGAIN, "The server sent a part of the file as if it were all.");
	if (http_needs_decoding(exchange)) {
		int rc =
			head->coding == HTTP_CODING_COMPRESSED
				? attempt_decompress(attempt)
				: error_set(-EPROTO,
					    "The server used a Content-Encoding that was not asked "
					    "for, and that ibboot cannot undo.");

		if (rc)
			return rc;
	}
	/* The answer to a form is made anew each time. */
	if (!http_method_sends(exchange->parameters))
		format(attempt->validator, sizeof(attempt->validator), "%s", validator_of(head));
	attempt->modified_at = head->modified_at;
	if (is_part)
		return attempt->sink.expect(&attempt->sink, head->range_total);
	return head->has_length ? attempt->sink.expect(&attempt->sink, head->length) : 0;
}

static int accept_rest(const struct exchange *exchange)
{
	const struct http_head *head = &exchange->response.head;
	struct attempt *attempt = exchange->attempt;
	const char *validator = attempt->validator[0] == '"' ? head->etag : head->last_modified;
	uint64_t total = head->range_total == LENGTH_UNKNOWN ? attempt->total : head->range_total;

	/* Some servers honour Range but not If-Range, so compare the validator here too. */
	if (head->status == 206 && head->has_range && head->range_first == attempt->received &&
	    total != LENGTH_UNKNOWN && total > attempt->received &&
	    (attempt->total == LENGTH_UNKNOWN || attempt->total == total) &&
	    http_needs_decoding(exchange) == !!attempt->decompressor &&
	    (!validator[0] || !strcmp(validator, attempt->validator)))
		return attempt->sink.expect(&attempt->sink, total);
	attempt->sink.rewind(&attempt->sink);
	return error_set(-EAGAIN, "The file has changed, or the server cannot resume it.");
}

int http_refusal(struct attempt *attempt, const struct http_head *head)
{
	const char *meaning =
		head->status / 100 == 2 ? " That answer does not carry the file." : "";
	int rc = -EIO;

	switch (head->status) {
	case 404:
	case 410:
		rc = -ENOENT;
		meaning = " It has no such file.";
		break;
	case 401:
	case 403:
		rc = -EACCES;
		meaning = " Check the file's permissions and the server's access rules.";
		break;
	case 202: /* it is still making the file */
	case 408:
	case 429:
	case 502:
	case 503:
	case 504:
		rc = -EAGAIN;
		attempt->retry_after_s = MIN(head->retry_after_s, UINT32_MAX);
		break;
	default:
		break;
	}
	return error_set(rc, "The server answered %u%s%s.%s", head->status,
			 head->reason[0] ? " " : "", head->reason, meaning);
}

static bool is_resuming(const struct attempt *attempt)
{
	return attempt->validator[0] && attempt->received;
}

static bool is_usable_start(const struct exchange *exchange)
{
	const struct http_head *head = &exchange->response.head;

	return head->status == 206 && head->has_range && !head->range_first &&
	       head->range_total != LENGTH_UNKNOWN && !http_needs_decoding(exchange);
}

static int take_file(struct exchange *exchange)
{
	const struct http_head *head = &exchange->response.head;
	struct attempt *attempt = exchange->attempt;
	bool reports = http_method_sends(exchange->parameters);
	int rc;

	/* These succeed with no file to show for it. */
	if (exchange->response.to_head_request
		    ? head->status == 200
		    : reports &&
			      (head->status == 201 || head->status == 202 || head->status == 204)) {
		attempt->sink.rewind(&attempt->sink);
		return 0;
	}
	if (is_resuming(attempt) && (head->status == 206 || head->status == 416))
		rc = accept_rest(exchange);
	else if (head->status == 200 || (attempt->until && is_usable_start(exchange)))
		rc = accept_start(exchange);
	else if (attempt->until && (head->status == 206 || head->status == 416))
		rc = -ERANGE;
	else
		rc = http_refusal(attempt, head);
	if (rc)
		return rc;

	rc = http_read_body(exchange);
	if (attempt->total == LENGTH_UNKNOWN) {
		attempt->ended_by_close = head->ends_at_close && (attempt->received || !reports);
		return rc;
	}
	if (attempt->received > attempt->total)
		return error_set(-EPROTO, "The server sent more than the length that it gave.");

	uint64_t wanted = attempt->until && head->status == 206
				  ? MIN(attempt->until, attempt->total)
				  : attempt->total;

	if (rc == -EPIPE || (!rc && attempt->received < wanted))
		return error_set(-EPIPE, "The file ended short, after %lu of %lu bytes.",
				 attempt->received, attempt->total);
	return rc;
}

static bool is_redirect(const struct http_head *head)
{
	return (head->status >= 300 && head->status <= 303) || head->status == 307 ||
	       head->status == 308;
}

static int follow(const struct exchange *exchange, char **next)
{
	const struct http_head *head = &exchange->response.head;
	const struct url_scheme *scheme;
	struct url url;

	if (!head->location[0])
		return error_set(-EPROTO, "The server answered %u, but gave no usable Location.",
				 head->status);
	*next = url_resolve(&exchange->url, head->location);
	if (!*next)
		return -ENOMEM;

	int rc = url_parse(*next, &url);

	if (rc)
		return rc;
	if (!span_equals_nocase(url.scheme, "http") && !http_is_secure(&url))
		return error_set(-EOPNOTSUPP, "Only redirects to http and https are followed.");
	if (http_is_secure(&exchange->url) && !http_is_secure(&url))
		return error_set(-EPERM, "Refused a redirect from HTTPS down to plain HTTP.");
	/* RFC 9110 section 15.4. The headers may hold a token that is meant for this server alone.
	 */
	if (head->status <= 303 && !exchange->response.to_head_request)
		exchange->parameters->method = exchange->parameters->form = NULL;
	if (strcmp(url.host, exchange->url.host) != 0 || url.port != exchange->url.port)
		exchange->parameters->headers = NULL;
	return scheme_find(url.scheme, &scheme);
}

/* Sets *next, even on failure, if the server redirects. */
static int get(struct exchange *exchange, const char *range, int (*take)(struct exchange *exchange),
	       char **next)
{
	int rc = url_parse(exchange->attempt->fetch->final_url, &exchange->url);

	if (rc)
		return rc;

	char *request = http_request_text(&exchange->url, exchange->parameters, range);

	exchange->response.to_head_request = !strcmp(http_method(exchange->parameters), "HEAD");
	rc = request ? ask(exchange, request) : -ENOMEM;
	mem_free(request);
	if (rc)
		return rc;
	rc = is_redirect(&exchange->response.head) ? follow(exchange, next) : take(exchange);
	hang_up(exchange);
	return rc;
}

int http_exchange(struct attempt *attempt, const char *range,
		  int (*take)(struct exchange *exchange))
{
	char **location = &attempt->fetch->final_url;
	struct fetch_parameters parameters = attempt->fetch->parameters;

	for (unsigned int redirects = 0; redirects <= HTTP_MOST_REDIRECTS; redirects++) {
		struct exchange *exchange = mem_alloc(sizeof(*exchange));
		char *next = NULL;

		if (!exchange)
			return -ENOMEM;
		exchange->attempt = attempt;
		exchange->parameters = &parameters;

		int rc = get(exchange, range, take, &next);
		bool moved = next;

		mem_free(exchange);
		if (moved) {
			mem_free(*location);
			*location = next;
		}
		if (rc && (moved || redirects)) {
			char *shown = url_without_password(*location);
			char *query = shown ? strchr(shown, '?') : NULL;

			if (query) /* where a signed URL has its secret */
				*query = '\0';
			error_store_prefix(rc, "redirected to %s", shown ? shown : "");
			mem_free(shown);
		}
		if (rc || !moved)
			return rc;
	}
	return error_set(-ELOOP, "Too many redirects: after %d, the server is probably in a loop.",
			 HTTP_MOST_REDIRECTS);
}

int http_download(struct attempt *attempt, const struct url *url)
{
	char range[VALIDATOR_BYTES + 64] = "";

	(void)url; /* each redirect brings another, so all are parsed alike */
	if (attempt->until) {
		attempt->sink.rewind(&attempt->sink);
		format(range, sizeof(range), "Range: bytes=0-%lu\r\n", attempt->until - 1);

		int rc = http_exchange(attempt, range, take_file);

		/* An empty file has no first bytes, and those of a coded one are of no use. */
		if (rc != -ERANGE)
			return rc;
		attempt->until = 0;
		range[0] = '\0';
		mem_free(attempt->fetch->final_url);
		attempt->fetch->final_url = mem_strdup(attempt->fetch->url);
		if (!attempt->fetch->final_url)
			return -ENOMEM;
	}
	if (is_resuming(attempt))
		format(range, sizeof(range), "Range: bytes=%lu-\r\nIf-Range: %s\r\n",
		       attempt->received, attempt->validator);
	return http_exchange(attempt, range, take_file);
}

static const struct url_scheme http_scheme = { "http", http_download, http_hang_up };
TABLE_ENTRY(url_schemes, http_scheme);
