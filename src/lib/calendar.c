/* Gregorian dates as seconds since 1970. */
#include <ipxe/calendar.h>

static bool is_leap(unsigned int year)
{
	return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static unsigned int days_in_month(unsigned int year, unsigned int month)
{
	static const uint8_t days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return days[month - 1] + (month == 2 && is_leap(year));
}

bool calendar_to_unix(const struct calendar_time *time, uint64_t *unix_seconds)
{
	if (time->year < 1970 || time->year > 9999 || time->month < 1 || time->month > 12 ||
	    time->day < 1 || time->day > days_in_month(time->year, time->month) ||
	    time->hour > 23 || time->minute > 59 || time->second > 59)
		return false;

	uint64_t days = time->day - 1;

	for (unsigned int year = 1970; year < time->year; year++)
		days += 365 + is_leap(year);
	for (unsigned int month = 1; month < time->month; month++)
		days += days_in_month(time->year, month);
	*unix_seconds = ((days * 24 + time->hour) * 60 + time->minute) * 60 + time->second;
	return true;
}

struct calendar_time calendar_from_unix(uint64_t unix_seconds)
{
	struct calendar_time time = {
		.year = 1970,
		.month = 1,
		.hour = unix_seconds / 3600 % 24,
		.minute = unix_seconds / 60 % 60,
		.second = unix_seconds % 60,
	};
	uint32_t days = unix_seconds / 86400;

	while (days >= days_in_month(time.year, time.month)) {
		days -= days_in_month(time.year, time.month);
		time.year += time.month == 12;
		time.month = time.month % 12 + 1;
	}
	time.day = days + 1;
	return time;
}
