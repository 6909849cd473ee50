/*
 * The bytes that the drivers give a card. Every expected value is spelt out from the manuals'
 * offsets, so a wrong field definition cannot agree with itself.
 */
#include "drivers/support.h"
#include "drivers/infiniband/arbel/layouts.h"
#include "drivers/infiniband/hermon/layouts.h"
#include "drivers/infiniband/hcr/queues.h"

#define AT(offset) [(offset) / 4]
#define assert_dwords(bytes, ...)                               \
	do {                                                    \
		const uint32_t expected[] = { __VA_ARGS__ };    \
		compare(bytes, expected, ARRAY_SIZE(expected)); \
	} while (0)

static void compare(const void *bytes, const uint32_t *expected, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t found = load_be32((const uint8_t *)bytes + 4 * i);

		if (found != expected[i])
			fail_msg("at %#zx: %08x, not %08x", 4 * i, found, expected[i]);
	}
}

static void a_field_changes_only_its_own_bits(void **state)
{
	struct hermonprm_wqe_segment_ctrl_mlx_st control;

	(void)state;
	memset(&control, 0xff, sizeof(control));
	prm_set(&control, HERMON_MLX_SL, 0x5);
	prm_set(&control, HERMON_MLX_OWNER, 0);
	assert_memory_equal(&control,
			    "\x7f\xff\xff\xff\xff\xff\xff\xff\xff\xff\xf5\xff\xff\xff\xff\xff", 16);
	assert_int_equal(prm_get(&control, HERMON_MLX_SL), 5);
	assert_int_equal(prm_get(&control, HERMON_MLX_RLID), 0xffff);
}

static void hermon_mlx_control_segment(void **state)
{
	struct hermonprm_wqe_segment_ctrl_mlx_st control = { 0 };

	(void)state;
	prm_set(&control, HERMON_MLX_OWNER, 1);
	prm_set(&control, HERMON_MLX_OPCODE, 0x0a);
	prm_set(&control, HERMON_MLX_DS, 5);
	prm_set(&control, HERMON_MLX_V15, 1);
	prm_set(&control, HERMON_MLX_SL, 9);
	prm_set(&control, HERMON_MLX_C, 3);
	prm_set(&control, HERMON_MLX_RLID, 0x1234);
	assert_int_equal(sizeof(control), 16);
	assert_memory_equal(&control, "\x80\0\0\x0a\0\0\0\x05\0\x02\x09\x0c\x12\x34\0\0", 16);
}

static void arbel_table_base_shares_a_dword_with_its_size(void **state)
{
	struct arbelprm_init_hca_st init = { 0 };
	struct mlxprm_qpcbaseaddr_st *bases =
		prm_part(&init, ARBEL_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS);

	(void)state;
	prm_set64(bases, MLX_BASES_QPC_BASE_ADDR, 0x100080000);
	prm_set(bases, MLX_BASES_LOG_NUM_OF_QP, 11);
	assert_int_equal(sizeof(init), 512);
	assert_memory_equal((uint8_t *)&init + 0x30, "\0\0\0\x01\0\x08\0\x0b", 8);
}

#define INFINIHOST_LIMITS                                                                       \
	"log_reserved_qps=10 log_reserved_srqs=6 log_reserved_cqs=7 log_reserved_mpts=4 "       \
	"log_reserved_mtts=4 log_reserved_ees=2 reserved_eqs=0 reserved_uars=1 reserved_pds=4 " \
	"qpc_bytes=256 eqpc_bytes=64 eec_bytes=256 eeec_bytes=32 srqc_bytes=32 cqc_bytes=64 "   \
	"eqc_bytes=64 uar_scratch_bytes=32 log_max_eqs=6 log_gids=5 log_pkeys=6 "
#define HERMON_LIMITS                                                                        \
	"log_reserved_qps=6 log_reserved_srqs=6 log_reserved_cqs=7 log_reserved_mpts=4 "     \
	"log_reserved_mtts=4 reserved_eqs=4 reserved_uars=1 reserved_pds=4 qpc_bytes=256 "   \
	"srqc_bytes=128 cqc_bytes=128 eqc_bytes=128 mpt_bytes=64 cmpt_bytes=64 mtt_bytes=8 " \
	"altc_bytes=64 auxc_bytes=1 rdmarc_bytes=32 checksum_offload=1"

