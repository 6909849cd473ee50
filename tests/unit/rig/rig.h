/*
 * The firmware's real drivers on modelled cards, cabled to a switch with the embedded subnet
 * manager, all in one process and on the fake clock. Time passes only while the firmware waits.
 *
 *	static void port_comes_up(void **state)
 *	{
 *		struct rig_card *card = rig_add_card(LAB_HCA_ARBEL, "ports=1");
 *
 *		rig_start(card);
 *		rig_wait_active(rig_port(card, 1));
 *	}
 *	... cmocka_unit_test_setup_teardown(port_comes_up, rig_setup, rig_teardown)
 */
#pragma once

#include "unit.h"

#include <ipxe/infiniband.h>
#include <ipxe/pci.h>
#include "platform/host/adapters.h"
#include "platform/host/host.h"
#include "fabric/fabric.h"
#include "hca/hca.h"

#define RIG_CARDS_MAX 8

struct rig_card {
	struct host_device device;
	struct host_adapter adapter; /* in place of `device` and `pci`, for an eHCA */
	struct lab_hca *model;
	struct pci_device *pci;
	struct device *dev;
	uint64_t due_ns; /* when the model next has work */
};

struct rig {
	/* May be changed until the first card is added. */
	struct lab_fabric_config fabric_config;
	/* May be set at any time; they must not call the firmware. See struct lab_fabric_hooks. */
	void (*on_frame)(const uint8_t *header, const uint8_t *payload, size_t len);
	void (*on_packet)(const uint8_t *bytes, size_t len);
	/* Cards added while this is set are not cabled to the switch. */
	bool no_cables;

	struct lab_fabric *fabric;
	uint64_t fabric_due_ns;
	struct rig_card cards[RIG_CARDS_MAX];
	unsigned int card_count;
	unsigned int rules_broken; /* each is printed, and the teardown fails if there was one */
	size_t heap_at_setup;
};

extern struct rig rig;

/* The teardown removes the cards, and fails if they or the firmware hold any memory then. */
int rig_setup(void **state);
int rig_teardown(void **state);

/*
 * Plugs in a card and cables its ports. `settings` are those of hca/config.h, separated by spaces.
 * Set RIG_TRACE in the environment to see what the models do, and the firmware's console.
 */
struct rig_card *rig_add_card(enum lab_hca_kind kind, const char *settings);
void rig_start(struct rig_card *card); /* fails the test, with the driver's sentence, if it fails */
struct ib_device *rig_device(const struct rig_card *card);
struct ib_port *rig_port(const struct rig_card *card, unsigned int number);

/* Adds a fault of fabric/faults.h. */
void rig_fault(const char *spec);

void rig_run_ms(unsigned int ms);
void rig_step(void); /* the pollers once, then a little time */

/* Runs the firmware until the condition holds, and fails the test if it does not within `ms`. */
#define RIG_UNTIL(condition, ms)                                             \
	do {                                                                 \
		uint64_t rig_deadline = host_clock_peek() + (ms)*1000UL;     \
		while (!(condition)) {                                       \
			if (host_clock_peek() > rig_deadline)                \
				fail_msg("never came true: %s", #condition); \
			rig_step();                                          \
		}                                                            \
	} while (0)

void rig_wait_active(struct ib_port *port);

/* The latest command with this opcode that the card was given. Fails the test if there is none. */
const struct lab_hca_command *rig_last_command(const struct rig_card *card, uint16_t opcode);
