#include "fabric/faults.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hca/hca.h"

#define NS_PER_MS 1000000ull
#define LARGEST_VALUE 1e15

static const struct lab_fault_type types[LAB_FAULT_KIND_COUNT] = {
	[LAB_FAULT_NO_CABLE] = { "no-cable", LAB_VALUE_OPTIONAL_NUMBER, false, false,
				 "the node's cables are pulled, or only cable N (from 1)" },
	[LAB_FAULT_FLAP] = { "flap", LAB_VALUE_NUMBER, false, false,
			     "the node's links go down for N ms and up for N ms, in turns" },
	[LAB_FAULT_LOSS] = { "loss", LAB_VALUE_PERCENT, false, false,
			     "data packets are lost, each way" },
	[LAB_FAULT_DUPLICATE] = { "duplicate", LAB_VALUE_PERCENT, false, false,
				  "data packets arrive twice" },
	[LAB_FAULT_REORDER] = { "reorder", LAB_VALUE_PERCENT, false, false,
				"data packets are overtaken by up to three others" },
	[LAB_FAULT_CORRUPT] = { "corrupt", LAB_VALUE_PERCENT, false, false,
				"one bit of an IP packet flips where no link CRC sees it" },
	[LAB_FAULT_STP] = { "stp", LAB_VALUE_NUMBER, false, false,
			    "spanning tree holds an Ethernet port back for N ms after link-up" },
	[LAB_FAULT_MAD_LOSS] = { "mad-loss", LAB_VALUE_PERCENT, false, false,
				 "management packets are lost, each way" },
	[LAB_FAULT_NO_SM] = { "no-sm", LAB_VALUE_NONE, false, true,
			      "no subnet manager runs; afterwards one starts afresh" },
	[LAB_FAULT_SM_RESTART] = { "sm-restart", LAB_VALUE_NONE, true, true,
				   "the subnet manager restarts and forgets all joins" },
	[LAB_FAULT_SM_FAILOVER] = { "sm-failover", LAB_VALUE_NONE, true, true,
				    "a subnet manager with another LID takes over" },
	[LAB_FAULT_LID_CHANGE] = { "lid-change", LAB_VALUE_NONE, true, true,
				   "the node's ports get new LIDs" },
	[LAB_FAULT_REREGISTER] = { "reregister", LAB_VALUE_NONE, true, true,
				   "the administrator drops all joins and asks for them again" },
	[LAB_FAULT_MKEY] = { "mkey", LAB_VALUE_NUMBER, true, true,
			     "the subnet manager protects the node's ports with M_Key N" },
	[LAB_FAULT_JOIN_REFUSED] = { "join-refused", LAB_VALUE_NONE, false, true,
				     "the administrator refuses every join" },
	[LAB_FAULT_MULTICAST_REFUSED] = { "multicast-refused", LAB_VALUE_NONE, false, true,
					  "the administrator refuses all but broadcast groups" },
	[LAB_FAULT_NO_GROUP] = { "no-group", LAB_VALUE_OPTIONAL_NUMBER, false, true,
				 "there is no broadcast group, or none on P_Key N" },
	[LAB_FAULT_NO_PATH] = { "no-path", LAB_VALUE_NONE, false, true,
				"the administrator finds no path records" },
	[LAB_FAULT_SA_SILENT] = { "sa-silent", LAB_VALUE_NONE, false, true,
				  "the administrator does not answer" },
	[LAB_FAULT_SA_BUSY] = { "sa-busy", LAB_VALUE_PERCENT, false, true,
				"the administrator answers that it is busy" },
	[LAB_FAULT_SA_LIMIT] = { "sa-limit", LAB_VALUE_NUMBER, false, true,
				 "the administrator sheds requests above N a second" },
	[LAB_FAULT_WRONG_PKEY] = { "wrong-pkey", LAB_VALUE_NONE, false, true,
				   "the gateway sends with a foreign P_Key" },
	[LAB_FAULT_WRONG_QKEY] = { "wrong-qkey", LAB_VALUE_NONE, false, true,
				   "the gateway sends with a foreign Q_Key" },
	[LAB_FAULT_CARD_FATAL] = { "card-fatal", LAB_VALUE_NONE, true, false,
				   "the node's first card reports a fatal error" },
	[LAB_FAULT_COMMAND_FAIL] = { "command-fail", LAB_VALUE_NUMBER, true, false,
				     "that card fails the Nth command from then on" },
	[LAB_FAULT_COMMAND_HANG] = { "command-hang", LAB_VALUE_NUMBER, true, false,
				     "that card never finishes the Nth command from then on" },
};

const struct lab_fault_type *lab_fault_type(enum lab_fault_kind kind)
{
	return &types[kind];
}

static bool take_word(const char **text, const char *word)
{
	size_t len = strlen(word);

	if (strncmp(*text, word, len) != 0)
		return false;
	*text += len;
	return true;
}

static bool take_number(const char **text, double *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	if (strncmp(*text, "0x", 2) == 0)
		*number = (double)strtoull(*text, &end, 16);
	else
		*number = strtod(*text, &end);
	*text = end;
	return *number <= LARGEST_VALUE;
}

/* A time, or if `bytes` is given, also an amount of traffic. */
static bool take_quantity(const char **text, uint64_t *ns, uint64_t *bytes)
{
	double number;

	if (!take_number(text, &number) || number > 1e9)
		return false;
	if (take_word(text, "ms"))
		*ns = (uint64_t)(number * 1e6);
	else if (take_word(text, "s"))
		*ns = (uint64_t)(number * 1e9);
	else if (bytes && take_word(text, "KiB"))
		*bytes = (uint64_t)(number * 1024);
	else if (bytes && take_word(text, "MiB"))
		*bytes = (uint64_t)(number * 1024 * 1024);
	else
		return false;
	return true;
}

