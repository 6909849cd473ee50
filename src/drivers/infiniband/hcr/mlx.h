/*
 * The common part of the drivers for Tavor, Arbel and Hermon. A family supplies its bring-up, the
 * parts of each context that only it has, and its data path.
 */
#pragma once

#include <ipxe/pci.h>
#include <ipxe/verbs.h>
#include "../vendors.h"
#include "command.h"
#include "layouts.h"

#define MLX_QUEUES 32	     /* of each kind; a set of them fits a uint32_t */
#define MLX_SPECIAL_QPS 8    /* the first slots: Hermon sets aside eight, and four are used */
#define MLX_GROUPS 16	     /* multicast */
#define MLX_LOG_EQ_ENTRIES 7 /* one page */
#define MLX_ENTRY_BYTES 32   /* of a CQ or an EQ */
#define MLX_LOG_SQ_STRIDE 7  /* the largest send request fills it */
#define MLX_OPCODE_SEND 0x0a

/* A kind of object that lives in a table. */
struct mlx_resource {
	uint32_t reserved; /* firmware's own, at the bottom */
	uint32_t most;
	uint32_t entry_bytes;
};

/* The answer to QUERY_DEV_LIM, which Hermon's manual calls QUERY_DEV_CAP. */
struct mlx_limits {
	struct mlx_resource qp, srq, cq, eq, mpt, mtt, rdb, mcg;
	struct mlx_resource ee;			      /* not on Hermon */
	uint16_t eqp_bytes, eee_bytes, scratch_bytes; /* not on Hermon */
	uint16_t altc_bytes, auxc_bytes, cmpt_bytes;  /* only on Hermon */
	uint32_t reserved_uars, uars, reserved_pds;
	uint8_t log_wqes, log_cqes, log_message_bytes;
	uint8_t ports, mtu, port_widths, ack_delay;
	uint16_t gids, pkeys;
	uint16_t send_wqe_bytes, gather_entries;
	uint16_t rates; /* bit n: the family's static rate code n works */
	bool rc, checksum, port_sensing;
	uint64_t icm_bytes;
};

enum mlx_table_id {
	MLX_TABLE_QP,
	MLX_TABLE_SRQ,
	MLX_TABLE_CQ,
	MLX_TABLE_EQ,
	MLX_TABLE_MPT,
	MLX_TABLE_MTT,
	MLX_TABLE_RDB,
	MLX_TABLE_MCG,
	MLX_TABLE_EQP,
	MLX_TABLE_EE,
	MLX_TABLE_EEE,
	MLX_TABLE_UAR_SCRATCH,
	MLX_TABLE_UAR_CONTEXT,
	MLX_TABLE_ALTC,
	MLX_TABLE_AUXC,
	MLX_TABLE_COUNT
};

struct mlx_table {
	uint64_t base; /* in ICM, or in Tavor's own memory */
	uint8_t log_entries;
	uint8_t log_bytes; /* 0: this family has no such table */
};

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
	uint32_t header[16];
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
	bool sleeps_after_reset;  /* no polling for the first second */
	bool has_reset_semaphore; /* which keeps flash tools out */
	bool has_toggle;	  /* in the command register */
	bool owner_alternates;	  /* a ring's owner bit tells the lap; else software sets it back */
	bool counts_members;	  /* of a multicast entry */
	bool has_one_special_base; /* for QP0 and QP1 together */
	bool repeats_source_lid;   /* in the mailbox of MAD_IFC */
	bool rotates_keys;
};

/* The operations that no family changes. */
#define MLX_COMMON_VERBS                                                                      \
	.close_port = mlx_close_port, .query_port = ib_query_port_by_smp,                     \
	.query_pkeys = ib_query_pkeys_by_smp, .process_mad = mlx_process_mad,                 \
	.create_cq = mlx_create_cq, .destroy_cq = mlx_destroy_cq, .create_qp = mlx_create_qp, \
	.modify_qp = mlx_modify_qp, .destroy_qp = mlx_destroy_qp,                             \
	.attach_multicast = mlx_attach_multicast, .detach_multicast = mlx_detach_multicast,   \
	.poll_events = mlx_poll_events, .restart = mlx_restart

