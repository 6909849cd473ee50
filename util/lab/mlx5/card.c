/* The life of a card: power, resets, the run loop, and what is left at the hand-over. */
#include "mlx5/card.h"

enum {
	CLASS_ETHERNET = 0x020000,
	CLASS_INFINIBAND = 0x020700,
};

void lab_mlx5_end_session(struct lab_hca *hca)
{
	lab_mlx5_attachments_free(hca);
	lab_mlx5_objects_free(hca);
	lab_engine_reset(hca);
	card_of(hca)->session.ethernet = (struct lab_mlx5_ethernet){ 0 };
}

void lab_mlx5_disable(struct lab_hca *hca)
{
	static const char description[LAB_HCA_SMP_DATA] = "Modelled Mellanox HCA";

	lab_mlx5_end_session(hca);
	free(card_of(hca)->function.pages.lent);
	card_of(hca)->function = (struct lab_mlx5_function){ 0 };
	memcpy(hca->description, description, sizeof(description));
}

void lab_mlx5_restart_firmware(struct lab_hca *hca)
{
	lab_mlx5_disable(hca);
	lab_mlx5_commands_drop(hca);
	card_of(hca)->firmware = (struct lab_mlx5_firmware){
		.initializing_ns = hca->config.start_command_us * LAB_US,
	};
}

bool lab_mlx5_is_initializing(const struct lab_hca *hca)
{
	const struct lab_mlx5_firmware *firmware = &card_of(hca)->firmware;

	return firmware->initializing_ns || hca->now < firmware->ready_at;
}

static void reset_function(struct lab_hca *hca);

static void clear_card(struct lab_hca *hca)
{
	const struct lab_pci_shape shape = {
		.class = is_ethernet(&hca->config) ? CLASS_ETHERNET : CLASS_INFINIBAND,
		.bars = { { 1 << LOG_BAR_BYTES, true } },
		.express_generation = config_of(hca)->express_generation,
		.vpd_at = 0x48,
		.msix_at = 0x9c,
		.vectors = MSIX_VECTORS,
		.table_at = 0x2000,
		.pending_at = 0x3000,
		.reset_function = config_of(hca)->function_reset ? reset_function : NULL,
		.vendor = { 0xc0, 0x18, lab_mlx5_gateway_read, lab_mlx5_gateway_write },
	};

	lab_mlx5_restart_firmware(hca);
	card_of(hca)->gateway = (struct lab_mlx5_gateway){ 0 };
	lab_hca_pci_init(hca, &card_of(hca)->pci, &shape);
}

static void reset_function(struct lab_hca *hca)
{
	bool was_dead = card_of(hca)->firmware.dead;

	lab_hca_trace(hca, "function-level reset");
	/* Until this moment, firmware was free to use all that it had been given. */
	if (!hca->fenced && !was_dead) {
		lab_mlx5_commands_check(hca);
		lab_mlx5_pages_check(hca);
	}
	clear_card(hca);
	card_of(hca)->firmware.dead = was_dead && config_of(hca)->needs_chip_reset;
	hca->stats.resets++;
	hca->pci->resetting = true;
	card_of(hca)->reset_ends = LAB_NEVER;
	lab_hca_wake(hca);
}

static void power_on(struct lab_hca *hca)
{
	struct lab_mlx5_card *card = card_of(hca);

	clear_card(hca);
	memset(card->link_speeds, (int)config_of(hca)->link_speeds, sizeof(card->link_speeds));
	if (is_ethernet(&hca->config))
		lab_mlx5_ethernet_plug(hca);
	if (hca->config.left_running) {
		card->function.inherited = true;
		card->function.phase = PHASE_OPEN;
	}
	if (config_of(hca)->left_nodnic)
		card->firmware.interface = INTERFACE_NODNIC;
}

static void run(struct lab_hca *hca)
{
	struct lab_mlx5_card *card = card_of(hca);

	if (hca->pci->resetting) {
		if (card->reset_ends == LAB_NEVER)
			card->reset_ends = hca->now + hca->config.reset_us * LAB_US;
		if (!lab_hca_due(hca, card->reset_ends))
			return;
		hca->pci->resetting = false;
	}
	if (card->firmware.initializing_ns) {
		card->firmware.ready_at = lab_most(card->firmware.ready_at,
						   hca->now + card->firmware.initializing_ns);
		card->firmware.initializing_ns = 0;
	}
	if (card->firmware.dead || !lab_hca_due(hca, card->firmware.ready_at))
		return;
	/* Sends that were rung before a command leave before it takes effect. */
	lab_engine_run(hca);
	lab_mlx5_commands_run(hca);
}

