/*
 * What a switch says before it forwards for us: spanning tree (802.1D-2004 clause 9) and LACP
 * (802.1AX clause 6). While it says that it does not, the link counts as down. That word can be
 * wrong for our VLAN, so each hold is short, they end for good a while after the carrier came, and
 * one frame that gets through outweighs them all.
 */
#include <ipxe/string.h>

#include "interface.h"

#define HOLDS_END_MS 45000 /* two forward delays of 15 s, with time to spare */
#define LACP_HOLD_MS 4000  /* a switch sends at once when its state changes */
#define LONGEST_HELLO_S 10

static const uint8_t llc_spanning_tree[] = { 0x42, 0x42, 0x03 };

/* Times are in 256ths of a second, so their first byte is the seconds. */
struct bpdu {
	uint8_t protocol[2], version, type, flags;
	uint8_t root[8], cost[4], bridge[8], port[2];
	uint8_t age[2], most_age[2], hello[2], forward_delay[2];
};

enum {
	BPDU_CLASSIC = 0x00,
	BPDU_RAPID = 0x02, /* MSTP's too */
	BPDU_FORWARDING = 0x20,
};

static const uint8_t slow_protocols_address[MAC_BYTES] = { 0x01, 0x80, 0xc2, 0, 0, 0x02 };

enum {
	SUBTYPE_LACP = 1,
	SUBTYPE_MARKER = 2,
	SLOW_VERSION = 1,
	TLV_ACTOR = 1,
	TLV_PARTNER = 2,
	TLV_COLLECTOR = 3,
	TLV_MARKER_QUESTION = 1,
	TLV_MARKER_ANSWER = 2,
	COLLECTOR_BYTES = 16,
	LEAST_PRIORITY = 0xff,
};

enum {
	LACP_SHORT_TIMEOUT = 0x02,
	LACP_AGGREGATES = 0x04,
	LACP_CARRIES_TRAFFIC = 0x38, /* in sync, collecting and distributing */
};

struct lacp_party {
	uint8_t type, len;
	uint8_t system_priority[2], system[MAC_BYTES], key[2], port_priority[2], port[2];
	uint8_t state, reserved[3];
};

/* Both kinds have this length. */
struct slow_pdu {
	uint8_t subtype, version;
	union {
		struct {
			struct lacp_party actor, partner;
			uint8_t collector_type, collector_len;
		};
		struct {
			uint8_t marker_type;
			uint8_t rest[107];
		};
	};
};

unsigned int switch_port_hold(const struct wire *wire)
{
	const struct switch_port *far_end = &wire->far_end;

	if (far_end->lacp_hold_ends)
		return HELD_BY_LACP;
	return far_end->stp_hold_ends ? HELD_BY_SPANNING_TREE : 0;
}

static void review_holds(struct timer *timer)
{
	struct wire *wire = container_of(timer, struct wire, far_end.hold_timer);
	struct switch_port *far_end = &wire->far_end;
	deadline_t *holds[] = { &far_end->lacp_hold_ends, &far_end->stp_hold_ends };
	deadline_t next = DEADLINE_NEVER;

	for (size_t i = 0; i < ARRAY_SIZE(holds); i++) {
		*holds[i] = MIN(*holds[i], far_end->carrier_since + HOLDS_END_MS * 1000UL);
		if (far_end->forwards || !wire->has_carrier || deadline_passed(*holds[i]))
			*holds[i] = 0;
		else
			next = MIN(next, *holds[i]);
	}
	timer->expired = review_holds;
	if (next == DEADLINE_NEVER)
		timer_stop(timer);
	else
		timer_start_at(timer, next);
	wire_update_links(wire);
}

void switch_port_reset(struct wire *wire)
{
	timer_stop(&wire->far_end.hold_timer);
	wire->far_end = (struct switch_port){ .carrier_since = time_now_us() };
}

void switch_port_forwarded(struct wire *wire)
{
	wire->far_end.forwards = true;
	review_holds(&wire->far_end.hold_timer);
}

