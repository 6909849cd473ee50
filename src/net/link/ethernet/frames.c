/* Frames in and out, with their 802.1Q tags. */
#include <ipxe/string.h>

#include "interface.h"

#define ETHERTYPE_LEAST 0x600 /* below it, the field is a length and an LLC header follows */

/* 01:80:c2:00:00:0x, which no bridge forwards (802.1Q table 8-1). */
static const uint8_t link_local_prefix[] = { 0x01, 0x80, 0xc2, 0, 0 };
/* Cisco's own protocols, which its switches send even on a port that they block. */
static const uint8_t cisco_prefix[] = { 0x01, 0x00, 0x0c };

/* A frame to send. `tag` is 0 for none. */
struct outgoing {
	const uint8_t *to, *from;
	uint16_t tag, ethertype;
	struct span head, body;
};

static uint8_t *append(uint8_t *at, struct span bytes)
{
	if (bytes.len)
		memcpy(at, bytes.data, bytes.len);
	return at + bytes.len;
}

static uint8_t *append_type(uint8_t *at, bool is_tagged, uint16_t tag, uint16_t ethertype)
{
	if (is_tagged) {
		store_be32(at, (uint32_t)ETHERTYPE_VLAN << 16 | tag);
		at += ETHERNET_TAG_BYTES;
	}
	store_be16(at, ethertype);
	return at + sizeof(ethertype);
}

static int send_frame(struct wire *wire, struct netdev *counted, const struct outgoing *frame)
{
	struct ethernet_port *port = wire->port;
	uint8_t *buffer = port->ops->send_buffer(port);

	if (!buffer) {
		netdev_drop(counted, DROP_TX_FULL);
		return error_plain(-ENOBUFS);
	}
	memset(buffer, 0, ETHERNET_FRAME_LEAST); /* else the padding shows an earlier frame */
	memcpy(buffer, frame->to, MAC_BYTES);
	memcpy(buffer + FRAME_SOURCE, frame->from, MAC_BYTES);

	uint8_t *at = append_type(buffer + FRAME_TYPE, frame->tag, frame->tag, frame->ethertype);
	size_t len = append(append(at, frame->head), frame->body) - buffer;
	int rc = port->ops->send(port, MAX(len, ETHERNET_FRAME_LEAST));

	if (rc)
		netdev_drop(counted, DROP_TX_ERROR);
	return rc;
}

static uint16_t tag_of(const struct interface *interface)
{
	return interface->priority << VLAN_PRIORITY_SHIFT | interface->netdev.vlan;
}

int interface_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
		       struct span head, struct span body)
{
	struct interface *interface = interface_of(device);

	return send_frame(interface->wire, device,
			  &(struct outgoing){ to->bytes, device->address.bytes, tag_of(interface),
					      ethertype, head, body });
}

int interface_transmit_frame(struct netdev *device, struct span frame)
{
	struct interface *interface = interface_of(device);
	struct outgoing parts = { .tag = tag_of(interface) };
	struct span addresses;

	if (!span_take(&frame, FRAME_TYPE, &addresses) || !span_take_be16(&frame, &parts.ethertype))
		return error_plain(-EINVAL);

	bool has_own_tag = !parts.tag && parts.ethertype == ETHERTYPE_VLAN;

	if (frame.len > device->mtu + (has_own_tag ? ETHERNET_TAG_BYTES : 0))
		return error_plain(-EINVAL);
	parts.to = addresses.data;
	parts.from = addresses.data + FRAME_SOURCE;
	parts.head = frame;
	return send_frame(interface->wire, device, &parts);
}

void wire_transmit(struct wire *wire, const uint8_t *to, uint16_t ethertype, struct span payload)
{
	send_frame(wire, &wire->own.netdev,
		   &(struct outgoing){ .to = to,
				       .from = wire->port->mac,
				       .ethertype = ethertype,
				       .head = payload });
}

/* Takes the header off, and a tag that the card left in. False if the frame is cut short. */
static bool take_header(struct ethernet_frame *frame, struct span *addresses, uint16_t *ethertype)
{
	if (!span_take(&frame->bytes, FRAME_TYPE, addresses) ||
	    !span_take_be16(&frame->bytes, ethertype))
		return false;
	if (frame->was_tagged || *ethertype != ETHERTYPE_VLAN)
		return true;
	frame->was_tagged = true;
	return span_take_be16(&frame->bytes, &frame->tag) &&
	       span_take_be16(&frame->bytes, ethertype);
}

