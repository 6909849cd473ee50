/*
 * The answer to QUERY_DEV_LIM, with logarithms turned into counts. It has the name and the members
 * that Linux's driver for Tavor and Arbel gives it, so that the two can be read side by side.
 * Hermon's QUERY_DEV_CAP is laid out like Arbel's answer, but for the members that are marked.
 */
#pragma once

#include "layouts.h"

/* A count that does not fit stops at 2^31, and a size in bytes at UINT64_MAX. */
struct mthca_dev_lim {
	uint32_t max_srq_sz, max_qp_sz; /* requests in a queue */
	uint32_t reserved_qps, max_qps;
	uint32_t reserved_srqs, max_srqs;
	uint32_t reserved_eecs, max_eecs; /* not on Hermon */
	uint32_t max_cq_sz, reserved_cqs, max_cqs;
	uint32_t max_mpts;
	uint32_t reserved_eqs, max_eqs; /* not on Hermon. The first is the field as it stands */
	uint32_t reserved_mtts;		/* segments on Tavor, else entries */
	uint64_t max_mrw_sz;		/* bytes in a region or window */
	uint32_t reserved_mrws;
	uint32_t max_mtt_seg;
	uint32_t max_requester_per_qp, max_responder_per_qp, max_rdma_global; /* RDMA reads */
	uint8_t local_ca_ack_delay;
	uint8_t max_mtu, max_port_width, max_vl; /* Hermon tells these for each port instead, */
	uint8_t num_ports;
	uint16_t max_gids;	    /* and this, */
	uint16_t stat_rate_support; /* bit n: the family's static rate code n works */
	uint16_t max_pkeys;	    /* and this */
	uint32_t flags;		    /* enum mthca_dev_lim_flag */
	uint8_t reserved_uars;
	uint64_t uar_size; /* bytes, of all UARs together */
	uint32_t min_page_sz;
	uint8_t max_sg;	      /* in a request of either direction, */
	uint16_t max_desc_sz; /* and its bytes */
	uint32_t max_qp_per_mcg, reserved_mgms, max_mcgs;
	uint32_t reserved_pds, max_pds;
	uint32_t reserved_rdds, max_rdds; /* not on Hermon */
	/* Bytes. Hermon has only those of the QPC, EQC, CQC, SRQ and MPT. */
	uint16_t eec_entry_sz, qpc_entry_sz, eeec_entry_sz, eqpc_entry_sz, eqc_entry_sz;
	uint16_t cqc_entry_sz, srq_entry_sz, uar_scratch_entry_sz, mpt_entry_sz;
	union {
		struct {
			uint32_t max_avs;
		} tavor;
		struct {
			bool resize_srq;
			uint32_t max_pbl_sz;
			uint8_t bmme_flags;
			uint32_t reserved_lkey;
			bool lam_required;
			uint64_t max_icm_sz;
		} arbel;
	} hca;
};

enum mthca_dev_lim_flag {
	MTHCA_CAN_RC = 1 << 0,
	MTHCA_CAN_SRQ = 1 << 6,
	MTHCA_CAN_CHECKSUM = 1 << 7, /* reserved on Tavor */
	MTHCA_CAN_ATOMICS = 1 << 18,
};

/* `is_mem_free`: the card keeps its tables in host memory, as all do but Tavor. */
void mthca_parse_dev_lim(const struct mlxprm_query_dev_lim_st *reply, bool is_mem_free,
			 struct mthca_dev_lim *lim);
