/* The card's views of memory: the bus, its own DDR, ICM, context tables, and keyed regions. */
#ifndef LAB_HCR_MEMORY_H
#define LAB_HCR_MEMORY_H

#include "hcr/command.h"

/* Where card memory starts in the card's own address space, clear of any host's RAM. */
#define LAB_DDR_BASE UINT64_C(0xfe0000000000)

#define LAB_ICM_MAX_BYTES (UINT64_C(1) << 40)

/* ddr.c. Functions in this header that return false or NULL have broken a rule. */
void *lab_ddr_map(struct lab_hca *hca, uint64_t offset, enum lab_direction direction);
uint64_t lab_ddr_bytes(const struct lab_hca *hca);
/* Tavor's firmware lives at the top of card memory. */
uint64_t lab_ddr_firmware_start(const struct lab_hca *hca);
void lab_ddr_free(struct lab_hca *hca);

/* icm.c: host pages lent to the card. The firmware and auxiliary areas count from address 0. */
struct lab_extent {
	uint64_t address, bus, len;
};

struct lab_mappings {
	struct lab_extent *extents; /* sorted by address */
	size_t count;
	uint64_t bytes;
};

uint8_t lab_mappings_add(struct lab_hca *hca, struct lab_mappings *mappings,
			 struct lab_command *command);
void lab_mappings_remove(struct lab_mappings *mappings, uint64_t address, uint64_t len);
void lab_mappings_clear(struct lab_mappings *mappings);
/* At INIT_HCA: a page that was lent unzeroed must be the EQ table. */
void lab_icm_check_excuse(struct lab_hca *hca);

/* On Tavor an "ICM address" is an address in card memory. */
bool lab_icm_is_backed(const struct lab_hca *hca, uint64_t address, uint64_t len);
bool lab_icm_copy(struct lab_hca *hca, uint64_t address, void *bytes, size_t len,
		  enum lab_direction direction);
/* LAB_WRITE scribbles on memory that is firmware's. LAB_READ sees that nobody else has since. */
bool lab_icm_scribble(struct lab_hca *hca, uint64_t address, uint64_t len,
		      enum lab_direction direction);
bool lab_mappings_scribble(struct lab_hca *hca, const struct lab_mappings *mappings,
			   enum lab_direction direction);

/* tables.c */
enum lab_table_id {
	LAB_TABLE_QP,
	LAB_TABLE_SRQ,
	LAB_TABLE_CQ,
	LAB_TABLE_EQ,
	LAB_TABLE_MPT,
	LAB_TABLE_MTT,
	LAB_TABLE_MULTICAST,
	LAB_TABLE_QP_EXTRA, /* EQPC, or Hermon's ALTC */
	LAB_TABLE_QP_AUX,
	LAB_TABLE_QP_CMPT, /* these four are in the order of the first four */
	LAB_TABLE_SRQ_CMPT,
	LAB_TABLE_CQ_CMPT,
	LAB_TABLE_EQ_CMPT,
	LAB_TABLE_EE,
	LAB_TABLE_EE_EXTRA,
	LAB_TABLE_UAR_CONTEXT,
	LAB_TABLE_COUNT
};

struct lab_table {
	uint64_t base;
	uint64_t entries; /* 0 if the chip lacks the table */
	uint64_t entry_bytes;
	uint64_t reserved;
};

struct lab_layout {
	struct lab_table table[LAB_TABLE_COUNT];
	uint64_t rdb_base;
	uint32_t log_rdbs_per_qp;
	uint32_t hash_slots, uar_pages;
	uint32_t cqe_bytes, eqe_bytes;
	bool check_av_port;
};

/* The head of every context that the card holds. */
struct lab_object {
	struct lab_object *next;
	uint32_t number; /* as the driver gave it: bits above the table's size count too */
	uint8_t context[0x40];
};

const char *lab_table_name(enum lab_table_id id);
/* A table whose field has the logarithm of the number of entries in its low five bits. */
struct lab_table lab_table_sized(const uint8_t *field, uint32_t entry_bytes, uint64_t reserved);
/* A table with an entry for each entry of another. */
struct lab_table lab_table_beside(const struct lab_table *other, uint64_t base,
				  uint32_t entry_bytes);
/* The reserved entries, the EQ table and the multicast table are needed from INIT_HCA on. */
bool lab_tables_check_backing(struct lab_hca *hca);
/* The table that holds an ICM address, or LAB_TABLE_COUNT. */
enum lab_table_id lab_table_at(const struct lab_hca *hca, uint64_t address);

/* objects.c. The first breaks no rule. */
void *lab_object_find(const struct lab_hca *hca, enum lab_table_id id, uint32_t number);
/* The object that the command's input modifier names. */
void *lab_object_named(struct lab_hca *hca, enum lab_table_id id,
		       const struct lab_command *command);
/* Puts a copy of *object, of size bytes, in the table. Returns the command's status. */
uint8_t lab_object_add(struct lab_hca *hca, enum lab_table_id id, const struct lab_command *command,
		       const struct lab_object *object, size_t size);
void lab_object_remove(struct lab_hca *hca, enum lab_table_id id, struct lab_object *object);
void lab_objects_free(struct lab_hca *hca);
/* Whether the driver may use this protection domain, or this UAR page for its queues. */
bool lab_object_check_pd(struct lab_hca *hca, uint32_t pd);
bool lab_object_check_uar(struct lab_hca *hca, uint32_t page);

/* region.c. The first breaks no rule. */
bool lab_region_is_physical(const struct lab_hca *hca, uint32_t key);
/* These two blame the driver for a local access that fails, and nobody for a remote one.
 */
bool lab_region_allows(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		       enum lab_access access);
bool lab_region_copy(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		     enum lab_access access, void *bytes);
unsigned int lab_regions_count_remote(const struct lab_hca *hca);
void lab_regions_survey(struct lab_hca *hca);
void lab_region_survey_buffer(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd);

/* The memory of a queue. */
struct lab_buffer {
	enum {
		LAB_BUFFER_PHYSICAL,
		LAB_BUFFER_KEYED,
		LAB_BUFFER_PAGED,
	} kind;
	uint64_t start; /* an address, or the offset from the first page */
	uint32_t key, pd;
	uint64_t mtt; /* ICM address */
	uint32_t log_page;
};

/* At the time the buffer is handed to the card. */
bool lab_buffer_check(struct lab_hca *hca, const struct lab_buffer *buffer, uint64_t len,
		      enum lab_direction direction);
bool lab_buffer_copy(struct lab_hca *hca, const struct lab_buffer *buffer, uint64_t offset,
		     void *bytes, size_t len, enum lab_direction direction);
void lab_buffer_survey(struct lab_hca *hca, enum lab_reach reach, const struct lab_buffer *buffer,
		       uint64_t len);

#endif