static void fatal_error(struct lab_hca *hca)
{
	uint8_t entry[ENTRY_BYTES];

	lab_mlx5_event_begin(hca, entry, EVENT_INTERNAL_ERROR, 0);
	lab_mlx5_event_post(hca, entry);
	lab_mlx5_end_session(hca);
	lab_mlx5_commands_drop(hca);
	card_of(hca)->firmware.dead = true;
}

static size_t mapped_pages(const struct lab_hca *hca)
{
	const struct lab_mlx5_function *function = &card_of(hca)->function;

	return function->inherited ? config_of(hca)->boot_pages + config_of(hca)->init_pages
				   : function->pages.count;
}

static bool firmware_running(const struct lab_hca *hca)
{
	return card_of(hca)->function.phase != PHASE_DISABLED ||
	       card_of(hca)->firmware.interface == INTERFACE_NODNIC;
}

static void survey_rings(struct lab_hca *hca, enum lab_mlx5_kind kind)
{
	for (const struct lab_mlx5_ring *ring = NULL; (ring = lab_mlx5_next(hca, kind, ring));) {
		const struct lab_mlx5_buffer *buffer = &ring->object.buffer;

		lab_survey_pages(hca, LAB_REACH_QUEUE, buffer->pages, buffer->log_page,
				 buffer->offset, (uint64_t)ring->size * ring->stride);
	}
}

static void survey(struct lab_hca *hca)
{
	const struct lab_mlx5_pages *pages = &card_of(hca)->function.pages;

	lab_survey_pages(hca, LAB_REACH_FIRMWARE, pages->lent, LAB_LOG_PAGE, 0,
			 pages->count * LAB_PAGE);
	survey_rings(hca, KIND_EQ);
	survey_rings(hca, KIND_CQ);
	lab_mlx5_keys_survey(hca);
}

static bool owns_a_slot(const struct lab_hca *hca)
{
	for (unsigned int i = 0; i < COMMAND_SLOTS; i++)
		if (card_of(hca)->firmware.slots[i])
			return true;
	return false;
}

static bool check_handover(struct lab_hca *hca)
{
	bool clean = true;

	if (firmware_running(hca))
		clean = lab_hca_break(hca, LAB_RULE_HANDOVER,
				      "The function is still enabled at hand-over, and holds %zu "
				      "pages of host memory.",
				      mapped_pages(hca));
	else if (owns_a_slot(hca))
		clean = lab_hca_break(hca, LAB_RULE_HANDOVER,
				      "A command is still under way at hand-over.");
	if (lab_mlx5_gateway_is_held(hca))
		clean = lab_hca_break(hca, LAB_RULE_GATEWAY_SEMAPHORE,
				      "A semaphore of the gateway is still held at hand-over.");
	return clean;
}

static const struct lab_engine_ops engine_ops = {
	.allows = lab_mlx5_key_allows,
	.copy = lab_mlx5_key_copy,
	.take_receive = lab_mlx5_take_receive,
	.send_datagram = lab_mlx5_send_datagram,
	.complete = lab_mlx5_complete,
	.list_group = lab_mlx5_list_group,
	.survey_buffer = lab_mlx5_key_survey_buffer,
	.survey_receives = lab_mlx5_survey_receives,
	.qp_event = lab_mlx5_qp_event,
	.port_event = lab_mlx5_port_event,
};

const struct lab_front_end lab_mlx5_front_end = {
	.card_bytes = sizeof(struct lab_mlx5_card),
	.engine_ops = &engine_ops,
	.settings = lab_mlx5_settings,
	.check_config = lab_mlx5_check_config,
	.rule_names = lab_mlx5_rule_names,
	.rule_count = LAB_MLX5_RULE_COUNT,
	.ipxe_waivers = LAB_MLX5_IPXE_WAIVERS,
	.power_on = power_on,
	.power_off = lab_mlx5_restart_firmware,
	.run = run,
	.fatal_error = fatal_error,
	.mapped_pages = mapped_pages,
	.firmware_running = firmware_running,
	.remote_regions = lab_mlx5_keys_count_remote,
	.survey = survey,
	.check_handover = check_handover,
	.write_barrier = lab_mlx5_write_barrier,
	.bar_read = lab_mlx5_bar_read,
	.bar_write = lab_mlx5_bar_write,
};
