/*
 * The hardware-neutral verbs layer: all that an HCA driver sees of the network stack.
 * Values use the InfiniBand specification's encodings; drivers convert them.
 *
 * To keep drivers small, a work request has one buffer, every request gives a completion, and a
 * completion queue serves one queue pair. Requests complete in order, so they carry no id.
 */
#pragma once

#include <ipxe/device.h>
#include <ipxe/dma_loan.h>
#include <ipxe/task.h>

#define IB_PORTS_MAX 2
#define IB_MAD_BYTES 256
#define IB_GRH_BYTES 40 /* a UD receive leaves room for one, whether or not it came */
#define IB_UD_HEADER_MAX (8 + IB_GRH_BYTES + 12 + 8) /* LRH, GRH, BTH and DETH */
#define IB_LID_PERMISSIVE 0xffff
#define IB_QPN_MULTICAST 0xffffff
#define IB_QKEY_GSI 0x80010000
#define IB_PKEY_FULL 0x8000 /* the membership bit */
#define IB_PKEY_DEFAULT 0xffff
#define IB_PKEYS_MAX 128 /* of a longer table, this many are used */

struct ib_gid {
	uint8_t bytes[16]; /* subnet prefix, then GUID */
};

enum ib_mtu {
	IB_MTU_256 = 1,
	IB_MTU_512,
	IB_MTU_1024,
	IB_MTU_2048,
	IB_MTU_4096,
};

static inline unsigned int ib_mtu_bytes(enum ib_mtu mtu)
{
	return 128U << mtu;
}

/* The rates of paths and groups, in Gb/s. The codes are not in the order of their speeds. */
enum ib_rate {
	IB_RATE_FULL = 0,
	IB_RATE_2_5 = 2,
	IB_RATE_10,
	IB_RATE_30,
	IB_RATE_5,
	IB_RATE_20,
	IB_RATE_40,
	IB_RATE_60,
	IB_RATE_80,
	IB_RATE_120,
	IB_RATE_14,
	IB_RATE_56,
	IB_RATE_112,
	IB_RATE_168,
	IB_RATE_25,
	IB_RATE_100,
	IB_RATE_200,
	IB_RATE_300,
	IB_RATE_28,
	IB_RATE_50,
	IB_RATE_400,
	IB_RATE_600,
	IB_RATE_800,
	IB_RATE_1200,
};

/* The nominal rate; 0 for IB_RATE_FULL and for a code that we do not know. */
unsigned int ib_rate_mbps(enum ib_rate rate);

/* An address vector. The source GID is always the port's first. */
struct ib_address {
	uint16_t dlid;
	uint8_t sl;
	uint8_t source_path_bits;
	uint8_t rate; /* enum ib_rate */
	bool has_grh; /* if not, the rest is only for a port that `needs_grh` */
	uint8_t traffic_class, hop_limit;
	uint32_t flow_label;
	struct ib_gid dgid;
};

/* Ports. */

enum ib_port_state {
	IB_PORT_DOWN = 1,
	IB_PORT_INIT,
	IB_PORT_ARMED,
	IB_PORT_ACTIVE,
};

enum ib_physical_state {
	IB_PHYSICAL_SLEEP = 1,
	IB_PHYSICAL_POLLING,
	IB_PHYSICAL_DISABLED,
	IB_PHYSICAL_TRAINING,
	IB_PHYSICAL_LINK_UP,
	IB_PHYSICAL_RECOVERY,
};

struct ib_port_attr {
	uint8_t state, physical_state;
	uint16_t lid, sm_lid;
	uint8_t lmc, sm_sl, subnet_timeout, init_type_reply;
	uint8_t max_mtu, active_mtu, max_vls;
	uint8_t gids; /* entries in its table */
	/* PortInfo's codes, with 0x10 as the extended speed XDR. Meaningless while down. */
	uint8_t width, speed, extended_speed;
	bool is_fdr10;	/* Mellanox's own speed, which PortInfo shows as QDR */
	bool needs_grh; /* on every packet but QP0's. The driver adds it */
	uint32_t capabilities;
	uint16_t bad_pkeys, bad_qkeys;
	struct ib_gid gid;
};

/* The link's nominal rate, or 0 if it is down or its codes are unknown. */
unsigned int ib_port_mbps(const struct ib_port_attr *attr);

