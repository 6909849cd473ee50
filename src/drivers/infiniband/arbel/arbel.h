/* Arbel (InfiniHost III Ex) and Sinai (InfiniHost III Lx), in their memory-free mode. */
#pragma once

#include "../infinihost/infinihost.h"
#include "layouts.h"

/* What a doorbell record is for. */
enum arbel_record_kind {
	ARBEL_RECORD_CQ = 1,
	ARBEL_RECORD_CQ_ARM = 2,
	ARBEL_RECORD_SQ = 3,
	ARBEL_RECORD_RQ = 4,
	ARBEL_RECORD_SEPARATOR = 7,
};

/* queues.c */
void arbel_claim_record(struct mlx *hca, unsigned int index, enum arbel_record_kind kind,
			uint32_t number);
void arbel_describe_eq(struct mlx *hca, void *context);
void arbel_report_events(struct mlx *hca);
void arbel_describe_cq(struct mlx *hca, struct mlx_ring *cq, void *context);
unsigned int arbel_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most);
void arbel_prepare_qp(struct mlx_qp *qp);
uint32_t arbel_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
			   void *context);
void arbel_post_send(struct ib_qp *verbs, const struct ib_send *send);
void arbel_ring_send(struct ib_qp *verbs);
void arbel_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len);
void arbel_ring_receive(struct ib_qp *verbs);
