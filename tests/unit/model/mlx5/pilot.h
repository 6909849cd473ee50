/*
 * The least driver for a card with a command queue, and the machine around the card. It shares no
 * definition with the model or with the firmware. A test takes it to some stage, and goes on by
 * hand.
 */
#pragma once

#include "unit.h"

#include "engine/bits.h"
#include "hca/hca.h"
#include "wire/packet.h"

#define PILOT_RAM UINT64_C(0x300000000)
#define PILOT_BAR UINT64_C(0x3800000000)
#define PILOT_MS UINT64_C(1000000)

enum pilot_opcode {
	QUERY_HCA_CAP = 0x100,
	INIT_HCA = 0x102,
	TEARDOWN_HCA = 0x103,
	ENABLE_HCA = 0x104,
	DISABLE_HCA = 0x105,
	QUERY_PAGES = 0x107,
	MANAGE_PAGES = 0x108,
	SET_HCA_CAP = 0x109,
	QUERY_ISSI = 0x10a,
	SET_ISSI = 0x10b,
	CREATE_MKEY = 0x200,
	DESTROY_MKEY = 0x202,
	QUERY_SPECIAL_CONTEXTS = 0x203,
	CREATE_EQ = 0x301,
	CREATE_CQ = 0x400,
	DESTROY_CQ = 0x401,
	CREATE_QP = 0x500,
	DESTROY_QP = 0x501,
	RST2INIT = 0x502,
	INIT2RTR = 0x503,
	RTR2RTS = 0x504,
	RTS2RTS = 0x505,
	TO_ERROR = 0x507,
	MAD_IFC = 0x50d,
	CREATE_SRQ = 0x700,
	QUERY_VPORT = 0x762,
	MODIFY_NIC_VPORT = 0x755,
	ALLOC_PD = 0x800,
	ALLOC_UAR = 0x802,
	ACCESS_REG = 0x805,
	ATTACH_TO_MCG = 0x806,
	NOP = 0x80d,
	ALLOC_TRANSPORT_DOMAIN = 0x816,
	CREATE_TIR = 0x900,
	CREATE_SQ = 0x904,
	MODIFY_SQ = 0x905,
	CREATE_RQ = 0x908,
	MODIFY_RQ = 0x909,
	CREATE_TIS = 0x912,
	SET_FLOW_TABLE_ROOT = 0x92f,
	CREATE_FLOW_TABLE = 0x930,
	CREATE_FLOW_GROUP = 0x933,
	SET_FLOW_TABLE_ENTRY = 0x936,
};

enum pilot_stage {
	POWERED,   /* on the bus, and still initialising */
	QUEUED,	   /* it has a command queue */
	ENABLED,   /* ENABLE_HCA */
	BOOTED,	   /* boot pages */
	SUPPLIED,  /* capabilities and init pages */
	OPENED,	   /* INIT_HCA */
	FURNISHED, /* a UAR, a PD, a key, an EQ and a CQ */
	ACTIVE,	   /* the port has a LID and a QP that can send */
	EXERCISED, /* a datagram has gone round */
	TORN_DOWN, /* TEARDOWN_HCA */
	FINISHED,  /* pages taken back, and DISABLE_HCA */
};

enum {
	PILOT_LID = 7,
	PILOT_QKEY = 0x1234,
	PILOT_RING =
		8, /* entries of each EQ, CQ and receive queue, and blocks of each send queue */
	PILOT_MESSAGE = 0x1010,
	PILOT_STILL_OWNED = 0x100,
	PILOT_UNDELIVERED = 0x200,

	PILOT_RC = 0,
	PILOT_UD = 2,
	PILOT_QP1 = 8,
};

/* Changes one field of each such command on its way to the card. */
struct pilot_patch {
	uint16_t opcode, offset;
	int high, low;
	uint32_t value;
};

struct pilot_qp {
	uint32_t number;
	uint8_t *rq, *sq, *record;
	uint16_t received, sent;
};

