/* Scripts: the grammar, options, expansion, types and menus. */
#include "shell_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = mem_alloc(size + sizeof("#!ipxe\n"));
	struct image *image;

	memcpy(text, "#!ipxe\n", sizeof("#!ipxe\n"));
	memcpy(text + strlen(text), data, size);
	shell_fuzz_begin(2);
	shell_fuzz_limit_passes(60);
	if (!image_from_bytes("child", span_of_string("#!ipxe\ninc n\nexit ${status}"), &image) &&
	    !image_from_bytes("script", span_of(text, size + strlen("#!ipxe\n")), &image))
		image_run(image, true);
	mem_free(text);
	return shell_fuzz_end();
}
