#pragma once

#include "../attempt.h"

#define HTTP_MOST_REDIRECTS 20

int http_download(struct attempt *attempt, const struct url *url); /* as in struct url_scheme */