enum ib_port_type {
	IB_PORT_TYPE_UNKNOWN,
	IB_PORT_TYPE_INFINIBAND,
	IB_PORT_TYPE_ETHERNET,
	IB_PORT_TYPES
};

/* Management datagrams. `resent` and `unanswered` count our own requests. */
struct ib_mad_counters {
	uint32_t received, sent, dropped, resent, unanswered;
};

struct ib_port;
struct ib_qp;

struct ib_ethernet_link {
	bool is_up;
	unsigned int mbps; /* 0 if unknown */
};

/* For a port that carries Ethernet frames. The device's `close_port` undoes `open`. */
struct ib_ethernet_ops {
	/* Before the port has a QP. The size includes the FCS. Needs no undoing. */
	int (*prepare)(struct ib_port *port, unsigned int frame_bytes);
	int (*open)(struct ib_qp *qp); /* sends every frame to it, and starts the link */
	int (*query)(struct ib_port *port, struct ib_ethernet_link *link);
};

struct ib_port {
	/* The driver may set this. If it does so before registration, the port is not opened. */
	const char *unusable;	/* completes "the port ...", as in "is set to Ethernet" */
	uint8_t factory_mac[6]; /* and this, if the port has an Ethernet address of its own */
	/* And these, beside `unusable`, if the port is Ethernet and the driver can run it so. */
	const struct ib_ethernet_ops *ethernet;
	uint16_t largest_frame;

	/* Kept by the verbs layer. */
	struct ib_device *device;
	uint8_t number; /* from 1 */
	struct ib_port_attr attr;
	uint16_t pkey_count;
	uint16_t pkeys[IB_PKEYS_MAX];
	uint8_t lanes[16]; /* the VL of each SL, if IB_NEEDS_QP1_LANE */
	char loss[192];	   /* what `unusable` points to if the port could not be started */
	struct ib_mad_counters mads;
	struct ib_manager *manager;
	struct ipoib *ipoib;
	struct ib_frames *frames;
	bool has_link_event; /* for the user of an Ethernet port to clear */
};

/* Memory that a peer may reach. */

#define IB_DOMAINS 8
#define IB_REGIONS 32
#define IB_REGION_PAGES 32
#define IB_LOG_READ_DEPTH 2 /* Linux's SRP target has 4 reads under way, whatever it is told */

enum ib_access {
	IB_REMOTE_WRITE = 1,
	IB_REMOTE_READ = 2,
};

/* A protection domain, for one connection. All other queue pairs share one that has no regions. */
struct ib_domain {
	struct ib_device *device; /* NULL while it is closed */
	uint8_t slot;		  /* below IB_DOMAINS, and the card's only one with that number */
	/* Set by the driver. The key is for the QP's own buffers, and gives a peer nothing. */
	uint32_t pd, lkey;
	void *driver_data;
};

struct ib_region {
	struct ib_domain *domain; /* NULL while it is closed */
	uint8_t slot;		  /* below IB_REGIONS, and the card's only one with that number */
	struct dma_loan loan;
	uint64_t address,
		len; /* as the peer sees it. The address has the low 31 bits of loan.bus */
	/* It lies in IB_REGION_PAGES neighbouring pages at most, of 4 KiB to 2 GiB. */
	uint64_t first_page;
	uint8_t log_page, pages;
	uint32_t tag; /* random: as many of its low bits as fit go into the key */
	/* Set by the driver. */
	uint32_t key;
	void *driver_data;
};

/* None may yield. If closing fails, the driver fails the card. */
struct ib_region_ops {
	int (*open_domain)(struct ib_domain *domain);
	void (*close_domain)(struct ib_domain *domain); /* after its QP and its regions */
	int (*open_region)(struct ib_region *region);
	void (*close_region)(struct ib_region *region); /* no DMA follows */
};

/* Queues. */

struct ib_cq {
	struct ib_device *device;
	struct ib_qp *qp;   /* the one that it serves; set before that is created */
	unsigned int depth; /* it must hold this many completions; the driver may raise it */
	void *driver_data;
};

enum ib_qp_type {
	IB_QP_SMI, /* QP0 */
	IB_QP_GSI, /* QP1 */
	IB_QP_UD,
	IB_QP_RC,
	IB_QP_GSI_SENDER, /* a UD one whose packets say that they come from QP1 */
	IB_QP_ETHERNET,	  /* whole frames, on an Ethernet port; started like a UD one */
};

