/* What a modelled card is: its identity, its limits and its temper. */
#ifndef LAB_HCA_CONFIG_H
#define LAB_HCA_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hca/kinds.h"

/* What a port can speak. */
enum lab_port_type {
	LAB_PORT_IB,	      /* "ib" */
	LAB_PORT_ETHERNET,    /* "eth" */
	LAB_PORT_VPI_IB,      /* "vpi": both, cabled to an InfiniBand switch */
	LAB_PORT_VPI_ETHERNET /* "vpi-eth": both, cabled to an Ethernet switch */
};

enum {
	LAB_HCA_MAX_PORTS = 2
};

/* How kinds differ in what the engine does for them. These are no settings. */
struct lab_hca_traits {
	uint8_t speeds;		 /* a mask: 1 SDR, 2 DDR, 4 QDR */
	uint8_t extended_speeds; /* a mask: 1 FDR, 2 EDR, 4 HDR, 8 NDR */
	uint8_t speed_when_down; /* what PortInfo calls active then */
	uint32_t capabilities;	 /* PortInfo's mask, until the driver changes it */
	bool wide_counters;	 /* the performance agent has PortCountersExtended */
	bool vendor_port_info;	 /* the management agent has Mellanox's attribute 0xff90 */
	bool silent_receives;	 /* posting a receive rings no doorbell, so the card has to look */
};

/* From vendor_id on, each member can also be set by its name, with lab_hca_config_set(). */
struct lab_hca_config {
	enum lab_hca_kind kind; /* for the owner: no model looks at it */
	const struct lab_hca_model *model;
	struct lab_hca_traits traits;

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

	bool checksum_offload;
	bool fdr10;	   /* the link runs at Mellanox's own speed between QDR and FDR */
	bool firmware_sma; /* firmware answers the subnet manager even while the driver has QP0 */

	/* "slow=1" makes a reset take 1 s, the commands that start the card 3 s, others 5 ms. */
	uint32_t reset_us, command_us, start_command_us, link_train_us;
	bool left_running; /* earlier firmware did not stop the card: only a reset helps */
	bool lossless;	   /* hold a datagram until a receive buffer is posted */
	/* Bit n waives rule n. "waive=NAME" adds a rule, or the list "ipxe" or "linux". */
	uint64_t waivers;
	uint64_t seed; /* of the rubbish in undefined fields */

	uint64_t own[32]; /* room for the front end's own settings */
};

/* The values that real cards of this kind report. */
void lab_hca_config_init(struct lab_hca_config *config, enum lab_hca_kind kind);
/* The same for a model that is not in the list of kinds. */
void lab_hca_config_for(struct lab_hca_config *config, const struct lab_hca_model *model);

/* "hermon", "connectx3" and so on. */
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
