/* The InfiniBand stack as the layers above see it: cards, their ports, and news of both. */
#pragma once

#include <ipxe/format.h>
#include <ipxe/table.h>
#include <ipxe/verbs.h>

/* Of struct ib_device, in the order of registration. port->attr and port->pkeys are current. */
extern struct list ib_devices;

enum ib_change {
	IB_CHANGE_STATE = 1 << 0,   /* to or from ACTIVE */
	IB_CHANGE_ADDRESS = 1 << 1, /* our LID or GID */
	IB_CHANGE_MANAGER = 1 << 2, /* another took over, or it asks clients to register again */
	IB_CHANGE_PKEYS = 1 << 3,
	IB_CHANGE_FAILED = 1 << 4, /* the card did: destroy every queue now */
};

/* A user of ports. Only `remove` runs in a task, and none may wait. */
struct ib_client {
	int (*add)(struct ib_port *port);
	void (*remove)(struct ib_port *port); /* also after an `add` that failed or never ran */
	void (*changed)(struct ib_port *port, unsigned int changes);
};
TABLE_DECLARE(ib_clients, const struct ib_client);

static inline bool ib_same_partition(uint16_t a, uint16_t b)
{
	return !((a ^ b) & ~IB_PKEY_FULL);
}

/* A multicast group, as the subnet administrator describes it. */
struct ib_group {
	struct ib_address address; /* the MLID and the MGID */
	uint32_t qkey;
	uint8_t mtu; /* enum ib_mtu */
};

struct ib_path {
	struct ib_address address;
	uint8_t mtu;
	uint8_t lifetime; /* of a packet: 4.096 us << this */
};

/* In the words of Linux's ibstat. */
const char *ib_state_name(const struct ib_port_attr *attr);	     /* "Active" */
const char *ib_physical_state_name(const struct ib_port_attr *attr); /* "LinkUp" */
struct short_text ib_rate_text(const struct ib_port_attr *attr);     /* "40 Gb/s (4X QDR)" */
struct short_text ib_gid_text(const struct ib_gid *gid); /* eight groups of four digits */
