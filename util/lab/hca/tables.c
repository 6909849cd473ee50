/* INIT_HCA and CLOSE_HCA: where the context tables are, and whether they may be there. */
#include "hca/card.h"

const char *lab_table_name(enum lab_table_id id)
{
	static const char *const names[LAB_TABLE_COUNT + 1] = {
		[LAB_TABLE_QP] = "QP",
		[LAB_TABLE_SRQ] = "SRQ",
		[LAB_TABLE_CQ] = "CQ",
		[LAB_TABLE_EQ] = "EQ",
		[LAB_TABLE_MPT] = "MPT",
		[LAB_TABLE_MTT] = "MTT",
		[LAB_TABLE_MULTICAST] = "multicast",
		[LAB_TABLE_QP_EXTRA] = "EQPC or ALTC",
		[LAB_TABLE_QP_AUX] = "AUXC",
		[LAB_TABLE_QP_CMPT] = "QP cMPT",
		[LAB_TABLE_SRQ_CMPT] = "SRQ cMPT",
		[LAB_TABLE_CQ_CMPT] = "CQ cMPT",
		[LAB_TABLE_EQ_CMPT] = "EQ cMPT",
		[LAB_TABLE_EE] = "EE",
		[LAB_TABLE_EE_EXTRA] = "EEEC",
		[LAB_TABLE_UAR_CONTEXT] = "UAR context",
		[LAB_TABLE_COUNT] = "in no table of known size",
	};

	return names[id];
}

static uint64_t table_bytes(const struct lab_table *table)
{
	return table->entries * table->entry_bytes;
}

enum lab_table_id lab_table_at(const struct lab_hca *hca, uint64_t address)
{
	const struct lab_table *table = hca->session.layout.table;
	enum lab_table_id id = 0;

	while (id < LAB_TABLE_COUNT && address - table[id].base >= table_bytes(&table[id]))
		id++;
	return id;
}

/* The low five bits of the base address hold the logarithm of the number of entries. */
static struct lab_table sized(const uint8_t *field, uint32_t entry_bytes, uint64_t reserved)
{
	uint64_t value = lab_get64(field);

	return (struct lab_table){ value & ~UINT64_C(0x1f), UINT64_C(1) << (value & 0x1f),
				   entry_bytes, reserved };
}

/* A table with an entry for each entry of another. */
static struct lab_table beside(const struct lab_table *other, uint64_t base, uint32_t entry_bytes)
{
	return (struct lab_table){ base, other->entries, entry_bytes, other->reserved };
}

static void read_hermon_layout(const struct lab_hca *hca, const uint8_t *box,
			       struct lab_layout *layout)
{
	const struct lab_hca_config *config = &hca->config;
	struct lab_table *table = layout->table;
	bool may_widen = config->kind == LAB_HCA_CONNECTX3;

	table[LAB_TABLE_QP_EXTRA] =
		beside(&table[LAB_TABLE_QP], lab_get64(box + 0x60), config->altc_bytes);
	table[LAB_TABLE_QP_AUX] =
		beside(&table[LAB_TABLE_QP], lab_get64(box + 0x70), config->auxc_bytes);
	for (uint64_t id = LAB_TABLE_QP; id <= LAB_TABLE_EQ; id++)
		table[LAB_TABLE_QP_CMPT + id] =
			beside(&table[id], lab_get64(box + 0x108) + (id * config->cmpt_bytes << 24),
			       config->cmpt_bytes);
	layout->log_rdbs_per_qp = lab_bits(box, 0x94, 2, 0);
	layout->hash_slots = 1u << lab_bits(box, 0xd4, 4, 0);
	layout->eqe_bytes <<= may_widen && lab_bit(box, 0x58, 29);
	layout->cqe_bytes <<= may_widen && lab_bit(box, 0x58, 30);
}

static void read_infinihost_layout(const struct lab_hca *hca, const uint8_t *box,
				   struct lab_layout *layout)
{
	const struct lab_hca_config *config = &hca->config;
	struct lab_table *table = layout->table;

	table[LAB_TABLE_QP_EXTRA] =
		beside(&table[LAB_TABLE_QP], lab_get64(box + 0x60), config->eqpc_bytes);
	/* Linux has no use for EE contexts, and leaves their tables without entries or memory. */
	if (lab_bits(box, 0x44, 4, 0)) {
		table[LAB_TABLE_EE] = sized(box + 0x40, config->eec_bytes, 0);
		table[LAB_TABLE_EE_EXTRA] =
			beside(&table[LAB_TABLE_EE], lab_get64(box + 0x70), config->eeec_bytes);
	}
	layout->hash_slots = lab_bits(box, 0xd4, 16, 0);
	if (lab_hca_is(hca, LAB_TAVOR)) {
		table[LAB_TABLE_MTT].entry_bytes = 64u << lab_bits(box, 0xf8, 18, 16);
		layout->uar_pages = lab_hca_uar_pages(hca);
	} else {
		table[LAB_TABLE_UAR_CONTEXT] = (struct lab_table){
			.base = lab_get64(box + 0x138),
			.entries = layout->uar_pages,
			.entry_bytes = (uint64_t)LAB_PAGE << lab_bits(box, 0x128, 20, 16),
		};
	}
}

