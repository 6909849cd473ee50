/* What every part of one fabric shares. */
#ifndef LAB_FABRIC_WORLD_H
#define LAB_FABRIC_WORLD_H

#include "fabric/fabric.h"
#include "wire/packet.h"

#define LAB_NS_PER_MS 1000000ull

struct lab_world {
	struct lab_fabric_config config;
	struct lab_fabric_hooks hooks;
	struct lab_fabric_stats stats;
	struct lab_faults faults;
	uint64_t now_ns;
	bool has_work;
};

static inline void lab_world_wake(struct lab_world *world)
{
	world->has_work = true;
	if (world->hooks.wake)
		world->hooks.wake(world->hooks.context);
}

static inline void lab_world_capture(struct lab_world *world, const uint8_t *bytes, size_t len)
{
	if (world->hooks.capture)
		world->hooks.capture(world->hooks.context, bytes, len);
}

static inline void lab_world_capture_frame(struct lab_world *world, const uint8_t *frame,
					   size_t len)
{
	if (world->hooks.capture_frame)
		world->hooks.capture_frame(world->hooks.context, frame, len);
}

static inline bool lab_world_has_fault(const struct lab_world *world, enum lab_fault_kind kind)
{
	return world->faults.level[kind] > 0;
}

static inline uint64_t lab_earlier(uint64_t one, uint64_t other)
{
	return one < other ? one : other;
}

/* The headers of a subnet management packet. */
static inline struct lab_packet lab_smp_packet(uint16_t slid, uint16_t dlid, const uint8_t *mad)
{
	return (struct lab_packet){ .vl = LAB_VL_MANAGEMENT,
				    .slid = slid,
				    .dlid = dlid,
				    .opcode = LAB_OP_UD_SEND,
				    .pkey = LAB_PKEY_DEFAULT,
				    .payload = mad,
				    .payload_len = LAB_MAD_LEN };
}

#endif
