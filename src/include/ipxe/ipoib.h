/* IPoIB, for the commands that are about InfiniBand. Others see only a link type. */
#pragma once

#include <ipxe/infiniband.h>
#include <ipxe/netdev.h>

#define GUID_BYTES 8

/* In the order in which they are tried, and in which the dhcp-identity setting lists them. */
enum ipoib_identity {
	IPOIB_IDENTITY_DEFAULT,
	IPOIB_IDENTITY_FLEXBOOT,
	IPOIB_IDENTITY_IPXE,
	IPOIB_IDENTITY_IPXE_FACTORY, /* only where the port has an Ethernet address of its own */
	IPOIB_IDENTITY_RFC4390,
	IPOIB_IDENTITY_GUID,
	IPOIB_IDENTITIES
};

/* The stages between LINK_CABLED and LINK_UP. */
enum {
	IPOIB_NO_MANAGER = LINK_CABLED,
	IPOIB_NO_PARTITION,
	IPOIB_CLOSED,  /* the port is active, but the device is not open */
	IPOIB_JOINING, /* the subnet administrator has not answered */
	IPOIB_JOIN_REFUSED,
};

struct ipoib_status {
	struct ib_port *port;
	unsigned int stage;
	uint16_t pkey;		  /* as the port's table has it; 0 if none is chosen */
	struct ib_group group;	  /* the broadcast group, at LINK_UP */
	bool connected_mode;	  /* we offer it */
	unsigned int connections; /* established now, in either direction */
};

extern const struct link_type ipoib_link_type;
/* Gives the device this link type, and the addresses that follow from the GUID. */
void ipoib_set_guid(struct netdev *device, const uint8_t guid[GUID_BYTES]);

/* The port's own device; NULL if it runs Ethernet. ipoib_status takes only devices of IPoIB. */
struct netdev *ipoib_netdev(const struct ib_port *port);
void ipoib_status(struct netdev *device, struct ipoib_status *status);
