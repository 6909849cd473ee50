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
	url->target = url->path = take_before(&rest, "?#");
	/* In a query, "#" is far likelier to be part of an asset tag than to start a fragment. */
	if (rest.len && rest.data[0] == '?')
		url->target.len += rest.len;
	return parse_authority(url->authority, url);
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

char *url_without_password(const char *text)
{
	struct span rest = span_of_string(text), scheme;

	if (!take_scheme(&rest, &scheme))
		return mem_strdup(text);

	struct span authority = take_before(&rest, "/?#"), password = take_credentials(&authority);

	if (!span_take_until(&password, ':', NULL))
		return mem_strdup(text);
	return mem_format("%.*s***@%s", (int)((const char *)password.data - text), text,
			  authority.data);
}
