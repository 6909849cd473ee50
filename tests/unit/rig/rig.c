#include "rig/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <ipxe/dma.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include "drivers/infiniband/ehca/ehca.h"

#define FIRST_GUID 0x0002c90300a00011ULL
#define STEP_US 50

struct rig rig;

static void run_world(uint64_t now_us)
{
	uint64_t now_ns = now_us * 1000;

	for (unsigned int i = 0; i < rig.card_count; i++) {
		struct rig_card *card = &rig.cards[i];

		if (card->due_ns > now_ns)
			continue;
		/* A wake during the run must outlast what the run returns. */
		card->due_ns = LAB_NEVER;
		uint64_t next = lab_hca_run(card->model, now_ns);
		card->due_ns = MIN(card->due_ns, next);
	}
	if (rig.fabric && rig.fabric_due_ns <= now_ns) {
		rig.fabric_due_ns = LAB_NEVER;
		uint64_t next = lab_fabric_run(rig.fabric, now_ns);
		rig.fabric_due_ns = MIN(rig.fabric_due_ns, next);
	}
}

/* Brings the model's clock up to date for an access, and has it look for new work afterwards. */
static struct lab_hca *touch(struct host_device *device)
{
	struct rig_card *card = container_of(device, struct rig_card, device);

	lab_hca_run(card->model, host_clock_peek() * 1000);
	card->due_ns = 0;
	return card->model;
}

static uint32_t config_read(struct host_device *device, unsigned int offset, unsigned int width)
{
	return lab_hca_config_read(touch(device), offset, width);
}

static void config_write(struct host_device *device, unsigned int offset, unsigned int width,
			 uint32_t value)
{
	lab_hca_config_write(touch(device), offset, width, value);
}

static uint64_t bar_read(struct host_device *device, uint64_t address, unsigned int width)
{
	return lab_hca_bar_read(touch(device), address, width);
}

static void bar_write(struct host_device *device, uint64_t address, unsigned int width,
		      uint64_t value)
{
	lab_hca_bar_write(touch(device), address, width, value);
}

static void hypercall(struct host_adapter *adapter, uint64_t registers[1 + HYPERCALL_VALUES])
{
	lab_hca_hypercall(touch(&container_of(adapter, struct rig_card, adapter)->device),
			  registers);
}

static bool adapter_store(struct host_adapter *adapter, uint64_t address, uint64_t value)
{
	struct rig_card *card = container_of(adapter, struct rig_card, adapter);
	const struct lab_hca_node *node = lab_hca_node(card->model);

	if (address - node->registers >= node->register_bytes)
		return false;
	bar_write(&card->device, address, 8, value);
	return true;
}

static void plug_adapter(struct rig_card *card, const struct lab_hca_node *node)
{
	struct host_adapter *adapter = &card->adapter;

	*adapter = (struct host_adapter){
		node->compatible, { node->handle, "" }, hypercall, adapter_store
	};
	format(adapter->node.location, sizeof(adapter->node.location), "%s", node->location);
	card->dev = ehca_add(host_plug_adapter(adapter));
	assert_non_null(card->dev);
}

static void *map_memory(void *context, uint64_t address, size_t len, bool write)
{
	(void)context, (void)write;
	return host_ram_for_device(address, len);
}

/* This may run on a task's stack, from which cmocka cannot unwind. */
static void rule_broken(void *context, const char *rule, const char *sentence)
{
	(void)context;
	if (rig.rules_broken++ < 10)
		fprintf(stderr, "rule %s broken: %s\n", rule, sentence);
}

static void wake_card(void *card)
{
	((struct rig_card *)card)->due_ns = 0;
}

static void trace(void *card, const char *line)
{
	fprintf(stderr, "%10lu card %d: %s\n", host_clock_peek(),
		(int)((struct rig_card *)card - rig.cards), line);
}

static void wake_fabric(void *context)
{
	(void)context;
	rig.fabric_due_ns = 0;
}

static void pass_frame(void *context, const uint8_t *header, const uint8_t *payload, size_t len)
{
	(void)context;
	if (rig.on_frame)
		rig.on_frame(header, payload, len);
}

static void pass_packet(void *context, const uint8_t *bytes, size_t len)
{
	(void)context;
	if (rig.on_packet)
		rig.on_packet(bytes, len);
}

static void pass_barrier(void)
{
	for (unsigned int i = 0; i < rig.card_count; i++)
		lab_hca_write_barrier(rig.cards[i].model);
}

int rig_setup(void **state)
{
	(void)state;
	rig = (struct rig){ .heap_at_setup = mem_bytes_in_use() };
	lab_fabric_config_init(&rig.fabric_config);
	rig.fabric_config.cables = RIG_CARDS_MAX * LAB_HCA_MAX_PORTS;
	host_clock_fake(run_world);
	host_on_write_barrier = pass_barrier;
	host_console_capture();
	error_clear();
	return 0;
}

static unsigned int count_fault(const char *what, size_t amount)
{
	if (amount)
		fprintf(stderr, "at the end of the test: %zu %s\n", amount, what);
	return amount != 0;
}

