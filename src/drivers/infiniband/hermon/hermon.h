/* Hermon: ConnectX, ConnectX-2, ConnectX-3 and ConnectX-3 Pro. */
#pragma once

#include "../hcr/queues.h"
#include "layouts.h"

/* The card reads 2 KiB ahead in a send queue, and that much plus one request must stay idle. */
#define HERMON_SPARE_SENDS ((2048 >> MLX_LOG_SQ_STRIDE) + 1)
#define HERMON_LOG_RQ_STRIDE 4 /* one scatter entry */

/*
 * Each queue is one large page, so it needs one MTT entry. The entries are a cache line apart, and
 * the first is clear of the lines that firmware writes.
 */
#define HERMON_MTT_SPACING 8
#define HERMON_MTT_EQ 0
#define HERMON_MTT_CQ(slot) (1 + (slot))
#define HERMON_MTT_QP(slot) (1 + MLX_QUEUES + (slot))
#define HERMON_MTT_COUNT HERMON_MTT_QP(MLX_QUEUES)

static inline uint32_t hermon_mtt_index(const struct mlx *hca, unsigned int which)
{
	return align_up(hca->limits.mtt.reserved, HERMON_MTT_SPACING) + which * HERMON_MTT_SPACING;
}

/* In a pci_id's driver_data. */
#define HERMON_ALWAYS_SENSES 1 /* its ports, although it has no flag to say so */
#define HERMON_ETHERNET_ONLY 2

/* Ethernet, if the image has it: at most one entry. Without it, such a port is left alone. */
struct hermon_ethernet {
	struct ib_ethernet_ops verbs;
	void (*describe_qp)(void *context); /* amends what any other QP would have */
	void (*read_frame)(const struct hermonprm_completion_queue_entry_st *entry,
			   struct ib_completion *into);
};
TABLE_DECLARE(hermon_ethernets, const struct hermon_ethernet);

static inline const struct hermon_ethernet *hermon_ethernet_of(const struct ib_qp *qp)
{
	return qp->type == IB_QP_ETHERNET ? (const struct hermon_ethernet *)qp->port->ethernet
					  : NULL;
}

/* hermon.c */
int hermon_start(struct pci_device *pci);

/* contexts.c */
void hermon_describe_eq(struct mlx *hca, void *context);
void hermon_describe_cq(struct mlx *hca, struct mlx_ring *cq, void *context);
uint32_t hermon_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
			    void *context);

/* queues.c */
void hermon_report_events(struct mlx *hca);
unsigned int hermon_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most);
void hermon_prepare_qp(struct mlx_qp *qp);
void hermon_post_send(struct ib_qp *verbs, const struct ib_send *send);
void hermon_ring_send(struct ib_qp *verbs);
void hermon_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len);
void hermon_ring_receive(struct ib_qp *verbs);

/* port.c */
int hermon_probe_ports(struct mlx *hca);
int hermon_apply_port_type(struct ib_port *port);
int hermon_prepare_port(struct ib_port *port);
int hermon_open_port(struct ib_port *port);
uint8_t hermon_static_rate(const struct ib_port *port, enum ib_rate rate);
