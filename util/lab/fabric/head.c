/* The embedded head's port. */
#include "fabric/head.h"

#include <stdlib.h>
#include <string.h>

static void receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct lab_head *head = end->owner;
	struct lab_packet packet;

	if (!lab_packet_parse(&packet, bytes, len) || packet.opcode != LAB_OP_UD_SEND) {
		head->world->stats.gateway_dropped++;
	} else if (packet.dest_qpn > 1) {
		lab_gateway_receive(head, &packet);
	} else if (packet.payload_len == LAB_MAD_LEN) {
		lab_queue_put(&head->inbox, 0, bytes, len);
		lab_world_wake(head->world);
	}
}

static const struct lab_link_ops port_ops = { receive, NULL };

void lab_head_init(struct lab_head *head, struct lab_world *world)
{
	memset(head, 0, sizeof(*head));
	head->world = world;
	head->sm_lid = head->last_lid = LAB_HEAD_LID;
	head->last_turn = &head->own_link;
	lab_link_init(&head->port, &port_ops, head);
	lab_link_enable(&head->port, true);
	lab_sa_init(head);
}

void lab_head_finish(struct lab_head *head)
{
	lab_link_disconnect(&head->port);
	lab_queue_clear(&head->inbox);
	for (unsigned int i = 0; i < head->switch_count; i++)
		free(head->switches[i]);
}

void lab_head_send(struct lab_head *head, const struct lab_packet *packet)
{
	uint8_t bytes[LAB_PACKET_MAX];

	lab_link_send(&head->port, bytes, lab_packet_build(packet, bytes));
}

uint16_t lab_head_node_pkey(const struct lab_head *head, uint16_t pkey)
{
	const struct lab_fabric_config *config = &head->world->config;

	pkey &= ~LAB_PKEY_FULL;
	for (unsigned int i = 0; i < config->partition_count; i++) {
		enum lab_membership membership = config->partitions[i].membership;

		if (config->partitions[i].pkey != pkey)
			continue;
		if (membership == LAB_MEMBER_FULL)
			return pkey | LAB_PKEY_FULL;
		/* No port can be left out of the default partition, where the administrator is. */
		if (membership == LAB_MEMBER_LIMITED || (pkey | LAB_PKEY_FULL) == LAB_PKEY_DEFAULT)
			return pkey;
	}
	return 0;
}

uint64_t lab_head_run(struct lab_head *head)
{
	struct lab_queued *queued;

	while ((queued = lab_queue_take(&head->inbox))) {
		struct lab_packet packet;

		if (head->sm_running && lab_packet_parse(&packet, queued->bytes, queued->len)) {
			if (packet.dest_qpn == 0 && packet.vl == LAB_VL_MANAGEMENT)
				lab_sm_receive(head, &packet);
			else if (packet.dest_qpn == 1 && packet.vl != LAB_VL_MANAGEMENT)
				lab_sa_receive(head, &packet);
		}
		free(queued);
	}
	return lab_sm_run(head);
}
