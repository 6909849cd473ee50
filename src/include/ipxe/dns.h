/* Host names. */
#pragma once

#include <ipxe/ipv4.h>

/*
 * Takes a dotted address as it is. Otherwise asks the servers of the `dns` setting, trying the
 * search list or domain too. Gives up by itself after about 15 s. -ENOENT: there is no such name.
 */
int dns_resolve(const char *name, ipv4_t *address, deadline_t deadline);
