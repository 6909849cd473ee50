/* The commands that a card was given, and the faults that wait for one. */
#include "hca/front_end.h"

struct lab_journal {
	struct lab_hca_command *log[LAB_COMMAND_LOG];
	/* Values of stats.commands, while the command that a fault strikes is under way. Or 0. */
	uint64_t fail_at, hang_at;
	uint8_t status;
};

struct lab_journal *lab_journal_create(void)
{
	return lab_hca_alloc(sizeof(struct lab_journal));
}

void lab_journal_destroy(struct lab_journal *journal)
{
	for (size_t i = 0; i < LAB_COMMAND_LOG; i++)
		free(journal->log[i]);
	free(journal);
}

struct lab_hca_command *lab_journal_add(struct lab_hca *hca)
{
	struct lab_hca_command **entry =
		&hca->journal->log[hca->stats.commands++ % LAB_COMMAND_LOG];

	free(*entry);
	*entry = lab_hca_alloc(sizeof(**entry));
	return *entry;
}

struct lab_hca_command *lab_journal_newest(struct lab_hca *hca)
{
	return hca->journal->log[(hca->stats.commands - 1) % LAB_COMMAND_LOG];
}

const struct lab_hca_command *lab_hca_command_log(const struct lab_hca *hca, uint64_t index)
{
	if (index >= hca->stats.commands || hca->stats.commands - index > LAB_COMMAND_LOG)
		return NULL;
	return hca->journal->log[index % LAB_COMMAND_LOG];
}

void lab_journal_set_status(struct lab_hca *hca, uint64_t index, uint8_t status)
{
	if (lab_hca_command_log(hca, index))
		hca->journal->log[index % LAB_COMMAND_LOG]->status = status;
}

void lab_hca_fail_command(struct lab_hca *hca, unsigned int n, uint8_t status)
{
	hca->journal->fail_at = hca->stats.commands + n + 1;
	hca->journal->status = status;
}

void lab_hca_hang_command(struct lab_hca *hca, unsigned int n)
{
	hca->journal->hang_at = hca->stats.commands + n + 1;
}

bool lab_journal_fails(const struct lab_hca *hca, uint8_t *status)
{
	*status = hca->journal->status;
	return hca->stats.commands == hca->journal->fail_at;
}

bool lab_journal_hangs(const struct lab_hca *hca)
{
	return hca->stats.commands == hca->journal->hang_at;
}
