/* The state of one card, and the services that all its parts use. Private to the models. */
#ifndef LAB_HCA_CARD_H
#define LAB_HCA_CARD_H

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "hca/bits.h"
#include "hca/command.h"
#include "hca/family.h"
#include "hca/hca.h"
#include "hca/memory.h"
#include "hca/pci.h"
#include "hca/port.h"
#include "hca/queues.h"

#define LAB_US UINT64_C(1000)
#define LAB_MS (1000 * LAB_US)

enum lab_phase {
	LAB_PHASE_STOPPED,
	LAB_PHASE_RUNNING, /* after RUN_FW or SYS_EN */
	LAB_PHASE_OPEN,	   /* after INIT_HCA */
};

/* What INIT_HCA sets up and CLOSE_HCA takes away. */
struct lab_session {
	uint8_t init_hca[0x200];
	struct lab_layout layout;
	struct lab_object *objects[LAB_TABLE_COUNT];
	struct lab_eq *event_eq[64]; /* by event type */
	uint32_t special_base[2];    /* of QP0 and QP1; 0 while firmware serves them */
	uint8_t mtts_by_command;     /* in the cache line that the reserved ones end in */
};

/* What a reset clears. */
struct lab_firmware {
	enum lab_phase phase;
	bool inherited; /* left running by earlier software */
	bool dead;
	bool started; /* since the last UNMAP_FA, a start was at least attempted */
	bool erred;   /* a command failed by injection, so the driver cannot know the phase */
	bool flash_semaphore;
	uint32_t interrupt_causes;
	struct lab_hcr hcr;
	struct lab_mappings area, aux, icm;
	uint64_t icm_bytes;
	uint64_t unzeroed_end;	   /* in ICM, of the one page that may be the EQ table's; or 0 */
	uint64_t doorbell_address; /* of a first half that waits for its second, or 0 */
	uint32_t doorbell_half;
	uint8_t description[64];
};

struct lab_hca {
	struct lab_hca_config config;
	struct lab_hca_host host;
	const struct lab_family *family;
	struct lab_hca_stats stats;
	struct lab_hca_command *log[LAB_COMMAND_LOG];
	struct lab_command_faults faults;
	uint64_t rubbish, waivers_used;

	uint64_t now, next_run;
	bool in_run, more_work;
	struct lab_frames inbox;   /* arrived, or looped back, during a run */
	struct lab_frames replies; /* from firmware's own agents */

	struct lab_pci pci;
	bool resetting;
	uint64_t reset_ends; /* LAB_NEVER until a run has seen the reset begin */
	bool owned;
	uint8_t **ddr; /* card memory, a page at a time as it is touched */
	struct lab_firmware firmware;
	struct lab_session session;
	struct lab_hca_port port[LAB_HCA_MAX_PORTS];
};

#define LAB_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Reports a broken rule, unless it is waived. Returns false, for the caller to pass on. */
LAB_PRINTF(3) bool lab_hca_break(struct lab_hca *hca, enum lab_rule rule, const char *format, ...);
/* The same for a command handler: returns status. */
LAB_PRINTF(4)
uint8_t lab_hca_refuse(struct lab_hca *hca, uint8_t status, enum lab_rule rule, const char *format,
		       ...);
LAB_PRINTF(2) void lab_hca_trace(struct lab_hca *hca, const char *format, ...);
void lab_hca_drop(struct lab_hca *hca, enum lab_drop reason);
void lab_hca_fill_rubbish(struct lab_hca *hca, void *bytes, size_t len);
/* Zeroed memory. A lab that runs out of it cannot go on, so this aborts. */
__attribute__((returns_nonnull)) void *lab_hca_alloc(size_t size);

void lab_hca_wake(struct lab_hca *hca);
/* During a run: whether the time has come. If not, asks for a run when it does. */
bool lab_hca_due(struct lab_hca *hca, uint64_t time);
void lab_hca_begin_reset(struct lab_hca *hca);
void lab_hca_end_session(struct lab_hca *hca);

static inline bool lab_hca_waives(const struct lab_hca *hca, enum lab_rule rule)
{
	return hca->config.waivers >> rule & 1;
}

static inline bool lab_hca_is(const struct lab_hca *hca, enum lab_chip chips)
{
	return hca->family->chip & chips;
}

#endif