static void read_layout(const struct lab_hca *hca, const uint8_t *box, struct lab_layout *layout)
{
	const struct lab_hca_config *config = &hca->config;
	struct lab_table *table = layout->table;
	uint64_t reserved_mtts = 1u << config->log_reserved_mtts;

	table[LAB_TABLE_QP] = sized(box + 0x30, config->qpc_bytes, 1u << config->log_reserved_qps);
	table[LAB_TABLE_SRQ] =
		sized(box + 0x48, config->srqc_bytes, 1u << config->log_reserved_srqs);
	table[LAB_TABLE_CQ] = sized(box + 0x50, config->cqc_bytes, 1u << config->log_reserved_cqs);
	table[LAB_TABLE_EQ] = sized(box + 0x80, config->eqc_bytes, config->reserved_eqs);
	table[LAB_TABLE_MPT] =
		(struct lab_table){ lab_get64(box + 0xf0), UINT64_C(1) << lab_bits(box, 0xf8, 4, 0),
				    config->mpt_bytes, 1u << config->log_reserved_mpts };
	/* The card is never told how long the MTT table is, and knows only its own part. */
	table[LAB_TABLE_MTT] = (struct lab_table){ lab_get64(box + 0x100), reserved_mtts,
						   config->mtt_bytes, reserved_mtts };
	table[LAB_TABLE_MULTICAST] =
		(struct lab_table){ lab_get64(box + 0xc0), UINT64_C(1) << lab_bits(box, 0xd8, 4, 0),
				    UINT64_C(1) << lab_bits(box, 0xd0, 4, 0), 0 };
	layout->rdb_base = lab_get64(box + 0x90) & ~UINT64_C(0x1f);
	layout->uar_pages =
		(uint32_t)lab_least(1u << lab_bits(box, 0x128, 11, 8), lab_hca_uar_pages(hca));
	layout->cqe_bytes = LAB_ENTRY_BYTES;
	layout->eqe_bytes = LAB_ENTRY_BYTES;
	layout->check_av_port = lab_bit(box, 0x14, 0);
	layout->checksums = lab_bit(box, 0x14, 3);
	if (lab_hca_is(hca, LAB_HERMON))
		read_hermon_layout(hca, box, layout);
	else
		read_infinihost_layout(hca, box, layout);
}

/* Returns what is wrong, or NULL. */
static const char *fault_in_parameters(const struct lab_hca *hca, const uint8_t *box)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_layout *layout = &hca->session.layout;
	const struct lab_table *table = layout->table, *groups = &table[LAB_TABLE_MULTICAST];

	if (lab_hca_is(hca, LAB_HERMON) && box[0] != 2)
		return "a version other than 2";
	if (lab_bit(box, 0x14, 1))
		return "the flag of a big-endian host";
	if (layout->checksums && !config->checksum_offload)
		return "checksum offload, which this card does not offer";
	if (lab_bits(box, 0x128, 7, 0))
		return "UAR pages larger than 4 KiB, which are not modelled";
	if (table[LAB_TABLE_QP].entries > UINT64_C(1) << config->log_max_qps ||
	    table[LAB_TABLE_SRQ].entries > UINT64_C(1) << config->log_max_srqs ||
	    table[LAB_TABLE_CQ].entries > UINT64_C(1) << config->log_max_cqs ||
	    table[LAB_TABLE_EQ].entries > UINT64_C(1) << config->log_max_eqs ||
	    table[LAB_TABLE_MPT].entries > UINT64_C(1) << config->log_max_mpts ||
	    groups->entries > UINT64_C(1) << config->log_max_mcgs)
		return "a table with more entries than the card's limit";
	if (groups->entry_bytes < 64 || groups->entry_bytes > LAB_PAGE)
		return "multicast entries of under 64 or over 4096 bytes";
	if (!layout->hash_slots || layout->hash_slots > groups->entries ||
	    (layout->hash_slots & (layout->hash_slots - 1)))
		return "a multicast hash size that is no power of two within the table";
	return NULL;
}