enum ib_qp_state {
	IB_QP_RESET,
	IB_QP_INIT,
	IB_QP_RTR,
	IB_QP_RTS,
	IB_QP_SQD,
	IB_QP_SQE,
	IB_QP_ERROR,
};

enum ib_qp_mask {
	IB_QP_STATE = 1 << 0,
	IB_QP_PORT = 1 << 1, /* always the port that the QP was created on */
	IB_QP_PKEY_INDEX = 1 << 2,
	IB_QP_QKEY = 1 << 3,
	IB_QP_ACCESS = 1 << 4,
	IB_QP_ADDRESS = 1 << 5,
	IB_QP_PATH_MTU = 1 << 6,
	IB_QP_REMOTE_QPN = 1 << 7,
	IB_QP_RECEIVE_PSN = 1 << 8,
	IB_QP_RESPONDER_DEPTH = 1 << 9,
	IB_QP_MIN_RNR_TIMER = 1 << 10,
	IB_QP_SEND_PSN = 1 << 11,
	IB_QP_ACK_TIMEOUT = 1 << 12,
	IB_QP_RETRIES = 1 << 13,
	IB_QP_RNR_RETRIES = 1 << 14,
	IB_QP_REQUESTER_DEPTH = 1 << 15,
};

struct ib_qp_attr {
	enum ib_qp_state state;
	uint16_t pkey_index;
	uint32_t qkey;
	uint8_t access; /* enum ib_access; must be 0 unless the QP has a domain of its own */
	struct ib_address address;
	uint8_t path_mtu;
	uint32_t remote_qpn, receive_psn, send_psn;
	uint8_t responder_depth, requester_depth; /* of RDMA reads */
	uint8_t min_rnr_timer, ack_timeout, retries, rnr_retries;
};

struct ib_work_queue {
	unsigned int depth; /* a power of two: the most requests that are ever outstanding */
	/* Free-running, kept by the verbs layer. It counts a request after the driver took it. */
	uint32_t posted, rung, completed;
};

struct ib_qp {
	struct ib_port *port;
	enum ib_qp_type type;
	const struct ib_domain *domain; /* or NULL */
	struct ib_cq *cq;
	struct ib_work_queue send, receive;
	struct ib_qp_attr attr; /* all that was set so far */
	uint16_t pkey;		/* what stood at attr.pkey_index when that was set */
	uint32_t qpn;		/* as on the wire, so 0 or 1 for the special ones */
	void *driver_data;
};

struct ib_send {
	uint64_t bus; /* within memory from ib_dma_alloc */
	uint32_t len;
	bool checksum; /* IPv4 with TCP or UDP: the card fills in both sums (IB_CAN_CHECKSUM) */
	/* Not for RC. The driver copies what it needs. */
	const struct ib_address *address;
	uint32_t remote_qpn, remote_qkey;
	uint16_t pkey_index; /* only for QP1 */
};

enum ib_status {
	IB_STATUS_OK,
	IB_STATUS_FLUSHED,
	IB_STATUS_LENGTH,
	IB_STATUS_RETRIES,     /* the peer did not acknowledge */
	IB_STATUS_RNR_RETRIES, /* the peer had no buffer */
	IB_STATUS_REMOTE,      /* any other error that the peer reported */
	IB_STATUS_LOCAL,       /* any other error */
};

/* After one that failed the QP is only destroyed, so the flushes behind it may be left out. */
struct ib_completion {
	bool is_send;
	uint8_t status; /* enum ib_status */
	/* The rest is for receives that succeeded. */
	uint32_t len; /* with IB_GRH_BYTES, unless RC or Ethernet */
	uint32_t source_qpn;
	uint16_t slid;
	uint16_t pkey_index; /* only for QP1 */
	uint8_t sl, path_bits;
	bool has_grh;
	bool has_tag; /* Ethernet: the card took this 802.1Q tag out of the frame */
	uint16_t tag;
	bool checksum_ok; /* the card checked both the IPv4 header and the TCP or UDP sum */
	/* Set by the verbs layer: the request's number, modulo the depth of its queue. */
	uint32_t slot;
};

/* Devices. */

