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

char *http_request_text(const struct url *url, uint64_t offset, const char *validator)
{
	char range[VALIDATOR_BYTES + 64] = "";
	char *target = url_escape(url->target), *text = NULL;
	char *authorization = authorization_header(url->credentials);

	if (offset)
		format(range, sizeof(range), "Range: bytes=%lu-\r\nIf-Range: %s\r\n", offset,
		       validator);
	if (target && authorization)
		text = mem_format("GET %s%s HTTP/1.1\r\n"
				  "Host: %.*s\r\n"
				  "User-Agent: " USER_AGENT "\r\n"
				  "Connection: keep-alive\r\n"
				  "Accept-Encoding: identity\r\n"
				  "%s%s\r\n",
				  url->path.len ? "" : "/", target, (int)url->authority.len,
				  url->authority.data, authorization, range);
	mem_free(authorization);
	mem_free(target);
	return text;
}
