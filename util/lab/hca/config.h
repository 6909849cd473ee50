/* What a modelled card is: its identity, its limits and its temper. */
#ifndef LAB_HCA_CONFIG_H
#define LAB_HCA_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lab_hca_kind {
	LAB_HCA_HERMON,	   /* ConnectX and ConnectX-2 */
	LAB_HCA_CONNECTX3, /* and the Pro, with device_id 0x1007 */
	LAB_HCA_ARBEL,
	LAB_HCA_SINAI,
	LAB_HCA_TAVOR,
	LAB_HCA_KIND_COUNT
};

/* What a Hermon port can speak. */
enum lab_port_type {
	LAB_PORT_IB,	      /* "ib" */
	LAB_PORT_ETHERNET,    /* "eth" */
	LAB_PORT_VPI_IB,      /* "vpi": both, cabled to an InfiniBand switch */
	LAB_PORT_VPI_ETHERNET /* "vpi-eth": both, cabled to an Ethernet switch */
};

enum {
	LAB_HCA_MAX_PORTS = 2
};

/* Each member can also be set by its name, with lab_hca_config_set(). */
struct lab_hca_config {
	enum lab_hca_kind kind;
	uint32_t vendor_id, device_id, revision;
	uint32_t fw_major, fw_minor, fw_patch;
	uint32_t rom_bytes; /* size of the ROM BAR: a power of two, or 0 for none */
	/* Of port 1. The node GUID is one less, port 2's one more, the system image's two more. */
	uint64_t guid;
	uint32_t ports;
	enum lab_port_type port_type[LAB_HCA_MAX_PORTS]; /* "port1", "port2" */
	uint32_t max_mtu;				 /* 1 to 5 for 256 to 4096 bytes */
	uint32_t max_vls, max_vls_4k; /* data lanes with an MTU up to 2048, and of 4096 */
	uint32_t log_pkeys, log_gids; /* table lengths of each port */

	/* Objects that firmware keeps, at the bottom of each table. */
	uint32_t log_reserved_qps, log_reserved_srqs, log_reserved_cqs;
	uint32_t log_reserved_mpts, log_reserved_mtts, log_reserved_ees;
	uint32_t reserved_eqs, reserved_uars, reserved_pds;

	/* Bytes in one entry of each context table. */
	uint32_t qpc_bytes, eqpc_bytes, eec_bytes, eeec_bytes, srqc_bytes, cqc_bytes, eqc_bytes;
	uint32_t mpt_bytes, cmpt_bytes, mtt_bytes, altc_bytes, auxc_bytes, rdmarc_bytes;
	uint32_t uar_scratch_bytes;

	uint32_t log_max_qps, log_max_srqs, log_max_cqs, log_max_eqs, log_max_mpts, log_max_mtts;
	uint32_t log_max_pds, log_max_mcgs, log_max_qps_per_mcg;
	uint32_t log_max_wqes, log_max_cqes;
	uint32_t max_send_sge, max_recv_sge, max_send_wqe_bytes, max_recv_wqe_bytes;
	uint32_t log_uar_bytes; /* BAR2 */
	uint32_t rate_mask;	/* static rate codes that work; old firmware reports 0 */

	uint32_t fw_pages;	/* of 4 KiB: the firmware area */
	uint32_t log_ddr_bytes; /* memory on the card (Tavor; optional on Arbel), or 0 */
	bool ddr_hidden;	/* no BAR4 */
	bool checksum_offload;
	bool firmware_sma; /* firmware answers the subnet manager even while the driver has QP0 */
	/* The port on which that command always fails, or 0. */
	uint32_t fail_sense_port, fail_mad_ifc, fail_init_port;

	/* "slow=1" makes a reset take 1 s, the commands that start the card 3 s, others 5 ms. */
	uint32_t reset_us, command_us, start_command_us, link_train_us;
	bool left_running; /* earlier firmware did not stop the card: only a reset helps */
	bool lossless;	   /* hold a datagram until a receive buffer is posted */
	/* Bit n waives enum lab_rule n. "waive=NAME" adds a rule, or the list "ipxe" or "linux". */
	uint64_t waivers;
	uint64_t seed; /* of the rubbish in undefined fields */
};

/* The values that real cards of this kind report. */
void lab_hca_config_init(struct lab_hca_config *config, enum lab_hca_kind kind);

/* "hermon", "connectx3", "arbel", "sinai", "tavor". */
const char *lab_hca_kind_name(enum lab_hca_kind kind);
bool lab_hca_kind_parse(const char *name, enum lab_hca_kind *kind);

/*
 * Applies "name=value". Numbers are decimal, or hexadecimal after 0x. Like the check below, it
 * returns false and writes a sentence to error if something is wrong.
 */
bool lab_hca_config_set(struct lab_hca_config *config, const char *setting, char *error,
			size_t error_size);
bool lab_hca_config_check(const struct lab_hca_config *config, char *error, size_t error_size);

#endif
