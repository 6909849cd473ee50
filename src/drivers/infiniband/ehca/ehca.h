/*
 * IBM's eHCA, as a POWER partition sees it. Hypervisor calls make and change its resources, and
 * only work requests, completions and doorbells go to the hardware. Firmware owns QP0.
 *
 * All calls share one block, so the driver yields only in a first start, before it has users.
 */
#pragma once

#include <ipxe/hypervisor.h>
#include "layouts.h"

enum ehca_call {
	H_RESET_EVENTS = 0x15c,
	H_ALLOC_RESOURCE = 0x160,
	H_FREE_RESOURCE = 0x164,
	H_MODIFY_QP = 0x168,
	H_QUERY_QP = 0x16c,
	H_REGISTER_SMR = 0x174,
	H_QUERY_HCA = 0x180,
	H_QUERY_PORT = 0x184,
	H_DEFINE_AQP1 = 0x18c,
	H_ATTACH_MCQP = 0x19c,
	H_DETACH_MCQP = 0x1a0,
	H_REGISTER_RPAGES = 0x1ac,
	H_DISABLE_AND_GETC = 0x1b0,
	H_ERROR_DATA = 0x1b4,
};

enum ehca_status {
	H_SUCCESS = 0,
	H_BUSY = 1,
	H_CONSTRAINED = 4,
	H_PAGE_REGISTERED = 15,	  /* and more are expected */
	H_LONG_BUSY_FIRST = 9900, /* try again in 1 ms; each further code is ten times as long */
	H_LONG_BUSY_LAST = 9905,
	H_HARDWARE = -1,
	H_FUNCTION = -2,
	H_PARAMETER = -4,
	H_NO_MEM = -9,
	H_AUTHORITY = -10,
	H_RESOURCE = -16,
	H_ADAPTER_PARM = -17, /* from here to H_MASK_PARM, each names one wrong argument */
	H_MASK_PARM = -37,
	H_MCG_FULL = -38,
	H_ALIAS_EXIST = -39,
	H_TABLE_FULL = -41,
	H_NOT_ENOUGH_RESOURCES = -44,
	H_R_STATE = -45,
	EHCA_INTERRUPTED = INT32_MIN, /* our own: Ctrl-C came while the hypervisor was busy */
};

/* Any number will do, and no call allocates one. Those of connections follow it. */
#define EHCA_PD 1
#define EHCA_READ_DEPTH_MAX 2
/* Beyond one for each request, for the completions that errors add. */
#define EHCA_SPARE_CQES 20

enum ehca_kind {
	EHCA_EQ,
	EHCA_REGION,
	EHCA_SHARED_REGION, /* has the pages of another, and comes from H_REGISTER_SMR */
	EHCA_CQ,
	EHCA_QP,
};

/* Something that H_ALLOC_RESOURCE gave. */
struct ehca_resource {
	struct list link;
	enum ehca_kind kind;
	uint64_t handle;
	uint32_t token;	    /* by which events name it */
	uint64_t registers; /* the real address of a QP's or CQ's page */
	struct dma pages;
	struct list groups; /* of struct ehca_group: those that a QP is attached to */
	bool in_error;
	bool given_back;
};

struct ehca_group {
	struct list link;
	struct ib_gid mgid;
	uint16_t mlid;
	bool attached;
};

/* A queue wraps at the end of its last page, so its length need not be a power of two. */
struct ehca_ring {
	uint8_t *start;
	uint32_t entry_bytes, entries, next;
	bool odd_lap;
};

struct ehca_queue {
	struct ehca_resource *resource;
	struct ehca_ring ring;
};

struct ehca_qp {
	struct ehca_resource *resource;
	struct ehca_ring send, receive;
	bool is_flushing;
};

struct ehca_port {
	bool is_available; /* by the latest event since its QP1 was defined */
	uint32_t performance_qpn;
};

struct ehca {
	struct device parent;
	unsigned int index; /* in the device tree */
	struct adapter_node node;
	struct list resources; /* oldest first */
	bool is_stuck;	       /* firmware kept a resource, so no DMA memory may be used again */
	bool is_overdue;       /* the latest call was given up */
	bool is_starting;      /* for the first time, and the verbs layer does not know it yet */
	uint32_t last_token;
	uint64_t r[13]; /* r[4] to r[12] are the registers after the latest call */

	/* These are made afresh by each start. */
	struct ib_device device;
	struct dma block; /* the page that calls read and write */
	struct ehca_adapter_block adapter;
	struct ehca_queue events, notifications;
	const struct ehca_resource *ram; /* the region that covers it */
	uint64_t ram_start, ram_access;
	uint32_t lkey;
	struct ehca_port ports[IB_PORTS_MAX];
};

static inline struct ehca *ehca_of(const struct ib_device *device)
{
	return device->driver_data;
}

/* device.c. Makes the device tree's adapter `index` a device, unless it is one. NULL if none. */
struct device *ehca_add(unsigned int index);
void ehca_forget(struct device *device);

