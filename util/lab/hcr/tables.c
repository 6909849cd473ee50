/* INIT_HCA and CLOSE_HCA: where the context tables are, and whether they may be there. */
#include "hcr/card.h"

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
	const struct lab_table *table = card_of(hca)->session.layout.table;
	enum lab_table_id id = 0;

	while (id < LAB_TABLE_COUNT && address - table[id].base >= table_bytes(&table[id]))
		id++;
	return id;
}

struct lab_table lab_table_sized(const uint8_t *field, uint32_t entry_bytes, uint64_t reserved)
{
	uint64_t value = lab_get64(field);

	return (struct lab_table){ value & ~UINT64_C(0x1f), UINT64_C(1) << (value & 0x1f),
				   entry_bytes, reserved };
}

struct lab_table lab_table_beside(const struct lab_table *other, uint64_t base,
				  uint32_t entry_bytes)
{
	return (struct lab_table){ base, other->entries, entry_bytes, other->reserved };
}

static void read_layout(const struct lab_hca *hca, const uint8_t *box, struct lab_layout *layout)
{
	const struct lab_hcr_config *own = config_of(hca);
	struct lab_table *table = layout->table;
	uint64_t reserved_mtts = 1u << own->log_reserved_mtts;

	table[LAB_TABLE_QP] =
		lab_table_sized(box + 0x30, own->qpc_bytes, 1u << own->log_reserved_qps);
	table[LAB_TABLE_SRQ] =
		lab_table_sized(box + 0x48, own->srqc_bytes, 1u << own->log_reserved_srqs);
	table[LAB_TABLE_CQ] =
		lab_table_sized(box + 0x50, own->cqc_bytes, 1u << own->log_reserved_cqs);
	table[LAB_TABLE_EQ] = lab_table_sized(box + 0x80, own->eqc_bytes, own->reserved_eqs);
	table[LAB_TABLE_MPT] =
		(struct lab_table){ lab_get64(box + 0xf0), UINT64_C(1) << lab_bits(box, 0xf8, 4, 0),
				    own->mpt_bytes, 1u << own->log_reserved_mpts };
	/* The card is never told how long the MTT table is, and knows only its own part. */
	table[LAB_TABLE_MTT] = (struct lab_table){ lab_get64(box + 0x100), reserved_mtts,
						   own->mtt_bytes, reserved_mtts };
	table[LAB_TABLE_MULTICAST] =
		(struct lab_table){ lab_get64(box + 0xc0), UINT64_C(1) << lab_bits(box, 0xd8, 4, 0),
				    UINT64_C(1) << lab_bits(box, 0xd0, 4, 0), 0 };
	layout->rdb_base = lab_get64(box + 0x90) & ~UINT64_C(0x1f);
	layout->uar_pages =
		(uint32_t)lab_least(1u << lab_bits(box, 0x128, 11, 8), lab_hca_uar_pages(hca));
	layout->cqe_bytes = LAB_ENTRY_BYTES;
	layout->eqe_bytes = LAB_ENTRY_BYTES;
	layout->check_av_port = lab_bit(box, 0x14, 0);
	chip_of(hca)->read_layout(hca, box, layout);
}

