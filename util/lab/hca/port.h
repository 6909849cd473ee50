/* A port: its link, its management attributes, and the way packets leave and enter. */
#ifndef LAB_HCA_PORT_H
#define LAB_HCA_PORT_H

#include "hca/hca.h"
#include "wire/packet.h"

enum lab_hca_port_state {
	LAB_HCA_PORT_DOWN = 1,
	LAB_HCA_PORT_INIT,
	LAB_HCA_PORT_ARMED,
	LAB_HCA_PORT_ACTIVE,
};

enum {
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

struct lab_hca_port_counters {
	uint64_t tx_dwords, rx_dwords, tx_packets, rx_packets;
	uint64_t tx_multicast, rx_multicast;
	uint64_t link_downed, rx_errors, tx_discards, vl15_dropped;
};

struct lab_hca_port {
	struct lab_link link;
	struct lab_hca *hca;
	uint8_t number;

	bool described, ethernet; /* by SET_PORT */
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
	uint64_t polls_since;
	unsigned int polls;

	enum lab_hca_port_state state;
	uint64_t mkey, gid_prefix, mkey_lease_ends;
	uint16_t lid, sm_lid, mkey_lease;
	uint16_t mkey_violations, pkey_violations, qkey_violations;
	uint32_t capability_mask;
	uint8_t lmc, mkey_protection, sm_sl, subnet_timeout, error_limits, vl_high_limit;
	uint8_t mtu_cap, neighbour_mtu, vl_cap, operational_vls;
	uint8_t widths_enabled, speeds_supported, speeds_enabled;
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
bool lab_hca_is_dual_protocol(const struct lab_hca *hca);
/* Link speeds, as a mask: 1 SDR, 2 DDR, 4 QDR. */
uint8_t lab_hca_speeds(const struct lab_hca *hca);
uint64_t lab_hca_node_guid(const struct lab_hca *hca);

/* fabric_io.c */
void lab_hca_port_receive(struct lab_link *end, const uint8_t *bytes, size_t len);
void lab_hca_port_accept(struct lab_hca_port *port, uint32_t local_qpn, const uint8_t *bytes,
			 size_t len);
/* Sends to the wire, to this port itself, or both. Only during a run. */
void lab_hca_port_transmit(struct lab_hca_port *port, uint32_t local_qpn, const uint8_t *bytes,
			   size_t len);

/* agent.c: firmware's own answer to a packet for a special QP that the driver has not taken. */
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
