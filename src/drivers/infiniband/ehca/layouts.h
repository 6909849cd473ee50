/*
 * What the eHCA and its firmware read and write in RAM. IBM published no manual: the places are
 * those that Linux's ib_ehca used. Everything is big-endian.
 */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/verbs.h>

/* IBM counts the bits of a doubleword from the top, so that 63 is the lowest. */
#define IBM_BIT(number) (1ULL << (63 - (number)))

static inline uint64_t ibm_put(uint64_t value, unsigned int first, unsigned int last)
{
	ASSERT(!(value >> (last - first) >> 1));
	return value << (63 - last);
}

static inline uint64_t ibm_get(uint64_t doubleword, unsigned int first, unsigned int last)
{
	return doubleword << first >> (63 - last + first);
}

#define EHCA_PKEYS 16

/* H_QUERY_QP fills it and H_MODIFY_QP reads it. Members that end in _al are the alternate path. */
struct hcp_modify_qp_control_block {
	be32 qkey;
	be32 rdd;
	be32 send_psn;
	be32 receive_psn;
	be32 prim_phys_port;
	be32 alt_phys_port;
	be32 prim_p_key_idx;
	be32 alt_p_key_idx;
	be32 rdma_atomic_ctrl;
	be32 qp_state;
	be32 reserved_10;
	be32 rdma_nr_atomic_resp_res;
	be32 path_migration_state;
	be32 rdma_atomic_outst_dest_qp;
	be32 dest_qp_nr;
	be32 min_rnr_nak_timer_field;
	be32 service_level;
	be32 send_grh_flag;
	be32 retry_count;
	be32 timeout;
	be32 path_mtu;
	be32 max_static_rate; /* an inter-packet delay, not a rate */
	be32 dlid;
	be32 rnr_retry_count;
	be32 source_path_bits;
	be32 traffic_class;
	be32 hop_limit;
	be32 source_gid_idx;
	be32 flow_label;
	be32 reserved_29;
	struct ib_gid dest_gid;
	be32 service_level_al;
	be32 send_grh_flag_al;
	be32 retry_count_al;
	be32 timeout_al;
	be32 max_static_rate_al;
	be32 dlid_al;
	be32 rnr_retry_count_al;
	be32 source_path_bits_al;
	be32 traffic_class_al;
	be32 hop_limit_al;
	be32 source_gid_idx_al;
	be32 flow_label_al;
	be32 reserved_46;
	be32 reserved_47;
	struct ib_gid dest_gid_al;
	be32 max_nr_outst_send_wr;
	be32 max_nr_outst_recv_wr;
	be32 disable_ete_credit_check;
	be32 qp_number;
	be64 send_queue_handle;
	be64 recv_queue_handle;
	be32 actual_nr_sges_in_sq_wqe;
	be32 actual_nr_sges_in_rq_wqe;
	be32 qp_enable;
	be32 curr_srq_limit;
	be64 qp_aff_asyn_ev_log_reg;
	be64 shared_rq_hndl;
	be64 trigg_doorbell_qp_hndl;
	be32 reserved_70_127[58];
};

/* H_QUERY_PORT. Codes are those of PortInfo. Old firmware leaves the four phys_ members 0. */
struct hipz_query_port {
	be32 state; /* of this partition's share of the port, we infer */
	be32 bad_pkey_cntr;
	be32 lmc;
	be32 lid;
	be32 subnet_timeout;
	be32 qkey_viol_cntr;
	be32 sm_sl;
	be32 sm_lid;
	be32 capability_mask;
	be32 init_type_reply;
	be32 pkey_tbl_len;
	be32 gid_tbl_len;
	be64 gid_prefix;
	be32 port_nr;
	be16 pkey_entries[EHCA_PKEYS];
	uint8_t reserved1[32];
	be32 trent_size;
	be32 trbuf_size;
	be64 max_msg_sz;
	be32 max_mtu;
	be32 vl_cap;
	be32 phys_pstate; /* PortPhysicalState */
	be32 phys_state;  /* PortState, in spite of its name */
	be32 phys_speed;
	be32 phys_width;
	uint8_t reserved2[1884];
	be64 guid_entries[255];
} __attribute__((packed));

/* H_QUERY_HCA, with names for only what we read. */
struct ehca_adapter_block {
	uint8_t in_use[0x44];
	be32 qps, cqs, eqs, regions;
	uint8_t unused_54[0x14];
	be32 groups, attachments, qps_per_group;
	uint8_t unused_74[0xc];
	be32 pds, unused_84, cqes, wqes;
	uint8_t unused_90[8];
	be32 incoming_reads;
	uint8_t unused_9c[8];
	be32 outgoing_reads, segments, unused_ac, page_sizes;
	be64 region_bytes;
	be32 ack_delay, ports, vendor, part, version;
	be64 node_guid, capabilities;
	uint8_t unused_e0[0x10];
} __attribute__((packed));
_Static_assert(sizeof(struct ehca_adapter_block) == 240, "H_QUERY_HCA");

struct ehca_segment {
	be64 address;
	be32 lkey, len;
};

struct ehca_address_vector {
	uint8_t sl, has_grh;
	be16 dlid;
	uint8_t unused_24[3], source_path_bits;
	uint8_t unused_28, delay, unused_2a, mtu;
	uint8_t unused_2c[12];
	be64 grh;
	struct ib_gid sgid, dgid;
};

/* As much of a work request as one with a single buffer takes. */
struct ehca_wqe {
	be64 id;
	uint8_t operation, flags;
	be16 pkey_index;
	uint8_t purge, segments, unused_0e[2];
	be32 remote_qpn; /* in the upper 24 bits */
	be32 unused_14, qkey, immediate;
	union {
		struct {
			be64 remote_address;
			be32 rkey, unused_2c;
			be64 total_len, unused_38;
			struct ehca_segment segment;
		} plain; /* RC sends, and all receives */
		struct {
			struct ehca_address_vector address;
			struct ehca_segment segment;
		} datagram;
	};
};
_Static_assert(offsetof(struct ehca_wqe, plain.segment) == 0x40, "WQE");
_Static_assert(offsetof(struct ehca_wqe, datagram.segment) == 0x60, "UD WQE");

struct ehca_cqe {
	be64 id;
	uint8_t operation, flags, unused_0a[2];
	be32 len, immediate, qpn;
	uint8_t unused_18, sl, unused_1a[2];
	be32 token, unused_20, source_qpn;
	be16 path_bits, slid, unused_2c, pkey_index;
	uint8_t unused_30[11], valid;
	be32 status;
};
_Static_assert(sizeof(struct ehca_cqe) == 64, "CQE");
