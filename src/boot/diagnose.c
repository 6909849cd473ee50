/* Walks from the card to the boot server, and stops at the first step that fails. */
#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/dhcp.h>
#include <ipxe/dns.h>
#include <ipxe/fetch.h>
#include <ipxe/ipoib.h>
#include <ipxe/memory.h>
#include <ipxe/pci.h>
#include <ipxe/url.h>
#include "boot_file.h"
#include "diagnose.h"

#define LINK_WAIT_MS 5000
#define DHCP_WAIT_MS 20000
#define SERVER_WAIT_MS 5000

static const char *const step_names[] = {
	"card", "cable", "subnet manager", "partition", "broadcast group",
	"DHCP", "route", "boot server",	   "boot",
};

static void passed(enum boot_step step, const char *pattern, ...) PRINTF_LIKE(2, 3);
static void passed(enum boot_step step, const char *pattern, ...)
{
	char detail[200];
	va_list values;

	va_start(values, pattern);
	vformat(detail, sizeof(detail), pattern, values);
	va_end(values);
	console_printf("  %-16s ok      %s\n", step_names[step], detail);
}

static int failed(enum boot_step step, int rc)
{
	if (rc != -ECANCELED)
		console_printf("  %-16s FAILED  %s\n", step_names[step], error_text(rc));
	return rc;
}

static int walk_link(struct netdev *device)
{
	struct ipoib_status status;

	ipoib_status(device, &status);

	const struct ib_device *card = status.port->device;
	const struct ib_port_attr *attr = &status.port->attr;

	console_printf("%s is port %u of %s, GUID %s:\n", device->name, device->port,
		       device->parent ? device->parent->name : card->model,
		       hex_text(device->guid, sizeof(device->guid), ':').text);
	if (status.stage <= IPOIB_CARD_FAILED)
		return failed(STEP_CARD, device->ops->explain_link(device));
	passed(STEP_CARD, "%s, firmware %s", card->model, card->firmware_version);
	if (status.stage == IPOIB_NO_CABLE)
		return failed(STEP_CABLE, device->ops->explain_link(device));
	passed(STEP_CABLE, "%s", ib_rate_text(attr).text);
	if (status.stage == IPOIB_NO_MANAGER)
		return failed(STEP_MANAGER, device->ops->explain_link(device));
	passed(STEP_MANAGER, "it has LID %u, and gave us LID %u", attr->sm_lid, attr->lid);
	if (status.stage == IPOIB_NO_PARTITION)
		return failed(STEP_PARTITION, device->ops->explain_link(device));
	passed(STEP_PARTITION, "P_Key %#06x, %s member", status.pkey,
	       status.pkey & IB_PKEY_FULL ? "full" : "limited");
	if (status.stage != IPOIB_UP)
		return failed(STEP_GROUP, device->ops->explain_link(device));
	passed(STEP_GROUP, "MTU %u, Q_Key %#x", device->mtu, status.group.qkey);
	return 0;
}

static int reach_server(const char *location)
{
	struct ipv4_path path;
	struct url url;
	ipv4_t server;
	int rc = url_parse(location, &url);

	if (!rc)
		rc = dns_resolve(url.host, &server, deadline_in_ms(SERVER_WAIT_MS));
	if (!rc)
		rc = ipv4_find_path(server, &path);
	if (!rc)
		rc = ipv4_reach(server, deadline_in_ms(SERVER_WAIT_MS));
	if (rc)
		return failed(STEP_ROUTE, rc);
	passed(STEP_ROUTE, "%s answers ARP%s", ipv4_text(path.next_hop).text,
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
		return failed(STEP_BOOT_SERVER, rc);

	char *shown = url_without_password(url);

	passed(STEP_BOOT_SERVER, "it has %s", shown ? shown : "the file");
	mem_free(shown);
	return failure ? failed(STEP_BOOT, error_restore(failure)) : 0;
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
	int rc = walk_link(device);

	if (rc)
		return rc;
	if (failure && step == STEP_DHCP)
		rc = error_restore(failure);
	else if (!failure && !device->ipv4.address)
		rc = dhcp_run(device, deadline_in_ms(DHCP_WAIT_MS));
	if (!rc)
		rc = boot_file_url(device, &url);
	if (rc)
		return failed(STEP_DHCP, rc);
	if (device->dhcp && device->dhcp->bound)
		passed(STEP_DHCP, "%s, from %s", ipv4_text(device->ipv4.address).text,
		       ipv4_text(device->dhcp->server).text);
	else
		passed(STEP_DHCP, "not used: the address is %s",
		       ipv4_text(device->ipv4.address).text);
	rc = walk_server(url, failure, step);
	mem_free(url);
	return rc;
}

void diagnose_failed_boot(struct netdev *device, const struct error *failure, enum boot_step step)
{
	struct ipoib_status status;

	/* The walk may stop earlier than the boot did, if things have changed since. */
	if (step > STEP_DHCP)
		console_printf("%s\n", failure->text);
	walk(device, failure, step);
	ipoib_status(device, &status);
	if (status.stage > IPOIB_NO_CABLE || device->port == 1)
		print_dnsmasq_lines(device);
}

int diagnose(struct netdev *device)
{
	deadline_t link_deadline = deadline_in_ms(LINK_WAIT_MS);
	bool any_good = false;

	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (!device && pci->dev.failure.rc)
			failed(STEP_CARD, error_restore(&pci->dev.failure));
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
		return error_set(-ENODEV, "No InfiniBand card that ibboot can drive is running.");
	return any_good ? 0 : error_set(-ENETDOWN, "No port is ready to boot.");
}
