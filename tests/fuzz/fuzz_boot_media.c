/* One sector, as a partition table, an El Torito boot record and a boot catalogue. */
#include <stdlib.h>
#include <string.h>

#include "platform/bios/san/media.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t sector[2048] = { 0 }, first_sector[512];
	struct el_torito_image image;

	memcpy(sector, data, MIN(size, sizeof(sector)));
	memcpy(first_sector, sector, sizeof(first_sector));

	struct geometry geometry = geometry_guess(first_sector, (uint64_t)size << (size % 48));

	if (geometry.cylinders - 1 >= 1024 || geometry.heads - 1 >= 255 ||
	    geometry.sectors - 1 >= 63)
		abort();
	el_torito_find_catalogue(sector);
	if (!el_torito_choose_image(sector, &image) && (!image.length || !image.segment))
		abort();
	return 0;
}
