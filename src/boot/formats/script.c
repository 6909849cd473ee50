/* iPXE scripts, which the shell runs. */
#include <ipxe/image.h>
#include <ipxe/string.h>
#include "../describe.h"

enum image_match script_probe(struct span file)
{
	file = text_start(file);
	if (!span_take_prefix(&file, "#!ipxe") && !span_take_prefix(&file, "#!gpxe"))
		return IMAGE_MATCH_NONE;
	return !file.len || is_space(file.data[0]) ? IMAGE_MATCH_EXACT : IMAGE_MATCH_NONE;
}
