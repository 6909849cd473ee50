#include "model/ehca/partition.h"

#include <stdio.h>
#include <stdlib.h>

#define PAGE 4096UL
#define MS 1000000UL

struct partition part;

static void *map(void *context, uint64_t address, size_t len, bool write)
{
	(void)context, (void)write;
	if (address - PART_RAM_BASE > PART_RAM_BYTES - len || address == part.withdrawn_page)
		return NULL;
	return part_at(address);
}

static void rule_broken(void *context, const char *rule, const char *sentence)
{
	(void)context;
	if (part.rule)
		return;
	part.rule = rule;
	(void)snprintf(part.sentence, sizeof(part.sentence), "%s", sentence);
}

void part_create(const char *settings)
{
	struct lab_fabric_config fabric;
	struct lab_hca_config config;
	char setting[100], error[200];
	int used;

	part = (struct partition){ .ram = calloc(1, PART_RAM_BYTES) };
	lab_hca_config_init(&config, LAB_HCA_EHCA);
	for (; sscanf(settings, "%99s%n", setting, &used) == 1; settings += used)
		assert_true(lab_hca_config_set(&config, setting, error, sizeof(error)));
	part.hca = lab_hca_create(&config,
				  &(struct lab_hca_host){ .map = map, .rule_broken = rule_broken });
	assert_non_null(part.hca);
	lab_fabric_config_init(&fabric);
	part.fabric = lab_fabric_create(&fabric, NULL);
	for (unsigned int port = 1; port <= config.ports; port++)
		lab_fabric_attach(part.fabric, lab_hca_link(part.hca, port), LAB_CABLE_NODE);
}

void part_destroy(void)
{
	lab_hca_destroy(part.hca);
	lab_fabric_destroy(part.fabric);
	free(part.ram);
}

void part_run_ms(unsigned int ms)
{
	for (unsigned int step = 0; step < 10 * ms; step++) {
		part.now_ns += MS / 10;
		lab_hca_run(part.hca, part.now_ns);
		lab_fabric_run(part.fabric, part.now_ns);
	}
}

void part_fault(const char *spec)
{
	char error[200];

	assert_true(lab_fabric_add_fault(part.fabric, spec, error, sizeof(error)));
}

uint64_t part_page(void)
{
	assert_true(part.pages_used < PART_RAM_BYTES / PAGE);
	return PART_RAM_BASE + PART_RAM_BYTES - PAGE * ++part.pages_used;
}

uint8_t *part_at(uint64_t real_address)
{
	return part.ram + (real_address - PART_RAM_BASE);
}

int64_t part_call_once(uint64_t number, const uint64_t *arguments)
{
	part.r[3] = number;
	part.r[4] = lab_hca_node(part.hca)->handle;
	memcpy(&part.r[5], arguments, 8 * sizeof(*arguments));
	lab_hca_hypercall(part.hca, &part.r[3]);
	return (int64_t)part.r[3];
}

int64_t part_call(uint64_t number, const uint64_t *arguments)
{
	int64_t status = part_call_once(number, arguments);

	for (int tries = 1; tries < 5 && (status == 9900 || status == 9901); tries++) {
		part.busy_answers++;
		part_run_ms(status == 9900 ? 1 : 10);
		status = part_call_once(number, arguments);
	}
	return status;
}

void part_store(const struct part_ring *ring, unsigned int offset, uint64_t value)
{
	const struct lab_hca_node *node = lab_hca_node(part.hca);

	assert_true(ring->registers - node->registers < node->register_bytes);
	lab_hca_bar_write(part.hca, ring->registers + offset, 8, value);
}

static void give_pages(struct part_ring *ring, uint64_t handle, uint64_t queue, int64_t last_status)
{
	for (uint64_t i = 0; i < ring->pages; i++) {
		uint64_t page = part_page();

		ring->first_page = ring->first_page ?: page;
		assert_int_equal(CALL(RPAGES, queue, handle, page, 1),
				 i + 1 < ring->pages ? 15 : last_status);
	}
}

static struct part_ring allocated_ring(uint64_t entry_bytes)
{
	struct part_ring ring = { .handle = part.r[4],
				  .entries = part.r[7],
				  .pages = part.r[8],
				  .registers = part.r[9],
				  .entry_bytes = entry_bytes };

	give_pages(&ring, ring.handle, 0, 0);
	return ring;
}

struct part_ring part_cq(uint64_t entries)
{
	MUST(ALLOC, 2, part.eq.handle, 0x77, entries);
	return allocated_ring(64);
}

