/*
 * A partition that drives an eHCA's model by hand, with both ports on a switch. It spells out its
 * own numbers: it shares none with the model or with the firmware.
 */
#pragma once

#include "unit.h"

#include "fabric/fabric.h"
#include "hca/hca.h"
#include "wire/bytes.h"

#define PART_RAM_BASE 0x340000000UL
#define PART_RAM_BYTES (2UL << 20)
#define PART_WINDOW 0xc000000000000000UL /* where WQEs see the RAM */
#define PART_PD 0x1234
#define PART_QKEY 0x0b1b
#define PART_UD 0x0003010000000001UL
#define PART_RC 0x0000010000000001UL
#define PART_ALL_RIGHTS (0x00e00000UL << 32)
#define IBM_BIT(number) (1UL << (63 - (number)))

enum {
	RESET_EVENTS = 0x15c,
	ALLOC = 0x160,
	FREE = 0x164,
	MODIFY_QP = 0x168,
	QUERY_QP = 0x16c,
	REGISTER_SMR = 0x174,
	QUERY_MR = 0x178,
	QUERY_HCA = 0x180,
	QUERY_PORT = 0x184,
	MODIFY_PORT = 0x188,
	DEFINE_AQP1 = 0x18c,
	ATTACH = 0x19c,
	DETACH = 0x1a0,
	RPAGES = 0x1ac,
	DISABLE = 0x1b0,
	ERROR_DATA = 0x1b4,
};

struct part_ring {
	uint64_t handle, registers;
	uint64_t first_page; /* the others lie below it */
	uint64_t pages, entries, entry_bytes, position;
};

struct part_qp {
	struct part_ring send, receive; /* the first has the handle and the registers */
	uint32_t number;
	bool is_qp1;
};

struct partition {
	struct lab_hca *hca;
	struct lab_fabric *fabric;
	uint64_t now_ns;
	uint8_t *ram;
	uint64_t pages_used, withdrawn_page;
	uint64_t r[13]; /* the results of the last call */
	unsigned int busy_answers;
	const char *rule; /* the first that was broken */
	char sentence[256];

	struct part_ring eq, neq, cq;
	uint64_t region;
	uint32_t local_key, remote_key;
	struct part_qp qp1[2];
};

extern struct partition part;

void part_create(const char *settings);
void part_destroy(void);
void part_run_ms(unsigned int ms);
void part_fault(const char *spec);

uint64_t part_page(void);
uint8_t *part_at(uint64_t real_address);

/* The arguments are those from r5 on. The second waits and repeats while it is told long busy. */
int64_t part_call_once(uint64_t number, const uint64_t *arguments);
int64_t part_call(uint64_t number, const uint64_t *arguments);
#define CALL_ONCE(number, ...) part_call_once(number, (const uint64_t[8]){ __VA_ARGS__ })
#define CALL(number, ...) part_call(number, (const uint64_t[8]){ __VA_ARGS__ })
#define MUST(number, ...) assert_int_equal(CALL(number, __VA_ARGS__), 0)
void part_store(const struct part_ring *ring, unsigned int offset, uint64_t value);

/* The EQ, the NEQ, a CQ and a region over all RAM. The second goes on until both QP1s are in RTS.
 */
void part_open(const char *settings);
void part_start(const char *settings);
void part_free_qp(const struct part_qp *qp);
void part_stop(void);

struct part_ring part_cq(uint64_t entries);
uint64_t part_region(uint64_t access, uint32_t pd); /* the keys are in part.r[6] and [7] */
struct part_qp part_qp(uint64_t controls);
/* The block has these words, and 0 in the rest. */
int64_t part_modify(const struct part_qp *qp, uint64_t mask, const uint32_t *words);
#define MODIFY(qp, mask, ...) part_modify(qp, mask, (const uint32_t[64]){ __VA_ARGS__ })
uint32_t part_qp_word(const struct part_qp *qp, unsigned int word);
void part_enable(const struct part_qp *qp);
struct part_qp part_ud(unsigned int port);
/* The first is on port 1, and the second on port 2. */
void part_connect(struct part_qp *pair);

const uint8_t *part_port(unsigned int port);
uint16_t part_lid(unsigned int port);

/* These write the next WQE, with one segment at a real address, and ring no doorbell. */
uint8_t *part_receive(struct part_qp *qp, uint64_t buffer, uint32_t len);
uint8_t *part_datagram(struct part_qp *qp, uint16_t lid, uint32_t qpn, uint64_t buffer,
		       uint32_t len);
uint8_t *part_message(struct part_qp *qp, uint8_t operation, uint64_t buffer, uint32_t len);
/* Rings for so many sends, and lets them arrive. */
void part_send(const struct part_qp *qp, uint64_t count);
uint8_t *part_entry(const struct part_ring *ring, uint64_t position);
/* The next entry of a CQ, an EQ or the NEQ, or NULL. A CQE is not given back. */
const uint8_t *part_poll(struct part_ring *ring);
/* The next notification that is not to be ignored, without its valid bit. Or 0. */
uint32_t part_notification(void);
