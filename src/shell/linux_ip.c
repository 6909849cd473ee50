/*
 * Hands our address to Linux as a static ip=. Left alone, an initramfs asks DHCP under another
 * identity, and looks for a 6-byte address that no IPoIB interface has.
 */
#include <ipxe/netdev.h>
#include "shell.h"

#define INTERFACE_NAME_SIZE 16 /* Linux's IFNAMSIZ */
/*
 * udev takes a pattern. Only the GUID at the end of the address is certain, because Linux chooses
 * its own queue pair.
 */
#define ANY_ADDRESS_PREFIX "??:??:??:??:??:??:??:??:??:??:??:??:"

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

static int check_name(struct setting_scope *scope)
{
	char buffer[INTERFACE_NAME_SIZE + 1];
	const char *name = setting_text(scope, &linux_ip_setting, buffer, sizeof(buffer), "ib");

	/* NetworkManager takes any other name for Ethernet. */
	if (strncmp(name, "ib", 2) != 0 || strlen(name) >= INTERFACE_NAME_SIZE ||
	    !is_name(name, "-_"))
		return error_set(
			-EINVAL,
			"linux-ip takes an interface name that starts with ib, such as ib0.");
	return 0;
}

static bool is_superseded(struct span word, const struct netdev *device)
{
	struct span name;

	if (span_take_prefix(&word, "ifname="))
		return span_take_until(&word, ':', &name) &&
		       span_equals_nocase(word,
					  hex_text(device->mac, sizeof(device->mac), ':').text);
	return span_take_prefix(&word, "ip=") || span_take_prefix(&word, "BOOTIF=") ||
	       span_take_prefix(&word, "bootdev=");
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
	char *host, *dns, *text;

	settings_get("hostname", &host);
	settings_get("dns", &dns);
	text = mem_format("ip=%s::%s:%s:%.63s:%s:none ifname=%s:" ANY_ADDRESS_PREFIX
			  "%s%s%s rd.bootif=0 rd.driver.pre=ib_ipoib",
			  ipv4_text(ipv4->address).text,
			  ipv4->gateway ? ipv4_text(ipv4->gateway).text : "",
			  ipv4_text(ipv4->netmask).text, host && is_name(host, "-.") ? host : "",
			  name, name, hex_text(device->guid, sizeof(device->guid), ':').text,
			  dns ? " nameserver=" : "", dns ?: "");
	mem_free(dns);
	mem_free(host);
	return text;
}

int linux_ip_arguments(const char *arguments, char **rewritten)
{
	const struct netdev *device = netdev_last_opened();
	char name[INTERFACE_NAME_SIZE], *ours;

	*rewritten = NULL;
	if (!setting_text(NULL, &linux_ip_setting, name, sizeof(name), NULL))
		return 0;
	if (!device || !device->ipv4.address)
		return error_set(-ENETDOWN,
				 "linux-ip is set, but no open port has an address to hand over.");
	ours = describe_port(device, name);
	if (ours)
		*rewritten = mem_realloc(ours, strlen(ours) + strlen(arguments) + 2);
	if (!*rewritten) {
		mem_free(ours);
		return -ENOMEM;
	}
	append_kept_words(*rewritten + strlen(*rewritten), arguments, device);
	return 0;
}
