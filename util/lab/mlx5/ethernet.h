/* An Ethernet function: queues of frames, and the tables that steer what arrives to them. */
#ifndef LAB_MLX5_ETHERNET_H
#define LAB_MLX5_ETHERNET_H

#include "mlx5/objects.h"

enum {
	ADDRESS_BYTES = 6,
	LOG_LISTED_ADDRESSES = 7,
	LOG_MAX_RQT = 8,
	MAX_TABLE_LEVEL = 63,
	LOG_MAX_TABLE = 16,
	FCS_BYTES = 4,
	DEFAULT_FRAME_LIMIT = 1522,

	MATCH_BYTES = 0x200,
	MATCH_SOURCE = 0x00,
	MATCH_TYPE = 0x06,
	MATCH_DESTINATION = 0x08,
	MATCH_TAG = 0x0e,
	MATCH_PROTOCOL = FIELD(0x10, 31, 24),
	MATCH_HAS_TAG = FIELD(0x10, 15, 15),
	MATCH_IP_VERSION = FIELD(0x10, 12, 9),
};

/* What the driver has told the port and its vport. */
struct lab_mlx5_ethernet {
	uint32_t frame_limit; /* with the FCS; 0 for the default */
	uint16_t vport_mtu;
	uint8_t promiscuity;
	struct {
		uint32_t count;
		uint8_t addresses[1 << LOG_LISTED_ADDRESSES][ADDRESS_BYTES];
	} lists[2];    /* unicast and multicast */
	uint32_t root; /* a flow table's number, or 0 */
};

/* raw_queues.c */
lab_mlx5_handler lab_mlx5_create_tis, lab_mlx5_create_raw_queue, lab_mlx5_modify_raw_queue,
	lab_mlx5_create_rqt, lab_mlx5_modify_rqt, lab_mlx5_create_tir, lab_mlx5_modify_tir;
/* The RQ that a TIR leads to, or NULL. */
struct lab_mlx5_qp *lab_mlx5_tir_follow(const struct lab_hca *hca,
					const struct lab_mlx5_object *tir);

/* flow_tables.c */
lab_mlx5_handler lab_mlx5_create_table, lab_mlx5_modify_table, lab_mlx5_set_root,
	lab_mlx5_create_group, lab_mlx5_destroy_table_or_group, lab_mlx5_set_entry,
	lab_mlx5_delete_entry;
/* The RQ for a frame with these headers, or NULL. */
struct lab_mlx5_qp *lab_mlx5_steer(const struct lab_hca *hca, const uint8_t *match);

/* nic_vport.c */
lab_mlx5_handler lab_mlx5_query_vport_state, lab_mlx5_query_nic_vport, lab_mlx5_modify_nic_vport;
bool lab_mlx5_vport_admits(const struct lab_hca *hca, const uint8_t *destination);

/* frames.c */
void lab_mlx5_ethernet_plug(struct lab_hca *hca);
uint32_t lab_mlx5_frame_limit(const struct lab_hca *hca);
enum lab_syndrome lab_mlx5_send_frame(struct lab_hca *hca, struct lab_qp *sq,
				      const struct lab_send *send,
				      const struct lab_datagram *offloads);

#endif
