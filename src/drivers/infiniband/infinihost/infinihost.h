/* What the two InfiniHost families, Tavor and Arbel, share beyond hcr/. */
#pragma once

#include "layouts.h"
#include "../hcr/queues.h"

#define INFINIHOST_LOG_RQ_STRIDE 6 /* every WQE is aligned to 64 bytes */
#define INFINIHOST_MEMBER_VALID (1U << 31)
#define INFINIHOST_RESET_VALUE 1
#define INFINIHOST_EQ_HARDWARE_OWNS 1
#define INFINIHOST_SEND_DOORBELL 0x10
/* Connections share a send scheduler's queue of their own, so they cannot starve datagrams. */
#define INFINIHOST_RC_SCHED_QUEUE 1

struct infinihost_receive_wqe {
	struct infinihostprm_wqe_segment_next_st next;
	be32 control[2];
	struct mlxprm_wqe_segment_data_ptr_st data[3];
};

struct infinihost_send_wqe {
	struct infinihostprm_wqe_segment_next_st next;
	union {
		struct infinihostprm_wqe_segment_ctrl_send_st control;
		struct infinihostprm_wqe_segment_ctrl_mlx_st mlx_control;
	};
	union {
		struct mlxprm_wqe_segment_data_ptr_st rc_data;
		struct {
			struct mlxprm_wqe_segment_ud_st ud;
			struct mlxprm_wqe_segment_data_ptr_st ud_data;
		};
		struct {
			struct mlxprm_wqe_segment_data_ptr_st mlx_header, mlx_data, mlx_icrc;
		};
	};
};

/* The low half of a WQE's bus address, which is how links and doorbells name it. */
static inline uint32_t infinihost_wqe_address(const struct mlx_qp *qp,
					      const struct mlx_work_queue *queue, uint32_t counter)
{
	return qp->memory.bus + mlx_wqe_offset(queue, counter);
}

/* Where in the QP's memory the send being posted may keep what the card reads later. */
static inline uint32_t infinihost_annex(const struct mlx_qp *qp)
{
	return qp->annex_offset + mlx_wqe_offset(&qp->send, qp->verbs->send.posted);
}

/* Both dwords in one access, so that nothing can come between them. */
static inline void infinihost_ring(const struct mlx *hca, unsigned int offset, uint32_t first,
				   uint32_t second)
{
	mmio_write_raw64(hca->uar + offset, cpu_to_be64((uint64_t)first << 32 | second));
}

/* setup.c. The first leaves the answer at hca->reply. */
int infinihost_query_limits(struct mlx *hca);
/* Also sizes the tables that both families have, but for the UARs'. */
int infinihost_apply_limits(struct mlx *hca);
void infinihost_describe_tables(const struct mlx *hca, struct infinihostprm_qpcbaseaddr_st *bases);
uint32_t infinihost_describe_qp(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
				struct infinihostprm_queue_pair_ee_context_entry_st *context);
int infinihost_open_port(struct ib_port *port);
/* How many times faster than `rate` the port is, rounded up. */
unsigned int infinihost_slowdown(const struct ib_port *port, enum ib_rate rate);
/* The family's rate code if firmware knows it, else the one that all firmware knows. */
uint8_t infinihost_usable_rate(const struct ib_port *port, uint8_t code);

/* io.c */
unsigned int infinihost_send_size(const struct mlx_qp *qp); /* in units of 16 bytes */
/* Writes all of the request but the address vector of a datagram. */
struct infinihost_send_wqe *infinihost_write_send(struct mlx_qp *qp, const struct ib_send *send);
void infinihost_write_address_vector(struct mlxprm_ud_address_vector_st *vector,
				     const struct mlx_qp *qp, const struct ib_address *address);
/* Chains the request being posted to the one before, where the card may find it at once. */
void infinihost_link_send(struct mlx_qp *qp, bool has_doorbell);
/* Does not tell the card. */
unsigned int infinihost_take_completions(struct ib_cq *verbs, struct ib_completion *into,
					 unsigned int most);
