/* Hermon's part of the EQ, CQ and QP contexts. */
#include "hermon.h"

#define EQ_FIRED 0xa		/* it takes events but raises no interrupt */
#define ACK_REQUEST_FREQUENCY 8 /* Linux's value: every 2^8 packets */
#define LOG_DATAGRAM_BYTES 13	/* as in Linux: twice the MTU, which leaves room for the headers */
#define SCHED_QUEUE_QP0 0x3f
#define SCHED_QUEUE_DATA 0x83

/* Writes the queue's MTT entry straight into ICM, as Linux does, and returns its byte offset. */
static uint64_t map_queue(struct mlx *hca, unsigned int which, const struct dma *memory)
{
	uint64_t offset = (uint64_t)hermon_mtt_index(hca, which) * hca->limits.mtt.entry_bytes;

	store_be64(hca->mtts + offset, memory->bus | MLX_MTT_PRESENT);
	return offset;
}

static unsigned int log_pages(const struct dma *memory)
{
	return log2_floor(memory->size / PAGE_BYTES);
}

void hermon_describe_eq(struct mlx *hca, void *context)
{
	struct hermonprm_eqc_st *eqc = context;

	prm_set(eqc, HERMON_EQC_ST, EQ_FIRED);
	prm_set(eqc, HERMON_EQC_LOG_EQ_SIZE, hca->eq.log_entries);
	prm_set64(eqc, HERMON_EQC_MTT_BASE_ADDR, map_queue(hca, HERMON_MTT_EQ, &hca->eq.memory));
}

void hermon_describe_cq(struct mlx *hca, struct mlx_ring *cq, void *context)
{
	struct hermonprm_completion_queue_context_st *cqc = context;

	prm_set(cqc, HERMON_CQC_LOG_CQ_SIZE, cq->log_entries);
	prm_set(cqc, HERMON_CQC_USR_PAGE, hca->uar_page);
	prm_set(cqc, HERMON_CQC_C_EQN, hca->eq.number);
	prm_set64(cqc, HERMON_CQC_MTT_BASE_ADDR,
		  map_queue(hca, HERMON_MTT_CQ(cq->slot), &cq->memory));
	prm_set(cqc, HERMON_CQC_LOG2_PAGE_SIZE, log_pages(&cq->memory));
	prm_set64(cqc, HERMON_CQC_DB_RECORD_ADDR, hca->records_bus + 8 * MLX_RECORD_CQ(cq->slot));
}

static void describe_path(const struct ib_qp *verbs, const struct ib_qp_attr *attr,
			  struct hermonprm_address_path_st *path)
{
	struct ib_address address = attr->address;
	/* The scheduler's queue also gives the port, and a connection's service level. */
	unsigned int queue = (verbs->type == IB_QP_SMI ? SCHED_QUEUE_QP0 : SCHED_QUEUE_DATA) |
			     (verbs->port->number - 1) << 6 | (address.sl & 0xf) << 2;

	address.sl = 0;
	mlx_write_path(path, verbs->port, &address);
	prm_set(path, HERMON_PATH_PKEY_INDEX, attr->pkey_index);
	prm_set(path, HERMON_PATH_ACK_TIMEOUT, attr->ack_timeout);
	if (attr->state != IB_QP_INIT)
		prm_set(path, HERMON_PATH_SCHED_QUEUE, queue);
}

uint32_t hermon_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
			    void *context)
{
	struct mlx *hca = qp->hca;
	struct hermonprm_queue_pair_ee_context_entry_st *qpc = context;
	struct mlxprm_queue_pair_ee_context_entry_st *common = context;

	(void)mask;
	mlx_describe_queue_sizes(qp, common);
	prm_set(common, MLX_QPC_ACK_REQ_FREQ, ACK_REQUEST_FREQUENCY);
	if (qp->verbs->type == IB_QP_UD)
		prm_set(common, MLX_QPC_MSG_MAX, LOG_DATAGRAM_BYTES);
	prm_set(qpc, HERMON_QPC_PD, qp->pd);
	prm_set(qpc, HERMON_QPC_RNR_RETRY, attr->rnr_retries);
	describe_path(qp->verbs, attr, prm_part(qpc, HERMON_QPC_PRIMARY_ADDRESS_PATH));
	if (qp->verbs->attr.state == IB_QP_RESET) {
		prm_set64(qpc, HERMON_QPC_DB_RECORD_ADDR,
			  hca->records_bus + 8 * MLX_RECORD_RQ(qp->slot));
		prm_set64(qpc, HERMON_QPC_MTT_BASE_ADDR,
			  map_queue(hca, HERMON_MTT_QP(qp->slot), &qp->memory));
		prm_set(qpc, HERMON_QPC_LOG2_PAGE_SIZE, log_pages(&qp->memory));
	}
	if (hermon_ethernet_of(qp->verbs))
		hermon_ethernet_of(qp->verbs)->describe_qp(context);
	return 0;
}
