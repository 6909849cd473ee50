/* https:// URLs. HTTP finds the cipher through stream_ciphers. */
#include "../http/client.h"

static const struct url_scheme https_scheme = { .name = "https", .download = http_download };
TABLE_ENTRY(url_schemes, https_scheme);
