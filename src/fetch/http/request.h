#pragma once

#include <ipxe/url.h>

/* A GET, of the bytes from `offset` on if the file still matches `validator`. The caller frees it.
 */
char *http_request_text(const struct url *url, uint64_t offset, const char *validator);