struct mlx {
	struct ib_device device;
	const struct mlx_family *family;
	struct pci_device *pci;
	struct pci_bar registers, uars;
	struct mlx_pci_config card_config, bridge_config;
	uint64_t reset_began_us;
	bool in_reset, initialised, registered, halted;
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
	struct mlx_limits limits;

	struct mlx_table tables[MLX_TABLE_COUNT];
	struct dma areas[8]; /* host memory that firmware holds */
	uint32_t area_count;

	uint32_t uar_page, pd, lkey;
	mmio_t uar, eq_doorbell;
	uint8_t *records; /* Arbel keeps them in ICM instead, and Tavor has none */
	uint64_t records_bus;
	uint8_t *mtts; /* Hermon: the table, in ICM */

	uint8_t open_ports;		/* bit n is port n */
	uint8_t dual_ports;		/* Hermon: those that could also be Ethernet */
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
/* Stops the card's DMA. `what` is kept, and completes "the card ...". */
void mlx_fail(struct mlx *hca, const char *what);

/* reset.c. Ctrl-C does not end it early: the card would be left without its addresses. */
int mlx_reset(struct mlx *hca, bool may_yield);
void mlx_pause(bool may_yield); /* a millisecond */

/* limits.c. Both leave the answer at hca->reply, for the family's own fields. */
int mlx_query_firmware(struct mlx *hca);
int mlx_query_limits(struct mlx *hca);
/* Picks our object numbers once the limits are whole, and refuses a card that is too small. */
int mlx_apply_limits(struct mlx *hca, uint32_t uar_page);

/* tables.c */
void mlx_size_table(struct mlx *hca, enum mlx_table_id id, uint32_t entries, uint32_t entry_bytes);
/* Sizes those that all families have, and places every sized one. Returns their total length. */
uint64_t mlx_place_tables(struct mlx *hca, uint64_t start);
/* Fills in the parts of INIT_HCA that all families share. */
void mlx_describe_tables(const struct mlx *hca, struct mlxprm_qpcbaseaddr_st *bases,
			 struct mlxprm_multicastparam_st *multicast,
			 struct mlxprm_tptparams_st *tpt);

/* icm.c: host memory for the families that have none of their own. */
int mlx_run_firmware(struct mlx *hca);
int mlx_set_icm_size(struct mlx *hca, uint64_t bytes);
/* Backs a range of ICM with zeroed memory. `cpu`, unless NULL, is told where that is. */
int mlx_map_icm(struct mlx *hca, uint64_t start, uint64_t bytes, uint8_t **cpu);

/* ring.c: CQs, and what they share with the EQ. */
int mlx_ring_alloc(struct mlx *hca, struct mlx_ring *ring, unsigned int log_entries);
int mlx_create_cq(struct ib_cq *verbs);
void mlx_destroy_cq(struct ib_cq *verbs);
enum ib_status mlx_status_of(uint8_t syndrome);

/* Otherwise the checksum fields of a completion are undefined. */
static inline bool mlx_checks_sums(const struct ib_cq *verbs)
{
	return verbs->qp->type == IB_QP_UD && verbs->device->limits.flags & IB_CAN_CHECKSUM;
}

/* Every kind of entry has its owner bit here. */
#define MLX_OWNER_BYTE 0x1f
#define MLX_OWNER_BIT 0x80

static inline uint8_t *mlx_ring_entry(const struct mlx_ring *ring, uint32_t counter)
{
	return (uint8_t *)ring->memory.cpu +
	       (counter & ((1U << ring->log_entries) - 1)) * MLX_ENTRY_BYTES;
}

/* The next entry, or NULL if the card has not written it yet. */
static inline const void *mlx_ring_peek(const struct mlx_ring *ring, bool owner_alternates)
{
	const uint8_t *entry = mlx_ring_entry(ring, ring->consumed);
	bool owner = ((const volatile uint8_t *)entry)[MLX_OWNER_BYTE] & MLX_OWNER_BIT;

	if (owner != (owner_alternates && (ring->consumed >> ring->log_entries & 1)))
		return NULL;
	dma_read_barrier();
	return entry;
}

static inline void mlx_ring_consume(struct mlx_ring *ring, bool owner_alternates)
{
	if (!owner_alternates)
		mlx_ring_entry(ring, ring->consumed)[MLX_OWNER_BYTE] = MLX_OWNER_BIT;
	ring->consumed++;
}

/* events.c */
int mlx_start_events(struct mlx *hca);
void mlx_poll_events(struct ib_device *device);
/* Reads the error buffer, and fails the card if it is not empty. */
void mlx_check_health(struct mlx *hca);

/* qp.c */
int mlx_claim_special_qps(struct mlx *hca);
int mlx_create_qp(struct ib_qp *verbs);
int mlx_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask);
void mlx_describe_queue_sizes(const struct mlx_qp *qp,
			      struct mlxprm_queue_pair_ee_context_entry_st *context);
