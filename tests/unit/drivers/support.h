/* What the drivers' tests share: running a test on every chip, and queue pairs with buffers. */
#pragma once

#include "rig/rig.h"

enum opcode {
	OP_QUERY_ADAPTER = 0x006,
	OP_INIT_HCA = 0x007,
	OP_INIT_PORT = 0x009,
	OP_SET_PORT = 0x00c,
	OP_SW2HW_MPT = 0x00d,
	OP_SW2HW_EQ = 0x013,
	OP_SW2HW_CQ = 0x016,
	OP_RST2INIT = 0x019,
	OP_INIT2RTR = 0x01a,
	OP_RTR2RTS = 0x01b,
	OP_MAD_IFC = 0x024,
	OP_MGID_HASH = 0x027,
	OP_QUERY_PORT = 0x043,
	OP_SENSE_PORT = 0x04d,
	OP_UNMAP_ICM = 0xff9,
	OP_MAP_ICM = 0xffa,
	OP_MAP_FA = 0xfff,
};

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)
#define ON_CHIP(test, kind)                                            \
	{                                                              \
#test " " #kind, test, rig_setup, rig_teardown, &(int) \
		{                                                      \
			LAB_HCA_##kind                                 \
		}                                                      \
	}
#define ON_EACH_FAMILY(test) ON_CHIP(test, HERMON), ON_CHIP(test, ARBEL), ON_CHIP(test, TAVOR)
#define ON_EACH_CHIP(test) ON_EACH_FAMILY(test), ON_CHIP(test, CONNECTX3), ON_CHIP(test, SINAI)
#define ON_EACH_CONNECTX(test) ON_CHIP(test, HERMON), ON_CHIP(test, CONNECTX3)
/* The oldest and a newer one, which differ in nearly every setting. */
#define ON_MLX5(test) ON_CHIP(test, CONNECTIB), ON_CHIP(test, CONNECTX7)

static inline enum lab_hca_kind chip(void **state)
{
	return *(const int *)*state;
}

static inline bool is_mlx5(void **state)
{
	return chip(state) >= LAB_HCA_CONNECTIB && chip(state) <= LAB_HCA_CONNECTX8;
}

static inline const struct lab_hca_stats *stats(const struct rig_card *card)
{
	return lab_hca_stats(card->model);
}

/* A started card whose ports are all active. */
struct rig_card *active_card(enum lab_hca_kind kind, const char *settings);

#define TEST_QKEY 0x12345678
#define TEST_MLID 0xc0ff
#define ENDPOINT_LOG 2048

struct endpoint {
	struct ib_qp *qp;
	struct dma buffers; /* one for each receive, then one for each send */
	size_t buffer_bytes;
	unsigned int sent, received; /* completions so far */
	struct ib_completion last_send, receives[ENDPOINT_LOG];
};

/* A UD one is ready for use, and an RC one after endpoint_connect. */
struct endpoint *endpoint_open(struct ib_port *port, enum ib_qp_type type, unsigned int depth,
			       size_t buffer_bytes);
void endpoint_connect(struct endpoint *own, const struct endpoint *peer, uint8_t rate);
void endpoint_close(struct endpoint *end);

/* None of these rings a doorbell. */
void endpoint_post_receives(struct endpoint *end, unsigned int count);
uint8_t *endpoint_next_send_buffer(const struct endpoint *end);
void endpoint_post(struct endpoint *end, struct ib_send send); /* fills in the bus address */
/* Message number `serial` has bytes of its own, which endpoint_check knows. */
void endpoint_post_to(struct endpoint *end, const struct ib_address *address, uint32_t qpn,
		      unsigned int serial, size_t len);

void endpoint_poll(struct endpoint *end);
/* Runs the world until that many have completed in all. */
void endpoint_await(struct endpoint *end, unsigned int sent, unsigned int received);
/* Receive number `index` must be message `serial`. Returns its completion. */
const struct ib_completion *endpoint_check(const struct endpoint *end, unsigned int index,
					   unsigned int serial, size_t len);

/* One datagram from a new QP on one port to a new QP on the other. */
void check_datagram(struct ib_port *from, struct ib_port *to);
