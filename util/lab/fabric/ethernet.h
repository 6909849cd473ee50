/* A hub that joins the cards' Ethernet ports to each other, and to the embedded head's servers. */
#ifndef LAB_FABRIC_ETHERNET_H
#define LAB_FABRIC_ETHERNET_H

#include "fabric/world.h"

struct lab_hub_port;

struct lab_hub {
	struct lab_world *world;
	struct lab_hub_port *ports;
};

/* Returns NULL if memory has run out. */
struct lab_link *lab_hub_add_port(struct lab_hub *hub);
void lab_hub_finish(struct lab_hub *hub);
/* A frame from the head. */
void lab_hub_send(struct lab_hub *hub, const uint8_t *header, const uint8_t *payload, size_t len);

#endif
