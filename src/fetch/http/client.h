#pragma once

#include <ipxe/url.h>
#include "../attempt.h"

#define HTTP_MOST_REDIRECTS 20

bool http_handles(const struct url *url);
/* One try, resuming if it can. *location is the URL, which each redirect frees and replaces. */
int http_download(struct attempt *attempt, char **location);
