/* Looks up host names: the search list, the servers, and the retries. */
#include <ipxe/net_settings.h>
#include <ipxe/random.h>
#include <ipxe/dns.h>
#include <ipxe/string.h>
#include <ipxe/udp.h>

#include "message.h"

#define DNS_PORT 53
#define MAX_SERVERS 4
#define MAX_ALIASES 8
#define SEARCH_LIST_BYTES 512
#define QUEUE_BYTES (8 * KIB)
#define FIRST_RETRY_MS 500
#define GIVE_UP_MS 15000

SETTING(dns_setting, "dns", SETTING_IPV4, "DNS server", .option = 6);
SETTING(domain_setting, "domain", SETTING_STRING, "DNS domain", .option = 15);
SETTING(dnssl_setting, "dnssl", SETTING_HEX, "DNS search list", .option = 119);

struct lookup {
	struct udp_socket socket;
	deadline_t deadline;
	ipv4_t servers[MAX_SERVERS];
	unsigned int server_count;
	unsigned int current; /* the server that was asked last */
	bool refused;	      /* a server could not or would not tell */
	ipv4_t address;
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
		if (rc)
			return rc == -ETIMEDOUT ? DNS_NOT_AN_ANSWER : DNS_SERVER_FAILED;
		for (*server = 0; *server < lookup->server_count; ++*server) {
			if (reply.from == lookup->servers[*server] && reply.from_port == DNS_PORT) {
				outcome = dns_parse_reply(reply.bytes, id, lookup->name,
							  &lookup->address);
				break;
			}
		}
	}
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
	for (unsigned int i = 0; outcome == DNS_ALIAS && i < MAX_ALIASES; i++)
		outcome = query(lookup);
	lookup->refused |= outcome == DNS_SERVER_FAILED;
	if (outcome < 0)
		return outcome;
	return outcome == DNS_ADDRESS ? 0 : -ENOENT;
}

static int try_suffixes(struct lookup *lookup, struct span name)
{
	uint8_t copy[SEARCH_LIST_BYTES];
	char suffix[DNS_NAME_BYTES];
	struct setting_value value;
	struct span list = {}, rest;
	int rc = -ENOENT;
	size_t len;

	if (setting_fetch(NULL, &dnssl_setting, &value)) {
		list = span_of(copy, MIN(value.bytes.len, sizeof(copy)));
		span_take_bytes(&value.bytes, copy, list.len);
	}
	for (rest = list; rc == -ENOENT && dns_take_name(list, &rest, suffix);)
		rc = try_name(lookup, name, suffix);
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

int dns_resolve(const char *name, ipv4_t *address, deadline_t deadline)
{
	struct lookup lookup = { .socket.queue_bytes = QUEUE_BYTES,
				 .deadline = MIN(deadline, deadline_in_ms(GIVE_UP_MS)) };
	struct span text = span_of_string(name);
	struct setting_value value;
	int rc;

	if (ipv4_parse(text, address))
		return 0;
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
	if (!rc)
		*address = lookup.address;
	else if (rc == -ENOENT)
		error_store(rc, "Cannot look up %s: DNS server %s %s.", name,
			    ipv4_text(lookup.servers[lookup.current]).text,
			    lookup.refused ? "refused the query or failed" : "knows no such host");
	else if (rc != -ECANCELED)
		error_store_prefix(rc, "Cannot look up %s", name);
	return rc;
}
