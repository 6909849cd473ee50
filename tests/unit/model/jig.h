/*
 * The least driver that can work a model, taken one step at a time so that a test can get any step
 * wrong. It spells out its own offsets and opcodes, and asserts nothing: it records what it sees.
 */
#pragma once

#include "engine/bits.h"
#include "hca/hca.h"
#include "unit.h"
#include "wire/packet.h"

#define JIG_KINDS (LAB_HCA_TAVOR + 1) /* those with a command register come first */
#define JIG_RAM UINT64_C(0x100000000)
#define JIG_BAR0 UINT64_C(0xc0000000)
#define JIG_BAR2 UINT64_C(0xc8000000)
#define JIG_BAR4 UINT64_C(0xd0000000)
#define JIG_MS UINT64_C(1000000)

enum jig_opcode {
	SYS_EN = 0x001,
	SYS_DIS = 0x002,
	QUERY_DEV_LIM = 0x003,
	QUERY_FW = 0x004,
	QUERY_DDR = 0x005,
	INIT_HCA = 0x007,
	CLOSE_HCA = 0x008,
	INIT_PORT = 0x009,
	CLOSE_PORT = 0x00a,
	SET_PORT = 0x00c,
	SW2HW_MPT = 0x00d,
	HW2SW_MPT = 0x00f,
	WRITE_MTT = 0x011,
	MAP_EQ = 0x012,
	SW2HW_EQ = 0x013,
	SW2HW_CQ = 0x016,
	HW2SW_CQ = 0x017,
	RST2INIT = 0x019,
	INIT2RTR = 0x01a,
	RTR2RTS = 0x01b,
	TO_ERROR = 0x01e,
	RTS2SQD = 0x01f,
	SQD2RTS = 0x020,
	TO_RESET = 0x021,
	QUERY_QP = 0x022,
	CONF_SPECIAL_QP = 0x023,
	MAD_IFC = 0x024,
	WRITE_MGM = 0x026,
	MGID_HASH = 0x027,
	NOP = 0x031,
	SW2HW_SRQ = 0x035,
	ARM_SRQ = 0x040,
	QUERY_PORT = 0x043,
	SET_MCAST_FLTR = 0x048,
	SENSE_PORT = 0x04d,
	RUN_FW = 0xff6,
	UNMAP_ICM = 0xff9,
	MAP_ICM = 0xffa,
	UNMAP_ICM_AUX = 0xffb,
	MAP_ICM_AUX = 0xffc,
	SET_ICM_SIZE = 0xffd,
	UNMAP_FA = 0xffe,
	MAP_FA = 0xfff,
};

enum {
	JIG_HCR = 0x80680,
	JIG_RESET = 0xf0010,
	JIG_PD = 0x77,
	JIG_QKEY = 0x1234,
	JIG_EQN = 32,
	JIG_EQ_SIZE = 8,
	JIG_CQ_SIZE = 32,
	JIG_SPECIAL_QPN = 8,
	JIG_FIRST_MTT = 16,
	JIG_TABLE_BYTES = 0x4000, /* the tables follow each other at this distance */
	JIG_RDB = 9 * JIG_TABLE_BYTES,
	JIG_RECORDS = 10 * JIG_TABLE_BYTES + 0x1000, /* Arbel's, for UAR 1 */
	JIG_SEPARATOR = 255,			     /* the record between the two groups */
	JIG_FLOW = 256,
};

enum jig_transport {
	JIG_RC = 0,
	JIG_UC = 1,
	JIG_UD = 3,
	JIG_MLX = 7,
	JIG_ETHERNET = 0x17, /* MLX too, on a QP that is not special */
};

/* Changes a field in the input mailbox of each command with this opcode. */
struct jig_patch {
	enum jig_opcode opcode;
	uint32_t offset;
	int high, low;
	uint32_t value;
};

struct jig {
	struct lab_hca *hca;
	bool hermon, arbel, tavor;
	bool barriers;		  /* a send tells the card of the barrier in it */
	uint8_t *ram, *box, *out; /* the last two are the mailboxes */
	size_t ram_used;
	uint64_t now;
	struct jig_patch patch;
	const char *broken; /* the first rule, or "" */
	char sentence[256];
	uint32_t toggle, interrupts, interrupt_data;
	uint64_t result; /* out_param of the last command */

	uint8_t *area, *icm, *eq;
	uint64_t tables; /* ICM address of icm, or where Tavor's memory starts */
	uint32_t key, uar, events_read, queues;

	/* The far end of the cable. It hands packets on to the peer's, but for the lose'th next. */
	struct lab_link cable;
	struct jig *peer;
	unsigned int lose, packets;
	uint8_t opcodes[JIG_FLOW], last_bytes[LAB_FRAME_MAX];
	size_t last_len;
	struct lab_packet last;
};

