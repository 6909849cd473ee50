/* Frames and the carrier, through a Simple Network Protocol (UEFI 2.10, section 24.1). */
#include <ipxe/memory.h>

#include "nic.h"

#define SEND_SLOTS 32
/* The protocol does not tell how many frames a driver can hold. EDK2's for virtio holds 64. */
#define RECEIVE_SLOTS 32
#define JUMBO_MTU 9216
#define FRAME_OVERHEAD (ETHERNET_HEADER_BYTES + ETHERNET_TAG_BYTES)
/* Well above any frame: some drivers want room for the FCS, and keep a frame that does not fit. */
#define RECEIVE_BYTES (16 * KIB)
#define SEND_STUCK_MS 3000
#define CARRIER_DOUBT_MS 10000 /* longer than 10GBASE-T takes to train */

struct snp_link {
	struct efi_snp *snp;
	struct ethernet_port *port;
	struct efi_snp_mode found;
	bool was_running; /* iPXE's port may be, and shows it only once its protocol is started */

	/* Some drivers look at the cable only in Initialize. */
	bool reports_carrier, has_received;
	deadline_t second_look;

	/* A ring. The driver has the slots from `returned` to `posted`, and the rest wait for it.
	 */
	unsigned int returned, posted, filled;
	deadline_t stuck_at;
	uint16_t lengths[SEND_SLOTS]; /* 0 once the driver has given the slot back */
	size_t slot_bytes;

	uint8_t received[RECEIVE_BYTES];
	uint8_t slots[];
};

/* Drivers disagree on whether their figure counts the header. */
uint32_t snp_largest_mtu(const struct efi_snp *snp)
{
	uint32_t frame = MIN(snp->mode->mtu, JUMBO_MTU + FRAME_OVERHEAD);

	return MAX(frame, ETHERNET_MTU + FRAME_OVERHEAD) - FRAME_OVERHEAD;
}

/*
 * Spanning tree and LACP use group addresses, and so may a program on top of us. A driver may
 * refuse a filter that it lists. If it refuses all, it may still pass what we need.
 */
static void set_filters(struct efi_snp *snp)
{
	static const uint32_t choices[] = {
		EFI_SNP_UNICAST | EFI_SNP_BROADCAST | EFI_SNP_ALL_MULTICAST,
		EFI_SNP_UNICAST | EFI_SNP_BROADCAST | EFI_SNP_PROMISCUOUS,
		EFI_SNP_UNICAST | EFI_SNP_BROADCAST,
		EFI_SNP_UNICAST,
	};
	uint32_t possible = snp->mode->filters_possible;

	/* The list of groups may be left out only when it is reset, and its filter turned off. */
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (!(choices[i] & ~possible) &&
		    !efi_failed(snp->receive_filters(snp, choices[i], EFI_SNP_MULTICAST & possible,
						     true, 0, NULL)))
			return;
}

static void restore_filters(struct efi_snp *snp, const struct efi_snp_mode *found)
{
	snp->receive_filters(snp, found->filters, found->filters_possible & ~found->filters,
			     !found->group_count, found->group_count,
			     found->group_count ? found->groups : NULL);
}

static efi_status_t bring_up(struct efi_snp *snp)
{
	efi_status_t status =
		snp->mode->state == EFI_SNP_INITIALIZED ? EFI_SUCCESS : snp->initialize(snp, 0, 0);

	if (!efi_failed(status))
		set_filters(snp);
	return status;
}

/* Only a shutdown makes the driver let go of the frames that it has. */
static void start_anew(struct snp_link *link)
{
	link->snp->shutdown(link->snp);
	link->returned = link->posted = link->filled;
	link->port->fault = efi_failed(bring_up(link->snp))
				    ? "has stopped, and its UEFI driver cannot start it again"
				    : NULL;
}

static uint8_t *slot(struct snp_link *link, unsigned int number)
{
	return link->slots + number % SEND_SLOTS * link->slot_bytes;
}

/* False if the driver has no buffer to give back. The call also updates media_present. */
static bool take_one_back(struct snp_link *link)
{
	struct efi_snp *snp = link->snp;
	uint32_t interrupts;
	void *buffer = NULL;

	if (efi_failed(snp->get_status(snp, &interrupts, &buffer)) || !buffer)
		return false;
	/* Some drivers give a mapped or arbitrary address. That stands for the oldest frame. */
	if ((uintptr_t)buffer - (uintptr_t)link->slots >= SEND_SLOTS * link->slot_bytes)
		buffer = slot(link, link->returned);
	for (unsigned int i = link->returned; i != link->posted; i++)
		if (buffer == slot(link, i) || !snp->mode->queues_transmits)
			link->lengths[i % SEND_SLOTS] = 0;
	while (link->returned != link->posted && !link->lengths[link->returned % SEND_SLOTS]) {
		link->returned++;
		link->stuck_at = deadline_in_ms(SEND_STUCK_MS);
	}
	return true;
}

