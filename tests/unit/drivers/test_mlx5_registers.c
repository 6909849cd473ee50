/* An mlx5 card whose registers say what the model's never would. The test stands between them. */
#include <ipxe/endian.h>
#include "drivers/support.h"

#define BAR_BYTES (32 * MIB)
#define EXPRESS 0x60
#define NOWHERE UINT32_MAX

static struct host_device model;
static struct tampering {
	uint32_t offset, clear, set; /* in the BAR */
	bool is_gone, bar_is_unrouted;
	uint64_t flr_at_us, first_look_us;
} now;

static uint64_t read_bar(struct host_device *device, uint64_t address, unsigned int width)
{
	if (now.is_gone || now.bar_is_unrouted)
		return UINT32_MAX;

	uint32_t value = model.bar_read(device, address, width);

	if (address % BAR_BYTES != now.offset)
		return value;
	return cpu_to_be32((be32_to_cpu(value) & ~now.clear) | now.set);
}

static uint32_t read_config(struct host_device *device, unsigned int offset, unsigned int width)
{
	if (now.flr_at_us && !now.first_look_us)
		now.first_look_us = host_clock_peek();
	if (now.is_gone)
		return UINT32_MAX >> (32 - 8 * width);
	return model.config_read(device, offset, width);
}

static void write_config(struct host_device *device, unsigned int offset, unsigned int width,
			 uint32_t value)
{
	if (offset == EXPRESS + 8 && value & 0x8000)
		now.flr_at_us = host_clock_peek();
	model.config_write(device, offset, width, value);
}

static struct rig_card *watched_card(const char *settings)
{
	struct rig_card *card = rig_add_card(LAB_HCA_CONNECTX5, settings);

	model = card->device;
	card->device.bar_read = read_bar;
	card->device.config_read = read_config;
	card->device.config_write = write_config;
	now = (struct tampering){ .offset = NOWHERE };
	return card;
}

static void firmware_that_cannot_be_driven_is_refused_by_name(void **state)
{
	static const struct {
		uint32_t offset, clear, set;
		int rc;
		const char *words;
	} cases[] = {
		{ 0x004, 0xffff0000, 0x60000, -ENODEV, "has command interface 6" },
		{ 0x014, 0xff, 0x06, -ENODEV, "a command queue of 1 slots of 64 bytes" },
		{ 0x014, 0xff, 0x55, -ENODEV, "of 32 slots of 32 bytes" },
		{ 0x014, 0xff, 0x58, -ENODEV, "of 32 slots of 256 bytes" },
		{ 0x1fc, 0, 1U << 31, -ETIMEDOUT, "the card's firmware does not start" },
	};
	struct rig_card *card = watched_card("");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		now.offset = cases[i].offset;
		now.clear = cases[i].clear;
		now.set = cases[i].set;
		assert_fails(device_start(&card->pci->dev), cases[i].rc, cases[i].words);
		assert_int_equal(stats(card)->commands, 0);
		assert_false(pci_config_read(card->pci, PCI_COMMAND, 2) & PCI_COMMAND_MASTER);
	}
}

static void a_reset_is_left_in_peace_and_the_configuration_restored(void **state)
{
	struct rig_card *card = watched_card("reset_us=1000");
	uint32_t high = pci_config_read(card->pci, PCI_BAR0 + 4, 4);

	(void)state;
	pci_config_write(card->pci, EXPRESS + 8, 2, 0x513f);
	rig_start(card);
	assert_true(now.first_look_us - now.flr_at_us >= 100000); /* on the fake clock */
	assert_int_not_equal(high, 0);				  /* BAR 0 lies above 4 GiB */
	assert_int_equal(pci_config_read(card->pci, PCI_BAR0 + 4, 4), high);
	assert_int_equal(pci_config_read(card->pci, EXPRESS + 8, 2), 0x513f);
}

