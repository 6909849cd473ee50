/*
 * The UNDI calls (PXE 2.1, 3.4), over the Ethernet face. There is no interrupt: callers poll with
 * UNDI_ISR. Programs disagree about the order of the calls, so each starts what it needs.
 */
#include <ipxe/ethface.h>
#include <ipxe/pci.h>
#include <ipxe/string.h>

#include "pxe.h"

#define PCI_SUBSYSTEM_IDS 0x2c
#define MAX_DATA_BLOCKS 8
#define TRANSMIT_PATIENCE_MS 1000
#define BLOCK_ADDRESS_IS_PHYSICAL 0

enum protocol {
	PROTOCOL_UNKNOWN, /* in a transmission: the frame has its header */
	PROTOCOL_IP,
	PROTOCOL_ARP,
};

enum {
	ISR_START = 1,
	ISR_PROCESS = 2,
	ISR_GET_NEXT = 3,
};

enum {
	ISR_OURS = 0,
	ISR_NOT_OURS = 1,
	ISR_DONE = 0,
	ISR_TRANSMITTED = 2,
	ISR_RECEIVED = 3,
};

#define SERVICE_BROADCAST 0x0001
#define SERVICE_MULTICAST 0x0002
#define SERVICE_RESET 0x0400
#define SERVICE_OPEN_CLOSE 0x0800

struct transmit_blocks {
	uint16_t first_len;
	struct far_pointer first;
	uint16_t count;
	struct {
		uint8_t address_kind, reserved;
		uint16_t len;
		union {
			struct far_pointer far;
			uint32_t address;
		};
	} PACKED more[MAX_DATA_BLOCKS];
} PACKED;

struct frame {
	uint8_t bytes[ETHERNET_FRAME_MAX];
	size_t len;
};

static struct {
	uint32_t sent, received, bad_checksums, overruns;
} statistics;
static unsigned int unreported_transmissions;

static enum pxe_status nothing_to_do(void *parameters __attribute__((unused)))
{
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_STARTUP, nothing_to_do);
PXE_CALL(PXE_UNDI_CLEANUP, nothing_to_do);
/* The face passes on all that the port receives, and multicast comes by the broadcast group. */
PXE_CALL(PXE_UNDI_SET_MCAST_ADDRESS, nothing_to_do);
PXE_CALL(PXE_UNDI_SET_PACKET_FILTER, nothing_to_do);

static enum pxe_status serve_initialize(void *parameters __attribute__((unused)))
{
	return pxe_use_own_stack() ? PXE_SUCCESS : PXE_UNDI_CANNOT_INITIALIZE;
}
PXE_CALL(PXE_UNDI_INITIALIZE, serve_initialize);

static enum pxe_status serve_open(void *parameters __attribute__((unused)))
{
	return pxe_use_ethernet_face() ? PXE_SUCCESS : PXE_UNDI_CANNOT_INITIALIZE;
}
PXE_CALL(PXE_UNDI_OPEN, serve_open);
PXE_CALL(PXE_UNDI_RESET_ADAPTER, serve_open);

/* The port stays in its partition and group, since programs close and open again freely. */
static enum pxe_status serve_close(void *parameters __attribute__((unused)))
{
	pxe_port_close();
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_CLOSE, serve_close);

static enum pxe_status serve_shutdown(void *parameters __attribute__((unused)))
{
	pxe_port_stop();
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_SHUTDOWN, serve_shutdown);

static enum pxe_status serve_set_station_address(void *parameters)
{
	return memcmp(parameters, pxe_port.mac, sizeof(pxe_port.mac)) ? PXE_UNSUPPORTED
								      : PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_SET_STATION_ADDRESS, serve_set_station_address);

static bool append(struct frame *frame, const void *bytes, size_t len)
{
	if (len > sizeof(frame->bytes) - frame->len)
		return false;
	memcpy(frame->bytes + frame->len, bytes, len);
	frame->len += len;
	return true;
}

