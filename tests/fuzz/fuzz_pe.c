/* What the UEFI platform reads from outside: PE headers, device paths and load options. */
#include <stdlib.h>

#include <ipxe/memory.h>

#include "platform/efi/path.h"
#include "platform/efi/pe.h"
#include "platform/efi/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = span_of(data, size);
	struct pe_header header;
	uint32_t address;

	if (!pe_parse(input, &header) && pe_address_of(&header, size, &address))
		abort(); /* a section lies beyond the file */
	if (efi_path_is_whole(input))
		mem_free(efi_path_file_name((const struct efi_path *)data));

	char *options = efi_text_to_utf8(input);
	efi_commands_in_options(options, "ibboot.efi");
	mem_free(efi_text_from_utf8(options));
	mem_free(options);
	return 0;
}