void switch_port_hear_bpdu(struct wire *wire, struct span llc)
{
	struct switch_port *far_end = &wire->far_end;
	struct span header;
	struct bpdu bpdu;

	if (!span_take(&llc, sizeof(llc_spanning_tree), &header) ||
	    memcmp(header.data, llc_spanning_tree, header.len) != 0 ||
	    !span_take_bytes(&llc, &bpdu, sizeof(bpdu)) || load_be16(bpdu.protocol))
		return;
	/* It does not tell the port's state, so DHCP has to outlast it. */
	if (bpdu.type == BPDU_CLASSIC)
		far_end->classic_stp_s = 2 * bpdu.forward_delay[0];
	if (bpdu.type != BPDU_RAPID)
		return;

	unsigned int hello_s = MIN(MAX(bpdu.hello[0], 1), LONGEST_HELLO_S);

	far_end->stp_hold_ends =
		bpdu.flags & BPDU_FORWARDING ? 0 : deadline_in_ms(2500UL * hello_s);
	review_holds(&far_end->hold_timer);
}

/*
 * We are passive, and agree to whatever the switch proposes. All ports are one system, each with a
 * key of its own: a switch then bundles only one of them, and sends nothing for it down another.
 */
static void answer_lacp(struct wire *wire, const struct lacp_party *theirs)
{
	const uint8_t *system = list_first(&wires, struct wire, link)->port->mac;
	struct slow_pdu answer;

	if (theirs->type != TLV_ACTOR || !memcmp(theirs->system, system, MAC_BYTES))
		return; /* our own, looped back */
	memset(&answer, 0, sizeof(answer));
	answer.subtype = SUBTYPE_LACP;
	answer.version = SLOW_VERSION;
	answer.actor = (struct lacp_party){
		.type = TLV_ACTOR,
		.len = sizeof(answer.actor),
		.system_priority = { LEAST_PRIORITY, LEAST_PRIORITY },
		.port_priority = { 0, LEAST_PRIORITY },
		.state = LACP_AGGREGATES | LACP_CARRIES_TRAFFIC |
			 (theirs->state & LACP_SHORT_TIMEOUT),
	};
	memcpy(answer.actor.system, system, MAC_BYTES);
	store_be16(answer.actor.key, wire->own.netdev.serial);
	store_be16(answer.actor.port, wire->own.netdev.serial);
	memcpy(&answer.partner, theirs, offsetof(struct lacp_party, reserved));
	answer.partner.type = TLV_PARTNER;
	answer.partner.len = sizeof(answer.partner);
	answer.collector_type = TLV_COLLECTOR;
	answer.collector_len = COLLECTOR_BYTES;
	wire_transmit(wire, slow_protocols_address, ETHERTYPE_SLOW_PROTOCOLS,
		      span_of(&answer, sizeof(answer)));

	bool is_ready = (theirs->state & LACP_CARRIES_TRAFFIC) == LACP_CARRIES_TRAFFIC;

	wire->far_end.speaks_lacp = true;
	wire->far_end.lacp_hold_ends = is_ready ? 0 : deadline_in_ms(LACP_HOLD_MS);
	review_holds(&wire->far_end.hold_timer);
}

void switch_port_hear_slow_protocol(struct wire *wire, struct span bytes)
{
	struct slow_pdu pdu;

	if (!span_take_bytes(&bytes, &pdu, sizeof(pdu)))
		return;
	if (pdu.subtype == SUBTYPE_LACP) {
		answer_lacp(wire, &pdu.actor);
	} else if (pdu.subtype == SUBTYPE_MARKER && pdu.marker_type == TLV_MARKER_QUESTION) {
		pdu.marker_type = TLV_MARKER_ANSWER;
		wire_transmit(wire, slow_protocols_address, ETHERTYPE_SLOW_PROTOCOLS,
			      span_of(&pdu, sizeof(pdu)));
	}
}
