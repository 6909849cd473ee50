/*
 * A peer that asks a card for RDMA, rightly and wrongly. Every front end must answer alike, so each
 * has a test_remote.c that only says how to set its card up.
 */
#pragma once

#include "hca/hca.h"
#include "unit.h"

/* A region has PEER_LEN bytes, and begins PEER_OFFSET into the first of PEER_PAGES. */
enum {
	PEER_PAGES = 3,
	PEER_PAGE = 4096,
	PEER_OFFSET = 100,
	PEER_LEN = 2 * PEER_PAGE,
	PEER_RECEIVE_LEN = 300,
};

/* Where a region with a page list begins for the peer. A physical one has its bus address. */
#define PEER_START (UINT64_C(0x7654000000) + PEER_OFFSET)

/* A card with an RC QP that has room for two reads, one posted receive, and no region for a peer.
 */
struct peer_card {
	struct lab_hca *hca;
	uint32_t qpn, psn, mtu;
	uint16_t slid;
	bool paged; /* then a region lists the pages backwards */
	uint8_t *memory;
	uint64_t bus; /* of memory, which is PEER_PAGES of zeros */
	uint64_t receive_bus, cq_bus;
	uint64_t firmware_bus; /* of a lent page, or 0 */
};

struct peer_region {
	bool read, write, other_pd;
};

struct peer_rig {
	unsigned int variants;
	struct peer_card (*start)(unsigned int variant, bool qp_allows_reads);
	/* Returns the R_Key, which differs each time. There is one region at a time. */
	uint32_t (*add_region)(const struct peer_card *card, struct peer_region region);
	void (*withdraw_region)(void);
	void (*run)(void);
	const char *(*broken)(void); /* the sentence of the first broken rule, or "" */
	void (*stop)(void);
};

int peer_run_tests(const struct peer_rig *chosen);
