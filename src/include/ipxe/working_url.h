/* What relative URLs start from: the running script's URL, or else TFTP on next-server. */
#pragma once

int working_url_resolve(const char *reference, char **absolute); /* the caller frees *absolute */
