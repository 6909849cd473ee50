/* A base URL, a NUL, and a reference. Whatever they are, the request keeps its shape. */
#include <stdlib.h>
#include <string.h>
#include <ipxe/memory.h>
#include "fetch/http/request.h"

static void check_request(const struct url *url)
{
	char *request = http_request_text(url, &(struct fetch_parameters){ 0 }, "");
	struct span rest = span_of_string(request), line = span_take_field(&rest, '\n');
	unsigned int lines = 0;

	if (!span_take_prefix(&line, "GET /") || !span_take_until(&line, ' ', NULL) ||
	    !span_equals(line, "HTTP/1.1\r"))
		abort();
	while (span_take_until(&rest, '\n', NULL))
		lines++;
	if (lines != (url->credentials.len ? 6 : 5))
		abort();
	mem_free(request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = span_of(data, size);
	char *text = mem_string_of(span_take_field(&input, '\0')),
	     *reference = mem_string_of(input);
	struct url base, url;

	mem_free(url_without_password(text));
	if (!url_parse(text, &base)) {
		char *resolved = url_resolve(&base, reference);

		if (!url_parse(resolved, &url)) {
			check_request(&url);
			mem_free(url_unescape(url.path));
		}
		mem_free(resolved);
	}
	mem_free(reference);
	mem_free(text);
	return 0;
}
