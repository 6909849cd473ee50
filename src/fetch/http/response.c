#include <ipxe/calendar.h>
#include <ipxe/error.h>
#include <ipxe/format.h>
#include <ipxe/string.h>
#include "response.h"

static int malformed(const char *part)
{
	return error_set(-EPROTO, "The server's answer has a malformed %s.", part);
}

/* These go back into requests and onto the console, so anything unprintable spoils the value. */
static void keep_text(char *to, size_t size, struct span value)
{
	bool fit = value.len < size;

	for (size_t i = 0; i < value.len; i++)
		fit &= value.data[i] >= ' ' && value.data[i] != 0x7f;
	format(to, size, "%.*s", fit ? (int)value.len : 0, value.data);
}

static bool take_decimal(struct span *text, uint64_t *value, const char *after)
{
	return span_take_number(text, 10, value) && *value < LENGTH_UNKNOWN &&
	       span_take_prefix(text, after);
}

static int parse_status(struct http_response *response, struct span line)
{
	struct http_head *head = &response->head;
	uint64_t minor, status;

	if (!line.len)
		return 0; /* left over from a sloppy earlier response */
	if (!span_take_prefix(&line, "HTTP/1.") || !take_decimal(&line, &minor, " "))
		return error_set(-EPROTO, "The server does not speak HTTP/1.1 on this port.");
	line = span_trim(line);
	if (!take_decimal(&line, &status, "") || status < 100 || status > 999)
		return malformed("status line");
	memset(head, 0, sizeof(*head));
	head->status = status;
	head->keep_alive = minor > 0;
	keep_text(head->reason, sizeof(head->reason), span_trim(line));
	response->state = HTTP_HEADERS;
	return 0;
}

/* "Sun, 06 Nov 1994 08:49:37 GMT", the only form that a sender may use. 0 for any other. */
static uint64_t parse_date(struct span text)
{
	static const char months[][5] = { "Jan ", "Feb ", "Mar ", "Apr ", "May ", "Jun ",
					  "Jul ", "Aug ", "Sep ", "Oct ", "Nov ", "Dec " };
	uint64_t day, year, hour, minute, second;
	unsigned int month = 0;

	if (!span_take_until(&text, ' ', NULL) || !take_decimal(&text, &day, " "))
		return 0;
	while (month < ARRAY_SIZE(months) && !span_take_prefix(&text, months[month]))
		month++;
	if (!take_decimal(&text, &year, " ") || !take_decimal(&text, &hour, ":") ||
	    !take_decimal(&text, &minute, ":") || !take_decimal(&text, &second, " GMT"))
		return 0;

	struct calendar_time time = { year, month + 1, day, hour, minute, second };

	return calendar_to_unix(&time, &second) ? second : 0;
}

/* RFC 9110 section 8.6 allows a repeated value. */
static int parse_length(struct http_head *head, struct span values)
{
	do {
		struct span value = span_trim(span_take_field(&values, ','));
		uint64_t length;

		if (!take_decimal(&value, &length, "") || value.len ||
		    (head->has_length && length != head->length))
			return malformed("Content-Length");
		head->length = length;
		head->has_length = true;
	} while (values.len);
	return 0;
}

static int parse_codings(struct http_head *head, struct span values)
{
	while (values.len) {
		struct span coding = span_trim(span_take_field(&values, ','));

		if (!coding.len || span_equals_nocase(coding, "identity"))
			continue;
		if (head->chunked || !span_equals_nocase(coding, "chunked"))
			return error_set(
				-EPROTO,
				"The server used a Transfer-Encoding that was not asked for.");
		head->chunked = true;
	}
	return 0;
}

static void parse_content_codings(struct http_head *head, struct span values)
{
	static const char known[][8] = { "gzip", "x-gzip", "deflate", "zstd", "xz" };

	while (values.len) {
		struct span coding = span_trim(span_take_field(&values, ','));
		bool is_first = head->coding == HTTP_CODING_NONE;

		if (!coding.len || span_equals_nocase(coding, "identity"))
			continue;
		head->coding = HTTP_CODING_OTHER;
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			if (is_first && span_equals_nocase(coding, known[i]))
				head->coding = HTTP_CODING_COMPRESSED;
	}
}

static void parse_range(struct http_head *head, struct span value)
{
	head->range_total = LENGTH_UNKNOWN;
	head->has_range = span_equals_nocase(span_take_field(&value, ' '), "bytes") &&
			  take_decimal(&value, &head->range_first, "-") &&
			  take_decimal(&value, &head->range_last, "/") &&
			  (span_equals(value, "*") || take_decimal(&value, &head->range_total, ""));
}

