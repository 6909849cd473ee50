#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/url.h>

/* Takes up to, and not including, the first of `stops`. */
static struct span take_before(struct span *text, const char *stops)
{
	struct span piece = *text;
	size_t len = 0;

	while (len < text->len && !strchr(stops, text->data[len]))
		len++;
	span_take(text, len, &piece);
	return piece;
}

static bool take_scheme(struct span *text, struct span *scheme)
{
	*scheme = take_before(text, ":/?#");
	return scheme->len && is_alpha(scheme->data[0]) && span_take_prefix(text, "://");
}

bool url_is_absolute(const char *text)
{
	struct span rest = span_of_string(text), scheme;

	return take_scheme(&rest, &scheme);
}

/* The last "@" counts, because people leave the one in a password unescaped. */
static struct span take_credentials(struct span *authority)
{
	struct span credentials = span_of(authority->data, 0);

	while (span_take_until(authority, '@', NULL))
		credentials.len = authority->data - credentials.data - 1;
	return credentials;
}

static int parse_authority(struct span authority, struct url *url)
{
	if (span_take_prefix(&authority, "["))
		return error_set(-EINVAL, "IPv6 addresses are not supported.");

	struct span host = span_take_field(&authority, ':');
	uint64_t port = 0;

	if (!host.len)
		return error_set(-EINVAL, "The URL names no server. Is a setting in it empty?");
	if (host.len >= sizeof(url->host))
		return error_set(-EINVAL, "The server's name is too long.");
	for (size_t i = 0; i < host.len; i++) {
		uint8_t c = host.data[i];

		if (!is_alpha(c) && !is_digit(c) && !strchr(".-_", c))
			return error_set(-EINVAL, "The server's name holds the byte %#04x.", c);
		url->host[i] = c;
	}
	if (authority.len && (!span_take_number(&authority, 10, &port) || authority.len || !port ||
			      port > UINT16_MAX))
		return error_set(-EINVAL, "The port must be a number from 1 to 65535.");
	url->port = port;
	return 0;
}

/*
 * A password with an unescaped "/", "?" or "#" ends the authority too soon. `rest` is what follows
 * the authority. Returns the "@" that would then end the credentials, or NULL if any "@" is
 * likelier to be part of a file's name or of a parameter.
 */
static const uint8_t *late_end_of_credentials(struct span rest, bool authority_is_valid)
{
	const uint8_t *at = NULL, *before_slash = NULL;
	bool in_query = false;

	for (size_t i = 0; i < rest.len; i++) {
		uint8_t c = rest.data[i];

		in_query |= c == '?';
		if (authority_is_valid && in_query && c == '=')
			break;
		if (c == '@')
			at = rest.data + i;
		if (c == '/')
			before_slash = at;
	}
	return authority_is_valid ? before_slash : at;
}

int url_parse(const char *text, struct url *url)
{
	struct span rest = span_of_string(text);

	*url = (struct url){ 0 };
	if (rest.len > URL_MAX_BYTES)
		return error_set(-E2BIG, "The URL is longer than %d bytes.", URL_MAX_BYTES);
	if (!take_scheme(&rest, &url->scheme))
		return error_set(-EINVAL, "The URL does not start with a scheme such as http://.");
	url->authority = take_before(&rest, "/?#");
	url->credentials = take_credentials(&url->authority);

	struct span after_authority = rest;

	url->target = url->path = take_before(&rest, "?#");
	/* In a query, "#" is far likelier to be part of an asset tag than to start a fragment. */
	if (rest.len && rest.data[0] == '?')
		url->target.len += rest.len;

	int rc = parse_authority(url->authority, url);

	/* Going on would print a piece of the password as the server's name. */
	if ((rc || url->credentials.len) && late_end_of_credentials(after_authority, !rc))
		return error_set(-EINVAL,
				 "Cannot tell where the password ends. In a password, write / "
				 "as %%2F, ? as %%3F and # as %%23. In a path, write @ as %%40.");
	return rc;
}

/* RFC 3986 section 5.2.4, in place. The path starts with a slash. */
static void remove_dot_segments(char *path)
{
	struct span rest = span_of_string(path), segments = take_before(&rest, "?#");
	size_t len = 0;

	while (span_take_prefix(&segments, "/")) {
		struct span segment = take_before(&segments, "/");
		bool up = span_equals(segment, "..");

		while (up && len && path[--len] != '/')
			;
		if (up || span_equals(segment, ".")) {
			if (segments.len)
				continue;
			segment.len = 0;
		}
		path[len++] = '/';
		memmove(path + len, segment.data, segment.len);
		len += segment.len;
	}
	memmove(path + len, rest.data, rest.len + 1);
}

