/*
 * The embedded head: one port, with a subnet manager (sm.c, routes.c), a subnet administrator
 * (sa.c) and a gateway (gateway.c) behind it. It learns the fabric only from packets on the wire,
 * and expects a tree.
 */
#ifndef LAB_FABRIC_HEAD_H
#define LAB_FABRIC_HEAD_H

#include "fabric/switch.h"

enum {
	LAB_SM_MAX_SWITCHES = LAB_FABRIC_MAX_CABLES / (LAB_SWITCH_MAX_PORTS - 1) + 2,
	LAB_SM_GROUPS = MULTICAST_BLOCK_LIDS,
	LAB_GATEWAY_NEIGHBOURS = 4096,
	LAB_JOIN_RECEIVES = 3, /* the join states of a full member and a non-member */
};

/* The order in which the manager brings up a link. Each step is one SMP. */
enum lab_sm_step {
	LAB_SM_IDLE,
	LAB_SM_READ_SWITCH_PORT,
	LAB_SM_READ_NODE,
	LAB_SM_READ_DESCRIPTION,
	LAB_SM_READ_PORT,
	LAB_SM_SET_PKEYS,
	LAB_SM_SET_LID,
	LAB_SM_ARM_SWITCH_PORT,
	LAB_SM_ARM_PORT,
	LAB_SM_ACTIVATE_SWITCH_PORT,
	LAB_SM_ACTIVATE_PORT,
};

enum lab_sm_turn {
	LAB_SM_NO_TURN,
	LAB_SM_QUEUED,
	LAB_SM_AWAITED,
};

/* A switch port, and what is plugged into it: the peer. */
struct lab_sm_link {
	struct lab_sm_switch *sw; /* NULL for the head's own cable */
	uint8_t port;
	enum lab_sm_step step;
	enum lab_sm_turn turn;
	uint64_t tid, resend_ns;
	unsigned int tries;
	bool recheck; /* something changed while the steps were under way */
	bool poll;    /* ask the peer even if its link has not changed */
	bool configured, reregister;
	uint8_t switch_port_info[SMP_DATA_LEN], peer_info[SMP_DATA_LEN];

	uint8_t peer_type; /* 0 while there is none, and on the link back towards the head */
	uint8_t peer_port, peer_port_count;
	uint64_t peer_guid;
	uint16_t lid;
	uint8_t mtu_code;
	uint8_t joined[LAB_SM_GROUPS]; /* JoinState */
	uint64_t served_tid;	       /* of the last request that the administrator granted */
};

struct lab_sm_switch {
	struct lab_sm_link *reached_by;
	unsigned int port_count;
	struct lab_sm_link links[LAB_SWITCH_MAX_PORTS + 1]; /* by port, from 1 */
	uint8_t multicast[LAB_SWITCH_POSITIONS][SMP_DATA_LEN];
};

enum {
	LAB_MCMEMBER_LEN = 52
};

struct lab_group {
	bool exists, is_broadcast;
	bool head_sends; /* the head is a member that only sends */
	uint8_t record[LAB_MCMEMBER_LEN];
};

struct lab_neighbour {
	uint32_t qpn_and_flags;
	uint8_t gid[LAB_GID_LEN];
	const struct lab_sm_link *link; /* where its port was last found */
};

struct lab_head {
	struct lab_world *world;
	struct lab_link port;
	struct lab_queue inbox; /* management packets */

	bool sm_running;
	uint16_t sm_lid, last_lid;
	uint64_t mkey;
	uint32_t sm_sequence;
	uint64_t sweep_ns, next_resend_ns;
	unsigned int sm_queued, sm_awaited; /* links, by their turn */
	struct lab_sm_link own_link, *last_turn;
	struct lab_sm_switch *switches[LAB_SM_MAX_SWITCHES];
	unsigned int switch_count;
	struct lab_sm_link *lid_owners[LAB_SWITCH_LIDS];

	struct lab_group groups[LAB_SM_GROUPS]; /* the first is the gateway's */
	uint64_t sa_free_ns;			/* when the requests so far are worked off */

	struct lab_neighbour neighbours[LAB_GATEWAY_NEIGHBOURS];
	unsigned int neighbour_count;
	uint32_t gateway_psn;
};

void lab_head_init(struct lab_head *head, struct lab_world *world);
void lab_head_finish(struct lab_head *head);
uint64_t lab_head_run(struct lab_head *head);
void lab_head_send(struct lab_head *head, const struct lab_packet *packet);
/* A node's entry for this partition, with its membership bit, or 0. */
uint16_t lab_head_node_pkey(const struct lab_head *head, uint16_t pkey);

/* Starts or stops with the no-sm fault, resends, and sweeps. Returns when to call again. */
uint64_t lab_sm_run(struct lab_head *head);
void lab_sm_receive(struct lab_head *head, const struct lab_packet *packet);
void lab_sm_inject(struct lab_head *head, const struct lab_fault *fault);

/* Walks every link: starts from NULL and ends with NULL. */
struct lab_sm_link *lab_sm_next_link(const struct lab_head *head, const struct lab_sm_link *link);
/* The configured port of a card, or NULL. */
struct lab_sm_link *lab_sm_find_guid(const struct lab_head *head, uint64_t guid);
struct lab_sm_link *lab_sm_find_gid(const struct lab_head *head, const uint8_t *gid);
struct lab_sm_link *lab_sm_find_lid(const struct lab_head *head, uint16_t lid);
/* Sends an SMP by directed route to the peer of `link`. Without data it is a Get. */
void lab_sm_send(struct lab_head *head, const struct lab_sm_link *link, uint64_t tid,
		 uint16_t attribute, uint32_t modifier, const uint8_t *data);
/* A free LID, routed to the peer of `link`, or to the head if that is NULL. */
uint16_t lab_routes_new_lid(struct lab_head *head, struct lab_sm_link *link);
void lab_routes_drop_lid(struct lab_head *head, uint16_t lid);
void lab_routes_program_switch(struct lab_head *head, struct lab_sm_switch *sw);
void lab_routes_program_multicast(struct lab_head *head);

void lab_sa_init(struct lab_head *head);
void lab_sa_receive(struct lab_head *head, const struct lab_packet *packet);
/*
 * The MCMemberRecord of the group to which the head sends. Like Linux, it joins with its first
 * packet, and so makes the group. NULL if it cannot.
 */
const uint8_t *lab_sa_join_to_send(struct lab_head *head, const uint8_t *mgid);
/* Drops the joins of one port, or of all if `link` is NULL. */
void lab_sa_forget(struct lab_head *head, struct lab_sm_link *link);

void lab_gateway_receive(struct lab_head *head, const struct lab_packet *packet);
/* Whether this Ethernet address stands for an InfiniBand port. */
bool lab_gateway_made(const uint8_t *address);
void lab_gateway_send(struct lab_head *head, const uint8_t *header, const uint8_t *payload,
		      size_t len);

#endif
