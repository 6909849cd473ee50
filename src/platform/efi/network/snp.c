/* The Simple Network Protocol, over a port's Ethernet face. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "../environment.h"
#include "port.h"

/* From the opening of a port: a link trains, and a subnet manager sweeps, within this time. */
#define LINK_WAIT_MS 20000
#define ETHERNET_SOURCE ETHERNET_ADDRESS_BYTES
#define ETHERNET_TYPE (2 * ETHERNET_ADDRESS_BYTES)

static struct efi_port *port_of(struct efi_snp *snp)
{
	return container_of(snp, struct efi_port, snp);
}

/* What a call that needs an initialized interface returns if it is not. */
static efi_status_t check_initialized(const struct efi_port *port)
{
	if (port->mode.state == EFI_SNP_STOPPED)
		return EFI_NOT_STARTED;
	return port->face && efi_may_serve() ? EFI_SUCCESS : EFI_DEVICE_ERROR;
}

static void set_mac(struct efi_mac *mac, const uint8_t *bytes)
{
	if (mac) {
		*mac = (struct efi_mac){ 0 };
		memcpy(mac->bytes, bytes, ETHERNET_ADDRESS_BYTES);
	}
}

void efi_snp_close_face(struct efi_port *port)
{
	ethface_close(port->face);
	port->face = NULL;
}