void mlx_stop_qp(struct mlx_qp *qp);
void mlx_destroy_qp(struct ib_qp *verbs);

static inline bool mlx_qp_is_special(const struct mlx_qp *qp)
{
	return qp->slot < MLX_SPECIAL_QPS;
}

static inline uint32_t mlx_wqe_offset(const struct mlx_work_queue *queue, uint32_t counter)
{
	return queue->offset + ((counter & ((1U << queue->log_entries) - 1)) << queue->log_stride);
}

static inline void *mlx_wqe(const struct mlx_qp *qp, const struct mlx_work_queue *queue,
			    uint32_t counter)
{
	return (uint8_t *)qp->memory.cpu + mlx_wqe_offset(queue, counter);
}

/*
 * Where in hca->records each doorbell record lies, in units of 8 bytes. The order is Arbel's: two
 * kinds fill the page from the bottom and two from the top, with a separator between them.
 */
#define MLX_RECORD_CQ_ARM(slot) (2 * (slot))
#define MLX_RECORD_SQ(slot) (2 * (slot) + 1)
#define MLX_RECORD_SEPARATOR (2 * MLX_QUEUES)
#define MLX_RECORD_RQ(slot) (510 - 2 * (slot))
#define MLX_RECORD_CQ(slot) (511 - 2 * (slot))

static inline void *mlx_record(const struct mlx *hca, unsigned int index)
{
	return hca->records + 8 * index;
}

/* Arbel's firmware takes each record that is not zero for one in use. */
static inline void mlx_clear_records(const struct mlx *hca, unsigned int low, unsigned int high)
{
	*(volatile uint64_t *)mlx_record(hca, low) = 0;
	*(volatile uint64_t *)mlx_record(hca, high) = 0;
}

/* segments.c: the parts of a request that all families write alike. The targets are zeroed. */
void mlx_write_path(void *path, const struct ib_port *port, const struct ib_address *address);
void mlx_write_address_vector(struct mlxprm_ud_address_vector_st *vector, const struct mlx_qp *qp,
			      const struct ib_address *address);
void mlx_write_destination(struct mlxprm_wqe_segment_ud_st *segment, const struct ib_send *send);
/* After the last data segment of QP0 and QP1: four bytes that the card replaces with the ICRC. */
void mlx_write_icrc(struct mlxprm_wqe_segment_data_ptr_st *segment);

static inline void mlx_write_data(struct mlxprm_wqe_segment_data_ptr_st *segment,
				  const struct mlx *hca, uint64_t bus, uint32_t len)
{
	/* A count of 0 would mean 2 GiB. No bytes are written as inline data. */
	prm_put(segment, MLX_DATA_BYTE_COUNT, len ? len : prm_bits(MLX_DATA_INLINE, 1));
	prm_put(segment, MLX_DATA_L_KEY, hca->lkey);
	prm_set64(segment, MLX_DATA_LOCAL_ADDRESS, bus);
}

/* port.c */
int mlx_open_port_with(struct ib_port *port, enum mlx_command command);
void mlx_close_port(struct ib_port *port);
int mlx_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		    const void *grh);

/* multicast.c */
int mlx_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid);
void mlx_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid);
void mlx_leave_all_groups(struct mlx_qp *qp);

/* The lower half of the table is hashed into, and collisions go to the upper. */
static inline uint32_t mlx_multicast_buckets(const struct mlx *hca)
{
	return 1U << hca->tables[MLX_TABLE_MCG].log_entries >> 1;
}
