/* The machine around the card under test: memory, a clock, a cable and the command register. */
#include "model/jig.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	RAM_BYTES = 2 << 20,
	MAX_JIGS = 64,
	GO = 1 << 23,
};

/* Small tables, and cMPT entries that keep the auxiliary area small too. */
static const char small_card[] = "fw_pages=8 cmpt_bytes=1 log_reserved_qps=3 log_reserved_srqs=1 "
				 "log_reserved_cqs=1 log_reserved_mpts=1";

static struct jig *jigs[MAX_JIGS];
static size_t jig_count;

static void *map(void *context, uint64_t address, size_t len, bool write)
{
	struct jig *jig = context;

	(void)write;
	return address - JIG_RAM <= RAM_BYTES - len ? jig->ram + (address - JIG_RAM) : NULL;
}

static void interrupt(void *context, uint64_t address, uint32_t data)
{
	struct jig *jig = context;

	assert_int_equal(address, 0xfee00000);
	jig->interrupts++;
	jig->interrupt_data = data;
}

static void rule_broken(void *context, const char *rule, const char *sentence)
{
	struct jig *jig = context;

	if (*jig->broken)
		return;
	jig->broken = rule;
	(void)snprintf(jig->sentence, sizeof(jig->sentence), "%s", sentence);
}

static void cable_receive(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct jig *jig = end->owner;

	memcpy(jig->last_bytes, bytes, len);
	jig->last_len = len;
	assert_true(end->peer->ethernet || lab_packet_parse(&jig->last, jig->last_bytes, len));
	jig->opcodes[jig->packets++ % JIG_FLOW] = jig->last.opcode;
	if (jig->lose && !--jig->lose)
		return;
	if (jig->peer)
		lab_link_send(&jig->peer->cable, bytes, len);
}

static void apply_settings(struct lab_hca_config *config, const char *settings)
{
	char setting[64], error[128] = "";
	int used;

	for (; sscanf(settings, "%63s%n", setting, &used) == 1; settings += used)
		lab_hca_config_set(config, setting, error, sizeof(error));
	assert_string_equal(error, "");
}

struct jig *jig_create(enum lab_hca_kind kind, const char *settings)
{
	static const struct lab_link_ops cable_ops = { .receive = cable_receive };
	struct jig *jig = calloc(1, sizeof(*jig));
	struct lab_hca_host host = { jig, map, interrupt, rule_broken, NULL, NULL };
	struct lab_hca_config config;

	if (!jig || jig_count == MAX_JIGS)
		abort();
	jigs[jig_count++] = jig;
	lab_hca_config_init(&config, kind);
	apply_settings(&config, small_card);
	apply_settings(&config, settings);
	jig->hca = lab_hca_create(&config, &host);
	assert_non_null(jig->hca);
	jig->tavor = kind == LAB_HCA_TAVOR;
	jig->arbel = kind == LAB_HCA_ARBEL || kind == LAB_HCA_SINAI;
	jig->hermon = !jig->tavor && !jig->arbel;
	jig->uar = jig->hermon ? 128 : 1;
	jig->broken = "";
	jig->ram = malloc(RAM_BYTES);
	jig->box = jig_alloc(jig, LAB_PAGE, true);
	jig->out = jig_alloc(jig, LAB_PAGE, false);
	jig_assign_bars(jig);
	lab_link_init(&jig->cable, &cable_ops, jig);
	lab_link_enable(&jig->cable, true);
	lab_link_connect(&jig->cable, lab_hca_link(jig->hca, 1));
	return jig;
}

int jig_teardown(void **state)
{
	(void)state;
	while (jig_count) {
		struct jig *jig = jigs[--jig_count];

		lab_hca_destroy(jig->hca);
		free(jig->ram);
		free(jig);
	}
	return 0;
}

uint8_t *jig_alloc(struct jig *jig, size_t size, bool zeroed)
{
	size_t alignment = LAB_PAGE;
	uint8_t *memory;

	while (alignment < size)
		alignment *= 2;
	memory = jig->ram + (jig->ram_used + alignment - 1) / alignment * alignment;
	jig->ram_used = (size_t)(memory - jig->ram) + size;
	assert_true(jig->ram_used <= RAM_BYTES);
	return memset(memory, zeroed ? 0 : 0xa5, size);
}

