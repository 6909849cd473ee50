/* Looks up host names: the search list, the servers, and the retries. */
#include <ipxe/dns.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/random.h>
#include <ipxe/string.h>
#include <ipxe/udp.h>

#include "message.h"

#define DNS_PORT 53
#define MAX_SERVERS 4
#define MAX_ALIASES 8
#define QUEUE_BYTES (8 * KIB)
#define FIRST_RETRY_MS 500
#define GIVE_UP_MS 15000

struct lookup {
	struct udp_socket socket;
	deadline_t deadline;
	ipv4_t servers[MAX_SERVERS];
	unsigned int server_count;
	unsigned int current; /* the server that was asked last */
	const char *failure;  /* NULL, or how the last server that could not tell has failed */
	bool doubtful;	      /* for some suffix, none could tell */
	struct host_addresses *addresses;
	char name[DNS_NAME_BYTES];
};

/* Returns an outcome, DNS_NOT_AN_ANSWER if none comes in time, or -ECANCELED. */
static int await_reply(struct lookup *lookup, uint16_t id, deadline_t until, unsigned int *server)
{
	enum dns_outcome outcome = DNS_NOT_AN_ANSWER;

	while (outcome == DNS_NOT_AN_ANSWER && !deadline_passed(until)) {
		struct udp_datagram reply;
		int rc = udp_receive(&lookup->socket, &reply, until);

		*server = lookup->current;
		if (rc == -ECANCELED)
			return rc;
		if (rc == -ETIMEDOUT)
			return DNS_NOT_AN_ANSWER;
		if (rc) {
			lookup->failure = rc == -ECONNREFUSED ? "is not running" : "is unreachable";
			return DNS_SERVER_FAILED;
		}
		for (*server = 0; *server < lookup->server_count; ++*server) {
			if (reply.from == lookup->servers[*server] && reply.from_port == DNS_PORT) {
				outcome = dns_parse_reply(reply.bytes, id, lookup->name,
							  lookup->addresses);
				break;
			}
		}
	}
	if (outcome == DNS_SERVER_FAILED)
		lookup->failure = "refused the query or failed";
	return outcome;
}

/* Asks the servers in turn about lookup->name. Returns an outcome or an error. */
static int query(struct lookup *lookup)
{
	unsigned int all = (1 << lookup->server_count) - 1, failed = 0, unroutable = 0;
	uint8_t buffer[DNS_QUERY_BYTES];
	uint16_t id = random_u32();
	struct span message = dns_build_query(id, lookup->name, buffer);

	if (!message.len)
		return DNS_NO_SUCH_NAME;
	for (unsigned int tries = 0; !deadline_passed(lookup->deadline); tries++) {
		uint32_t wait_ms = FIRST_RETRY_MS << MIN(tries / lookup->server_count, 2);
		int outcome = DNS_SERVER_FAILED;
		unsigned int server;

		while (failed & 1 << lookup->current)
			lookup->current = (lookup->current + 1) % lookup->server_count;
		server = lookup->current;
		if (udp_send(&lookup->socket, lookup->servers[server], DNS_PORT, message) ==
		    -ENETUNREACH)
			unroutable |= 1 << server;
		else
			outcome = await_reply(
				lookup, id,
				MIN(lookup->deadline, deadline_in_ms(random_jitter(wait_ms))),
				&server);

		if (outcome == DNS_SERVER_FAILED)
			failed |= 1 << server;
		else if (outcome == DNS_NOT_AN_ANSWER)
			lookup->current = (lookup->current + 1) % lookup->server_count;
		else
			return outcome;
		if (failed == all)
			return unroutable == all ? -ENETUNREACH : DNS_SERVER_FAILED;
	}
	return error_set(-ETIMEDOUT, "DNS server %s does not answer.",
			 ipv4_text(lookup->servers[0]).text);
}