enum ib_device_flags {
	IB_CAN_QP0 = 1 << 0, /* if not, the card's firmware answers the subnet manager */
	IB_CAN_RC = 1 << 1,
	IB_CAN_CHECKSUM = 1 << 2,      /* on UD queue pairs, both ways */
	IB_CAN_VENDOR_SMP = 1 << 3,    /* its firmware takes subnet attributes from 0xff00 up */
	IB_CAN_REPORT_SETS = 1 << 4,   /* events tell all that the subnet manager sets */
	IB_NEEDS_QP1_LANE = 1 << 5,    /* the headers of QP1 must name the VL of their SL */
	IB_NEEDS_GSI_SENDERS = 1 << 6, /* QP1 sends only with the P_Key at index 0 */
	IB_NEEDS_ACTIVE_PORT = 1 << 7, /* no QP changes before that, not even QP1 */
	IB_NEEDS_TWO_PAGES = 1 << 8,   /* a region cannot lie within one page of 4 KiB */
};

/* What the driver can give, after the card's reserved objects and its own tables are allowed for.
 */
struct ib_limits {
	unsigned int flags;
	unsigned int ports;
	unsigned int qps, cqs; /* for the whole device; `qps` leaves out the special ones */
	unsigned int queue_depth, cq_depth;
	unsigned int multicast_groups;
	unsigned int pkeys; /* entries in a port's table */
	uint8_t ack_delay;  /* 4.096 us << this */
	uint8_t read_depth; /* RDMA reads that a peer may have under way on one QP */
};

/*
 * What the card says that it can do, however little of it we use. The names are those of
 * ibv_query_device. Counts leave out the objects that firmware keeps for itself.
 */
struct ib_device_attr {
	uint64_t sys_image_guid;
	uint32_t vendor_id, vendor_part_id, hw_ver; /* as in NodeInfo */
	uint64_t max_mr_size, page_size_cap;
	uint32_t max_qp, max_qp_wr, max_sge, max_cq, max_cqe, max_mr, max_pd;
	uint32_t max_qp_rd_atom, max_qp_init_rd_atom;
	uint32_t max_mcast_grp, max_mcast_qp_attach, max_srq, max_srq_wr;
	uint32_t max_msg_sz;
	bool has_atomics;
};

/* Only `restart` and `apply_port_type` may wait. All others run from pollers too, so they must
 * never yield. */
struct ib_device_ops {
	/* Optional. The port-type setting has changed: see ib_chosen_port_type. */
	int (*apply_port_type)(struct ib_port *port);
	/* Optional. Configures a port, before it has any QP. Needs no undoing. */
	int (*prepare_port)(struct ib_port *port);
	/*
	 * Optional. Starts link training. QP1, and QP0 if there is one, are in RTS by then; with
	 * IB_NEEDS_ACTIVE_PORT, QP1 is in RESET.
	 */
	int (*open_port)(struct ib_port *port);
	void (*close_port)(struct ib_port *port); /* optional */
	/* Optional. Fills in zeroed memory. ib_query_node_by_smp gives the first four members. */
	int (*query_device)(struct ib_device *device, struct ib_device_attr *attr);
	/* Cards with `process_mad` use ib_query_port_by_smp and ib_query_pkeys_by_smp. */
	int (*query_port)(struct ib_port *port, struct ib_port_attr *attr);
	int (*query_pkeys)(struct ib_port *port, uint16_t *pkeys, unsigned int count);
	/*
	 * Optional. Hands a request to the card's firmware and puts the reply in its place.
	 * `from` is NULL for our own queries, which skip the key checks; otherwise the checks must
	 * be made, and `grh` is valid if from->has_grh. -ENODATA: the firmware discarded it.
	 */
	int (*process_mad)(struct ib_port *port, void *mad, const struct ib_completion *from,
			   const void *grh);

	int (*create_cq)(struct ib_cq *cq);
	void (*destroy_cq)(struct ib_cq *cq); /* after its QP */
	/* Sets qp->qpn for UD and RC, and should vary it: peers remember connections by it. */
	int (*create_qp)(struct ib_qp *qp);
	/*
	 * The transition is legal and complete. qp->attr is the old state, `attr` is all of the new
	 * one, and `mask` names what this call sets. Leaving for RESET is left to `destroy_qp`.
	 */
	int (*modify_qp)(struct ib_qp *qp, const struct ib_qp_attr *attr, unsigned int mask);
	void (*destroy_qp)(struct ib_qp *qp); /* from any state; no DMA follows */

