/* What every image has of host names: dotted addresses, and the settings that Linux is given. */
#include <ipxe/dns.h>
#include <ipxe/feature.h>
#include <ipxe/net_settings.h>

SETTING(dns_setting, "dns", SETTING_IPV4, "DNS server", .option = 6);
SETTING(domain_setting, "domain", SETTING_STRING, "DNS domain", .option = 15);
SETTING(dnssl_setting, "dnssl", SETTING_HEX, "DNS search list", .option = 119);

int dns_resolve_all(const char *name, struct host_addresses *addresses, deadline_t deadline)
{
	addresses->count = 1;
	if (ipv4_parse(span_of_string(name), &addresses->at[0]))
		return 0;
	table_for_each(name_resolvers, resolver)
		return resolver->resolve(name, addresses, deadline);
	return error_prefix(feature_explain_absence("protocol", span_of_string("dns"))
				    ?: -EOPNOTSUPP,
			    "Cannot look up %s", name);
}

int dns_resolve(const char *name, ipv4_t *address, deadline_t deadline)
{
	struct host_addresses addresses;
	int rc = dns_resolve_all(name, &addresses, deadline);

	if (!rc)
		*address = addresses.at[0];
	return rc;
}