static bool check_place(struct lab_hca *hca, enum lab_table_id id)
{
	const struct lab_table *tables = hca->session.layout.table, *table = &tables[id];
	uint64_t bytes = table_bytes(table), end = table->base + bytes;
	/* iPXE puts Arbel's doorbell records beyond the size that it declared. */
	bool inside = lab_hca_is(hca, LAB_TAVOR)
			      ? lab_icm_is_backed(hca, table->base, bytes)
			      : end <= hca->firmware.icm_bytes || id == LAB_TABLE_UAR_CONTEXT;

	if (table->base % bytes)
		return lab_hca_break(hca, LAB_RULE_ICM_ALIGNMENT,
				     "The %s table has %#" PRIx64 " bytes, but starts at %#" PRIx64
				     ".",
				     lab_table_name(id), bytes, table->base);
	if (table->entries < table->reserved)
		return lab_hca_break(hca, LAB_RULE_RESERVED_OBJECT,
				     "The %s table has %" PRIu64
				     " entries, but firmware keeps %" PRIu64 ".",
				     lab_table_name(id), table->entries, table->reserved);
	if (!inside)
		return lab_hca_break(hca, LAB_RULE_ICM_LAYOUT,
				     "The %s table, at %#" PRIx64 ", lies outside context memory.",
				     lab_table_name(id), table->base);
	for (enum lab_table_id other = 0; other < id; other++)
		if (tables[other].entries && tables[other].base < end &&
		    table->base < tables[other].base + table_bytes(&tables[other]))
			return lab_hca_break(hca, LAB_RULE_ICM_LAYOUT,
					     "The %s and %s tables overlap.", lab_table_name(other),
					     lab_table_name(id));
	return true;
}

bool lab_tables_check_backing(struct lab_hca *hca)
{
	for (enum lab_table_id id = 0; id < LAB_TABLE_COUNT; id++) {
		const struct lab_table *table = &hca->session.layout.table[id];
		bool whole = id == LAB_TABLE_EQ || id == LAB_TABLE_MULTICAST;
		uint64_t needed = whole ? table->entries : table->reserved;

		if (needed && !lab_icm_is_backed(hca, table->base, needed * table->entry_bytes))
			return lab_hca_break(hca, LAB_RULE_ICM_BACKING,
					     "The first %" PRIu64 " entries of the %s table need "
					     "memory from INIT_HCA to CLOSE_HCA.",
					     needed, lab_table_name(id));
	}
	return true;
}

static bool scribble_on_own_memory(struct lab_hca *hca, enum lab_direction direction)
{
	for (enum lab_table_id id = 0; id < LAB_TABLE_COUNT; id++) {
		const struct lab_table *table = &hca->session.layout.table[id];

		if (!lab_icm_scribble(hca, table->base, table->reserved * table->entry_bytes,
				      direction))
			return false;
	}
	return lab_mappings_scribble(hca, &hca->firmware.aux, direction) &&
	       lab_mappings_scribble(hca, &hca->firmware.area, LAB_READ);
}

/* iPXE lends ICM as it found it, and yet expects free multicast entries. */
static bool clear_multicast_table(struct lab_hca *hca)
{
	const struct lab_table *table = &hca->session.layout.table[LAB_TABLE_MULTICAST];
	uint8_t zeros[LAB_PAGE] = { 0 };

	for (uint64_t at = 0; at < table_bytes(table); at += LAB_PAGE)
		if (!lab_icm_copy(hca, table->base + at, zeros,
				  lab_least(LAB_PAGE, table_bytes(table) - at), LAB_WRITE))
			return false;
	return true;
}

static uint8_t open_session(struct lab_hca *hca, struct lab_command *command)
{
	const char *fault = fault_in_parameters(hca, command->in);

	if (fault)
		return lab_command_invalid(hca, command, fault);
	for (enum lab_table_id id = 0; id < LAB_TABLE_COUNT; id++)
		if (hca->session.layout.table[id].entries && !check_place(hca, id))
			return LAB_STATUS_BAD_PARAMETER;
	lab_icm_check_excuse(hca);
	if (!lab_tables_check_backing(hca) || !scribble_on_own_memory(hca, LAB_WRITE) ||
	    !clear_multicast_table(hca))
		return LAB_STATUS_INTERNAL;
	hca->firmware.phase = LAB_PHASE_OPEN;
	return LAB_STATUS_OK;
}

uint8_t lab_do_init_hca(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t status;

	memcpy(hca->session.init_hca, command->in, sizeof(hca->session.init_hca));
	read_layout(hca, command->in, &hca->session.layout);
	status = open_session(hca, command);
	if (status)
		lab_hca_end_session(hca);
	return status;
}

uint8_t lab_do_query_hca(struct lab_hca *hca, struct lab_command *command)
{
	return lab_command_reply(hca, command, hca->session.init_hca,
				 sizeof(hca->session.init_hca));
}

uint8_t lab_do_close_hca(struct lab_hca *hca, struct lab_command *command)
{
	(void)command;
	scribble_on_own_memory(hca, LAB_READ);
	lab_hca_end_session(hca);
	hca->firmware.phase = LAB_PHASE_RUNNING;
	return LAB_STATUS_OK;
}
