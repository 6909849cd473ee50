/* An SMBIOS table, after four bytes that name a raw field of it. */
#include <ipxe/format.h>
#include "shell_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t field[4], uuid[16];
	char text[200], *expanded;

	platform.smbios = span_of(data, size);
	if (!span_take_bytes(&platform.smbios, field, sizeof(field)))
		return 0;
	platform.smbios_version = size % 2 ? 0x0205 : 0x0300;
	format(text, sizeof(text),
	       "${smbios/%u.%u.%u.%u}${uuid}${asset}${board-serial}?${serial}${product}", field[0],
	       field[1], field[2], field[3]);
	if (!settings_expand(text, &expanded))
		mem_free(expanded);
	smbios_uuid_for_dhcp(uuid);
	return 0;
}
