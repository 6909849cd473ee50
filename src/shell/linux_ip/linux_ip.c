/*
 * Hands our address to Linux as a static ip=. Left alone, an initramfs asks DHCP under another
 * identity, and looks for a 6-byte address that the interface may not have.
 */
#include <ipxe/netdev.h>
#include "../shell.h"

#define INTERFACE_NAME_SIZE 16 /* Linux's IFNAMSIZ */
#define HOST_NAME_MAX_BYTES 64
#define RULES_PLACE "/etc/udev/rules.d/70-ibboot.rules mode=644 mkdir=-1"

static int check_name(struct setting_scope *scope);
SETTING(linux_ip_setting, "linux-ip", SETTING_STRING,
	"name under which Linux gets this port with a static address", .changed = check_name);

static bool is_name(const char *text, const char *other_characters)
{
	for (; *text; text++)
		if (!is_digit(*text) && (to_lower(*text) < 'a' || to_lower(*text) > 'z') &&
		    !strchr(other_characters, *text))
			return false;
	return true;
}

static bool has_prefix(const char *name, const struct link_type *type)
{
	return !strncmp(name, type->linux_prefix, strlen(type->linux_prefix));
}

static int check_name_suits(const char *name, const struct link_type *type)
{
	bool is_valid = strlen(name) < INTERFACE_NAME_SIZE && is_name(name, "-_");

	if (!is_valid && !*type->linux_prefix)
		return error_set(-EINVAL, "linux-ip takes an interface name, such as boot0.");
	if (!is_valid || !has_prefix(name, type))
		return error_set(
			-EINVAL,
			"linux-ip takes an interface name that starts with %s, such as %s0.",
			type->linux_prefix, type->linux_prefix);
	table_for_each(link_types, other)
		if (other != type && *other->linux_prefix && has_prefix(name, other))
			return error_set(
				-EINVAL,
				"linux-ip is %s, which Linux takes for %s, but the port is "
				"%s. Choose a name such as boot0.",
				name, other->name, type->name);
	return 0;
}

static int check_name(struct setting_scope *scope)
{
	char name[INTERFACE_NAME_SIZE + 1];
	int rc = 0;

	if (!setting_text(scope, &linux_ip_setting, name, sizeof(name), NULL))
		return 0;
	table_for_each(link_types, type) {
		if (!link_type_is_present(type))
			continue;
		rc = check_name_suits(name, type);
		if (!rc)
			break;
	}
	return rc;
}

static bool is_superseded(struct span word, const struct netdev *device)
{
	struct span name;

	if (span_take_prefix(&word, "ifname="))
		return span_take_until(&word, ':', &name) &&
		       span_equals_nocase(word,
					  hex_text(device->mac, sizeof(device->mac), ':').text);
	return span_take_prefix(&word, "ip=") || span_take_prefix(&word, "BOOTIF=") ||
	       span_take_prefix(&word, "bootdev=") ||
	       (device->vlan && span_take_prefix(&word, "vlan="));
}

/* What follows "--" is for init, and a quoted value may hold anything. */
static void append_kept_words(char *to, const char *arguments, const struct netdev *device)
{
	bool for_init = false, quoted = false;

	for (struct span rest = span_of_string(arguments); rest.len;) {
		struct span word = span_take_field(&rest, ' ');

		for_init |= !quoted && span_equals(word, "--");
		if (!for_init && !quoted && is_superseded(word, device))
			continue;
		*to++ = ' ';
		for (size_t i = 0; i < word.len; i++) {
			quoted ^= word.data[i] == '"';
			*to++ = word.data[i];
		}
	}
}

static char *describe_port(const struct netdev *device, const char *name)
{
	const struct ipv4_config *ipv4 = &device->ipv4;
	char interface[INTERFACE_NAME_SIZE], vlan[3 * INTERFACE_NAME_SIZE] = "";
	char *host, *dns, *text;

	settings_get("hostname", &host);
	settings_get("dns", &dns);

	bool host_fits = host && is_name(host, "-.") && strlen(host) <= HOST_NAME_MAX_BYTES;

	if (host && !host_fits)
		console_printf("linux-ip leaves out the host name, which Linux would not take.\n");
	if (ipv4->route_count)
		console_printf(
			"linux-ip leaves out the classless routes, for which ip= has no place.\n");
	format(interface, sizeof(interface), device->vlan ? "%s.%u" : "%s", name, device->vlan);
	if (device->vlan)
		format(vlan, sizeof(vlan), " vlan=%s:%s", interface, name);
	text = mem_format(
		"ip=%s::%s:%s:%s:%s:none%s%s%s rd.bootif=0", ipv4_text(ipv4->address).text,
		ipv4->gateway ? ipv4_text(ipv4->gateway).text : "", ipv4_text(ipv4->netmask).text,
		host_fits ? host : "", interface, vlan, dns ? " nameserver=" : "", dns ?: "");
	mem_free(dns);
	mem_free(host);
	return text;
}

static int add_udev_rules(struct netdev *device, const char *name, struct image **rules)
{
	char *text = device->ops->linux_rules(device, name);
	int rc = text ? image_from_bytes("linux-ip", span_of_string(text), rules) : -ENOMEM;

	mem_free(text);
	if (!rc)
		(*rules)->trusted = true; /* our own text */
	return rc ?: image_set_arguments(*rules, RULES_PLACE);
}

static int run_with_address(struct image *kernel, bool remove)
{
	struct netdev *device = netdev_last_opened();
	char name[INTERFACE_NAME_SIZE], *original = kernel->arguments, *ours, *all;
	struct image *rules = NULL;
	int rc;

	if (!setting_text(NULL, &linux_ip_setting, name, sizeof(name), NULL))
		return image_run(kernel, remove);
	if (!device || !device->ipv4.address)
		return error_set(-ENETDOWN,
				 "linux-ip is set, but no open port has an address to hand over.");
	rc = check_name_suits(name, device->type);
	if (rc)
		return rc;
	if (device->vlan && strlen(name) + format(NULL, 0, ".%u", device->vlan) >= sizeof(name))
		return error_set(-EINVAL, "linux-ip needs a shorter name: Linux cannot have %s.%u.",
				 name, device->vlan);
	ours = describe_port(device, name);
	all = ours ? mem_realloc(ours, strlen(ours) + strlen(original ?: "") + 2) : NULL;
	if (!all) {
		mem_free(ours);
		return -ENOMEM;
	}
	append_kept_words(all + strlen(all), original ?: "", device);
	rc = initrd_size(kernel) && device->ops->linux_rules ? add_udev_rules(device, name, &rules)
							     : 0;
	if (!rc) { /* both only for this attempt, so that a second does not get them twice */
		image_hold(kernel);
		kernel->arguments = all;
		rc = image_run(kernel, remove);
		kernel->arguments = original;
		image_release(kernel);
	}
	if (rules)
		image_remove(rules);
	mem_free(all);
	return rc;
}

static const struct image_launcher linux_launcher = { run_with_address };
TABLE_ENTRY(image_launchers, linux_launcher);