struct pilot {
	struct lab_hca *hca;
	struct lab_link cable;
	uint8_t *ram;
	size_t ram_used;
	uint64_t now;
	const char *broken; /* the first rule, or "" */
	char sentence[256];
	enum pilot_stage stage;
	struct pilot_patch patch;

	uint8_t *queue, *boxes;
	uint8_t in[PILOT_MESSAGE], out[PILOT_MESSAGE]; /* posting a command clears `in` */
	uint8_t *first_page;
	uint32_t uar, pd, key, eqn, cqn, events_read, completions_read;
	uint8_t *eq, *cq, *cq_record, *buffer;
	struct pilot_qp qp, rq;

	unsigned int sent; /* on the cable */
	uint8_t last_sent[LAB_PACKET_MAX];
	size_t last_len;
};

struct pilot *pilot_create(enum lab_hca_kind kind, const char *settings);
int pilot_teardown(void **state);
#define PILOT_TEST(test) cmocka_unit_test_teardown(test, pilot_teardown)

/* Zeroed whole pages. */
uint8_t *pilot_alloc(struct pilot *pilot, size_t len);
uint64_t pilot_bus(const struct pilot *pilot, const void *memory);
void pilot_pass(struct pilot *pilot, uint64_t ns);
void pilot_enable_pci(struct pilot *pilot);
uint32_t pilot_read(struct pilot *pilot, uint32_t offset);
void pilot_write(struct pilot *pilot, uint32_t offset, uint32_t value);
void pilot_wait_ready(struct pilot *pilot);
void pilot_give_queue(struct pilot *pilot);
void pilot_reset(struct pilot *pilot);

/* Fills a slot from `in`, with these values at bytes 0, 4 and 8, and returns it. */
uint8_t *pilot_post(struct pilot *pilot, unsigned int slot, uint16_t opcode, uint16_t op,
		    uint32_t number);
uint8_t *pilot_mailbox(const struct pilot *pilot, unsigned int slot, bool output, size_t index);
void pilot_ring(struct pilot *pilot, unsigned int slot);
/* Lets some time pass. Returns the status, and leaves the output in `out`. */
unsigned int pilot_collect(struct pilot *pilot, unsigned int slot);
unsigned int pilot_command(struct pilot *pilot, uint16_t opcode, uint16_t op, uint32_t number);
/* A command that makes an object. Returns its number. */
uint32_t pilot_make(struct pilot *pilot, uint16_t opcode);

/* life.c */
struct pilot *pilot_reach(struct pilot *pilot, enum pilot_stage stage);
int32_t pilot_pages_wanted(struct pilot *pilot, uint16_t op);
unsigned int pilot_give_pages(struct pilot *pilot, uint32_t count);
uint32_t pilot_take_pages(struct pilot *pilot, uint32_t count);
/* Fills `in` for CREATE_QP. */
struct pilot_qp pilot_describe_qp(struct pilot *pilot, unsigned int service);
struct pilot_qp pilot_make_qp(struct pilot *pilot, unsigned int service);
void pilot_start_qp(struct pilot *pilot, const struct pilot_qp *qp, uint32_t peer);
uint8_t *pilot_receive(struct pilot *pilot, struct pilot_qp *qp, uint32_t len);
/* Writes a WQE that sends `buffer` to the QP itself, and returns it. Ringing sends it. */
uint8_t *pilot_datagram(struct pilot *pilot, struct pilot_qp *qp, uint32_t len);
void pilot_ring_send(struct pilot *pilot, struct pilot_qp *qp, const uint8_t *wqe);
/* The next entry, or NULL. Each reports its consumer index. */
const uint8_t *pilot_completion(struct pilot *pilot);
const uint8_t *pilot_event(struct pilot *pilot);
/* The next of this type, or NULL. */
const uint8_t *pilot_event_of(struct pilot *pilot, uint8_t type);

#define assert_no_rule_broken(pilot) assert_string_equal((pilot)->sentence, "")

/* ethernet.c. From the stage FURNISHED; `qp` becomes the SQ. A frame is 100 bytes of `buffer`. */
void pilot_start_ethernet(struct pilot *pilot);
void pilot_send_frame(struct pilot *pilot, uint32_t inlined);
