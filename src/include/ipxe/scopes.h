/* For scopes that are always there, and read the machine by numbers: pci/0x18.0.2 */
#pragma once

#include <ipxe/settings.h>

/* An entry's scope is in the tree from the start. */
TABLE_DECLARE(permanent_scopes, struct setting_scope *const);

#define PERMANENT_SCOPE(name_, fetch_)                                         \
	static struct setting_scope fetch_##_scope = { .name = (name_),        \
						       .fetch = (fetch_),      \
						       .only_by_name = true }; \
	static struct setting_scope *const fetch_##_entry = &fetch_##_scope;   \
	TABLE_ENTRY(permanent_scopes, fetch_##_entry)

/* Numbers joined by dots. Each moves those before it up by a byte, and may itself be wider. */
bool setting_parse_wide_tag(const char *name, uint64_t *tag);

bool setting_scope_exists(const char *path);
