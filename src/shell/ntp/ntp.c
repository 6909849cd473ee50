/* Sets our clock, but not the machine's, by one exchange of SNTP (RFC 4330). */
#include <ipxe/dns.h>
#include <ipxe/endian.h>
#include <ipxe/random.h>
#include <ipxe/udp.h>
#include <ipxe/wall_clock.h>
#include "../shell.h"

#define NTP_PORT 123
#define QUEUE_BYTES (8 * KIB)
#define RETRY_MS 2000 /* servers limit a client that asks more often */
#define TRIES 5
#define SECONDS_BEFORE_1970 2208988800U

enum {
	MODE_MASK = 7,
	MODE_CLIENT = 3,
	MODE_SERVER = 4,
	VERSION_4 = 4 << 3,
	LEAP_UNKNOWN = 3 << 6,
	LAST_STRATUM = 15,
};

struct ntp_message {
	uint8_t flags, stratum, poll, precision;
	be32 root_delay, root_dispersion;
	uint8_t reference_id[4];
	struct {
		be32 seconds, fraction;
	} reference, originate, receive, transmit;
};

/* Computed, and not declared as the option, so that a script's own ${ntp} may be a host name. */
static bool compute_server(struct setting_value *value)
{
	static const struct setting servers = { .name = "42", .option = 42 };
	struct setting_value list;

	value->bytes = span_of(value->room, sizeof(ipv4_t));
	return setting_fetch(NULL, &servers, &list) &&
	       span_take_bytes(&list.bytes, value->room, sizeof(ipv4_t));
}

SETTING(ntp_setting, "ntp", SETTING_IPV4, "time server", .compute = compute_server);

static int take_time(const struct ntp_message *reply)
{
	if (!reply->stratum && !memcmp(reply->reference_id, "RATE", 4))
		return error_set(-EAGAIN, "The server limits how often it is asked.");
	if ((reply->flags & LEAP_UNKNOWN) == LEAP_UNKNOWN || reply->stratum > LAST_STRATUM)
		return error_set(-EAGAIN, "The server's own clock is not synchronised.");
	if (!reply->stratum || !reply->transmit.seconds)
		return error_set(-EACCES, "The server refuses to tell the time.");
	/* The count wraps in 2036. In 32 bits, the difference is right from 1970 to 2106. */
	wall_clock_set((uint32_t)(be32_to_cpu(reply->transmit.seconds) - SECONDS_BEFORE_1970));
	return 0;
}

static int ask(struct udp_socket *socket, ipv4_t server, const struct ntp_message *request)
{
	deadline_t until = deadline_in_ms(RETRY_MS);
	struct udp_datagram datagram;
	struct ntp_message reply;
	int rc = udp_send(socket, server, NTP_PORT, span_of(request, sizeof(*request)));

	while (!rc && !deadline_passed(until)) {
		rc = udp_receive(socket, &datagram, until);
		if (!rc && datagram.from == server && datagram.from_port == NTP_PORT &&
		    span_take_bytes(&datagram.bytes, &reply, sizeof(reply)) &&
		    (reply.flags & MODE_MASK) == MODE_SERVER &&
		    !memcmp(&reply.originate, &request->transmit, sizeof(reply.originate)))
			return take_time(&reply);
	}
	if (rc == -ECONNREFUSED)
		return error_set(rc, "No time server runs there.");
	if (!rc || rc == -ETIMEDOUT)
		return error_set(-ETIMEDOUT,
				 "The server does not answer. Does it allow this subnet?");
	return rc;
}

static int ntp(const struct call *call)
{
	/* The server echoes the time of sending, so a random one tells its answer from others. */
	struct ntp_message request = { .flags = VERSION_4 | MODE_CLIENT,
				       .transmit = { random_u32(), random_u32() } };
	struct udp_socket socket = { .queue_bytes = QUEUE_BYTES };
	ipv4_t server = 0;
	int rc = dns_resolve(call->operands[0], &server, DEADLINE_NEVER) ?: udp_open(&socket);

	if (rc)
		return rc;
	rc = -ETIMEDOUT;
	for (int tries = 0; rc == -ETIMEDOUT && tries < TRIES; tries++)
		rc = ask(&socket, server, &request);
	udp_close(&socket);
	return rc ? error_prefix(rc, "%s", call->operands[0]) : 0;
}
COMMAND(ntp, "ntp", "", "HOST", 1, 1, "Take the time from a server.");
