#include "fabric/ethernet.h"

#include <stdlib.h>
#include <string.h>

struct lab_hub_port {
	struct lab_link link;
	struct lab_hub_port *next;
};

static void flood(struct lab_hub *hub, const struct lab_link *from, const uint8_t *frame,
		  size_t len)
{
	for (struct lab_hub_port *port = hub->ports; port; port = port->next)
		if (&port->link != from)
			lab_link_send(&port->link, frame, len);
}

static void receive(struct lab_link *end, const uint8_t *frame, size_t len)
{
	struct lab_hub *hub = end->owner;
	const struct lab_fabric_hooks *hooks = &hub->world->hooks;

	flood(hub, end, frame, len);
	if (hub->world->config.embedded_head && hooks->frame)
		hooks->frame(hooks->context, frame, frame + LAB_ETHERNET_HEADER_LEN,
			     len - LAB_ETHERNET_HEADER_LEN);
}

struct lab_link *lab_hub_add_port(struct lab_hub *hub)
{
	static const struct lab_link_ops ops = { receive, NULL };
	struct lab_hub_port *port = malloc(sizeof(*port));

	if (!port)
		return NULL;
	lab_link_init(&port->link, &ops, hub);
	lab_link_enable(&port->link, true);
	port->next = hub->ports;
	hub->ports = port;
	return &port->link;
}

void lab_hub_finish(struct lab_hub *hub)
{
	for (struct lab_hub_port *next; hub->ports; hub->ports = next) {
		next = hub->ports->next;
		lab_link_disconnect(&hub->ports->link);
		free(hub->ports);
	}
}

void lab_hub_send(struct lab_hub *hub, const uint8_t *header, const uint8_t *payload, size_t len)
{
	uint8_t frame[LAB_FRAME_MAX];
	size_t total = LAB_ETHERNET_HEADER_LEN + len;

	if (!hub->ports || total > sizeof(frame))
		return;
	memset(frame, 0, LAB_FRAME_MIN);
	memcpy(frame, header, LAB_ETHERNET_HEADER_LEN);
	memcpy(frame + LAB_ETHERNET_HEADER_LEN, payload, len);
	flood(hub, NULL, frame, total < LAB_FRAME_MIN ? LAB_FRAME_MIN : total);
}