int rig_teardown(void **state)
{
	unsigned int faults = 0, cards = rig.card_count;

	(void)state;
	host_fail_allocation(-1);
	host_unplug_all();
	for (unsigned int i = 0; i < cards; i++)
		if (rig.cards[i].adapter.call)
			ehca_forget(rig.cards[i].dev);
	host_unplug_adapters();
	rig.card_count = 0;
	for (unsigned int i = 0; i < cards; i++) {
		faults += count_fault("pages mapped", lab_hca_mapped_pages(rig.cards[i].model));
		lab_hca_destroy(rig.cards[i].model);
	}
	if (rig.fabric)
		lab_fabric_destroy(rig.fabric);
	rig.fabric = NULL;
	if (getenv("RIG_TRACE"))
		fputs(host_console_text(), stderr);
	faults += count_fault("rules broken", rig.rules_broken);
	faults += count_fault("bytes of DMA memory in use", dma_bytes_in_use());
	faults += count_fault("bytes of heap leaked", mem_bytes_in_use() - rig.heap_at_setup);
	return faults ? -1 : 0;
}

static void configure(struct lab_hca_config *config, const char *settings)
{
	char setting[100], error[300];
	int used;

	for (; sscanf(settings, "%99s%n", setting, &used) == 1; settings += used)
		if (!lab_hca_config_set(config, setting, error, sizeof(error)))
			fail_msg("%s", error);
	if (!lab_hca_config_check(config, error, sizeof(error)))
		fail_msg("%s", error);
}

static void cable(struct rig_card *card, unsigned int ports)
{
	static const struct lab_fabric_hooks hooks = {
		.frame = pass_frame,
		.capture = pass_packet,
		.wake = wake_fabric,
	};

	if (!rig.fabric) {
		rig.fabric = lab_fabric_create(&rig.fabric_config, &hooks);
		assert_non_null(rig.fabric);
		lab_fabric_run(rig.fabric, host_clock_peek() * 1000);
	}
	for (unsigned int port = 1; port <= ports && !rig.no_cables; port++)
		assert_true(lab_fabric_attach(rig.fabric, lab_hca_link(card->model, port),
					      LAB_CABLE_NODE));
	rig.fabric_due_ns = 0;
}

struct rig_card *rig_add_card(enum lab_hca_kind kind, const char *settings)
{
	struct rig_card *card = &rig.cards[rig.card_count];
	struct lab_hca_config config;
	const struct lab_hca_host host = {
		.context = card,
		.map = map_memory,
		.rule_broken = rule_broken,
		.wake = wake_card,
		.trace = getenv("RIG_TRACE") ? trace : NULL,
	};

	assert_true(rig.card_count < RIG_CARDS_MAX);
	lab_hca_config_init(&config, kind);
	config.guid = FIRST_GUID + 0x10 * rig.card_count;
	configure(&config, settings);
	*card = (struct rig_card){
		.device = { config_read, config_write, bar_read, bar_write },
		.model = lab_hca_create(&config, &host),
	};
	assert_non_null(card->model);
	lab_hca_write_barrier(card->model); /* it is to expect them, even if none ever comes */
	rig.card_count++;
	cable(card, config.ports);
	if (lab_hca_is_pci(card->model)) {
		card->pci = pci_add(host_plug(&card->device), NULL);
		assert_non_null(card->pci);
		card->dev = &card->pci->dev;
	} else if (lab_hca_node(card->model)) {
		plug_adapter(card, lab_hca_node(card->model));
	}
	return card;
}

void rig_start(struct rig_card *card)
{
	int rc = device_start(card->dev);

	if (rc)
		fail_msg("%s", error_text(rc));
}

struct ib_device *rig_device(const struct rig_card *card)
{
	list_for_each(struct ib_device, device, &ib_devices, link)
		if (device->parent == card->dev)
			return device;
	fail_msg("card %s is not registered", card->dev->name);
	abort();
}

struct ib_port *rig_port(const struct rig_card *card, unsigned int number)
{
	struct ib_device *device = rig_device(card);

	assert_in_range(number, 1, device->limits.ports);
	return &device->ports[number - 1];
}

void rig_fault(const char *spec)
{
	char error[300];

	lab_fabric_run(rig.fabric, host_clock_peek() * 1000);
	if (!lab_fabric_add_fault(rig.fabric, spec, error, sizeof(error)))
		fail_msg("%s", error);
	rig.fabric_due_ns = 0;
}

void rig_run_ms(unsigned int ms)
{
	assert_int_equal(task_sleep_ms(ms), 0);
}

void rig_step(void)
{
	assert_int_equal(task_wait(NULL, host_clock_peek() + STEP_US), -ETIMEDOUT);
}

void rig_wait_active(struct ib_port *port)
{
	RIG_UNTIL(port->attr.state == IB_PORT_ACTIVE, 20000);
}

const struct lab_hca_command *rig_last_command(const struct rig_card *card, uint16_t opcode)
{
	const struct lab_hca_command *command;

	for (uint64_t i = lab_hca_stats(card->model)->commands;
	     i-- && (command = lab_hca_command_log(card->model, i));)
		if (command->opcode == opcode)
			return command;
	fail_msg("the card was given no command %#x", opcode);
	abort();
}
