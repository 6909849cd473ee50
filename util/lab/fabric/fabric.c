/* Puts the parts together: one switch, or for many cables a root switch above some leaves. */
#include "fabric/fabric.h"

#include <stdio.h>
#include <stdlib.h>

#include "fabric/cable.h"
#include "fabric/ethernet.h"
#include "fabric/head.h"
#include "wire/frame.h"

#define FIRST_SWITCH_GUID 0x021b00ff00000001ull

enum {
	FEWEST_PORTS = 8,
	LEAF_CABLES = LAB_SWITCH_MAX_PORTS - 1, /* port 1 of each switch faces the head */
	DEFAULT_PARTITION = LAB_PKEY_DEFAULT & ~LAB_PKEY_FULL,
};

struct lab_fabric {
	struct lab_world world;
	struct lab_switch *switches;
	unsigned int switch_count;
	struct lab_cable *cables;
	unsigned int cable_count, node_cable_count;
	struct lab_head *head;
	struct lab_cable head_cable;
	struct lab_ethernet_switch ethernet;
};

void lab_fabric_config_init(struct lab_fabric_config *config)
{
	*config = (struct lab_fabric_config){ .cables = FEWEST_PORTS - 1,
					      .embedded_head = true,
					      .mtu = 2048,
					      .group_speed = LAB_SPEED_SDR,
					      .qkey = LAB_IPOIB_QKEY,
					      .ethernet_mtu = 1500,
					      .seed = 1 };
}

/* Checks the configuration, and adds the default partition if it is missing. */
static bool complete_config(struct lab_fabric_config *config)
{
	if (config->cables > LAB_FABRIC_MAX_CABLES || config->mtu < 256 ||
	    config->mtu > LAB_PAYLOAD_MAX || config->mtu & (config->mtu - 1) ||
	    config->partition_count > LAB_MAX_PARTITIONS ||
	    config->ethernet_mtu > LAB_MAX_ETHERNET_MTU)
		return false;
	for (unsigned int i = 0; i < config->partition_count; i++)
		config->partitions[i].pkey &= ~LAB_PKEY_FULL;
	for (unsigned int i = 0; i < config->partition_count; i++)
		if (config->partitions[i].pkey == DEFAULT_PARTITION)
			return true;
	if (config->partition_count == LAB_MAX_PARTITIONS)
		return false;
	config->partitions[config->partition_count++] =
		(struct lab_partition){ DEFAULT_PARTITION, LAB_MEMBER_FULL };
	return true;
}

static void build_switches(struct lab_fabric *fabric)
{
	unsigned int leaves = fabric->switch_count - 1;
	unsigned int root_ports = 1 + (leaves ? leaves : fabric->world.config.cables);
	struct lab_switch *root = fabric->switches;

	lab_switch_init(root, &fabric->world, FIRST_SWITCH_GUID,
			root_ports < FEWEST_PORTS ? FEWEST_PORTS : root_ports);
	for (unsigned int i = 1; i <= leaves; i++) {
		lab_switch_init(root + i, &fabric->world, FIRST_SWITCH_GUID + i,
				LAB_SWITCH_MAX_PORTS);
		lab_link_connect(&root->ports[1 + i].link, &root[i].ports[1].link);
	}
}

struct lab_fabric *lab_fabric_create(const struct lab_fabric_config *config,
				     const struct lab_fabric_hooks *hooks)
{
	struct lab_fabric_config complete = *config;
	struct lab_fabric *fabric = complete_config(&complete) ? calloc(1, sizeof(*fabric)) : NULL;

	if (!fabric)
		return NULL;
	fabric->world.config = complete;
	fabric->world.faults.random = config->seed;
	fabric->world.faults.next_start_bytes = UINT64_MAX;
	fabric->switch_count = 1;
	if (config->cables > LEAF_CABLES)
		fabric->switch_count += (config->cables + LEAF_CABLES - 1) / LEAF_CABLES;
	fabric->switches = calloc(fabric->switch_count, sizeof(*fabric->switches));
	fabric->cables = calloc(config->cables + 1, sizeof(*fabric->cables));
	fabric->head = config->embedded_head ? malloc(sizeof(*fabric->head)) : NULL;
	if (!fabric->switches || !fabric->cables || (config->embedded_head && !fabric->head)) {
		free(fabric->switches);
		free(fabric->cables);
		free(fabric->head);
		free(fabric);
		return NULL;
	}
	build_switches(fabric);
	fabric->ethernet.world = &fabric->world;
	if (fabric->head) {
		lab_head_init(fabric->head, &fabric->world);
		lab_cable_plug(&fabric->head_cable, &fabric->world, 0, &fabric->head->port,
			       &fabric->switches->ports[1].link);
	}
	if (hooks)
		fabric->world.hooks = *hooks;
	return fabric;
}

