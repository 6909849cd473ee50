/*
 * The other end of one cable, under a test's control: a subnet manager that acts only when told to,
 * an administrator that can be made to misbehave, and a head node. It spells out its own offsets.
 */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/ipoib.h>

#include "rig/rig.h"
#include "wire/packet.h"

#define NODE_LID 7
#define MANAGER_LID 1
#define HEAD_LID 2
#define HEAD_QPN 0x48
#define GROUP_LID 0xc001
#define GROUP_QKEY 0xb1b
#define TEST_ETHERTYPE 0x88b5 /* for local experiments: our own stack ignores it */
#define FAR_LOG 1024

struct far_packet {
	struct lab_packet header; /* its payload points to `payload` */
	uint8_t payload[LAB_PAYLOAD_MAX];
	uint64_t at_us;
};

enum far_kind {
	FAR_SMP,
	FAR_JOIN,
	FAR_LEAVE,
	FAR_PATH,
	FAR_CM,
	FAR_OTHER_MAD,
	FAR_DATAGRAM,
	FAR_RC_SEND,
	FAR_RC_ACK,
	FAR_KINDS
};

struct far_end {
	struct lab_hca *hca;
	struct netdev *device;
	struct ib_port *port;
	bool is_mlx5; /* its firmware answers the subnet manager, and the driver sees nothing of it
		       */

	/* What a test may change. */
	uint16_t node_lid, manager_lid, head_lid;
	uint64_t mkey;	    /* that subnet management packets carry */
	uint16_t groups[4]; /* the partitions that have a broadcast group */
	uint8_t group_mtu;
	uint32_t group_qkey;
	unsigned int ignore; /* this many requests to the administrator get no answer */
	uint16_t status;     /* unless 0, all its answers have this */
	bool acknowledge;    /* sends on reliable connections */
	uint32_t rc_qpn;     /* where those acknowledgements go */

	/* What the node sent, and what its link layer passed up. */
	unsigned int count[FAR_KINDS];
	unsigned int delivered;
	struct netdev_packet last_delivered; /* the bytes are a copy */
};

extern struct far_end far;
extern struct link_address head_address;

/* For cmocka. The card is started and its first port is cabled, but no manager has acted. */
int far_setup(void **state);
int far_teardown(void **state);
#define FAR_TEST(name) cmocka_unit_test_setup_teardown(name, far_setup, far_teardown)
/* Runs the tests on each kind of card, or only on those whose driver answers the manager. */
int far_run_on_each_card(const struct CMUnitTest *tests, size_t count);
int far_run_on_each_card_and_ehca(const struct CMUnitTest *tests, size_t count);
int far_run_on_cards_before_mlx5(const struct CMUnitTest *tests, size_t count);

void far_plug(bool plugged);
/* The nth of a kind, from 0; or counted from the end, if negative. */
const struct far_packet *far_sent(enum far_kind kind, int n);
void far_send(const struct lab_packet *packet);

/* These return the node's answer, or NULL. */
const uint8_t *far_exchange(const struct lab_packet *packet, enum far_kind answer_kind);
const uint8_t *far_smp(uint8_t method, uint16_t attribute, uint32_t modifier, const void *data);
void far_build_smp(uint8_t *smp, uint8_t method, uint16_t attribute, uint32_t modifier);
struct lab_packet far_mad_packet(const uint8_t *mad); /* from the head, routed by its class */

void far_get_port_info(uint8_t info[64]); /* ready to be set again without a change */
void far_set_pkeys(const uint16_t *pkeys, size_t count);
void far_set_lids(bool reregister); /* from node_lid and manager_lid */
void far_activate(void);
void far_link_up(void); /* activates the port, opens the device, and checks that it came up */

/* From the head to the node, in the node's partition. `bytes` begins with the IPoIB header. */
struct lab_packet far_datagram(const uint8_t *bytes, size_t len);
int node_send(const struct link_address *to, uint8_t mark);
void assert_explained(unsigned int stage, const char *words);
struct ipoib_status node_status(void);
