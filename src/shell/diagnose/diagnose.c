/* Walks from the card to the boot server, and stops at the first step that fails. */
#include <ipxe/device.h>
#include <ipxe/dhcp.h>
#include <ipxe/dns.h>
#include <ipxe/fetch.h>
#include <ipxe/url.h>
#include "../shell.h"

#define LINK_WAIT_MS 5000
#define DHCP_WAIT_MS 20000
#define SERVER_WAIT_MS 5000

static void print_piece(void *context, const char *text, size_t len)
{
	(void)context;
	console_write(text, len);
}

static void passed(const char *step, const char *pattern, ...) PRINTF_LIKE(2, 3);
static void passed(const char *step, const char *pattern, ...)
{
	va_list values;

	console_printf("  %-16s ok      ", step);
	va_start(values, pattern);
	vformat_to(print_piece, NULL, pattern, values);
	va_end(values);
	console_printf("\n");
}

static int failed(const char *step, int rc)
{
	if (rc != -ECANCELED)
		console_printf("  %-16s FAILED  %s\n", step, error_text(rc));
	return rc;
}

static int walk_link(struct netdev *device, const struct error *failure)
{
	const char *failed_step = device->link_up ? NULL : "link";

	console_printf("%s is port %u of %s, %s:\n", device->name, device->port,
		       device->parent ? device->parent->name : "its card",
		       netdev_hwaddr_text(device).text);
	if (device->ops->walk_link)
		failed_step = device->ops->walk_link(device, passed);
	else if (!failed_step)
		passed("link", "MTU %u", device->mtu);
	if (!failed_step)
		return 0;
	/* Of a port that could not be opened, only the failure knows why. */
	return failed(failed_step, failure && !device->is_open ? error_restore(failure)
							       : device->ops->explain_link(device));
}

static int reach_server(const char *location)
{
	struct host_addresses addresses = {};
	struct ipv4_path path = {};
	struct url url;
	ipv4_t server = 0;
	int rc = url_parse(location, &url)
			 ?: dns_resolve_all(url.host, &addresses, deadline_in_ms(SERVER_WAIT_MS));

	for (unsigned int i = 0; i < addresses.count; i++) {
		server = addresses.at[i];
		rc = ipv4_find_path(server, &path)
			     ?: ipv4_reach(server, deadline_in_ms(SERVER_WAIT_MS));
		if (!rc || rc == -ECANCELED)
			break;
	}
	if (rc)
		return failed("route", rc);
	passed("route", "%s answers ARP%s", ipv4_text(path.next_hop).text,
	       path.next_hop == server ? "" : ", and is the gateway to the server");
	return 0;
}

/* `failure` is what became of a real boot at `step`. Without one, the server is asked. */
static int walk_server(const char *url, const struct error *failure, enum boot_step step)
{
	int rc = reach_server(url);

	if (rc)
		return rc;
	if (!failure)
		rc = fetch_probe(url, SERVER_WAIT_MS);
	else if (step == STEP_BOOT_SERVER)
		rc = error_restore(failure);
	if (rc)
		return failed("boot server", rc);

	char *shown = url_without_password(url);

	passed("boot server", "it has %s", shown ? shown : "the file");
	mem_free(shown);
	return failure ? failed("boot", error_restore(failure)) : 0;
}

static void print_dnsmasq_lines(const struct netdev *device)
{
	struct dhcp_identity_bytes identity;

	dhcp_identity_of(device, DHCP_IDENTITY_DEFAULT, &identity);
	console_printf("  For dnsmasq to serve this port (with a static range, add an address):\n"
		       "dhcp-host=%s,id:%s,set:ibboot\n"
		       "dhcp-boot=tag:ibboot,boot.ipxe\n",
		       hex_text(identity.mac, sizeof(identity.mac), ':').text,
		       hex_text(identity.client_id, identity.client_id_len, ':').text);
}

static int walk(struct netdev *device, const struct error *failure, enum boot_step step)
{
	char *url;
	int rc = walk_link(device, failure);

	if (rc)
		return rc;
	if (failure && step == STEP_DHCP)
		rc = error_restore(failure);
	else if (!failure && !device->ipv4.address)
		rc = dhcp_run(device, deadline_in_ms(DHCP_WAIT_MS));
	if (!rc)
		rc = boot_file_url(device, &url);
	if (rc)
		return failed("DHCP", rc);
	if (device->dhcp && device->dhcp->bound)
		passed("DHCP", "%s, from %s", ipv4_text(device->ipv4.address).text,
		       ipv4_text(device->dhcp->server).text);
	else
		passed("DHCP", "not used: the address is %s", ipv4_text(device->ipv4.address).text);
	rc = walk_server(url, failure, step);
	mem_free(url);
	return rc;
}

static void print_verdict(struct netdev *device, const struct error *failure, enum boot_step step)
{
	/* The walk may stop earlier than the boot did, if things have changed since. */
	if (step > STEP_DHCP)
		console_printf("%s\n", failure->text);
	walk(device, failure, step);
	if (device->ops->stage(device) >= LINK_CABLED || device->port == 1)
		print_dnsmasq_lines(device);
}

static const struct boot_verdict full_verdict = { print_verdict };
TABLE_ENTRY(boot_verdicts, full_verdict);

/* Of every port, if `device` is NULL. */
static int diagnose(struct netdev *device)
{
	deadline_t link_deadline = deadline_in_ms(LINK_WAIT_MS);
	bool any_good = false;

	list_for_each(struct device, card, &devices, link)
		if (!device && card->failure.rc)
			failed("card", error_restore(&card->failure));
	list_for_each(struct netdev, each, &netdevs, link) {
		if (device && each != device)
			continue;
		netdev_wait_link(each, MAX(link_deadline, deadline_in_ms(LINK_WAIT_MS / 5)));
		if (task_is_cancelled())
			return -ECANCELED;
		if (!walk(each, NULL, STEP_BOOT))
			any_good = true;
		else if (each->link_up && !task_is_cancelled())
			print_dnsmasq_lines(each);
	}
	if (task_is_cancelled())
		return -ECANCELED;
	if (list_is_empty(&netdevs))
		return cards_explain_absence();
	return any_good ? 0 : error_set(-ENETDOWN, "No port is ready to boot.");
}

static int run_diagnosis(const struct call *call)
{
	struct devices ports;
	int rc = call_devices(call, &ports);

	return call->count ? rc ?: diagnose(ports.at[0]) : diagnose(NULL);
}
COMMAND(run_diagnosis, "diagnose", "", "[PORT]", 0, 1, "Find what keeps this node from booting.");