/* Returns what is wrong, or NULL. */
static const char *fault_in_parameters(const struct lab_hca *hca, const uint8_t *box)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_hcr_config *own = config_of(hca);
	const struct lab_layout *layout = &card_of(hca)->session.layout;
	const struct lab_table *table = layout->table, *groups = &table[LAB_TABLE_MULTICAST];

	if (chip_of(hca)->init_hca_version && box[0] != chip_of(hca)->init_hca_version)
		return "a version that the card does not know";
	if (lab_bit(box, 0x14, 1))
		return "the flag of a big-endian host";
	if (hca->checksums && !config->checksum_offload)
		return "checksum offload, which this card does not offer";
	if (lab_bits(box, 0x128, 7, 0))
		return "UAR pages larger than 4 KiB, which are not modelled";
	if (table[LAB_TABLE_QP].entries > UINT64_C(1) << own->log_max_qps ||
	    table[LAB_TABLE_SRQ].entries > UINT64_C(1) << own->log_max_srqs ||
	    table[LAB_TABLE_CQ].entries > UINT64_C(1) << own->log_max_cqs ||
	    table[LAB_TABLE_EQ].entries > UINT64_C(1) << own->log_max_eqs ||
	    table[LAB_TABLE_MPT].entries > UINT64_C(1) << own->log_max_mpts ||
	    groups->entries > UINT64_C(1) << own->log_max_mcgs)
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
	const struct lab_table *tables = card_of(hca)->session.layout.table, *table = &tables[id];
	uint64_t bytes = table_bytes(table), end = table->base + bytes;
	/* iPXE puts Arbel's doorbell records beyond the size that it declared. */
	bool inside = chip_of(hca)->runs_in_card_memory ? lab_icm_is_backed(hca, table->base, bytes)
							: end <= card_of(hca)->firmware.icm_bytes ||
								  id == LAB_TABLE_UAR_CONTEXT;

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
		const struct lab_table *table = &card_of(hca)->session.layout.table[id];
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
		const struct lab_table *table = &card_of(hca)->session.layout.table[id];

		if (!lab_icm_scribble(hca, table->base, table->reserved * table->entry_bytes,
				      direction))
			return false;
	}
	return lab_mappings_scribble(hca, &card_of(hca)->firmware.aux, direction) &&
	       lab_mappings_scribble(hca, &card_of(hca)->firmware.area, LAB_READ);
}

/* iPXE lends ICM as it found it, and yet expects free multicast entries. */
static bool clear_multicast_table(struct lab_hca *hca)
{
	const struct lab_table *table = &card_of(hca)->session.layout.table[LAB_TABLE_MULTICAST];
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
		if (card_of(hca)->session.layout.table[id].entries && !check_place(hca, id))
			return LAB_STATUS_BAD_PARAMETER;
	lab_icm_check_excuse(hca);
	if (!lab_tables_check_backing(hca) || !scribble_on_own_memory(hca, LAB_WRITE) ||
	    !clear_multicast_table(hca))
		return LAB_STATUS_INTERNAL;
	card_of(hca)->firmware.phase = LAB_PHASE_OPEN;
	return LAB_STATUS_OK;
}

static void check_rest_of_mailbox(struct lab_hca *hca, struct lab_command *command)
{
	size_t at = sizeof(card_of(hca)->session.init_hca);

	if (!chip_of(hca)->init_hca_grows || !lab_command_fetch(hca, command, LAB_PAGE))
		return;
	while (at < LAB_PAGE && !command->in[at])
		at++;
	if (at < LAB_PAGE)
		lab_hca_break(hca, LAB_RULE_MAILBOX_STALE,
			      "Behind the input of INIT_HCA, byte %#zx of the mailbox is not zero.",
			      at);
}

uint8_t lab_do_init_hca(struct lab_hca *hca, struct lab_command *command)
{
	uint8_t status;

	check_rest_of_mailbox(hca, command);
	memcpy(card_of(hca)->session.init_hca, command->in, sizeof(card_of(hca)->session.init_hca));
	read_layout(hca, command->in, &card_of(hca)->session.layout);
	hca->checksums = lab_bit(command->in, 0x14, 3);
	status = open_session(hca, command);
	if (status)
		lab_hca_end_session(hca);
	return status;
}

uint8_t lab_do_query_hca(struct lab_hca *hca, struct lab_command *command)
{
	return lab_command_reply(hca, command, card_of(hca)->session.init_hca,
				 sizeof(card_of(hca)->session.init_hca));
}

uint8_t lab_do_close_hca(struct lab_hca *hca, struct lab_command *command)
{
	(void)command;
	scribble_on_own_memory(hca, LAB_READ);
	lab_hca_end_session(hca);
	card_of(hca)->firmware.phase = LAB_PHASE_RUNNING;
	return LAB_STATUS_OK;
}
