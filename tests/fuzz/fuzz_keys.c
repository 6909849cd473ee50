/* Bytes from the keyboard: escape sequences, the line editor, history and completion. */
#include "shell_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *keys = mem_string_of(span_of(data, size));

	shell_fuzz_begin(30);
	host_console_type(keys);
	mem_free(keys);
	shell_prompt();
	return shell_fuzz_end();
}
