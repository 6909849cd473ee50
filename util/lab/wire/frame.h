/* The header of an Ethernet frame. Frames cross a link with no FCS. */
#ifndef LAB_WIRE_FRAME_H
#define LAB_WIRE_FRAME_H

#include <stdbool.h>
#include <string.h>

#include "wire/bytes.h"
#include "wire/link.h"

enum {
	LAB_MAC_LEN = 6,
	LAB_FRAME_SOURCE = 6,
	LAB_FRAME_TYPE = 12,
	LAB_FRAME_HEADER = 14, /* with no tag. A tag's priority and VLAN stand here */
	LAB_TAG_LEN = 4,
	LAB_FCS_LEN = 4,
	LAB_VLAN_MASK = 0xfff,

	LAB_TYPE_IPV4 = 0x0800,
	LAB_TYPE_TAG = 0x8100,
	LAB_TYPE_SLOW_PROTOCOLS = 0x8809,
};

static inline bool lab_frame_is_for_group(const uint8_t *frame)
{
	return frame[0] & 1;
}

/* RFC 1112, section 6.4 */
static inline bool lab_frame_is_for_ipv4_group(const uint8_t *frame)
{
	return lab_get24(frame) == 0x01005e;
}

static inline bool lab_frame_is_tagged(const uint8_t *frame)
{
	return lab_get16(frame + LAB_FRAME_TYPE) == LAB_TYPE_TAG;
}

static inline size_t lab_frame_header_len(const uint8_t *frame)
{
	return LAB_FRAME_HEADER + (lab_frame_is_tagged(frame) ? LAB_TAG_LEN : 0);
}

static inline bool lab_frame_holds_ipv4(const uint8_t *frame)
{
	return lab_get16(frame + lab_frame_header_len(frame) - 2) == LAB_TYPE_IPV4;
}

/* These two need room behind the frame, and return its new length. */
static inline size_t lab_frame_add_tag(uint8_t *frame, size_t len, uint16_t tag)
{
	memmove(frame + LAB_FRAME_TYPE + LAB_TAG_LEN, frame + LAB_FRAME_TYPE, len - LAB_FRAME_TYPE);
	lab_put32(frame + LAB_FRAME_TYPE, (uint32_t)LAB_TYPE_TAG << 16 | tag);
	return len + LAB_TAG_LEN;
}

static inline size_t lab_frame_pad(uint8_t *frame, size_t len)
{
	if (len >= LAB_FRAME_MIN)
		return len;
	memset(frame + len, 0, LAB_FRAME_MIN - len);
	return LAB_FRAME_MIN;
}

#endif
