/*
 * The kernel hands over up to 64 KiB of TCP in one read and leaves segments and checksums to us,
 * as it would to a network card. What the node sends gets no such help: the kernel checks it all.
 */
#include "daemon/tap.h"

#include <errno.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <linux/if_tun.h>
#include <linux/virtio_net.h>

#include "wire/bytes.h"
#include "wire/checksum.h"

enum {
	FRAMES_PER_TURN = 16,
	LONGEST_HEADERS = 120,

	IP_TOTAL_LEN = 2,
	IP_ID = 4,
	IP_CHECKSUM = 10,
	IP_ADDRESSES = 12,
	IP_PROTOCOL_TCP = 6,
	TCP_SEQUENCE = 4,
	TCP_DATA_OFFSET = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_FIN_AND_PUSH = 0x09,
};

struct frame {
	struct virtio_net_hdr offloads;
	uint8_t header[LAB_ETHERNET_HEADER_LEN];
	uint8_t ip[65536];
};

static void put_checksum(uint8_t *field, uint32_t sum, const uint8_t *bytes, size_t len)
{
	lab_put16(field, 0);
	lab_put16(field, (uint16_t)~lab_checksum_add(sum, bytes, len));
}

/* Each segment's headers go over the end of the data before it, which has already been sent. */
static void send_segments(const struct lab_tap *tap, struct frame *frame, size_t len)
{
	size_t ip_len = (size_t)4 * (frame->ip[0] & 0xf), step = frame->offloads.gso_size;
	size_t headers_len = ip_len + (size_t)4 * (frame->ip[ip_len + TCP_DATA_OFFSET] >> 4);
	uint8_t headers[LONGEST_HEADERS];

	memcpy(headers, frame->ip, headers_len);
	for (size_t done = 0; step && headers_len + done < len; done += step) {
		size_t left = len - headers_len - done;
		size_t total = headers_len + (left < step ? left : step);
		uint8_t *ip = frame->ip + done, *tcp = ip + ip_len;

		memcpy(ip, headers, headers_len);
		lab_put16(ip + IP_TOTAL_LEN, total);
		lab_put16(ip + IP_ID, lab_get16(ip + IP_ID) + done / step);
		put_checksum(ip + IP_CHECKSUM, 0, ip, ip_len);
		lab_put32(tcp + TCP_SEQUENCE, lab_get32(tcp + TCP_SEQUENCE) + done);
		if (left > step)
			tcp[TCP_FLAGS] &= ~TCP_FIN_AND_PUSH;
		put_checksum(
			tcp + TCP_CHECKSUM,
			lab_checksum_add(IP_PROTOCOL_TCP + total - ip_len, ip + IP_ADDRESSES, 8),
			tcp, total - ip_len);
		lab_fabric_send_frame(tap->fabric, frame->header, ip, total);
	}
}

/* The field already holds the sum of the pseudo-header. */
static void finish_checksum(struct frame *frame, size_t len)
{
	size_t start = frame->offloads.csum_start - (size_t)LAB_ETHERNET_HEADER_LEN;
	uint16_t sum;

	if (start > len || frame->offloads.csum_offset + 2u > len - start)
		return;
	sum = ~lab_checksum_add(0, frame->ip + start, len - start);
	/* In UDP a zero would mean "no checksum". */
	lab_put16(frame->ip + start + frame->offloads.csum_offset, sum ? sum : 0xffff);
}

static void readable(void *context)
{
	const struct lab_tap *tap = context;
	struct frame frame;

	for (int i = 0; i < FRAMES_PER_TURN; i++) {
		ssize_t got = read(tap->watch.fd, &frame, sizeof(frame));
		size_t len = got - offsetof(struct frame, ip);

		if (got < 0 && errno != EAGAIN)
			lab_die("cannot read the tap device: %s", strerror(errno));
		if (got < (ssize_t)offsetof(struct frame, ip))
			return;
		if (frame.offloads.gso_type == VIRTIO_NET_HDR_GSO_TCPV4) {
			send_segments(tap, &frame, len);
			continue;
		}
		if (frame.offloads.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM)
			finish_checksum(&frame, len);
		lab_fabric_send_frame(tap->fabric, frame.header, frame.ip, len);
	}
}

void lab_tap_write(const struct lab_tap *tap, const uint8_t *header, const uint8_t *payload,
		   size_t len)
{
	struct virtio_net_hdr no_offloads = { 0 };
	struct iovec parts[] = { { &no_offloads, sizeof(no_offloads) },
				 { (void *)header, LAB_ETHERNET_HEADER_LEN },
				 { (void *)payload, len } };

	/* EIO: a command on the head has set the interface down. */
	if (writev(tap->watch.fd, parts, 3) < 0 && errno != EAGAIN && errno != EIO)
		lab_die("cannot write to the tap device: %s", strerror(errno));
}

void lab_tap_start(struct lab_tap *tap, int loop, int fd, struct lab_fabric *fabric)
{
	struct ifreq request = { .ifr_hwaddr.sa_family = ARPHRD_ETHER };

	memcpy(request.ifr_hwaddr.sa_data, lab_head_ethernet_address, LAB_ETHERNET_ADDRESS_LEN);
	if (ioctl(fd, SIOCSIFHWADDR, &request) || ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4))
		lab_die("cannot set up the tap device: %s", strerror(errno));
	*tap = (struct lab_tap){ { fd, readable, tap }, fabric };
	lab_loop_watch(loop, &tap->watch);
}