static struct rig_card *pinned_card(enum lab_hca_kind kind)
{
	return active_card(kind, kind == LAB_HCA_HERMON	 ? HERMON_LIMITS
				 : kind == LAB_HCA_ARBEL ? INFINIHOST_LIMITS "checksum_offload=1"
							 : INFINIHOST_LIMITS);
}

static const uint8_t *mailbox(const struct rig_card *card, enum opcode opcode)
{
	return rig_last_command(card, opcode)->mailbox;
}

static void arbel_init_hca(void **state)
{
	(void)state;
	assert_dwords(mailbox(pinned_card(LAB_HCA_ARBEL), OP_INIT_HCA),
		      AT(0x14) = 0x39,	     /* port check and checksums */
		      AT(0x34) = 0x0000000b, /* 2^11 QPs */
		      AT(0x44) = 0x000fb002, /* EE contexts */
		      AT(0x4c) = 0x000f8006, /* SRQs */
		      AT(0x54) = 0x000f0008, /* CQs */
		      AT(0x64) = 0x000c0000, /* extended QP contexts */
		      AT(0x74) = 0x000fc000, /* extended EE contexts */
		      AT(0x84) = 0x000f9005, /* EQs */
		      AT(0x94) = 0x00080000, /* RDB */
		      AT(0xc4) = 0x000e0000, AT(0xd0) = 8, AT(0xd4) = 128,
		      AT(0xd8) = 8,			   /* multicast */
		      AT(0xf4) = 0x000fa000, AT(0xf8) = 6, /* MPTs */
		      AT(0x104) = 0x000f4000,		   /* MTTs */
		      AT(0x128) = 0x200, AT(0x134) = 0x000fd000, AT(0x13c) = 0x00100000, /* UARs */
		      AT(0x1fc) = 0);
}

static void hermon_init_hca(void **state)
{
	(void)state;
	assert_dwords(mailbox(pinned_card(LAB_HCA_HERMON), OP_INIT_HCA),
		      AT(0x00) = 0x02000000,			/* version */
		      AT(0x14) = 0x09,				/* port check and checksums */
		      AT(0x30) = 1, AT(0x34) = 0x00030007,	/* 2^7 QPs, above the cMPT */
		      AT(0x48) = 1, AT(0x4c) = 0x00048006,	/* SRQs */
		      AT(0x50) = 1, AT(0x54) = 0x00038008,	/* CQs */
		      AT(0x60) = 1, AT(0x64) = 0x0004a000,	/* ALTC */
		      AT(0x70) = 1, AT(0x74) = 0x0004d000,	/* AUXC */
		      AT(0x80) = 1, AT(0x84) = 0x00000005,	/* EQs */
		      AT(0x90) = 1, AT(0x94) = 0x00044002,	/* RDMARC, 2^2 for each QP */
		      AT(0xc0) = 1, AT(0xc4) = 0x00020000,	/* multicast */
		      AT(0xd0) = 8, AT(0xd4) = 7, AT(0xd8) = 8, /* its sizes */
		      AT(0xf0) = 1, AT(0xf4) = 0x0004c000, AT(0xf8) = 6, /* dMPTs */
		      AT(0x100) = 1, AT(0x104) = 0x00040000,		 /* MTTs */
		      AT(0x128) = 0x800,				 /* 2^8 UARs */
		      AT(0x1fc) = 0);
}

/* Bits 12 to 15 of the first dword would allow remote reads, writes, atomics and windows. */
static void the_only_region_allows_no_remote_access(void **state)
{
	struct rig_card *card = pinned_card(chip(state));
	unsigned int regions = 0;

	assert_dwords(mailbox(card, OP_SW2HW_MPT), 0xf0020f00, 0, 0x01000010, 4, 0, 0, 0xffffffff,
		      0xffffffff, AT(0x3c) = 0);
	for (uint64_t i = 0; i < stats(card)->commands; i++)
		regions += lab_hca_command_log(card->model, i)->opcode == OP_SW2HW_MPT;
	assert_int_equal(regions, 1);
}

