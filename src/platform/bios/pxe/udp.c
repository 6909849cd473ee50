/* The UDP calls (PXE 2.1, 3.3), which PXELINUX runs its own TFTP over. */
#include <ipxe/string.h>
#include <ipxe/udp.h>

#include "pxe.h"

#define QUEUE_BYTES (128 * KIB)
#define DEFAULT_SOURCE_PORT 2069

static struct udp_socket socket;
static bool is_open;

static void close_socket(void)
{
	udp_close(&socket);
	is_open = false;
}
PXE_SERVICE(close_socket);

/* The caller's address is not used: the port keeps the one that it has. */
static enum pxe_status serve_open(void *parameters __attribute__((unused)))
{
	close_socket();
	socket = (struct udp_socket){ .any_port = true, .queue_bytes = QUEUE_BYTES };
	is_open = pxe_use_own_stack() && !udp_open(&socket);
	return is_open ? PXE_SUCCESS : PXE_OUT_OF_RESOURCES;
}
PXE_CALL(PXE_UDP_OPEN, serve_open);

static enum pxe_status serve_close(void *parameters __attribute__((unused)))
{
	close_socket();
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UDP_CLOSE, serve_close);

static enum pxe_status serve_write(void *parameters)
{
	const struct {
		be32 to, gateway;
		be16 from_port, to_port;
		uint16_t len;
		struct far_pointer bytes;
	} PACKED *call = parameters;

	if (!is_open || !pxe_use_own_stack())
		return PXE_UDP_IS_CLOSED;
	socket.port = call->from_port ? be16_to_cpu(call->from_port) : DEFAULT_SOURCE_PORT;
	if (udp_send(&socket, be32_to_cpu(call->to), be16_to_cpu(call->to_port),
		     span_of(far_to_pointer(call->bytes), call->len)))
		return PXE_FAILURE;
	return PXE_SUCCESS;
}
PXE_CALL(PXE_UDP_WRITE, serve_write);

/* Does not wait. A destination that is not zero is a filter, and what it stops is lost. */
static enum pxe_status serve_read(void *parameters)
{
	struct {
		be32 from, to;
		be16 from_port, to_port;
		uint16_t len;
		struct far_pointer bytes;
	} PACKED *call = parameters;
	struct udp_datagram datagram;

	if (!is_open || !pxe_use_own_stack())
		return PXE_UDP_IS_CLOSED;
	tasks_run(); /* a card that has failed is restarted by a task */
	while (udp_take(&socket, &datagram)) {
		if ((call->to && be32_to_cpu(call->to) != datagram.to) ||
		    (call->to_port && be16_to_cpu(call->to_port) != datagram.to_port))
			continue;
		call->from = cpu_to_be32(datagram.from);
		call->to = cpu_to_be32(datagram.to);
		call->from_port = cpu_to_be16(datagram.from_port);
		call->to_port = cpu_to_be16(datagram.to_port);
		call->len = MIN(call->len, datagram.bytes.len);
		memcpy(far_to_pointer(call->bytes), datagram.bytes.data, call->len);
		return PXE_SUCCESS;
	}
	return PXE_FAILURE;
}
PXE_CALL(PXE_UDP_READ, serve_read);
