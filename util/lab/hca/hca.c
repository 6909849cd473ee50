/* The life of a card: creation, resets, the run loop, faults and what an observer may ask. */
#include "hca/card.h"

static const struct lab_family *family_of(enum lab_hca_kind kind)
{
	if (kind == LAB_HCA_TAVOR)
		return &lab_tavor_family;
	if (kind == LAB_HCA_ARBEL || kind == LAB_HCA_SINAI)
		return &lab_arbel_family;
	return &lab_hermon_family;
}

void lab_hca_end_session(struct lab_hca *hca)
{
	lab_objects_free(hca);
	memset(&hca->session, 0, sizeof(hca->session));
	lab_frames_clear(&hca->inbox);
	lab_frames_clear(&hca->replies);
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_hca_port_reset(&hca->port[i]);
}

static void clear_card(struct lab_hca *hca)
{
	static const char description[] = "Modelled Mellanox HCA";

	lab_hca_end_session(hca);
	lab_mappings_clear(&hca->firmware.area);
	lab_mappings_clear(&hca->firmware.aux);
	lab_mappings_clear(&hca->firmware.icm);
	lab_ddr_free(hca);
	memset(&hca->firmware, 0, sizeof(hca->firmware));
	memcpy(hca->firmware.description, description, sizeof(description));
	lab_hca_pci_init(hca);
}

void lab_hca_pci_reset(struct lab_hca *hca)
{
	clear_card(hca);
	hca->resetting = false;
	hca->owned = false;
	if (hca->config.left_running) {
		hca->firmware.inherited = true;
		hca->firmware.phase = LAB_PHASE_OPEN;
	}
}

void lab_hca_begin_reset(struct lab_hca *hca)
{
	lab_hca_trace(hca, "reset");
	clear_card(hca);
	hca->stats.resets++;
	hca->resetting = true;
	hca->reset_ends = LAB_NEVER;
	lab_hca_wake(hca);
}

struct lab_hca *lab_hca_create(const struct lab_hca_config *config, const struct lab_hca_host *host)
{
	struct lab_hca *hca;

	if (!lab_hca_config_check(config, NULL, 0))
		return NULL;
	hca = lab_hca_alloc(sizeof(*hca));
	hca->config = *config;
	hca->host = *host;
	hca->family = family_of(config->kind);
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
	clear_card(hca);
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_link_disconnect(&hca->port[i].link);
	for (size_t i = 0; i < LAB_COMMAND_LOG; i++)
		free(hca->log[i]);
	free(hca);
}

void lab_hca_wake(struct lab_hca *hca)
{
	if (hca->in_run)
		hca->more_work = true;
	else if (hca->host.wake)
		hca->host.wake(hca->host.context);
}

bool lab_hca_due(struct lab_hca *hca, uint64_t time)
{
	if (time <= hca->now)
		return true;
	hca->next_run = lab_least(hca->next_run, time);
	return false;
}

static void run_reset(struct lab_hca *hca)
{
	if (hca->reset_ends == LAB_NEVER)
		hca->reset_ends = hca->now + hca->config.reset_us * LAB_US;
	hca->resetting = !lab_hca_due(hca, hca->reset_ends);
}

static void run_transport(struct lab_hca *hca)
{
	struct lab_frame *frame;

	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_hca_port_run(&hca->port[i]);
	for (struct lab_object *qp = hca->session.objects[LAB_TABLE_QP]; qp; qp = qp->next)
		lab_qp_run(hca, (struct lab_qp *)qp);
	while ((frame = lab_frames_pop(&hca->replies))) {
		lab_hca_port_transmit(frame->port, 0, frame->bytes, frame->len);
		free(frame);
	}
	while ((frame = lab_frames_pop(&hca->inbox))) {
		lab_hca_port_accept(frame->port, frame->local_qpn, frame->bytes, frame->len);
		free(frame);
	}
}

uint64_t lab_hca_run(struct lab_hca *hca, uint64_t now_ns)
{
	hca->now = now_ns;
	hca->in_run = true;
	do {
		hca->more_work = false;
		hca->next_run = LAB_NEVER;
		if (hca->resetting) {
			run_reset(hca);
		} else if (!hca->firmware.dead) {
			/* Sends that were rung before a command leave before it takes effect. */
			run_transport(hca);
			lab_hcr_run(hca);
		}
	} while (hca->more_work);
	hca->in_run = false;
	return hca->next_run;
}

void lab_hca_fatal_error(struct lab_hca *hca)
{
	lab_hca_trace(hca, "fatal error");
	lab_event_about(hca, LAB_EVENT_FATAL, 0);
	lab_hca_end_session(hca);
	hca->firmware.dead = true;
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

size_t lab_hca_mapped_pages(const struct lab_hca *hca)
{
	const struct lab_firmware *firmware = &hca->firmware;

	if (firmware->inherited && lab_hca_is(hca, LAB_MEMFREE))
		return hca->config.fw_pages;
	return (firmware->area.bytes + firmware->aux.bytes + firmware->icm.bytes) / LAB_PAGE;
}

bool lab_hca_firmware_running(const struct lab_hca *hca)
{
	return hca->firmware.phase != LAB_PHASE_STOPPED;
}

bool lab_hca_check_handover(struct lab_hca *hca)
{
	bool clean = true;

	if (lab_hca_firmware_running(hca))
		clean = lab_hca_break(hca, LAB_RULE_HANDOVER,
				      "The card's firmware still runs at hand-over.");
	else if (lab_hca_mapped_pages(hca))
		clean = lab_hca_break(hca, LAB_RULE_HANDOVER,
				      "The card still holds %zu pages of host memory at hand-over.",
				      lab_hca_mapped_pages(hca));
	if (hca->owned || hca->firmware.flash_semaphore)
		clean = lab_hca_break(hca, LAB_RULE_OWNERSHIP,
				      "The %s is still claimed, so Linux will refuse the card.",
				      hca->owned ? "ownership word" : "flash semaphore");
	return clean;
}
