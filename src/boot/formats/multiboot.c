/* The Multiboot header (section 3.1), and the 32-bit ELF file that is mostly around it. */
#include <ipxe/decompress.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/multiboot.h>
#include <ipxe/string.h>

#define HEADER_MAGIC 0x1badb002
#define HEADER_WITHIN_BYTES (8 * KIB)
#define FLAGS_COMPULSORY 0xffff
/* Modules on page boundaries, memory sizes, and a video mode, which a loader may leave as it is. */
#define FLAGS_KNOWN 0x7
#define FLAG_HAS_ADDRESSES 0x10000

enum {
	HEADER_FLAGS = 4,
	HEADER_CHECKSUM = 8,
	HEADER_SHORT_BYTES = 12,
	HEADER_OWN_ADDRESS = 12,
	HEADER_LOAD_ADDRESS = 16,
	HEADER_LOAD_END = 20,
	HEADER_BSS_END = 24,
	HEADER_ENTRY = 28,
	HEADER_LONG_BYTES = 32,
};

#define ELF_32_BIT_LITTLE_ENDIAN "\177ELF\1\1"
#define ELF_LOADABLE 1

enum {
	ELF_ENTRY = 24,
	ELF_TABLE_OFFSET = 28,
	ELF_ROW_BYTES = 42,
	ELF_ROW_COUNT = 44,
	ELF_HEADER_BYTES = 52,
};

enum {
	ROW_TYPE = 0,
	ROW_OFFSET = 4,
	ROW_VIRTUAL = 8,
	ROW_PHYSICAL = 12,
	ROW_FILE_SIZE = 16,
	ROW_MEMORY_SIZE = 20,
	ROW_BYTES = 32,
};

static const uint8_t *find_header(struct span file)
{
	for (size_t at = 0; at + HEADER_SHORT_BYTES <= MIN(file.len, HEADER_WITHIN_BYTES);
	     at += 4) {
		const uint8_t *header = file.data + at;

		if (load_le32(header) == HEADER_MAGIC &&
		    !(uint32_t)(HEADER_MAGIC + load_le32(header + HEADER_FLAGS) +
				load_le32(header + HEADER_CHECKSUM)))
			return header;
	}
	return NULL;
}

struct sample {
	struct sink sink;
	size_t len;
	uint8_t bytes[HEADER_WITHIN_BYTES];
};

static int sample_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct sample *sample = container_of(sink, struct sample, sink);

	*room = sample->bytes + sample->len;
	*len = sizeof(sample->bytes) - sample->len;
	return *len ? 0 : -ENOSPC;
}

static int sample_commit(struct sink *sink, size_t len)
{
	container_of(sink, struct sample, sink)->len += len;
	return 0;
}

static bool has_header_once_unpacked(struct span file)
{
	struct sample *sample = mem_alloc(sizeof(*sample));
	struct sink *decompressor = sample ? decompressor_create(&sample->sink) : NULL;
	bool found = false;

	if (decompressor) {
		sample->sink = (struct sink){ .reserve = sample_reserve, .commit = sample_commit };
		/* This fails once the sample is full. Damage is reported when the file is run. */
		sink_write(decompressor,
			   span_of(file.data, MIN(file.len, 2 * HEADER_WITHIN_BYTES)));
		found = find_header(span_of(sample->bytes, sample->len));
	}
	decompressor_destroy(decompressor);
	mem_free(sample);
	return found;
}

bool multiboot_is_packed(struct span file)
{
	return span_take_prefix(&file, "\x1f\x8b");
}

/* Some Linux kernels and UEFI programs have the header too, and are better run as what they are. */
enum image_match multiboot_probe(struct span file)
{
	bool found =
		multiboot_is_packed(file) ? has_header_once_unpacked(file) : !!find_header(file);

	return found ? IMAGE_MATCH_CONTAINER : IMAGE_MATCH_NONE;
}

static int cut_short(void)
{
	return error_set(-EPIPE, "The file ends before the kernel that its header describes.");
}

static int contradictory(void)
{
	return error_set(-ENOEXEC, "The addresses in this kernel's header contradict one another.");
}

static int add_segment(struct multiboot_kernel *kernel, struct span file, uint64_t offset,
		       uint64_t len, uint64_t address, uint64_t size)
{
	struct span bytes = span_of(file.data, 0);

	if (len > size || size > UINT32_MAX || address + size > 4 * GIB)
		return contradictory();
	if (len && (!span_take(&file, offset, NULL) || !span_take(&file, len, &bytes)))
		return cut_short();
	if (kernel->segment_count == ARRAY_SIZE(kernel->segments))
		return error_set(-ENOEXEC, "This kernel has more than %d segments.",
				 MULTIBOOT_MAX_SEGMENTS);
	kernel->segments[kernel->segment_count++] =
		(struct multiboot_segment){ bytes, address, size };
	kernel->start = MIN(kernel->start, address);
	kernel->end = MAX(kernel->end, address + size);
	return 0;
}