uint64_t part_region(uint64_t access, uint32_t pd)
{
	uint64_t list = part_page(), results[13];

	MUST(ALLOC, 5, PART_WINDOW, PART_RAM_BYTES, access, pd);
	memcpy(results, part.r, sizeof(results));
	for (uint64_t half = 0; half < 2; half++) {
		for (uint64_t i = 0; i < 256; i++)
			lab_put64(part_at(list) + 8 * i, PART_RAM_BASE + (256 * half + i) * PAGE);
		assert_int_equal(CALL(RPAGES, 0, results[4], list, 256), half ? 0 : 15);
	}
	memcpy(part.r, results, sizeof(results));
	return results[4];
}

struct part_qp part_qp(uint64_t controls)
{
	struct part_qp qp = { 0 };

	MUST(ALLOC, controls, part.cq.handle, part.cq.handle, part.eq.handle,
	     0x55UL << 32 | PART_PD, 0x0009000903030000);
	qp.number = part.r[5];
	qp.send = (struct part_ring){ .handle = part.r[4],
				      .registers = part.r[10],
				      .pages = part.r[8] >> 32,
				      .entries = part.r[6] >> 32 & 0xffff,
				      .entry_bytes = 64 + 16 * (part.r[7] >> 48 & 0xff) };
	qp.receive = (struct part_ring){ .registers = part.r[10],
					 .pages = (uint32_t)part.r[8],
					 .entries = part.r[6] & 0xffff,
					 .entry_bytes = 64 + 16 * (part.r[7] >> 32 & 0xff) };
	give_pages(&qp.send, qp.send.handle, 0, 15);
	give_pages(&qp.receive, qp.send.handle, 1, 0);
	return qp;
}

int64_t part_modify(const struct part_qp *qp, uint64_t mask, const uint32_t *words)
{
	uint64_t block = part_page();

	for (size_t i = 0; i < 64; i++)
		lab_put32(part_at(block) + 4 * i, words[i]);
	return CALL(MODIFY_QP, qp->send.handle, mask, block);
}

uint32_t part_qp_word(const struct part_qp *qp, unsigned int word)
{
	uint64_t block = part_page();

	MUST(QUERY_QP, qp->send.handle, block);
	return lab_get32(part_at(block) + 4UL * word);
}

void part_enable(const struct part_qp *qp)
{
	assert_int_equal(MODIFY(qp, 0x8000, [9] = 2, [62] = 1), 0);
}

static void take_to_rts(const struct part_qp *qp, unsigned int port)
{
	uint64_t grh_flag = qp->is_qp1 ? 0 : IBM_BIT(17);

	assert_int_equal(MODIFY(qp, qp->is_qp1 ? 0x8240000000000000 : 0x8a40000000000000,
				qp->is_qp1 ? 0x80010000 : PART_QKEY, [4] = port, [9] = 2),
			 0);
	part_enable(qp);
	assert_int_equal(MODIFY(qp, 0x0040000000000000 | grh_flag, [9] = 3, [17] = 1), 0);
	assert_int_equal(MODIFY(qp, 0x2040000000000000, [9] = 5), 0);
}

struct part_qp part_ud(unsigned int port)
{
	struct part_qp qp = part_qp(PART_UD);

	take_to_rts(&qp, port);
	return qp;
}

void part_connect(struct part_qp *pair)
{
	pair[0] = part_qp(PART_RC);
	pair[1] = part_qp(PART_RC);
	for (unsigned int i = 0; i < 2; i++) {
		uint16_t lid = part_lid(2 - i);

		assert_int_equal(MODIFY(&pair[i], 0x0ac0000000000000, [4] = 1 + i, [8] = 3, 2), 0);
		part_enable(&pair[i]);
		assert_int_equal(MODIFY(&pair[i], 0x1053ce8000000000, [3] = 100 + i, [9] = 3,
					[11] = 2, [14] = pair[1 - i].number, 1, [20] = 3, 0, lid),
				 0);
		assert_int_equal(
			MODIFY(&pair[i],
			       0x2044310000000000, [2] = 101 - i, [9] = 5, [13] = 2, [18] = 3,
			       8, [23] = 1),
			0);
	}
}

