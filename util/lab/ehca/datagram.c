/* The address vector in a datagram's WQE. */
#include "ehca/card.h"
#include "ehca/wqe.h"

enum {
	IP_VERSION = 6,
	NEXT_HEADER = 0x1b,
};

/* These two return what is wrong, or NULL. */
static const char *read_grh(const struct lab_hca_port *port, const uint8_t *wqe,
			    struct lab_path *path)
{
	uint64_t word = lab_get64(wqe + WQE_GRH), guid = lab_get64(wqe + WQE_SGID + 8);

	if (field(word, 0, 3) != IP_VERSION || field(word, 32, 55) != NEXT_HEADER ||
	    field(word, 4, 12) > UINT8_MAX)
		return "a GRH with a wrong version, class, length or next header";
	path->global = true;
	path->grh = (struct lab_grh){ .traffic_class = field(word, 4, 12),
				      .flow_label = field(word, 13, 31),
				      .hop_limit = field(word, 56, 63) };
	memcpy(path->grh.dgid, wqe + WQE_DGID, LAB_GID_LEN);
	/* The prefix is not compared: the manager may have changed it a moment ago. */
	for (; path->gid_index < port->guid_count; path->gid_index++)
		if (guid && port->guids[path->gid_index] == guid)
			return NULL;
	return "a source GID that is not the port's";
}

static const char *read_vector(struct lab_hca *hca, const struct lab_qp *qp, const uint8_t *wqe,
			       struct lab_datagram *datagram)
{
	const struct lab_hca_port *port = lab_qp_port(hca, qp);
	uint16_t pkey_index =
		qp->wire_number == 1 ? lab_get16(wqe + WQE_PKEY_INDEX) : qp->pkey_index;

	*datagram = (struct lab_datagram){ .path = { .dlid = lab_get16(wqe + WQE_DLID),
						     .sl = wqe[WQE_SL],
						     .path_bits = wqe[WQE_PATH_BITS] },
					   .dest_qpn = lab_get24(wqe + WQE_REMOTE_QPN),
					   .qkey = lab_get32(wqe + WQE_QKEY),
					   .pkey_index = (uint8_t)pkey_index };
	if (!datagram->dest_qpn)
		return "QP0 as its destination";
	if (datagram->qkey >> 31 && datagram->qkey != qp->qkey)
		return "a Q_Key with the top bit set, for which the driver must put the QP's own";
	if (wqe[WQE_MTU] != qp->mtu)
		return "an MTU code that is not the port's, or on QP1 not 1";
	if (wqe[WQE_SL] > 15 || wqe[WQE_HAS_GRH] > 1 || pkey_index >= port->pkey_count)
		return "an SL, a GRH flag or a P_Key index that is out of range";
	if (wqe[WQE_HAS_GRH])
		return read_grh(port, wqe, &datagram->path);
	return lab_lid_is_multicast(datagram->path.dlid) ? "a multicast LID and no GRH" : NULL;
}

enum lab_syndrome lab_ehca_send_datagram(struct lab_hca *hca, struct lab_qp *engine,
					 const struct lab_send *send)
{
	struct lab_datagram datagram;
	const char *fault = read_vector(hca, engine, send->wqe, &datagram);

	if (fault)
		return lab_datagram_reject(hca, engine, LAB_SYNDROME_OPERATION, fault);
	return lab_datagram_send(hca, engine, send, &datagram);
}
