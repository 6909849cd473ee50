/* UDP sockets. Datagrams wait in a queue that is allocated once, when the socket opens. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/task.h>

struct udp_datagram {
	ipv4_t from, to;
	uint16_t from_port, to_port;
	struct span bytes; /* valid until the next take, receive or close on the socket */
};

struct udp_socket {
	/* The owner may set these before udp_open, and zeroes the rest. */
	uint16_t port; /* 0: udp_open picks one at random */
	bool any_port; /* also take datagrams for ports that no socket has */
	/* Only this one, even while it has no address; NULL: by route. Its removal closes us. */
	struct netdev *device;
	bool unconfigured;  /* for DHCP: send from 0.0.0.0, and take any destination */
	size_t queue_bytes; /* 0: it only sends, and takes no memory */
	void (*arrived)(struct udp_socket *socket); /* runs in a poller; may be NULL */
	ipv4_t group; /* also take what is sent to this group, which the owner joins (multicast.h)
		       */
	/* In place of a queue: is lent each datagram from the receive ring, in a poller. */
	void (*deliver)(struct udp_socket *socket, const struct udp_datagram *datagram);

	struct list link;
	bool is_open;
	struct event event;
	uint8_t *queue;
	size_t head, tail, wrap_at; /* offsets in the queue */
	size_t lent;
	int icmp_error;
	uint16_t icmp_port; /* where the datagram that ICMP last reported was going */
};

int udp_open(struct udp_socket *socket);
void udp_close(struct udp_socket *socket); /* one that is zeroed or closed is left alone */

/*
 * Never waits or prints, so a poller may call it. The datagram is held while ARP runs. It leaves
 * from socket->port, which the owner of an any_port socket may change between calls.
 */
int udp_send(struct udp_socket *socket, ipv4_t to, uint16_t port, struct span bytes);
bool udp_take(struct udp_socket *socket, struct udp_datagram *datagram); /* never waits */
/*
 * Gives 0, -ETIMEDOUT, -ECANCELED, or what ICMP said of an earlier datagram: -ECONNREFUSED,
 * -EHOSTUNREACH or -ENETUNREACH. Stores no sentence.
 */
int udp_receive(struct udp_socket *socket, struct udp_datagram *datagram, deadline_t deadline);