void part_open(const char *settings)
{
	part_create(settings);
	MUST(ALLOC, 0x0100000000000003, 16);
	part.eq = allocated_ring(8);
	MUST(ALLOC, 0x8000000000000003, 513);
	part.neq = allocated_ring(8);
	part.cq = part_cq(40);
	part.region = part_region(PART_ALL_RIGHTS, PART_PD);
	part.local_key = part.r[6];
	part.remote_key = part.r[7];
}

void part_start(const char *settings)
{
	part_open(settings);
	for (unsigned int i = 0; i < 2; i++) {
		uint32_t event = 0;

		part.qp1[i] = part_qp(PART_UD);
		part.qp1[i].is_qp1 = true;
		MUST(DEFINE_AQP1, part.qp1[i].send.handle, i + 1);
		for (int ms = 0; ms < 5000 && !event; ms++) {
			part_run_ms(1);
			event = part_notification();
		}
		assert_int_equal(event, 0x30008000 | (i + 1) << 16);
		MUST(RESET_EVENTS, part.neq.handle, UINT64_MAX);
		take_to_rts(&part.qp1[i], i + 1);
	}
}

void part_free_qp(const struct part_qp *qp)
{
	MUST(DISABLE, 1, qp->send.handle);
	MUST(FREE, qp->send.handle);
}

void part_stop(void)
{
	part_free_qp(&part.qp1[0]);
	part_free_qp(&part.qp1[1]);
	MUST(FREE, part.cq.handle);
	MUST(FREE, part.region);
	MUST(FREE, part.eq.handle);
	MUST(FREE, part.neq.handle);
}

const uint8_t *part_port(unsigned int port)
{
	uint64_t block = part_page();

	MUST(QUERY_PORT, port, block);
	return part_at(block);
}

uint16_t part_lid(unsigned int port)
{
	return lab_hca_port_status(part.hca, port).lid;
}

uint8_t *part_entry(const struct part_ring *ring, uint64_t position)
{
	uint64_t offset = position * ring->entry_bytes % (ring->pages * PAGE);

	return part_at(ring->first_page - offset / PAGE * PAGE) + offset % PAGE;
}

/* Its id is its position. */
static uint8_t *next_wqe(struct part_ring *ring, size_t segment_at, uint64_t buffer, uint32_t len)
{
	uint8_t *wqe = part_entry(ring, ring->position);

	memset(wqe, 0, ring->entry_bytes);
	lab_put64(wqe, ring->position++);
	wqe[0x0d] = 1;
	lab_put64(wqe + segment_at, buffer - PART_RAM_BASE + PART_WINDOW);
	lab_put32(wqe + segment_at + 8, part.local_key);
	lab_put32(wqe + segment_at + 12, len);
	return wqe;
}

uint8_t *part_receive(struct part_qp *qp, uint64_t buffer, uint32_t len)
{
	return next_wqe(&qp->receive, 0x40, buffer, len);
}

uint8_t *part_datagram(struct part_qp *qp, uint16_t lid, uint32_t qpn, uint64_t buffer,
		       uint32_t len)
{
	uint8_t *wqe = next_wqe(&qp->send, 0x60, buffer, len);

	wqe[0x08] = wqe[0x09] = 0x80;
	lab_put32(wqe + 0x10, qpn << 8);
	lab_put32(wqe + 0x18, qp->is_qp1 ? 0x80010000 : PART_QKEY);
	lab_put16(wqe + 0x22, lid);
	wqe[0x2b] = qp->is_qp1 ? 1 : 5;
	return wqe;
}

uint8_t *part_message(struct part_qp *qp, uint8_t operation, uint64_t buffer, uint32_t len)
{
	uint8_t *wqe = next_wqe(&qp->send, 0x40, buffer, len);

	wqe[0x08] = operation;
	wqe[0x09] = 0x80;
	lab_put64(wqe + 0x30, len);
	return wqe;
}

void part_send(const struct part_qp *qp, uint64_t count)
{
	part_store(&qp->send, 0x20, count);
	part_run_ms(1);
}

const uint8_t *part_poll(struct part_ring *ring)
{
	const uint8_t *entry = part_entry(ring, ring->position);
	uint64_t lap = ring->position * ring->entry_bytes / (ring->pages * PAGE);

	if (entry[ring->entry_bytes == 64 ? 0x3b : 0] >> 7 == lap % 2)
		return NULL;
	ring->position++;
	return entry;
}

uint32_t part_notification(void)
{
	const uint8_t *entry;

	while ((entry = part_poll(&part.neq)))
		if (!(entry[0] & 0x40))
			return lab_get32(entry) & 0x3fffffff;
	return 0;
}