static const uint8_t *first_send(const struct ib_qp *verbs)
{
	const struct mlx_qp *qp = verbs->driver_data;

	return qp->memory.cpu;
}

static const struct ib_address routed = {
	.dlid = 0xc001,
	.sl = 3,
	.source_path_bits = 0x11,
	.rate = IB_RATE_2_5,
	.has_grh = true,
	.traffic_class = 0xab,
	.hop_limit = 0x40,
	.flow_label = 0xcdef1,
	.dgid = { { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 1, 2, 3, 4 } },
};

#define ROUTED_TAIL 0x3abcdef1, 0xff12401b, 0xffff0000, 0, 0x01020304

/* Posts without ringing, and returns the request. */
static const uint8_t *post_datagram(struct endpoint *end, const struct ib_address *address)
{
	endpoint_post(end, (struct ib_send){ .len = 0x123,
					     .checksum = end->qp->port->device->limits.flags &
							 IB_CAN_CHECKSUM,
					     .address = address,
					     .remote_qpn = 0xffffff });
	return first_send(end->qp);
}

static void hermon_datagram_request(void **state)
{
	struct endpoint *end =
		endpoint_open(rig_port(pinned_card(LAB_HCA_HERMON), 2), IB_QP_UD, 1, 4096);
	uint64_t bus = end->buffers.bus + 4096;

	(void)state;
	assert_dwords(post_datagram(end, &routed), 0x0000000a, 5, 0x3c, 0, /* control */
		      0x02000004, 0x0091c001, 0x00000740, ROUTED_TAIL,	   /* address vector */
		      0xffffff, TEST_QKEY, 0, 0,			   /* destination */
		      0x123, 0x00001001, bus >> 32, (uint32_t)bus,	   /* data */
		      AT(0x80) = 0x80000000, 8, AT(0xc0) = 0xffffffff);	   /* the next is stamped */
	endpoint_close(end);
}

static void arbel_datagram_request(void **state)
{
	struct endpoint *end =
		endpoint_open(rig_port(pinned_card(LAB_HCA_ARBEL), 2), IB_QP_UD, 2, 4096);
	uint64_t bus = end->buffers.bus + 2 * 4096;
	uint32_t ring = ((const struct mlx_qp *)end->qp->driver_data)->memory.bus;

	(void)state;
	end->qp->port->attr.width = 2; /* 4X DDR, of which 2.5 Gb/s is an eighth */
	end->qp->port->attr.speed = 2;
	((struct mlx *)end->qp->port->device->driver_data)->limits.rates = 0xf;
	assert_dwords(post_datagram(end, &routed), ring + 0x80, 0, 0x39, 0, /* link and control */
		      0x02000004, 0x0091c001, 0x00203240, ROUTED_TAIL,	    /* address vector */
		      0xffffff, TEST_QKEY, 0, 0,			    /* destination */
		      0x123, 0x00001001, bus >> 32, (uint32_t)bus,	    /* data */
		      AT(0x80) = ring | 0x0a, 0x85); /* the request before it links to it */
	endpoint_close(end);
}

static void tavor_datagram_request(void **state)
{
	struct endpoint *end =
		endpoint_open(rig_port(pinned_card(LAB_HCA_TAVOR), 1), IB_QP_UD, 2, 4096);
	uint64_t bus = end->buffers.bus + 2 * 4096;
	uint64_t ring = ((const struct mlx_qp *)end->qp->driver_data)->memory.bus;
	uint64_t vector = ring + 0x180; /* after two sends and two receives */

	(void)state;
	assert_dwords(post_datagram(end, &(struct ib_address){ .dlid = 0x77 }), 0, 0, 0x09,
		      0,					     /* end */
		      0, 0x01000010, vector >> 32, (uint32_t)vector, /* the vector's place */
		      AT(0x30) = 0xffffff, TEST_QKEY, 0, 0,	     /* destination */
		      0x123, 0x01000010, bus >> 32, (uint32_t)bus,   /* data */
		      AT(0x80) = (uint32_t)ring | 0x0a, 0x85);
	assert_dwords(first_send(end->qp) + 0x180, 0x01000004, 0x77, 0x3000, AT(0x1c) = 2);
	endpoint_close(end);
}

