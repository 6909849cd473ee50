/* Leases as settings: the scopes "netN.dhcp" and "proxydhcp". */
#include <ipxe/net_settings.h>
#include <ipxe/string.h>

#include "client.h"

static int check_user_class(struct setting_scope *scope)
{
	struct setting_value value;

	if (setting_fetch(scope, &user_class_setting, &value) &&
	    value.bytes.len >= DHCP_USER_CLASS_BYTES)
		return error_set(-E2BIG, "user-class may have at most %u bytes.",
				 DHCP_USER_CLASS_BYTES - 1);
	return 0;
}

SETTING(filename_setting, "filename", SETTING_STRING, "boot file", .option = DHCP_BOOT_FILE);
SETTING(next_server_setting, "next-server", SETTING_IPV4, "TFTP server");
SETTING(root_path_setting, "root-path", SETTING_STRING, "root path", .option = 17);
SETTING(hostname_setting, "hostname", SETTING_STRING, "host name", .option = 12);
SETTING(dhcp_server_setting, "dhcp-server", SETTING_IPV4, "DHCP server", .option = DHCP_SERVER_ID);
SETTING(user_class_setting, "user-class", SETTING_STRING, "DHCP user class",
	.option = DHCP_USER_CLASS, .changed = check_user_class);

static struct dhcp_client *last_published;

static bool fetch_address(ipv4_t address, struct setting_value *value)
{
	store_be32(value->room, address);
	value->bytes = span_of(value->room, sizeof(address));
	return address;
}

static bool fetch_from(struct span message, const struct setting *setting,
		       struct setting_value *value)
{
	if (setting == &next_server_setting)
		return fetch_address(dhcp_next_server(message), value);
	/* An echo of our own user class must not pass for one that the user has set. */
	if (!setting->option || setting == &user_class_setting)
		return false;
	value->bytes = setting == &filename_setting ? dhcp_boot_file(message)
						    : dhcp_find(message, setting->option);
	/* Some servers send a terminator (RFC 2132 section 2). A bare number may be of any type. */
	if (setting->description && setting->type == SETTING_STRING)
		value->bytes = dhcp_text(value->bytes);
	return value->bytes.len;
}

static bool fetch_from_lease(struct setting_scope *scope, const struct setting *setting,
			     struct setting_value *value)
{
	const struct dhcp_state *state = &container_of(scope, struct dhcp_client, scope)->state;

	if (setting == &ip_setting)
		return state->bound && fetch_address(dhcp_offered_address(state->ack), value);
	return fetch_from(state->ack, setting, value);
}

static bool fetch_from_proxy(struct setting_scope *scope, const struct setting *setting,
			     struct setting_value *value)
{
	(void)scope;
	return fetch_from(last_published->state.proxy, setting, value);
}

static struct setting_scope proxy_scope = {
	.name = "proxydhcp",
	.priority = -1,
	.fetch = fetch_from_proxy,
};

static void withdraw_proxy(const struct dhcp_client *client)
{
	if (last_published != client)
		return;
	setting_scope_remove(&proxy_scope);
	last_published = NULL;
}

void dhcp_publish(struct dhcp_client *client)
{
	if (!client->scope.name) {
		client->scope = (struct setting_scope){ .name = "dhcp",
							.parent = &client->device->scope,
							.fetch = fetch_from_lease };
		setting_scope_add(&client->scope);
	}
	if (!client->state.proxy.len) {
		withdraw_proxy(client);
		return;
	}
	if (!last_published)
		setting_scope_add(&proxy_scope);
	last_published = client;
}

void dhcp_withdraw(struct dhcp_client *client)
{
	setting_scope_remove(&client->scope);
	withdraw_proxy(client);
}

void dhcp_boot_target(const struct netdev *device, struct dhcp_boot *boot)
{
	const struct dhcp_state *state = device->dhcp;
	struct span source;

	*boot = (struct dhcp_boot){};
	if (!state)
		return;
	source = !dhcp_boot_file(state->ack).len && dhcp_boot_file(state->proxy).len ? state->proxy
										     : state->ack;
	boot->next_server = dhcp_next_server(source);
	if (!boot->next_server)
		boot->next_server = dhcp_number(source, DHCP_SERVER_ID);
	boot->filename = dhcp_boot_file(source);
}
