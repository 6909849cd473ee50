#include <ipxe/endian.h>
#include <ipxe/platform.h>
#include <ipxe/settings.h>

static bool compute_memsize(struct setting_value *value)
{
	uint32_t mib = platform_ram_bytes() / MIB;

	store_be32(value->room, mib);
	value->bytes = span_of(value->room, sizeof(mib));
	return mib;
}
SETTING(memsize_setting, "memsize", SETTING_INT32, "RAM in MiB", .compute = compute_memsize);
