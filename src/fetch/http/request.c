#include <ipxe/base64.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include <ipxe/version.h>
#include "../attempt.h"
#include "request.h"

/* Servers look for "iPXE/" to decide that they may send a script. */
#define USER_AGENT "iPXE/1.21.1 ibboot/" IBBOOT_VERSION

/* RFC 7617. Gives an empty string if there are no credentials. */
static char *authorization_header(struct span credentials)
{
	if (!credentials.len)
		return mem_strdup("");

	char *plain = url_unescape(credentials);
	char *pair = plain ? mem_format("%s%s", plain, strchr(plain, ':') ? "" : ":") : NULL;
	char *encoded = pair ? mem_alloc(base64_size(strlen(pair))) : NULL;
	char *header = NULL;

	if (encoded) {
		base64_encode(span_of_string(pair), encoded);
		header = mem_format("Authorization: Basic %s\r\n", encoded);
	}
	mem_free(encoded);
	mem_free(pair);
	mem_free(plain);
	return header;
}

static bool names_header(const char *headers, struct span name)
{
	for (struct span rest = span_of_string(headers); rest.len;) {
		struct span line = span_take_field(&rest, '\n'),
			    other = span_take_field(&line, ':');
		size_t same = 0;

		while (same < MIN(name.len, other.len) &&
		       to_lower(name.data[same]) == to_lower(other.data[same]))
			same++;
		if (same == name.len && same == other.len)
			return true;
	}
	return false;
}

/* A script's header takes the place of ours, since servers refuse two of Host or Authorization. */
static void drop_replaced(char *ours, const char *theirs)
{
	char *to = ours;

	for (struct span rest = span_of_string(ours), line; span_take_until(&rest, '\n', &line);) {
		struct span fields = line;

		if (names_header(theirs, span_take_field(&fields, ':')))
			continue;
		memmove(to, line.data, line.len + 1);
		to += line.len + 1;
	}
	*to = '\0';
}

static char *own_headers(const struct url *url, const struct fetch_parameters *parameters,
			 const char *range)
{
	char content[96] = "";
	char *authorization = authorization_header(url->credentials), *text = NULL;

	if (parameters->form || http_method_sends(parameters))
		format(content, sizeof(content),
		       "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %zu\r\n",
		       strlen(parameters->form ?: ""));
	if (authorization)
		text = mem_format("Host: %.*s\r\n"
				  "User-Agent: " USER_AGENT "\r\n"
				  "Connection: keep-alive\r\n"
				  "Accept-Encoding: identity\r\n"
				  "%s%s%s",
				  (int)url->authority.len, url->authority.data, authorization,
				  range, content);
	mem_free(authorization);
	return text;
}

char *http_request_text(const struct url *url, const struct fetch_parameters *parameters,
			const char *range)
{
	char *ours = own_headers(url, parameters, range);
	char *target = url_escape(url->target), *text = NULL;
	const char *theirs = parameters->headers ?: "";

	if (target && ours) {
		drop_replaced(ours, theirs);
		text = mem_format("%s %s%s HTTP/1.1\r\n%s%s\r\n%s", http_method(parameters),
				  url->path.len ? "" : "/", target, ours, theirs,
				  parameters->form ?: "");
	}
	mem_free(target);
	mem_free(ours);
	return text;
}
