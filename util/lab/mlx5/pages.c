/* The host memory that firmware borrows, 4 KiB at a time. */
#include "mlx5/card.h"

enum {
	QUERY_BOOT = 1,
	QUERY_INIT = 2,
	QUERY_REGULAR = 3,
	CANNOT_GIVE = 0,
	GIVE = 1,
	TAKE_BACK = 2,

	FUNCTION = FIELD(0x08, 15, 0),
	COUNT = 0x0c,
	COUNT_RETURNED = 0x08,
	EVENT_FUNCTION = 0x20,
	EVENT_COUNT = 0x24,
};

static struct lab_mlx5_pages *pages_of(const struct lab_hca *hca)
{
	return &card_of(hca)->function.pages;
}

/* The driver hears of what is wanted, and may then give that many. */
static uint32_t tell(struct lab_mlx5_pages *pages)
{
	pages->offered += pages->wanted > 0 ? pages->wanted : 0;
	pages->unannounced = false;
	return (uint32_t)pages->wanted;
}

void lab_mlx5_pages_announce(struct lab_hca *hca)
{
	struct lab_mlx5_pages *pages = pages_of(hca);
	uint8_t entry[ENTRY_BYTES];

	if (!pages->unannounced || !pages->wanted || !lab_mlx5_event_is_taken(hca, EVENT_PAGES))
		return;
	lab_mlx5_event_begin(hca, entry, EVENT_PAGES, 0);
	lab_put32(entry + EVENT_FUNCTION, 0);
	lab_put32(entry + EVENT_COUNT, tell(pages));
	lab_mlx5_event_post(hca, entry);
}

void lab_mlx5_pages_want(struct lab_hca *hca, int64_t count)
{
	struct lab_mlx5_pages *pages = pages_of(hca);

	pages->wanted = count + (pages->wanted > 0 ? pages->wanted : 0);
	pages->refused = false;
	pages->unannounced = true;
	lab_mlx5_pages_announce(hca);
}

static int64_t lacking(const struct lab_mlx5_pages *pages, size_t total)
{
	return (int64_t)(total - lab_least(total, pages->count));
}

uint8_t lab_mlx5_query_pages(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_mlx5_config *config = config_of(hca);
	struct lab_mlx5_pages *pages = pages_of(hca);

	if (command->op < QUERY_BOOT || command->op > QUERY_REGULAR)
		return lab_mlx5_invalid(hca, command, "an op other than boot, init or regular");
	if (command->op != QUERY_REGULAR && card_of(hca)->function.phase == PHASE_OPEN)
		return lab_mlx5_untimely(hca, command, "for start-up pages after INIT_HCA");
	if (command->op == QUERY_BOOT) {
		pages->asked_boot = true;
		pages->wanted = lacking(pages, config->boot_pages);
	} else if (command->op == QUERY_INIT) {
		if (!pages->asked_boot || lacking(pages, config->boot_pages))
			return lab_mlx5_untimely(hca, command,
						 "for init pages before the boot pages were given");
		pages->asked_init = true;
		pages->wanted = lacking(pages, config->boot_pages + config->init_pages);
	}
	lab_put32(command->out + COUNT, tell(pages));
	return STATUS_OK;
}

/* Firmware fills each page with this, and expects to find it there. It is never 0. */
static uint8_t mark_of(uint64_t address)
{
	return (uint8_t)(address / LAB_PAGE % 251 + 1);
}

static void check_page(struct lab_hca *hca, uint64_t address)
{
	const uint8_t *page = lab_dma_map(hca, address, LAB_PAGE, LAB_READ);

	if (page && (page[0] != mark_of(address) || memcmp(page, page + 1, LAB_PAGE - 1) != 0))
		lab_hca_break(hca, LAB_RULE_FIRMWARE_MEMORY,
			      "The page at %#" PRIx64 " was changed while firmware had it.",
			      address);
}

void lab_mlx5_pages_check(struct lab_hca *hca)
{
	for (size_t i = 0; i < pages_of(hca)->count; i++)
		check_page(hca, pages_of(hca)->lent[i]);
}

static int compare_addresses(const void *one, const void *other)
{
	uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;

	return (a > b) - (a < b);
}

static bool are_fit_to_lend(struct lab_hca *hca, const uint64_t *sorted, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!sorted[i] || sorted[i] % LAB_PAGE)
			return lab_hca_break(hca, LAB_RULE_LENT_PAGES,
					     "A page was lent at %#" PRIx64
					     ", which is 0 or not aligned to 4 KiB.",
					     sorted[i]);
		if (i && sorted[i] == sorted[i - 1])
			return lab_hca_break(hca, LAB_RULE_LENT_PAGES,
					     "The page at %#" PRIx64 " was lent twice.", sorted[i]);
	}
	return true;
}

