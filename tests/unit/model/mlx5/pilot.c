/* The machine around the card: memory, a clock, a cable, and the command queue. */
#include "model/mlx5/pilot.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	RAM_BYTES = 2 << 20,
	SLOTS = 2,
	BOXES = (PILOT_MESSAGE - 16) / 512,
	MOST_PILOTS = 16,
};

static struct pilot *pilots[MOST_PILOTS];
static size_t pilot_count;

static void *map(void *context, uint64_t address, size_t len, bool write)
{
	struct pilot *pilot = context;

	(void)write;
	return address - PILOT_RAM <= RAM_BYTES - len ? pilot->ram + (address - PILOT_RAM) : NULL;
}

static void keep_first_rule(void *context, const char *rule, const char *sentence)
{
	struct pilot *pilot = context;

	if (!*pilot->broken) {
		pilot->broken = rule;
		(void)snprintf(pilot->sentence, sizeof(pilot->sentence), "%s", sentence);
	}
}

static void keep_sent(struct lab_link *end, const uint8_t *bytes, size_t len)
{
	struct pilot *pilot = end->owner;

	pilot->sent++;
	pilot->last_len = len;
	memcpy(pilot->last_sent, bytes, len);
}

struct pilot *pilot_create(enum lab_hca_kind kind, const char *settings)
{
	static const struct lab_link_ops cable_ops = { keep_sent, NULL };
	struct pilot *pilot = calloc(1, sizeof(*pilot));
	struct lab_hca_host host = { .context = pilot, .map = map, .rule_broken = keep_first_rule };
	char all[256], error[256], *rest = all;
	struct lab_hca_config config;

	assert_true(pilot && pilot_count < MOST_PILOTS);
	pilots[pilot_count++] = pilot;
	lab_hca_config_init(&config, kind);
	(void)snprintf(all, sizeof(all), "init_pages=20 %s", settings ? settings : "");
	for (const char *word; (word = strsep(&rest, " "));)
		if (*word && !lab_hca_config_set(&config, word, error, sizeof(error)))
			fail_msg("%s", error);
	pilot->broken = "";
	pilot->ram = calloc(1, RAM_BYTES);
	pilot->hca = lab_hca_create(&config, &host);
	assert_non_null(pilot->hca);
	lab_link_init(&pilot->cable, &cable_ops, pilot);
	lab_link_connect(&pilot->cable, lab_hca_link(pilot->hca, 1));
	lab_link_enable(&pilot->cable, true);
	pilot->queue = pilot_alloc(pilot, LAB_PAGE);
	pilot->boxes = pilot_alloc(pilot, (size_t)SLOTS * 2 * BOXES * 1024);
	pilot->buffer = pilot_alloc(pilot, (size_t)2 * LAB_PAGE);
	pilot_enable_pci(pilot);
	return pilot;
}

int pilot_teardown(void **state)
{
	(void)state;
	while (pilot_count) {
		struct pilot *pilot = pilots[--pilot_count];

		lab_hca_destroy(pilot->hca);
		free(pilot->ram);
		free(pilot);
	}
	return 0;
}

uint8_t *pilot_alloc(struct pilot *pilot, size_t len)
{
	uint8_t *memory = pilot->ram + pilot->ram_used;

	pilot->ram_used += (len + LAB_PAGE - 1) / LAB_PAGE * LAB_PAGE;
	assert_true(pilot->ram_used <= RAM_BYTES);
	return memory;
}

uint64_t pilot_bus(const struct pilot *pilot, const void *memory)
{
	return PILOT_RAM + ((const uint8_t *)memory - pilot->ram);
}

void pilot_pass(struct pilot *pilot, uint64_t ns)
{
	uint64_t end = pilot->now + ns;

	while (pilot->now < end)
		pilot->now = lab_least(lab_hca_run(pilot->hca, pilot->now), end);
	lab_hca_run(pilot->hca, end);
}

void pilot_enable_pci(struct pilot *pilot)
{
	lab_hca_config_write(pilot->hca, 0x10, 4, (uint32_t)PILOT_BAR);
	lab_hca_config_write(pilot->hca, 0x14, 4, PILOT_BAR >> 32);
	lab_hca_config_write(pilot->hca, 0x04, 2, 6);
}

uint32_t pilot_read(struct pilot *pilot, uint32_t offset)
{
	return __builtin_bswap32((uint32_t)lab_hca_bar_read(pilot->hca, PILOT_BAR + offset, 4));
}