/* On a stand-in queue pair, which the card never hears of. */
static void hermon_management_request(void **state)
{
	struct rig_card *card = pinned_card(LAB_HCA_HERMON);
	struct mlx *hca = rig_device(card)->driver_data;
	static uint8_t ring[4096] __attribute__((aligned(64)));
	struct ib_qp verbs = { .port = rig_port(card, 1), .type = IB_QP_SMI };
	struct mlx_qp qp = { .verbs = &verbs,
			     .hca = hca,
			     .lkey = hca->lkey,
			     .memory.cpu = ring,
			     .send = { .log_entries = 5, .log_stride = 7 } };
	struct ib_send send = { .bus = 0x1122334455667788,
				.len = 256,
				.address = &(struct ib_address){ .dlid = 0xffff } };

	(void)state;
	verbs.driver_data = &qp;
	hca->device.ops->post_send(&verbs, &send);
	assert_dwords(ring, 0x0000000a, 5, 0x0003000c, 0xffff0000, /* VL 15, keep the SLID */
		      0x8000001c, 0xf002ffff, 0x0048ffff);	   /* inline: the LRH first */
	assert_dwords(ring + 0x30, 256, 0x00001001, 0x11223344, 0x55667788, 0x80000004, 0);

	/* On the second lap the owner bit is set. With a GRH the headers take two blocks. */
	verbs.type = IB_QP_GSI;
	verbs.send.posted = 32;
	send.address = &routed;
	hca->device.ops->post_send(&verbs, &send);
	assert_dwords(ring, 0x8000000a, 8, 0x0000730c, 0xc0010000, 0x8000002c);
	assert_dwords(ring + 0x40, 0x80000018);
	assert_dwords(ring + 0x60, 256, 0x00001001, 0x11223344, 0x55667788, 0x80000004, 0);
}

static void connection_context(void **state)
{
	struct rig_card *card = pinned_card(chip(state));
	struct endpoint *end = endpoint_open(rig_port(card, 2), IB_QP_RC, 4, 64);
	uint32_t lid = end->qp->port->attr.lid;

	endpoint_connect(end, end, IB_RATE_FULL);

	const uint8_t *context = mailbox(card, OP_INIT2RTR) + 8;

	assert_int_equal(load_be32(context + 0x14), end->qp->qpn);
	assert_dwords(context + 0x94, 0x0cfffff0);
	if (chip(state) == LAB_HCA_HERMON) {
		assert_dwords(context, 0x20001800, 4);
		assert_dwords(context + 0x18, 0, lid, 0, 0, AT(0x20) = 0xd7000000);
		assert_dwords(context + 0x90, 0); /* no remote rights */
		assert_dwords(mailbox(card, OP_RTR2RTS), 0x7100);
		assert_dwords(mailbox(card, OP_RTR2RTS) + 8 + 0x70, 0x80026000, 0, 0xfffff0);
	} else {
		assert_dwords(context, 0x20001900, chip(state) == LAB_HCA_TAVOR,
			      chip(state) == LAB_HCA_TAVOR ? 0x9f000000 : 0x9f121301, 2);
		assert_dwords(context + 0x20, 0x02000000, lid, 0, 0x50000000);
		assert_dwords(context + 0x90, 0x08);
		assert_dwords(mailbox(card, OP_RTR2RTS), 0xf100);
		assert_dwords(mailbox(card, OP_RTR2RTS) + 8 + 0x24, 0x60000000 | lid, 0x50000000);
		assert_dwords(mailbox(card, OP_RTR2RTS) + 8 + 0x70, 0xa9024008, 0, 0xfffff0);
	}
	endpoint_close(end);
}