static bool is_loaded(const struct multiboot_kernel *kernel, uint32_t address)
{
	for (size_t i = 0; i < kernel->segment_count; i++)
		if (address - kernel->segments[i].address < kernel->segments[i].bytes.len)
			return true;
	return false;
}

static int parse_elf(struct span file, struct multiboot_kernel *kernel)
{
	struct span table = file, row;

	if (file.len < ELF_HEADER_BYTES ||
	    !span_take(&table, load_le32(file.data + ELF_TABLE_OFFSET), NULL))
		return cut_short();

	uint32_t entry = load_le32(file.data + ELF_ENTRY), translated = entry;

	for (size_t left = load_le16(file.data + ELF_ROW_COUNT); left; left--) {
		if (!span_take(&table, MAX(load_le16(file.data + ELF_ROW_BYTES), ROW_BYTES), &row))
			return cut_short();

		uint32_t address = load_le32(row.data + ROW_PHYSICAL);
		uint32_t size = load_le32(row.data + ROW_MEMORY_SIZE);
		uint32_t entry_offset = entry - load_le32(row.data + ROW_VIRTUAL);

		if (load_le32(row.data + ROW_TYPE) != ELF_LOADABLE || !size)
			continue;

		int rc = add_segment(kernel, file, load_le32(row.data + ROW_OFFSET),
				     load_le32(row.data + ROW_FILE_SIZE), address, size);

		if (rc)
			return rc;
		if (entry_offset < size)
			translated = address + entry_offset;
	}
	/* Kernels that run at a high virtual address give either kind. */
	kernel->entry = is_loaded(kernel, entry) ? entry : translated;
	return 0;
}

static int parse_addresses(struct span file, const uint8_t *header, struct multiboot_kernel *kernel)
{
	size_t header_offset = header - file.data;

	if (header_offset + HEADER_LONG_BYTES > file.len)
		return cut_short();

	uint32_t own_address = load_le32(header + HEADER_OWN_ADDRESS);
	uint32_t start = load_le32(header + HEADER_LOAD_ADDRESS);
	uint32_t load_end = load_le32(header + HEADER_LOAD_END);
	uint32_t bss_end = load_le32(header + HEADER_BSS_END);

	if (own_address < start || own_address - start > header_offset ||
	    (load_end && load_end < start) || (bss_end && bss_end < start))
		return contradictory();

	size_t offset = header_offset - (own_address - start);
	size_t len = load_end ? load_end - start : file.len - offset;

	kernel->entry = load_le32(header + HEADER_ENTRY);
	return add_segment(kernel, file, offset, len, start, bss_end ? bss_end - start : len);
}

int multiboot_parse(struct span file, struct multiboot_kernel *kernel)
{
	const uint8_t *header = find_header(file);
	struct span rest = file;
	int rc;

	if (!header)
		return error_set(-ENOEXEC, "This file has no Multiboot header.");

	uint32_t flags = load_le32(header + HEADER_FLAGS);

	if (flags & FLAGS_COMPULSORY & ~FLAGS_KNOWN)
		return error_set(-ENOEXEC, "This kernel demands unknown Multiboot features (%#x).",
				 flags & FLAGS_COMPULSORY & ~FLAGS_KNOWN);
	*kernel = (struct multiboot_kernel){ .start = UINT64_MAX };
	/* Where a file has both, iPXE goes by ELF, and kernels rely on that. */
	if (span_take_prefix(&rest, ELF_32_BIT_LITTLE_ENDIAN))
		rc = parse_elf(file, kernel);
	else if (flags & FLAG_HAS_ADDRESSES)
		rc = parse_addresses(file, header, kernel);
	else
		rc = error_set(-ENOEXEC, "This Multiboot kernel is no 32-bit ELF file, and its "
					 "header gives no addresses.");
	if (!rc && !is_loaded(kernel, kernel->entry))
		rc = error_set(-ENOEXEC, "This kernel's entry, %#x, lies outside its code.",
			       kernel->entry);
	return rc;
}

static const struct image_format multiboot_format = {
	.probe = multiboot_probe,
	.offered_as = "multiboot",
	.name = "a Multiboot kernel, which needs a BIOS. Under UEFI, Xen starts from xen.efi",
};
TABLE_ENTRY(image_formats, multiboot_format);
