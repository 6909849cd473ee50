/*
 * Tavor's queues. The card knows no ring of work requests: a doorbell gives it the first of a
 * chain, and it follows the links until one has a size of 0. Every doorbell is a register.
 */
#include "tavor.h"

#define RECEIVE_DOORBELL 0x18
#define CQ_DOORBELL 0x20
#define EQ_DOORBELL 0x28
#define CQ_ADVANCE 1 /* by the parameter plus one */
#define EQ_SET_INDEX 4
#define EQ_FIRED 2     /* it takes events but raises no interrupt */
#define RECEIVE_SIZE 2 /* the head and one scatter entry, in units of 16 bytes */
#define RECEIVE_LINK_FLAG 1
#define MOST_RECEIVES_PER_DOORBELL 256

/* The EQ and the CQs lie at physical addresses, with TR clear, as in Mellanox's Etherboot driver.
 */
void tavor_describe_eq(struct mlx *hca, void *context)
{
	struct tavorprm_eqc_st *eqc = context;

	prm_set(eqc, TAVOR_EQC_OWNER, INFINIHOST_EQ_HARDWARE_OWNS);
	prm_set(eqc, TAVOR_EQC_ST, EQ_FIRED);
	prm_set64(eqc, TAVOR_EQC_START_ADDRESS, hca->eq.memory.bus);
	prm_set(eqc, TAVOR_EQC_LOG_EQ_SIZE, hca->eq.log_entries);
	prm_set(eqc, TAVOR_EQC_USR_PAGE, hca->uar_page);
	prm_set(eqc, TAVOR_EQC_PD, hca->pd);
	prm_set(eqc, TAVOR_EQC_LKEY, hca->lkey);
}

void tavor_report_events(struct mlx *hca)
{
	infinihost_ring(hca, EQ_DOORBELL,
			prm_bits(TAVOR_EQ_DB_EQ_CMD, EQ_SET_INDEX) |
				prm_bits(TAVOR_EQ_DB_EQN, hca->eq.number),
			hca->eq.consumed & ((1U << hca->eq.log_entries) - 1));
}

void tavor_describe_cq(struct mlx *hca, struct mlx_ring *cq, void *context)
{
	struct tavorprm_completion_queue_context_st *cqc = context;

	prm_set64(cqc, TAVOR_CQC_START_ADDRESS, cq->memory.bus);
	prm_set(cqc, TAVOR_CQC_LOG_CQ_SIZE, cq->log_entries);
	prm_set(cqc, TAVOR_CQC_USR_PAGE, hca->uar_page);
	prm_set(cqc, TAVOR_CQC_E_EQN, hca->eq.number);
	prm_set(cqc, TAVOR_CQC_C_EQN, hca->eq.number);
	prm_set(cqc, TAVOR_CQC_PD, hca->pd);
	prm_set(cqc, TAVOR_CQC_L_KEY, hca->lkey);
	prm_set(cqc, TAVOR_CQC_CQN, cq->number);
}

/* An error entry may stand for a whole chain. The verbs layer needs no flushes, so none is made. */
unsigned int tavor_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most)
{
	struct mlx_ring *cq = verbs->driver_data;
	unsigned int count = infinihost_take_completions(verbs, into, most);
	uint32_t unreported = cq->consumed - cq->reported;

	/* The doorbell can wait while the card still has room for all that may complete. */
	if (unreported + verbs->depth >= 1U << cq->log_entries) {
		infinihost_ring(mlx_of(verbs->device), CQ_DOORBELL,
				prm_bits(TAVOR_CQ_DB_CQ_CMD, CQ_ADVANCE) |
					prm_bits(TAVOR_CQ_DB_CQN, cq->number),
				unreported - 1);
		cq->reported = cq->consumed;
	}
	return count;
}

