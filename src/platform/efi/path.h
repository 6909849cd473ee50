/* Device paths. New ones are for mem_free, and NULL without memory. */
#pragma once

#include <ipxe/endian.h>
#include <ipxe/span.h>

#include "uefi/base.h"

static inline size_t efi_node_len(const struct efi_path *node)
{
	return load_le16(node->len);
}

static inline enum efi_node_kind efi_node_kind(const struct efi_path *node)
{
	return node->type << 8 | node->subtype;
}

/* A node too short to hold its own header also ends the path. */
static inline bool efi_node_is_end(const struct efi_path *node)
{
	return node->type == EFI_NODE_END >> 8 || efi_node_len(node) < sizeof(*node);
}

static inline const struct efi_path *efi_node_next(const struct efi_path *node)
{
	return (const void *)((const uint8_t *)node + efi_node_len(node));
}

static inline struct span efi_node_data(const struct efi_path *node)
{
	return span_of(node + 1, efi_node_len(node) - sizeof(*node));
}

/* For a path from outside: whether its end node lies within the bytes. */
bool efi_path_is_whole(struct span bytes);
const struct efi_path *efi_path_find(const struct efi_path *path, enum efi_node_kind kind);
bool efi_path_starts_with(const struct efi_path *path, const struct efi_path *prefix);

struct efi_path *efi_path_copy(const struct efi_path *path);
/* `parent` may be NULL. */
struct efi_path *efi_path_with_node(const struct efi_path *parent, enum efi_node_kind kind,
				    struct span data);
struct efi_path *efi_path_with_file(const struct efi_path *parent, const char *name);

/* The file nodes, joined by backslashes. Empty if there are none, or `path` is NULL. */
char *efi_path_file_name(const struct efi_path *path);
