/* The way of a call to its handler: long-busy answers, injected faults, and the common checks. */
#include "ehca/calls.h"

enum {
	FIRST_REGISTER = 3,
	LAST_SHORT_REGISTER = 10, /* Linux leaves r11 and r12 as they are in most calls */
	TRIES_OF_LINUX = 5,
	LONGEST_BINDING_HINT = 1, /* a driver's deadline may forbid a wait of over 10 ms */
};

static const struct type {
	const char *name;
	handler *serve;
	uint16_t number;
	uint8_t first_unused;
	bool tears_down; /* and so works on an adapter that has failed */
} types[] = {
	{ "H_RESET_EVENTS", lab_ehca_reset_events, 0x15c, 7, true },
	{ "H_ALLOC_RESOURCE", lab_ehca_allocate, 0x160, 11, false },
	{ "H_FREE_RESOURCE", lab_ehca_free, 0x164, 7, true },
	{ "H_MODIFY_QP", lab_ehca_modify_qp, 0x168, 8, false },
	{ "H_QUERY_QP", lab_ehca_query_qp, 0x16c, 7, false },
	{ "H_REGISTER_SMR", lab_ehca_share_region, 0x174, 9, false },
	{ "H_QUERY_MR", lab_ehca_query_region, 0x178, 6, false },
	{ "H_QUERY_HCA", lab_ehca_query_adapter, 0x180, 6, false },
	{ "H_QUERY_PORT", lab_ehca_query_port, 0x184, 7, false },
	{ "H_MODIFY_PORT", lab_ehca_modify_port, 0x188, 7, false },
	{ "H_DEFINE_AQP1", lab_ehca_define_qp1, 0x18c, 7, false },
	{ "H_ATTACH_MCQP", lab_ehca_attach, 0x19c, 9, false },
	{ "H_DETACH_MCQP", lab_ehca_detach, 0x1a0, 9, true },
	{ "H_REGISTER_RPAGES", lab_ehca_register_pages, 0x1ac, 9, false },
	{ "H_DISABLE_AND_GETC", lab_ehca_disable_qp, 0x1b0, 7, true },
	{ "H_ERROR_DATA", lab_ehca_error_data, 0x1b4, 7, true },
};

static const struct type *type_of(uint64_t number)
{
	for (size_t i = 0; i < LAB_COUNT(types); i++)
		if (types[i].number == number)
			return &types[i];
	return NULL;
}

bool lab_ehca_unused_from(struct lab_ehca *card, const struct call *call, unsigned int first)
{
	for (unsigned int reg = first; reg <= LAST_SHORT_REGISTER; reg++)
		if (call->in[reg])
			return lab_hca_break(&card->hca, LAB_RULE_CALL_REGISTERS,
					     "%s has %#" PRIx64 " in r%u, which it does not use.",
					     call->name, call->in[reg], reg);
	return true;
}

uint8_t *lab_ehca_block(struct lab_ehca *card, const struct call *call, unsigned int reg,
			enum lab_direction direction)
{
	if (call->in[reg] % LAB_PAGE == 0)
		return lab_dma_map(&card->hca, call->in[reg], LAB_PAGE, direction);
	lab_hca_break(&card->hca, LAB_RULE_MAILBOX,
		      "%s was given %#" PRIx64 " in r%u, which is not the start of a page.",
		      call->name, call->in[reg], reg);
	return NULL;
}

static uint64_t hint_ns(const struct lab_ehca *card)
{
	uint64_t wait = LAB_MS;

	for (uint32_t i = 0; i < settings(card)->busy_hint; i++)
		wait *= 10;
	return wait;
}

