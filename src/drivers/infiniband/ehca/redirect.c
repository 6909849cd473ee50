/*
 * Firmware keeps a port's counters, but on a QP of its own, while requests for them come to our
 * QP1. The answer sends the asker there (InfiniBand volume 1, section 13.5.2).
 */
#include "ehca.h"

#define CLASS_PERFORMANCE 4
#define ATTRIBUTE_CLASS_PORT_INFO 1
#define STATUS_REDIRECT 0x0002
#define STATUS_BAD_VERSION 0x0004
#define STATUS_UNSUPPORTED 0x000c
#define RESPONSE_TIME 18 /* 4.096 us << this: a second */

struct redirection {
	uint8_t base_version, class, class_version, method;
	be16 status;
	uint8_t transaction[10];
	be16 attribute;
	uint8_t reserved[46];
	struct {
		uint8_t base_version, class_version;
		be16 capabilities;
		be32 response_time;
		struct ib_gid gid;
		be32 class_sl_flow;
		be16 lid, pkey;
		be32 qpn, qkey;
		uint8_t rest[152];
	} __attribute__((packed)) info;
} __attribute__((packed));
_Static_assert(sizeof(struct redirection) == IB_MAD_BYTES, "ClassPortInfo");

int ehca_process_mad(struct ib_port *port, void *mad, const struct ib_completion *from,
		     const void *grh)
{
	struct redirection *reply = mad;

	if (!from || reply->class != CLASS_PERFORMANCE) {
		reply->status = cpu_to_be16(STATUS_UNSUPPORTED);
		return 0;
	}
	if (reply->class_version != 1) {
		reply->status = cpu_to_be16(STATUS_BAD_VERSION);
		return 0;
	}

	uint32_t route = from->has_grh ? load_be32(grh) : 0;

	reply->status = cpu_to_be16(STATUS_REDIRECT);
	reply->attribute = cpu_to_be16(ATTRIBUTE_CLASS_PORT_INFO);
	reply->info = (typeof(reply->info)){
		.base_version = 1,
		.class_version = 1,
		.response_time = cpu_to_be32(RESPONSE_TIME),
		.gid = port->attr.gid,
		.class_sl_flow =
			cpu_to_be32((route >> 20) << 24 | from->sl << 20 | (route & 0xfffff)),
		.lid = cpu_to_be16(port->attr.lid | from->path_bits),
		.pkey = cpu_to_be16(port->pkeys[from->pkey_index % EHCA_PKEYS]),
		.qpn = cpu_to_be32(ehca_of(port->device)->ports[port->number - 1].performance_qpn),
		.qkey = cpu_to_be32(IB_QKEY_GSI),
	};
	return 0;
}
