/*
 * One PCI function of a Connect-IB, or of a ConnectX-4 or later. Its firmware takes commands from a
 * queue in host memory, keeps all tables in pages that we lend it, and numbers every object.
 */
#pragma once

#include <ipxe/pci.h>
#include <ipxe/verbs.h>
#include "../prm/codes.h"
#include "command.h"

#define MLX5_ENTRY_BYTES 64	  /* of a CQ or an EQ */
#define MLX5_LOG_DEEPEST_QUEUE 12 /* the list of a ring's pages must fit one command */
#define MLX5_FEWEST_ENTRIES 4	  /* a receive queue fills a block at least */
#define MLX5_NODE_DESCRIPTION_BYTES 64

/* Something that firmware holds until it gets the command `release`. */
struct mlx5_object {
	struct list link;
	enum mlx5_opcode release; /* 0 while it is not held */
	uint32_t number;
};

/* A QP's place in a multicast group. The object's number is the QP's. */
struct mlx5_membership {
	struct mlx5_object object;
	struct list link;
	struct ib_gid mgid;
};

/* A protection domain, and its key for all memory. */
struct mlx5_domain {
	struct mlx5_object pd, key;
	uint32_t lkey;
};

/* A CQ, or the EQ. */
struct mlx5_ring {
	struct mlx5_object object;
	struct dma memory; /* the entries, then a CQ's doorbell record */
	uint8_t log_entries;
	uint32_t consumed; /* free-running */
};

/* What a reset wipes, and we put back. */
struct mlx5_pci_config {
	uint32_t header[PCI_HEADER_DWORDS];
	uint16_t controls[3]; /* of PCI Express */
};

enum mlx5_interface {
	MLX5_INTERFACE_FULL = 0,
	MLX5_INTERFACE_DISABLED = 1,
	MLX5_INTERFACE_NODNIC = 2, /* the simple one that the vendor's boot drivers use */
	MLX5_INTERFACE_RESET_CHIP = 7,
};

struct mlx5 {
	struct ib_device device;
	struct pci_device *pci;
	struct pci_bar bar;
	struct mlx5_pci_config config;
	unsigned int express; /* the offset of that PCI capability */
	uint64_t reset_began_us;
	bool in_reset, registered, halted;
	bool starting; /* a task has the card to itself, so long commands let others run */
	/* Completes "the card ...". While set, its DMA is off and no command is sent. */
	const char *failed;
	bool used; /* it was given a command queue since its last reset */
	deadline_t next_health_check;
	uint8_t syndrome; /* the latest that the health buffer showed */

	struct mlx5_commands commands;
	struct mlx5_cmd_hca_cap caps;
	uint8_t log_offered_qps; /* the most that it allows; we ask for fewer */
	uint32_t ieee_vendor_id;

	uint16_t function_id;
	struct list page_blocks;
	uint32_t pages_lent;

	struct list objects; /* oldest first */
	struct mlx5_object enabled, initialised, uar;
	struct mlx5_domain domain; /* of the queue pairs that have none of their own */
	struct mlx5_object regions[IB_REGIONS];
	struct mlx5_ring eq;

	bool renamed;
	char own_description[MLX5_NODE_DESCRIPTION_BYTES]; /* the firmware's, while ours stands */
};

static inline struct mlx5 *mlx5_of(const struct ib_device *device)
{
	return device->driver_data;
}

static inline void *mlx5_reply(struct mlx5 *hca)
{
	return hca->commands.message;
}

/* In the message, whether it is a command or its reply. */
static inline void *mlx5_after_header(struct mlx5 *hca)
{
	return (uint8_t *)hca->commands.message + MLX5_HEADER_BYTES;
}

#define mlx5_cap(hca, field) prm_get(&(hca)->caps, MLX5_CAP_##field)

/* The whole dword of the initialisation segment that holds the field. */
static inline uint32_t mlx5_read_dword(const struct mlx5 *hca, unsigned int field)
{
	return be32_to_cpu(mmio_read_raw32(hca->bar.regs + prm_offset(field)));
}