/* Other calls may come between a call and its repeat, as from another CPU. They are served. */
static bool is_busy(struct lab_ehca *card, const struct type *type, const uint64_t *registers)
{
	const struct lab_ehca_config *own = settings(card);
	size_t compared = (type->first_unused - FIRST_REGISTER) * sizeof(*registers);

	if (!card->busy.answers) {
		if (!own->long_busy || ++card->calls_since_busy < own->long_busy)
			return false;
		card->calls_since_busy = 0;
		memcpy(card->busy.registers, registers, sizeof(card->busy.registers));
	} else if (memcmp(card->busy.registers, registers, compared) != 0) {
		return false;
	} else if (card->hca.now < card->busy.until) {
		lab_hca_break(&card->hca, LAB_RULE_LONG_BUSY,
			      "%s was repeated %" PRIu64
			      " us before the time that its answer named.",
			      type->name, (card->busy.until - card->hca.now) / LAB_US);
	}
	if (card->busy.answers == own->busy_repeats) {
		card->busy.answers = 0;
		return false;
	}
	card->busy.answers++;
	card->busy.until = card->hca.now + hint_ns(card);
	return true;
}

bool lab_ehca_check_repeated(struct lab_ehca *card)
{
	if (!card->busy.answers || card->busy.answers >= TRIES_OF_LINUX || card->hung ||
	    settings(card)->busy_hint > LONGEST_BINDING_HINT)
		return true;
	return lab_hca_break(&card->hca, LAB_RULE_LONG_BUSY,
			     "%s answered long busy, and was never repeated unchanged.",
			     type_of(card->busy.registers[0])->name);
}

static int64_t execute(struct lab_ehca *card, const struct type *type, struct call *call)
{
	uint8_t injected;

	if (lab_journal_hangs(&card->hca)) {
		card->hung = true;
		return H_LONG_BUSY_1_MS + settings(card)->busy_hint;
	}
	if (lab_journal_fails(&card->hca, &injected)) {
		card->teardown_failed |= type->tears_down;
		return -(int64_t)injected;
	}
	if (card->dead && !type->tears_down)
		return H_HARDWARE;
	if (!lab_ehca_unused_from(card, call, type->first_unused))
		return H_PARAMETER;
	return type->serve(card, call);
}

static int64_t answer(struct lab_ehca *card, struct call *call)
{
	const struct type *type = type_of(call->in[FIRST_REGISTER]);
	struct lab_hca_command *entry;
	int64_t status;

	if (!type)
		return REFUSE(card, H_FUNCTION, LAB_RULE_CALL_REGISTERS,
			      "The model has no call %#" PRIx64 ".", call->in[FIRST_REGISTER]);
	call->name = type->name;
	if (call->in[4] != card->node.handle)
		return REFUSE(card, H_ADAPTER_PARM, LAB_RULE_CALL_REGISTERS,
			      "%s has %#" PRIx64 " in r4, and the adapter's handle is %#" PRIx64
			      ".",
			      call->name, call->in[4], card->node.handle);
	if (card->hung || is_busy(card, type, &call->in[FIRST_REGISTER]))
		return H_LONG_BUSY_1_MS + settings(card)->busy_hint;
	entry = lab_journal_add(&card->hca);
	entry->opcode = type->number;
	entry->in_param = call->in[5];
	for (unsigned int reg = 5; reg <= LAST_REGISTER; reg++)
		lab_put64(entry->mailbox + sizeof(uint64_t) * (reg - 5), call->in[reg]);
	status = execute(card, type, call);
	entry->status = (uint8_t)(status < 0 ? -status : 0);
	entry->out_param = call->out[4];
	return status;
}

void lab_ehca_hypercall(struct lab_hca *hca, uint64_t *registers)
{
	struct call call = { .name = "An unknown call" };
	size_t bytes = LAB_HYPERCALL_REGISTERS * sizeof(*registers);
	int64_t status;

	memcpy(&call.in[FIRST_REGISTER], registers, bytes);
	lab_hca_fill_rubbish(hca, call.out, sizeof(call.out));
	status = answer(card_of(hca), &call);
	lab_hca_trace(hca, "%s %#" PRIx64 " %#" PRIx64 " %#" PRIx64 " %#" PRIx64 ": %" PRId64,
		      call.name, call.in[5], call.in[6], call.in[7], call.in[8], status);
	call.out[FIRST_REGISTER] = (uint64_t)status;
	memcpy(registers, &call.out[FIRST_REGISTER], bytes);
}