static int parse_header(struct http_head *head, struct span line)
{
	struct span name;

	if (!span_take_until(&line, ':', &name))
		return malformed("header");
	name = span_trim(name);

	struct span value = span_trim(line);

	if (span_equals_nocase(name, "Content-Length"))
		return parse_length(head, value);
	if (span_equals_nocase(name, "Transfer-Encoding"))
		return parse_codings(head, value);
	if (span_equals_nocase(name, "Connection")) {
		while (value.len)
			if (span_equals_nocase(span_trim(span_take_field(&value, ',')), "close"))
				head->keep_alive = false;
	} else if (span_equals_nocase(name, "Content-Encoding")) {
		parse_content_codings(head, value);
	} else if (span_equals_nocase(name, "Content-Range")) {
		parse_range(head, value);
	} else if (span_equals_nocase(name, "Location")) {
		keep_text(head->location, sizeof(head->location), span_take_field(&value, '#'));
	} else if (span_equals_nocase(name, "ETag")) {
		keep_text(head->etag, sizeof(head->etag), value);
	} else if (span_equals_nocase(name, "Last-Modified")) {
		keep_text(head->last_modified, sizeof(head->last_modified), value);
		head->modified_at = parse_date(value);
	} else if (span_equals_nocase(name, "Date")) {
		head->date = parse_date(value);
	} else if (span_equals_nocase(name, "Retry-After")) {
		if (!take_decimal(&value, &head->retry_after_s, ""))
			head->retry_at = parse_date(value);
	}
	return 0;
}

static void expect_body(struct http_response *response, uint64_t len, enum http_state if_empty)
{
	response->body_left = len;
	response->state = len ? HTTP_BODY : if_empty;
}

/* RFC 9112 section 6.3. */
static void end_head(struct http_response *response)
{
	struct http_head *head = &response->head;

	if (head->date && head->retry_at > head->date)
		head->retry_after_s = head->retry_at - head->date;
	if (head->status < 200) {
		response->state = HTTP_STATUS;
	} else if (response->to_head_request || head->status == 204 || head->status == 304) {
		response->state = HTTP_DONE;
	} else if (head->chunked) {
		head->keep_alive &= !head->has_length;
		head->has_length = false;
		response->state = HTTP_CHUNK_SIZE;
	} else {
		head->ends_at_close = !head->has_length;
		head->keep_alive &= head->has_length;
		expect_body(response, head->has_length ? head->length : LENGTH_UNKNOWN, HTTP_DONE);
	}
}

static int parse_chunk_size(struct http_response *response, struct span line)
{
	uint64_t size;

	line = span_trim(span_take_field(&line, ';'));
	if (!span_take_number(&line, 16, &size) || line.len || size == LENGTH_UNKNOWN)
		return malformed("chunk size");
	expect_body(response, size, HTTP_TRAILERS);
	return 0;
}

static int parse_line(struct http_response *response)
{
	struct span line = span_of(response->line, response->line_len);

	response->line_len = 0;
	response->line_complete = false;
	switch (response->state) {
	case HTTP_STATUS:
		return parse_status(response, line);
	case HTTP_HEADERS:
		if (line.len)
			return parse_header(&response->head, line);
		end_head(response);
		return 0;
	case HTTP_CHUNK_SIZE:
		return parse_chunk_size(response, line);
	case HTTP_CHUNK_END:
		response->state = HTTP_CHUNK_SIZE;
		return line.len ? malformed("chunk") : 0;
	default:
		if (!line.len)
			response->state = HTTP_DONE;
		return 0;
	}
}

static int take_byte(struct http_response *response, uint8_t byte)
{
	bool in_chunk_line =
		response->state == HTTP_CHUNK_SIZE || response->state == HTTP_CHUNK_END;

	if (!in_chunk_line && ++response->head_bytes > HTTP_HEAD_BYTES)
		return error_set(-E2BIG, "The server sent more than %lu KiB of headers.",
				 HTTP_HEAD_BYTES / KIB);
	if (response->line_complete) {
		int rc = byte == ' ' || byte == '\t' ? 0 : parse_line(response);

		if (rc)
			return rc;
		response->line_complete = false;
	}
	if (byte != '\n') {
		if (response->line_len == sizeof(response->line))
			return error_set(-E2BIG, "The server sent a header line of over %d bytes.",
					 HTTP_LINE_BYTES);
		response->line[response->line_len++] = byte == '\t' ? ' ' : byte;
		return 0;
	}
	if (response->line_len && response->line[response->line_len - 1] == '\r')
		response->line_len--;
	response->line_complete = response->state == HTTP_HEADERS && response->line_len;
	return response->line_complete ? 0 : parse_line(response);
}

int http_response_parse(struct http_response *response, struct span *input)
{
	bool in_head = response->state < HTTP_BODY;
	uint8_t byte;
	int rc = 0;

	while (!rc && response->state != HTTP_BODY && response->state != HTTP_DONE &&
	       in_head == (response->state < HTTP_BODY) && span_take_u8(input, &byte))
		rc = take_byte(response, byte);
	return rc;
}

void http_response_took_body(struct http_response *response, size_t len)
{
	if (!response->head.ends_at_close)
		expect_body(response, response->body_left - len,
			    response->head.chunked ? HTTP_CHUNK_END : HTTP_DONE);
}

int http_response_end(struct http_response *response)
{
	if (response->state < HTTP_BODY)
		return error_set(-EPIPE, "The server hung up before it had answered.");
	/* The last chunk has shown the body to be whole, whatever becomes of the trailers. */
	if (response->state < HTTP_TRAILERS && !response->head.ends_at_close)
		return error_set(-EPIPE, "The server hung up before the end of the file.");
	response->state = HTTP_DONE;
	response->head.keep_alive = false;
	return 0;
}
