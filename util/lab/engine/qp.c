/* A queue pair's place in the card, its addresses, and the memory that its requests name. */
#include "engine/card.h"

void lab_qp_add(struct lab_hca *hca, struct lab_qp *qp)
{
	qp->next = hca->qps;
	hca->qps = qp;
}

void lab_qp_remove(struct lab_hca *hca, struct lab_qp *qp)
{
	struct lab_qp **link = &hca->qps;

	while (*link != qp)
		link = &(*link)->next;
	*link = qp->next;
	while (qp->first_send)
		free(lab_sq_pop(qp));
	lab_frames_clear(&qp->held);
	lab_responder_free(&qp->responder);
}

struct lab_hca_port *lab_qp_port(struct lab_hca *hca, const struct lab_qp *qp)
{
	return &hca->port[qp->port - 1];
}

void lab_path_address(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_path *path,
		      struct lab_packet *packet)
{
	const struct lab_hca_port *port = lab_qp_port(hca, qp);

	*packet = (struct lab_packet){
		.vl = port->sl_to_vl[path->sl / 2] >> (path->sl % 2 ? 0 : 4) & 0xf,
		.sl = path->sl,
		.dlid = path->dlid,
		.slid = port->lid | (path->path_bits & ((1u << port->lmc) - 1)),
		.has_grh = path->global,
		.grh = path->grh,
		.migrated = true,
		.pkey = port->pkeys[qp->pkey_index],
		.dest_qpn = qp->remote_qpn,
	};
	lab_put64(packet->grh.sgid, port->gid_prefix);
	lab_put64(packet->grh.sgid + 8, port->guids[path->gid_index]);
}

struct list {
	const struct lab_segment *segments;
	unsigned int count;
	uint32_t pd;
};

static bool copy_list(struct lab_hca *hca, struct list list, uint64_t offset, uint8_t *bytes,
		      size_t len, enum lab_access access)
{
	for (unsigned int i = 0; i < list.count && len; i++) {
		struct lab_segment part = list.segments[i];

		if (offset >= part.len) {
			offset -= part.len;
			continue;
		}
		part.address += offset;
		part.len = (uint32_t)lab_least(part.len - offset, len);
		if (part.inlined)
			memcpy(bytes, part.inlined + offset, part.len);
		else if (!hca->ops.copy(hca, &part, list.pd, access, bytes))
			return false;
		bytes += part.len;
		len -= part.len;
		offset = 0;
	}
	return true;
}

bool lab_send_copy(struct lab_hca *hca, const struct lab_qp *qp, const struct lab_send *send,
		   uint64_t offset, void *bytes, size_t len, enum lab_direction direction)
{
	return copy_list(hca, (struct list){ send->segments, send->count, qp->pd }, offset, bytes,
			 len, direction == LAB_WRITE ? LAB_LOCAL_WRITE : LAB_LOCAL_READ);
}

bool lab_receive_write(struct lab_hca *hca, const struct lab_receive *receive, uint64_t offset,
		       const void *bytes, size_t len)
{
	return copy_list(hca, (struct list){ receive->segments, receive->count, receive->pd },
			 offset, (void *)bytes, len, LAB_LOCAL_WRITE);
}