/* Returns what is wrong with the value, or NULL. */
static const char *parse_value(struct lab_fault *fault, const char **text)
{
	enum lab_fault_value wanted = types[fault->kind].value;
	bool given = take_word(text, "=");

	if (wanted == LAB_VALUE_NONE)
		return given ? "it takes no value" : NULL;
	if (wanted == LAB_VALUE_OPTIONAL_NUMBER && !given)
		return NULL;
	if (wanted == LAB_VALUE_PERCENT) {
		if (!given || !take_number(text, &fault->value) || fault->value > 100)
			return "it needs a percentage, as in loss=5%";
		take_word(text, "%");
		return NULL;
	}
	if (!given || !take_number(text, &fault->value) || fault->value < 1 ||
	    fault->value != (double)(uint64_t)fault->value)
		return "its value must be a whole number above 0";
	return NULL;
}

static const char *parse(struct lab_fault *fault, const char *text)
{
	size_t name_len = strcspn(text, "=@+");
	const char *problem;

	*fault = (struct lab_fault){ 0 };
	while (strlen(types[fault->kind].name) != name_len ||
	       strncmp(types[fault->kind].name, text, name_len) != 0)
		if (++fault->kind == LAB_FAULT_KIND_COUNT)
			return "no fault has that name; `iblab faults` lists them";
	text += name_len;
	problem = parse_value(fault, &text);
	if (problem)
		return problem;
	if (take_word(&text, "@") && !take_quantity(&text, &fault->start_ns, &fault->start_bytes))
		return "a start is written like @2s, @500ms, @64KiB or @8MiB";
	if (take_word(&text, "+")) {
		if (types[fault->kind].is_event)
			return "it happens once, so it has no length";
		if (!take_quantity(&text, &fault->length_ns, NULL) || !fault->length_ns)
			return "a length is written like +2s or +500ms";
	}
	return *text ? "the form is NAME[=VALUE][@START][+LENGTH]" : NULL;
}

bool lab_fault_parse(struct lab_fault *fault, const char *spec, char *error, size_t error_size)
{
	const char *problem = parse(fault, spec);

	if (problem)
		snprintf(error, error_size, "bad fault '%s': %s", spec, problem);
	return !problem;
}

static uint64_t flap_period_ns(const struct lab_fault *fault)
{
	return (uint64_t)(fault->value < 1e9 ? fault->value : 1e9) * NS_PER_MS;
}

/* When an active fault next changes. */
static uint64_t next_change(const struct lab_fault *fault, uint64_t now_ns)
{
	uint64_t next = fault->length_ns ? fault->active_since_ns + fault->length_ns : LAB_NEVER;

	if (fault->kind == LAB_FAULT_FLAP) {
		uint64_t period = flap_period_ns(fault);
		uint64_t turn = now_ns + period - (now_ns - fault->active_since_ns) % period;

		if (turn < next)
			next = turn;
	}
	return next;
}

uint64_t lab_faults_advance(struct lab_faults *faults, uint64_t now_ns, uint64_t bytes,
			    void (*started)(void *context, const struct lab_fault *fault),
			    void *context)
{
	uint64_t next = LAB_NEVER;
	unsigned int kept = 0;

	memset(faults->level, 0, sizeof(faults->level));
	faults->next_start_bytes = UINT64_MAX;
	for (unsigned int i = 0; i < faults->count; i++) {
		struct lab_fault fault = faults->list[i];
		uint64_t due = LAB_NEVER;

		if (!fault.active && now_ns >= fault.start_ns && bytes >= fault.start_bytes) {
			fault.active = true;
			fault.active_since_ns = now_ns;
			started(context, &fault);
		}
		if (fault.active) {
			double level = types[fault.kind].value ? fault.value : 1;

			due = next_change(&fault, now_ns);
			if (types[fault.kind].is_event || due <= now_ns)
				continue;
			if (level > faults->level[fault.kind])
				faults->level[fault.kind] = level;
		} else if (now_ns < fault.start_ns) {
			due = fault.start_ns;
		} else if (fault.start_bytes < faults->next_start_bytes) {
			faults->next_start_bytes = fault.start_bytes;
		}
		if (due < next)
			next = due;
		faults->list[kept++] = fault;
	}
	faults->count = kept;
	return next;
}

bool lab_faults_apply_to(const struct lab_faults *faults, enum lab_fault_kind kind,
			 unsigned int number)
{
	for (unsigned int i = 0; i < faults->count; i++) {
		const struct lab_fault *fault = &faults->list[i];

		if (fault->active && fault->kind == kind &&
		    (fault->value == 0 || fault->value == number))
			return true;
	}
	return false;
}

bool lab_faults_cut_cable(const struct lab_faults *faults, unsigned int number, uint64_t now_ns)
{
	for (unsigned int i = 0; i < faults->count; i++) {
		const struct lab_fault *fault = &faults->list[i];

		if (fault->active && fault->kind == LAB_FAULT_FLAP &&
		    (now_ns - fault->active_since_ns) / flap_period_ns(fault) % 2 == 0)
			return true;
	}
	return lab_faults_apply_to(faults, LAB_FAULT_NO_CABLE, number);
}

/* A 64-bit linear congruential generator with Knuth's constants; its top half is the good one. */
uint32_t lab_faults_random(struct lab_faults *faults)
{
	faults->random = faults->random * 6364136223846793005ull + 1442695040888963407ull;
	return (uint32_t)(faults->random >> 32);
}

bool lab_faults_strike(struct lab_faults *faults, enum lab_fault_kind kind)
{
	return faults->level[kind] > 0 &&
	       lab_faults_random(faults) < faults->level[kind] / 100 * 4294967296.0;
}