static bool mark(struct lab_hca *hca, const uint8_t *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t address = lab_get64(list + 8 * i);
		void *page = lab_dma_map(hca, address, LAB_PAGE, LAB_WRITE);

		if (!page)
			return false;
		memset(page, mark_of(address), LAB_PAGE);
	}
	return true;
}

static uint8_t give(struct lab_hca *hca, const struct lab_mlx5_command *command, size_t count)
{
	struct lab_mlx5_pages *pages = pages_of(hca);
	const uint8_t *list = command->in + COMMAND_HEADER;
	uint64_t *all;

	if (count > pages->offered)
		return lab_hca_refuse(hca, STATUS_BAD_PARAMETER, LAB_RULE_PAGE_COUNT,
				      "%zu pages were given, where firmware had asked for %" PRIu64
				      ". Its count is signed.",
				      count, pages->offered);
	if (command->in_len < COMMAND_HEADER + 8 * count)
		return lab_hca_refuse(hca, STATUS_BAD_INPUT_LENGTH, LAB_RULE_COMMAND_PARAMETER,
				      "MANAGE_PAGES is too short for its %zu pages.", count);
	all = lab_hca_alloc((pages->count + count + 1) * sizeof(*all));
	for (size_t i = 0; i < pages->count + count; i++)
		all[i] = i < count ? lab_get64(list + 8 * i) : pages->lent[i - count];
	qsort(all, pages->count + count, sizeof(*all), compare_addresses);
	if (!are_fit_to_lend(hca, all, pages->count + count) || !mark(hca, list, count)) {
		free(all);
		return STATUS_BAD_PARAMETER;
	}
	free(pages->lent);
	pages->lent = all;
	pages->count += count;
	pages->offered -= count;
	pages->wanted -= (int64_t)count;
	return STATUS_OK;
}

static size_t returnable(const struct lab_hca *hca)
{
	const struct lab_mlx5_pages *pages = pages_of(hca);

	if (card_of(hca)->function.phase == PHASE_OPEN)
		return pages->wanted < 0 ? lab_least(-pages->wanted, pages->count) : 0;
	return hca->now < pages->returns_from ? 0 : pages->count;
}

static uint8_t take_back(struct lab_hca *hca, struct lab_mlx5_command *command, size_t asked)
{
	struct lab_mlx5_pages *pages = pages_of(hca);
	size_t count = lab_least(lab_least(asked, config_of(hca)->return_pages), returnable(hca));

	if (asked > INT32_MAX)
		return lab_hca_refuse(hca, STATUS_BAD_PARAMETER, LAB_RULE_PAGE_COUNT,
				      "A negative number of pages was asked back.");
	if (command->out_len < COMMAND_HEADER + 8 * asked)
		return lab_hca_refuse(
			hca, STATUS_BAD_OUTPUT_LENGTH, LAB_RULE_COMMAND_PARAMETER,
			"MANAGE_PAGES has no room for the %zu pages that it asks back.", asked);
	lab_hca_fill_rubbish(hca, command->out + COMMAND_HEADER, 8 * asked);
	for (size_t i = 0; i < count; i++) {
		uint32_t pick;

		lab_hca_fill_rubbish(hca, &pick, sizeof(pick));
		pick %= pages->count;
		check_page(hca, pages->lent[pick]);
		lab_put64(command->out + COMMAND_HEADER + 8 * i, pages->lent[pick]);
		pages->lent[pick] = pages->lent[--pages->count];
		pages->wanted += pages->wanted < 0;
	}
	lab_put32(command->out + COUNT_RETURNED, (uint32_t)count);
	return STATUS_OK;
}

uint8_t lab_mlx5_manage_pages(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	if (get(command->in, FUNCTION))
		return lab_mlx5_invalid(hca, command, "a function other than its own, which is 0");
	if (command->op == GIVE)
		return give(hca, command, lab_get32(command->in + COUNT));
	if (command->op == TAKE_BACK)
		return take_back(hca, command, lab_get32(command->in + COUNT));
	if (command->op != CANNOT_GIVE)
		return lab_mlx5_invalid(hca, command, "an op above 2");
	pages_of(hca)->refused = true;
	pages_of(hca)->wanted = 0;
	return STATUS_OK;
}
