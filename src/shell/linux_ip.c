/*
 * Hands our address to Linux as a static ip=. Left alone, an initramfs asks DHCP under another
 * identity, and looks for a 6-byte address that no IPoIB interface has.
 */
#include <ipxe/ipoib.h>
#include "shell.h"

#define INTERFACE_NAME_SIZE 16 /* Linux's IFNAMSIZ */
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
	text = mem_format("ip=%s::%s:%s:%.63s:%s:none%s%s rd.bootif=0",
			  ipv4_text(ipv4->address).text,
			  ipv4->gateway ? ipv4_text(ipv4->gateway).text : "",
			  ipv4_text(ipv4->netmask).text, host && is_name(host, "-.") ? host : "",
			  name, dns ? " nameserver=" : "", dns ?: "");
	mem_free(dns);
	mem_free(host);
	return text;
}

/*
 * No kernel argument can name an IPoIB port: dracut's ifname= takes its address, but matches only
 * Ethernet. So the initrd gets a udev rule, which knows the port by the GUID at the end of its
 * address. Linux starts on the first P_Key, and needs a child interface for any other.
 */
static int add_udev_rules(struct netdev *device, const char *name, struct image **rules)
{
	struct ipoib_status status;
	unsigned int pkey;
	char text[400];

	ipoib_status(device, &status);
	pkey = IB_PKEY_FULL | (status.pkey ?: UINT16_MAX);
	format(text, sizeof(text),
	       "SUBSYSTEM==\"infiniband\", RUN{builtin}+=\"kmod load ib_ipoib\"\n"
	       "SUBSYSTEM!=\"net\", GOTO=\"end\"\nACTION!=\"add\", GOTO=\"end\"\n"
	       "ATTR{address}!=\"*:%s\", GOTO=\"end\"\n"
	       "ATTR{pkey}==\"%#x\", NAME=\"%s\", GOTO=\"end\"\n"
	       "ATTR{create_child}=\"%#x\"\nLABEL=\"end\"\n",
	       hex_text(device->guid, sizeof(device->guid), ':').text, pkey, name, pkey);
	return image_from_bytes("linux-ip", span_of_string(text), rules)
		       ?: image_set_arguments(*rules, RULES_PLACE);
}

int linux_ip_run(struct image *kernel, bool remove)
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
	ours = describe_port(device, name);
	all = ours ? mem_realloc(ours, strlen(ours) + strlen(original ?: "") + 2) : NULL;
	if (!all) {
		mem_free(ours);
		return -ENOMEM;
	}
	append_kept_words(all + strlen(all), original ?: "", device);
	rc = initrd_size(kernel) ? add_udev_rules(device, name, &rules) : 0;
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
