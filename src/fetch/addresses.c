/* Goes through the addresses of a server's name. */
#include <ipxe/console.h>
#include <ipxe/dns.h>
#include "attempt.h"

/*
 * The next higher address, and after the highest the lowest. The order of the reply would not do:
 * a server that rotates it could put the same bad address next each time.
 */
static ipv4_t address_after(const struct host_addresses *addresses, ipv4_t last)
{
	ipv4_t next = addresses->at[0];

	for (unsigned int i = 1; i < addresses->count; i++)
		if (addresses->at[i] - last - 1 < next - last - 1)
			next = addresses->at[i];
	return next;
}

/* Keeps to the server that has given part of the file, since only it may be able to resume. */
static ipv4_t first_address(const struct attempt *attempt, const struct host_addresses *addresses)
{
	for (unsigned int i = 0; i < addresses->count; i++)
		if (addresses->at[i] == attempt->address)
			return attempt->stuck ? address_after(addresses, attempt->address)
					      : attempt->address;
	return addresses->at[0];
}

int attempt_each_address(struct attempt *attempt, const char *host,
			 int (*reach)(void *context, ipv4_t address, uint32_t timeout_ms),
			 void *context)
{
	struct host_addresses addresses;
	int rc = dns_resolve_all(host, &addresses, deadline_in_ms(attempt->stall_ms));

	/* A name server that has just restarted may not know its names again yet. */
	if (rc == -ENOENT && attempt->most_received)
		return error_set(-EAGAIN, "%s", error_text(rc));
	if (rc)
		return rc;

	/* The caller's limit is for all of them together. */
	uint32_t timeout_ms =
		DIV_ROUND_UP(attempt->stall_ms, attempt->fetch->stall_ms ? addresses.count : 1);

	attempt->address = first_address(attempt, &addresses);
	for (unsigned int left = addresses.count;;) {
		rc = reach(context, attempt->address, timeout_ms);
		if (!--left || !(fetch_may_pass(rc) || rc == -ENETUNREACH) || !fetch_has_link())
			return rc;
		console_printf("%s Trying the next address of %s.\n", error_text(rc), host);
		attempt->address = address_after(&addresses, attempt->address);
	}
}
