/*
 * Which kind of link boots. Ethernet is often a node's management network, whose DHCP server would
 * answer long before an InfiniBand link has trained.
 */
#include <ipxe/autoboot.h>
#include <ipxe/netdev.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

#define CABLE_WAIT_MS 15000 /* from the start of a card, for a link to train */

enum link_order {
	FIRST_THEN_SECOND,
	SECOND_THEN_FIRST,
	SIDE_BY_SIDE,
	FIRST_ALONE,
	SECOND_ALONE,
};

SETTING(link_order_setting, "link-order", SETTING_STRING, "which kind of link is tried first",
	.choices = "infiniband,ethernet|ethernet,infiniband|any|infiniband|ethernet");

static bool is_second_choice(const struct netdev *device)
{
	return device->type->is_second_choice && !device->is_disguised;
}

/* It counts only among second choices: a node may chainload us over its management network. */
static bool has_loaded_us(const struct netdev *device)
{
	return is_second_choice(device) && !memcmp(device->base_mac, platform.loaded_by, MAC_BYTES);
}

static bool comes_later(const struct netdev *device)
{
	enum link_order order = setting_choice(NULL, &link_order_setting);

	return order != SIDE_BY_SIDE &&
	       is_second_choice(device) != (order == SECOND_THEN_FIRST || order == SECOND_ALONE);
}

bool link_order_excludes(const struct netdev *device)
{
	return comes_later(device) && setting_choice(NULL, &link_order_setting) >= FIRST_ALONE;
}

bool link_order_prefers(const struct netdev *device, const struct netdev *other)
{
	if (comes_later(device) != comes_later(other))
		return comes_later(other);
	return has_loaded_us(device) && is_second_choice(other) && !has_loaded_us(other) &&
	       setting_choice(NULL, &link_order_setting) != SIDE_BY_SIDE;
}

bool link_order_holds_back(struct netdev *device, const struct netdev *other)
{
	if (!link_order_prefers(device, other))
		return false;

	enum link_stage stage = device->ops->stage(device);
	/* After a power cut the switch comes up late, and most nodes have Ethernet on board. */
	bool outwaits = other->named_last && !is_second_choice(device);

	if (stage == LINK_UNUSABLE)
		return false;
	return stage >= LINK_TRAINING || outwaits ||
	       !deadline_passed(device->trains_since + CABLE_WAIT_MS * 1000UL);
}
