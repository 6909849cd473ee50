/* How a card speaks to its owner: broken rules, drops and traces. Also its source of rubbish. */
#include <stdarg.h>
#include <stdio.h>

#include "engine/card.h"

enum {
	SENTENCE_MAX = 256
};

__attribute__((format(printf, 3, 0))) static void report(struct lab_hca *hca, unsigned int rule,
							 const char *format, va_list arguments)
{
	char sentence[SENTENCE_MAX];

	if (hca->survey)
		return;
	if (lab_hca_waives(hca, rule)) {
		if (!(hca->waivers_used >> rule & 1))
			lab_hca_trace(hca, "the waived rule %s was broken",
				      lab_rule_name(hca->config.model, rule));
		hca->waivers_used |= UINT64_C(1) << rule;
		hca->stats.rules_waived++;
		return;
	}
	hca->stats.rules_broken++;
	(void)vsnprintf(sentence, sizeof(sentence), format, arguments);
	hca->host.rule_broken(hca->host.context, lab_rule_name(hca->config.model, rule), sentence);
}

bool lab_hca_break(struct lab_hca *hca, unsigned int rule, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(hca, rule, format, arguments);
	va_end(arguments);
	return false;
}

uint8_t lab_hca_refuse(struct lab_hca *hca, uint8_t status, unsigned int rule, const char *format,
		       ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(hca, rule, format, arguments);
	va_end(arguments);
	return status;
}

void lab_hca_trace(struct lab_hca *hca, const char *format, ...)
{
	char line[SENTENCE_MAX];
	va_list arguments;

	if (!hca->host.trace)
		return;
	va_start(arguments, format);
	(void)vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	hca->host.trace(hca->host.context, line);
}

const char *lab_drop_name(enum lab_drop reason)
{
	static const char *const names[LAB_DROP_COUNT] = {
		[LAB_DROP_MALFORMED] = "malformed", [LAB_DROP_PORT_STATE] = "port-state",
		[LAB_DROP_WRONG_LID] = "wrong-lid", [LAB_DROP_NO_QP] = "no-qp",
		[LAB_DROP_NO_GROUP] = "no-group",   [LAB_DROP_PKEY] = "pkey",
		[LAB_DROP_QKEY] = "qkey",	    [LAB_DROP_MKEY] = "mkey",
		[LAB_DROP_NO_BUFFER] = "no-buffer", [LAB_DROP_TOO_LONG] = "too-long",
		[LAB_DROP_SEQUENCE] = "sequence",
	};

	return names[reason];
}

void lab_hca_drop(struct lab_hca *hca, enum lab_drop reason)
{
	hca->stats.drops[reason]++;
	lab_hca_trace(hca, "dropped a packet: %s", lab_drop_name(reason));
}

void lab_hca_fill_rubbish(struct lab_hca *hca, void *bytes, size_t len)
{
	for (size_t at = 0; at < len; at += sizeof(uint64_t)) {
		uint64_t word;

		/* A linear congruence, with its good high bits folded into the poor low ones. */
		hca->rubbish = hca->rubbish * UINT64_C(6364136223846793005) + 1;
		word = hca->rubbish ^ hca->rubbish >> 32;
		memcpy((uint8_t *)bytes + at, &word, lab_least(sizeof(word), len - at));
	}
}

void *lab_hca_alloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}