struct jig_qp {
	struct jig *jig;
	enum jig_transport transport;
	uint32_t qpn, cqn;
	uint8_t *cq, *sq, *rq, *cq_record, *sq_record, *rq_record;
	uint32_t sends, rung, receives, completions;
	uint8_t first_opcode, first_size; /* of the sends that wait for a doorbell */
};

struct jig_send {
	uint8_t opcode; /* 0 for a plain send */
	const uint8_t *data;
	uint32_t len, flags, immediate;
	uint16_t dlid;	     /* UD and MLX */
	uint32_t dest_qpn;   /* UD */
	const uint8_t *dgid; /* UD, or NULL for no GRH */
	const uint8_t *remote;
	uint64_t swap_add, compare;
};

struct jig_completion {
	bool present, is_send;
	uint8_t syndrome;
	uint32_t len, immediate;
	uint8_t raw[32];
};

/* jig.c. Settings are separated by spaces. jig_teardown() frees every jig. */
struct jig *jig_create(enum lab_hca_kind kind, const char *settings);
int jig_teardown(void **state);
/* Page-aligned, and full of 0xa5 unless zeroed. */
uint8_t *jig_alloc(struct jig *jig, size_t size, bool zeroed);
uint64_t jig_bus(const struct jig *jig, const uint8_t *memory);
void jig_assign_bars(struct jig *jig);
void jig_write(struct jig *jig, uint64_t address, uint32_t value);
uint32_t jig_read(struct jig *jig, uint64_t address);
void jig_doorbell(struct jig *jig, uint32_t offset, uint32_t first, uint32_t second);
/* Lets time pass for this card and its peer. */
void jig_run(struct jig *jig, uint64_t ns);
void jig_post(struct jig *jig, uint32_t control, uint32_t modifier, uint64_t in, uint64_t out);
bool jig_is_busy(struct jig *jig);
/* These return the status, or 0xff if the command has not finished after a minute. */
uint8_t jig_command(struct jig *jig, enum jig_opcode opcode, uint32_t op, uint32_t modifier,
		    uint64_t in, uint64_t out);
/* With both mailboxes. It zeroes the input one afterwards, ready for the next. */
uint8_t jig_mail(struct jig *jig, enum jig_opcode opcode, uint32_t op, uint32_t modifier);
void jig_inject(struct jig *jig, const struct lab_packet *packet);

/* jig_start.c: the stages of bring-up, then several at once. */
uint8_t jig_lend(struct jig *jig, enum jig_opcode opcode, uint64_t icm, uint8_t *memory,
		 unsigned int log_pages);
void jig_run_firmware(struct jig *jig);
void jig_lend_icm(struct jig *jig);
void jig_init_hca(struct jig *jig);
void jig_add_key_and_eq(struct jig *jig);
void jig_open_port(struct jig *jig);
/* Sends the attribute in box + 64 to port 1's agent. Returns the MAD's status. */
uint16_t jig_smp(struct jig *jig, uint8_t method, uint16_t attribute, uint32_t modifier);
void jig_activate(struct jig *jig, uint16_t lid);
void jig_stop(struct jig *jig);
struct jig *jig_open(enum lab_hca_kind kind, const char *settings);
/* A card whose port is active, with LID 1. */
struct jig *jig_active(enum lab_hca_kind kind, const char *settings);
/* Another one, with LID 2, on the same cable. */
struct jig *jig_add_peer(struct jig *jig, enum lab_hca_kind kind);
uint32_t jig_mtt(const struct jig *jig, const uint8_t *memory);
/* The next event, or NULL. */
const uint8_t *jig_event(struct jig *jig);

/* jig_queues.c */
struct jig_qp jig_create_qp(struct jig *jig, enum jig_transport transport);
/* From INIT to RTS. A connected QP's peer has the same number, and the other LID. */
void jig_ready(struct jig_qp *qp);
struct jig_qp jig_ready_qp(struct jig *jig, enum jig_transport transport);
uint8_t *jig_write_send(struct jig_qp *qp, struct jig_send send);
void jig_ring(struct jig_qp *qp);
/* Writes, rings, and lets 100 microseconds pass. */
void jig_send(struct jig_qp *qp, struct jig_send send);
uint8_t *jig_post_receive(struct jig_qp *qp, uint32_t len);
struct jig_completion jig_poll(struct jig_qp *qp);
void jig_join(struct jig_qp *qp, const uint8_t *gid, uint32_t member_flags);
/* Opens port 1 for frames of 1518 bytes with their FCS, and steers them all to a new QP. */
struct jig_qp jig_open_ethernet(struct jig *jig);
/* A datagram of len bytes that is right for this QP. */
struct lab_packet jig_datagram(const struct jig_qp *qp, size_t len);

#define assert_no_rule_broken(jig) assert_string_equal((jig)->sentence, "")
#define JIG_TEST(function) cmocka_unit_test_teardown(function, jig_teardown)
