/* Scopes, the values stored in them, and the search through both. */
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/scopes.h>
#include <ipxe/string.h>
#include "internal.h"

#define INVENTED_SCOPE_PRIORITY INT32_MIN

/*
 * One that a script made up. It lasts while it holds values. It is no part of the tree, so that it
 * never hides a real one, and a search need not visit it.
 */
struct invented_scope {
	struct setting_scope scope;
	size_t values, name_len;
	uint64_t serial;
};

struct list stored_settings = LIST_INIT(stored_settings);
struct list setting_scopes = LIST_INIT(setting_scopes);

static struct list invented_scopes = LIST_INIT(invented_scopes);
static struct stored_setting *by_hash[4096];
static size_t stored_count, stored_bytes, invented_count;

static struct invented_scope *as_invented(struct setting_scope *scope)
{
	return scope && scope->priority == INVENTED_SCOPE_PRIORITY
		       ? container_of(scope, struct invented_scope, scope)
		       : NULL;
}

static struct stored_setting **chain_of(const char *name)
{
	return &by_hash[settings_hash(name) % ARRAY_SIZE(by_hash)];
}

/* Where the value is linked, or the empty end of its chain. */
static struct stored_setting **place_of(const struct setting_scope *scope, const char *name)
{
	struct stored_setting **place = chain_of(name);

	while (*place && ((*place)->scope != scope || strcmp((*place)->name, name) != 0))
		place = &(*place)->same_hash;
	return place;
}

static void attach(struct stored_setting *stored)
{
	if (!stored)
		return;
	stored->same_hash = NULL;
	*place_of(stored->scope, stored->name) = stored;
	list_append(&stored_settings, &stored->link);
	stored_count++;
	stored_bytes += stored->bytes.len;
	if (as_invented(stored->scope))
		as_invented(stored->scope)->values++;
}

static struct stored_setting *detach(const struct setting_scope *scope, const char *name)
{
	struct stored_setting **place = place_of(scope, name), *stored = *place;

	if (stored) {
		*place = stored->same_hash;
		list_remove(&stored->link);
		stored_count--;
		stored_bytes -= stored->bytes.len;
		if (as_invented(stored->scope))
			as_invented(stored->scope)->values--;
	}
	return stored;
}

static void insert_scope(struct setting_scope *scope)
{
	struct list *place = &setting_scopes;

	list_for_each(struct setting_scope, other, &setting_scopes, link) {
		if (other->priority < scope->priority) {
			place = &other->link;
			break;
		}
	}
	list_append(place, &scope->link);
}

void setting_add_own_scopes(void)
{
	if (!list_is_empty(&setting_scopes))
		return;
	insert_scope(&builtin_scope);
	insert_scope(&smbios_scope);
	table_for_each(permanent_scopes, scope)
		insert_scope(*scope);
}

void setting_scope_add(struct setting_scope *scope)
{
	setting_add_own_scopes();
	insert_scope(scope);
}

void setting_scope_move(struct setting_scope *from, struct setting_scope *to)
{
	list_for_each_safe(struct stored_setting, stored, &stored_settings, link) {
		if (stored->scope != from)
			continue;
		detach(from, stored->name);
		stored->scope = to;
		if (to)
			attach(stored);
		else
			mem_free(stored);
	}
}

void setting_scope_remove(struct setting_scope *scope)
{
	if (!scope->link.next)
		return;
	list_remove(&scope->link);
	setting_scope_move(scope, NULL);
}

static bool take_path(struct span *path, const struct setting_scope *scope)
{
	if (scope->parent && !(take_path(path, scope->parent) && span_take_prefix(path, ".")))
		return false;
	return span_take_prefix(path, scope->name) ||
	       (scope->alias && span_take_prefix(path, scope->alias));
}

struct setting_scope *setting_scope_find(struct span path)
{
	setting_add_own_scopes();
	list_for_each(struct setting_scope, scope, &setting_scopes, link) {
		struct span rest = path;

		if (take_path(&rest, scope) && !rest.len)
			return scope;
	}
	list_for_each(struct invented_scope, invented, &invented_scopes, scope.link)
		if (invented->name_len == path.len &&
		    !memcmp(invented->scope.name, path.data, path.len))
			return &invented->scope;
	return NULL;
}

bool setting_scope_exists(const char *path)
{
	return setting_scope_find(span_of_string(path));
}

int setting_scope_invent(struct span name, struct setting_scope **scope)
{
	static uint64_t serial;
	struct invented_scope *invented;

	if (invented_count == SETTINGS_MAX_SCRIPT_SCOPES)
		return error_set(-ENOSPC, "scripts may make up at most %u scopes.",
				 SETTINGS_MAX_SCRIPT_SCOPES);
	invented = mem_alloc(sizeof(*invented) + name.len + 1);
	if (!invented)
		return -ENOMEM;
	invented->scope.name = memcpy(invented + 1, name.data, name.len);
	invented->scope.priority = INVENTED_SCOPE_PRIORITY;
	invented->name_len = name.len;
	invented->serial = serial++;
	list_append(&invented_scopes, &invented->scope.link);
	invented_count++;
	*scope = &invented->scope;
	return 0;
}

