#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include "../adapters.h"
#include "proxy.h"

#define ANSWER_TIMEOUT_S 120

enum command {
	MEMORY_MAP,
	REPLY,
	CONFIG_WRITE,
	CONFIG_READ,
	BAR_WRITE,
	BAR_READ,
	WAKE_FD = 0x100,
	DESCRIBE,
	HYPERCALL,
};

struct header {
	int32_t command;
	uint32_t padding;
	uint64_t len;
};

struct proxy {
	struct host_device device;
	struct host_adapter adapter;
	int socket;
};

static _Noreturn void lost_device(void)
{
	fputs("ibboot-host: the process that models the card has gone or does not answer\n",
	      stderr);
	_exit(EXIT_FAILURE);
}

/* Passes `fd` along unless it is negative. */
static void send_message(int socket, enum command command, void *payload, size_t len, int fd)
{
	struct header header = { .command = command, .len = len };
	struct iovec parts[] = { { &header, sizeof(header) }, { payload, len } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	if (sendmsg(socket, &message, MSG_NOSIGNAL) != (ssize_t)(sizeof(header) + len))
		lost_device();
}

static void receive_reply(int socket, void *payload, size_t len)
{
	struct header header;
	struct iovec parts[] = { { &header, sizeof(header) }, { payload, len } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	if (recvmsg(socket, &message, MSG_WAITALL) != (ssize_t)(sizeof(header) + len) ||
	    header.command != REPLY)
		lost_device();
}

static uint64_t ask(struct host_device *device, enum command command, void *payload, size_t len)
{
	int socket = container_of(device, struct proxy, device)->socket;
	uint64_t value;

	send_message(socket, command, payload, len, -1);
	receive_reply(socket, &value, sizeof(value));
	return value;
}

static uint32_t config_read(struct host_device *device, unsigned int offset, unsigned int width)
{
	uint32_t access[] = { offset, 0, width };

	return ask(device, CONFIG_READ, access, sizeof(access));
}

static void config_write(struct host_device *device, unsigned int offset, unsigned int width,
			 uint32_t value)
{
	uint32_t access[] = { offset, value, width };

	ask(device, CONFIG_WRITE, access, sizeof(access));
}

static uint64_t bar_access(struct host_device *device, enum command command, uint64_t address,
			   unsigned int width, uint64_t value)
{
	struct {
		uint64_t address, value;
		uint32_t width, is_memory;
	} access = { address, value, width, true };

	return ask(device, command, &access, sizeof(access));
}

static uint64_t bar_read(struct host_device *device, uint64_t address, unsigned int width)
{
	return bar_access(device, BAR_READ, address, width, 0);
}

static void bar_write(struct host_device *device, uint64_t address, unsigned int width,
		      uint64_t value)
{
	bar_access(device, BAR_WRITE, address, width, value);
}

static void hypercall(struct host_adapter *adapter, uint64_t registers[1 + HYPERCALL_VALUES])
{
	int socket = container_of(adapter, struct proxy, adapter)->socket;
	size_t len = (1 + HYPERCALL_VALUES) * sizeof(*registers);

	send_message(socket, HYPERCALL, registers, len, -1);
	receive_reply(socket, registers, len);
}

static bool store(struct host_adapter *adapter, uint64_t address, uint64_t value)
{
	bar_write(&container_of(adapter, struct proxy, adapter)->device, address, 8, value);
	return true;
}

static void plug_as_described(struct proxy *proxy)
{
	struct {
		uint64_t handle; /* 0 for a PCI function */
		char location[64];
	} node;

	send_message(proxy->socket, DESCRIBE, NULL, 0, -1);
	receive_reply(proxy->socket, &node, sizeof(node));
	if (!node.handle) {
		host_plug(&proxy->device);
		return;
	}
	proxy->adapter = (struct host_adapter){ "IBM,lhca", { node.handle, "" }, hypercall, store };
	memcpy(proxy->adapter.node.location, node.location, sizeof(node.location));
	/* Nothing here tells whose register an address is. */
	if (host_plug_adapter(&proxy->adapter)) {
		fputs("ibboot-host: a node can have only one eHCA\n", stderr);
		exit(EXIT_FAILURE);
	}
}

void proxy_plug(int socket, int ram_fd, size_t ram_bytes)
{
	struct {
		uint64_t address[8], size[8], offset[8];
	} map = { .address = { HOST_RAM_BUS_BASE }, .size = { ram_bytes } };
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_S };
	struct proxy *proxy = malloc(sizeof(*proxy));

	if (!proxy || setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout))) {
		perror("ibboot-host: --device-fd");
		exit(EXIT_FAILURE);
	}
	*proxy = (struct proxy){ .device = { config_read, config_write, bar_read, bar_write },
				 .socket = socket };
	send_message(socket, MEMORY_MAP, &map, sizeof(map), ram_fd);
	send_message(socket, WAKE_FD, NULL, 0, host_clock_wake_fd());
	plug_as_described(proxy);
}
