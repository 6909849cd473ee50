/* IBM's eHCA as a partition sees it: resources behind handles, and a register page for each queue.
 */
#ifndef LAB_EHCA_CARD_H
#define LAB_EHCA_CARD_H

#include "ehca/rules.h"
#include "hca/front_end.h"

/* IBM numbers the bits of a doubleword from the top. */
#define BIT(number) (UINT64_C(1) << (63 - (number)))

static inline uint64_t field(uint64_t word, unsigned int first, unsigned int last)
{
	return word << first >> (63 - last + first);
}

static inline uint64_t placed(uint64_t value, unsigned int last)
{
	return value << (63 - last);
}

enum {
	REGISTER_PAGES = 256, /* the first is never handed out */
	MOST_PKEYS = 16,
	MOST_SEGMENTS = 60,
	MOST_READS = 2,
	MOST_EQS = 16,
	MOST_NEQS = 1,
	MOST_ATTACHMENTS = 256,
	MOST_WITHHELD = 64,
	WQE_HEADER_BYTES = 64,
	SEGMENT_BYTES = 16,
	ADDRESS_VECTOR_SEGMENTS = 2, /* the room that it takes in a datagram's WQE */
};

/* It lies in lab_hca_config.own. docs/model-ehca.md explains each setting. */
struct __attribute__((may_alias)) lab_ehca_config {
	uint64_t handle, register_base; /* 0: made from the GUID */
	uint32_t hardware_version, page_sizes;
	bool old_firmware, generous, double_cqes;
	uint32_t long_busy, busy_hint, busy_repeats;
	uint32_t activate_us;
	uint32_t max_qps, max_cqs, max_regions, max_groups, max_cqes, max_wqes;
	uint64_t max_region_bytes;
};

enum kind {
	KIND_EQ,
	KIND_NEQ,
	KIND_CQ,
	KIND_QP,
	KIND_REGION,
};

struct pages {
	uint64_t *addresses;
	size_t wanted, count;
};

/* What each of the structures below begins with. */
struct resource {
	struct resource *next;
	enum kind kind;
	uint64_t handle;
	uint64_t registers; /* the address of its page, or 0 */
	uint32_t number, token;
	unsigned int users;    /* other resources that name it */
	struct pages pages[2]; /* the second are those of a QP's receive queue */
};

struct eq {
	struct resource resource;
	uint64_t written;
	/* Of a notification queue, which is silent from an event until H_RESET_EVENTS. */
	bool silent;
	uint64_t withheld[MOST_WITHHELD];
	unsigned int withheld_count;
};

struct cq {
	struct resource resource;
	struct eq *eq;
	uint64_t written;
	uint32_t entries, free_entries;
	bool armed_for_any, armed_for_solicited, overrun;
};

struct region {
	struct resource resource;
	uint64_t start, len;
	uint32_t access, pd, local_key, remote_key;
	unsigned int log_page;
	struct region *shares; /* whose pages it uses, if not its own */
};

/* Positions count WQEs since the QP was last in RESET. */
struct work_queue {
	const struct pages *pages;
	struct cq *cq;
	uint32_t slots, segments;
	uint64_t posted, fetched;
	bool stopped;	     /* by an error */
	uint64_t unfinished; /* then, the first WQE that has no CQE */
};

enum signalling {
	SIGNAL_NEVER,
	SIGNAL_AS_ASKED,
	SIGNAL_ALWAYS
};

enum {
	QP_BLOCK_WORDS = 128
};

struct qp {
	struct resource resource;
	struct lab_qp engine;
	struct eq *eq;
	struct work_queue send, receive;
	enum signalling signalling;
	bool enabled, retired; /* the second after H_DISABLE_AND_GETC 1 */
	bool may_read;
	uint32_t words[QP_BLOCK_WORDS]; /* of the control block, as the driver has set them */
};

/* The partition's share of a port. */
struct share {
	struct qp *qp1;
	bool available, was_available; /* the second since QP1 was defined */
	uint64_t available_at;	       /* or 0 */
};

struct attachment {
	struct qp *qp;
	uint16_t lid;
	uint8_t gid[LAB_GID_LEN];
};

struct lab_ehca {
	struct lab_hca hca;
	struct lab_hca_node node;
	struct resource *resources;
	uint32_t serial; /* of the newest resource */
	unsigned int last_register_page;
	struct share shares[LAB_HCA_MAX_PORTS];
	struct attachment attachments[MOST_ATTACHMENTS];
	unsigned int attachment_count;
	bool dead, hung;
	bool teardown_failed; /* by an injected fault, so the driver cannot keep to the order */
	uint32_t calls_since_busy;
	struct {
		uint64_t registers[LAB_HYPERCALL_REGISTERS];
		uint64_t until;
		unsigned int answers; /* 0 if no call is waiting to be repeated */
	} busy;
};

static inline struct lab_ehca *card_of(const struct lab_hca *hca)
{
	return (struct lab_ehca *)hca;
}

static inline struct qp *qp_of(const struct lab_qp *engine)
{
	return (struct qp *)((char *)engine - offsetof(struct qp, engine));
}

