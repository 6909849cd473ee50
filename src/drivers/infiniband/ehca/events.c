/* The event queue, which tells of QPs and CQs, and the notification queue, which tells of ports. */
#include "ehca.h"

#define ALLOCATE_EQ (IBM_BIT(7) | 3)
#define ALLOCATE_NOTIFICATION_QUEUE (IBM_BIT(0) | 3)
/*
 * Neither queue can be told how far we have read, so each must hold what may come between two
 * polls. No CQ is ever armed, which leaves a few events in the life of a QP.
 */
#define EVENTS 1024
#define NOTIFICATIONS 513

#define IS_COMPLETION IBM_BIT(1)
#define PORT_IS_UP IBM_BIT(16)
#define CHANGE_IS_DISRUPTIVE IBM_BIT(16)
#define DETAIL_REREGISTER 0x80

enum {
	EVENT_QP_ERROR_FIRST = 0x05, /* two for a QP, then two for a CQ */
	EVENT_CQ_ERROR_LAST = 0x08,
	EVENT_EQ_ERROR = 0x0c,
	NOTIFY_AVAILABILITY = 0x30,
	NOTIFY_CONFIGURATION = 0x31,
	NOTIFY_MALFUNCTION = 0x32,
	NOTIFY_OTHER = 0x34,
};

int ehca_create_event_queues(struct ehca *hca)
{
	int rc = ehca_create_queue(hca, EHCA_EQ, EHCA_ARGUMENTS(ALLOCATE_EQ, EVENTS), sizeof(be64),
				   1, &hca->events);

	if (rc)
		return rc;
	return ehca_create_queue(hca, EHCA_EQ,
				 EHCA_ARGUMENTS(ALLOCATE_NOTIFICATION_QUEUE, NOTIFICATIONS),
				 sizeof(be64), 1, &hca->notifications);
}

static void handle_event(struct ehca *hca, uint64_t event)
{
	unsigned int code = ibm_get(event, 2, 7);

	if (code == EVENT_EQ_ERROR)
		ib_device_failed(&hca->device, "lost events");
	if (code < EVENT_QP_ERROR_FIRST || code > EVENT_CQ_ERROR_LAST)
		return;
	/* The event may outlive what it names. */
	list_for_each(struct ehca_resource, resource, &hca->resources, link) {
		if (resource->token && resource->token == ibm_get(event, 32, 63)) {
			resource->in_error = true;
			ehca_log_error_data(hca, resource);
		}
	}
}

static void handle_notification(struct ehca *hca, uint64_t event)
{
	unsigned int code = ibm_get(event, 2, 7), number = ibm_get(event, 8, 15);

	if (event & IS_COMPLETION)
		return;
	if (code == NOTIFY_MALFUNCTION)
		ib_device_failed(&hca->device, "reported a fatal error");
	if (!number || number > hca->device.limits.ports)
		return;

	struct ib_port *port = &hca->device.ports[number - 1];

	if (code == NOTIFY_AVAILABILITY)
		ehca_port_is_available(port, event & PORT_IS_UP);
	else if (code == NOTIFY_CONFIGURATION)
		ib_port_changed(port);
	/* A port that went down and came back between two polls has lost its groups too. */
	if ((code == NOTIFY_AVAILABILITY && !(event & PORT_IS_UP)) ||
	    (code == NOTIFY_CONFIGURATION && event & CHANGE_IS_DISRUPTIVE) ||
	    (code == NOTIFY_OTHER && ibm_get(event, 16, 23) == DETAIL_REREGISTER))
		ib_port_must_reregister(port);
}

/* False if there is none. */
static bool take(struct ehca *hca, struct ehca_queue *queue, uint64_t *event)
{
	const be64 *entry = ehca_ring_take(&queue->ring, 0);

	if (!entry)
		return false;
	*event = be64_to_cpu(*entry);
	ib_debug(&hca->device, "event %016llx", (unsigned long long)*event);
	return true;
}

void ehca_poll_events(struct ib_device *device)
{
	struct ehca *hca = ehca_of(device);
	unsigned int notified = 0;
	uint64_t event;

	for (unsigned int i = 0; i < EVENTS && take(hca, &hca->events, &event); i++)
		if (!(event & IS_COMPLETION))
			handle_event(hca, event);
	for (; notified < NOTIFICATIONS && take(hca, &hca->notifications, &event); notified++)
		handle_notification(hca, event);
	/* Without this call no further notification may come, so the ports would be lost to us. */
	if (notified && !device->failure &&
	    ehca_try(hca, H_RESET_EVENTS,
		     EHCA_ARGUMENTS(hca->notifications.resource->handle, UINT64_MAX)))
		ib_device_failed(device, "stopped reporting on its ports");
}
