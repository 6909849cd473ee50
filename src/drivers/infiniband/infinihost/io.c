/* Send requests and completions of Tavor and Arbel. Each WQE describes the one after it. */
#include <ipxe/string.h>
#include "infinihost.h"

#define MESSAGE_2048 3
#define OPCODE_RECEIVE_ERROR 0xfe
#define OPCODE_SEND_ERROR 0xff
#define SIZE_THROUGH(member) (offsetof(struct infinihost_send_wqe, member) / 16 + 1)

unsigned int infinihost_send_size(const struct mlx_qp *qp)
{
	if (mlx_qp_is_special(qp))
		return SIZE_THROUGH(mlx_icrc);
	return qp->verbs->type == IB_QP_UD ? SIZE_THROUGH(ud_data) : SIZE_THROUGH(rc_data);
}

static void write_management(struct mlx_qp *qp, struct infinihost_send_wqe *wqe,
			     const struct ib_send *send)
{
	const struct ib_address *address = send->address;
	uint32_t annex = infinihost_annex(qp);
	size_t header_bytes =
		ib_build_ud_header(qp->verbs, send, (uint8_t *)qp->memory.cpu + annex);

	prm_put(&wqe->mlx_control, INFINIHOST_MLX_C,
		prm_bits(INFINIHOST_MLX_V15, qp->verbs->type == IB_QP_SMI) |
			prm_bits(INFINIHOST_MLX_SLR, address->dlid == IB_LID_PERMISSIVE) |
			prm_bits(INFINIHOST_MLX_MAX_STATRATE,
				 mlx_static_rate(qp->verbs->port, address)) |
			prm_bits(INFINIHOST_MLX_SL, address->sl) | prm_bits(INFINIHOST_MLX_C, 1));
	prm_put(&wqe->mlx_control, INFINIHOST_MLX_RLID,
		prm_bits(INFINIHOST_MLX_RLID, address->dlid));
	mlx_write_data(&wqe->mlx_header, qp, qp->memory.bus + annex, header_bytes);
	mlx_write_data(&wqe->mlx_data, qp, send->bus, send->len);
	mlx_write_icrc(&wqe->mlx_icrc);
}

struct infinihost_send_wqe *infinihost_write_send(struct mlx_qp *qp, const struct ib_send *send)
{
	struct infinihost_send_wqe *wqe = mlx_wqe(qp, &qp->send, qp->verbs->send.posted);

	/* Not the link: it belongs to the next request, and Arbel may be reading ahead along it. */
	memset(&wqe->control, 0, sizeof(*wqe) - sizeof(wqe->next));
	if (mlx_qp_is_special(qp)) {
		write_management(qp, wqe, send);
		return wqe;
	}
	prm_put(&wqe->control, INFINIHOST_SEND_C,
		prm_bits(INFINIHOST_SEND_TCP_UDP, send->checksum) |
			prm_bits(INFINIHOST_SEND_IP, send->checksum) |
			prm_bits(INFINIHOST_SEND_C, 1) | prm_bits(INFINIHOST_SEND_ALWAYS1, 1));
	if (qp->verbs->type == IB_QP_UD) {
		mlx_write_destination(&wqe->ud, send);
		mlx_write_data(&wqe->ud_data, qp, send->bus, send->len);
	} else {
		mlx_write_data(&wqe->rc_data, qp, send->bus, send->len);
	}
	return wqe;
}

void infinihost_write_address_vector(struct mlxprm_ud_address_vector_st *vector,
				     const struct mlx_qp *qp, const struct ib_address *address)
{
	mlx_write_address_vector(vector, qp, address);
	prm_set(vector, MLX_AV_MSG, MESSAGE_2048);
	/* The second port's GIDs follow the first's. */
	if (address->has_grh)
		prm_set(vector, MLX_AV_MGID_INDEX,
			(qp->verbs->port->number - 1) * qp->hca->limits.gids);
}

void infinihost_link_send(struct mlx_qp *qp, bool has_doorbell)
{
	uint32_t counter = qp->verbs->send.posted;
	struct infinihost_send_wqe *before = mlx_wqe(qp, &qp->send, counter - 1);

	prm_put(&before->next, INFINIHOST_NEXT_NDA_31_6,
		infinihost_wqe_address(qp, &qp->send, counter) | MLX_OPCODE_SEND);
	/* The size makes the link valid, so it comes after all else. */
	dma_write_barrier();
	prm_put(&before->next, INFINIHOST_NEXT_NDS,
		prm_bits(INFINIHOST_NEXT_DBD, has_doorbell) | infinihost_send_size(qp));
}

static void read_completion(const struct infinihostprm_completion_queue_entry_st *entry,
			    struct ib_completion *into)
{
	unsigned int opcode = prm_get(entry, INFINIHOST_CQE_OPCODE);

	*into = (struct ib_completion){ 0 };
	if (opcode >= OPCODE_RECEIVE_ERROR) {
		into->is_send = opcode == OPCODE_SEND_ERROR;
		into->status = prm_status_of(prm_get(entry, INFINIHOST_CQE_SYNDROME));
		return;
	}
	into->is_send = prm_get(entry, INFINIHOST_CQE_S);
	if (into->is_send)
		return;
	into->len = prm_get(entry, INFINIHOST_CQE_BYTE_CNT);
	into->source_qpn = prm_get(entry, INFINIHOST_CQE_RQPN);
	into->slid = prm_get(entry, INFINIHOST_CQE_RLID);
	into->pkey_index = prm_get(entry, INFINIHOST_CQE_PKEY_INDX);
	into->sl = prm_get(entry, INFINIHOST_CQE_SL);
	into->path_bits = prm_get(entry, INFINIHOST_CQE_ML_PATH);
	into->has_grh = prm_get(entry, INFINIHOST_CQE_G);
	into->checksum_ok = prm_get(entry, INFINIHOST_CQE_IPOK) &&
			    (prm_get(entry, INFINIHOST_CQE_CHECKSUM_15_8) &
			     prm_get(entry, INFINIHOST_CQE_CHECKSUM_7_0)) == 0xff;
}

/*
 * Requests complete in order, so the WQE's address is not needed. That is just as well: some
 * firmware gets it wrong for the last entry of a receive queue.
 */
unsigned int infinihost_take_completions(struct ib_cq *verbs, struct ib_completion *into,
					 unsigned int most)
{
	struct mlx_ring *cq = verbs->driver_data;
	unsigned int count = 0;
	const void *entry;

	for (; count < most && (entry = mlx_ring_peek(cq, false)); count++) {
		read_completion(entry, &into[count]);
		into[count].checksum_ok &= mlx_checks_sums(verbs);
		mlx_ring_consume(cq, false);
	}
	return count;
}