static inline uint32_t mlx5_read(const struct mlx5 *hca, unsigned int field)
{
	return prm_extract(mlx5_read_dword(hca, field), field);
}

static inline void mlx5_write_dword(const struct mlx5 *hca, unsigned int field, uint32_t dword)
{
	mmio_write_raw32(hca->bar.regs + prm_offset(field), cpu_to_be32(dword));
}

/* A register in our page of doorbells. */
static inline mmio_t mlx5_doorbell(const struct mlx5 *hca, unsigned int offset)
{
	return hca->bar.regs + hca->uar.number * PAGE_BYTES + offset;
}

/* reset.c. Leaves DMA off. Ctrl-C does not end an FLR early: the card would lose its addresses. */
int mlx5_reset(struct mlx5 *hca, bool may_yield);

/* firmware.c: from a function that was just reset to one that can make queues, and back. */
int mlx5_await_firmware(struct mlx5 *hca); /* until it no longer initialises. Yields */
int mlx5_start_firmware(struct mlx5 *hca);
void mlx5_stop_firmware(struct mlx5 *hca); /* neither allocates nor frees */

/* capabilities.c */
int mlx5_choose_capabilities(struct mlx5 *hca); /* before INIT_HCA */
int mlx5_learn_limits(struct mlx5 *hca);	/* after it */
int mlx5_query_device(struct ib_device *device, struct ib_device_attr *attr);

/* objects.c */
void mlx5_hold(struct mlx5 *hca, struct mlx5_object *object, enum mlx5_opcode release,
	       uint32_t number);
/* Runs the prepared command, and holds the object whose number it returns. */
int mlx5_create(struct mlx5 *hca, size_t input_bytes, struct mlx5_object *object,
		enum mlx5_opcode release);
/* The same for a queue: `fixed_bytes` are followed by the list of its pages, which this writes. */
int mlx5_create_queue(struct mlx5 *hca, size_t fixed_bytes, uint64_t bus, size_t queue_bytes,
		      struct mlx5_object *object, enum mlx5_opcode release);
/* Fails the card if it will not let go. One that is not held is left alone. */
void mlx5_release(struct mlx5 *hca, struct mlx5_object *object);

/* keys.c. After a failure the domain may be half open. */
int mlx5_open_domain(struct mlx5 *hca, struct mlx5_domain *domain);
extern const struct ib_region_ops mlx5_region_ops;

/* pages.c */
enum mlx5_page_stage {
	MLX5_PAGES_BOOT = 1,
	MLX5_PAGES_INIT,
	MLX5_PAGES_REGULAR,
};

int mlx5_lend_wanted_pages(struct mlx5 *hca, enum mlx5_page_stage stage);
/* Answers firmware's own request. A negative count offers pages back. */
void mlx5_serve_page_request(struct mlx5 *hca, uint16_t function_id, int32_t count);
void mlx5_take_all_pages(struct mlx5 *hca); /* fails the card if some never come */
void mlx5_free_pages(struct mlx5 *hca);	    /* once firmware can no longer reach them */

/* health.c. Stops the card's DMA. `what` is kept, and completes "the card ...". */
void mlx5_fail(struct mlx5 *hca, const char *what);
bool mlx5_is_off_the_bus(const struct mlx5 *hca); /* its registers read as all ones */
bool mlx5_asks_for_recovery(const struct mlx5 *hca);
void mlx5_check_health(struct mlx5 *hca); /* reads the card only when that is due */

/* events.c */
int mlx5_start_events(struct mlx5 *hca);
void mlx5_take_events(struct mlx5 *hca);
void mlx5_poll_events(struct ib_device *device);

/* node.c */
int mlx5_learn_node(struct mlx5 *hca);
void mlx5_restore_description(struct mlx5 *hca);

/* port.c */
int mlx5_query_vport(struct mlx5 *hca, unsigned int port); /* its context is the reply */
int mlx5_query_port(struct ib_port *port, struct ib_port_attr *attr);
int mlx5_query_pkeys(struct ib_port *port, uint16_t *pkeys, unsigned int count);
int mlx5_open_port(struct ib_port *port);
int mlx5_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		     const void *grh);
