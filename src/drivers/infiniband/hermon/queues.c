/*
 * Hermon's data path. The card reads send requests ahead of time, in blocks of 64 bytes, and
 * believes each block by its first dword: the owner bit in a request's first block, and in the
 * second anything but a stamp of all ones. So that dword is always written last.
 */
#include <ipxe/string.h>
#include "hermon.h"

#define SEND_DOORBELL 0x14
#define BLOCK_DWORDS 16
#define STAMP UINT32_MAX
#define COMPLETION_WANTED 3
#define OPCODE_ERROR 0x1e

/* A send request, built here before it is copied to the ring. */
union send_wqe {
	be32 dw[2 * BLOCK_DWORDS];
	struct {
		struct hermonprm_wqe_segment_ctrl_send_st control;
		union {
			struct mlxprm_wqe_segment_ud_st ud;
			struct mlxprm_wqe_segment_data_ptr_st data; /* where there is no address */
		};
	};
	struct hermonprm_wqe_segment_ctrl_mlx_st mlx_control;
};
_Static_assert(sizeof(union send_wqe) == 1 << MLX_LOG_SQ_STRIDE, "two blocks");

void hermon_report_events(struct mlx *hca)
{
	mlx_write(hca->eq_doorbell, prm_bits(HERMON_EVENT_DB_CI, hca->eq.consumed));
}

static bool checksum_is_good(const struct hermonprm_completion_queue_entry_st *entry)
{
	return prm_get(entry, HERMON_CQE_IPOK) &&
	       (prm_get(entry, HERMON_CQE_TCP) || prm_get(entry, HERMON_CQE_UDP)) &&
	       (prm_get(entry, HERMON_CQE_CHECKSUM) == 0xffff || prm_get(entry, HERMON_CQE_L4_OK));
}

static void read_completion(const struct hermonprm_completion_queue_entry_st *entry,
			    struct ib_completion *into, const struct ib_cq *cq)
{
	*into = (struct ib_completion){ .is_send = prm_get(entry, HERMON_CQE_S_R) };
	if (prm_get(entry, HERMON_CQE_OPCODE) == OPCODE_ERROR) {
		into->status = prm_status_of(prm_get(entry, HERMON_CQE_SYNDROME));
	} else if (!into->is_send && hermon_ethernet_of(cq->qp)) {
		hermon_ethernet_of(cq->qp)->read_frame(entry, into);
	} else if (!into->is_send) {
		into->len = prm_get(entry, HERMON_CQE_BYTE_CNT);
		into->source_qpn = prm_get(entry, HERMON_CQE_RQPN);
		into->slid = prm_get(entry, HERMON_CQE_SLID);
		into->pkey_index = prm_get(entry, HERMON_CQE_PKEY_INDEX);
		into->sl = prm_get(entry, HERMON_CQE_SL);
		into->path_bits = prm_get(entry, HERMON_CQE_ML_PATH);
		into->has_grh = prm_get(entry, HERMON_CQE_G);
		into->checksum_ok = mlx_checks_sums(cq) && checksum_is_good(entry);
	}
}

unsigned int hermon_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most)
{
	struct mlx_ring *cq = verbs->driver_data;
	unsigned int count = 0;
	const void *entry;

	for (; count < most && (entry = mlx_ring_peek(cq, true)); count++) {
		read_completion(entry, &into[count], verbs);
		mlx_ring_consume(cq, true);
	}
	if (count) {
		struct hermonprm_cq_db_record_st *record =
			mlx_record(mlx_of(verbs->device), MLX_RECORD_CQ(cq->slot));

		dma_write_barrier();
		prm_put(record, HERMON_CQ_RECORD_UPDATE_CI,
			prm_bits(HERMON_CQ_RECORD_UPDATE_CI, cq->consumed));
	}
	return count;
}

static void stamp(struct mlx_qp *qp, uint32_t counter)
{
	volatile be32 *wqe = mlx_wqe(qp, &qp->send, counter);

	wqe[BLOCK_DWORDS] = STAMP;
}

void hermon_prepare_qp(struct mlx_qp *qp)
{
	for (uint32_t i = 0; i < 1U << qp->send.log_entries; i++) {
		union send_wqe *wqe = mlx_wqe(qp, &qp->send, i);

		prm_put(&wqe->control, HERMON_SEND_OWNER, prm_bits(HERMON_SEND_OWNER, 1));
		prm_put(&wqe->control, HERMON_SEND_DS, sizeof(*wqe) / 16);
		stamp(qp, i);
	}
}