uint64_t jig_bus(const struct jig *jig, const uint8_t *memory)
{
	return JIG_RAM + (uint64_t)(memory - jig->ram);
}

void jig_assign_bars(struct jig *jig)
{
	lab_hca_config_write(jig->hca, 0x10, 4, JIG_BAR0);
	lab_hca_config_write(jig->hca, 0x18, 4, JIG_BAR2);
	lab_hca_config_write(jig->hca, 0x20, 4, JIG_BAR4);
	lab_hca_config_write(jig->hca, 0x04, 2, 0x0006);
	jig->toggle = 0;
}

void jig_write(struct jig *jig, uint64_t address, uint32_t value)
{
	lab_hca_bar_write(jig->hca, address, 4, __builtin_bswap32(value));
}

uint32_t jig_read(struct jig *jig, uint64_t address)
{
	return __builtin_bswap32((uint32_t)lab_hca_bar_read(jig->hca, address, 4));
}

void jig_doorbell(struct jig *jig, uint32_t offset, uint32_t first, uint32_t second)
{
	lab_hca_bar_write(jig->hca, JIG_BAR2 + (uint64_t)jig->uar * LAB_PAGE + offset, 8,
			  __builtin_bswap64((uint64_t)first << 32 | second));
}

/* Runs both cards until neither sends any more, and returns when one next needs to run. */
static uint64_t settle(struct jig *jig)
{
	struct jig *peer = jig->peer ? jig->peer : jig;
	unsigned int before;
	uint64_t next;

	peer->now = jig->now;
	do {
		before = jig->packets + peer->packets;
		next = lab_hca_run(jig->hca, jig->now);
		next = lab_least(next, lab_hca_run(peer->hca, jig->now));
	} while (before != jig->packets + peer->packets);
	return next;
}

void jig_run(struct jig *jig, uint64_t ns)
{
	uint64_t end = jig->now + ns;

	while (jig->now < end)
		jig->now = lab_least(settle(jig), end);
	settle(jig);
}

void jig_post(struct jig *jig, uint32_t control, uint32_t modifier, uint64_t in, uint64_t out)
{
	uint32_t toggle = jig->hermon ? (jig->toggle ^= 1) : 0;
	const uint32_t dwords[] = { in >> 32,
				    (uint32_t)in,
				    modifier,
				    out >> 32,
				    (uint32_t)out,
				    0x5a5a0000,
				    control | GO | toggle << 21 };

	for (size_t i = 0; i < LAB_COUNT(dwords); i++)
		jig_write(jig, JIG_BAR0 + JIG_HCR + 4 * i, dwords[i]);
}

bool jig_is_busy(struct jig *jig)
{
	return jig_read(jig, JIG_BAR0 + JIG_HCR + 0x18) & GO;
}

uint8_t jig_command(struct jig *jig, enum jig_opcode opcode, uint32_t op, uint32_t modifier,
		    uint64_t in, uint64_t out)
{
	const struct jig_patch *patch = &jig->patch;

	if (patch->opcode == opcode)
		lab_set_bits(jig->box, patch->offset, patch->high, patch->low, patch->value);
	jig_post(jig, op << 12 | opcode, modifier, in, out);
	for (uint64_t wait = 10000; jig_is_busy(jig); wait *= 2) {
		if (wait > 60000 * JIG_MS)
			return 0xff;
		jig_run(jig, wait);
	}
	jig->result = (uint64_t)jig_read(jig, JIG_BAR0 + JIG_HCR + 0x0c) << 32 |
		      jig_read(jig, JIG_BAR0 + JIG_HCR + 0x10);
	return jig_read(jig, JIG_BAR0 + JIG_HCR + 0x18) >> 24;
}

uint8_t jig_mail(struct jig *jig, enum jig_opcode opcode, uint32_t op, uint32_t modifier)
{
	uint8_t status = jig_command(jig, opcode, op, modifier, jig_bus(jig, jig->box),
				     jig_bus(jig, jig->out));

	memset(jig->box, 0, LAB_PAGE);
	return status;
}

void jig_inject(struct jig *jig, const struct lab_packet *packet)
{
	uint8_t bytes[LAB_PACKET_MAX];

	lab_link_send(&jig->cable, bytes, lab_packet_build(packet, bytes));
}
