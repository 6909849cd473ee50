/* A port: its link, its management attributes, and the way packets leave and enter. */
#ifndef LAB_ENGINE_PORT_H
#define LAB_ENGINE_PORT_H

#include "hca/hca.h"
#include "wire/packet.h"

enum lab_hca_port_state {
	LAB_HCA_PORT_DOWN = 1,
	LAB_HCA_PORT_INIT,
	LAB_HCA_PORT_ARMED,
	LAB_HCA_PORT_ACTIVE,
};

enum {
	LAB_HCA_MTU_2048 = 4,
	LAB_HCA_WIDTHS = 3,		    /* 1x and 4x */
	LAB_HCA_IS_SUBNET_MANAGER = 1 << 1, /* in the capability mask */
	LAB_HCA_MAX_PKEYS = 128,
	LAB_HCA_MAX_GUIDS = 128,
	LAB_HCA_SMP_DATA = 64, /* both the offset of an SMP's attribute, and its length */
};

/* The status field of a MAD. */
enum {
	LAB_HCA_MAD_BAD_VERSION = 0x04,
	LAB_HCA_MAD_BAD_METHOD = 0x08,
	LAB_HCA_MAD_BAD_ATTRIBUTE = 0x0c,
	LAB_HCA_MAD_BAD_VALUE = 0x1c,
};

/* What has changed, and what the detail that comes with it is. */
enum lab_port_event {
	LAB_PORT_STATE_CHANGED, /* the state that it left */
	LAB_PORT_INFO_CHANGED,	/* enum lab_port_info_change */
	LAB_PORT_PKEYS_CHANGED, /* bit n for block n of the table */
	LAB_PORT_GUIDS_CHANGED, /* the same */
};

enum lab_port_info_change {
	LAB_CHANGED_SM_LID = 1 << 0,
	LAB_CHANGED_PREFIX = 1 << 1,
	LAB_CHANGED_LID = 1 << 2,
	LAB_CHANGED_REREGISTER = 1 << 3,
	LAB_CHANGED_SM_SL = 1 << 4,
};

struct lab_hca_port_counters {
	uint64_t tx_dwords, rx_dwords, tx_packets, rx_packets;
	uint64_t tx_multicast, rx_multicast;
	uint64_t link_downed, rx_errors, tx_discards, vl15_dropped;
};

struct lab_hca_port {
	struct lab_link link;
	struct lab_hca *hca;
	uint8_t number;

	bool driver_has_qp[2]; /* set by the front end. Until then firmware serves QP0 or QP1 */
	enum {
		LAB_LINK_IDLE,
		LAB_LINK_WANTED,   /* the next run starts to train it */
		LAB_LINK_TRAINING, /* until link_time */
		LAB_LINK_RESTART,  /* the subnet manager set the state to Down */
		LAB_LINK_BOUNCE,   /* it asked for a new training */
		LAB_LINK_DISABLE,
		LAB_LINK_BOUNCING, /* its answer has until link_time to leave */
		LAB_LINK_DISABLING,
	} link_step;
	uint64_t link_time;
	bool open;

	enum lab_hca_port_state state;
	uint64_t mkey, gid_prefix, mkey_lease_ends;
	uint16_t lid, sm_lid, mkey_lease;
	uint16_t mkey_violations, pkey_violations, qkey_violations;
	uint32_t capability_mask;
	uint8_t lmc, mkey_protection, sm_sl, subnet_timeout, error_limits, vl_high_limit;
	uint8_t mtu_cap, neighbour_mtu, vl_cap, operational_vls;
	uint8_t widths_enabled, speeds_supported, speeds_enabled, extended_speeds_enabled;
	uint32_t pkey_count, guid_count;
	uint16_t pkeys[LAB_HCA_MAX_PKEYS];
	uint64_t guids[LAB_HCA_MAX_GUIDS];
	uint8_t sl_to_vl[8];
	uint8_t vl_arbitration[2][16]; /* low and high priority */
	struct lab_hca_port_counters counters;
};

/* Packets that wait, oldest first. */
struct lab_frame {
	struct lab_frame *next;
	struct lab_hca_port *port;
	uint32_t local_qpn; /* of the sender if it is on this card, or else 0 */
	size_t len;
	uint8_t bytes[];
};

struct lab_frames {
	struct lab_frame *first, *last;
	size_t count;
};

/* frames.c */
void lab_frames_push(struct lab_frames *frames, struct lab_hca_port *port, uint32_t local_qpn,
		     const uint8_t *bytes, size_t len);
/* The caller frees the frame. */
struct lab_frame *lab_frames_pop(struct lab_frames *frames);
void lab_frames_clear(struct lab_frames *frames);

/* port.c */
void lab_hca_port_init(struct lab_hca *hca, unsigned int number);
void lab_hca_port_reset(struct lab_hca_port *port);
void lab_hca_port_run(struct lab_hca_port *port);
/* Breaks a rule, and returns NULL, for a port that the card lacks. */
struct lab_hca_port *lab_hca_port_named(struct lab_hca *hca, uint32_t number);
void lab_hca_port_set_state(struct lab_hca_port *port, enum lab_hca_port_state state);
/* The link trains only if the port is to speak InfiniBand, and is cabled to it. */
void lab_hca_port_open(struct lab_hca_port *port, bool infiniband);
void lab_hca_port_close(struct lab_hca_port *port);
bool lab_hca_port_is_cabled_to_infiniband(const struct lab_hca_port *port);
/* How many data lanes a port can have with this MTU code. */
uint32_t lab_hca_lanes_at(const struct lab_hca *hca, uint32_t mtu);
uint64_t lab_hca_node_guid(const struct lab_hca *hca);

/* fabric_io.c */
void lab_hca_port_receive(struct lab_link *end, const uint8_t *bytes, size_t len);
void lab_hca_port_accept(struct lab_hca_port *port, uint32_t local_qpn, const uint8_t *bytes,
			 size_t len);
/* Sends to the wire, to this port itself, or both. Only during a run. */
void lab_hca_port_transmit(struct lab_hca_port *port, uint32_t local_qpn, const uint8_t *bytes,
			   size_t len);

/* agent.c. Turns a MAD that the driver passes on into its response. False if it gets none. */
bool lab_hca_agent_answer(struct lab_hca_port *port, uint8_t *mad, bool check_mkey);
/* Firmware's own answer to a packet for a special QP that the driver has not taken. */
void lab_hca_agent_serve(struct lab_hca_port *port, const struct lab_packet *request);
/* Whether firmware keeps a packet from the QP0 that the driver has taken. */
bool lab_hca_agent_intercepts(const struct lab_hca_port *port, const struct lab_packet *request);
/* sma.c, pma.c: turn a request's attribute into the response's, and return the MAD status. */
uint16_t lab_hca_sma_answer(struct lab_hca_port *port, uint8_t *mad, bool set);
uint16_t lab_hca_pma_answer(struct lab_hca_port *port, uint8_t *mad, bool set);

static inline void lab_count_violation(uint16_t *counter)
{
	if (*counter != UINT16_MAX)
		++*counter;
}

#endif
