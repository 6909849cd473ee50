/* Host names. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/table.h>

#define HOST_MOST_ADDRESSES 32 /* more than fit in a DNS reply of 512 bytes */

struct host_addresses {
	ipv4_t at[HOST_MOST_ADDRESSES];
	unsigned int count; /* at least one, in the server's order */
};

/*
 * Takes a dotted address as it is. Otherwise asks the servers of the `dns` setting, trying the
 * search list or domain too. Gives up by itself after about 15 s. -ENOENT: there is no such name.
 * -EAGAIN or -ETIMEDOUT: the servers could not tell.
 */
int dns_resolve_all(const char *name, struct host_addresses *addresses, deadline_t deadline);
int dns_resolve(const char *name, ipv4_t *address, deadline_t deadline); /* the first of them */

/* A table, so that an image can leave DNS out. */
struct name_resolver {
	int (*resolve)(const char *name, struct host_addresses *addresses, deadline_t deadline);
};
TABLE_DECLARE(name_resolvers, const struct name_resolver);
