/* The widths and speeds of links, and the rates of paths and groups. */
#include <ipxe/infiniband.h>

#define FIRST_EXTENDED_SPEED 3
#define FDR10 8

static const struct speed {
	char name[6];
	uint16_t tenths; /* of a Gb/s, on one lane */
} speeds[] = { { "SDR", 25 },	{ "DDR", 50 },	 { "QDR", 100 },
	       { "FDR", 140 },	{ "EDR", 250 },	 { "HDR", 500 },
	       { "NDR", 1000 }, { "XDR", 2000 }, [FDR10] = { "FDR10", 100 } };

/* In PortInfo each width and each speed is one bit. These two give 0 or NULL for an unknown one. */
static unsigned int lanes_of(const struct ib_port_attr *attr)
{
	static const uint8_t lanes[] = { 1, 4, 8, 12, 2 };

	return attr->width && attr->width < 1 << ARRAY_SIZE(lanes) ? lanes[log2_floor(attr->width)]
								   : 0;
}

static const struct speed *speed_of(const struct ib_port_attr *attr)
{
	if (attr->extended_speed)
		return &speeds[FIRST_EXTENDED_SPEED +
			       log2_floor((attr->extended_speed & 0x1f) | 1)];
	if (!attr->speed || attr->speed >= 1 << FIRST_EXTENDED_SPEED)
		return NULL;
	return &speeds[attr->is_fdr10 ? FDR10 : log2_floor(attr->speed)];
}

unsigned int ib_port_mbps(const struct ib_port_attr *attr)
{
	const struct speed *speed = speed_of(attr);

	return speed && attr->state != IB_PORT_DOWN ? lanes_of(attr) * speed->tenths * 100 : 0;
}

struct short_text ib_rate_text(const struct ib_port_attr *attr)
{
	struct short_text rate = { "none" };
	unsigned int mbps = ib_port_mbps(attr);

	if (mbps)
		format(rate.text, sizeof(rate.text), "%u%s Gb/s (%uX %s)", mbps / 1000,
		       mbps % 1000 ? ".5" : "", lanes_of(attr), speed_of(attr)->name);
	else if (attr->state != IB_PORT_DOWN && attr->width && attr->speed | attr->extended_speed)
		return (struct short_text){ "unknown" };
	return rate;
}

unsigned int ib_rate_mbps(enum ib_rate rate)
{
	static const uint16_t tenths[] = {
		[IB_RATE_2_5] = 25,   [IB_RATE_5] = 50,	      [IB_RATE_10] = 100,
		[IB_RATE_14] = 140,   [IB_RATE_20] = 200,     [IB_RATE_25] = 250,
		[IB_RATE_28] = 280,   [IB_RATE_30] = 300,     [IB_RATE_40] = 400,
		[IB_RATE_50] = 500,   [IB_RATE_56] = 560,     [IB_RATE_60] = 600,
		[IB_RATE_80] = 800,   [IB_RATE_100] = 1000,   [IB_RATE_112] = 1120,
		[IB_RATE_120] = 1200, [IB_RATE_168] = 1680,   [IB_RATE_200] = 2000,
		[IB_RATE_300] = 3000, [IB_RATE_400] = 4000,   [IB_RATE_600] = 6000,
		[IB_RATE_800] = 8000, [IB_RATE_1200] = 12000,
	};

	return rate < ARRAY_SIZE(tenths) ? tenths[rate] * 100 : 0;
}
