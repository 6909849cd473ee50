/*
 * The transport between a machine and a card: QEMU's x-pci-proxy-dev protocol, with interrupts
 * through its qtest socket. docs/lab-internals.md describes the messages.
 */
#ifndef LAB_DAEMON_PROXY_H
#define LAB_DAEMON_PROXY_H

#include "daemon/loop.h"
#include "hca/hca.h"

enum {
	LAB_PROXY_REGIONS = 8,
	LAB_PROXY_BUFFER = 256,
};

struct lab_proxy {
	struct lab_watch watch;
	struct lab_hca *hca;
	void (*accessed)(void *context);
	void *context;

	uint8_t message[LAB_PROXY_BUFFER];
	size_t received;
	int fds[LAB_PROXY_REGIONS]; /* that came with the message */
	unsigned int fd_count;
	int wake_fd; /* negative unless the machine sleeps until the card writes to its memory */
	bool memory_written;
	bool prealloc; /* fault all of the machine's memory in when it is first named */

	struct lab_proxy_region {
		uint64_t address, size;
		uint8_t *memory;
	} regions[LAB_PROXY_REGIONS];
	struct lab_proxy_file {
		uint64_t inode, size;
		uint8_t *memory;
	} files[LAB_PROXY_REGIONS];
};

/* Set hca, accessed and context first. */
void lab_proxy_start(struct lab_proxy *proxy, int loop, int fd);
/* In its place, for a machine that speaks another protocol: the file is its RAM, from address 0. */
void lab_proxy_start_with_ram(struct lab_proxy *proxy, int ram_fd);
void lab_proxy_hypercall(struct lab_proxy *proxy, uint64_t *registers);
void lab_proxy_announce_writes(struct lab_proxy *proxy);
/* NULL unless the whole range is the machine's RAM. */
void *lab_proxy_map(const struct lab_proxy *proxy, uint64_t address, size_t len);

struct lab_interrupts {
	struct lab_watch watch;
	char unsent[4096];
	size_t unsent_len;
};

void lab_interrupts_start(struct lab_interrupts *line, int loop, int fd);
void lab_interrupts_raise(struct lab_interrupts *line, uint64_t address, uint32_t data);

#endif
