/* The settings of network devices and of their leases. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/settings.h>

extern const struct setting mac_setting, hwaddr_setting;
extern const struct setting ip_setting, netmask_setting, gateway_setting, mtu_setting;
extern const struct setting static_routes_setting;
extern const struct setting dns_setting, domain_setting, dnssl_setting, hostname_setting;
extern const struct setting filename_setting, next_server_setting, root_path_setting;
extern const struct setting dhcp_server_setting, user_class_setting;

/* The first address that the setting holds in `scope` (NULL: anywhere), or 0. */
ipv4_t setting_ipv4(struct setting_scope *scope, const struct setting *setting);
/* Fails if the value of option 121 holds anything that ipv4_apply_settings leaves out. */
int ipv4_check_routes(struct span routes);
/* Configures IPv4 from the device's scope, in which a script's values win over the lease's. */
void ipv4_apply_settings(struct netdev *device);
