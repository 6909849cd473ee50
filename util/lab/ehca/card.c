/* The adapter's life, and the tables that join this front end to the engine. */
#include "ehca/calls.h"

/* Adapters whose GUIDs differ in these bits get handles and register pages of their own. */
static uint64_t instance(const struct lab_hca *hca)
{
	return hca->config.guid >> 4 & 0xffff;
}

static void power_off(struct lab_hca *hca)
{
	struct lab_ehca *card = card_of(hca);

	/* The newest is first, so each goes before those that it names. */
	while (card->resources)
		lab_ehca_destroy(card, card->resources);
}

static void power_on(struct lab_hca *hca)
{
	struct lab_ehca *card = card_of(hca);
	const struct lab_ehca_config *own = settings(card);

	power_off(hca);
	lab_engine_reset(hca);
	memset((char *)card + sizeof(*hca), 0, sizeof(*card) - sizeof(*hca));
	card->node = (struct lab_hca_node){
		.name = "lhca",
		.compatible = "IBM,lhca",
		.location = "U789D.001.DQD0001-P1-C9",
		.handle = own->handle ?: UINT64_C(0x1000000023000001) + (instance(hca) << 8),
		.registers = own->register_base ?: UINT64_C(0x300000000000) + (instance(hca) << 20),
		.register_bytes = (uint64_t)REGISTER_PAGES * LAB_PAGE,
	};
	memcpy(hca->description, "IBM eHCA", sizeof("IBM eHCA"));
	for (unsigned int i = 0; i < hca->config.ports; i++) {
		hca->port[i].mtu_cap = (uint8_t)hca->config.max_mtu;
		hca->port[i].vl_cap = (uint8_t)lab_hca_lanes_at(hca, hca->config.max_mtu);
	}
}

static void run(struct lab_hca *hca)
{
	struct lab_ehca *card = card_of(hca);

	if (card->dead)
		return;
	lab_engine_run(hca);
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_ehca_run_port(card, &hca->port[i]);
}

static void fatal_error(struct lab_hca *hca)
{
	struct lab_ehca *card = card_of(hca);

	card->dead = true;
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_hca_port_close(&hca->port[i]);
	lab_ehca_notify(card, NOTIFY_ADAPTER_FAILED, 0, false);
}

static size_t mapped_pages(const struct lab_hca *hca)
{
	size_t count = 0;

	for (const struct resource *held = card_of(hca)->resources; held; held = held->next)
		if (held->kind != KIND_REGION)
			count += held->pages[0].count + held->pages[1].count;
	return count;
}

static bool firmware_running(const struct lab_hca *hca)
{
	return card_of(hca)->resources;
}

static void survey(struct lab_hca *hca)
{
	for (const struct resource *held = card_of(hca)->resources; held; held = held->next) {
		if (held->kind == KIND_QP || !lab_ehca_is_complete(held))
			continue;
		if (held->kind == KIND_REGION)
			lab_ehca_survey_region(hca, (const struct region *)held);
		else
			lab_survey_pages(hca, LAB_REACH_QUEUE, held->pages->addresses, LAB_LOG_PAGE,
					 0, held->pages->count * LAB_PAGE);
	}
}

static bool check_handover(struct lab_hca *hca)
{
	struct lab_ehca *card = card_of(hca);
	const struct resource *held = card->resources;

	if (held)
		return lab_hca_break(hca, LAB_RULE_HANDOVER,
				     "%s %#" PRIx64 " was not freed, and nothing resets an eHCA.",
				     lab_ehca_kind_name(held->kind), held->handle);
	return lab_ehca_check_repeated(card);
}

static const struct lab_hca_node *node(const struct lab_hca *hca)
{
	return &card_of(hca)->node;
}

static const struct lab_engine_ops engine_ops = {
	.allows = lab_ehca_allows,
	.copy = lab_ehca_copy,
	.take_receive = lab_ehca_take_receive,
	.send_datagram = lab_ehca_send_datagram,
	.complete = lab_ehca_complete,
	.list_group = lab_ehca_list_group,
	.survey_buffer = lab_ehca_survey_buffer,
	.survey_receives = lab_ehca_survey_receives,
	.qp_event = lab_ehca_qp_event,
	.port_event = lab_ehca_port_event,
};

static const char *const rule_names[LAB_EHCA_RULE_COUNT] = {
	[LAB_RULE_CALL_REGISTERS] = "call-registers",
	[LAB_RULE_LONG_BUSY] = "long-busy",
	[LAB_RULE_PAGE_LIST] = "page-list",
	[LAB_RULE_SINGLE_PAGE] = "single-page",
	[LAB_RULE_QP1_DEFINITION] = "qp1-definition",
	[LAB_RULE_PORT_ACTIVE] = "port-active",
	[LAB_RULE_QP_MASK] = "qp-mask",
	[LAB_RULE_QP_ENABLE] = "qp-enable",
	[LAB_RULE_RING_FULL] = "ring-full",
	[LAB_RULE_CQ_CREDIT] = "cq-credit",
	[LAB_RULE_TEARDOWN_ORDER] = "teardown-order",
};

const struct lab_front_end lab_ehca_front_end = {
	.card_bytes = sizeof(struct lab_ehca),
	.engine_ops = &engine_ops,
	.settings = lab_ehca_settings,
	.check_config = lab_ehca_check_config,
	.rule_names = rule_names,
	.rule_count = LAB_EHCA_RULE_COUNT,
	.power_on = power_on,
	.power_off = power_off,
	.run = run,
	.fatal_error = fatal_error,
	.mapped_pages = mapped_pages,
	.firmware_running = firmware_running,
	.remote_regions = lab_ehca_count_remote,
	.survey = survey,
	.check_handover = check_handover,
	.bar_read = lab_ehca_register_read,
	.bar_write = lab_ehca_register_write,
	.node = node,
	.hypercall = lab_ehca_hypercall,
};
