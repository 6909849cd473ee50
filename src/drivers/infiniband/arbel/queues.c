/* Arbel's queues. They are rings in physical memory, and most doorbells are records in ICM. */
#include "arbel.h"

#define EQ_FIRED 0xa /* it takes events but raises no interrupt */
#define LKEY_ENDS_LIST 0x100
#define MOST_SENDS_PER_DOORBELL 255

void arbel_claim_record(struct mlx *hca, unsigned int index, enum arbel_record_kind kind,
			uint32_t number)
{
	struct arbelprm_db_record_st *record = mlx_record(hca, index);

	prm_put(record, ARBEL_RECORD_RES,
		prm_bits(ARBEL_RECORD_NUMBER, number) | prm_bits(ARBEL_RECORD_RES, kind));
}

/* The card sees what the counter stands for before it sees the counter. */
static void update_record(struct mlx *hca, unsigned int index, uint32_t counter)
{
	struct arbelprm_db_record_st *record = mlx_record(hca, index);

	dma_write_barrier();
	prm_put(record, ARBEL_RECORD_COUNTER, counter);
}

void arbel_describe_eq(struct mlx *hca, void *context)
{
	struct arbelprm_eqc_st *eqc = context;

	prm_set(eqc, ARBEL_EQC_OWNER, INFINIHOST_EQ_HARDWARE_OWNS);
	prm_set(eqc, ARBEL_EQC_ST, EQ_FIRED);
	prm_set64(eqc, ARBEL_EQC_START_ADDRESS, hca->eq.memory.bus);
	prm_set(eqc, ARBEL_EQC_LOG_EQ_SIZE, hca->eq.log_entries);
	prm_set(eqc, ARBEL_EQC_PD, hca->pd);
	prm_set(eqc, ARBEL_EQC_LKEY, hca->lkey);
}

void arbel_report_events(struct mlx *hca)
{
	mlx_write(hca->eq_doorbell + 8 * hca->eq.number, hca->eq.consumed);
}

void arbel_describe_cq(struct mlx *hca, struct mlx_ring *cq, void *context)
{
	struct arbelprm_completion_queue_context_st *cqc = context;

	arbel_claim_record(hca, MLX_RECORD_CQ(cq->slot), ARBEL_RECORD_CQ, cq->number);
	arbel_claim_record(hca, MLX_RECORD_CQ_ARM(cq->slot), ARBEL_RECORD_CQ_ARM, cq->number);
	prm_set64(cqc, ARBEL_CQC_START_ADDRESS, cq->memory.bus);
	prm_set(cqc, ARBEL_CQC_LOG_CQ_SIZE, cq->log_entries);
	prm_set(cqc, ARBEL_CQC_USR_PAGE, hca->uar_page);
	prm_set(cqc, ARBEL_CQC_C_EQN, hca->eq.number);
	prm_set(cqc, ARBEL_CQC_PD, hca->pd);
	prm_set(cqc, ARBEL_CQC_L_KEY, hca->lkey);
	prm_set(cqc, ARBEL_CQC_CQN, cq->number);
	prm_set(cqc, ARBEL_CQC_CQ_CI_DB_RECORD, MLX_RECORD_CQ(cq->slot));
	prm_set(cqc, ARBEL_CQC_CQ_STATE_DB_RECORD, MLX_RECORD_CQ_ARM(cq->slot));
}

unsigned int arbel_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most)
{
	const struct mlx_ring *cq = verbs->driver_data;
	unsigned int count = infinihost_take_completions(verbs, into, most);

	if (count)
		update_record(mlx_of(verbs->device), MLX_RECORD_CQ(cq->slot), cq->consumed);
	return count;
}

