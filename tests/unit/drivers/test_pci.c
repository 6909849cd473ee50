/* The drivers on the bus: what a reset does to configuration space, and cards that are only named.
 */
#include <ipxe/endian.h>
#include <ipxe/feature.h>
#include "drivers/support.h"

#define RESET_REGISTER 0xf0010
#define FLASH_SEMAPHORE 0xf03fc
#define CAPABILITY_EXPRESS 0x10

/* A function that is nothing but configuration space. It has no BARs. */
struct plain_function {
	struct host_device device;
	uint8_t config[256];
	unsigned int writes;
};

static uint32_t plain_read(struct host_device *device, unsigned int offset, unsigned int width)
{
	uint32_t value = 0;

	memcpy(&value, ((struct plain_function *)device)->config + offset, width);
	return value;
}

static void plain_write(struct host_device *device, unsigned int offset, unsigned int width,
			uint32_t value)
{
	struct plain_function *function = (struct plain_function *)device;

	function->writes++;
	if (offset < PCI_BAR0 || offset >= PCI_BAR0 + 8)
		memcpy(function->config + offset, &value, width);
}

static struct pci_device *plug_plain(struct plain_function *function, uint16_t device,
				     uint32_t class)
{
	*function = (struct plain_function){ .device = { plain_read, plain_write, NULL, NULL } };

	uint32_t location = host_plug(&function->device);

	memset(function->config, 0, sizeof(function->config));
	function->writes = 0;
	store_le32(function->config + PCI_VENDOR_ID, (uint32_t)device << 16 | 0x15b3);
	store_le32(function->config + PCI_CLASS_REVISION, class << 8);
	return pci_add(location, NULL);
}

static void other_mellanox_cards_are_named_and_left_alone(void **state)
{
	static const struct {
		uint16_t device;
		uint32_t class;
		const char *words;
	} cases[] = {
		{ 0x1017, 0x020000,
		  "(ConnectX-5): this port is set to Ethernet, and is left alone" },
		{ 0x101d, 0x020000, "ConnectX-6 Dx (Ethernet only) (15b3:101d) is not supported" },
		{ 0x1018, 0x020700, "Mellanox virtual function (15b3:1018) is not supported" },
		{ 0x1004, 0x028000, "ConnectX-3 virtual function" },
		{ 0x7777, 0x020700, "Mellanox card (15b3:7777) is not supported" },
		{ 0x01f6, 0x058000, "(15b3:01f6) is in flash recovery mode" },
	};
	static struct plain_function functions[ARRAY_SIZE(cases)], bridge;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		plug_plain(&functions[i], cases[i].device, cases[i].class);
	plug_plain(&bridge, 0x5a46, 0x060400);
	assert_int_equal(device_start_all(), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_contains(host_console_text(), cases[i].words);
		assert_int_equal(functions[i].writes, 0);
	}
	assert_null(strstr(host_console_text(), "5a46"));
}

static const struct absent_feature absent_driver = { "a driver", "card:15b3:1233 card:15b3:1234",
						     "ibboot.efi" };
TABLE_ENTRY(absent_features, absent_driver);

static void a_card_whose_driver_is_in_another_image_says_which(void **state)
{
	static struct plain_function function;

	(void)state;
	assert_fails(device_start(&plug_plain(&function, 0x1234, 0x020700)->dev), -EOPNOTSUPP,
		     "(15b3:1234): This image was built without a driver. It is in ibboot.efi.");
	assert_int_equal(function.writes, 0);
}

/* What the tests below put between the driver and the model. */
static struct host_device model_side;
static void (*on_reset)(void);
static uint64_t reset_at_us, first_look_us;
static uint64_t reset_delay_us, delayed_address, delayed_value;
static uint64_t semaphore_free_at_us, released_at_us;
static bool id_is_emulated, is_gone;

static void watch_bar_write(struct host_device *device, uint64_t address, unsigned int width,
			    uint64_t value)
{
	if (is_gone)
		return;
	if (address % MIB == FLASH_SEMAPHORE && !value)
		released_at_us = host_clock_peek();
	if (address % MIB == RESET_REGISTER) {
		reset_at_us = host_clock_peek();
		first_look_us = 0;
		if (on_reset)
			on_reset();
		if (reset_delay_us) {
			delayed_address = address;
			delayed_value = value;
			return;
		}
	}
	model_side.bar_write(device, address, width, value);
}

