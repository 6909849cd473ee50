/* The iSCSI Boot Firmware Table, version 1.03, from which an operating system logs in again. */
#include <ipxe/console.h>
#include <ipxe/dns.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/netdev.h>
#include <ipxe/pci.h>
#include <ipxe/string.h>
#include "iscsi.h"

#define MOST_TARGETS 16
#define MOST_BYTES (KIB + MOST_TARGETS * 2 * KIB) /* no text has much over 255 bytes */
#define LOOKUP_MS 3000

#define VALID_AND_SELECTED 3
#define ORIGIN_MANUAL 1
#define ORIGIN_DHCP 3
#define NO_PCI_DEVICE 0xffff

enum {
	CONTROL_AT = 48,
	CONTROL_ID = 1,
	CONTROL_INITIATOR = 8,
	CONTROL_PAIRS = 10, /* the offsets of a NIC and of a target; there are two pairs at least */

	INITIATOR_ID = 2,
	INITIATOR_NAME = 70,
	INITIATOR_BYTES = 74,

	NIC_ID = 3,
	NIC_ADDRESS = 6,
	NIC_PREFIX = 22,
	NIC_ORIGIN = 23,
	NIC_GATEWAY = 24,
	NIC_DNS = 40,
	NIC_DHCP = 72,
	NIC_VLAN = 88,
	NIC_MAC = 90,
	NIC_PCI = 96,
	NIC_HOST_NAME = 98,
	NIC_BYTES = 102,

	TARGET_ID = 4,
	TARGET_ADDRESS = 6,
	TARGET_PORT = 22,
	TARGET_LUN = 24,
	TARGET_CHAP_TYPE = 32,
	TARGET_NIC = 33,
	TARGET_NAMES = 34,
	TARGET_BYTES = 54,
};

struct ibft {
	unsigned int count;
	struct {
		const struct iscsi_session *session;
		struct netdev *device;
	} targets[MOST_TARGETS];
	const struct netdev *nics[MOST_TARGETS];
	size_t len;
	uint8_t bytes[MOST_BYTES];
};

/* `slot` is where the control structure keeps its offset, or 0 for that structure itself. */
static uint8_t *add_structure(struct ibft *ibft, uint8_t id, size_t len, uint8_t index, size_t slot)
{
	size_t at = align_up(ibft->len, 8);
	uint8_t *structure = ibft->bytes + at;

	structure[0] = id;
	structure[1] = 1;
	store_le16(structure + 2, len);
	structure[4] = index;
	if (slot) {
		structure[5] = VALID_AND_SELECTED;
		store_le16(ibft->bytes + CONTROL_AT + slot, at);
	}
	ibft->len = at + len;
	return structure;
}

static void put_text(struct ibft *ibft, uint8_t *field, const char *text)
{
	if (!text)
		return;

	size_t len = strlen(text);

	store_le16(field, len);
	store_le16(field + 2, ibft->len);
	memcpy(ibft->bytes + ibft->len, text, len + 1);
	ibft->len += len + 1;
}

/* In IPv6's form for it. */
static void put_address(uint8_t *field, ipv4_t address)
{
	if (address)
		store_be64(field + 8, UINT64_C(0xffff) << 32 | address);
}

static void add_nic(struct ibft *ibft, struct netdev *device, unsigned int index)
{
	uint8_t *nic = add_structure(ibft, NIC_ID, NIC_BYTES, index, CONTROL_PAIRS + 4UL * index);
	const struct pci_device *pci = pci_of(device->parent);
	struct setting_value value;
	char host_name[256];
	ipv4_t server;

	ibft->nics[index] = device;
	put_address(nic + NIC_ADDRESS, device->ipv4.address);
	for (ipv4_t mask = device->ipv4.netmask; mask; mask <<= 1)
		nic[NIC_PREFIX]++;
	nic[NIC_ORIGIN] = ORIGIN_MANUAL;
	if (setting_fetch(&device->scope, &ip_setting, &value) && value.origin != &device->scope) {
		nic[NIC_ORIGIN] = ORIGIN_DHCP;
		put_address(nic + NIC_DHCP, setting_ipv4(&device->scope, &dhcp_server_setting));
	}
	put_address(nic + NIC_GATEWAY, device->ipv4.gateway);
	if (setting_fetch(NULL, &dns_setting, &value))
		for (size_t at = NIC_DNS; at < NIC_DHCP && span_take_be32(&value.bytes, &server);
		     at += 16)
			put_address(nic + at, server);
	store_le16(nic + NIC_VLAN, device->vlan);
	memcpy(nic + NIC_MAC, device->mac, MAC_BYTES);
	store_le16(nic + NIC_PCI, pci ? pci->location : NO_PCI_DEVICE);
	put_text(ibft, nic + NIC_HOST_NAME,
		 setting_text(NULL, &hostname_setting, host_name, sizeof(host_name), NULL));
}