	/* These write request number `posted`. There is room. The card need not see it yet. */
	void (*post_send)(struct ib_qp *qp, const struct ib_send *send);
	void (*post_receive)(struct ib_qp *qp, uint64_t bus, uint32_t len);
	/* These tell the card of requests `rung` up to `posted`: one at least. */
	void (*ring_send)(struct ib_qp *qp);
	void (*ring_receive)(struct ib_qp *qp);
	/* Takes up to `most` completions, and fills whole entries. Cheap if there are none. */
	unsigned int (*poll_cq)(struct ib_cq *cq, struct ib_completion *into, unsigned int most);

	/* Some cards filter by the group's LID as well, so the join comes first. */
	int (*attach_multicast)(struct ib_qp *qp, const struct ib_gid *mgid, uint16_t mlid);
	void (*detach_multicast)(struct ib_qp *qp, const struct ib_gid *mgid);

	/*
	 * Called about once a millisecond; reports through ib_port_changed and ib_device_failed.
	 * The driver itself limits how often it reads a register, such as the error buffer.
	 */
	void (*poll_events)(struct ib_device *device);
	/*
	 * Optional; runs in a task. Resets a failed card and brings it back to where it stood at
	 * registration. Its queues are destroyed and its ports closed by then.
	 */
	int (*restart)(struct ib_device *device);
};

struct ib_device {
	/* Filled in by the driver, in zeroed memory. */
	const struct ib_device_ops *ops;
	const struct ib_region_ops *region_ops; /* or NULL */
	struct device *parent;
	const char *model; /* "ConnectX-3" */
	char firmware_version[20];
	char board_id[17];     /* the PSID, or empty */
	uint64_t node_guid;    /* if 0, it is read from NodeInfo through `process_mad` */
	bool is_ethernet_only; /* by its make, and not just by its configuration */
	struct ib_limits limits;
	struct ib_port ports[IB_PORTS_MAX];
	void *driver_data;

	/* Kept by the verbs layer. */
	const char *failure; /* while set, undoing things must free memory but send no command */
	unsigned int restarts;
	uint32_t domains, regions; /* a bit for each slot that is taken */
	char failed_command[80];   /* the latest, with its status, or empty; outlasts a reset */
	bool quiet;		   /* it is answering a routine query, which ib_debug leaves out */
	struct list link;
	struct poller poller;
	deadline_t next_events;
	bool running; /* its ports are started */
	bool leaving;
	struct event stopped;
	struct task *recovery;
};

/* For drivers. */

/*
 * Creates the special QPs, opens every usable port and offers it to IPoIB. Does not wait. A port
 * that fails becomes unusable, and fails the card only if no other port has started.
 */
int ib_register(struct ib_device *device);
/* Leaves the fabric, which may wait briefly, then destroys every queue and closes the ports. */
void ib_unregister(struct ib_device *device);
/* For a driver's `halt`: no operation is called again. Neither waits nor frees. */
void ib_halt(struct ib_device *device);

/* Clears port->unusable after registration, and opens the port if it never was. */
int ib_port_became_usable(struct ib_port *port);

/* After registration: closes the port, and starts it afresh with these values. May wait. */
int ib_port_change_type(struct ib_port *port, const char *unusable,
			const struct ib_ethernet_ops *ethernet);

/* For a start that failed: puts the card's name and firmware version before the sentence. */
void ib_name_in_error(const struct ib_device *device, int rc);
/* Makes the port unusable, giving the sentence of `rc` as the reason. */
void ib_port_lose(struct ib_port *port, int rc);
/* What the port-type setting says of a port that can be either. */
enum ib_port_type ib_chosen_port_type(unsigned int number);