static uint32_t watch_config_read(struct host_device *device, unsigned int offset,
				  unsigned int width)
{
	if (delayed_address && host_clock_peek() >= reset_at_us + reset_delay_us) {
		model_side.bar_write(device, delayed_address, 4, delayed_value);
		delayed_address = 0;
	}
	if (is_gone)
		return UINT32_MAX >> (32 - 8 * width);
	if (!first_look_us)
		first_look_us = host_clock_peek();
	if (id_is_emulated && offset == PCI_VENDOR_ID && width == 2)
		return 0x15b3;
	return model_side.config_read(device, offset, width);
}

static uint64_t watch_bar_read(struct host_device *device, uint64_t address, unsigned int width)
{
	if (is_gone)
		return UINT32_MAX;
	if (address % MIB == FLASH_SEMAPHORE && host_clock_peek() < semaphore_free_at_us)
		return 0x01000000;
	return model_side.bar_read(device, address, width);
}

static struct rig_card *watched_card(enum lab_hca_kind kind, const char *settings)
{
	struct rig_card *card = rig_add_card(kind, settings);

	model_side = card->device;
	card->device.bar_write = watch_bar_write;
	card->device.config_read = watch_config_read;
	on_reset = NULL;
	reset_delay_us = delayed_address = 0;
	semaphore_free_at_us = 0;
	id_is_emulated = is_gone = false;
	card->device.bar_read = watch_bar_read;
	return card;
}

static void the_configuration_survives_the_reset(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "");
	unsigned int express = pci_find_capability(card->pci, CAPABILITY_EXPRESS);
	uint32_t header[16];

	assert_int_not_equal(express, 0);
	pci_config_write(card->pci, express + 0x08, 2, 0x502f); /* payload and read sizes */
	pci_config_write(card->pci, 0x3c, 1, 11);		/* the interrupt line */
	for (unsigned int i = 2; i < ARRAY_SIZE(header); i++)
		header[i] = pci_config_read(card->pci, 4 * i, 4);
	rig_start(card);
	for (unsigned int i = 2; i < ARRAY_SIZE(header); i++)
		assert_int_equal(pci_config_read(card->pci, 4 * i, 4), header[i]);
	assert_int_equal(pci_config_read(card->pci, express + 0x08, 2), 0x502f);
}

/* Times are those of the fake clock. */
static void a_quick_reset_is_not_slept_out(void **state)
{
	rig_start(watched_card(chip(state), "reset_us=3000 start_command_us=1000"));
	assert_in_range(host_clock_peek() - reset_at_us, 3000, 100000);
}

static void tavor_is_left_alone_for_a_second(void **state)
{
	(void)state;
	rig_start(watched_card(LAB_HCA_TAVOR, "reset_us=3000"));
	assert_in_range(first_look_us - reset_at_us, 1000000, 1010000);
}

static void an_answer_from_before_the_reset_is_not_believed(void **state)
{
	struct rig_card *card = watched_card(chip(state), "");

	reset_delay_us = 50000;
	rig_start(card);
	assert_int_equal(stats(card)->resets, 1);
	rig_wait_active(rig_port(card, 1));
}

static void a_hypervisor_that_answers_for_the_id_is_not_believed(void **state)
{
	struct rig_card *card = watched_card(chip(state), "reset_us=1500000");

	id_is_emulated = true;
	rig_start(card);
	rig_wait_active(rig_port(card, 1));
}

static void a_card_that_does_not_come_back(void **state)
{
	struct rig_card *card = rig_add_card(chip(state), "reset_us=60000000");

	assert_int_equal(device_start(&card->pci->dev), -ETIMEDOUT);
	assert_contains(error_text(-ETIMEDOUT), "did not come back after a reset");
}

