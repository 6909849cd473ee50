/*
 * Faults and their schedule. A spec is NAME[=VALUE][@START][+LENGTH]. START is a time ("2s",
 * "500ms") or an amount of traffic to the nodes ("64KiB", "8MiB"); LENGTH is a time. So
 * "no-sm+20s" is a subnet manager that starts late, and "no-cable@8MiB+1s" a flap in mid-download.
 */
#ifndef LAB_FABRIC_FAULTS_H
#define LAB_FABRIC_FAULTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lab_fault_kind {
	LAB_FAULT_NO_CABLE,
	LAB_FAULT_FLAP,
	LAB_FAULT_LOSS,
	LAB_FAULT_DUPLICATE,
	LAB_FAULT_REORDER,
	LAB_FAULT_CORRUPT,
	LAB_FAULT_STP,
	LAB_FAULT_MAD_LOSS,
	LAB_FAULT_NO_SM,
	LAB_FAULT_SM_RESTART,
	LAB_FAULT_SM_FAILOVER,
	LAB_FAULT_LID_CHANGE,
	LAB_FAULT_REREGISTER,
	LAB_FAULT_MKEY,
	LAB_FAULT_JOIN_REFUSED,
	LAB_FAULT_MULTICAST_REFUSED,
	LAB_FAULT_NO_GROUP,
	LAB_FAULT_NO_PATH,
	LAB_FAULT_SA_SILENT,
	LAB_FAULT_SA_BUSY,
	LAB_FAULT_SA_LIMIT,
	LAB_FAULT_WRONG_PKEY,
	LAB_FAULT_WRONG_QKEY,
	LAB_FAULT_CARD_FATAL,
	LAB_FAULT_COMMAND_FAIL,
	LAB_FAULT_COMMAND_HANG,
	LAB_FAULT_KIND_COUNT
};

enum lab_fault_value {
	LAB_VALUE_NONE,
	LAB_VALUE_PERCENT,
	LAB_VALUE_NUMBER,
	LAB_VALUE_OPTIONAL_NUMBER
};

struct lab_fault_type {
	const char *name;
	enum lab_fault_value value;
	bool is_event; /* it happens once, so it has no length */
	bool needs_embedded_head;
	const char *help;
};

struct lab_fault {
	enum lab_fault_kind kind;
	double value;
	uint64_t start_ns, start_bytes; /* both must be reached */
	uint64_t length_ns;		/* 0 is for good */
	bool active;
	uint64_t active_since_ns;
};

enum {
	LAB_MAX_FAULTS = 64
};

struct lab_faults {
	struct lab_fault list[LAB_MAX_FAULTS];
	unsigned int count;
	/* The largest value among the active faults of each kind: 1 if it has none, else 0. */
	double level[LAB_FAULT_KIND_COUNT];
	uint64_t next_start_bytes;
	uint64_t random;
};

const struct lab_fault_type *lab_fault_type(enum lab_fault_kind kind);
/* The start comes out relative. Returns false and writes a sentence if the spec is wrong. */
bool lab_fault_parse(struct lab_fault *fault, const char *spec, char *error, size_t error_size);

/* Starts and ends faults, reporting each start. Returns when to call again. */
uint64_t lab_faults_advance(struct lab_faults *faults, uint64_t now_ns, uint64_t bytes,
			    void (*started)(void *context, const struct lab_fault *fault),
			    void *context);
/* Whether a fault of this kind is active, with `number` as its value or with none. */
bool lab_faults_apply_to(const struct lab_faults *faults, enum lab_fault_kind kind,
			 unsigned int number);
/* Whether node cable `number` is pulled now. */
bool lab_faults_cut_cable(const struct lab_faults *faults, unsigned int number, uint64_t now_ns);
uint32_t lab_faults_random(struct lab_faults *faults);
/* Throws the dice for a fault whose value is a percentage. */
bool lab_faults_strike(struct lab_faults *faults, enum lab_fault_kind kind);

#endif
