/* The life of a card: power, resets, the run loop, and what is left at the hand-over. */
#include "hcr/card.h"

void lab_hca_end_session(struct lab_hca *hca)
{
	lab_objects_free(hca);
	memset(&card_of(hca)->session, 0, sizeof(card_of(hca)->session));
	lab_engine_reset(hca);
}

static void put_on_pci(struct lab_hca *hca)
{
	const struct lab_hca_config *config = &hca->config;
	const struct lab_hcr_config *own = config_of(hca);
	struct lab_pci_shape shape = *chip_of(hca)->pci_shape(config);

	shape.class = own->pci_class;
	shape.bars[0].bytes = 1 << 20;
	shape.bars[1].bytes = UINT64_C(1) << own->log_uar_bytes;
	shape.bars[1].prefetchable = true;
	shape.bars[2].bytes = own->ddr_hidden ? 0 : lab_ddr_bytes(hca);
	shape.bars[2].prefetchable = true;
	lab_hca_pci_init(hca, &card_of(hca)->pci, &shape);
}

static void clear_card(struct lab_hca *hca)
{
	static const char description[] = "Modelled Mellanox HCA";

	lab_hca_end_session(hca);
	lab_mappings_clear(&card_of(hca)->firmware.area);
	lab_mappings_clear(&card_of(hca)->firmware.aux);
	lab_mappings_clear(&card_of(hca)->firmware.icm);
	lab_ddr_free(hca);
	memset(&card_of(hca)->firmware, 0, sizeof(card_of(hca)->firmware));
	memset(hca->description, 0, sizeof(hca->description));
	memcpy(hca->description, description, sizeof(description));
	put_on_pci(hca);
}

static void power_on(struct lab_hca *hca)
{
	if (chip_of(hca)->fit_ports)
		chip_of(hca)->fit_ports(hca);
	clear_card(hca);
	hca->card_memory.base = LAB_DDR_BASE;
	hca->card_memory.bytes = lab_ddr_bytes(hca);
	card_of(hca)->owned = false;
	if (hca->config.left_running) {
		card_of(hca)->firmware.inherited = true;
		card_of(hca)->firmware.phase = LAB_PHASE_OPEN;
	}
}

void lab_hca_begin_reset(struct lab_hca *hca)
{
	lab_hca_trace(hca, "reset");
	clear_card(hca);
	hca->stats.resets++;
	hca->pci->resetting = true;
	card_of(hca)->reset_ends = LAB_NEVER;
	lab_hca_wake(hca);
}

static void run_reset(struct lab_hca *hca)
{
	if (card_of(hca)->reset_ends == LAB_NEVER)
		card_of(hca)->reset_ends = hca->now + hca->config.reset_us * LAB_US;
	hca->pci->resetting = !lab_hca_due(hca, card_of(hca)->reset_ends);
}

static void run(struct lab_hca *hca)
{
	if (hca->pci->resetting) {
		run_reset(hca);
	} else if (!card_of(hca)->firmware.dead) {
		/* Sends that were rung before a command leave before it takes effect. */
		lab_engine_run(hca);
		lab_hcr_run(hca);
	}
}

static void fatal_error(struct lab_hca *hca)
{
	lab_event_about(hca, LAB_EVENT_FATAL, 0);
	lab_hca_end_session(hca);
	card_of(hca)->firmware.dead = true;
}

static size_t mapped_pages(const struct lab_hca *hca)
{
	const struct lab_firmware *firmware = &card_of(hca)->firmware;

	if (firmware->inherited && !chip_of(hca)->runs_in_card_memory)
		return config_of(hca)->fw_pages;
	return (firmware->area.bytes + firmware->aux.bytes + firmware->icm.bytes) / LAB_PAGE;
}

static bool firmware_running(const struct lab_hca *hca)
{
	return card_of(hca)->firmware.phase != LAB_PHASE_STOPPED;
}

static bool check_handover(struct lab_hca *hca)
{
	bool clean = true;

	if (firmware_running(hca))
		clean = lab_hca_break(hca, LAB_RULE_HANDOVER,
				      "The card's firmware still runs at hand-over.");
	else if (mapped_pages(hca))
		clean = lab_hca_break(hca, LAB_RULE_HANDOVER,
				      "The card still holds %zu pages of host memory at hand-over.",
				      mapped_pages(hca));
	if (card_of(hca)->owned || card_of(hca)->firmware.flash_semaphore)
		clean = lab_hca_break(hca, LAB_RULE_OWNERSHIP,
				      "The %s is still claimed, so Linux will refuse the card.",
				      card_of(hca)->owned ? "ownership word" : "flash semaphore");
	return clean;
}

static const struct lab_engine_ops engine_ops = {
	.allows = lab_region_allows,
	.copy = lab_region_copy,
	.take_receive = lab_hcr_take_receive,
	.send_datagram = lab_hcr_send_datagram,
	.complete = lab_cq_complete,
	.list_group = lab_hcr_list_group,
	.survey_buffer = lab_region_survey_buffer,
	.survey_receives = lab_hcr_survey_receives,
	.qp_event = lab_hcr_qp_event,
	.port_event = lab_hcr_port_event,
	.map_card_memory = lab_ddr_map,
};

const struct lab_front_end lab_hcr_front_end = {
	.card_bytes = sizeof(struct lab_hcr_card),
	.engine_ops = &engine_ops,
	.settings = lab_hcr_settings,
	.check_config = lab_hcr_check_config,
	.rule_names = lab_hcr_rule_names,
	.rule_count = LAB_HCR_RULE_COUNT,
	.ipxe_waivers = LAB_HCR_IPXE_WAIVERS,
	.power_on = power_on,
	.power_off = clear_card,
	.run = run,
	.fatal_error = fatal_error,
	.mapped_pages = mapped_pages,
	.firmware_running = firmware_running,
	.remote_regions = lab_regions_count_remote,
	.survey = lab_hcr_survey,
	.check_handover = check_handover,
	.write_barrier = lab_hcr_write_barrier,
	.bar_read = lab_hcr_bar_read,
	.bar_write = lab_hcr_bar_write,
};