static void a_flash_tool_is_waited_for_but_not_for_ever(void **state)
{
	struct rig_card *card = watched_card(LAB_HCA_HERMON, "");

	(void)state;
	semaphore_free_at_us = host_clock_peek() + 3000000;
	rig_start(card);
	assert_in_range(reset_at_us - semaphore_free_at_us, 0, 10000);
	assert_contains(host_console_text(), "waiting for the card to release its flash semaphore");
	/* Linux refuses a card on which it is held. */
	assert_in_range(released_at_us, semaphore_free_at_us, reset_at_us);
	device_remove(&card->pci->dev);
	semaphore_free_at_us = UINT64_MAX;
	released_at_us = 0;
	rig_start(card);
	assert_in_range(released_at_us, 1, reset_at_us);
}

static void a_card_that_drops_off_the_bus_and_returns(void **state)
{
	struct rig_card *card = watched_card(chip(state), "");

	rig_start(card);
	rig_wait_active(rig_port(card, 1));
	is_gone = true;
	RIG_UNTIL(rig_device(card)->restarts, 20000);
	assert_contains(host_console_text(), "card dropped off the PCI bus");
	is_gone = false;
	rig_wait_active(rig_port(card, 1));
	assert_int_equal(rig_device(card)->restarts, 2);
}

static void cancel_everything(void)
{
	task_cancel(NULL);
}

static void ctrl_c_does_not_strand_a_card_in_reset(void **state)
{
	struct rig_card *card = watched_card(chip(state), "reset_us=200000");

	on_reset = cancel_everything;

	int rc = device_start(&card->pci->dev);

	on_reset = NULL;
	assert_true(task_uncancel());
	assert_int_equal(rc, 0);
	rig_wait_active(rig_port(card, 1));
}

static struct plain_function bridge;

static void wipe_bridge(void)
{
	store_le16(bridge.config + PCI_COMMAND, 0);
	memset(bridge.config + 0x18, 0, 0x18);
	memset(bridge.config + 0x78, 0, 8);
}

static void tavor_gets_its_bridge_back(void **state)
{
	struct rig_card *card = watched_card(LAB_HCA_TAVOR, "device_id=0x5a44");
	uint8_t *config = bridge.config, before[sizeof(bridge.config)];

	(void)state;
	plug_plain(&bridge, 0x5a46, 0x060400);
	card->pci->location |= PCI_LOCATION(0, 5, 0, 0);
	store_le32(config + PCI_COMMAND, 0x00100147); /* with capabilities */
	config[PCI_HEADER_TYPE] = 1;
	store_le32(config + 0x18, 0x40050500); /* bus numbers */
	store_le32(config + 0x20, 0xd7f0d000); /* the memory window */
	config[PCI_CAPABILITIES] = 0x70;
	config[0x70] = 0x07;			       /* PCI-X */
	store_le64(config + 0x78, 0x0020002000100010); /* split transaction limits */
	memcpy(before, config, sizeof(before));
	on_reset = wipe_bridge;
	rig_start(card);
	assert_memory_equal(config, before, sizeof(before));
}

#define ON_EXPRESS_FAMILIES(test) ON_CHIP(test, HERMON), ON_CHIP(test, ARBEL)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(other_mellanox_cards_are_named_and_left_alone),
		RIG_TEST(a_card_whose_driver_is_in_another_image_says_which),
		ON_EXPRESS_FAMILIES(the_configuration_survives_the_reset),
		ON_EXPRESS_FAMILIES(a_quick_reset_is_not_slept_out),
		RIG_TEST(tavor_is_left_alone_for_a_second),
		ON_EXPRESS_FAMILIES(an_answer_from_before_the_reset_is_not_believed),
		ON_EACH_FAMILY(a_hypervisor_that_answers_for_the_id_is_not_believed),
		ON_EACH_FAMILY(a_card_that_does_not_come_back),
		RIG_TEST(a_flash_tool_is_waited_for_but_not_for_ever),
		ON_EACH_FAMILY(a_card_that_drops_off_the_bus_and_returns),
		ON_EACH_FAMILY(ctrl_c_does_not_strand_a_card_in_reset),
		RIG_TEST(tavor_gets_its_bridge_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
