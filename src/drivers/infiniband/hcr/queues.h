/* Completion queues, queue pairs, doorbell records, parts of requests and multicast groups. */
#pragma once

#include "card.h"

/* ring.c: CQs, and what they share with the EQ. */
int mlx_ring_alloc(struct mlx *hca, struct mlx_ring *ring, unsigned int log_entries);
int mlx_create_cq(struct ib_cq *verbs);
void mlx_destroy_cq(struct ib_cq *verbs);

/* Otherwise the checksum fields of a completion are undefined. */
static inline bool mlx_checks_sums(const struct ib_cq *verbs)
{
	return verbs->qp->type == IB_QP_UD && verbs->device->limits.flags & IB_CAN_CHECKSUM;
}

/* Every kind of entry has its owner bit here. */
#define MLX_OWNER_BYTE 0x1f
#define MLX_OWNER_BIT 0x80

static inline uint8_t *mlx_ring_entry(const struct mlx_ring *ring, uint32_t counter)
{
	return (uint8_t *)ring->memory.cpu +
	       (counter & ((1U << ring->log_entries) - 1)) * MLX_ENTRY_BYTES;
}

/* The next entry, or NULL if the card has not written it yet. */
static inline const void *mlx_ring_peek(const struct mlx_ring *ring, bool owner_alternates)
{
	const uint8_t *entry = mlx_ring_entry(ring, ring->consumed);
	bool owner = ((const volatile uint8_t *)entry)[MLX_OWNER_BYTE] & MLX_OWNER_BIT;

	if (owner != (owner_alternates && (ring->consumed >> ring->log_entries & 1)))
		return NULL;
	dma_read_barrier();
	return entry;
}

static inline void mlx_ring_consume(struct mlx_ring *ring, bool owner_alternates)
{
	if (!owner_alternates)
		mlx_ring_entry(ring, ring->consumed)[MLX_OWNER_BYTE] = MLX_OWNER_BIT;
	ring->consumed++;
}

/* qp.c */
int mlx_claim_special_qps(struct mlx *hca);
int mlx_create_qp(struct ib_qp *verbs);
int mlx_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask);
void mlx_describe_queue_sizes(const struct mlx_qp *qp,
			      struct mlxprm_queue_pair_ee_context_entry_st *context);
void mlx_stop_qp(struct mlx_qp *qp);
void mlx_destroy_qp(struct ib_qp *verbs);

static inline bool mlx_qp_is_special(const struct mlx_qp *qp)
{
	return qp->slot < MLX_SPECIAL_QPS;
}

static inline uint32_t mlx_wqe_offset(const struct mlx_work_queue *queue, uint32_t counter)
{
	return queue->offset + ((counter & ((1U << queue->log_entries) - 1)) << queue->log_stride);
}

static inline void *mlx_wqe(const struct mlx_qp *qp, const struct mlx_work_queue *queue,
			    uint32_t counter)
{
	return (uint8_t *)qp->memory.cpu + mlx_wqe_offset(queue, counter);
}

/*
 * Where in hca->records each doorbell record lies, in units of 8 bytes. The order is Arbel's: two
 * kinds fill the page from the bottom and two from the top, with a separator between them.
 */
#define MLX_RECORD_CQ_ARM(slot) (2 * (slot))
#define MLX_RECORD_SQ(slot) (2 * (slot) + 1)
#define MLX_RECORD_SEPARATOR (2 * MLX_QUEUES)
#define MLX_RECORD_RQ(slot) (510 - 2 * (slot))
#define MLX_RECORD_CQ(slot) (511 - 2 * (slot))

static inline void *mlx_record(const struct mlx *hca, unsigned int index)
{
	return hca->records + 8 * index;
}

/* Arbel's firmware takes each record that is not zero for one in use. */
static inline void mlx_clear_records(const struct mlx *hca, unsigned int low, unsigned int high)
{
	*(volatile uint64_t *)mlx_record(hca, low) = 0;
	*(volatile uint64_t *)mlx_record(hca, high) = 0;
}

/* segments.c: the parts of a request that all families write alike. The targets are zeroed. */
void mlx_write_path(void *path, const struct ib_port *port, const struct ib_address *address);
/* The family's code for the rate that a send to this address must not exceed. */
uint8_t mlx_static_rate(const struct ib_port *port, const struct ib_address *address);
void mlx_write_address_vector(struct mlxprm_ud_address_vector_st *vector, const struct mlx_qp *qp,
			      const struct ib_address *address);
void mlx_write_destination(struct mlxprm_wqe_segment_ud_st *segment, const struct ib_send *send);
/* After the last data segment of QP0 and QP1: four bytes that the card replaces with the ICRC. */
void mlx_write_icrc(struct mlxprm_wqe_segment_data_ptr_st *segment);

static inline void mlx_write_data(struct mlxprm_wqe_segment_data_ptr_st *segment,
				  const struct mlx_qp *qp, uint64_t bus, uint32_t len)
{
	/* A count of 0 would mean 2 GiB. No bytes are written as inline data. */
	prm_put(segment, MLX_DATA_BYTE_COUNT, len ? len : prm_bits(MLX_DATA_INLINE, 1));
	prm_put(segment, MLX_DATA_L_KEY, qp->lkey);
	prm_set64(segment, MLX_DATA_LOCAL_ADDRESS, bus);
}

/* multicast.c */
int mlx_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid, uint16_t mlid);
void mlx_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid);
void mlx_leave_all_groups(struct mlx_qp *qp);

/* The lower half of the table is hashed into, and collisions go to the upper. */
static inline uint32_t mlx_multicast_buckets(const struct mlx *hca)
{
	return 1U << hca->tables[MLX_TABLE_MCG].log_entries >> 1;
}
