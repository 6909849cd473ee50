/*
 * The embedded subnet manager. Each link goes through the steps of enum lab_sm_step on its own,
 * and the cards take turns. A step that fails starts the link again.
 */
#include <stdlib.h>
#include <string.h>

#include "fabric/head.h"
#include "wire/bytes.h"

/* OpenSM's defaults. */
#define RESEND_NS (200 * LAB_NS_PER_MS)
#define SWEEP_NS (10000 * LAB_NS_PER_MS)
#define MOST_AWAITED 4 /* max_wire_smps */

enum {
	MOST_TRIES = 10,
	SUBNET_TIMEOUT = 18, /* 4.096 us << n */
	MKEY_PROTECTS_ALL = 2 << 6,
};

static unsigned int state_of(const uint8_t *port_info)
{
	return port_info[PORT_SPEEDS_STATE] & 0xf;
}

/* A PortInfo that changes only the state and the MTU: a zero means "leave it" in these fields. */
static void prepare_set(uint8_t *data, const uint8_t *current, unsigned int state,
			unsigned int mtu_code)
{
	memcpy(data, current, SMP_DATA_LEN);
	data[PORT_WIDTH_ENABLED] = 0;
	data[PORT_SPEEDS_STATE] = (data[PORT_SPEEDS_STATE] & 0xf0) | state;
	data[PORT_PHYSICAL_DEFAULT] = 0;
	data[PORT_SPEED_ENABLED] &= 0xf0;
	data[PORT_EXTENDED_ENABLED] = 0;
	data[PORT_MTU_SM_SL] = mtu_code << 4;
	data[PORT_REREGISTER_TIMEOUT] &= ~PORT_REREGISTER;
}

static void prepare_peer(const struct lab_head *head, const struct lab_sm_link *link, uint8_t *data,
			 unsigned int state)
{
	prepare_set(data, link->peer_info, state, link->mtu_code);
	lab_put64(data + PORT_MKEY, head->mkey);
	lab_put64(data + PORT_GID_PREFIX, LAB_SUBNET_PREFIX);
	lab_put16(data + PORT_LID, link->lid);
	lab_put16(data + PORT_SM_LID, head->sm_lid);
	data[PORT_PROTECT_LMC] = head->mkey ? MKEY_PROTECTS_ALL : 0;
	data[PORT_REREGISTER_TIMEOUT] = SUBNET_TIMEOUT;
	if (!state && link->reregister && link->peer_type == NODE_TYPE_CA)
		data[PORT_REREGISTER_TIMEOUT] |= PORT_REREGISTER;
}

static void prepare_pkeys(const struct lab_head *head, uint8_t *data)
{
	const struct lab_fabric_config *config = &head->world->config;
	size_t used = 1;

	lab_put16(data, lab_head_node_pkey(head, LAB_PKEY_DEFAULT));
	for (unsigned int i = 0; i < config->partition_count; i++) {
		uint16_t entry = lab_head_node_pkey(head, config->partitions[i].pkey);

		if (entry && (entry | LAB_PKEY_FULL) != LAB_PKEY_DEFAULT)
			lab_put16(data + 2 * used++, entry);
	}
}

static void time_step(struct lab_head *head, struct lab_sm_link *link)
{
	link->resend_ns = head->world->now_ns + RESEND_NS;
	head->next_resend_ns = lab_earlier(head->next_resend_ns, link->resend_ns);
}

static void send_step(struct lab_head *head, struct lab_sm_link *link)
{
	unsigned int state = link->step <= LAB_SM_ARM_PORT ? STATE_ARMED : STATE_ACTIVE;
	unsigned int peer_port = link->peer_type == NODE_TYPE_CA ? link->peer_port : 0;
	uint8_t data[SMP_DATA_LEN] = { 0 };

	time_step(head, link);
	switch (link->step) {
	case LAB_SM_IDLE:
		break;
	case LAB_SM_READ_SWITCH_PORT:
		lab_sm_send(head, link->sw->reached_by, link->tid, ATTR_PORT_INFO, link->port,
			    NULL);
		break;
	case LAB_SM_READ_NODE:
		lab_sm_send(head, link, link->tid, ATTR_NODE_INFO, 0, NULL);
		break;
	case LAB_SM_READ_DESCRIPTION:
		lab_sm_send(head, link, link->tid, ATTR_NODE_DESCRIPTION, 0, NULL);
		break;
	case LAB_SM_READ_PORT:
		lab_sm_send(head, link, link->tid, ATTR_PORT_INFO, peer_port, NULL);
		break;
	case LAB_SM_SET_PKEYS:
		prepare_pkeys(head, data);
		lab_sm_send(head, link, link->tid, ATTR_PKEY_TABLE, 0, data);
		break;
	case LAB_SM_SET_LID:
	case LAB_SM_ARM_PORT:
	case LAB_SM_ACTIVATE_PORT:
		prepare_peer(head, link, data, link->step == LAB_SM_SET_LID ? 0 : state);
		lab_sm_send(head, link, link->tid, ATTR_PORT_INFO, peer_port, data);
		break;
	case LAB_SM_ARM_SWITCH_PORT:
	case LAB_SM_ACTIVATE_SWITCH_PORT:
		prepare_set(data, link->switch_port_info, state,
			    link->peer_type ? link->mtu_code : MTU_CODE_4096);
		lab_sm_send(head, link->sw->reached_by, link->tid, ATTR_PORT_INFO, link->port,
			    data);
		break;
	}
}

