/* Range requests (RFC 9110 section 14). */
#include <ipxe/http_range.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "../exchange.h"

#define PACE_BYTES (64 * KIB)

struct range_attempt {
	struct attempt attempt;
	struct http_range *range;
	uint8_t excess; /* room for a body that only the closing of the connection ends */
};

static struct http_range *range_of(struct sink *sink)
{
	return container_of(sink, struct range_attempt, attempt.sink)->range;
}

static int reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct http_range *range = range_of(sink);
	uint64_t left = range->len - range->received;

	*len = left ?: 1;
	if (!left) {
		*room = &container_of(sink, struct range_attempt, attempt.sink)->excess;
		return 0;
	}
	if (!range->sink) {
		*room = (uint8_t *)range->buffer + range->received;
		return 0;
	}

	int rc = range->sink->reserve(range->sink, room, len);

	*len = MIN(*len, left);
	return rc;
}

static int commit(struct sink *sink, size_t len)
{
	struct attempt *attempt = container_of(sink, struct attempt, sink);
	struct http_range *range = range_of(sink);

	if (range->received == range->len)
		return error_set(-EPROTO, "The server sent more than the range that it named.");

	int rc = range->sink ? range->sink->commit(range->sink, len) : 0;

	if (rc)
		return rc;
	range->received += len;
	if (range->received >= attempt->pace_goal) {
		attempt->pace_goal = range->received + PACE_BYTES;
		attempt->pace_deadline = deadline_in_ms(range->stall_ms);
	} else if (deadline_passed(attempt->pace_deadline) && range->received < range->len) {
		return error_set(-ETIMEDOUT, "The server is too slow.");
	}
	return 0;
}

static int changed(void)
{
	return error_set(-EILSEQ, "The file has changed on the server.");
}

/* Compared here, since some servers honour Range but not If-Range or If-Match. */
static int recognise(struct http_file *file, const struct http_head *head, uint64_t size)
{
	if (!file->size) {
		file->size = size;
		file->modified_at = head->modified_at;
		format(file->etag, sizeof(file->etag), "%s", head->etag);
	}
	if (file->size != size || file->modified_at != head->modified_at ||
	    strcmp(file->etag, head->etag) != 0)
		return changed();
	return 0;
}

static int check_head(struct exchange *exchange, struct http_range *range)
{
	const struct http_head *head = &exchange->response.head;
	bool is_whole = head->status == 200 && !head->has_range;
	uint64_t size = is_whole ? head->length : head->range_total;

	if (head->status == 416)
		return range->offset < range->file->size
			       ? changed()
			       : error_set(-ERANGE, "The file has no byte %lu.", range->offset);
	if (head->status != 200 && head->status != 206)
		return http_refusal(exchange->attempt, head);
	/* All of a small file is a right answer too. */
	if (is_whole && (range->offset || !head->has_length || size > range->len))
		return error_set(-EOPNOTSUPP,
				 "The server ignores ranges: it offered the whole file.");
	if (http_needs_decoding(exchange))
		return error_set(-EOPNOTSUPP, "The server compresses the file, so ranges of it "
					      "are of no use.");
	if (!is_whole && (!head->has_range || size == LENGTH_UNKNOWN || size <= range->offset))
		return error_set(-EPROTO, "The server's answer has no usable Content-Range.");

	int rc = recognise(range->file, head, size);

	if (rc)
		return rc;
	range->len = MIN(range->len, size - range->offset);
	if (!is_whole && (head->range_first != range->offset ||
			  head->range_last != range->offset + range->len - 1))
		return error_set(-EPROTO, "The server sent another range than was asked for.");
	return 0;
}

static int take_range(struct exchange *exchange)
{
	struct http_range *range = range_of(&exchange->attempt->sink);
	int rc = check_head(exchange, range) ?: http_read_body(exchange);

	if (!rc && range->received < range->len)
		return error_set(-EPIPE, "The server sent less than the range that it named.");
	return rc;
}

int http_get_range(struct http_range *range)
{
	struct fetch fetch = { .url = range->url,
			       .parameters.headers = (char *)range->headers,
			       .stall_ms = range->stall_ms };
	struct range_attempt try = { .attempt = { .sink = { .reserve = reserve, .commit = commit },
						  .fetch = &fetch,
						  .stall_ms = range->stall_ms },
				     .range = range };
	const struct url_scheme *scheme;
	struct url url;
	char header[64];
	int rc = url_parse(range->url, &url) ?: scheme_find(url.scheme, &scheme);

	range->received = 0;
	if (rc)
		return rc;
	format(header, sizeof(header), "Range: bytes=%lu-%lu\r\n", range->offset,
	       range->offset + range->len - 1);
	fetch.final_url = mem_strdup(range->url);
	rc = fetch.final_url ? http_exchange(&try.attempt, header, take_range) : -ENOMEM;
	if (!rc && range->final_url)
		*range->final_url = fetch.final_url;
	else
		mem_free(fetch.final_url);
	return rc;
}
