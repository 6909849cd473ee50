/* The debug setting: a log of what drivers and their cards say to each other. */
#include <ipxe/console.h>
#include <ipxe/settings.h>

#include "manager.h"

SETTING(debug_setting, "debug", SETTING_BOOLEAN, "log the cards' commands and events");

static void print(const struct ib_device *device, const char *text)
{
	if (setting_boolean(NULL, &debug_setting, false))
		console_printf("%s: %s\n", device->parent->name, text);
}

void ib_debug(struct ib_device *device, const char *pattern, ...)
{
	char text[128];
	va_list values;

	va_start(values, pattern);
	vformat(text, sizeof(text), pattern, values);
	va_end(values);
	if (!device->quiet)
		print(device, text);
}

void ib_command_failed(struct ib_device *device, const char *pattern, ...)
{
	va_list values;

	va_start(values, pattern);
	vformat(device->failed_command, sizeof(device->failed_command), pattern, values);
	va_end(values);
	print(device, device->failed_command);
}
