/* Tavor (InfiniHost), and the InfiniHost III Ex when its firmware makes it act as one. */
#pragma once

#include "../infinihost/infinihost.h"
#include "layouts.h"

/* queues.c */
void tavor_describe_eq(struct mlx *hca, void *context);
void tavor_report_events(struct mlx *hca);
void tavor_describe_cq(struct mlx *hca, struct mlx_ring *cq, void *context);
unsigned int tavor_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most);
void tavor_prepare_qp(struct mlx_qp *qp);
uint32_t tavor_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
			   void *context);
void tavor_post_send(struct ib_qp *verbs, const struct ib_send *send);
void tavor_ring_send(struct ib_qp *verbs);
void tavor_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len);
void tavor_ring_receive(struct ib_qp *verbs);