static bool gather(struct frame *frame, const struct transmit_blocks *blocks)
{
	bool fits = blocks->count <= MAX_DATA_BLOCKS &&
		    append(frame, far_to_pointer(blocks->first), blocks->first_len);

	for (size_t i = 0; fits && i < blocks->count; i++)
		fits = append(frame,
			      blocks->more[i].address_kind == BLOCK_ADDRESS_IS_PHYSICAL
				      ? physical(blocks->more[i].address)
				      : far_to_pointer(blocks->more[i].far),
			      blocks->more[i].len);
	return fits;
}

/* `to` is NULL for a broadcast. */
static void write_header(struct frame *frame, const uint8_t *to, enum protocol protocol)
{
	memset(frame->bytes, 0xff, ETHERNET_ADDRESS_BYTES);
	if (to)
		memcpy(frame->bytes, to, ETHERNET_ADDRESS_BYTES);
	memcpy(frame->bytes + ETHERNET_ADDRESS_BYTES, pxe_port.mac, ETHERNET_ADDRESS_BYTES);
	store_be16(frame->bytes + 2 * ETHERNET_ADDRESS_BYTES,
		   protocol == PROTOCOL_IP ? ETHERTYPE_IPV4 : ETHERTYPE_ARP);
	frame->len = ETHERNET_HEADER_BYTES;
}

static enum pxe_status serve_transmit(void *parameters)
{
	const struct {
		uint8_t protocol, is_broadcast;
		struct far_pointer to, blocks;
	} PACKED *call = parameters;
	struct ethface *face = pxe_use_ethernet_face();
	deadline_t deadline = deadline_in_ms(TRANSMIT_PATIENCE_MS);
	struct frame frame;
	int rc;

	if (!face)
		return PXE_UNDI_TRANSMIT_ERROR;
	frame.len = 0;
	if (call->protocol != PROTOCOL_UNKNOWN)
		write_header(&frame, call->is_broadcast ? NULL : far_to_pointer(call->to),
			     call->protocol);
	if (call->protocol > PROTOCOL_ARP || !gather(&frame, far_to_pointer(call->blocks)))
		return PXE_UNDI_INVALID_PARAMETER;
	while ((rc = ethface_transmit(face, span_of(frame.bytes, frame.len))) == -ENOBUFS &&
	       !deadline_passed(deadline))
		pollers_run();
	if (rc)
		return PXE_UNDI_TRANSMIT_ERROR;
	statistics.sent++;
	unreported_transmissions++;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_TRANSMIT, serve_transmit);

struct isr_call {
	uint16_t function, buffer_len, frame_len, header_len;
	struct far_pointer frame;
	uint8_t protocol, audience;
} PACKED;

enum {
	TO_US,
	TO_ALL,
	TO_A_GROUP,
};

static void deliver(struct isr_call *call, struct span frame)
{
	uint16_t ethertype = load_be16(frame.data + 2 * ETHERNET_ADDRESS_BYTES);

	memcpy(resident->frame, frame.data, frame.len);
	*call = (struct isr_call){
		.function = ISR_RECEIVED,
		.buffer_len = frame.len,
		.frame_len = frame.len,
		.header_len = ETHERNET_HEADER_BYTES,
		.frame = resident_pointer(resident->frame),
		.protocol = ethertype == ETHERTYPE_IPV4	 ? PROTOCOL_IP
			    : ethertype == ETHERTYPE_ARP ? PROTOCOL_ARP
							 : PROTOCOL_UNKNOWN,
		.audience = frame.data[0] == 0xff ? TO_ALL
			    : frame.data[0] & 1	  ? TO_A_GROUP
						  : TO_US,
	};
	statistics.received++;
}

static enum pxe_status serve_isr(void *parameters)
{
	struct isr_call *call = parameters;
	/* A poll that comes late must not start a card that was stopped for a kernel. */
	struct ethface *face = pxe_port.device ? pxe_use_ethernet_face() : NULL;
	struct span frame;
	bool has_frame = face && ethface_peek(face, &frame);