/* The card reads ahead along the links, so both rings are chained from the start. */
void arbel_prepare_qp(struct mlx_qp *qp)
{
	for (uint32_t i = 0; i < 1U << qp->send.log_entries; i++) {
		struct infinihost_send_wqe *wqe = mlx_wqe(qp, &qp->send, i);

		prm_put(&wqe->next, INFINIHOST_NEXT_NDA_31_6,
			infinihost_wqe_address(qp, &qp->send, i + 1));
	}
	for (uint32_t i = 0; i < 1U << qp->receive.log_entries; i++) {
		struct infinihost_receive_wqe *wqe = mlx_wqe(qp, &qp->receive, i);

		prm_put(&wqe->next, INFINIHOST_NEXT_NDA_31_6,
			infinihost_wqe_address(qp, &qp->receive, i + 1));
		prm_put(&wqe->next, INFINIHOST_NEXT_NDS, sizeof(*wqe) / 16);
		for (size_t j = 0; j < ARRAY_SIZE(wqe->data); j++)
			prm_put(&wqe->data[j], MLX_DATA_L_KEY, LKEY_ENDS_LIST);
	}
	arbel_claim_record(qp->hca, MLX_RECORD_SQ(qp->slot), ARBEL_RECORD_SQ, qp->number);
	arbel_claim_record(qp->hca, MLX_RECORD_RQ(qp->slot), ARBEL_RECORD_RQ, qp->number);
}

uint32_t arbel_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
			   void *context)
{
	struct arbelprm_queue_pair_ee_context_entry_st *qpc = context;

	mlx_describe_queue_sizes(qp, context);
	if (mask & IB_QP_ADDRESS)
		prm_set(qpc, ARBEL_QPC_SCHED_QUEUE, INFINIHOST_RC_SCHED_QUEUE);
	prm_put(qpc, ARBEL_QPC_SND_WQE_BASE_ADR_L, infinihost_wqe_address(qp, &qp->send, 0));
	prm_set(qpc, ARBEL_QPC_SND_DB_RECORD_INDEX, MLX_RECORD_SQ(qp->slot));
	prm_put(qpc, ARBEL_QPC_RCV_WQE_BASE_ADR_L, infinihost_wqe_address(qp, &qp->receive, 0));
	prm_set(qpc, ARBEL_QPC_RCV_DB_RECORD_INDEX, MLX_RECORD_RQ(qp->slot));
	return infinihost_describe_qp(qp, attr, mask, context);
}

void arbel_post_send(struct ib_qp *verbs, const struct ib_send *send)
{
	struct mlx_qp *qp = verbs->driver_data;
	struct infinihost_send_wqe *wqe = infinihost_write_send(qp, send);

	if (verbs->type == IB_QP_UD)
		infinihost_write_address_vector(prm_part(&wqe->ud, MLX_UD_UD_ADDRESS_VECTOR), qp,
						send->address);
	infinihost_link_send(qp, true);
}

void arbel_ring_send(struct ib_qp *verbs)
{
	struct mlx_qp *qp = verbs->driver_data;

	for (uint32_t first = verbs->send.rung, count; first != verbs->send.posted;
	     first += count) {
		count = MIN(verbs->send.posted - first, MOST_SENDS_PER_DOORBELL);
		update_record(qp->hca, MLX_RECORD_SQ(qp->slot), (uint16_t)(first + count));
		infinihost_ring(qp->hca, INFINIHOST_SEND_DOORBELL,
				prm_bits(ARBEL_SEND_DB_WQE_CNT, count) |
					prm_bits(ARBEL_SEND_DB_WQE_COUNTER, first) |
					prm_bits(ARBEL_SEND_DB_NOPCODE, MLX_OPCODE_SEND),
				prm_bits(ARBEL_SEND_DB_QPN, qp->number) |
					prm_bits(ARBEL_SEND_DB_NDS, infinihost_send_size(qp)));
	}
}

void arbel_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len)
{
	const struct mlx_qp *qp = verbs->driver_data;
	struct infinihost_receive_wqe *wqe = mlx_wqe(qp, &qp->receive, verbs->receive.posted);

	mlx_write_data(&wqe->data[0], qp, bus, len);
}

void arbel_ring_receive(struct ib_qp *verbs)
{
	const struct mlx_qp *qp = verbs->driver_data;

	update_record(qp->hca, MLX_RECORD_RQ(qp->slot), (uint16_t)verbs->receive.posted);
}