/* Inline data may not cross into the next block, so headers with a GRH take two segments. */
static uint8_t *write_inline(union send_wqe *wqe, const uint8_t *bytes, size_t len)
{
	uint8_t *start = (uint8_t *)wqe;
	size_t at = sizeof(wqe->mlx_control);

	while (len) {
		size_t piece = MIN(len, 4 * BLOCK_DWORDS - at % (4 * BLOCK_DWORDS) - 4);

		store_be32(start + at, prm_bits(MLX_DATA_INLINE, 1) | piece);
		memcpy(start + at + 4, bytes, piece);
		at = align_up(at + 4 + piece, 16);
		bytes += piece;
		len -= piece;
	}
	return start + at;
}

/* Each returns where the payload's segment goes. */
static void *write_management(const struct ib_qp *verbs, union send_wqe *wqe,
			      const struct ib_send *send)
{
	struct hermonprm_wqe_segment_ctrl_mlx_st *control = &wqe->mlx_control;
	uint8_t header[IB_UD_HEADER_MAX];

	prm_set(control, HERMON_MLX_V15, verbs->type == IB_QP_SMI);
	prm_set(control, HERMON_MLX_SLR, send->address->dlid == IB_LID_PERMISSIVE);
	prm_set(control, HERMON_MLX_MAX_STATRATE, mlx_static_rate(verbs->port, send->address));
	prm_set(control, HERMON_MLX_SL, send->address->sl);
	prm_set(control, HERMON_MLX_C, COMPLETION_WANTED);
	prm_set(control, HERMON_MLX_RLID, send->address->dlid);
	return write_inline(wqe, header, ib_build_ud_header(verbs, send, header));
}

static void *write_ordinary(const struct mlx_qp *qp, union send_wqe *wqe,
			    const struct ib_send *send)
{
	bool is_frame = qp->verbs->type == IB_QP_ETHERNET;

	prm_put(&wqe->control, HERMON_SEND_C,
		prm_bits(HERMON_SEND_TCP_UDP, send->checksum) |
			prm_bits(HERMON_SEND_IP, send->checksum) |
			prm_bits(HERMON_SEND_C, COMPLETION_WANTED) |
			prm_bits(HERMON_SEND_S, is_frame));
	if (is_frame || qp->verbs->type == IB_QP_RC)
		return &wqe->data;
	mlx_write_address_vector(prm_part(&wqe->ud, MLX_UD_UD_ADDRESS_VECTOR), qp, send->address);
	mlx_write_destination(&wqe->ud, send);
	return &wqe->dw[BLOCK_DWORDS];
}

static void publish(volatile be32 *ring, const union send_wqe *wqe, unsigned int dwords)
{
	/* Backwards: that puts the first dword of each block after the rest of it. */
	while (dwords--) {
		if (dwords % BLOCK_DWORDS == 0)
			dma_write_barrier();
		ring[dwords] = wqe->dw[dwords];
	}
}

void hermon_post_send(struct ib_qp *verbs, const struct ib_send *send)
{
	struct mlx_qp *qp = verbs->driver_data;
	uint32_t counter = verbs->send.posted;
	union send_wqe wqe = { 0 };
	struct mlxprm_wqe_segment_data_ptr_st *segment =
		mlx_qp_is_special(qp) ? write_management(verbs, &wqe, send)
				      : write_ordinary(qp, &wqe, send);

	mlx_write_data(segment++, qp, send->bus, send->len);
	if (mlx_qp_is_special(qp))
		mlx_write_icrc(segment++);

	unsigned int dwords = (be32 *)segment - wqe.dw;

	/* Both kinds of control segment start alike. */
	prm_put(&wqe.control, HERMON_SEND_DS, dwords / 4);
	prm_put(&wqe.control, HERMON_SEND_OWNER,
		prm_bits(HERMON_SEND_OWNER, counter >> qp->send.log_entries) | MLX_OPCODE_SEND);
	stamp(qp, counter + HERMON_SPARE_SENDS);
	publish(mlx_wqe(qp, &qp->send, counter), &wqe, dwords);
}

void hermon_ring_send(struct ib_qp *verbs)
{
	const struct mlx_qp *qp = verbs->driver_data;

	mlx_write(qp->hca->uar + SEND_DOORBELL, prm_bits(HERMON_SEND_DB_QN, qp->number));
}

void hermon_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len)
{
	const struct mlx_qp *qp = verbs->driver_data;

	mlx_write_data(mlx_wqe(qp, &qp->receive, verbs->receive.posted), qp, bus, len);
}

void hermon_ring_receive(struct ib_qp *verbs)
{
	const struct mlx_qp *qp = verbs->driver_data;
	struct hermonprm_qp_db_record_st *record = mlx_record(qp->hca, MLX_RECORD_RQ(qp->slot));

	dma_write_barrier();
	prm_put(record, HERMON_QP_RECORD_COUNTER,
		prm_bits(HERMON_QP_RECORD_COUNTER, verbs->receive.posted));
}
