#include "daemon/proxy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum command {
	MEMORY_MAP,
	REPLY,
	CONFIG_WRITE,
	CONFIG_READ,
	BAR_WRITE,
	BAR_READ,
	INTERRUPT_FDS,
	RESET,
	WAKE_FD = 0x100, /* from here on ours, for the host build */
	DESCRIBE,
	HYPERCALL,
};

struct message {
	int32_t command;
	uint64_t len;
	union {
		uint64_t value;
		struct {
			uint64_t addresses[LAB_PROXY_REGIONS], sizes[LAB_PROXY_REGIONS];
			uint64_t offsets[LAB_PROXY_REGIONS];
		} map;
		struct {
			uint32_t offset, value, len;
		} config;
		struct {
			uint64_t address, value;
			uint32_t len;
		} bar;
		struct {
			uint64_t handle;
			char location[64];
		} node;
		uint64_t registers[LAB_HYPERCALL_REGISTERS];
	};
};

enum {
	HEADER_LEN = offsetof(struct message, value)
};

/* A file is mapped once and whole, since the map changes often and faulting pages in is slow. */
static const struct lab_proxy_file *map_file(struct lab_proxy *proxy, int fd)
{
	struct lab_proxy_file *file = proxy->files;
	int flags = MAP_SHARED | (proxy->prealloc ? MAP_POPULATE : 0);
	struct stat status;

	if (fstat(fd, &status))
		lab_die("bad memory descriptor: %s", strerror(errno));
	for (; file->memory && file->inode != status.st_ino; file++)
		if (file == &proxy->files[LAB_PROXY_REGIONS - 1])
			lab_die("the machine has more than %d memory files", LAB_PROXY_REGIONS);
	if (!file->memory)
		*file = (struct lab_proxy_file){ status.st_ino, status.st_size,
						 mmap(NULL, status.st_size, PROT_READ | PROT_WRITE,
						      flags, fd, 0) };
	if (file->memory == MAP_FAILED)
		lab_die("cannot map the machine's memory: %s", strerror(errno));
	return file;
}

static void set_map(struct lab_proxy *proxy, const struct message *message)
{
	memset(proxy->regions, 0, sizeof(proxy->regions));
	for (unsigned int i = 0; i < proxy->fd_count; i++) {
		const struct lab_proxy_file *file = map_file(proxy, proxy->fds[i]);
		uint64_t offset = message->map.offsets[i], size = message->map.sizes[i];

		if (offset > file->size || size > file->size - offset)
			lab_die("a region of the machine's memory lies outside its file");
		proxy->regions[i] = (struct lab_proxy_region){ message->map.addresses[i], size,
							       file->memory + offset };
	}
}

void *lab_proxy_map(const struct lab_proxy *proxy, uint64_t address, size_t len)
{
	/* The big regions come last. */
	for (int i = LAB_PROXY_REGIONS - 1; i >= 0; i--) {
		const struct lab_proxy_region *region = &proxy->regions[i];
		uint64_t offset = address - region->address;

		if (offset < region->size && len <= region->size - offset)
			return region->memory + offset;
	}
	return NULL;
}

void lab_proxy_hypercall(struct lab_proxy *proxy, uint64_t *registers)
{
	/* A call is answered at once, so the adapter's clock must be right. */
	lab_hca_run(proxy->hca, lab_clock_ns(CLOCK_MONOTONIC));
	lab_hca_hypercall(proxy->hca, registers);
	proxy->accessed(proxy->context);
}

static void describe(const struct lab_hca_node *node, struct message *reply)
{
	memset(&reply->node, 0, sizeof(reply->node));
	reply->len = sizeof(reply->node);
	if (!node)
		return;
	reply->node.handle = node->handle;
	snprintf(reply->node.location, sizeof(reply->node.location), "%s", node->location);
}

static void check_bus(const struct lab_hca *hca, enum command command)
{
	if ((command == CONFIG_READ || command == CONFIG_WRITE) && !lab_hca_is_pci(hca))
		lab_die("this machine looks for the card on PCI, and it is reached by hypervisor "
			"calls");
	if (command == HYPERCALL && !lab_hca_node(hca))
		lab_die("this machine makes hypervisor calls to a card that is on PCI");
}

