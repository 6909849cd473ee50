/* The MC146818 clock in CMOS. */
#include <ipxe/calendar.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include <ipxe/time.h>

#include "../../arch/x86/cpu.h"

#define CMOS_INDEX 0x70
#define CMOS_DATA 0x71

enum {
	RTC_SECOND = 0,
	RTC_MINUTE = 2,
	RTC_HOUR = 4,
	RTC_DAY = 7,
	RTC_MONTH = 8,
	RTC_YEAR = 9,
	RTC_A = 10,
	RTC_B = 11,
	RTC_REGISTERS
};

#define RTC_A_UPDATING 0x80
#define RTC_B_24_HOURS 0x02
#define RTC_B_BINARY 0x04
#define RTC_HOUR_PM 0x80

static void read_registers(uint8_t *registers)
{
	uint64_t flags = interrupts_mask();

	for (int i = 0; i < RTC_REGISTERS; i++) {
		outb(CMOS_INDEX, i);
		registers[i] = inb(CMOS_DATA);
	}
	interrupts_restore(flags);
}

/* Two equal readings outside an update cannot be torn. */
static bool read_stable(uint8_t *registers)
{
	deadline_t deadline = deadline_in_ms(200);
	uint8_t again[RTC_REGISTERS];

	do {
		read_registers(registers);
		read_registers(again);
		if (!(again[RTC_A] & RTC_A_UPDATING) && !memcmp(registers, again, sizeof(again)))
			return true;
	} while (!deadline_passed(deadline));
	return false;
}

static unsigned int decode(uint8_t value, uint8_t mode)
{
	return mode & RTC_B_BINARY ? value : (value >> 4) * 10 + (value & 0xf);
}

bool platform_wall_clock(uint64_t *unix_seconds)
{
	uint8_t rtc[RTC_REGISTERS];

	if (!read_stable(rtc))
		return false;

	uint8_t mode = rtc[RTC_B];
	struct calendar_time time = {
		.year = 2000 + decode(rtc[RTC_YEAR], mode),
		.month = decode(rtc[RTC_MONTH], mode),
		.day = decode(rtc[RTC_DAY], mode),
		.hour = decode(rtc[RTC_HOUR] & ~RTC_HOUR_PM, mode),
		.minute = decode(rtc[RTC_MINUTE], mode),
		.second = decode(rtc[RTC_SECOND], mode),
	};

	if (!(mode & RTC_B_24_HOURS))
		time.hour = time.hour % 12 + (rtc[RTC_HOUR] & RTC_HOUR_PM ? 12 : 0);
	return calendar_to_unix(&time, unix_seconds);
}
