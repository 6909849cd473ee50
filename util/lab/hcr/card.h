/* The front end of the cards that have a command register (HCR): Tavor, Arbel and Hermon. */
#ifndef LAB_HCR_CARD_H
#define LAB_HCR_CARD_H

#include "hcr/chip.h"
#include "hcr/rules.h"

enum {
	LAB_ETHERNET_MTU = 9600
};

enum lab_phase {
	LAB_PHASE_STOPPED,
	LAB_PHASE_RUNNING, /* after RUN_FW or SYS_EN */
	LAB_PHASE_OPEN,	   /* after INIT_HCA */
};

struct lab_hcr_port {
	bool described, ethernet; /* by SET_PORT */
	uint64_t polls_since;
	unsigned int polls;

	/* Of an Ethernet port. The two tables are as SET_PORT gave them. */
	uint32_t frame_limit; /* without the FCS; 0 until it is set */
	uint8_t receive_qps[0x20];
	uint8_t macs[128][8];
	uint32_t default_qpn[2]; /* for multicasts and unicasts that the multicast table lacks */
};

/* What INIT_HCA sets up and CLOSE_HCA takes away. */
struct lab_session {
	uint8_t init_hca[0x200];
	struct lab_layout layout;
	struct lab_object *objects[LAB_TABLE_COUNT];
	struct lab_eq *event_eq[64]; /* by event type */
	uint32_t special_base[2];    /* of QP0 and QP1; 0 while firmware serves them */
	struct lab_hcr_port ports[LAB_HCA_MAX_PORTS];
	uint8_t mtts_by_command; /* in the cache line that the reserved ones end in */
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
};

struct lab_hcr_card {
	struct lab_hca hca;
	struct lab_pci pci;
	uint64_t reset_ends; /* LAB_NEVER until a run has seen the reset begin */
	bool owned;
	bool hears_barriers;
	uint8_t **ddr; /* card memory, a page at a time as it is touched */
	struct lab_firmware firmware;
	struct lab_session session;
};

extern const struct lab_front_end lab_hcr_front_end;

static inline struct lab_hcr_card *card_of(const struct lab_hca *hca)
{
	return (struct lab_hcr_card *)hca;
}

static inline const struct lab_hcr_config *config_of(const struct lab_hca *hca)
{
	return own_config(&hca->config);
}

static inline const struct lab_chip *chip_of(const struct lab_hca *hca)
{
	return config_of(hca)->chip;
}

static inline const struct lab_formats *formats_of(const struct lab_hca *hca)
{
	return chip_of(hca)->formats;
}

static inline struct lab_hcr_port *port_of(const struct lab_hca_port *port)
{
	return &card_of(port->hca)->session.ports[port->number - 1];
}

/* card.c */
void lab_hca_begin_reset(struct lab_hca *hca);
void lab_hca_end_session(struct lab_hca *hca);

/* survey.c */
void lab_hcr_survey(struct lab_hca *hca);
void lab_hcr_survey_receives(struct lab_hca *hca, struct lab_qp *core);

/* registers.c */
uint64_t lab_hcr_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len);
void lab_hcr_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value);

/* order.c. A doorbell is a barrier too. */
void lab_hcr_write_barrier(struct lab_hca *hca);

/* query.c. BlueFlame pages take the upper half of a BAR2 that is large enough. */
uint32_t lab_hca_uar_pages(const struct lab_hca *hca);
/* The part of QUERY_FW that a chip adds if it runs in lent memory. */
void lab_describe_lent_firmware(const struct lab_hca *hca, uint64_t bar0, uint8_t *out);

/* ports.c */
struct lab_capacities {
	uint32_t mtu, vls, guids, pkeys;
};

uint8_t lab_port_set_capacities(struct lab_hca_port *port, struct lab_command *command,
				struct lab_capacities wanted);
bool lab_hca_is_dual_protocol(const struct lab_hca *hca);
void lab_hcr_port_event(struct lab_hca_port *port, enum lab_port_event event, uint32_t detail);

#endif
