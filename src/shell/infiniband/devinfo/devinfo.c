/* What a card and its ports can do, under the names that Linux's `ibv_devinfo -v` uses. */
#include <ipxe/infiniband.h>
#include "../../shell.h"

#define VALUE_COLUMN 28
#define CARD 2 /* how far a line is indented */
#define PORT 4

static void PRINTF_LIKE(3, 4) print(int indent, const char *name, const char *pattern, ...)
{
	char value[SCREEN_COLUMNS - VALUE_COLUMN];
	va_list arguments;

	va_start(arguments, pattern);
	vformat(value, sizeof(value), pattern, arguments);
	va_end(arguments);
	console_printf("%*s%s:%*s%s\n", indent, "", name,
		       VALUE_COLUMN - indent - (int)strlen(name) - 1, "", value);
}

static void print_guid(const char *name, uint64_t guid)
{
	print(CARD, name, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48), (uint16_t)(guid >> 32),
	      (uint16_t)(guid >> 16), (uint16_t)guid);
}

static void print_limits(const struct ib_device *card, const struct ib_device_attr *attr)
{
	print_guid("sys_image_guid", attr->sys_image_guid);
	print(CARD, "vendor_id", "0x%04x", attr->vendor_id);
	print(CARD, "vendor_part_id", "%u", attr->vendor_part_id);
	print(CARD, "hw_ver", "0x%X", attr->hw_ver);
	print(CARD, "max_mr_size", "0x%llx", (unsigned long long)attr->max_mr_size);
	print(CARD, "page_size_cap", "0x%llx", (unsigned long long)attr->page_size_cap);
	print(CARD, "max_qp", "%u", attr->max_qp);
	print(CARD, "max_qp_wr", "%u", attr->max_qp_wr);
	print(CARD, "max_sge", "%u", attr->max_sge);
	print(CARD, "max_cq", "%u", attr->max_cq);
	print(CARD, "max_cqe", "%u", attr->max_cqe);
	print(CARD, "max_mr", "%u", attr->max_mr);
	print(CARD, "max_pd", "%u", attr->max_pd);
	print(CARD, "max_qp_rd_atom", "%u", attr->max_qp_rd_atom);
	print(CARD, "max_qp_init_rd_atom", "%u", attr->max_qp_init_rd_atom);
	print(CARD, "atomic_cap", "%s", attr->has_atomics ? "ATOMIC_HCA (1)" : "ATOMIC_NONE (0)");
	print(CARD, "max_mcast_grp", "%u", attr->max_mcast_grp);
	print(CARD, "max_mcast_qp_attach", "%u", attr->max_mcast_qp_attach);
	print(CARD, "max_srq", "%u", attr->max_srq);
	print(CARD, "max_srq_wr", "%u", attr->max_srq_wr);
	print(CARD, "max_pkeys", "%u", card->limits.pkeys);
	print(CARD, "local_ca_ack_delay", "%u", card->limits.ack_delay);
}

static void print_mtu(const char *name, uint8_t mtu)
{
	print(PORT, name, "%u (%u)", ib_mtu_bytes(mtu), mtu);
}

static void print_port(const struct ib_port *port, const struct ib_device_attr *card)
{
	static const uint8_t lanes_of_code[16] = { 0, 1, 2, 4, 8, 15 };
	const struct ib_port_attr *attr = &port->attr;

	print(CARD, "port", "%u", port->number);
	if (port->unusable) {
		console_printf("%*sThe port %s.\n", PORT, "", port->unusable);
		return;
	}
	print(PORT, "state", "%s (%u)", ib_state_name(attr), attr->state);
	print(PORT, "phys_state", "%s (%u)", ib_physical_state_name(attr), attr->physical_state);
	print_mtu("max_mtu", attr->max_mtu);
	print_mtu("active_mtu", attr->active_mtu);
	print(PORT, "sm_lid", "%u", attr->sm_lid);
	print(PORT, "port_lid", "%u", attr->lid);
	print(PORT, "port_lmc", "0x%02x", attr->lmc);
	if (card->max_msg_sz)
		print(PORT, "max_msg_sz", "0x%x", card->max_msg_sz);
	print(PORT, "port_cap_flags", "0x%08x", attr->capabilities);
	print(PORT, "max_vl_num", "%u (%u)", lanes_of_code[attr->max_vls & 0xf], attr->max_vls);
	print(PORT, "bad_pkey_cntr", "0x%x", attr->bad_pkeys);
	print(PORT, "qkey_viol_cntr", "0x%x", attr->bad_qkeys);
	print(PORT, "sm_sl", "%u", attr->sm_sl);
	print(PORT, "pkey_tbl_len", "%u", port->device->limits.pkeys);
	print(PORT, "gid_tbl_len", "%u", attr->gids);
	print(PORT, "subnet_timeout", "%u", attr->subnet_timeout);
	print(PORT, "init_type_reply", "%u", attr->init_type_reply);
	if (attr->state > IB_PORT_DOWN)
		print(PORT, "rate", "%s", ib_rate_text(attr).text);
	print(PORT, "GID[  0]", "%s", ib_gid_text(&attr->gid).text);
}

static int print_card(struct ib_device *card)
{
	struct ib_device_attr attr = { 0 };
	int rc = 0;

	print(0, "hca_id", "%s (%s)", card->parent ? card->parent->name : "", card->model);
	print(CARD, "fw_ver", "%s", card->firmware_version);
	print_guid("node_guid", card->node_guid);
	if (*card->board_id)
		print(CARD, "board_id", "%s", card->board_id);
	print(CARD, "phys_port_cnt", "%u", card->limits.ports);
	if (card->failure)
		return error_set(-EIO, "the card %s.", card->failure);
	if (card->ops->query_device) {
		rc = card->ops->query_device(card, &attr);
		if (!rc)
			print_limits(card, &attr);
	}
	for (unsigned int i = 0; i < card->limits.ports; i++)
		print_port(&card->ports[i], &attr);
	return rc;
}

static int devinfo(const struct call *call)
{
	int rc = 0;

	(void)call;
	cards_resume();
	if (list_is_empty(&ib_devices))
		return error_set(-ENODEV, "no InfiniBand card is running.");
	list_for_each(struct ib_device, card, &ib_devices, link)
		rc = print_card(card) ?: rc;
	return rc;
}
COMMAND(devinfo, "devinfo", "", "", 0, 0, "Show what each card and port can do.");