static void datagram_context(void **state)
{
	struct rig_card *card = pinned_card(chip(state));
	struct endpoint *end = endpoint_open(rig_port(card, 2), IB_QP_UD, 4, 64);
	const uint8_t *context = mailbox(card, OP_INIT2RTR) + 8;
	bool hermon = chip(state) == LAB_HCA_HERMON;

	assert_dwords(context, hermon ? 0x20031800 : 0x20031900);
	assert_int_equal(context[0x08], hermon ? 0xad : 0x8b); /* the MTU and the longest message */
	assert_int_equal(context[hermon ? 0x38 : 0x20], hermon ? 0xc3 : 2); /* the port */
	assert_dwords(context + 0xa8, TEST_QKEY, 0);
	endpoint_close(end);
}

static void static_rate_codes(void **state)
{
	static const uint8_t rates[] = { IB_RATE_2_5, IB_RATE_5, IB_RATE_10, IB_RATE_20, 12 };
	/* For a 20 Gb/s port: with firmware that knows every code, and with the oldest. */
	static const char *const codes[][2] = {
		[LAB_HCA_HERMON] = { "\x07\x0a\x08\x0b\0", "\x07\x07\x07\x07\0" },
		[LAB_HCA_ARBEL] = { "\2\1\3\0\0", "\1\1\1\0\0" },
		[LAB_HCA_TAVOR] = { "\1\3\2\0\0", "\1\1\1\0\0" },
	};
	struct ib_port *port = rig_port(pinned_card(chip(state)), 1);
	struct mlx *hca = mlx_of(port->device);

	port->attr.width = 2;
	port->attr.speed = 2;
	for (unsigned int old = 0; old < 2; old++) {
		hca->limits.rates = old ? 0x3 : 0xffff;
		for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
			uint8_t path[32] __attribute__((aligned(4))) = { 0 };

			mlx_write_path(path, port, &(struct ib_address){ .rate = rates[i] });
			assert_int_equal(path[0x0a], codes[chip(state)][old][i]);
		}
	}
}

static void details_of_a_received_mad(void **state)
{
	struct rig_card *card = pinned_card(chip(state));
	struct ib_port *port = rig_port(card, 2);
	uint8_t mad[IB_MAD_BYTES] = { 1, 0x04, 1, 0x01, [17] = 0x12 }; /* Get(PortCounters) */
	uint8_t grh[IB_GRH_BYTES] = { 0x60, [39] = 0x99 };
	const struct ib_completion from = {
		.source_qpn = 0xabcdef,
		.slid = 0x4321,
		.pkey_index = 5,
		.sl = 6,
		.path_bits = 1,
		.has_grh = true,
	};

	assert_int_equal(port->device->ops->process_mad(port, mad, &from, grh), 0);

	const struct lab_hca_command *command = rig_last_command(card, OP_MAD_IFC);

	assert_int_equal(mad[3], 0x81);
	assert_int_equal(command->op_modifier, 4); /* the keys are checked */
	assert_int_equal(command->in_modifier, 0x43210002);
	assert_dwords((uint8_t *)mlx_of(port->device)->mailboxes.cpu + 0x100, 1, 0, 0xabcdef,
		      chip(state) == LAB_HCA_HERMON ? 0x60810000 : 0x60814321, 5,
		      AT(0x40) = 0x60000000, AT(0x64) = 0x99);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_field_changes_only_its_own_bits),
		cmocka_unit_test(hermon_mlx_control_segment),
		cmocka_unit_test(arbel_table_base_shares_a_dword_with_its_size),
		RIG_TEST(arbel_init_hca),
		RIG_TEST(hermon_init_hca),
		ON_EACH_FAMILY(the_only_region_allows_no_remote_access),
		RIG_TEST(hermon_datagram_request),
		RIG_TEST(arbel_datagram_request),
		RIG_TEST(tavor_datagram_request),
		RIG_TEST(hermon_management_request),
		ON_EACH_FAMILY(connection_context),
		ON_EACH_FAMILY(datagram_context),
		ON_EACH_FAMILY(static_rate_codes),
		ON_EACH_FAMILY(details_of_a_received_mad),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
