/*
 * What a front end supplies. It speaks to the driver in one family's registers, commands and
 * formats, and leaves the wire to the engine. docs/model.md says how to add one.
 */
#ifndef LAB_HCA_FRONT_END_H
#define LAB_HCA_FRONT_END_H

#include "engine/card.h"

/* A number or a flag that can be set by its name. */
struct lab_setting {
	const char *name;
	size_t offset, size;
	uint64_t min, max;
	bool power_of_two;
};

#define LAB_SETTING_NAME(name) #name
#define LAB_SETTING(type, name) \
	LAB_SETTING_NAME(name), offsetof(type, name), sizeof(((type *)0)->name)

struct lab_complaint {
	char *text;
	size_t size;
};

/* Writes the sentence, and returns false. */
LAB_PRINTF(2) bool lab_complain(struct lab_complaint to, const char *format, ...);

struct lab_front_end {
	/* Of its own structure for a card, which begins with a struct lab_hca and starts zeroed. */
	size_t card_bytes;
	const struct lab_engine_ops *engine_ops;

	/* Offsets count from lab_hca_config.own, and no name ends the list. Both may be NULL. */
	const struct lab_setting *settings;
	bool (*check_config)(const struct lab_hca_config *config, struct lab_complaint to);

	/* By rule number, so the entries below LAB_RULE_FIRST_OWN are unused. */
	const char *const *rule_names;
	unsigned int rule_count;
	uint64_t ipxe_waivers;

	/* At creation, and when the machine is reset. Must call lab_engine_reset(). */
	void (*power_on)(struct lab_hca *hca);
	/* Frees all that the card has allocated, but not the card. */
	void (*power_off)(struct lab_hca *hca);
	/* One round of work. Calls lab_engine_run(), unless the card is dead or being reset. */
	void (*run)(struct lab_hca *hca);

	/* These are the functions of hca.h with the same names. */
	void (*fatal_error)(struct lab_hca *hca);
	size_t (*mapped_pages)(const struct lab_hca *hca);
	bool (*firmware_running)(const struct lab_hca *hca);
	unsigned int (*remote_regions)(const struct lab_hca *hca);
	void (*survey)(struct lab_hca *hca); /* all but LAB_REACH_BUFFER */
	bool (*check_handover)(struct lab_hca *hca);
	void (*write_barrier)(struct lab_hca *hca); /* may be NULL */
	/* NULL for a card that has no registers. */
	uint64_t (*bar_read)(struct lab_hca *hca, uint64_t address, unsigned int len);
	void (*bar_write)(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value);
	/* NULL for a card that is not reached by hypervisor calls. */
	const struct lab_hca_node *(*node)(const struct lab_hca *hca);
	void (*hypercall)(struct lab_hca *hca, uint64_t *registers);
};

/* One kind of card. */
struct lab_hca_model {
	const char *name;
	const struct lab_front_end *front_end;
	/* Fills in the identity, the traits and the limits that real cards of this kind report. */
	void (*configure)(struct lab_hca_config *config);
};

/* journal.c: the commands that a card was given, and the faults that wait for one. */

/* Counts a command. Returns its zeroed entry in the log, for the front end to fill in. */
struct lab_hca_command *lab_journal_add(struct lab_hca *hca);
struct lab_hca_command *lab_journal_newest(struct lab_hca *hca);
/* For a card that runs several at once. The index is that of lab_hca_command_log(). */
void lab_journal_set_status(struct lab_hca *hca, uint64_t index, uint8_t status);
/* Whether the newest command is to fail, and with which status; or never to complete. */
bool lab_journal_fails(const struct lab_hca *hca, uint8_t *status);
bool lab_journal_hangs(const struct lab_hca *hca);
struct lab_journal *lab_journal_create(void);
void lab_journal_destroy(struct lab_journal *journal);

#endif