/* The head's own link comes first, then the rest. */
static struct lab_sm_link *next_link(struct lab_head *head, const struct lab_sm_link *link)
{
	return lab_sm_next_link(head, link == &head->own_link ? NULL : link);
}

static void end_turn(struct lab_head *head, struct lab_sm_link *link)
{
	head->sm_awaited -= link->turn == LAB_SM_AWAITED;
	head->sm_queued -= link->turn == LAB_SM_QUEUED;
	link->turn = LAB_SM_NO_TURN;
}

/* Switches answer at once, so only what goes to a peer has to wait its turn. */
static void start_step(struct lab_head *head, struct lab_sm_link *link)
{
	end_turn(head, link);
	if (link->step == LAB_SM_IDLE || link->step == LAB_SM_READ_SWITCH_PORT ||
	    link->step == LAB_SM_ARM_SWITCH_PORT || link->step == LAB_SM_ACTIVATE_SWITCH_PORT) {
		send_step(head, link);
		return;
	}
	link->turn = LAB_SM_QUEUED;
	link->resend_ns = LAB_NEVER;
	head->sm_queued++;
}

/* Round robin, so that many ports become active together, as they do at the end of a sweep. */
static void give_turns(struct lab_head *head)
{
	while (head->sm_queued && head->sm_awaited < MOST_AWAITED) {
		struct lab_sm_link *link = next_link(head, head->last_turn) ?: &head->own_link;

		head->last_turn = link;
		if (link->turn != LAB_SM_QUEUED)
			continue;
		end_turn(head, link);
		link->turn = LAB_SM_AWAITED;
		head->sm_awaited++;
		send_step(head, link);
	}
}

static bool leads_to_head(const struct lab_sm_link *link)
{
	return link->sw && link->port == link->sw->reached_by->peer_port;
}

static bool is_needed(const struct lab_sm_link *link, enum lab_sm_step step)
{
	bool is_card = link->peer_type == NODE_TYPE_CA;

	switch (step) {
	case LAB_SM_READ_SWITCH_PORT:
		return link->sw;
	case LAB_SM_READ_NODE:
	case LAB_SM_READ_DESCRIPTION:
	case LAB_SM_SET_LID:
		return !leads_to_head(link) && !link->configured;
	case LAB_SM_READ_PORT:
		return !leads_to_head(link);
	case LAB_SM_SET_PKEYS:
		return is_card && !link->configured;
	case LAB_SM_ARM_SWITCH_PORT:
		return link->sw && state_of(link->switch_port_info) == STATE_INIT;
	case LAB_SM_ARM_PORT:
		return is_card && state_of(link->peer_info) == STATE_INIT;
	case LAB_SM_ACTIVATE_SWITCH_PORT:
		return link->sw && state_of(link->switch_port_info) == STATE_ARMED;
	case LAB_SM_ACTIVATE_PORT:
		return is_card && state_of(link->peer_info) == STATE_ARMED;
	default:
		return false;
	}
}

/* Goes on with the first needed step from `step`. */
static void proceed(struct lab_head *head, struct lab_sm_link *link, enum lab_sm_step step)
{
	for (;; step++) {
		if (step > LAB_SM_ACTIVATE_PORT && link->recheck)
			step = LAB_SM_READ_SWITCH_PORT;
		if (step == LAB_SM_READ_SWITCH_PORT)
			link->recheck = false;
		if (step > LAB_SM_ACTIVATE_PORT || is_needed(link, step))
			break;
	}
	link->step = step > LAB_SM_ACTIVATE_PORT ? LAB_SM_IDLE : step;
	link->tid = ++head->sm_sequence;
	link->tries = 1;
	start_step(head, link);
}

static void check_link(struct lab_head *head, struct lab_sm_link *link)
{
	if (link->step == LAB_SM_IDLE)
		proceed(head, link, LAB_SM_READ_SWITCH_PORT);
	else
		link->recheck = true;
}