static EFIAPI efi_status_t start(struct efi_snp *snp)
{
	if (snp->mode->state != EFI_SNP_STOPPED)
		return EFI_ALREADY_STARTED;
	snp->mode->state = EFI_SNP_STARTED;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t stop(struct efi_snp *snp)
{
	if (snp->mode->state != EFI_SNP_STARTED)
		return snp->mode->state == EFI_SNP_STOPPED ? EFI_NOT_STARTED : EFI_DEVICE_ERROR;
	snp->mode->state = EFI_SNP_STOPPED;
	return EFI_SUCCESS;
}

/*
 * The firmware initializes every interface at each power-on, so the first time must not wait. Its
 * PXE code initializes one again when it finds no link, and gives up if there is still none.
 */
static int open_port(struct efi_port *port)
{
	struct netdev *device = port->device;

	if (!device->is_open) {
		int rc = netdev_open(device);
		if (rc)
			return rc;
		port->opened_for_client = true;
		port->link_deadline = deadline_in_ms(LINK_WAIT_MS);
	} else if (!device->link_up) {
		netdev_wait_link(device, port->link_deadline);
	}
	port->mode.media_present = device->link_up;
	return port->face ? 0 : ethface_open(device, &port->face);
}

static EFIAPI efi_status_t initialize(struct efi_snp *snp, size_t extra_rx, size_t extra_tx)
{
	struct efi_port *port = port_of(snp);

	if (port->mode.state == EFI_SNP_STOPPED)
		return EFI_NOT_STARTED;
	if (!port->device || !efi_may_serve())
		return EFI_DEVICE_ERROR;

	efi_tpl_t previous = efi_lock();
	int rc = open_port(port);
	if (!rc)
		port->mode.state = EFI_SNP_INITIALIZED;
	efi_unlock(previous);
	return rc ? EFI_DEVICE_ERROR : EFI_SUCCESS;
}

static EFIAPI efi_status_t reset(struct efi_snp *snp, efi_bool_t thorough)
{
	struct efi_port *port = port_of(snp);
	efi_status_t status = check_initialized(port);

	if (!efi_failed(status))
		port->returned_count = port->sent_count;
	return status;
}

/* The device stays open: closing it would cost the next client a new link and a new sweep. */
static EFIAPI efi_status_t shutdown(struct efi_snp *snp)
{
	struct efi_port *port = port_of(snp);

	if (port->mode.state != EFI_SNP_INITIALIZED)
		return check_initialized(port);

	efi_tpl_t previous = efi_lock();
	efi_snp_close_face(port);
	port->returned_count = port->sent_count;
	port->mode.filters = port->mode.group_count = 0;
	port->mode.state = EFI_SNP_STARTED;
	efi_unlock(previous);
	return EFI_SUCCESS;
}

/* Only recorded. The face gets our own packets and broadcasts, and a filter may let more pass. */
static EFIAPI efi_status_t receive_filters(struct efi_snp *snp, uint32_t enable, uint32_t disable,
					   efi_bool_t reset_groups, size_t group_count,
					   const struct efi_mac *groups)
{
	struct efi_snp_mode *mode = snp->mode;
	efi_status_t status = check_initialized(port_of(snp));

	if (efi_failed(status))
		return status;
	if ((enable | disable) & ~mode->filters_possible)
		return EFI_INVALID_PARAMETER;
	if (reset_groups) {
		mode->group_count = 0;
	} else if (group_count) {
		if (group_count > EFI_SNP_GROUPS_MAX || !groups)
			return EFI_INVALID_PARAMETER;
		memmove(mode->groups, groups, group_count * sizeof(*groups));
		mode->group_count = group_count;
	}
	mode->filters = (mode->filters | enable) & ~disable;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t station_address(struct efi_snp *snp, efi_bool_t restore,
					   const struct efi_mac *address)
{
	efi_status_t status = check_initialized(port_of(snp));

	if (efi_failed(status) || restore)
		return status;
	if (!address)
		return EFI_INVALID_PARAMETER;
	if (memcmp(address, &snp->mode->address, ETHERNET_ADDRESS_BYTES) != 0)
		return EFI_UNSUPPORTED;
	return EFI_SUCCESS;
}

/* RFC 1112 section 6.4, and RFC 2464 section 7. */
static EFIAPI efi_status_t group_address(struct efi_snp *snp, efi_bool_t ipv6,
					 const struct efi_ip *ip, struct efi_mac *mac)
{
	efi_status_t status = check_initialized(port_of(snp));

	if (efi_failed(status))
		return status;
	if (!ip || !mac || (ipv6 ? ip->bytes[0] != 0xff : ip->bytes[0] >> 4 != 0xe))
		return EFI_INVALID_PARAMETER;

	const uint8_t *a = ip->bytes;
	if (ipv6)
		*mac = (struct efi_mac){ { 0x33, 0x33, a[12], a[13], a[14], a[15] } };
	else
		*mac = (struct efi_mac){ { 0x01, 0x00, 0x5e, a[1] & 0x7f, a[2], a[3] } };
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t get_status(struct efi_snp *snp, uint32_t *interrupts, void **sent)
{
	struct efi_port *port = port_of(snp);
	efi_status_t status = check_initialized(port);
	struct span frame;

	if (efi_failed(status))
		return status;

	efi_tpl_t previous = efi_lock();
	bool received = ethface_peek(port->face, &frame);
	port->mode.media_present = port->device && port->device->link_up;
	if (interrupts) {
		*interrupts = (received ? EFI_SNP_RECEIVE_INTERRUPT : 0) |
			      (port->transmit_interrupt ? EFI_SNP_TRANSMIT_INTERRUPT : 0);
		port->transmit_interrupt = false;
	}
	if (sent)
		*sent = port->returned_count == port->sent_count
				? NULL
				: port->sent[port->returned_count++ % EFI_SENT_FRAMES_MAX];
	efi_unlock(previous);
	return EFI_SUCCESS;
}

static efi_status_t send_frame(struct efi_port *port, void *frame, size_t size)
{
	if (port->sent_count - port->returned_count == EFI_SENT_FRAMES_MAX)
		return EFI_NOT_READY;

	/* Without a link the frame is lost, as on Ethernet, and the client's own retries go on. */
	int rc = ethface_transmit(port->face, span_of(frame, size));
	if (rc && rc != -ENETDOWN)
		return rc == -ENOBUFS ? EFI_NOT_READY : EFI_INVALID_PARAMETER;
	port->sent[port->sent_count++ % EFI_SENT_FRAMES_MAX] = frame;
	port->transmit_interrupt = true;
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t transmit(struct efi_snp *snp, size_t header_size, size_t size,
				    void *frame, const struct efi_mac *from,
				    const struct efi_mac *to, const uint16_t *ethertype)
{
	struct efi_port *port = port_of(snp);
	efi_status_t status = check_initialized(port);
	uint8_t *header = frame;

	if (efi_failed(status))
		return status;
	if (!frame || (header_size && (header_size != ETHERNET_HEADER_BYTES || !to || !ethertype)))
		return EFI_INVALID_PARAMETER;
	if (size < ETHERNET_HEADER_BYTES)
		return EFI_BUFFER_TOO_SMALL;
	if (header_size) {
		memcpy(header, to, ETHERNET_ADDRESS_BYTES);
		memcpy(header + ETHERNET_SOURCE, from ? from : &port->mode.address,
		       ETHERNET_ADDRESS_BYTES);
		store_be16(header + ETHERNET_TYPE, *ethertype);
	}

	efi_tpl_t previous = efi_lock();
	status = send_frame(port, frame, size);
	efi_unlock(previous);
	return status;
}

/* A frame that does not fit stays, for a second call with the size that this one gives. */
static efi_status_t take_frame(struct efi_port *port, void *buffer, size_t *size)
{
	size_t room = *size;
	struct span frame;

	if (!ethface_peek(port->face, &frame))
		return EFI_NOT_READY;
	*size = frame.len;
	if (frame.len > room)
		return EFI_BUFFER_TOO_SMALL;
	memcpy(buffer, frame.data, frame.len);
	ethface_pop(port->face);
	return EFI_SUCCESS;
}

static EFIAPI efi_status_t receive(struct efi_snp *snp, size_t *header_size, size_t *size,
				   void *frame, struct efi_mac *from, struct efi_mac *to,
				   uint16_t *ethertype)
{
	struct efi_port *port = port_of(snp);
	efi_status_t status = check_initialized(port);
	const uint8_t *header = frame;

	if (efi_failed(status))
		return status;
	if (!size || !frame)
		return EFI_INVALID_PARAMETER;

	efi_tpl_t previous = efi_lock();
	status = take_frame(port, frame, size);
	efi_unlock(previous);
	if (efi_failed(status))
		return status;

	if (header_size)
		*header_size = ETHERNET_HEADER_BYTES;
	set_mac(to, header);
	set_mac(from, header + ETHERNET_SOURCE);
	if (ethertype)
		*ethertype = load_be16(header + ETHERNET_TYPE);
	return EFI_SUCCESS;
}

static EFIAPI void check_for_packet(efi_event_t event, void *context)
{
	struct efi_port *port = context;
	struct span frame;

	if (!efi_failed(check_initialized(port)) && ethface_peek(port->face, &frame))
		efi.boot->signal_event(event);
}

efi_status_t efi_snp_init(struct efi_port *port)
{
	port->snp = (struct efi_snp){
		.revision = EFI_NETWORK_REVISION,
		.start = start,
		.stop = stop,
		.initialize = initialize,
		.reset = reset,
		.shutdown = shutdown,
		.receive_filters = receive_filters,
		.station_address = station_address,
		.statistics = efi_unsupported,
		.group_address = group_address,
		.nvram = efi_unsupported,
		.get_status = get_status,
		.transmit = transmit,
		.receive = receive,
		.mode = &port->mode,
	};
	port->mode = (struct efi_snp_mode){
		.address_size = ETHERNET_ADDRESS_BYTES,
		.header_size = ETHERNET_HEADER_BYTES,
		.mtu = ETHERNET_MTU,
		.filters_possible = EFI_SNP_UNICAST | EFI_SNP_MULTICAST | EFI_SNP_BROADCAST |
				    EFI_SNP_PROMISCUOUS | EFI_SNP_ALL_MULTICAST,
		.groups_max = EFI_SNP_GROUPS_MAX,
		.interface_type = EFI_INTERFACE_ETHERNET,
		.queues_transmits = true,
		.media_detectable = true,
		.media_present = port->device->link_up,
	};
	set_mac(&port->mode.address, port->device->mac);
	set_mac(&port->mode.permanent_address, port->device->mac);
	memset(port->mode.broadcast.bytes, 0xff, ETHERNET_ADDRESS_BYTES);
	return efi.boot->create_event(EFI_EVENT_NOTIFY_WAIT, EFI_TPL_CALLBACK, check_for_packet,
				      port, &port->snp.wait_for_packet);
}
