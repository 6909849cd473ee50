/* The life of a card, and what its owner may ask. Most of it is passed on to the front end. */
#include "hca/front_end.h"

static const struct lab_front_end *front_end(const struct lab_hca *hca)
{
	return hca->config.model->front_end;
}

struct lab_hca *lab_hca_create(const struct lab_hca_config *config, const struct lab_hca_host *host)
{
	struct lab_hca *hca;

	if (!lab_hca_config_check(config, NULL, 0))
		return NULL;
	hca = lab_hca_alloc(config->model->front_end->card_bytes);
	hca->config = *config;
	hca->host = *host;
	hca->ops = *front_end(hca)->engine_ops;
	hca->journal = lab_journal_create();
	hca->rubbish = config->seed;
	for (unsigned int number = 1; number <= config->ports; number++)
		lab_hca_port_init(hca, number);
	lab_hca_pci_reset(hca);
	return hca;
}

void lab_hca_destroy(struct lab_hca *hca)
{
	if (!hca)
		return;
	front_end(hca)->power_off(hca);
	lab_engine_reset(hca);
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_link_disconnect(&hca->port[i].link);
	lab_journal_destroy(hca->journal);
	free(hca);
}

uint64_t lab_hca_run(struct lab_hca *hca, uint64_t now_ns)
{
	hca->now = now_ns;
	hca->in_run = true;
	do {
		hca->more_work = false;
		hca->next_run = LAB_NEVER;
		front_end(hca)->run(hca);
	} while (hca->more_work);
	hca->in_run = false;
	return hca->next_run;
}

const struct lab_hca_config *lab_hca_get_config(const struct lab_hca *hca)
{
	return &hca->config;
}

const struct lab_hca_stats *lab_hca_stats(const struct lab_hca *hca)
{
	return &hca->stats;
}

struct lab_link *lab_hca_link(struct lab_hca *hca, unsigned int port)
{
	return port >= 1 && port <= hca->config.ports ? &hca->port[port - 1].link : NULL;
}

struct lab_hca_port_status lab_hca_port_status(const struct lab_hca *hca, unsigned int port)
{
	const struct lab_hca_port *found;

	if (port < 1 || port > hca->config.ports)
		return (struct lab_hca_port_status){ .state = LAB_HCA_PORT_DOWN };
	found = &hca->port[port - 1];
	return (struct lab_hca_port_status){
		found->state,		found->lid,	found->sm_lid,
		found->capability_mask, found->mtu_cap, found->vl_cap
	};
}

void lab_hca_pci_reset(struct lab_hca *hca)
{
	front_end(hca)->power_on(hca);
}

void lab_hca_fatal_error(struct lab_hca *hca)
{
	lab_hca_trace(hca, "fatal error");
	front_end(hca)->fatal_error(hca);
}

size_t lab_hca_mapped_pages(const struct lab_hca *hca)
{
	return front_end(hca)->mapped_pages(hca);
}

bool lab_hca_firmware_running(const struct lab_hca *hca)
{
	return front_end(hca)->firmware_running(hca);
}

unsigned int lab_hca_remote_regions(const struct lab_hca *hca)
{
	return front_end(hca)->remote_regions(hca);
}

void lab_hca_survey(struct lab_hca *hca, struct lab_ranges reach[LAB_REACH_COUNT])
{
	if (hca->fenced)
		return;
	hca->survey = reach;
	front_end(hca)->survey(hca);
	lab_engine_survey(hca);
	hca->survey = NULL;
}

bool lab_hca_check_handover(struct lab_hca *hca)
{
	unsigned int open = lab_hca_remote_regions(hca);

	if (open)
		lab_hca_break(hca, LAB_RULE_HANDOVER,
			      "The card still has regions with remote rights at hand-over: %u.",
			      open);
	return front_end(hca)->check_handover(hca) && !open;
}

void lab_hca_write_barrier(struct lab_hca *hca)
{
	if (front_end(hca)->write_barrier)
		front_end(hca)->write_barrier(hca);
}

bool lab_hca_is_pci(const struct lab_hca *hca)
{
	return hca->pci;
}

const struct lab_hca_node *lab_hca_node(const struct lab_hca *hca)
{
	return front_end(hca)->node ? front_end(hca)->node(hca) : NULL;
}

void lab_hca_hypercall(struct lab_hca *hca, uint64_t registers[LAB_HYPERCALL_REGISTERS])
{
	front_end(hca)->hypercall(hca, registers);
}

uint64_t lab_hca_bar_read(struct lab_hca *hca, uint64_t address, unsigned int len)
{
	hca->stats.register_reads++;
	return front_end(hca)->bar_read(hca, address, len);
}

void lab_hca_bar_write(struct lab_hca *hca, uint64_t address, unsigned int len, uint64_t value)
{
	hca->stats.register_writes++;
	front_end(hca)->bar_write(hca, address, len, value);
}