static void sweep(struct lab_head *head, bool configure_again, bool reregister)
{
	head->sweep_ns = head->world->now_ns + SWEEP_NS;
	for (struct lab_sm_link *link = &head->own_link; link; link = next_link(head, link)) {
		link->reregister |= reregister;
		link->poll = true;
		if (configure_again) {
			link->configured = false;
			link->step = LAB_SM_IDLE;
		}
		check_link(head, link);
	}
}

static void adopt_switch(struct lab_head *head, struct lab_sm_link *link)
{
	struct lab_sm_switch *sw = NULL;

	for (unsigned int i = 0; i < head->switch_count; i++)
		if (head->switches[i]->reached_by == link)
			return;
	if (head->switch_count < LAB_SM_MAX_SWITCHES && link->peer_port_count &&
	    link->peer_port_count <= LAB_SWITCH_MAX_PORTS)
		sw = calloc(1, sizeof(*sw));
	if (!sw)
		return;
	sw->reached_by = link;
	sw->port_count = link->peer_port_count;
	for (unsigned int port = 1; port <= sw->port_count; port++)
		sw->links[port] = (struct lab_sm_link){ .sw = sw, .port = port };
	head->switches[head->switch_count++] = sw;
	lab_routes_program_switch(head, sw);
	for (unsigned int port = 1; port <= sw->port_count; port++)
		check_link(head, &sw->links[port]);
}

/* Returns false if nothing is plugged in. A port keeps its LID for when it comes back. */
static bool learn_switch_port(struct lab_head *head, struct lab_sm_link *link, const uint8_t *data)
{
	memcpy(link->switch_port_info, data, SMP_DATA_LEN);
	if (state_of(data) <= STATE_INIT && link->peer_type == NODE_TYPE_CA) {
		lab_sa_forget(head, link);
		link->peer_type = 0;
		link->configured = false;
	}
	return state_of(data) != STATE_DOWN;
}

static bool learn_node(struct lab_head *head, struct lab_sm_link *link, const uint8_t *data)
{
	if ((data[NODE_TYPE] != NODE_TYPE_CA && data[NODE_TYPE] != NODE_TYPE_SWITCH) ||
	    !lab_get64(data + NODE_PORT_GUID) || !data[NODE_LOCAL_PORT] ||
	    data[NODE_LOCAL_PORT] > data[NODE_PORTS])
		return false;
	link->peer_type = data[NODE_TYPE];
	link->peer_port = data[NODE_LOCAL_PORT];
	link->peer_port_count = data[NODE_PORTS];
	link->peer_guid = lab_get64(data + NODE_PORT_GUID);
	if (!link->lid)
		link->lid = lab_routes_new_lid(head, link);
	return true;
}

static bool learn_port(struct lab_head *head, struct lab_sm_link *link, const uint8_t *data)
{
	memcpy(link->peer_info, data, SMP_DATA_LEN);
	link->mtu_code = data[PORT_REPLY_MTU_CAP] & 0xf;
	if (lab_get16(data + PORT_LID) != link->lid ||
	    lab_get16(data + PORT_SM_LID) != head->sm_lid)
		link->configured = false;
	/* As OpenSM does for each new port. */
	if (state_of(data) == STATE_INIT &&
	    lab_get32(data + PORT_CAPABILITIES) & PORT_CAN_REREGISTER)
		link->reregister = true;
	return link->mtu_code >= 1 && link->mtu_code <= MTU_CODE_4096;
}

/* Returns false if the answer makes no sense. */
static bool learn(struct lab_head *head, struct lab_sm_link *link, const uint8_t *data)
{
	switch (link->step) {
	case LAB_SM_READ_NODE:
		return learn_node(head, link, data);
	case LAB_SM_READ_PORT:
		return learn_port(head, link, data);
	case LAB_SM_SET_LID:
		if (lab_get16(data + PORT_LID) != link->lid)
			return false;
		link->configured = true;
		link->reregister = false;
		if (link->peer_type == NODE_TYPE_SWITCH)
			adopt_switch(head, link);
		break;
	case LAB_SM_ARM_SWITCH_PORT:
	case LAB_SM_ACTIVATE_SWITCH_PORT:
		memcpy(link->switch_port_info, data, SMP_DATA_LEN);
		return true;
	case LAB_SM_ACTIVATE_PORT:
		head->world->stats.sm_activations++;
		break;
	case LAB_SM_ARM_PORT:
		break;
	default:
		return true;
	}
	memcpy(link->peer_info, data, SMP_DATA_LEN);
	return true;
}