static inline struct lab_ehca_config *own_config(const struct lab_hca_config *config)
{
	return (struct lab_ehca_config *)config->own;
}

static inline const struct lab_ehca_config *settings(const struct lab_ehca *card)
{
	return own_config(&card->hca.config);
}

static inline size_t wqe_bytes(const struct work_queue *queue)
{
	return WQE_HEADER_BYTES + (size_t)SEGMENT_BYTES * queue->segments;
}

/* card.c, config.c */
extern const struct lab_front_end lab_ehca_front_end;
extern const struct lab_setting lab_ehca_settings[];
bool lab_ehca_check_config(const struct lab_hca_config *config, struct lab_complaint to);

/* resources.c */
const char *lab_ehca_kind_name(enum kind kind);
unsigned int lab_ehca_count(const struct lab_ehca *card, enum kind kind);
/* A zeroed structure of that size, with a handle, a number and (CQ, QP) a register page. */
void *lab_ehca_create(struct lab_ehca *card, enum kind kind, size_t bytes);
void lab_ehca_destroy(struct lab_ehca *card, struct resource *resource);
bool lab_ehca_is_complete(const struct resource *resource);

/* ring.c. Entries never cross a page. */
void lab_ehca_want_pages(struct pages *pages, size_t count);
/* Sizes a ring for at least so many entries, and returns how many slots it has. */
uint32_t lab_ehca_size_ring(const struct lab_ehca *card, struct pages *pages, uint32_t entries,
			    size_t entry_bytes);
uint64_t lab_ehca_entry_address(const struct pages *pages, uint64_t position, size_t entry_bytes);
/* Sets the valid bit, the top one of the byte at valid_at, for the lap; and writes it last. */
void lab_ehca_publish(struct lab_ehca *card, const struct pages *pages, uint64_t position,
		      uint8_t *entry, size_t entry_bytes, size_t valid_at);

/* events.c */
enum notification {
	NOTIFY_AVAILABILITY = 0x30,
	NOTIFY_CONFIGURATION = 0x31,
	NOTIFY_ADAPTER_FAILED = 0x32,
	NOTIFY_MANAGER = 0x34,
};

void lab_ehca_notify(struct lab_ehca *card, enum notification code, unsigned int port, bool flag);
void lab_ehca_completion_event(struct lab_ehca *card, const struct cq *cq);
void lab_ehca_cq_error_event(struct lab_ehca *card, const struct cq *cq);
void lab_ehca_qp_event(struct lab_hca *hca, struct lab_qp *engine, enum lab_qp_event event);

/* cq.c */
void lab_ehca_complete(struct lab_hca *hca, const struct lab_completion *completion);
void lab_ehca_return_entries(struct lab_ehca *card, struct cq *cq, uint64_t count);

/* region.c */
uint32_t lab_ehca_page_sizes(const struct lab_ehca *card);
bool lab_ehca_allows(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		     enum lab_access access);
bool lab_ehca_copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		   enum lab_access access, void *bytes);
void lab_ehca_survey_buffer(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd);
void lab_ehca_survey_region(struct lab_hca *hca, const struct region *region);
unsigned int lab_ehca_count_remote(const struct lab_hca *hca);

/* qp.c, qp_states.c */
void lab_ehca_release_qp(struct lab_ehca *card, struct qp *qp);
void lab_ehca_reset_qp(struct lab_ehca *card, struct qp *qp);
/* The position of the oldest WQE that the card is not done with. */
uint64_t lab_ehca_oldest(const struct qp *qp, const struct work_queue *queue);

/* wqe.c, datagram.c */
void lab_ehca_add_sends(struct lab_ehca *card, struct qp *qp, uint32_t count);
void lab_ehca_add_receives(struct lab_ehca *card, struct qp *qp, uint32_t count);
bool lab_ehca_take_receive(struct lab_hca *hca, struct lab_qp *engine, struct lab_receive *receive);
void lab_ehca_survey_receives(struct lab_hca *hca, struct lab_qp *engine);
enum lab_syndrome lab_ehca_send_datagram(struct lab_hca *hca, struct lab_qp *engine,
					 const struct lab_send *send);

/* registers.c */
uint64_t lab_ehca_register_read(struct lab_hca *hca, uint64_t address, unsigned int len);
void lab_ehca_register_write(struct lab_hca *hca, uint64_t address, unsigned int len,
			     uint64_t value);

/* ports.c */
void lab_ehca_port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail);
void lab_ehca_run_port(struct lab_ehca *card, struct lab_hca_port *port);
void lab_ehca_stop_port(struct lab_ehca *card, struct lab_hca_port *port);

/* multicast.c */
size_t lab_ehca_list_group(struct lab_hca *hca, const uint8_t *gid,
			   struct lab_group_member *members);
unsigned int lab_ehca_count_groups(const struct lab_ehca *card);
/* Returns how many groups the QP was in. */
unsigned int lab_ehca_detach_all(struct lab_ehca *card, const struct qp *qp);

#endif