char *url_resolve(const struct url *base, const char *reference)
{
	const char *start = (const char *)base->scheme.data;
	int origin_len = (const char *)base->path.data - start;
	struct span kept = base->path;

	if (url_is_absolute(reference))
		return mem_strdup(reference);
	if (!strncmp(reference, "//", 2))
		return mem_format("%.*s:%s", (int)base->scheme.len, start, reference);

	if (reference[0] == '/') {
		kept.len = 0;
		reference++;
	} else if (!reference[0] || reference[0] == '#') {
		kept = base->target;
		reference = "";
	} else if (reference[0] != '?') {
		while (kept.len && kept.data[kept.len - 1] != '/')
			kept.len--;
	}
	span_take_prefix(&kept, "/");

	char *url =
		mem_format("%.*s/%.*s%s", origin_len, start, (int)kept.len, kept.data, reference);

	if (url)
		remove_dot_segments(url + origin_len);
	return url;
}

static int escaped_byte(struct span text, size_t at)
{
	if (text.data[at] != '%' || text.len - at < 3)
		return -1;

	int high = hex_digit_value(text.data[at + 1]), low = hex_digit_value(text.data[at + 2]);

	return high < 0 || low < 0 ? -1 : high << 4 | low;
}

static char *escape(struct span text, const char *special)
{
	char *result = mem_alloc(3 * text.len + 1), *to = result;

	for (size_t i = 0; result && i < text.len; i++) {
		uint8_t c = text.data[i];

		if (c <= ' ' || c >= 0x7f || strchr(special, c) ||
		    (c == '%' && escaped_byte(text, i) < 0))
			to += format(to, 4, "%%%02X", c);
		else
			*to++ = c;
	}
	return result;
}

char *url_escape(struct span target)
{
	return escape(target, "\"#<>\\^`{|}");
}

char *url_escape_field(const char *text)
{
	return escape(span_of_string(text), "!\"#$%&'()+,/:;<=>?@[\\]^`{|}");
}

char *url_of_tftp_path(ipv4_t server, const char *path)
{
	char *escaped = escape(span_of_string(path), "%?#");
	char *url = escaped ? mem_format("tftp://%s/%s", ipv4_text(server).text, escaped) : NULL;

	mem_free(escaped);
	return url;
}

char *url_unescape(struct span text)
{
	char *result = mem_alloc(text.len + 1), *to = result;

	for (size_t i = 0; result && i < text.len; i++) {
		int byte = escaped_byte(text, i);

		/* An escaped NUL stays escaped, or it would cut the string short. */
		*to++ = byte > 0 ? byte : text.data[i];
		i += byte > 0 ? 2 : 0;
	}
	return result;
}

static bool has_valid_port(struct span authority)
{
	uint64_t port;

	return !span_take_until(&authority, ':', NULL) ||
	       (span_take_number(&authority, 10, &port) && !authority.len && port <= UINT16_MAX);
}

char *url_without_password(const char *text)
{
	struct span rest = span_of_string(text), scheme = take_before(&rest, ":/?#@");

	/* A mistyped URL is printed too, as is one without a scheme. */
	if (!span_take_prefix(&rest, ":/") && (scheme.len || !span_take_prefix(&rest, "//")))
		rest = span_of_string(text);
	while (rest.data != (const uint8_t *)text && span_take_prefix(&rest, "/"))
		;

	const char *start = (const char *)rest.data;
	struct span authority = take_before(&rest, "/?#"),
		    credentials = take_credentials(&authority);
	const char *end = (const char *)late_end_of_credentials(rest, has_valid_port(authority));
	const char *colon = memchr(start, ':', (const char *)rest.data - start);

	if (!colon || !end)
		end = credentials.len ? start + credentials.len : NULL;
	if (!end || (start == text && !colon))
		return mem_strdup(text);
	/* A name without a password is a token. */
	return mem_format("%.*s***%s", (int)((colon && colon < end ? colon + 1 : start) - text),
			  text, end);
}

bool url_is_mistyped(const char *text)
{
	char *shown = url_without_password(text);
	bool has_password = shown && strcmp(shown, text) != 0;

	mem_free(shown);
	return has_password && !strstr(text, "//");
}