void lab_fabric_destroy(struct lab_fabric *fabric)
{
	if (!fabric)
		return;
	fabric->world.hooks = (struct lab_fabric_hooks){ 0 };
	for (unsigned int i = 0; i < fabric->cable_count; i++)
		lab_cable_unplug(&fabric->cables[i]);
	if (fabric->head) {
		lab_cable_unplug(&fabric->head_cable);
		lab_head_finish(fabric->head);
	}
	for (unsigned int i = 0; i < fabric->switch_count; i++)
		lab_switch_finish(&fabric->switches[i]);
	lab_ethernet_finish(&fabric->ethernet);
	free(fabric->switches);
	free(fabric->cables);
	free(fabric->head);
	free(fabric);
}

bool lab_fabric_attach(struct lab_fabric *fabric, struct lab_link *port, enum lab_cable_kind kind)
{
	unsigned int index = fabric->cable_count;
	struct lab_switch *sw = fabric->switches;
	struct lab_link *far_end;

	if (!port || index == fabric->world.config.cables)
		return false;
	if (fabric->switch_count > 1)
		sw += 1 + index / LEAF_CABLES;
	far_end = port->ethernet ? lab_ethernet_add_port(&fabric->ethernet)
				 : &sw->ports[2 + index % LEAF_CABLES].link;
	if (!far_end)
		return false;
	fabric->cable_count++;
	lab_cable_plug(&fabric->cables[index], &fabric->world,
		       kind == LAB_CABLE_NODE ? ++fabric->node_cable_count : 0, port, far_end);
	return true;
}

static void fault_started(void *context, const struct lab_fault *fault)
{
	struct lab_fabric *fabric = context;
	const struct lab_fault_type *type = lab_fault_type(fault->kind);
	const struct lab_fabric_hooks *hooks = &fabric->world.hooks;

	if (type->is_event && type->needs_embedded_head)
		lab_sm_inject(fabric->head, fault);
	else if (type->is_event && hooks->card_fault)
		hooks->card_fault(hooks->context, fault->kind, fault->value);
}

static uint64_t run_faults(struct lab_fabric *fabric)
{
	struct lab_world *world = &fabric->world;
	uint64_t next = lab_faults_advance(&world->faults, world->now_ns,
					   world->stats.node_bytes_in, fault_started, fabric);

	for (unsigned int i = 0; i < fabric->cable_count; i++)
		next = lab_earlier(next, lab_cable_run(&fabric->cables[i]));
	return next;
}

uint64_t lab_fabric_run(struct lab_fabric *fabric, uint64_t now_ns)
{
	uint64_t next;

	fabric->world.now_ns = now_ns;
	do {
		fabric->world.has_work = false;
		next = run_faults(fabric);
		next = lab_earlier(next, lab_ethernet_run(&fabric->ethernet));
		if (fabric->head)
			next = lab_earlier(next, lab_head_run(fabric->head));
		for (unsigned int i = 0; i < fabric->switch_count; i++)
			next = lab_earlier(next, lab_switch_run(&fabric->switches[i]));
	} while (fabric->world.has_work);
	return next;
}

void lab_fabric_send_frame(struct lab_fabric *fabric, const uint8_t *header, const uint8_t *payload,
			   size_t len)
{
	fabric->world.stats.head_bytes_out += len;
	if (lab_frame_is_for_ipv4_group(header))
		fabric->world.stats.head_multicast_bytes_out += len;
	if (!lab_gateway_made(header) && lab_ethernet_send(&fabric->ethernet, header, payload, len))
		return;
	if (fabric->head)
		lab_gateway_send(fabric->head, header, payload, len);
}

bool lab_fabric_add_fault(struct lab_fabric *fabric, const char *spec, char *error,
			  size_t error_size)
{
	struct lab_world *world = &fabric->world;
	struct lab_fault fault;

	if (!lab_fault_parse(&fault, spec, error, error_size))
		return false;
	if (lab_fault_type(fault.kind)->needs_embedded_head && !fabric->head) {
		snprintf(error, error_size, "the fault '%s' needs the embedded head", spec);
		return false;
	}
	if (world->faults.count == LAB_MAX_FAULTS) {
		snprintf(error, error_size, "more than %d faults", LAB_MAX_FAULTS);
		return false;
	}
	fault.start_ns += world->now_ns;
	fault.start_bytes += world->stats.node_bytes_in;
	world->faults.list[world->faults.count++] = fault;
	run_faults(fabric);
	lab_world_wake(world);
	return true;
}

void lab_fabric_clear_faults(struct lab_fabric *fabric)
{
	fabric->world.faults.count = 0;
	run_faults(fabric);
	lab_world_wake(&fabric->world);
}

const struct lab_fabric_stats *lab_fabric_stats(const struct lab_fabric *fabric)
{
	return &fabric->world.stats;
}

unsigned int lab_fabric_memberships(const struct lab_fabric *fabric, uint64_t port_guid)
{
	const struct lab_sm_link *link =
		fabric->head ? lab_sm_find_guid(fabric->head, port_guid) : NULL;
	unsigned int count = 0;

	for (unsigned int group = 0; link && group < LAB_SM_GROUPS; group++)
		count += link->joined[group] != 0;
	return count;
}
