/* The headers of an unreliable datagram, for cards that leave them to software on QP0 and QP1. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "manager.h"

enum {
	LRH_BYTES = 8,
	TRANSPORT_BYTES = 12 + 8, /* BTH and DETH */
	ICRC_BYTES = 4,
	MANAGEMENT_VL = 15,
	LRH_NEXT_IS_BTH = 2,
	LRH_NEXT_IS_GRH = 3,
	GRH_VERSION = 6,
	GRH_NEXT_IS_BTH = 0x1b,
	OPCODE_UD_SEND_ONLY = 0x64,
};

#define QKEY_USE_OWN 0x80000000

size_t ib_build_ud_header(const struct ib_qp *qp, const struct ib_send *send,
			  uint8_t header[IB_UD_HEADER_MAX])
{
	const struct ib_port *port = qp->port;
	const struct ib_address *to = send->address;
	bool is_smp = qp->type == IB_QP_SMI;
	uint16_t pkey_index = qp->type == IB_QP_GSI ? send->pkey_index : qp->attr.pkey_index;
	unsigned int pad = -send->len & 3;
	size_t after_grh = TRANSPORT_BYTES + send->len + pad + ICRC_BYTES;
	size_t routing_len = LRH_BYTES + (to->has_grh ? IB_GRH_BYTES : 0);
	uint8_t *grh = header + LRH_BYTES, *bth = header + routing_len;

	header[0] = (is_smp ? MANAGEMENT_VL : port->lanes[to->sl & 0xf]) << 4;
	header[1] = to->sl << 4 | (to->has_grh ? LRH_NEXT_IS_GRH : LRH_NEXT_IS_BTH);
	store_be16(header + 2, to->dlid);
	store_be16(header + 4, (routing_len + after_grh) / 4);
	store_be16(header + 6, to->dlid == IB_LID_PERMISSIVE
				       ? IB_LID_PERMISSIVE
				       : port->attr.lid | to->source_path_bits);
	if (to->has_grh) {
		store_be32(grh, GRH_VERSION << 28 | to->traffic_class << 20 | to->flow_label);
		store_be16(grh + 4, after_grh);
		grh[6] = GRH_NEXT_IS_BTH;
		grh[7] = to->hop_limit;
		memcpy(grh + 8, &port->attr.gid, sizeof(struct ib_gid));
		memcpy(grh + 24, &to->dgid, sizeof(struct ib_gid));
	}
	bth[0] = OPCODE_UD_SEND_ONLY;
	bth[1] = pad << 4;
	/* QP0 belongs to no partition. */
	store_be16(bth + 2, is_smp || pkey_index >= port->pkey_count ? IB_PKEY_DEFAULT
								     : port->pkeys[pkey_index]);
	store_be32(bth + 4, send->remote_qpn);
	store_be32(bth + 8, qp->send.posted & IB_PSN_MASK);
	store_be32(bth + 12, send->remote_qkey & QKEY_USE_OWN ? qp->attr.qkey : send->remote_qkey);
	store_be32(bth + 16, qp->qpn);
	return routing_len + TRANSPORT_BYTES;
}
