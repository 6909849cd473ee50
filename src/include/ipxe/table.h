/*
 * Linker tables: how a lower layer finds what the upper ones offer. A table is a section of
 * pointers, named table_<name>, whose bounds the linker supplies. It may be empty. Its order is
 * the link order, so nothing may depend on it.
 */
#pragma once

/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names */
#define TABLE_DECLARE(name, type)                                        \
	extern type *const __start_table_##name[] __attribute__((weak)); \
	extern type *const __stop_table_##name[] __attribute__((weak))

#define TABLE_ENTRY(name, object)                                    \
	static typeof(__start_table_##name[0]) name##_entry_##object \
		__attribute__((used, section("table_" #name))) = &(object)

/* Declares `item`, which points to each object in turn. */
#define table_for_each(name, item)                                                               \
	for (typeof(*__start_table_##name[0]) *item, *const *item##_slot = __start_table_##name; \
	     item##_slot != __stop_table_##name && (item = *item##_slot); item##_slot++)
/* NOLINTEND(bugprone-macro-parentheses) */