static void take_back(struct snp_link *link)
{
	for (unsigned int i = 0; i < SEND_SLOTS; i++)
		if (!take_one_back(link) || link->returned == link->posted)
			return;
}

static void post(struct snp_link *link)
{
	struct efi_snp *snp = link->snp;

	while (link->posted != link->filled &&
	       (snp->mode->queues_transmits || link->posted == link->returned)) {
		uint16_t *len = &link->lengths[link->posted % SEND_SLOTS];
		efi_status_t status =
			snp->transmit(snp, 0, *len, slot(link, link->posted), NULL, NULL, NULL);

		if (status == EFI_NOT_READY)
			return;
		if (efi_failed(status)) {
			netdev_drop(link->port->netdev, DROP_TX_ERROR);
			*len = 0;
			link->returned += link->returned == link->posted;
		}
		link->posted++;
	}
}

uint8_t *snp_link_send_buffer(struct snp_link *link)
{
	if (link->filled - link->returned == SEND_SLOTS)
		take_back(link);
	return link->filled - link->returned < SEND_SLOTS ? slot(link, link->filled) : NULL;
}

void snp_link_send(struct snp_link *link, size_t len)
{
	if (link->returned == link->filled)
		link->stuck_at = deadline_in_ms(SEND_STUCK_MS);
	link->lengths[link->filled++ % SEND_SLOTS] = len;
	post(link);
}

static bool has_carrier(struct snp_link *link)
{
	const struct efi_snp_mode *mode = link->snp->mode;

	link->reports_carrier |= mode->media_present;
	return !link->port->fault && (!mode->media_detectable || mode->media_present ||
				      (link->has_received && !link->reports_carrier));
}

static void watch_driver(struct snp_link *link)
{
	bool is_due;

	if (has_carrier(link)) {
		link->second_look = DEADLINE_NEVER;
		is_due = link->returned != link->filled && deadline_passed(link->stuck_at);
	} else {
		link->stuck_at = deadline_in_ms(SEND_STUCK_MS);
		is_due = deadline_passed(link->second_look);
	}
	if (is_due) {
		link->second_look = DEADLINE_NEVER;
		start_anew(link);
	}
	ethernet_set_carrier(link->port, has_carrier(link), 0);
}

static bool receive(struct snp_link *link)
{
	unsigned int most = netdev_batch_size(ethernet_reader_room(link->port), ETHERNET_MTU,
					      RECEIVE_SLOTS / 2);
	unsigned int count = 0;

	for (; count < most; count++) {
		size_t len = sizeof(link->received);
		efi_status_t status =
			link->snp->receive(link->snp, NULL, &len, link->received, NULL, NULL, NULL);

		if (efi_failed(status) || len > sizeof(link->received)) {
			if (status != EFI_NOT_READY && has_carrier(link))
				netdev_drop(link->port->netdev, DROP_RX_ERROR);
			break;
		}
		link->has_received = true;
		ethernet_receive(link->port,
				 &(struct ethernet_frame){ .bytes = span_of(link->received, len) });
	}
	if (count)
		ethernet_receive_done(link->port);
	return count;
}

bool snp_link_poll(struct snp_link *link)
{
	if (link->port->fault)
		return false;
	take_back(link);
	watch_driver(link);
	post(link);
	return receive(link);
}

efi_status_t snp_link_open(struct efi_snp *snp, struct ethernet_port *port, struct snp_link **link)
{
	size_t slot_bytes = align_up(port->largest_mtu + FRAME_OVERHEAD, 16);
	struct snp_link *new = mem_alloc(sizeof(*new) + SEND_SLOTS * slot_bytes);

	if (!new)
		return EFI_OUT_OF_RESOURCES;
	new->snp = snp;
	new->port = port;
	new->slot_bytes = slot_bytes;
	new->found = *snp->mode;
	port->rx_slots = RECEIVE_SLOTS;
	port->fault = NULL;

	efi_status_t status = snp->mode->state == EFI_SNP_STOPPED ? snp->start(snp) : EFI_SUCCESS;

	new->was_running = snp->mode->state == EFI_SNP_INITIALIZED;
	if (!efi_failed(status))
		status = bring_up(snp);
	if (efi_failed(status)) {
		snp_link_close(new);
		return status;
	}
	new->second_look = deadline_in_ms(CARRIER_DOUBT_MS);
	*link = new;
	return EFI_SUCCESS;
}

void snp_link_close(struct snp_link *link)
{
	struct efi_snp *snp = link->snp;
	const struct efi_snp_mode *mode = snp->mode;

	if (mode->state == EFI_SNP_INITIALIZED) {
		take_back(link);
		if (!link->was_running || link->returned != link->posted)
			snp->shutdown(snp);
	}
	if (link->was_running &&
	    (mode->state == EFI_SNP_INITIALIZED || !efi_failed(snp->initialize(snp, 0, 0))))
		restore_filters(snp, &link->found);
	if (link->found.state == EFI_SNP_STOPPED && mode->state != EFI_SNP_STOPPED)
		snp->stop(snp);
	mem_free(link);
}