void tavor_prepare_qp(struct mlx_qp *qp)
{
	for (uint32_t i = 0; i < 1U << qp->receive.log_entries; i++) {
		struct infinihost_receive_wqe *wqe = mlx_wqe(qp, &qp->receive, i);

		prm_put(&wqe->next, INFINIHOST_NEXT_NDA_31_6,
			infinihost_wqe_address(qp, &qp->receive, i + 1) | RECEIVE_LINK_FLAG);
	}
}

uint32_t tavor_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
			   void *context)
{
	struct tavorprm_queue_pair_ee_context_entry_st *qpc = context;

	if (mask & IB_QP_ADDRESS)
		prm_set(qpc, TAVOR_QPC_SCHED_QUEUE, INFINIHOST_RC_SCHED_QUEUE);
	return infinihost_describe_qp(qp, attr, mask, context);
}

/* The card fetches the vector when it sends, so each request has a copy in host memory. */
static void point_to_address_vector(struct mlx_qp *qp, struct tavorprm_wqe_segment_ud_st *segment,
				    const struct ib_address *address)
{
	uint32_t annex = infinihost_annex(qp);
	struct mlxprm_ud_address_vector_st *vector = (void *)((uint8_t *)qp->memory.cpu + annex);

	*vector = (struct mlxprm_ud_address_vector_st){ 0 };
	infinihost_write_address_vector(vector, qp, address);
	prm_put(segment, TAVOR_UD_L_KEY, qp->hca->lkey);
	prm_set64(segment, TAVOR_UD_AV_ADDRESS, qp->memory.bus + annex);
}

void tavor_post_send(struct ib_qp *verbs, const struct ib_send *send)
{
	struct mlx_qp *qp = verbs->driver_data;
	struct infinihost_send_wqe *wqe = infinihost_write_send(qp, send);

	wqe->next = (struct infinihostprm_wqe_segment_next_st){ 0 }; /* the chain ends here */
	if (verbs->type == IB_QP_UD)
		point_to_address_vector(qp, (void *)&wqe->ud, send->address);
	infinihost_link_send(qp, verbs->send.posted == verbs->send.rung);
}

void tavor_ring_send(struct ib_qp *verbs)
{
	const struct mlx_qp *qp = verbs->driver_data;

	infinihost_ring(qp->hca, INFINIHOST_SEND_DOORBELL,
			infinihost_wqe_address(qp, &qp->send, verbs->send.rung) |
				prm_bits(TAVOR_SEND_DB_NOPCODE, MLX_OPCODE_SEND),
			prm_bits(TAVOR_SEND_DB_QPN, qp->number) |
				prm_bits(TAVOR_SEND_DB_NDS, infinihost_send_size(qp)));
}

void tavor_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len)
{
	const struct mlx_qp *qp = verbs->driver_data;
	struct infinihost_receive_wqe *wqe = mlx_wqe(qp, &qp->receive, verbs->receive.posted);
	struct infinihost_receive_wqe *before =
		mlx_wqe(qp, &qp->receive, verbs->receive.posted - 1);

	prm_put(&wqe->next, INFINIHOST_NEXT_NDS, prm_bits(INFINIHOST_NEXT_DBD, 1));
	mlx_write_data(&wqe->data[0], qp, bus, len);
	dma_write_barrier();
	prm_put(&before->next, INFINIHOST_NEXT_NDS,
		prm_bits(INFINIHOST_NEXT_DBD, 1) | RECEIVE_SIZE);
}

void tavor_ring_receive(struct ib_qp *verbs)
{
	const struct mlx_qp *qp = verbs->driver_data;
	uint32_t end = verbs->receive.posted;

	for (uint32_t first = verbs->receive.rung, count; first != end; first += count) {
		count = MIN(end - first, MOST_RECEIVES_PER_DOORBELL);
		infinihost_ring(qp->hca, RECEIVE_DOORBELL,
				infinihost_wqe_address(qp, &qp->receive, first) |
					prm_bits(TAVOR_RECEIVE_DB_NDS, RECEIVE_SIZE),
				prm_bits(TAVOR_RECEIVE_DB_QPN, qp->number) |
					prm_bits(TAVOR_RECEIVE_DB_CREDITS, count));
	}
}
