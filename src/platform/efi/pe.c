#include <ipxe/cpu.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/string.h>

#include "pe.h"

#define DOS_PE_OFFSET 0x3c
#define PE_SIGNATURE 0x00004550
#define PE32_PLUS 0x20b

enum {
	COFF_MACHINE = 4,
	COFF_SECTION_COUNT = 6,
	COFF_TIMESTAMP = 8,
	COFF_OPTIONAL_SIZE = 20,
	COFF_BYTES = 24,

	OPTIONAL_MAJOR_VERSION = 44,
	OPTIONAL_DIRECTORY_COUNT = 108,
	OPTIONAL_DIRECTORIES = 112,
	DIRECTORY_BYTES = 8,
	DIRECTORY_CERTIFICATES = 4,

	SECTION_NAME_BYTES = 8,
	SECTION_ADDRESS = 12,
	SECTION_FILE_SIZE = 16,
	SECTION_FILE_OFFSET = 20,
	SECTION_BYTES = 40,
};

/* The end of `size` bytes at `offset`, both of them 32-bit fields. */
static uint64_t end_of(const uint8_t *offset, const uint8_t *size)
{
	return load_le32(size) ? (uint64_t)load_le32(offset) + load_le32(size) : 0;
}

static uint64_t signature_end(struct span optional)
{
	const size_t at = OPTIONAL_DIRECTORIES + DIRECTORY_CERTIFICATES * DIRECTORY_BYTES;

	if (optional.len < at + DIRECTORY_BYTES ||
	    load_le32(optional.data + OPTIONAL_DIRECTORY_COUNT) <= DIRECTORY_CERTIFICATES)
		return 0;
	return end_of(optional.data + at, optional.data + at + sizeof(uint32_t));
}

int pe_parse(struct span file, struct pe_header *header)
{
	struct span rest = file, coff, optional, section;

	if (file.len < DOS_PE_OFFSET + sizeof(uint32_t) || file.data[0] != 'M' ||
	    file.data[1] != 'Z' || !span_take(&rest, load_le32(file.data + DOS_PE_OFFSET), NULL) ||
	    !span_take(&rest, COFF_BYTES, &coff) || load_le32(coff.data) != PE_SIGNATURE)
		return error_set(-ENOEXEC, "it has no EFI entry point, which UEFI needs.");
	if (load_le16(coff.data + COFF_MACHINE) != CPU_PE_MACHINE)
		return error_set(-ENOEXEC,
				 "it is built for machine type 0x%04x, not for " CPU_PE_MACHINE_NAME
				 ".",
				 load_le16(coff.data + COFF_MACHINE));
	if (!span_take(&rest, load_le16(coff.data + COFF_OPTIONAL_SIZE), &optional) ||
	    optional.len < OPTIONAL_DIRECTORIES || load_le16(optional.data) != PE32_PLUS ||
	    !span_take(&rest, load_le16(coff.data + COFF_SECTION_COUNT) * SECTION_BYTES,
		       &header->sections))
		return error_set(-ENOEXEC, "its PE header is damaged.");

	uint64_t needed = signature_end(optional);
	header->is_signed = needed != 0;
	header->major_version = load_le16(optional.data + OPTIONAL_MAJOR_VERSION);

	for (rest = header->sections; span_take(&rest, SECTION_BYTES, &section);) {
		uint64_t end = end_of(section.data + SECTION_FILE_OFFSET,
				      section.data + SECTION_FILE_SIZE);
		needed = MAX(needed, end);
	}
	if (needed > file.len)
		return error_set(-ENOEXEC, "it is cut short: %zu bytes of %llu.", file.len,
				 (unsigned long long)needed);
	return 0;
}

bool pe_has_section(const struct pe_header *header, const char *name)
{
	struct span rest = header->sections, section;

	while (span_take(&rest, SECTION_BYTES, &section))
		if (strncmp((const char *)section.data, name, SECTION_NAME_BYTES) == 0)
			return true;
	return false;
}

bool pe_address_of(const struct pe_header *header, uint32_t file_offset, uint32_t *address)
{
	struct span rest = header->sections, section;

	while (span_take(&rest, SECTION_BYTES, &section)) {
		uint32_t start = load_le32(section.data + SECTION_FILE_OFFSET);

		if (file_offset >= start &&
		    file_offset - start < load_le32(section.data + SECTION_FILE_SIZE)) {
			*address = load_le32(section.data + SECTION_ADDRESS) + file_offset - start;
			return true;
		}
	}
	return false;
}

uint32_t pe_loaded_timestamp(const uint8_t *base)
{
	return load_le32(base + load_le32(base + DOS_PE_OFFSET) + COFF_TIMESTAMP);
}
