#include "wire/speed.h"

static const struct {
	unsigned int gbps;
	uint8_t code;
} rates[] = {
	[LAB_SPEED_SDR] = { 10, 3 },   [LAB_SPEED_DDR] = { 20, 6 },   [LAB_SPEED_QDR] = { 40, 7 },
	[LAB_SPEED_FDR] = { 56, 12 },  [LAB_SPEED_EDR] = { 100, 16 }, [LAB_SPEED_HDR] = { 200, 17 },
	[LAB_SPEED_NDR] = { 400, 21 },
};

enum lab_speed lab_speed_fastest(unsigned int speeds, unsigned int extended_speeds)
{
	return 32 - __builtin_clz(1 | (speeds & 7) | (extended_speeds & 15) << 3);
}

uint8_t lab_speed_rate_code(enum lab_speed speed)
{
	return rates[speed].code;
}

enum lab_speed lab_speed_of_gbps(unsigned int gbps)
{
	enum lab_speed speed = LAB_SPEED_NDR;

	while (speed && rates[speed].gbps != gbps)
		speed--;
	return speed;
}
