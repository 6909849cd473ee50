/*
 * A card that takes commands through an HCA command register (HCR): Tavor, Arbel or Hermon. A
 * family supplies its bring-up, the parts of each context that only it has, and its data path.
 */
#pragma once

#include <ipxe/pci.h>
#include <ipxe/verbs.h>
#include "../prm/codes.h"
#include "../vendors.h"
#include "command.h"
#include "tables.h"

#define MLX_QUEUES 32	     /* of each kind; a set of them fits a uint32_t */
#define MLX_SPECIAL_QPS 8    /* the first slots: Hermon sets aside eight, and four are used */
#define MLX_GROUPS 16	     /* multicast */
#define MLX_LOG_EQ_ENTRIES 7 /* one page */
#define MLX_ENTRY_BYTES 32   /* of a CQ or an EQ */
#define MLX_LOG_SQ_STRIDE 7  /* the largest send request fills it */
#define MLX_OPCODE_SEND 0x0a
#define MLX_MTT_PRESENT 1
#define MLX_REGION_MTT_BYTES (IB_REGION_PAGES * sizeof(uint64_t))

/* Our entries of the MPT, counted from the first that firmware does not keep. */
#define MLX_MPT_COMMON 0
#define MLX_MPT_DOMAIN(slot) (1 + (slot))
#define MLX_MPT_REGION(slot) MLX_MPT_DOMAIN(IB_DOMAINS + (slot))
#define MLX_MPTS MLX_MPT_REGION(IB_REGIONS)

/* A CQ, or the EQ. */
struct mlx_ring {
	struct dma memory;
	uint32_t number;
	uint8_t slot; /* among our CQs */
	uint8_t log_entries;
	uint32_t consumed, reported; /* free-running: entries taken, and told to the card */
};

struct mlx_work_queue {
	uint32_t offset; /* in the QP's memory */
	uint8_t log_entries, log_stride;
};

struct mlx_qp {
	struct ib_qp *verbs; /* NULL while the slot is free */
	struct mlx *hca;
	struct dma memory; /* aligned to its size: both queues, then an annex for each send */
	uint32_t number;   /* as the card knows it, special ones too */
	uint32_t pd, lkey;
	uint8_t slot;
	struct mlx_work_queue send, receive;
	uint32_t annex_offset;
};

struct mlx_group {
	struct ib_gid mgid;
	uint16_t hash;
	uint32_t members; /* bit n: qps[n]. None: the slot is free */
};

/* What a reset wipes, and we put back. */
#define MLX_PCI_TUNINGS 5
struct mlx_pci_config {
	uint32_t header[PCI_HEADER_DWORDS];
	uint32_t tuning[MLX_PCI_TUNINGS];
	uint16_t tuning_offset[MLX_PCI_TUNINGS]; /* 0: the function lacks it */
};

/* Bits of opt_param_mask. */
enum mlx_optional {
	MLX_OPT_RIGHTS = 7 << 1,
	MLX_OPT_PKEY_INDEX = 1 << 4,
	MLX_OPT_QKEY = 1 << 5,
	MLX_OPT_RNR_TIMER = 1 << 6,
	MLX_OPT_PATH = 1 << 7,
	MLX_OPT_SRA_MAX = 1 << 8,
	MLX_OPT_RRA_MAX = 1 << 9,
	MLX_OPT_PORT = 1 << 11,
	MLX_OPT_RETRIES = 1 << 12,
	MLX_OPT_RNR_RETRIES = 1 << 13, /* before Hermon: those of the alternate path */
	MLX_OPT_ACK_TIMEOUT = 1 << 14,
	MLX_OPT_PRIMARY_RNR_RETRIES = 1 << 15,
	MLX_OPT_SCHED_QUEUE = 1 << 16,
};

struct mlx_family {
	struct ib_device_ops verbs;
	/* From a card that was just reset up to INIT_HCA. Sets hca->uar_page. */
	int (*start_firmware)(struct mlx *hca);
	/* Optional; may yield. Once, before registration: finds out what each port can do. */
	int (*probe_ports)(struct mlx *hca);
	/* These fill a zeroed context, or the family's part of one, and prepare its memory. */
	void (*describe_eq)(struct mlx *hca, void *context);
	void (*describe_cq)(struct mlx *hca, struct mlx_ring *cq, void *context);
	/* Returns bits to add to opt_param_mask. */
	uint32_t (*describe_qp)(struct mlx_qp *qp, const struct ib_qp_attr *attr, unsigned int mask,
				void *context);
	void (*prepare_qp)(struct mlx_qp *qp);
	void (*report_events)(struct mlx *hca); /* tells the card hca->eq.consumed */
	uint8_t (*static_rate)(const struct ib_port *port, enum ib_rate rate);

	uint32_t reset_value;
	uint32_t member_flags; /* beside each QP number in a multicast entry */
	uint8_t log_rq_stride;
	uint8_t spare_sends;	  /* entries of a send queue that stay unused */
	bool has_own_memory;	  /* for its tables */
	bool sleeps_after_reset;  /* no polling for the first second */
	bool has_reset_semaphore; /* which keeps flash tools out */
	bool has_toggle;	  /* in the command register */
	bool owner_alternates;	  /* a ring's owner bit tells the lap; else software sets it back */
	bool counts_members;	  /* of a multicast entry */
	bool has_one_special_base; /* for QP0 and QP1 together */
	bool repeats_source_lid;   /* in the mailbox of MAD_IFC */
	bool rotates_keys;
	bool names_mtts_by_offset; /* within their table, and gives their page size in ENTITY_SIZE
				    */
};

