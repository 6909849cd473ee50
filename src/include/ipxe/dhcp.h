/* The DHCP and ProxyDHCP client. */
#pragma once

#include <ipxe/netdev.h>

#define DHCP_CATALOGUE 224 /* the first of the options that are left to each site (RFC 3942) */

/* The ways in which a port can name itself are its link type's, which numbers them. */
enum dhcp_identity {
	DHCP_IDENTITY_DEFAULT,
	DHCP_IDENTITIES = 6 /* at most */
};

struct dhcp_identity_bytes {
	const char *name; /* as the dhcp-identity setting spells it */
	uint8_t htype, hlen;
	uint8_t mac[MAC_BYTES]; /* the chaddr, unless hlen is 0 */
	uint8_t client_id_len;
	uint8_t client_id[20]; /* option 61 */
};

static inline void dhcp_identity_of(const struct netdev *device, enum dhcp_identity identity,
				    struct dhcp_identity_bytes *bytes)
{
	device->type->dhcp_identity(device, identity, bytes);
}

/* The one that won the lease, else the first that would be tried. */
enum dhcp_identity dhcp_identity_in_use(struct netdev *device);

/* What device->dhcp points to. It tells of the last run, and is for others to read only. */
struct dhcp_state {
	unsigned int sent, received;   /* received: answers to our transactions, usable or not */
	unsigned int refusals;	       /* DHCPNAK */
	unsigned int identities_tried; /* a bit for each */

	bool bound;
	bool lease_lost;     /* it ran out or was withdrawn, and no new one has come yet */
	ipv4_t silent_proxy; /* a ProxyDHCP server that made an offer and then did not answer */
	enum dhcp_identity identity; /* the one that won */
	ipv4_t server;
	/* Whole messages, from the BOOTP header on. `proxy` is empty if there was no ProxyDHCP. */
	struct span discover, ack, proxy;
};

/*
 * Opens the device, waits for its link, gets a lease and configures IPv4. The lease is then renewed
 * in the background while the device is open. Several tasks may run it, each on its own device.
 */
int dhcp_run(struct netdev *device, deadline_t deadline);

struct dhcp_boot {
	ipv4_t next_server;
	/* Empty if there is none; ${...} is not yet expanded. Copy it before you read a setting. */
	struct span filename;
};

/* The lease's boot file, else ProxyDHCP's, with the server that goes with it. */
void dhcp_boot_target(const struct netdev *device, struct dhcp_boot *boot);

/* Features that only some images have, for option 175. An entry is a code such as this one. */
#define DHCP_FEATURE_HTTPS 0x14
#define DHCP_FEATURE_MENU 0x27
TABLE_DECLARE(dhcp_features, const uint8_t);
