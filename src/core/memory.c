#include <ipxe/error.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>

struct block_header {
	_Alignas(16) size_t size;
};

static size_t bytes_in_use;

static struct block_header *header_of(void *block)
{
	return (struct block_header *)block - 1;
}

void *mem_alloc(size_t size)
{
	struct block_header *header =
		size < GIB ? platform_heap_alloc(sizeof(*header) + size) : NULL;

	if (!header) {
		error_store(-ENOMEM, "Out of memory: no room for %s more.", size_text(size).text);
		return NULL;
	}
	header->size = size;
	bytes_in_use += size;
	return memset(header + 1, 0, size);
}

void mem_free(void *block)
{
	if (!block)
		return;
	bytes_in_use -= header_of(block)->size;
	platform_heap_free(header_of(block));
}

void *mem_realloc(void *block, size_t size)
{
	void *moved = mem_alloc(size);

	if (moved && block) {
		memcpy(moved, block, MIN(size, header_of(block)->size));
		mem_free(block);
	}
	return moved;
}

char *mem_string_of(struct span span)
{
	char *text = mem_alloc(span.len + 1);

	if (text)
		span_take_bytes(&span, text, span.len);
	return text;
}

char *mem_strdup(const char *text)
{
	return mem_string_of(span_of_string(text));
}

char *mem_format(const char *pattern, ...)
{
	va_list values;

	va_start(values, pattern);
	size_t size = vformat(NULL, 0, pattern, values) + 1;
	char *text = mem_alloc(size);

	va_end(values);
	va_start(values, pattern);
	if (text)
		vformat(text, size, pattern, values);
	va_end(values);
	return text;
}

size_t mem_bytes_in_use(void)
{
	return bytes_in_use;
}