static void take_answer(struct lab_head *head, const uint8_t *mad)
{
	struct lab_sm_link *link = &head->own_link;
	uint64_t tid = lab_get64(mad + MAD_TID);

	while (link && (link->step == LAB_SM_IDLE || link->tid != tid))
		link = next_link(head, link);
	if (!link)
		return;
	if (link->step == LAB_SM_READ_SWITCH_PORT) {
		bool plugged = learn_switch_port(head, link, mad + SMP_DATA);
		bool settled = link->configured && !link->poll;

		link->poll = false;
		proceed(head, link,
			!plugged  ? LAB_SM_ACTIVATE_PORT + 1
			: settled ? LAB_SM_ARM_SWITCH_PORT
				  : LAB_SM_READ_NODE);
	} else if (lab_get16(mad + MAD_STATUS) == STATUS_RETURNING &&
		   learn(head, link, mad + SMP_DATA)) {
		proceed(head, link, link->step + 1);
	} else {
		/* Start again when the step's time is up, so that a bad node causes no flood. */
		head->world->stats.sm_bad_answers++;
		end_turn(head, link);
		time_step(head, link);
		link->tid = 0;
		link->tries = MOST_TRIES;
	}
}

static void take_trap(struct lab_head *head, const struct lab_packet *trap)
{
	uint8_t mad[LAB_MAD_LEN] = { 0 };
	struct lab_packet repress = lab_smp_packet(head->sm_lid, trap->slid, mad);
	struct lab_sm_link *link = NULL;

	memcpy(mad, trap->payload, sizeof(mad));
	mad[MAD_METHOD] = METHOD_TRAP_REPRESS;
	lab_put64(mad + SMP_MKEY, head->mkey);
	lab_head_send(head, &repress);
	while ((link = lab_sm_next_link(head, link))) {
		if (link->sw->reached_by->lid != trap->slid)
			continue;
		/* No answer will come over a link that has gone, so do not wait for one. */
		if (link->step == LAB_SM_READ_NODE && link->tries > 1)
			link->step = LAB_SM_IDLE;
		check_link(head, link);
	}
}

void lab_sm_receive(struct lab_head *head, const struct lab_packet *packet)
{
	const uint8_t *mad = packet->payload;

	if (mad[MAD_CLASS] == CLASS_SMP_DIRECTED && mad[MAD_METHOD] == METHOD_GET_RESPONSE &&
	    mad[SMP_HOP_POINTER] == 1)
		take_answer(head, mad);
	else if (mad[MAD_CLASS] == CLASS_SMP_LID && mad[MAD_METHOD] == METHOD_TRAP &&
		 packet->dlid == head->sm_lid)
		take_trap(head, packet);
}

static void change_lids(struct lab_head *head)
{
	struct lab_sm_link *link = NULL;

	while ((link = lab_sm_next_link(head, link))) {
		uint16_t old = link->lid;

		if (link->peer_type != NODE_TYPE_CA)
			continue;
		link->lid = lab_routes_new_lid(head, link);
		lab_routes_drop_lid(head, old);
	}
}

void lab_sm_inject(struct lab_head *head, const struct lab_fault *fault)
{
	bool forgets = fault->kind != LAB_FAULT_LID_CHANGE && fault->kind != LAB_FAULT_MKEY;

	if (fault->kind == LAB_FAULT_SM_FAILOVER)
		lab_routes_new_lid(head, NULL);
	if (fault->kind == LAB_FAULT_LID_CHANGE)
		change_lids(head);
	if (fault->kind == LAB_FAULT_MKEY)
		head->mkey = (uint64_t)fault->value;
	if (forgets)
		lab_sa_forget(head, NULL);
	if (head->sm_running)
		sweep(head, true, forgets);
}

static void resend(struct lab_head *head)
{
	head->next_resend_ns = LAB_NEVER;
	for (struct lab_sm_link *link = &head->own_link; link; link = next_link(head, link)) {
		if (link->step == LAB_SM_IDLE)
			continue;
		if (link->resend_ns > head->world->now_ns) {
			head->next_resend_ns = lab_earlier(head->next_resend_ns, link->resend_ns);
			continue;
		}
		head->world->stats.sm_timeouts += link->tid != 0;
		if (link->tries++ < MOST_TRIES) {
			start_step(head, link);
		} else {
			link->poll = true;
			proceed(head, link, LAB_SM_READ_SWITCH_PORT);
		}
	}
}

uint64_t lab_sm_run(struct lab_head *head)
{
	bool was_running = head->sm_running;

	head->sm_running = !lab_world_has_fault(head->world, LAB_FAULT_NO_SM);
	if (!head->sm_running)
		return LAB_NEVER;
	if (!was_running) {
		lab_sa_forget(head, NULL);
		sweep(head, true, head->switch_count > 0);
	}
	if (head->sweep_ns <= head->world->now_ns)
		sweep(head, false, false);
	if (head->next_resend_ns <= head->world->now_ns)
		resend(head);
	give_turns(head);
	return lab_earlier(head->sweep_ns, head->next_resend_ns);
}
