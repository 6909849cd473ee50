/* The list of network devices, their state, and the packets that cross them. */
#include <ipxe/device.h>
#include <ipxe/net_settings.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "ip.h"

struct list netdevs = LIST_INIT(netdevs);

static unsigned int opens, registrations;

const char *netdev_drop_name(enum netdev_drop reason)
{
	static const char *const names[DROP_REASONS] = {
		[DROP_MALFORMED] = "malformed",
		[DROP_CHECKSUM] = "bad checksum",
		[DROP_UNKNOWN_PROTOCOL] = "unknown protocol",
		[DROP_NOT_FOR_US] = "for another host",
		[DROP_OTHER_VLAN] = "on another VLAN",
		[DROP_NO_LISTENER] = "closed port",
		[DROP_QUEUE_FULL] = "queue full",
		[DROP_FRAGMENT] = "missing fragment",
		[DROP_DHCP_IGNORED] = "unusable DHCP answer",
		[DROP_RX_ERROR] = "receive error",
		[DROP_TX_ERROR] = "send error",
		[DROP_TX_FULL] = "send ring full",
		[DROP_LINK_DOWN] = "link down",
		[DROP_NO_PATH] = "no path record",
		[DROP_NO_ARP_REPLY] = "no ARP reply",
	};

	return names[reason];
}

void netdev_mac_of_guid(const uint8_t guid[8], uint8_t mac[6])
{
	memcpy(mac, guid, 3);
	memcpy(mac + 3, guid + 5, 3);
}

bool link_type_is_present(const struct link_type *type)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->type == type)
			return true;
	return list_is_empty(&netdevs);
}

struct short_text link_type_names(void)
{
	struct short_text names = {};
	size_t len = 0;

	/* Console watchers look for "InfiniBand network boot", so that name comes last. */
	for (int second = 1; second >= 0; second--) {
		table_for_each(link_types, type) {
			if (type->is_second_choice != second || !link_type_is_present(type))
				continue;
			len += format(names.text + len, sizeof(names.text) - len, "%s%s",
				      len ? " or " : "", type->name);
			ASSERT(len < sizeof(names.text));
		}
	}
	return names;
}

struct short_text netdev_hwaddr_text(const struct netdev *device)
{
	struct short_text text;

	format(text.text, sizeof(text.text), "%s %s", device->type->hwaddr_name,
	       hex_text(device->hwaddr, device->type->hwaddr_len, ':').text);
	return text;
}

struct netdev *netdev_last_opened(void)
{
	struct netdev *last = NULL;

	list_for_each(struct netdev, device, &netdevs, link) {
		if (device->is_open && (!last || device->opened_at > last->opened_at))
			last = device;
	}
	return last;
}

static void assign_names(void)
{
	const struct netdev *last = netdev_last_opened();
	unsigned int index = 0;

	list_for_each(struct netdev, device, &netdevs, link) {
		if (!device->trunk)
			format(device->name, sizeof(device->name), "net%u", index++);
		device->scope.alias = device == last ? "netX" : NULL;
	}
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->trunk)
			format(device->name, sizeof(device->name), "%s-%u", device->trunk->name,
			       device->tag);
}

static void announce(struct netdev *device, enum netdev_change change)
{
	table_for_each(netdev_watchers, watcher)
		watcher->changed(device, change);
}

static uint64_t position(const struct netdev *device)
{
	return (uint64_t)device->named_last << 40 |
	       (device->parent ? (uint64_t)device->parent->order << 8 : 0) | device->port;
}

void netdev_register(struct netdev *device)
{
	struct list *place = &netdevs;

	while (place->prev != &netdevs &&
	       position(container_of(place->prev, struct netdev, link)) > position(device))
		place = place->prev;
	list_append(place, &device->link);
	assign_names();

	device->serial = ++registrations;
	device->trains_since = time_now_us();
	memcpy(device->mac, device->base_mac, MAC_BYTES);
	random_mix(device->hwaddr, device->type->hwaddr_len);
	device->scope.name = device->name;
	device->scope.fetch = netdev_fetch_setting;
	device->scope.priority = -(device->named_last || device->trunk);
	setting_scope_add(&device->scope);
}

struct netdev *netdev_child(const struct netdev *trunk, unsigned int tag)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->trunk == trunk && device->tag == tag)
			return device;
	return NULL;
}

struct netdev *netdev_at(const struct device *parent, unsigned int port)
{
	return netdev_in_place_of((struct netdev_id){ .parent = parent, .port = port });
}

void netdev_leave_place(struct netdev *old, struct netdev_place *place)
{
	*place = (struct netdev_place){ .before = old->link.prev };
	setting_scope_move(&old->scope, &place->settings);
}

void netdev_take_place(struct netdev *device, struct netdev_place *place)
{
	setting_scope_move(&place->settings, device ? &device->scope : NULL);
	if (!device)
		return;
	list_remove(&device->link);
	list_prepend(place->before, &device->link);
	assign_names();
	ipv4_apply_settings(device);
}

void netdev_unregister(struct netdev *device)
{
	list_for_each_safe(struct netdev, child, &netdevs, link)
		if (child->trunk == device)
			child->ops->destroy_child(child);
	netdev_close(device);
	announce(device, NETDEV_REMOVED);
	setting_scope_remove(&device->scope);
	list_remove(&device->link);
	assign_names();
}