	if (call->function == ISR_START) {
		call->function = has_frame || unreported_transmissions ? ISR_OURS : ISR_NOT_OURS;
	} else if (call->function != ISR_PROCESS && call->function != ISR_GET_NEXT) {
		return PXE_UNDI_INVALID_PARAMETER;
	} else if (has_frame) {
		deliver(call, frame);
		ethface_pop(face);
	} else if (unreported_transmissions) {
		unreported_transmissions--;
		call->function = ISR_TRANSMITTED;
	} else {
		call->function = ISR_DONE;
	}
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_ISR, serve_isr);

static enum pxe_status serve_get_information(void *parameters)
{
	struct information {
		uint16_t io_port, irq, mtu, hardware_type, address_len;
		uint8_t address[PXE_MAC_BYTES], permanent_address[PXE_MAC_BYTES];
		uint16_t rom_segment, receive_buffers, transmit_buffers;
	} PACKED *call = parameters;

	*call = (struct information){ .mtu = ETHERNET_MTU,
				      .hardware_type = 1,
				      .address_len = ETHERNET_ADDRESS_BYTES,
				      .receive_buffers = 1,
				      .transmit_buffers = 1 };
	memcpy(call->address, pxe_port.mac, ETHERNET_ADDRESS_BYTES);
	memcpy(call->permanent_address, pxe_port.mac, ETHERNET_ADDRESS_BYTES);
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_GET_INFORMATION, serve_get_information);

static enum pxe_status serve_get_statistics(void *parameters)
{
	memcpy(parameters, &statistics, sizeof(statistics));
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_GET_STATISTICS, serve_get_statistics);

static enum pxe_status serve_clear_statistics(void *parameters __attribute__((unused)))
{
	memset(&statistics, 0, sizeof(statistics));
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_CLEAR_STATISTICS, serve_clear_statistics);

/* RFC 1112, 6.4. */
static enum pxe_status serve_get_multicast_address(void *parameters)
{
	struct {
		be32 group;
		uint8_t address[PXE_MAC_BYTES];
	} PACKED *call = parameters;

	memset(call->address, 0, sizeof(call->address));
	store_be16(call->address, 0x0100);
	store_be32(call->address + 2, 0x5e000000 | (be32_to_cpu(call->group) & 0x7fffff));
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_GET_MCAST_ADDRESS, serve_get_multicast_address);

static enum pxe_status serve_get_nic_type(void *parameters)
{
	struct nic_type {
		uint8_t bus_type;
		uint16_t vendor, device;
		uint8_t base_class, subclass, interface, revision;
		uint16_t location;
		uint32_t subsystem_ids;
	} PACKED *call = parameters;
	struct pci_device *pci = pxe_port.pci;

	*call = (struct nic_type){ .bus_type = 2, /* PCI */
				   .vendor = pci->vendor,
				   .device = pci->device,
				   .base_class = pci->class_code >> 16,
				   .subclass = pci->class_code >> 8,
				   .interface = pci->class_code,
				   .revision = pci->revision,
				   .location = pci->location,
				   .subsystem_ids = pci_config_read(pci, PCI_SUBSYSTEM_IDS, 4) };
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_GET_NIC_TYPE, serve_get_nic_type);

static enum pxe_status serve_get_interface_info(void *parameters)
{
	static const struct {
		char type[16];
		uint32_t bits_per_second, services, reserved[4];
	} info = { "DIX+802.3",
		   1000000000, /* the field cannot hold any InfiniBand rate */
		   SERVICE_BROADCAST | SERVICE_MULTICAST | SERVICE_RESET | SERVICE_OPEN_CLOSE,
		   { 0 } };

	memcpy(parameters, &info, sizeof(info));
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UNDI_GET_IFACE_INFO, serve_get_interface_info);
