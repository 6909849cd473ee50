/* Speeds and widths as PortInfo gives them, and the rates and routes of the administrator's
 * records. */
#include <ipxe/endian.h>
#include <ipxe/ib_cm.h>

#include "unit.h"

#define EXTENDED_SPEEDS (1 << 14)
#define BOTH_MASKS (EXTENDED_SPEEDS | 1 << 15)
#define HDR (1 << 5)
#define NDR (1 << 10)

static const struct link {
	uint32_t capabilities;
	uint16_t capabilities2;
	uint8_t width, speed, extended_speed, mellanox_speed;
	const char *text;
} links[] = {
	{ 0, 0, 1, 1, 0, 0, "2.5 Gb/s (1X SDR)" },
	{ 0, 0, 8, 2, 0, 0, "60 Gb/s (12X DDR)" },
	{ 0, 0, 2, 4, 0, 0, "40 Gb/s (4X QDR)" },
	{ 0, 0, 2, 4, 1, 0, "40 Gb/s (4X QDR)" }, /* the field is reserved without the flag */
	{ EXTENDED_SPEEDS, 0, 2, 4, 0, 1, "40 Gb/s (4X FDR10)" },
	{ EXTENDED_SPEEDS, 0, 2, 4, 1, 1, "56 Gb/s (4X FDR)" },
	{ EXTENDED_SPEEDS, 0, 2, 4, 2, 0, "100 Gb/s (4X EDR)" },
	{ BOTH_MASKS, HDR, 16, 4, 4, 0, "100 Gb/s (2X HDR)" },
	{ BOTH_MASKS, HDR, 2, 4, 4, 0, "200 Gb/s (4X HDR)" },
	{ BOTH_MASKS, HDR | NDR, 2, 4, 8, 0, "400 Gb/s (4X NDR)" },
	{ BOTH_MASKS, NDR, 4, 4, 8, 0, "800 Gb/s (8X NDR)" },
	{ BOTH_MASKS, HDR, 2, 4, 8, 0, "40 Gb/s (4X QDR)" },
	{ EXTENDED_SPEEDS, HDR, 2, 4, 4, 0, "40 Gb/s (4X QDR)" },
	{ 0, 0, 2, 8, 0, 0, "unknown" },
};

static int describe_link(struct ib_port *port, void *mad, const struct ib_completion *from,
			 const void *grh)
{
	const struct link *link = port->device->driver_data;
	uint8_t *data = (uint8_t *)mad + 64;

	(void)from, (void)grh;
	if (load_be16((uint8_t *)mad + 16) == 0xff90) {
		data[15] = link->mellanox_speed;
		return 0;
	}
	store_be32(data + 20, link->capabilities);
	data[31] = link->width;
	data[32] = IB_PORT_ACTIVE;
	data[35] = link->speed << 4;
	store_be16(data + 60, link->capabilities2);
	data[62] = link->extended_speed << 4;
	return 0;
}

static void each_speed_and_width_has_its_name(void **state)
{
	static const struct ib_device_ops ops = { .process_mad = describe_link };
	struct ib_device device = { .ops = &ops, .limits.flags = IB_CAN_VENDOR_SMP };
	struct ib_port_attr attr;

	(void)state;
	device.ports[0].device = &device;
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		device.driver_data = (void *)&links[i];
		assert_int_equal(ib_query_port_by_smp(device.ports, &attr), 0);
		assert_string_equal(ib_rate_text(&attr).text, links[i].text);
	}
}

static const struct ib_gid gid;

static struct ib_path parse_path(uint8_t rate, uint8_t hop_limit)
{
	uint8_t mad[IB_MAD_BYTES] = { [17] = 0x35,
				      [56 + 41] = 7,
				      [56 + 47] = hop_limit,
				      [56 + 54] = IB_MTU_2048,
				      0x80 | rate };
	struct ib_path path;

	assert_int_equal(ib_sa_parse_path(span_of(mad, sizeof(mad)), &gid, &path), 0);
	return path;
}

static void records_carry_every_rate(void **state)
{
	static const unsigned int mbps_from_code_2[] = { 2500,	 10000,	 30000,	  5000,	  20000,
							 40000,	 60000,	 80000,	  120000, 14000,
							 56000,	 112000, 168000,  25000,  100000,
							 200000, 300000, 28000,	  50000,  400000,
							 600000, 800000, 1200000, 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(mbps_from_code_2); i++) {
		uint8_t mad[IB_MAD_BYTES] = { [17] = 0x38,
					      [56 + 36] = 0xc0,
					      [56 + 38] = IB_MTU_2048,
					      [56 + 42] = 0x80 | (i + 2) };
		struct ib_group group;

		assert_int_equal(ib_sa_parse_group(span_of(mad, sizeof(mad)), &gid, &group), 0);
		assert_int_equal(ib_rate_mbps(group.address.rate), mbps_from_code_2[i]);
		assert_int_equal(ib_rate_mbps(parse_path(i + 2, 0).address.rate),
				 mbps_from_code_2[i]);
	}
}

static void any_hop_limit_asks_for_a_grh(void **state)
{
	(void)state;
	for (uint8_t hops = 0; hops < 3; hops++) {
		uint8_t request[IB_MAD_BYTES] = {
			[17] = 0x10, [24 + 50] = IB_MTU_2048 << 4, [24 + 53] = 7, [24 + 93] = hops
		};
		struct ib_cm_offer offer;

		assert_int_equal(parse_path(IB_RATE_10, hops).address.has_grh, hops > 0);
		assert_true(ib_cm_parse_offer(span_of(request, sizeof(request)), &offer));
		assert_int_equal(offer.path.address.has_grh, hops > 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_speed_and_width_has_its_name),
		cmocka_unit_test(records_carry_every_rate),
		cmocka_unit_test(any_hop_limit_asks_for_a_grh),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