/* A line on the console, after the card's name, if the debug setting is on. Needs only `parent`. */
void ib_debug(struct ib_device *device, const char *pattern, ...) PRINTF_LIKE(2, 3);
/* The same, and it is kept in device->failed_command. */
void ib_command_failed(struct ib_device *device, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* No wait for a card is long and silent. */
struct ib_wait {
	uint64_t began_us;
	const char *verb, *object; /* complete "waiting for the card to ..." */
	bool announced;
};

/* How long it has lasted. After two seconds, says once what it is for. Needs only `parent`. */
uint64_t ib_waited_ms(const struct ib_device *device, struct ib_wait *wait);
void ib_pause(bool may_yield); /* a millisecond */
/* For a driver that waits as it starts its card: Ctrl-C, or the card is no longer wanted. */
bool ib_start_is_called_off(const struct ib_device *device);

/* The index of the partition in the port's table, as a full member if possible; or -ENOENT. */
int ib_find_pkey(const struct ib_port *port, uint16_t pkey);

/* These only take note, so any operation may call them. */
void ib_port_changed(struct ib_port *port);
void ib_port_must_reregister(struct ib_port *port); /* the subnet manager asks for it */
/* The driver has stopped the card's DMA. `what` is kept, and completes "the card ...". */
void ib_device_failed(struct ib_device *device, const char *what);

int ib_query_node_by_smp(struct ib_device *device, struct ib_device_attr *attr);
int ib_query_port_by_smp(struct ib_port *port, struct ib_port_attr *attr);
int ib_query_pkeys_by_smp(struct ib_port *port, uint16_t *pkeys, unsigned int count);

/*
 * For cards on which software writes the headers of QP0 and QP1. Builds those of request
 * qp->send.posted, and returns their length. The LRH's length counts the payload and the ICRC. Its
 * SLID is permissive if the DLID is. QP0 goes on VL 15, and QP1 as port->lanes says.
 */
size_t ib_build_ud_header(const struct ib_qp *qp, const struct ib_send *send,
			  uint8_t header[IB_UD_HEADER_MAX]);

/* For the users of queues. None of these waits. */

int ib_dma_alloc(struct ib_device *device, struct dma *dma, size_t size);

/* With a completion queue of its own. Depths are powers of two, and are cut to the limits. */
int ib_create_qp_in(const struct ib_domain *domain, struct ib_port *port, enum ib_qp_type type,
		    unsigned int send_depth, unsigned int receive_depth, struct ib_qp **created);

static inline int ib_create_qp(struct ib_port *port, enum ib_qp_type type, unsigned int send_depth,
			       unsigned int receive_depth, struct ib_qp **created)
{
	return ib_create_qp_in(NULL, port, type, send_depth, receive_depth, created);
}

/*
 * -EINVAL for an illegal transition, or a mask with too few or too many attributes for it.
 * -ENETDOWN if the card has IB_NEEDS_ACTIVE_PORT and the port is not active.
 */
int ib_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, unsigned int mask);
/* These take a new QP through INIT and RTR to RTS, setting what each step requires. */
int ib_start_qp(struct ib_qp *qp, struct ib_qp_attr *attr);
int ib_start_datagram_qp(struct ib_qp *qp, uint16_t pkey_index, uint32_t qkey);
void ib_destroy_qp(struct ib_qp *qp); /* NULL is fine */

/* A card may keep the P_Key that it found at first. Like Linux, users then make a new QP. */
static inline bool ib_qp_has_old_pkey(const struct ib_qp *qp)
{
	return qp->pkey != qp->port->pkeys[qp->attr.pkey_index];
}

static inline unsigned int ib_queue_room(const struct ib_work_queue *queue)
{
	return queue->depth - (queue->posted - queue->completed);
}

/* The slot that the next request takes. */
static inline unsigned int ib_queue_next_slot(const struct ib_work_queue *queue)
{
	return queue->posted & (queue->depth - 1);
}

/* -ENOBUFS if the queue is full, -ENETDOWN if the state of the QP or the card forbids it. */
int ib_post_send(struct ib_qp *qp, const struct ib_send *send);
int ib_post_receive(struct ib_qp *qp, uint64_t bus, uint32_t len);
/* Rings the doorbell of each queue that has new requests. */
void ib_ring(struct ib_qp *qp);
unsigned int ib_poll(struct ib_qp *qp, struct ib_completion *into, unsigned int most);

/* These come with the feature net/infiniband/rdma. Closing what is closed does nothing. */
int ib_open_domain(struct ib_device *device, struct ib_domain *domain);
void ib_close_domain(struct ib_domain *domain);
/* Covers exactly these bytes, which are lent as dma_loan.h says, with one of the two rights. */
int ib_open_region(struct ib_domain *domain, void *bytes, size_t len, enum ib_access access,
		   struct ib_region *region);
/* False if the card or the bus has failed, so that what the peer wrote cannot be trusted. */
bool ib_close_region(struct ib_region *region);

/* If a later join gives the group another MLID, detach and attach again. */
int ib_attach_multicast(struct ib_qp *qp, const struct ib_gid *mgid, uint16_t mlid);
void ib_detach_multicast(struct ib_qp *qp, const struct ib_gid *mgid);
