/* Bringing a card up and down. */
#include "model/jig.h"

enum {
	LOG_ICM_PAGES = 6,
	CMPT_SPACING = 1 << 24,
	RAM_PAGES = 512,
	MPT_INDEX = 2,
};

uint8_t jig_lend(struct jig *jig, enum jig_opcode opcode, uint64_t icm, uint8_t *memory,
		 unsigned int log_pages)
{
	lab_put64(jig->box, icm);
	lab_put64(jig->box + 8, jig_bus(jig, memory) | log_pages);
	return jig_mail(jig, opcode, 0, 1);
}

void jig_run_firmware(struct jig *jig)
{
	if (jig->tavor) {
		jig_command(jig, SYS_EN, 0, 0, 0, 0);
		jig_mail(jig, QUERY_DDR, 0, 0);
		jig->tables = lab_get64(jig->out);
		return;
	}
	jig->area = jig_alloc(jig, (size_t)8 * LAB_PAGE, jig->arbel);
	jig_lend(jig, MAP_FA, 0, jig->area, 3);
	jig_command(jig, RUN_FW, 0, 0, 0, 0);
}

void jig_lend_icm(struct jig *jig)
{
	const size_t bytes = (size_t)LAB_PAGE << LOG_ICM_PAGES;

	if (jig->tavor)
		return;
	jig->tables = jig->hermon ? 4 * CMPT_SPACING : 0;
	jig_command(jig, SET_ICM_SIZE, 0, 0, jig->tables + bytes, 0);
	jig_lend(jig, MAP_ICM_AUX, 0, jig_alloc(jig, bytes, jig->arbel), LOG_ICM_PAGES);
	for (uint64_t cmpt = 0; cmpt < jig->tables; cmpt += CMPT_SPACING)
		jig_lend(jig, MAP_ICM, cmpt, jig_alloc(jig, LAB_PAGE, false), 0);
	if (!jig->icm)
		jig->icm = jig_alloc(jig, bytes, jig->arbel);
	jig_lend(jig, MAP_ICM, jig->tables, jig->icm, LOG_ICM_PAGES);
}

void jig_init_hca(struct jig *jig)
{
	/* QP, SRQ, CQ, EQ, MPT, MTT, multicast, EQPC or ALTC, AUXC, RDB, UAR context */
	static const uint16_t fields[] = { 0x30, 0x48, 0x50, 0x80, 0xf0, 0x100,
					   0xc0, 0x60, 0x70, 0x90, 0x138 };
	uint8_t *box = jig->box;

	for (size_t i = 0; i < LAB_COUNT(fields); i++)
		lab_put64(box + fields[i], (jig->tables + i * JIG_TABLE_BYTES) | (i < 4 ? 6 : 0));
	box[0] = jig->hermon ? 2 : 0;
	lab_put32(box + 0x14, lab_hca_get_config(jig->hca)->checksum_offload ? 0x9 : 0x1);
	lab_put32(box + 0xd0, 6);		    /* multicast entries of 64 bytes */
	lab_put32(box + 0xd4, jig->hermon ? 0 : 1); /* one hash slot, so that all groups collide */
	lab_put32(box + 0xd8, 4);
	lab_put32(box + 0xf8, 6);
	lab_put32(box + 0x128, (jig->hermon ? 8 : 1) << 8);
	jig_mail(jig, INIT_HCA, 0, 0);
}

uint32_t jig_mtt(const struct jig *jig, const uint8_t *memory)
{
	return (JIG_FIRST_MTT + (uint32_t)(memory - jig->ram) / LAB_PAGE) * 8;
}

/* One list of pages covers all memory, and each queue names its own place in it. */
static void write_mtts(struct jig *jig)
{
	for (size_t page = 0; page < RAM_PAGES; page += 256) {
		lab_put64(jig->box, jig_mtt(jig, jig->ram + page * LAB_PAGE));
		for (size_t i = 0; i < 256; i++)
			lab_put64(jig->box + 16 + 8 * i, (JIG_RAM + (page + i) * LAB_PAGE) | 1);
		jig_mail(jig, WRITE_MTT, 0, 256);
	}
}