struct netdev *netdev_find(const char *name)
{
	list_for_each(struct netdev, device, &netdevs, link) {
		if (!strcmp(name, device->name) ||
		    (device->scope.alias && !strcmp(name, device->scope.alias)))
			return device;
	}
	error_store(-ENODEV, "There is no network device \"%s\". ifstat lists them.", name);
	return NULL;
}

bool netdev_is_named_by(struct span reference)
{
	struct span path;
	uint64_t index;

	return span_take_until(&reference, '/', &path) && span_take_prefix(&path, "net") &&
	       (span_take_prefix(&path, "X") || span_take_number(&path, 10, &index)) &&
	       (!path.len || path.data[0] == '.' || path.data[0] == '-');
}

struct netdev_id netdev_id_of(const struct netdev *device)
{
	return (struct netdev_id){ device->parent, device->port, device->tag, device->serial };
}

struct netdev *netdev_by_id(struct netdev_id id)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->serial == id.serial)
			return device;
	return NULL;
}

struct netdev *netdev_in_place_of(struct netdev_id id)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->parent == id.parent && device->port == id.port && device->tag == id.tag)
			return netdev_by_id(id) ?: device;
	return NULL;
}

void netdev_make_first(struct netdev *device)
{
	struct netdev *port = device->trunk ?: device;

	list_remove(&port->link);
	list_prepend(&netdevs, &port->link);
	device->opened_at = ++opens;
	assign_names();
}

/* The other task's open or close has deadlines of its own, so this wait ends. */
static void begin_change(struct netdev *device)
{
	bool cancelled = task_uncancel();

	while (device->changing) {
		task_wait(&device->changed, deadline_in_ms(1000));
		cancelled |= task_uncancel();
	}
	task_recancel(cancelled);
	device->changing = true;
}

static void end_change(struct netdev *device)
{
	device->changing = false;
	assign_names();
	event_signal(&device->changed);
}

int netdev_open(struct netdev *device)
{
	int rc = 0;

	if (device->is_open && !device->changing)
		return 0;
	begin_change(device);
	if (!device->is_open) {
		rc = device->ops->open(device);
		device->is_open = !rc;
		device->opened_at = ++opens;
	}
	end_change(device);
	return rc;
}

void netdev_close(struct netdev *device)
{
	if (!device->is_open && !device->changing)
		return;
	begin_change(device);
	if (device->is_open) {
		announce(device, NETDEV_CLOSED);
		device->is_open = false;
		device->ops->close(device);
		device->link_up = false;
	}
	end_change(device);
}

void netdev_pin_choices(struct netdev *device)
{
	/* An open port would act on the new settings. */
	list_for_each(struct netdev, each, &netdevs, link)
		netdev_close(each);
	if (device->ops->pin_choices)
		device->ops->pin_choices(device);
}

void netdev_set_link(struct netdev *device, bool up)
{
	if (device->link_up == up)
		return;
	device->link_up = up;
	device->link_losses += !up && device->is_open;
	event_signal(&device->changed);
	if (up)
		announce(device, NETDEV_LINK_UP);
}

int netdev_wait_link(struct netdev *device, deadline_t deadline)
{
	int rc = netdev_open(device);

	if (rc)
		return rc;
	while (!device->link_up) {
		if (!device->is_open)
			return error_set(-ENETDOWN, "%s was closed.", device->name);
		if (rc)
			return rc == -ETIMEDOUT ? device->ops->explain_link(device) : rc;
		rc = task_wait(&device->changed, deadline);
	}
	return 0;
}

static bool can_transmit(struct netdev *device)
{
	if (!device->is_open || !device->link_up)
		netdev_drop(device, DROP_LINK_DOWN);
	return device->is_open && device->link_up;
}

static int count_sent(struct netdev *device, size_t len, int rc)
{
	if (!rc) {
		device->counters.tx_packets++;
		device->counters.tx_bytes += len;
	}
	return rc;
}

int netdev_transmit_frame(struct netdev *device, struct span frame)
{
	if (!can_transmit(device))
		return error_plain(-ENETDOWN);
	return count_sent(device, frame.len, device->ops->transmit_frame(device, frame));
}

int netdev_transmit(struct netdev *device, const struct link_address *to, uint16_t ethertype,
		    struct span head, struct span body)
{
	size_t len = head.len + body.len;

	if (!can_transmit(device))
		return error_plain(-ENETDOWN);
	if (len > device->mtu) {
		netdev_drop(device, DROP_TX_ERROR);
		return error_plain(-EMSGSIZE);
	}
	return count_sent(device, len, device->ops->transmit(device, to, ethertype, head, body));
}

void netdev_receive(struct netdev *device, const struct netdev_packet *packet)
{
	if (!device->is_open)
		return;
	device->counters.rx_packets++;
	device->counters.rx_bytes += packet->bytes.len;
	if (device->divert && device->divert(device, packet))
		return;
	if (packet->ethertype == ETHERTYPE_IPV4)
		ipv4_receive(device, packet);
	else if (packet->ethertype == ETHERTYPE_ARP)
		arp_receive(device, packet->bytes);
	else
		netdev_drop(device, DROP_UNKNOWN_PROTOCOL);
}

void netdev_receive_done(struct netdev *device)
{
	(void)device;
	table_for_each(ipv4_protocols, protocol) {
		if (protocol->receive_done)
			protocol->receive_done();
	}
}
