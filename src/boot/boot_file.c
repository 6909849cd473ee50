#include <ipxe/autoboot.h>
#include <ipxe/dhcp.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/url.h>

static bool is_overridden(struct netdev *device, const struct setting *setting,
			  struct setting_value *value)
{
	return (setting_fetch(NULL, setting, value) && !value->origin) ||
	       (setting_fetch(&device->scope, setting, value) && value->origin == &device->scope);
}

int boot_file_url(struct netdev *device, char **url)
{
	struct setting_value value;
	struct dhcp_boot boot;
	char *name;
	ipv4_t chosen_server = 0;

	if (is_overridden(device, &next_server_setting, &value))
		span_take_be32(&value.bytes, &chosen_server);

	bool file_is_chosen = is_overridden(device, &filename_setting, &value);

	dhcp_boot_target(device, &boot);
	boot.next_server = chosen_server ?: boot.next_server;
	if (!file_is_chosen)
		value.bytes = boot.filename;
	if (!value.bytes.len)
		return error_set(-ENOENT, "The DHCP server gave an address, but no boot file.");

	char *pattern = mem_string_of(value.bytes);
	int rc = pattern ? settings_expand(pattern, &name) : -ENOMEM;

	mem_free(pattern);
	if (rc)
		return rc;
	if (url_is_absolute(name)) {
		*url = name;
		return 0;
	}
	*url = boot.next_server ? url_of_tftp_path(boot.next_server, name) : NULL;
	if (!boot.next_server)
		rc = error_set(-ENOENT,
			       "The DHCP server named the file %s, but no server that has it.",
			       name);
	else if (!*url)
		rc = -ENOMEM;
	mem_free(name);
	return rc;
}