void pilot_write(struct pilot *pilot, uint32_t offset, uint32_t value)
{
	lab_hca_bar_write(pilot->hca, PILOT_BAR + offset, 4, __builtin_bswap32(value));
}

void pilot_wait_ready(struct pilot *pilot)
{
	for (int ms = 0; ms < 10000 && pilot_read(pilot, 0x1fc) >> 31; ms++)
		pilot_pass(pilot, PILOT_MS);
}

void pilot_give_queue(struct pilot *pilot)
{
	pilot_write(pilot, 0x10, pilot_bus(pilot, pilot->queue) >> 32);
	pilot_write(pilot, 0x14, (uint32_t)pilot_bus(pilot, pilot->queue));
}

void pilot_reset(struct pilot *pilot)
{
	lab_hca_config_write(pilot->hca, 0x68, 2, 0x8000);
	pilot_pass(pilot, 100 * PILOT_MS);
	pilot_enable_pci(pilot);
	pilot->stage = POWERED;
}

uint8_t *pilot_mailbox(const struct pilot *pilot, unsigned int slot, bool output, size_t index)
{
	return pilot->boxes + ((size_t)(2 * slot + output) * BOXES + index) * 1024;
}

static void chain(struct pilot *pilot, unsigned int slot, bool output, uint8_t token)
{
	for (size_t i = 0; i < BOXES; i++) {
		uint8_t *box = memset(pilot_mailbox(pilot, slot, output, i), 0, 0x240);

		if (!output)
			memcpy(box, pilot->in + 16 + 512 * i, 512);
		lab_put64(box + 0x230, i + 1 < BOXES ? pilot_bus(pilot, box + 1024) : 0);
		lab_put32(box + 0x238, (uint32_t)i);
		box[0x23d] = token;
	}
}

uint8_t *pilot_post(struct pilot *pilot, unsigned int slot, uint16_t opcode, uint16_t op,
		    uint32_t number)
{
	uint8_t *entry = memset(pilot->queue + (size_t)64 * slot, 0, 64);
	const struct pilot_patch *patch = &pilot->patch;
	uint8_t token = (uint8_t)(lab_hca_stats(pilot->hca)->commands + 1);

	lab_put16(pilot->in, opcode);
	lab_put16(pilot->in + 6, op);
	lab_put32(pilot->in + 8, number);
	if (patch->opcode == opcode)
		lab_set_bits(pilot->in, patch->offset, patch->high, patch->low, patch->value);
	chain(pilot, slot, false, token);
	chain(pilot, slot, true, token);
	entry[0] = 7;
	lab_put32(entry + 0x04, PILOT_MESSAGE);
	lab_put64(entry + 0x08, pilot_bus(pilot, pilot_mailbox(pilot, slot, false, 0)));
	memcpy(entry + 0x10, pilot->in, 16);
	lab_put64(entry + 0x30, pilot_bus(pilot, pilot_mailbox(pilot, slot, true, 0)));
	lab_put32(entry + 0x38, PILOT_MESSAGE);
	entry[0x3c] = token;
	entry[0x3f] = 1;
	memset(pilot->in, 0, sizeof(pilot->in));
	return entry;
}

void pilot_ring(struct pilot *pilot, unsigned int slot)
{
	pilot_write(pilot, 0x18, 1u << slot);
}

unsigned int pilot_collect(struct pilot *pilot, unsigned int slot)
{
	const uint8_t *entry = pilot->queue + (size_t)64 * slot;

	pilot_pass(pilot, PILOT_MS);
	if (entry[0x3f])
		return entry[0x3f] & 1 ? PILOT_STILL_OWNED : PILOT_UNDELIVERED | entry[0x3f] >> 1;
	memcpy(pilot->out, entry + 0x20, 16);
	for (size_t i = 0; i < BOXES; i++)
		memcpy(pilot->out + 16 + 512 * i, pilot_mailbox(pilot, slot, true, i), 512);
	return pilot->out[0];
}

unsigned int pilot_command(struct pilot *pilot, uint16_t opcode, uint16_t op, uint32_t number)
{
	pilot_post(pilot, 0, opcode, op, number);
	pilot_ring(pilot, 0);
	return pilot_collect(pilot, 0);
}

uint32_t pilot_make(struct pilot *pilot, uint16_t opcode)
{
	pilot_command(pilot, opcode, 0, 0);
	return lab_get24(pilot->out + 9);
}