static void handle(struct lab_proxy *proxy, const struct message *message)
{
	struct message reply = { .command = REPLY, .len = sizeof(reply.value) };
	struct lab_hca *hca = proxy->hca;

	check_bus(hca, message->command);
	switch (message->command) {
	case MEMORY_MAP:
		set_map(proxy, message);
		return;
	case WAKE_FD:
		if (proxy->fd_count != 1 || proxy->wake_fd >= 0)
			lab_die("the machine must give one descriptor to wake it by, once");
		proxy->wake_fd = proxy->fds[--proxy->fd_count];
		return;
	case INTERRUPT_FDS: /* of use only under KVM */
		return;
	case CONFIG_WRITE:
		lab_hca_config_write(hca, message->config.offset, message->config.len,
				     message->config.value);
		break;
	case CONFIG_READ:
		reply.value = lab_hca_config_read(hca, message->config.offset, message->config.len);
		break;
	case BAR_WRITE:
		lab_hca_bar_write(hca, message->bar.address, message->bar.len, message->bar.value);
		break;
	case BAR_READ:
		reply.value = lab_hca_bar_read(hca, message->bar.address, message->bar.len);
		break;
	case RESET:
		lab_hca_pci_reset(hca);
		break;
	case DESCRIBE:
		describe(lab_hca_node(hca), &reply);
		break;
	case HYPERCALL:
		reply.len = sizeof(reply.registers);
		memcpy(reply.registers, message->registers, reply.len);
		lab_proxy_hypercall(proxy, reply.registers);
		break;
	default:
		lab_die("unknown command %d from the machine", message->command);
	}
	/* If the machine has gone, the next read says so. */
	send(proxy->watch.fd, &reply, HEADER_LEN + reply.len, MSG_NOSIGNAL);
	proxy->accessed(proxy->context);
}

static void drop_fds(struct lab_proxy *proxy)
{
	while (proxy->fd_count)
		close(proxy->fds[--proxy->fd_count]);
}

/* The kernel ends a read at a message with descriptors, so two sets of them never mix. */
static ssize_t read_more(struct lab_proxy *proxy)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(proxy->fds))];
	struct iovec rest = { proxy->message + proxy->received,
			      sizeof(proxy->message) - proxy->received };
	struct msghdr header = { .msg_iov = &rest,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control) };
	ssize_t got = recvmsg(proxy->watch.fd, &header, MSG_DONTWAIT);
	const struct cmsghdr *rights = got > 0 ? CMSG_FIRSTHDR(&header) : NULL;

	if (rights && rights->cmsg_type == SCM_RIGHTS) {
		drop_fds(proxy);
		proxy->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(proxy->fds, CMSG_DATA(rights), proxy->fd_count * sizeof(int));
	}
	return got;
}

static void readable(void *context)
{
	struct lab_proxy *proxy = context;
	ssize_t got = read_more(proxy);

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			close(proxy->watch.fd);
		return;
	}
	for (proxy->received += got; proxy->received >= HEADER_LEN;) {
		struct message message = { 0 };
		size_t len;

		memcpy(&message, proxy->message, HEADER_LEN);
		if (message.len > sizeof(message) - HEADER_LEN)
			lab_die("a message from the machine is too long");
		len = HEADER_LEN + message.len;
		if (proxy->received < len)
			return;
		memcpy(&message, proxy->message, len);
		proxy->received -= len;
		memmove(proxy->message, proxy->message + len, proxy->received);
		handle(proxy, &message);
	}
	if (!proxy->received)
		drop_fds(proxy);
}

void lab_proxy_start(struct lab_proxy *proxy, int loop, int fd)
{
	proxy->wake_fd = -1;
	proxy->watch = (struct lab_watch){ fd, readable, proxy };
	lab_loop_watch(loop, &proxy->watch);
}

void lab_proxy_start_with_ram(struct lab_proxy *proxy, int ram_fd)
{
	const struct lab_proxy_file *file = map_file(proxy, ram_fd);

	proxy->wake_fd = -1;
	proxy->regions[0] = (struct lab_proxy_region){ 0, file->size, file->memory };
}

void lab_proxy_announce_writes(struct lab_proxy *proxy)
{
	if (proxy->memory_written && proxy->wake_fd >= 0)
		eventfd_write(proxy->wake_fd, 1);
	proxy->memory_written = false;
}

/* Never waits: QEMU may itself be waiting for a reply from a card. */
static void send_interrupts(struct lab_interrupts *line)
{
	ssize_t sent =
		send(line->watch.fd, line->unsent, line->unsent_len, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent > 0) {
		line->unsent_len -= sent;
		memmove(line->unsent, line->unsent + sent, line->unsent_len);
	}
}

static void acknowledged(void *context)
{
	struct lab_interrupts *line = context;
	char answers[4096];
	ssize_t got = recv(line->watch.fd, answers, sizeof(answers), MSG_DONTWAIT);

	if (got == 0 || (got < 0 && errno != EAGAIN)) {
		close(line->watch.fd);
		line->watch.fd = -1;
	} else if (line->unsent_len) {
		send_interrupts(line);
	}
}

void lab_interrupts_start(struct lab_interrupts *line, int loop, int fd)
{
	line->watch = (struct lab_watch){ fd, acknowledged, line };
	lab_loop_watch(loop, &line->watch);
}

void lab_interrupts_raise(struct lab_interrupts *line, uint64_t address, uint32_t data)
{
	char command[64];
	size_t len = snprintf(command, sizeof(command), "writel 0x%" PRIx64 " 0x%" PRIx32 "\n",
			      address, data);

	/* The same message twice in a queue is one interrupt. */
	if (memmem(line->unsent, line->unsent_len, command, len) ||
	    len > sizeof(line->unsent) - line->unsent_len)
		return;
	memcpy(line->unsent + line->unsent_len, command, len);
	line->unsent_len += len;
	send_interrupts(line);
}
