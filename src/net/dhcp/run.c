/* A task's view of the DHCP client: starts it, waits for it, and says what went wrong. */
#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "client.h"

#define SILENCE_REPORT_MS 10000
#define REQUEST_TIME_US 1000000

/* A lease from an earlier run stays in force. */
static void stop(struct dhcp_client *client)
{
	client->is_first_lease = false;
	client->identity = client->state.identity;
	client->identities = 1 << client->identity;
	dhcp_enter(client, client->state.bound && client->device->is_open ? DHCP_BOUND : DHCP_IDLE);
}

static int start(struct dhcp_client *client, deadline_t deadline)
{
	struct dhcp_state *state = &client->state;

	state->sent = state->received = state->refusals = state->identities_tried = 0;
	state->silent_proxy = 0;
	client->identities = client->device->type->dhcp_identities(client->device);
	client->is_first_lease = true;
	client->as_xnba = false;
	client->discoveries = client->overheard = 0;
	client->offering_server = 0;
	client->oversize = 0;
	client->started_at = time_now_us();
	client->choose_by = deadline - MIN((deadline - client->started_at) / 4, REQUEST_TIME_US);
	return dhcp_start_selecting(client);
}

static struct short_text identity_names(const struct netdev *device, unsigned int identities)
{
	struct short_text names = {};
	size_t len = 0;

	for (enum dhcp_identity i = 0; i < DHCP_IDENTITIES; i++) {
		struct dhcp_identity_bytes identity;

		if (!(identities & 1 << i))
			continue;
		dhcp_identity_of(device, i, &identity);
		len += format(names.text + len, sizeof(names.text) - len, "%s%s", len ? ", " : "",
			      identity.name);
	}
	return names;
}

static int explain_failure(const struct dhcp_client *client)
{
	const struct dhcp_state *state = &client->state;
	struct netdev *device = client->device;
	struct short_text server = ipv4_text(client->offering_server);
	char advice[80] = "";

	if (!device->link_up)
		return device->ops->explain_link(device);
	if (client->oversize)
		return error_set(-EMSGSIZE,
				 "%s: the link's MTU is %u bytes, and a DHCP request takes %zu. "
				 "Raise the MTU of this %s.",
				 device->name, device->mtu, client->oversize,
				 device->type->segment);
	if (state->refusals)
		return error_set(-ECONNREFUSED,
				 "%s: DHCP server %s offered an address and then refused it (%s). "
				 "Check its log, and that no second server runs.",
				 device->name, server.text,
				 client->refusal[0] ? client->refusal : "no reason given");
	if (client->offering_server)
		return error_set(
			-ETIMEDOUT,
			"%s: DHCP server %s offered an address, but time ran out before it "
			"was confirmed.",
			device->name, server.text);
	if (device->ops->advise_on_silence)
		device->ops->advise_on_silence(device, advice, sizeof(advice));
	return error_set(-ETIMEDOUT,
			 "%s: no DHCP answer%s (%u sent, %u received; identities tried: %s). Check "
			 "that a DHCP server listens on this %s and knows %s.%s",
			 device->name, state->received ? " with an address" : "", state->sent,
			 state->received, identity_names(device, state->identities_tried).text,
			 device->type->network, netdev_hwaddr_text(device).text, advice);
}

static void report_lease(const struct dhcp_client *client)
{
	const struct netdev *device = client->device;
	int rc = ipv4_check_routes(dhcp_find(client->state.ack, static_routes_setting.option));

	if (client->identity != DHCP_IDENTITY_DEFAULT)
		console_printf("%s: DHCP answered the identity %s\n", device->name,
			       identity_names(device, 1 << client->identity).text);
	if (rc)
		console_printf("%s: DHCP option 121 is used only in part: %s\n", device->name,
			       error_text(rc));
	if (client->as_xnba)
		console_printf("%s: the server offered xNBA, so asked again as user class xNBA\n",
			       device->name);
	if (client->state.silent_proxy)
		console_printf("%s: ProxyDHCP server %s does not answer on port 4011\n",
			       device->name, ipv4_text(client->state.silent_proxy).text);
}

static int await_lease(struct dhcp_client *client, deadline_t deadline)
{
	uint64_t silence_ms = SILENCE_REPORT_MS;
	int rc = 0;

	while (!rc && (client->is_first_lease || client->phase == DHCP_ASKING_PROXY)) {
		if (client->phase == DHCP_IDLE || client->oversize)
			break;
		if (time_now_us() - client->started_at >= silence_ms * 1000) {
			console_printf("%s: no DHCP lease after %u s (%u sent, %u received); still "
				       "trying\n",
				       client->device->name, (unsigned int)(silence_ms / 1000),
				       client->state.sent, client->state.received);
			silence_ms *= 2;
		}
		rc = deadline_passed(deadline) ? -ETIMEDOUT : task_wait(&client->changed, deadline);
	}
	if (rc == -ECANCELED)
		return rc;
	if (client->phase == DHCP_IDLE)
		return error_set(-ENETDOWN, "%s was closed during DHCP.", client->device->name);
	if (client->is_first_lease)
		return explain_failure(client);
	if (client->phase == DHCP_ASKING_PROXY)
		client->state.silent_proxy = client->proxy_server;
	report_lease(client);
	return 0;
}

int dhcp_run(struct netdev *device, deadline_t deadline)
{
	struct dhcp_client *client = dhcp_client_of(device);
	int rc;

	if (!client) {
		client = mem_alloc(sizeof(*client));
		if (!client)
			return -ENOMEM;
		client->device = device;
		dhcp_init(client);
		device->dhcp = &client->state;
	}
	rc = netdev_wait_link(device, deadline);
	if (rc)
		return rc;
	rc = start(client, deadline);
	if (!rc)
		rc = await_lease(client, deadline);
	stop(client);
	return rc;
}

enum dhcp_identity dhcp_identity_in_use(struct netdev *device)
{
	if (device->dhcp && device->dhcp->ack.len)
		return device->dhcp->identity;
	return __builtin_ctz(device->type->dhcp_identities(device));
}

static void destroy(struct dhcp_client *client)
{
	struct span *kept[] = { &client->offer, &client->proxy_offer, &client->state.discover,
				&client->state.ack, &client->state.proxy };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		dhcp_keep(kept[i], span_of(NULL, 0));
	dhcp_withdraw(client);
	dhcp_enter(client, DHCP_IDLE);
	client->device->dhcp = NULL;
	mem_free(client);
}

static void device_changed(struct netdev *device, enum netdev_change change)
{
	struct dhcp_client *client = dhcp_client_of(device);

	if (!client)
		return;
	if (change == NETDEV_REMOVED) {
		destroy(client);
	} else if (change == NETDEV_CLOSED) {
		dhcp_enter(client, DHCP_IDLE);
	} else if (client->phase == DHCP_SELECTING) {
		client->discoveries = 0;
		dhcp_enter(client, DHCP_SELECTING);
	} else if (client->phase == DHCP_IDLE && client->state.bound) {
		dhcp_enter(client, DHCP_BOUND);
	}
}

static const struct netdev_watcher dhcp_watcher = { device_changed };
TABLE_ENTRY(netdev_watchers, dhcp_watcher);
