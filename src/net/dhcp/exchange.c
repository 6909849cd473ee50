/* What every phase of the DHCP client does: begin, send, wait, and keep an answer. */
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/random.h>
#include <ipxe/string.h>

#include "client.h"

#define OVERHEARD_PER_STEP 32
#define MOST_PATIENCE 4U
#define IP_AND_UDP_HEADER_BYTES 28

bool dhcp_keep(struct span *kept, struct span message)
{
	uint8_t *copy = message.len ? mem_alloc(message.len) : NULL;

	if (copy)
		memcpy(copy, message.data, message.len);
	else if (message.len)
		return false;
	mem_free((void *)kept->data);
	*kept = span_of(copy, message.len);
	return true;
}

ipv4_t dhcp_offered_address(struct span message)
{
	ipv4_t address = message.len ? load_be32(BOOTP_FIELD(message, yiaddr)) : 0;
	uint8_t first = address >> 24;

	return first == 0 || first == 127 || first >= 224 ? 0 : address;
}

unsigned int dhcp_patience(const struct dhcp_client *client)
{
	return MIN(1 + client->overheard / OVERHEARD_PER_STEP, MOST_PATIENCE);
}

void dhcp_await_answer(struct dhcp_client *client, uint32_t ms)
{
	client->waiting_since = time_now_us();
	client->wait_ms = random_jitter(ms);
	timer_start_ms(&client->timer, client->wait_ms);
}

/* The first step of each phase is taken by the timer, which is then due. */
int dhcp_enter(struct dhcp_client *client, enum dhcp_phase phase)
{
	int rc = 0;

	if (phase == DHCP_IDLE || phase == DHCP_BOUND)
		udp_close(&client->socket);
	else if (!client->socket.is_open)
		rc = udp_open(&client->socket);
	client->socket.unconfigured = phase == DHCP_SELECTING || phase == DHCP_REQUESTING;
	client->socket.icmp_error = 0;
	client->phase = rc ? DHCP_IDLE : phase;
	client->tries = client->wait_ms = 0;
	if (client->phase == DHCP_IDLE)
		timer_stop(&client->timer);
	else
		timer_start_ms(&client->timer, 0);
	event_signal(&client->changed);
	return rc;
}

const char *dhcp_user_class(struct dhcp_client *client, char buffer[DHCP_USER_CLASS_BYTES])
{
	return setting_text(&client->device->scope, &user_class_setting, buffer,
			    DHCP_USER_CLASS_BYTES, client->as_xnba ? "xNBA" : "iPXE");
}

void dhcp_send(struct dhcp_client *client, struct dhcp_request *request, ipv4_t to, uint16_t port)
{
	char user_class[DHCP_USER_CLASS_BYTES];
	uint8_t buffer[DHCP_REQUEST_BYTES];
	struct span message;

	request->xid = client->xids[request->identity];
	request->seconds = MIN((time_now_us() - client->started_at) / 1000000, 0xffff);
	request->user_class = dhcp_user_class(client, user_class);
	message = dhcp_build(client->device, request, buffer);
	/* Servers read requests below IP, where nothing puts fragments together. */
	if (IP_AND_UDP_HEADER_BYTES + message.len > client->device->mtu) {
		client->oversize = IP_AND_UDP_HEADER_BYTES + message.len;
		event_signal(&client->changed);
	} else if (!udp_send(&client->socket, to, port, message)) {
		client->state.sent++;
		client->state.identities_tried |= 1 << request->identity;
	}
	client->tries++;
}

int dhcp_start_selecting(struct dhcp_client *client)
{
	for (size_t i = 0; i < DHCP_IDENTITIES; i++)
		client->xids[i] = random_u32();
	dhcp_keep(&client->offer, span_of(NULL, 0));
	dhcp_keep(&client->proxy_offer, span_of(NULL, 0));
	return dhcp_enter(client, DHCP_SELECTING);
}