void setting_scope_drop_if_unused(struct setting_scope *scope)
{
	struct invented_scope *invented = as_invented(scope);

	if (!invented || invented->values)
		return;
	list_remove(&scope->link);
	invented_count--;
	mem_free(invented);
}

/* The oldest that holds the name. */
static struct invented_scope *invented_scope_with(const char *name)
{
	struct invented_scope *oldest = NULL;

	for (struct stored_setting *stored = *chain_of(name); stored; stored = stored->same_hash) {
		struct invented_scope *holder = as_invented(stored->scope);

		if (holder && (!oldest || holder->serial < oldest->serial) &&
		    !strcmp(stored->name, name))
			oldest = holder;
	}
	return oldest;
}

static bool fetch_stored(struct setting_scope *scope, const struct setting *setting,
			 struct setting_value *value)
{
	const struct stored_setting *stored = *place_of(scope, setting->name);

	if (!stored)
		return false;
	value->bytes = stored->bytes;
	value->origin = scope;
	/* Only a declared setting has a type that outlasts its value. */
	value->type = setting->description && !setting->compute ? setting->type : stored->type;
	return true;
}

bool setting_fetch(struct setting_scope *scope, const struct setting *setting,
		   struct setting_value *value)
{
	setting_add_own_scopes();
	if (fetch_stored(scope, setting, value))
		return true;
	*value = (struct setting_value){ .type = setting->type, .origin = scope };
	if (scope && scope->fetch && scope->fetch(scope, setting, value))
		return true;
	for (int with_alias = 1; with_alias >= 0; with_alias--)
		list_for_each(struct setting_scope, child, &setting_scopes, link)
			if (child->parent == scope && !child->only_by_name &&
			    !!child->alias == with_alias && setting_fetch(child, setting, value))
				return true;

	struct invented_scope *holder = scope ? NULL : invented_scope_with(setting->name);

	return holder && fetch_stored(&holder->scope, setting, value);
}

static bool fetch_or_global(struct setting_scope *scope, const struct setting *setting,
			    struct setting_value *value)
{
	return setting_fetch(scope, setting, value) || fetch_stored(NULL, setting, value);
}

int64_t setting_number(struct setting_scope *scope, const struct setting *setting, int64_t fallback)
{
	struct setting_value value;

	if (fetch_or_global(scope, setting, &value))
		setting_value_number(&value, &fallback);
	return fallback;
}

bool setting_boolean(struct setting_scope *scope, const struct setting *setting, bool fallback)
{
	return setting_number(scope, setting, fallback);
}

static int find_choice(const struct setting *setting, struct span bytes)
{
	struct span choices = span_of_string(setting->choices);

	for (int position = 0; choices.len; position++) {
		struct span choice = span_take_field(&choices, '|');

		if (choice.len == bytes.len && !memcmp(choice.data, bytes.data, bytes.len))
			return position;
	}
	return -1;
}

unsigned int setting_choice(struct setting_scope *scope, const struct setting *setting)
{
	struct setting_value value;
	int position =
		fetch_or_global(scope, setting, &value) ? find_choice(setting, value.bytes) : 0;

	return MAX(position, 0);
}

const char *setting_text(struct setting_scope *scope, const struct setting *setting, char *buffer,
			 size_t size, const char *fallback)
{
	struct setting_value value;
	char *text;

	if (!fetch_or_global(scope, setting, &value) || setting_print(&value, &text))
		return fallback;
	format(buffer, size, "%s", text);
	mem_free(text);
	return buffer;
}

int setting_store_typed(struct setting_scope *scope, const struct setting *setting,
			enum setting_type type, struct span bytes)
{
	size_t name_size = strlen(setting->name) + 1;
	struct stored_setting *fresh = NULL, *old;
	int rc = 0;

	if (bytes.len) {
		if (setting->choices && find_choice(setting, bytes) < 0)
			return error_set(-EINVAL, "%s must be one of %s.", setting->name,
					 setting->choices);
		fresh = mem_alloc(sizeof(*fresh) + name_size + bytes.len);
		if (!fresh)
			return -ENOMEM;
		memcpy(fresh->name, setting->name, name_size);
		fresh->bytes =
			span_of(memcpy(fresh->name + name_size, bytes.data, bytes.len), bytes.len);
		fresh->scope = scope;
		fresh->type = type;
	}
	old = detach(scope, setting->name);
	attach(fresh);
	if (stored_count > SETTINGS_MAX_COUNT || stored_bytes > SETTINGS_MAX_BYTES)
		rc = error_set(-ENOSPC, "no room for %s: the limit is %u settings and %s in all.",
			       setting->name, SETTINGS_MAX_COUNT,
			       size_text(SETTINGS_MAX_BYTES).text);
	else if (setting->changed)
		rc = setting->changed(scope);
	if (rc) {
		mem_free(detach(scope, setting->name));
		attach(old);
	} else {
		mem_free(old);
	}
	return rc;
}

int setting_store(struct setting_scope *scope, const struct setting *setting, struct span bytes)
{
	int rc = setting_store_typed(scope, setting, setting->type, bytes);

	setting_scope_drop_if_unused(scope);
	return rc;
}