/* The operations that no family changes. */
#define MLX_COMMON_VERBS                                                                      \
	.close_port = mlx_close_port, .query_port = ib_query_port_by_smp,                     \
	.query_pkeys = ib_query_pkeys_by_smp, .process_mad = mlx_process_mad,                 \
	.create_cq = mlx_create_cq, .destroy_cq = mlx_destroy_cq, .create_qp = mlx_create_qp, \
	.modify_qp = mlx_modify_qp, .destroy_qp = mlx_destroy_qp,                             \
	.attach_multicast = mlx_attach_multicast, .detach_multicast = mlx_detach_multicast,   \
	.poll_events = mlx_poll_events, .restart = mlx_restart, .query_device = mlx_query_device

struct mlx {
	struct ib_device device;
	const struct mlx_family *family;
	struct pci_device *pci;
	struct pci_bar registers, uars;
	struct mlx_pci_config card_config, bridge_config;
	uint64_t reset_began_us;
	bool in_reset, initialised, registered, halted;
	bool starting;	  /* a task has the card to itself, so long commands let others run */
	bool failed;	  /* its DMA is off, and no command is sent until a reset */
	bool needs_reset; /* commands alone will not leave it as we found it */

	bool toggle;
	uint8_t status, undo_count;
	struct dma mailboxes; /* a page each: input, output, doorbell records */
	const void *reply;
	uint64_t result;
	struct mlx_undo {
		uint32_t command, modifier;
		uint64_t value;
	} undo[16];

	uint32_t firmware_pages, error_dwords;
	mmio_t error_buffer;
	deadline_t next_health_check;
	struct mthca_dev_lim dev_lim;
	struct mlx_limits limits;

	struct mlx_table tables[MLX_TABLE_COUNT];
	struct dma areas[8]; /* host memory that firmware holds */
	uint32_t area_count;

	uint32_t uar_page, pd, lkey;
	mmio_t uar, eq_doorbell;
	uint8_t *records; /* Arbel keeps them in ICM instead, and Tavor has none */
	uint64_t records_bus;
	uint8_t *mtts;	      /* the table, if it is in ICM */
	uint32_t region_mtts; /* the offset in it of those for regions */
	uint64_t held_mpts;   /* a bit for each of ours that the card has */

	uint8_t open_ports;		/* bit n is port n */
	uint8_t dual_ports;		/* Hermon: those that could also be Ethernet */
	uint8_t ethernet_ports;		/* Hermon: those that can be nothing else */
	uint8_t port_mtu[IB_PORTS_MAX]; /* Hermon */

	uint32_t first_qpn;
	uint8_t queue_slots; /* up to MLX_QUEUES, as the card's limits allow */
	struct mlx_ring eq, cqs[MLX_QUEUES];
	struct mlx_qp qps[MLX_QUEUES];
	struct mlx_group groups[MLX_GROUPS];
};

static inline struct mlx *mlx_of(const struct ib_device *device)
{
	return device->driver_data;
}

static inline uint32_t mlx_read(mmio_t address)
{
	return be32_to_cpu(mmio_read_raw32(address));
}

static inline void mlx_write(mmio_t address, uint32_t value)
{
	mmio_write_raw32(address, cpu_to_be32(value));
}

/* Firmware gives some addresses as the card sees them, which may not be as we do. */
static inline mmio_t mlx_register_at(const struct pci_bar *bar, uint64_t address)
{
	return bar->regs + (address & (bar->size - 1));
}

/* device.c: a PCI driver's operations. */
int mlx_start(struct pci_device *pci, const struct mlx_family *family);
void mlx_remove(struct pci_device *pci);
void mlx_halt(struct pci_device *pci);
int mlx_restart(struct ib_device *device);

/* Domains and regions, if the image has them: at most one entry. */
TABLE_DECLARE(mlx_region_ops, const struct ib_region_ops);

/* keys.c. Completes the entry in the mailbox and gives it to the card. The key takes bits of `tag`.
 */
int mlx_open_mpt(struct mlx *hca, unsigned int which, uint32_t pd, uint32_t tag, uint32_t *key);
/* One that covers all memory. It has no remote rights, so no peer can reach any of it. */
int mlx_open_local_mpt(struct mlx *hca, unsigned int which, uint32_t pd, uint32_t *lkey);
void mlx_close_mpt(struct mlx *hca, unsigned int which); /* if it is held */

/* health.c. Stops the card's DMA. `what` is kept, and completes "the card ...". */
void mlx_fail(struct mlx *hca, const char *what);
/* Reads the error buffer, and fails the card if it is not empty. */
void mlx_check_health(struct mlx *hca);

/* reset.c. Ctrl-C does not end it early: the card would be left without its addresses. */
int mlx_reset(struct mlx *hca, bool may_yield);

/* events.c */
int mlx_start_events(struct mlx *hca);
void mlx_poll_events(struct ib_device *device);

/* board.c. A card that does not tell its board id works all the same. */
int mlx_query_board(struct mlx *hca);

/* port.c */
int mlx_open_port_with(struct ib_port *port, enum mlx_command command);
void mlx_close_port(struct ib_port *port);
int mlx_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		    const void *grh);
