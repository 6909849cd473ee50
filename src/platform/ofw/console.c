/* The console that the firmware has chosen: in a partition, its virtual terminal. */
#include <ipxe/platform.h>

#include "ofw.h"

/* A terminal that nobody has open may take nothing for good. */
#define WRITE_PATIENCE_US 200000

static uint32_t input, output;
static bool stalled;

void ofw_console_init(void)
{
	uint32_t chosen = ofw_node("/chosen");

	input = ofw_number(chosen, "stdin", 0);
	output = ofw_number(chosen, "stdout", 0);
}

static void write_bytes(struct span bytes)
{
	deadline_t deadline = platform_time_us() + WRITE_PATIENCE_US;

	while (output && bytes.len) {
		int32_t taken = OFW_ASK("write", output, ofw_cell(bytes.data), bytes.len);

		if (taken > 0 && span_take(&bytes, taken, NULL)) {
			stalled = false;
			deadline = platform_time_us() + WRITE_PATIENCE_US;
		} else if (stalled || deadline_passed(deadline)) {
			stalled = true;
			return;
		}
	}
}

void platform_console_write(const char *text, size_t len)
{
	struct span rest = span_of(text, len), line;

	for (; span_take_until(&rest, '\n', &line); write_bytes(span_of_string("\r\n")))
		write_bytes(line);
	write_bytes(rest);
}

int platform_console_read(void)
{
	uint8_t byte = 0;

	return input && OFW_ASK("read", input, ofw_cell(&byte), 1) == 1 ? byte : -1;
}
