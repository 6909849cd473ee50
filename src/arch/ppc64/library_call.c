/* The libraries are compiled with our own flags here, so they expect nothing more than we do. */
#include <ipxe/platform.h>

int platform_library_call(int (*function)(void *argument), void *argument)
{
	return function(argument);
}