static void firmware_that_is_still_starting_gets_no_reset_yet(void **state)
{
	uint64_t powered_us = host_clock_peek();

	(void)state;
	rig_start(watched_card("start_command_us=2000000"));
	assert_true(now.flr_at_us >= powered_us + 2000000); /* on the fake clock */
}

static void registers_that_no_bridge_leads_to_are_named(void **state)
{
	struct rig_card *card = watched_card("");

	(void)state;
	now.bar_is_unrouted = true;
	assert_fails(device_start(&card->pci->dev), -EIO, "registers cannot be reached");
	assert_null(strstr(host_console_text(), "stop its firmware"));
}

static void an_ethernet_function_of_another_class_is_given_back(void **state)
{
	struct rig_card *card = rig_add_card(LAB_HCA_CONNECTX5, "port1=eth");

	(void)state;
	card->pci->id = pci_match(0x15b3, 0x1017, 0x028000, &card->pci->driver);
	assert_fails(device_start(&card->pci->dev), -ENODEV, "this port is set to Ethernet");
	assert_int_not_equal(stats(card)->commands, 0);
	assert_true(lab_hca_check_handover(card->model));
}

static struct rig_card *running_card(void)
{
	struct rig_card *card = watched_card("");

	rig_start(card);
	rig_wait_active(rig_port(card, 1));
	return card;
}

static void a_warning_is_printed_once_and_the_card_goes_on(void **state)
{
	struct rig_card *card = running_card();

	(void)state;
	now.offset = 0x23c;
	now.set = 0x100042;
	rig_run_ms(3000);
	assert_contains(host_console_text(),
			"the card reports that it is too hot (syndrome 0x10, extended 0x0042).");
	host_console_capture();
	rig_run_ms(3000);
	assert_string_equal(host_console_text(), "");
	check_datagram(rig_port(card, 1), rig_port(card, 1));
}

static void a_reset_by_the_other_function_is_noticed(void **state)
{
	struct rig_card *card = running_card();

	(void)state;
	now.offset = 0x14;
	now.set = 1 << 8;
	RIG_UNTIL(rig_device(card)->restarts, 3000);
	now.offset = NOWHERE;
	assert_contains(host_console_text(), "card was reset from outside. Resetting it.");
	rig_wait_active(rig_port(card, 1));
}

static void a_reset_of_the_chip_that_is_under_way_is_waited_for(void **state)
{
	struct rig_card *card = running_card();

	(void)state;
	now.offset = 0x14;
	now.set = 7 << 8;
	RIG_UNTIL(strstr(host_console_text(), "waiting for the card to stop its firmware"), 6000);
	assert_int_equal(stats(card)->resets, 1);
	rig_run_ms(60000); /* in vain, so the FLR follows */
	now.offset = NOWHERE;
	rig_wait_active(rig_port(card, 1));
}

static void a_card_that_drops_off_the_bus_is_tried_again(void **state)
{
	struct rig_card *card = running_card();

	(void)state;
	now.is_gone = true;
	RIG_UNTIL(rig_device(card)->restarts == 2, 10000);
	assert_contains(host_console_text(), "card dropped off the PCI bus");
	now.is_gone = false;
	rig_wait_active(rig_port(card, 1));
	check_datagram(rig_port(card, 1), rig_port(card, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(firmware_that_cannot_be_driven_is_refused_by_name),
		RIG_TEST(a_reset_is_left_in_peace_and_the_configuration_restored),
		RIG_TEST(firmware_that_is_still_starting_gets_no_reset_yet),
		RIG_TEST(registers_that_no_bridge_leads_to_are_named),
		RIG_TEST(an_ethernet_function_of_another_class_is_given_back),
		RIG_TEST(a_warning_is_printed_once_and_the_card_goes_on),
		RIG_TEST(a_reset_by_the_other_function_is_noticed),
		RIG_TEST(a_reset_of_the_chip_that_is_under_way_is_waited_for),
		RIG_TEST(a_card_that_drops_off_the_bus_is_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