static void add_target(struct ibft *ibft, unsigned int index)
{
	const struct iscsi_session *session = ibft->targets[index].session;
	struct netdev *device = ibft->targets[index].device;
	size_t names = session->skipped_chap ? ISCSI_USER : ISCSI_NAMES;
	unsigned int nic = 0;

	while (ibft->nics[nic] && ibft->nics[nic] != device)
		nic++;
	if (!ibft->nics[nic])
		add_nic(ibft, device, nic);

	uint8_t *target = add_structure(ibft, TARGET_ID, TARGET_BYTES, index,
					CONTROL_PAIRS + 4UL * index + 2);

	put_address(target + TARGET_ADDRESS, session->address);
	store_le16(target + TARGET_PORT, session->portal.port);
	memcpy(target + TARGET_LUN, session->scsi.lun, SCSI_LUN_BYTES);
	if (!session->skipped_chap)
		target[TARGET_CHAP_TYPE] =
			!!session->names[ISCSI_USER] + !!session->names[ISCSI_REVERSE_USER];
	target[TARGET_NIC] = nic;
	for (size_t i = ISCSI_TARGET; i < names; i++)
		put_text(ibft, target + TARGET_NAMES + 4 * (i - ISCSI_TARGET), session->names[i]);
}

static int enter_path(struct ibft *ibft, struct iscsi_session *session)
{
	struct ipv4_path route;
	int rc = 0;

	if (ibft->count == MOST_TARGETS)
		return error_set(-E2BIG, "It holds %u paths at most.", MOST_TARGETS);
	if (!session->address)
		rc = dns_resolve(session->portal.host, &session->address,
				 deadline_in_ms(LOOKUP_MS));
	if (!rc)
		rc = ipv4_find_path(session->address, &route);
	if (rc)
		return rc;
	ibft->targets[ibft->count].session = session;
	ibft->targets[ibft->count++].device = route.device;
	return 0;
}

static void enter_disk(struct ibft *ibft, struct san_disk *disk)
{
	list_for_each(struct san_path, path, &disk->paths, link) {
		int rc = 0;

		if (path->transport == &iscsi_transport)
			rc = enter_path(ibft, container_of(path, struct iscsi_session, scsi.san));
		if (rc)
			console_printf("The iBFT leaves out %s. %s\n", path->name, error_text(rc));
	}
}

static int install(struct ibft *ibft)
{
	memcpy(ibft->bytes, "iBFT\0\0\0\0\1", 9); /* revision 1 */
	ibft->len = CONTROL_AT;
	add_structure(ibft, CONTROL_ID, CONTROL_PAIRS + 4 * MAX(ibft->count, 2), 0, 0);

	uint8_t *initiator =
		add_structure(ibft, INITIATOR_ID, INITIATOR_BYTES, 0, CONTROL_INITIATOR);

	put_text(ibft, initiator + INITIATOR_NAME,
		 ibft->targets[0].session->names[ISCSI_INITIATOR]);
	for (unsigned int i = 0; i < ibft->count; i++)
		add_target(ibft, i);
	return san_install_table(ibft->bytes, ibft->len);
}

static int describe(void)
{
	struct ibft *ibft = mem_alloc(sizeof(*ibft));

	if (!ibft)
		return -ENOMEM;
	list_for_each(struct san_disk, disk, &san_disks, link)
		if (disk->is_described)
			enter_disk(ibft, disk);

	int rc = ibft->count ? install(ibft) : 0;

	mem_free(ibft);
	return rc;
}

static const struct san_describer ibft_describer = { describe };
TABLE_ENTRY(san_describers, ibft_describer);
