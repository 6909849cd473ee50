/*
 * A fabric to plug cards into: switches, cables with faults, and optionally the embedded head,
 * which is a subnet manager, a subnet administrator and a gateway between IPoIB and Ethernet.
 * It does no I/O, keeps no global state and has no clock.
 *
 *	lab_fabric_config_init(&config);
 *	fabric = lab_fabric_create(&config, &hooks);
 *	lab_fabric_attach(fabric, lab_hca_link(hca, 1), LAB_CABLE_NODE);
 *	for (;;) {
 *		lab_hca_run(hca, now);
 *		lab_fabric_run(fabric, now);
 *	}
 *
 * Data crosses during the call that sends it. Management packets wait for lab_fabric_run().
 */
#ifndef LAB_FABRIC_FABRIC_H
#define LAB_FABRIC_FABRIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric/faults.h"
#include "hca/hca.h"
#include "wire/link.h"

enum {
	LAB_FABRIC_MAX_CABLES = 2048,
	LAB_MAX_PARTITIONS = 8,
	LAB_MAX_ETHERNET_MTU = 9600,
	LAB_HEAD_LID = 1, /* also the subnet manager's, until it fails over */
	LAB_HEAD_QPN = 0x48,
	LAB_IPOIB_QKEY = 0x0b1b,
};

#define LAB_HEAD_GUID 0x0002c90300fe0001ull
#define LAB_SUBNET_PREFIX 0xfe80000000000000ull

enum lab_membership {
	LAB_MEMBER_FULL,
	LAB_MEMBER_LIMITED,
	LAB_MEMBER_NONE
};

struct lab_partition {
	uint16_t pkey;			/* without the membership bit */
	enum lab_membership membership; /* of the nodes: the head is always a full member */
};

struct lab_fabric_config {
	unsigned int cables; /* how many lab_fabric_attach() may plug in */
	bool embedded_head;
	unsigned int mtu;	    /* of the broadcast groups, in bytes */
	enum lab_speed group_speed; /* whose rate the groups have. A slower port cannot join */
	uint32_t qkey;		    /* of the broadcast groups */
	/*
	 * Each partition has a broadcast group, and the gateway sits on the first. The default
	 * partition exists even if it is not listed, and is always entry 0 of a P_Key table.
	 */
	struct lab_partition partitions[LAB_MAX_PARTITIONS];
	unsigned int partition_count;
	/* Of the Ethernet switch. */
	unsigned int ethernet_mtu; /* the longest payload that it forwards */
	uint16_t vlan;		   /* on which the embedded head serves, or 0 for no tags */
	bool lacp;		   /* a port forwards nothing until its node has answered LACP */
	uint64_t seed;		   /* of the random faults */
};

/* Any of these may be NULL. None may call back into the fabric. */
struct lab_fabric_hooks {
	void *context;
	/* A frame from a node for the embedded head, by the gateway or the Ethernet switch. */
	void (*frame)(void *context, const uint8_t *header, const uint8_t *payload, size_t len);
	/* Each packet once, as it enters the fabric, before any fault. */
	void (*capture)(void *context, const uint8_t *bytes, size_t len);
	/* There is new work: call lab_fabric_run() soon, whatever it last returned. */
	void (*wake)(void *context);
	/* A fault that only the owner of the cards can inject has come due. */
	void (*card_fault)(void *context, enum lab_fault_kind kind, double value);
	/* Like capture, for each frame that enters the Ethernet switch or is its own. */
	void (*capture_frame)(void *context, const uint8_t *frame, size_t len);
};

enum {
	LAB_ETHERNET_ADDRESS_LEN = 6,
	LAB_ETHERNET_HEADER_LEN = 14
};

/* Unicast frames from the gateway go to this address. */
extern const uint8_t lab_head_ethernet_address[LAB_ETHERNET_ADDRESS_LEN];

enum lab_cable_kind {
	LAB_CABLE_NODE, /* subject to faults */
	LAB_CABLE_HEAD
};

/* clang-format off */
#define LAB_FABRIC_COUNTERS(X)                                                                    \
	X(node_packets_out) X(node_packets_in) X(node_bytes_in) X(node_smps_out) X(node_gmps_out) \
	X(fault_lost) X(fault_duplicated) X(fault_reordered) X(fault_corrupted)                   \
	X(switch_dropped) X(sm_activations) X(sm_timeouts) X(sm_bad_answers)                      \
	X(sa_paths) X(sa_joins) X(sa_leaves) X(sa_refused) X(sa_shed)                             \
	X(gateway_to_ethernet) X(gateway_to_fabric) X(gateway_dropped)                            \
	X(head_bytes_out) X(head_multicast_bytes_out)                                             \
	X(ethernet_blocked) X(ethernet_too_long) X(ethernet_wrong_vlan) X(lacp_agreements)
/* clang-format on */

struct lab_fabric_stats {
#define LAB_COUNTER_FIELD(name) uint64_t name;
	LAB_FABRIC_COUNTERS(LAB_COUNTER_FIELD)
#undef LAB_COUNTER_FIELD
};

struct lab_fabric;

/* Seven cables, the embedded head, an MTU of 2048, and only the default partition. */
void lab_fabric_config_init(struct lab_fabric_config *config);
/* Copies both arguments; hooks may be NULL. Returns NULL if the configuration is out of range. */
struct lab_fabric *lab_fabric_create(const struct lab_fabric_config *config,
				     const struct lab_fabric_hooks *hooks);
/* Unplugs the cards, which may be destroyed before or after. */
void lab_fabric_destroy(struct lab_fabric *fabric);

/* Returns false if no cable is left. Node cables count from 1, in the order of these calls. */
bool lab_fabric_attach(struct lab_fabric *fabric, struct lab_link *port, enum lab_cable_kind kind);

/* Does all that is due, and returns when to call again, or LAB_NEVER. */
uint64_t lab_fabric_run(struct lab_fabric *fabric, uint64_t now_ns);

/* A frame from the embedded head for the nodes, on either kind of link: the Ethernet header, then
 * the payload. */
void lab_fabric_send_frame(struct lab_fabric *fabric, const uint8_t *header, const uint8_t *payload,
			   size_t len);

/*
 * Adds a fault, as faults.h describes. Its start counts from the latest lab_fabric_run(), and a
 * fault without a start acts at once. Returns false and writes a sentence if the spec is wrong.
 */
bool lab_fabric_add_fault(struct lab_fabric *fabric, const char *spec, char *error,
			  size_t error_size);
/* Ends every fault. */
void lab_fabric_clear_faults(struct lab_fabric *fabric);

const struct lab_fabric_stats *lab_fabric_stats(const struct lab_fabric *fabric);
/* How many multicast groups the subnet administrator has this port in. */
unsigned int lab_fabric_memberships(const struct lab_fabric *fabric, uint64_t port_guid);

#endif
