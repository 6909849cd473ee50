/* The BIOS's keyboard, made to look like a terminal's. */
#include <ipxe/format.h>

#include "../baremetal/terminal.h"
#include "bios.h"

#define KEYBOARD_READ 0x10
#define KEYBOARD_PEEK 0x11
#define CHARACTER_EXTENDED 0xe0

/* Each is sent after CSI. */
static const struct {
	uint8_t scan_code;
	char sequence[4];
} special_keys[] = {
	{ 0x48, "A" },	 { 0x50, "B" },	  { 0x4d, "C" },   { 0x4b, "D" },   { 0x47, "H" },
	{ 0x4f, "F" },	 { 0x52, "2~" },  { 0x53, "3~" },  { 0x49, "5~" },  { 0x51, "6~" },
	{ 0x3b, "11~" }, { 0x3c, "12~" }, { 0x3d, "13~" }, { 0x3e, "14~" }, { 0x3f, "15~" },
	{ 0x40, "17~" }, { 0x41, "18~" }, { 0x42, "19~" }, { 0x43, "20~" }, { 0x44, "21~" },
	{ 0x85, "23~" }, { 0x86, "24~" },
};

static size_t encode_utf8(uint32_t code_point, char *bytes)
{
	size_t len = 1 + (code_point >= 0x80) + (code_point >= 0x800);

	for (size_t i = len - 1; i > 0; i--, code_point >>= 6)
		bytes[i] = 0x80 | (code_point & 0x3f);
	bytes[0] = code_point | (len > 1 ? 0xf00 >> len : 0);
	return len;
}

size_t keyboard_read(char *bytes)
{
	struct real_frame call = { .ah = KEYBOARD_PEEK, .flags = FLAG_ZERO };

	bios_interrupt(0x16, &call);
	if (call.flags & FLAG_ZERO)
		return 0;
	call = (struct real_frame){ .ah = KEYBOARD_READ };
	bios_interrupt(0x16, &call);
	if (call.al && (call.al != CHARACTER_EXTENDED || !call.ah))
		return encode_utf8(cp437_to_unicode(call.al), bytes);
	for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++)
		if (special_keys[i].scan_code == call.ah)
			return format(bytes, MAX_KEY_BYTES, "\033[%s", special_keys[i].sequence);
	return 0;
}
