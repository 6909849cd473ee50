#include <ipxe/dns.h>
#include "../shell.h"

static int nslookup(const struct call *call)
{
	ipv4_t address = 0;

	return dns_resolve(call->operands[1], &address, DEADLINE_NEVER)
		       ?: settings_set(call->operands[0], ipv4_text(address).text);
}
COMMAND(nslookup, "nslookup", "", "SETTING HOST", 2, 2, "Store the address of a host.");
