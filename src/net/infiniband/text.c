/* Port attributes in words. */
#include <ipxe/endian.h>
#include <ipxe/infiniband.h>

const char *ib_state_name(const struct ib_port_attr *attr)
{
	static const char names[][13] = { "Unknown", "Down", "Initializing", "Armed", "Active" };

	return names[attr->state < ARRAY_SIZE(names) ? attr->state : 0];
}

const char *ib_physical_state_name(const struct ib_port_attr *attr)
{
	static const char names[][9] = { "Unknown",  "Sleep",  "Polling", "Disabled",
					 "Training", "LinkUp", "Recovery" };

	return names[attr->physical_state < ARRAY_SIZE(names) ? attr->physical_state : 0];
}

struct short_text ib_rate_text(const struct ib_port_attr *attr)
{
	static const uint8_t lanes[] = { 1, 4, 8, 12, 2 };
	static const struct {
		char name[4];
		uint16_t tenths; /* of a Gb/s, on one lane */
	} speeds[] = { { "SDR", 25 },  { "DDR", 50 },  { "QDR", 100 },
		       { "FDR", 140 }, { "EDR", 250 }, { "HDR", 500 } };
	struct short_text rate = { "none" };

	if (attr->state == IB_PORT_DOWN || !attr->width || !(attr->speed | attr->extended_speed))
		return rate;

	/* Each code is one bit. */
	unsigned int width = log2_floor(attr->width);
	unsigned int speed = attr->extended_speed ? 3 + log2_floor(attr->extended_speed)
						  : log2_floor(attr->speed);
	if (width >= ARRAY_SIZE(lanes) || speed >= ARRAY_SIZE(speeds))
		return (struct short_text){ "unknown" };

	unsigned int tenths = lanes[width] * speeds[speed].tenths;
	format(rate.text, sizeof(rate.text), "%u%s Gb/s (%uX %s)", tenths / 10,
	       tenths % 10 ? ".5" : "", lanes[width], speeds[speed].name);
	return rate;
}

struct short_text ib_gid_text(const struct ib_gid *gid)
{
	struct short_text gid_text;
	size_t len = 0;

	for (size_t i = 0; i < sizeof(gid->bytes); i += 2)
		len += format(gid_text.text + len, sizeof(gid_text.text) - len, "%s%04x",
			      i ? ":" : "", load_be16(gid->bytes + i));
	return gid_text;
}
