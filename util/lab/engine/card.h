/*
 * The transport engine: ports and their agents, and UD, UC and RC queue pairs. It knows the wire,
 * and nothing of how a driver speaks to a card. A front end knows that, and answers lab_engine_ops.
 */
#ifndef LAB_ENGINE_CARD_H
#define LAB_ENGINE_CARD_H

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/bits.h"
#include "engine/port.h"
#include "engine/qp.h"
#include "hca/hca.h"

#define LAB_US UINT64_C(1000)
#define LAB_MS (1000 * LAB_US)

enum {
	LAB_GROUP_MAX_MEMBERS = 1024
};

struct lab_group_member {
	struct lab_qp *qp;
	bool blocks_loopback; /* it does not hear what it sends itself */
	uint16_t lid;	      /* if not 0, it hears only packets to this multicast LID */
};

/* What the engine asks of a front end. */
struct lab_engine_ops {
	/*
	 * Memory keys. A local access that fails is the driver's fault, and breaks a rule. A remote
	 * one is nobody's. The direction of a copy follows from the access; an atomic one writes.
	 */
	bool (*allows)(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		       enum lab_access access);
	bool (*copy)(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd,
		     enum lab_access access, void *bytes);

	/* Takes the next receive of the QP or of its shared queue. False if none is posted. */
	bool (*take_receive)(struct lab_hca *hca, struct lab_qp *qp, struct lab_receive *receive);
	/* A datagram's turn has come: read its address, and call lab_datagram_send(). */
	enum lab_syndrome (*send_datagram)(struct lab_hca *hca, struct lab_qp *qp,
					   const struct lab_send *send);
	void (*complete)(struct lab_hca *hca, const struct lab_completion *completion);
	/* Lists the QPs that are attached to a group, and returns how many there are. */
	size_t (*list_group)(struct lab_hca *hca, const uint8_t *gid,
			     struct lab_group_member *members);

	/* During a survey: notes the memory behind a key, and each posted receive of a QP. */
	void (*survey_buffer)(struct lab_hca *hca, const struct lab_segment *segment, uint32_t pd);
	void (*survey_receives)(struct lab_hca *hca, struct lab_qp *qp);

	/* The engine reports everything. The front end passes on what its cards would. */
	void (*qp_event)(struct lab_hca *hca, struct lab_qp *qp, enum lab_qp_event event);
	void (*port_event)(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail);

	/* Like lab_dma_map(), for an offset in card_memory. Needed only if that has a size. */
	void *(*map_card_memory)(struct lab_hca *hca, uint64_t offset,
				 enum lab_direction direction);
};

/* What every card has. A front end's own structure for a card begins with it. */
struct lab_hca {
	struct lab_hca_config config;
	struct lab_hca_host host;
	struct lab_engine_ops ops;
	struct lab_hca_stats stats;
	struct lab_journal *journal;
	struct lab_pci *pci; /* NULL for a card that is not on PCI */
	uint64_t rubbish, waivers_used;
	struct lab_ranges *survey; /* by enum lab_reach, during one. Then no rule is broken */

	uint64_t now, next_run;
	bool in_run, more_work;
	struct lab_frames inbox;   /* arrived, or looped back, during a run */
	struct lab_frames replies; /* from firmware's own agents */
	struct lab_qp *qps;
	struct lab_hca_port port[LAB_HCA_MAX_PORTS];

	/* The front end keeps these up to date. */
	bool fenced;	/* the card may not reach host memory now */
	bool checksums; /* the driver has turned on checksum offload */
	uint8_t description[LAB_HCA_SMP_DATA];
	struct {
		uint64_t base, bytes;
	} card_memory; /* addresses that mean the card's own memory, and not the host's */
};

/* run.c. The reset forgets all QPs and packets, and closes the ports. Free the QPs first. */
void lab_engine_reset(struct lab_hca *hca);
void lab_engine_run(struct lab_hca *hca);

/* dma.c. These return NULL or false once they have broken a rule. A map stays within a page. */
void *lab_dma_map(struct lab_hca *hca, uint64_t address, size_t len, enum lab_direction direction);
bool lab_dma_copy(struct lab_hca *hca, uint64_t address, void *bytes, size_t len,
		  enum lab_direction direction);

/* survey.c */
void lab_survey_note(struct lab_hca *hca, enum lab_reach reach, uint64_t address, uint64_t len);
void lab_survey_pages(struct lab_hca *hca, enum lab_reach reach, const uint64_t *pages,
		      unsigned int log_page, uint64_t offset, uint64_t len);
void lab_survey_receive(struct lab_hca *hca, const struct lab_receive *receive);
void lab_engine_survey(struct lab_hca *hca);

#define LAB_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Reports a broken rule, unless it is waived. Returns false, for the caller to pass on. */
LAB_PRINTF(3) bool lab_hca_break(struct lab_hca *hca, unsigned int rule, const char *format, ...);
/* The same for a command handler: returns status. */
LAB_PRINTF(4)
uint8_t lab_hca_refuse(struct lab_hca *hca, uint8_t status, unsigned int rule, const char *format,
		       ...);
LAB_PRINTF(2) void lab_hca_trace(struct lab_hca *hca, const char *format, ...);
void lab_hca_drop(struct lab_hca *hca, enum lab_drop reason);
void lab_hca_fill_rubbish(struct lab_hca *hca, void *bytes, size_t len);
/* Zeroed memory. A lab that runs out of it cannot go on, so this aborts. */
__attribute__((returns_nonnull)) void *lab_hca_alloc(size_t size);

void lab_hca_wake(struct lab_hca *hca);
/* During a run: whether the time has come. If not, asks for a run when it does. */
bool lab_hca_due(struct lab_hca *hca, uint64_t time);

static inline bool lab_hca_waives(const struct lab_hca *hca, unsigned int rule)
{
	return hca->config.waivers >> rule & 1;
}

#endif
