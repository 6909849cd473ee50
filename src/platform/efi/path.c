#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>

#include "path.h"
#include "text.h"

/* Without the end node. */
static size_t path_len(const struct efi_path *path)
{
	size_t len = 0;

	for (; path && !efi_node_is_end(path); path = efi_node_next(path))
		len += efi_node_len(path);
	return len;
}

bool efi_path_is_whole(struct span bytes)
{
	while (bytes.len >= sizeof(struct efi_path)) {
		const struct efi_path *node = (const void *)bytes.data;

		if (efi_node_is_end(node))
			return efi_node_len(node) == sizeof(*node);
		if (!span_take(&bytes, efi_node_len(node), NULL))
			break;
	}
	return false;
}

const struct efi_path *efi_path_find(const struct efi_path *path, enum efi_node_kind kind)
{
	for (; path && !efi_node_is_end(path); path = efi_node_next(path))
		if (efi_node_kind(path) == kind)
			return path;
	return NULL;
}

bool efi_path_starts_with(const struct efi_path *path, const struct efi_path *prefix)
{
	size_t len = path_len(prefix);

	return path && len && path_len(path) >= len && memcmp(path, prefix, len) == 0;
}

static uint8_t *put_node(uint8_t *to, enum efi_node_kind kind, struct span data)
{
	struct efi_path *node = (struct efi_path *)to;

	node->type = kind >> 8;
	node->subtype = kind;
	store_le16(node->len, sizeof(*node) + data.len);
	if (data.len)
		memcpy(node + 1, data.data, data.len);
	return to + efi_node_len(node);
}

struct efi_path *efi_path_copy(const struct efi_path *path)
{
	size_t len = path_len(path);
	uint8_t *copy = mem_alloc(len + sizeof(*path));

	if (copy)
		put_node((uint8_t *)memcpy(copy, path, len) + len, EFI_NODE_END, span_of(NULL, 0));
	return (struct efi_path *)copy;
}

struct efi_path *efi_path_with_node(const struct efi_path *parent, enum efi_node_kind kind,
				    struct span data)
{
	if (data.len > UINT16_MAX - sizeof(*parent)) {
		error_store(-ENOMEM, "The name is too long for a UEFI device path.");
		return NULL;
	}

	size_t len = path_len(parent);
	uint8_t *path = mem_alloc(len + data.len + 2 * sizeof(*parent));
	if (!path)
		return NULL;
	if (len)
		memcpy(path, parent, len);
	put_node(put_node(path + len, kind, data), EFI_NODE_END, span_of(NULL, 0));
	return (struct efi_path *)path;
}

struct efi_path *efi_path_with_file(const struct efi_path *parent, const char *name)
{
	efi_char_t *text = efi_text_from_utf8(name);
	if (!text)
		return NULL;

	struct efi_path *path =
		efi_path_with_node(parent, EFI_NODE_FILE, span_of(text, efi_text_size(text)));
	mem_free(text);
	return path;
}

char *efi_path_file_name(const struct efi_path *path)
{
	char *name = mem_strdup("");

	while (name && (path = efi_path_find(path, EFI_NODE_FILE))) {
		char *before = name, *part = efi_text_to_utf8(efi_node_data(path));
		bool separated = !*efi_base_name(before) || (part && *part == '\\');

		name = part ? mem_format("%s%s%s", before, separated ? "" : "\\", part) : NULL;
		mem_free(part);
		mem_free(before);
		path = efi_node_next(path);
	}
	return name;
}