/* -ENOENT, with no sentence, if another suffix is worth a try. */
static int try_name(struct lookup *lookup, struct span name, const char *suffix)
{
	int outcome = DNS_ALIAS;

	if (format(lookup->name, sizeof(lookup->name), "%.*s%s%s", (int)name.len, name.data,
		   *suffix ? "." : "", suffix) >= sizeof(lookup->name))
		return -ENOENT;
	for (unsigned int i = 0; outcome == DNS_ALIAS && i <= MAX_ALIASES; i++)
		outcome = query(lookup);
	lookup->doubtful |= outcome == DNS_SERVER_FAILED;
	if (outcome == DNS_ALIAS)
		return error_set(-ELOOP, "Its aliases (CNAME) form a loop, or a chain of over %d.",
				 MAX_ALIASES);
	if (outcome < 0)
		return outcome;
	return outcome == DNS_ADDRESS ? 0 : -ENOENT;
}

static int try_suffixes(struct lookup *lookup, struct span name)
{
	char *copy = NULL; /* the lease may be renewed while we wait */
	char suffix[DNS_NAME_BYTES];
	struct setting_value value;
	struct span list = {}, rest;
	int rc = -ENOENT;
	size_t len;

	if (setting_fetch(NULL, &dnssl_setting, &value)) {
		copy = mem_string_of(value.bytes);
		if (!copy)
			return -ENOMEM;
		list = span_of(copy, value.bytes.len);
	}
	for (rest = list; rc == -ENOENT && dns_take_name(list, &rest, suffix);)
		rc = try_name(lookup, name, suffix);
	mem_free(copy);
	if (list.len || !setting_text(NULL, &domain_setting, suffix, sizeof(suffix), NULL))
		return rc;
	len = strlen(suffix);
	if (len && suffix[len - 1] == '.')
		suffix[len - 1] = '\0';
	return try_name(lookup, name, suffix);
}

/* The order of resolv.conf(5) with its default of one dot. */
static int search(struct lookup *lookup, struct span name)
{
	bool has_dot = memchr(name.data, '.', name.len);
	int rc = -ENOENT;

	if (name.data[name.len - 1] == '.')
		return try_name(lookup, span_of(name.data, name.len - 1), "");
	if (has_dot)
		rc = try_name(lookup, name, "");
	if (rc == -ENOENT)
		rc = try_suffixes(lookup, name);
	if (rc == -ENOENT && !has_dot)
		rc = try_name(lookup, name, "");
	return rc;
}

static bool is_host_name(struct span name)
{
	uint8_t buffer[DNS_QUERY_BYTES];
	char text[DNS_NAME_BYTES];
	size_t digits_and_dots = 0;

	for (size_t i = 0; i < name.len; i++)
		digits_and_dots += is_digit(name.data[i]) || name.data[i] == '.';
	if (digits_and_dots == name.len)
		return false;
	name.len -= name.data[name.len - 1] == '.';
	return format(text, sizeof(text), "%.*s", (int)name.len, name.data) < sizeof(text) &&
	       dns_build_query(0, text, buffer).len;
}

static int resolve(const char *name, struct host_addresses *addresses, deadline_t deadline)
{
	struct lookup lookup = { .socket.queue_bytes = QUEUE_BYTES,
				 .deadline = MIN(deadline, deadline_in_ms(GIVE_UP_MS)),
				 .addresses = addresses };
	struct span text = span_of_string(name);
	struct setting_value value;
	int rc;

	if (!is_host_name(text))
		return error_set(-EINVAL, "\"%s\" is neither a host name nor an IPv4 address.",
				 name);
	if (!setting_fetch(NULL, &dns_setting, &value))
		value.bytes.len = 0;
	while (lookup.server_count < MAX_SERVERS &&
	       span_take_be32(&value.bytes, &lookup.servers[lookup.server_count]))
		lookup.server_count++;
	if (!lookup.server_count)
		return error_set(
			-ENOENT,
			"Cannot look up %s: no DNS server is known. Send DHCP option 6, or "
			"use \"set dns\".",
			name);

	rc = udp_open(&lookup.socket);
	if (rc)
		return rc;
	rc = search(&lookup, text);
	udp_close(&lookup.socket);
	if (rc == -ENOENT)
		rc = error_set(lookup.doubtful ? -EAGAIN : rc, "DNS server %s %s.",
			       ipv4_text(lookup.servers[lookup.current]).text,
			       lookup.doubtful ? lookup.failure : "knows no such host");
	return rc && rc != -ECANCELED ? error_prefix(rc, "Cannot look up %s", name) : rc;
}

static const struct name_resolver dns_resolver = { resolve };
TABLE_ENTRY(name_resolvers, dns_resolver);
