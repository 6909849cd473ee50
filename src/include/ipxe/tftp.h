/* The TFTP client, for tasks. -ENOENT: no such file. -EACCES: not allowed. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/sink.h>

struct tftp_request {
	ipv4_t server;
	uint16_t port; /* 0: 69 */
	const char *path;
	uint16_t block_size; /* the most to ask for; 0: what is fastest */
	uint32_t stall_ms;   /* give up after so long without progress; 0: 15 s */
};

/* The whole file. Falls back on plainer options by itself. */
int tftp_download(const struct tftp_request *request, struct sink *sink);

/* Block by block, for the PXE API. */
struct tftp;

struct tftp_info {
	uint16_t block_size;
	bool size_known;
	uint64_t size;
};

/* Waits for the server's first answer. */
int tftp_open(struct tftp **transfer, const struct tftp_request *request, struct tftp_info *info);
/* *block is valid until the next call. One shorter than the block size is the last. */
int tftp_read(struct tftp *tftp, struct span *block);
void tftp_close(struct tftp *tftp); /* never waits; NULL is fine */
