#include <ipxe/string.h>

#include "vmlinux.h"

#define ELF_64_BIT "\177ELF\2"
#define ORDER_LITTLE 1
#define ORDER_BIG 2
#define MACHINE_PPC64 21
#define LOADABLE 1
#define KERNEL_BASE 0xc000000000000000
#define MAX_KERNEL_BYTES GIB

enum {
	HEADER_ORDER = 5,
	HEADER_MACHINE = 18,
	HEADER_ENTRY = 24,
	HEADER_ROWS_OFFSET = 32,
	HEADER_SECTIONS_OFFSET = 40,
	HEADER_ROW_BYTES = 54,
	HEADER_ROW_COUNT = 56,
	HEADER_SECTION_BYTES = 58,
	HEADER_SECTION_COUNT = 60,
	HEADER_BYTES = 64,

	ROW_TYPE = 0,
	ROW_OFFSET = 8,
	ROW_ADDRESS = 16,
	ROW_FILE_BYTES = 32,
	ROW_MEMORY_BYTES = 40,
	ROW_BYTES = 56,
};

/* In the file's byte order. */
static uint64_t number_at(struct span file, size_t offset, size_t width)
{
	bool is_big = file.data[HEADER_ORDER] == ORDER_BIG;
	uint64_t value = 0;

	for (size_t i = 0; i < width; i++)
		value = value << 8 | file.data[offset + (is_big ? i : width - 1 - i)];
	return value;
}

static bool file_holds(struct span file, uint64_t offset, uint64_t len)
{
	return offset <= file.len && len <= file.len - offset;
}

enum image_match vmlinux_probe(struct span file)
{
	bool is_kernel =
		file.len >= HEADER_BYTES && !memcmp(file.data, ELF_64_BIT, strlen(ELF_64_BIT)) &&
		(file.data[HEADER_ORDER] == ORDER_LITTLE || file.data[HEADER_ORDER] == ORDER_BIG) &&
		number_at(file, HEADER_MACHINE, 2) == MACHINE_PPC64 &&
		number_at(file, HEADER_ENTRY, 8) >= KERNEL_BASE;

	return is_kernel ? IMAGE_MATCH_EXACT : IMAGE_MATCH_NONE;
}

static int cut_short(void)
{
	return error_set(-EPIPE, "this kernel is cut short: its ELF header promises more bytes.");
}

static int damaged(const char *how)
{
	return error_set(-ENOEXEC, "this kernel is damaged: %s.", how);
}

static int parse_segment(struct span file, size_t row, struct vmlinux *kernel)
{
	uint64_t offset = number_at(file, row + ROW_OFFSET, 8);
	uint64_t len = number_at(file, row + ROW_FILE_BYTES, 8);

	kernel->memory_bytes = number_at(file, row + ROW_MEMORY_BYTES, 8);
	kernel->entry = number_at(file, HEADER_ENTRY, 8) - number_at(file, row + ROW_ADDRESS, 8);
	if (len > kernel->memory_bytes || kernel->memory_bytes > MAX_KERNEL_BYTES)
		return damaged("its sizes cannot be right");
	if (!file_holds(file, offset, len))
		return cut_short();
	if (kernel->entry >= len || kernel->entry % 4)
		return damaged("its entry point is not in its code");
	kernel->bytes = span_of(file.data + offset, len);
	return 0;
}

int vmlinux_parse(struct span file, struct vmlinux *kernel)
{
	if (!vmlinux_probe(file))
		return error_set(-ENOEXEC, "this is not a vmlinux for 64-bit POWER.");

	uint64_t rows = number_at(file, HEADER_ROWS_OFFSET, 8);
	uint64_t rows_len = number_at(file, HEADER_ROW_COUNT, 2) * ROW_BYTES;
	size_t segment = 0, segments = 0;

	if (number_at(file, HEADER_ROW_BYTES, 2) != ROW_BYTES)
		return damaged("its program headers have the wrong size");
	/* The table of sections is not loaded, but it comes last, and so shows any cut. */
	if (!file_holds(file, rows, rows_len) ||
	    !file_holds(file, number_at(file, HEADER_SECTIONS_OFFSET, 8),
			number_at(file, HEADER_SECTION_COUNT, 2) *
				number_at(file, HEADER_SECTION_BYTES, 2)))
		return cut_short();
	for (size_t row = rows; row < rows + rows_len; row += ROW_BYTES) {
		if (number_at(file, row + ROW_TYPE, 4) == LOADABLE) {
			segment = row;
			segments++;
		}
	}
	if (segments != 1)
		return error_set(-ENOEXEC, "it has %zu segments to load, and a vmlinux has one.",
				 segments);
	return parse_segment(file, segment, kernel);
}
