#include <ipxe/dns.h>
#include "../shell.h"

#define PING_DEFAULT_COUNT 4
#define PING_DEFAULT_BYTES 64
#define PING_DEFAULT_MS 1000

static int ping_host(const struct call *call)
{
	uint32_t count = call_number(call, 'c', PING_DEFAULT_COUNT), sent = 0, answered = 0;
	uint32_t bytes = call_number(call, 's', 0) ?: PING_DEFAULT_BYTES;
	bool quiet = call_option(call, 'q');
	deadline_t next = 0;
	ipv4_t address;
	int rc = dns_resolve(call->operands[0], &address, DEADLINE_NEVER);

	if (rc)
		return rc;
	while ((!count || sent < count) && task_wait(NULL, next) != -ECANCELED) {
		uint64_t us;

		next = call_deadline(call, deadline_in_ms(PING_DEFAULT_MS));
		rc = ping(address, ++sent, bytes, next, &us);
		answered += !rc;
		if (!quiet && !rc)
			console_printf("%u bytes from %s: seq=%u time=%u.%03u ms\n", bytes,
				       ipv4_text(address).text, sent, (uint32_t)(us / 1000),
				       (uint32_t)(us % 1000));
		else if (!quiet && rc != -ECANCELED)
			console_printf("seq=%u: %s\n", sent, error_text(rc));
	}
	if (!quiet)
		console_printf("%u sent, %u answered\n", sent, answered);
	if (task_is_cancelled())
		return -ECANCELED;
	return answered ? 0 : error_set(rc, "%s did not answer.", ipv4_text(address).text);
}
COMMAND(ping_host, "ping", "count=N size=N timeout=MS quiet", "HOST", 1, 1,
	"Succeed if a host answers. A count of 0 goes on until Ctrl-C.");
