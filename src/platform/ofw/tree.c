/* Reads the device tree. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "client.h"

static uint32_t or_zero(uint32_t result)
{
	return result == OFW_FAILED ? 0 : result;
}

uint32_t ofw_node(const char *path)
{
	return or_zero(OFW_ASK("finddevice", ofw_cell(path)));
}

size_t ofw_property(uint32_t node, const char *name, void *value, size_t size)
{
	return node ? or_zero(OFW_ASK("getprop", node, ofw_cell(name), ofw_cell(value), size)) : 0;
}

void ofw_text(uint32_t node, const char *name, char *text, size_t size)
{
	size_t len = ofw_property(node, name, text, size);

	text[MIN(len, size - 1)] = 0;
}

uint64_t ofw_number(uint32_t node, const char *name, uint64_t if_missing)
{
	uint8_t cells[8] = { 0 };
	size_t len = ofw_property(node, name, cells, sizeof(cells));

	return len == 4 ? load_be32(cells) : len == 8 ? load_be64(cells) : if_missing;
}

/* Depth first. */
static uint32_t next_node(uint32_t node)
{
	uint32_t next = node ? or_zero(OFW_ASK("child", node)) : ofw_node("/");

	for (; node && !next; node = or_zero(OFW_ASK("parent", node)))
		next = or_zero(OFW_ASK("peer", node));
	return next;
}

uint32_t ofw_find(uint32_t node, const char *property, const char *text)
{
	while ((node = next_node(node))) {
		char value[256];
		size_t len = ofw_property(node, property, value, sizeof(value));

		for (struct span list = span_of(value, MIN(len, sizeof(value))); list.len;)
			if (span_equals(span_take_field(&list, 0), text))
				return node;
	}
	return 0;
}
