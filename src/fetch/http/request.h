#pragma once

#include <ipxe/fetch.h>
#include <ipxe/url.h>

static inline const char *http_method(const struct fetch_parameters *parameters)
{
	return parameters->method ?: parameters->form ? "POST" : "GET";
}

/* POST or PUT. */
static inline bool http_method_sends(const struct fetch_parameters *parameters)
{
	return http_method(parameters)[0] == 'P';
}

/* `range` holds the header lines that ask for a part of the file, or none. The caller frees it. */
char *http_request_text(const struct url *url, const struct fetch_parameters *parameters,
			const char *range);