static bool is_own_address(struct wire *wire, const uint8_t *mac)
{
	for_each_interface(interface, wire) if (!memcmp(mac, interface->netdev.address.bytes,
							MAC_BYTES)) return true;
	return false;
}

/* Learns what the frame tells of the switch port. True if it is for nobody else. */
static bool observe(struct wire *wire, const uint8_t *to, uint16_t ethertype, struct span payload)
{
	bool is_link_local = !memcmp(to, link_local_prefix, sizeof(link_local_prefix));

	/* A program on top of us must not answer as well, under another name. */
	if (ethertype == ETHERTYPE_SLOW_PROTOCOLS) {
		switch_port_hear_slow_protocol(wire, payload);
		return true;
	}
	if (is_link_local && !to[MAC_BYTES - 1] && ethertype < ETHERTYPE_LEAST)
		switch_port_hear_bpdu(wire, payload);
	else if (!wire->far_end.forwards && !is_link_local &&
		 memcmp(to, cisco_prefix, sizeof(cisco_prefix)) != 0 &&
		 (ethertype == ETHERTYPE_IPV4 || ethertype == ETHERTYPE_ARP))
		switch_port_forwarded(wire);
	return false;
}

static struct netdev *open_interface_on(struct wire *wire, uint16_t vlan)
{
	for_each_interface(interface,
			   wire) if (interface->is_open &&
				     interface->netdev.vlan == vlan) return &interface->netdev;
	return NULL;
}

/* Group addresses other than broadcast matter only to a program on top of us. */
static bool is_for(const struct netdev *device, const uint8_t *to)
{
	return !memcmp(to, device->address.bytes, MAC_BYTES) ||
	       (*to & MAC_IS_GROUP &&
		(device->divert || !memcmp(to, device->broadcast.bytes, MAC_BYTES)));
}

void ethernet_receive(struct ethernet_port *port, const struct ethernet_frame *received)
{
	struct wire *wire = wire_of(port);
	struct ethernet_frame frame = *received;
	uint8_t header[ETHERNET_HEADER_BYTES + ETHERNET_TAG_BYTES];
	struct link_address from = {};
	struct span addresses;
	uint16_t ethertype;

	if (!take_header(&frame, &addresses, &ethertype)) {
		netdev_drop(port->netdev, DROP_MALFORMED);
		return;
	}
	if (is_own_address(wire, addresses.data + FRAME_SOURCE)) { /* looped back */
		netdev_drop(port->netdev, DROP_NOT_FOR_US);
		return;
	}
	if (observe(wire, addresses.data, ethertype, frame.bytes))
		return;

	/* A tag with VLAN 0 carries only a priority. */
	uint16_t vlan = frame.was_tagged ? frame.tag & VLAN_ID_MASK : 0;
	struct netdev *device = open_interface_on(wire, vlan);
	/* A program on top of an untagged interface may have VLANs of its own. */
	bool keeps_tag =
		!device && wire->own.is_open && !port->netdev->vlan && port->netdev->divert;

	if (keeps_tag)
		device = port->netdev;
	if (!device) {
		wire->unclaimed_vlan = vlan ?: wire->unclaimed_vlan;
		netdev_drop(port->netdev, DROP_OTHER_VLAN);
		return;
	}
	memcpy(from.bytes, addresses.data + FRAME_SOURCE, MAC_BYTES);
	if (!is_for(device, addresses.data)) {
		netdev_drop(device, DROP_NOT_FOR_US);
		return;
	}

	uint8_t *end = append_type(append(header, addresses), keeps_tag, frame.tag, ethertype);

	netdev_receive(device, &(struct netdev_packet){
				       .ethertype = keeps_tag ? ETHERTYPE_VLAN : ethertype,
				       .bytes = frame.bytes,
				       .frame_header = span_of(header, end - header),
				       .from = &from,
				       .multicast = *addresses.data & MAC_IS_GROUP,
				       .checksum_verified = frame.checksum_verified,
				       .ring_slots = port->rx_slots,
			       });
}

void ethernet_receive_done(struct ethernet_port *port)
{
	netdev_receive_done(port->netdev);
}