/* call.c. The arguments are r5 and up, and busy answers are waited out. */
#define EHCA_ARGUMENTS(...) ((const uint64_t[HYPERCALL_VALUES - 1]){ __VA_ARGS__ })
/* Gives the hypervisor's status and stores no sentence, as suits a clean-up. */
int64_t ehca_try(struct ehca *hca, enum ehca_call call, const uint64_t *arguments);
/* Gives 0 if the status is the wanted one, and otherwise an error with its sentence. */
int ehca_check(enum ehca_call call, int64_t status, int64_t wanted);
#define ehca_call(hca, call, ...) \
	ehca_check(call, ehca_try(hca, call, EHCA_ARGUMENTS(__VA_ARGS__)), H_SUCCESS)
/* Zeroes the block, and gives its real address. */
uint64_t ehca_fresh_block(struct ehca *hca);
/* Adds `count` to a register. A refusal fails the device. */
void ehca_ring_doorbell(struct ehca *hca, const struct ehca_resource *resource, unsigned int offset,
			uint32_t count);

/* resource.c */
uint32_t ehca_new_token(struct ehca *hca);
/* Leaves the call's other results in hca->r. */
int ehca_allocate(struct ehca *hca, enum ehca_kind kind, const uint64_t *arguments,
		  struct ehca_resource **resource);
/* Gives zeroed pages to the resource's first queue, and then to its second. */
int ehca_give_pages(struct ehca *hca, struct ehca_resource *resource, uint32_t first_pages,
		    uint32_t second_pages);
/* An EQ or a CQ, with its pages. One that fails half-way is released. */
int ehca_create_queue(struct ehca *hca, enum ehca_kind kind, const uint64_t *arguments,
		      uint32_t entry_bytes, uint32_t entries, struct ehca_queue *queue);
/* If firmware refuses, the resource stays listed for ehca_release_all and the device fails. */
void ehca_release(struct ehca *hca, struct ehca_resource *resource);
/* Both say whether firmware took everything back. The first frees no memory. */
bool ehca_give_back_all(struct ehca *hca);
bool ehca_release_all(struct ehca *hca);
void ehca_drop(struct ehca_resource *resource); /* its memory, without a word to firmware */
void ehca_log_error_data(struct ehca *hca, const struct ehca_resource *resource);

static inline struct ehca_ring ehca_ring_of(void *start, uint32_t pages, uint32_t entry_bytes)
{
	return (struct ehca_ring){ start, entry_bytes, pages * (PAGE_BYTES / entry_bytes), 0,
				   false };
}

static inline void *ehca_ring_entry(const struct ehca_ring *ring)
{
	return ring->start + (size_t)ring->next * ring->entry_bytes;
}

static inline void ehca_ring_advance(struct ehca_ring *ring)
{
	if (++ring->next == ring->entries) {
		ring->next = 0;
		ring->odd_lap = !ring->odd_lap;
	}
}

/* The adapter's next entry, or NULL. The top bit of that byte is 1 on the first lap, then 0... */
static inline const void *ehca_ring_take(struct ehca_ring *ring, size_t valid_at)
{
	const uint8_t *entry = ehca_ring_entry(ring);

	if (((const volatile uint8_t *)entry)[valid_at] >> 7 == ring->odd_lap)
		return NULL;
	dma_read_barrier();
	ehca_ring_advance(ring);
	return entry;
}

/* limits.c */
int ehca_read_limits(struct ehca *hca);
int ehca_query_device(struct ib_device *device, struct ib_device_attr *attr);
bool ehca_has_page_size(const struct ehca *hca, unsigned int code);
bool ehca_datagrams_need_grh_flag(const struct ehca *hca);

#define EHCA_PAGE_SIZE_CODES 4
static inline uint64_t ehca_page_bytes(unsigned int code)
{
	return PAGE_BYTES << 4 * code;
}

/* region.c. Sets hca->lkey. */
int ehca_register_ram(struct ehca *hca);
extern const struct ib_region_ops ehca_region_ops;

/* events.c */
int ehca_create_event_queues(struct ehca *hca);
void ehca_poll_events(struct ib_device *device);

/* port.c */
int ehca_define_qp1(struct ib_qp *qp);
void ehca_port_is_available(struct ib_port *port, bool available);
/* The block, filled in. It lasts until the next call. */
int ehca_read_port(struct ehca *hca, unsigned int number, const struct hipz_query_port **block);
int ehca_query_port(struct ib_port *port, struct ib_port_attr *attr);
int ehca_query_pkeys(struct ib_port *port, uint16_t *pkeys, unsigned int count);
uint8_t ehca_packet_delay(const struct ib_port *port, enum ib_rate rate);

/* redirect.c */
int ehca_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		     const void *grh);

/* qp.c */
int ehca_create_qp(struct ib_qp *verbs);
int ehca_modify_qp(struct ib_qp *verbs, const struct ib_qp_attr *attr, unsigned int mask);
void ehca_destroy_qp(struct ib_qp *verbs);

/* requests.c */
void ehca_post_send(struct ib_qp *verbs, const struct ib_send *send);
void ehca_post_receive(struct ib_qp *verbs, uint64_t bus, uint32_t len);
void ehca_ring_send(struct ib_qp *verbs);
void ehca_ring_receive(struct ib_qp *verbs);

/* cq.c */
int ehca_create_cq(struct ib_cq *verbs);
void ehca_destroy_cq(struct ib_cq *verbs);
unsigned int ehca_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most);

/* multicast.c */
int ehca_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid, uint16_t mlid);
void ehca_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid);
void ehca_detach_group(struct ehca *hca, const struct ehca_resource *qp, struct ehca_group *group);
