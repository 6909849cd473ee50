/* Completion queues, queue pairs and multicast groups. */
#pragma once

#include "card.h"

/* An entry's last byte. Its low bit tells the lap in which the card wrote it. */
#define MLX5_OWNER_BYTE (MLX5_ENTRY_BYTES - 1)
#define MLX5_EMPTY_EVENT 0x01
#define MLX5_EMPTY_COMPLETION 0xf1

#define MLX5_BLOCK_BYTES 64 /* a send queue counts in these */

struct mlx5_qp {
	struct mlx5_object object;
	struct mlx5_object started; /* held while it is not in RESET */
	struct list memberships;
	struct mlx5 *hca;
	const struct mlx5_domain *domain;
	struct dma memory; /* the receive queue, the send queue, the doorbell record */
	struct mlx5_wqe_data_seg *receives;
	uint8_t *blocks;
	struct mlx5_doorbell_record *record;
	uint8_t log_receives, log_blocks;
	uint8_t blocks_per_send; /* always the same, so that no request wraps round the ring */
	bool has_offloads;
};

/* cq.c: CQs, and what they share with the EQ. */
int mlx5_ring_alloc(struct mlx5 *hca, struct mlx5_ring *ring, unsigned int log_entries,
		    uint8_t empty);
int mlx5_create_cq(struct ib_cq *verbs);
void mlx5_destroy_cq(struct ib_cq *verbs);
unsigned int mlx5_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most);

static inline size_t mlx5_ring_bytes(const struct mlx5_ring *ring)
{
	return (size_t)MLX5_ENTRY_BYTES << ring->log_entries;
}

/* The next entry, or NULL if the card has not written it yet. */
static inline const void *mlx5_ring_peek(const struct mlx5_ring *ring)
{
	const uint8_t *entry =
		(const uint8_t *)ring->memory.cpu +
		((size_t)ring->consumed * MLX5_ENTRY_BYTES & (mlx5_ring_bytes(ring) - 1));

	if ((((const volatile uint8_t *)entry)[MLX5_OWNER_BYTE] ^
	     ring->consumed >> ring->log_entries) &
	    1)
		return NULL;
	dma_read_barrier();
	return entry;
}

/* qp.c */
int mlx5_create_qp(struct ib_qp *verbs);
int mlx5_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask);
void mlx5_destroy_qp(struct ib_qp *verbs);

static inline bool mlx5_sends_grh(const struct ib_qp *verbs, const struct ib_address *address)
{
	return address->has_grh || (verbs->port->attr.needs_grh && verbs->type != IB_QP_SMI);
}

/* requests.c */
void mlx5_post_send(struct ib_qp *verbs, const struct ib_send *send);
void mlx5_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len);
void mlx5_ring_send(struct ib_qp *verbs);
void mlx5_ring_receive(struct ib_qp *verbs);

/* multicast.c */
int mlx5_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid, uint16_t mlid);
void mlx5_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid);
void mlx5_leave_all_groups(struct mlx5_qp *qp);
