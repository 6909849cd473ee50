#include <ipxe/console.h>
#include <ipxe/device.h>
#include <ipxe/platform.h>

void assertion_failed(const char *file, int line)
{
	static bool failing;

	console_printf("\nibboot has hit a fault of its own at %s:%d. Please report it.\n", file,
		       line);
	if (!failing) {
		failing = true;
		device_halt_all();
	}
	platform_abort();
}