void jig_add_key_and_eq(struct jig *jig)
{
	const uint32_t mem_key = 0x42000000 | MPT_INDEX;
	uint8_t *box = jig->box;

	lab_put32(box, 0x7f00); /* a physical region with every right */
	lab_put32(box + 0x08, mem_key);
	lab_put32(box + 0x0c, JIG_PD);
	lab_put64(box + 0x18, UINT64_MAX);
	jig_mail(jig, SW2HW_MPT, 0, MPT_INDEX);
	jig->key = jig->tavor ? mem_key : mem_key << 8 | mem_key >> 24;

	jig->eq = jig_alloc(jig, LAB_PAGE, jig->hermon); /* 0xa5 has the owner bit set */
	if (jig->hermon) {
		write_mtts(jig);
		lab_put32(box + 0x1c, jig_mtt(jig, jig->eq));
	} else {
		lab_put64(box + 0x04, jig_bus(jig, jig->eq));
	}
	lab_put32(box, jig->tavor ? 0x100 : 0x900); /* armed */
	lab_put32(box + 0x0c, 3 << 24 | jig->tavor);
	lab_put32(box + 0x14, jig->hermon ? 5 : 128 + 5);
	jig_mail(jig, SW2HW_EQ, 0, JIG_EQN);
	jig_command(jig, MAP_EQ, 0, JIG_EQN, UINT64_MAX, 0);
}

const uint8_t *jig_event(struct jig *jig)
{
	uint8_t *entry = jig->eq + (size_t)jig->events_read % JIG_EQ_SIZE * 32;

	if (lab_bit(entry, 0x1c, 7) != (jig->hermon && (jig->events_read & JIG_EQ_SIZE)))
		return NULL;
	jig->events_read++;
	if (!jig->hermon)
		lab_set_bit(entry, 0x1c, 7, true);
	if (jig->hermon)
		jig_write(jig, JIG_BAR2 + (uint64_t)JIG_EQN / 4 * LAB_PAGE + 0x800,
			  jig->events_read);
	else if (jig->arbel)
		jig_write(jig, JIG_BAR0 + 0x72000 + (uint64_t)8 * JIG_EQN, jig->events_read);
	else
		jig_doorbell(jig, 0x28, 4 << 24 | JIG_EQN, jig->events_read % JIG_EQ_SIZE);
	return entry;
}

void jig_open_port(struct jig *jig)
{
	if (jig->hermon) {
		lab_put32(jig->box, 1 << 1); /* the default capabilities */
		jig_mail(jig, SET_PORT, 0, 1);
		jig_command(jig, INIT_PORT, 0, 1, 0, 0);
	} else {
		lab_put32(jig->box, 4 << 12 | 3 << 8 | lab_hca_get_config(jig->hca)->max_vls << 4);
		lab_put32(jig->box + 0x04, 8);
		lab_put32(jig->box + 0x08, 64);
		jig_mail(jig, INIT_PORT, 0, 1);
	}
	jig_run(jig, 10 * JIG_MS);
}

uint16_t jig_smp(struct jig *jig, uint8_t method, uint16_t attribute, uint32_t modifier)
{
	lab_put32(jig->box, 0x01010100 | method);
	lab_put16(jig->box + 16, attribute);
	lab_put32(jig->box + 20, modifier);
	return jig_mail(jig, MAD_IFC, 3, 1) ? UINT16_MAX : lab_get16(jig->out + 4);
}

void jig_activate(struct jig *jig, uint16_t lid)
{
	for (uint8_t state = 3; state <= 4; state++) {
		lab_put16(jig->box + 64 + 8, 0xfe80);
		lab_put16(jig->box + 64 + 16, lid);
		jig->box[64 + 32] = state;
		jig_smp(jig, 2, 0x15, 1);
	}
}

void jig_stop(struct jig *jig)
{
	jig_command(jig, CLOSE_HCA, 0, 0, 0, 0);
	if (jig->tavor) {
		jig_command(jig, SYS_DIS, 0, 0, 0, 0);
		return;
	}
	jig_command(jig, UNMAP_ICM, 0, 1 << 20, 0, 0);
	jig_command(jig, UNMAP_ICM_AUX, 0, 0, 0, 0);
	jig_command(jig, UNMAP_FA, 0, 0, 0, 0);
}

struct jig *jig_open(enum lab_hca_kind kind, const char *settings)
{
	struct jig *jig = jig_create(kind, settings);

	jig_run_firmware(jig);
	jig_lend_icm(jig);
	jig_init_hca(jig);
	jig_add_key_and_eq(jig);
	return jig;
}

static struct jig *activated(struct jig *jig, uint16_t lid)
{
	jig_open_port(jig);
	jig_activate(jig, lid);
	while (jig_event(jig))
		continue;
	return jig;
}

struct jig *jig_active(enum lab_hca_kind kind, const char *settings)
{
	return activated(jig_open(kind, settings), 1);
}

struct jig *jig_add_peer(struct jig *jig, enum lab_hca_kind kind)
{
	struct jig *peer = activated(jig_open(kind, "guid=0x2c90300000011"), 2);

	jig->peer = peer;
	peer->peer = jig;
	jig->now = lab_most(jig->now, peer->now);
	peer->now = jig->now;
	return peer;
}
