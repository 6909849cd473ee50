/* Settings as scripts name them: [scope/]name[:type]. */
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/feature.h>
#include <ipxe/format.h>
#include <ipxe/memory.h>
#include <ipxe/scopes.h>
#include <ipxe/string.h>
#include "internal.h"

const struct setting *setting_find(const char *name)
{
	table_for_each(settings, setting)
		if (!strcmp(setting->name, name))
			return setting;
	return NULL;
}

unsigned int setting_parse_tag(const char *name, uint32_t *tag)
{
	struct span rest = span_of_string(name);
	unsigned int count = 0;
	int64_t part;

	for (*tag = 0; rest.len; count++) {
		if (!settings_parse_number(span_take_field(&rest, '.'), &part) || part < 0 ||
		    part > UINT8_MAX)
			return 0;
		*tag = *tag << 8 | part;
	}
	return count;
}

bool setting_parse_wide_tag(const char *name, uint64_t *tag)
{
	int64_t part;

	*tag = 0;
	for (struct span rest = span_of_string(name); rest.len; *tag = *tag << 8 | part)
		if (!settings_parse_number(span_take_field(&rest, '.'), &part) || part < 0)
			return false;
	return true;
}

static const struct setting *identify(struct setting_reference *reference, bool storing)
{
	/* In a scope such as cpuid, 0.1 is no DHCP option. */
	bool has_own_numbers = reference->scope && reference->scope->only_by_name;
	const struct setting *declared = setting_find(reference->name);
	uint32_t tag;
	unsigned int parts = setting_parse_tag(reference->name, &tag);

	/* A script may have a variable called errno or memsize, which then hides what we compute.
	 */
	if (declared && !(storing && declared->compute))
		return declared;
	reference->undeclared = (struct setting){ .name = reference->name };
	if ((parts == 1 || parts == 2) && tag && !has_own_numbers) {
		reference->undeclared.option = tag;
		table_for_each(settings, setting)
			if (setting->option == tag)
				return setting;
	}
	return &reference->undeclared;
}

static int resolve(struct span text, bool storing, struct setting_reference *reference)
{
	struct span path = { 0 }, name;

	if (text.len > SETTING_REFERENCE_MAX_BYTES)
		return error_set(-E2BIG,
				 "the reference \"%.20s...\" is longer than the limit of %u bytes.",
				 text.data, SETTING_REFERENCE_MAX_BYTES);
	span_take_until(&text, '/', &path);
	name = text;
	reference->has_type = span_take_until(&text, ':', &name);
	if (!name.len)
		return error_set(-EINVAL, "the setting's name is empty.");
	memcpy(reference->name, name.data, name.len);
	reference->name[name.len] = 0;
	reference->scope = path.len ? setting_scope_find(path) : NULL;
	reference->setting = identify(reference, storing);
	reference->type = reference->setting->type;
	if (reference->has_type && !setting_type_find(text, &reference->type))
		return error_set(-EINVAL, "there is no type \"%.*s\".", (int)text.len, text.data);
	/* For a scope whose bytes come in another order if they are wanted as a number. */
	reference->undeclared.type = reference->type;
	if (reference->scope || !path.len)
		return 0;
	if (storing)
		return setting_scope_invent(path, &reference->scope);
	return error_set(-ENOENT, "there is no scope \"%.*s\".", (int)path.len, path.data);
}

static bool fetch(const struct setting_reference *reference, struct setting_value *value)
{
	if (!setting_fetch(reference->scope, reference->setting, value))
		return false;
	if (reference->has_type)
		value->type = reference->type;
	return true;
}

int setting_lookup(struct span text, struct setting_reference *reference,
		   struct setting_value *value)
{
	int rc = resolve(text, false, reference);

	if (!rc && !fetch(reference, value))
		rc = error_set(-ENOENT, "%.*s is not set.", (int)text.len, text.data);
	return rc;
}

int settings_get(const char *reference, char **text)
{
	struct setting_reference found;
	struct setting_value value;

	*text = NULL;
	return setting_lookup(span_of_string(reference), &found, &value)
		       ?: setting_print(&value, text);
}

/* A variable wraps round, as scripts expect. A setting that steers the firmware must not. */
static bool overflows(const struct setting_reference *target, const char *text)
{
	unsigned int bits = 8 * setting_type_width(target->type);
	int64_t number;

	if (!bits || !target->setting->description ||
	    !settings_parse_number(span_of_string(text), &number))
		return false;
	if (target->type <= SETTING_INT32)
		number += number < 0 ? 1LL << (bits - 1) : 0;
	return number < 0 || number >> bits;
}

static int store_text(const struct setting_reference *target, const char *text)
{
	uint8_t *bytes = mem_alloc(strlen(text) + 4);
	int len, rc;

	/* Only a warning: a script that tunes what is not there can boot all the same. */
	if (bytes && !target->setting->description && *text &&
	    feature_explain_absence("setting", span_of_string(target->name)))
		console_printf("%s has no effect. %s\n", target->name, error_text(-EOPNOTSUPP));
	if (!bytes)
		return -ENOMEM;
	len = *text ? setting_parse(target->type, text, bytes) : 0;
	if (len < 0 || overflows(target, text))
		rc = error_set(-EINVAL, "%s takes a value of type %s, which \"%.100s\" is not.",
			       target->name, setting_type_name(target->type), text);
	else
		rc = setting_store_typed(target->scope, target->setting, target->type,
					 span_of(bytes, len));
	mem_free(bytes);
	return rc;
}

int settings_set(const char *reference, const char *text)
{
	struct setting_reference target;
	int rc = resolve(span_of_string(reference), true, &target);

	if (rc)
		return rc;
	rc = store_text(&target, text);
	setting_scope_drop_if_unused(target.scope);
	return rc;
}

int settings_set_bytes(const char *reference, struct span bytes)
{
	struct setting_reference target;
	int rc = resolve(span_of_string(reference), true, &target);

	if (rc)
		return rc;
	rc = setting_store_typed(target.scope, target.setting, target.type, bytes);
	setting_scope_drop_if_unused(target.scope);
	return rc;
}

static int store_sum(const struct setting_reference *target, int64_t step)
{
	struct setting_value value;
	int64_t number = 0;
	uint8_t sum[4];
	unsigned int width;

	if (fetch(target, &value))
		setting_value_number(&value, &number);
	else
		value.type = target->has_type || target->setting->description ? target->type
									      : SETTING_INT32;
	width = setting_type_width(value.type);
	if (!width)
		return error_set(-EINVAL, "%s is of type %s. Make it a number: set %s:int32 0",
				 target->name, setting_type_name(value.type), target->name);
	store_be32(sum, (uint32_t)number + (uint32_t)step);
	return setting_store_typed(target->scope, target->setting, value.type,
				   span_of(sum + sizeof(sum) - width, width));
}

int settings_add(const char *reference, int64_t step)
{
	struct setting_reference target;
	int rc = resolve(span_of_string(reference), true, &target);

	if (rc)
		return rc;
	rc = store_sum(&target, step);
	setting_scope_drop_if_unused(target.scope);
	return rc;
}

static int describe(const char *name, const struct setting_value *value, char **line)
{
	const struct setting_scope *scope = value->origin, *parent = scope ? scope->parent : NULL;
	char *text;
	int rc = setting_print(value, &text);

	if (rc)
		return rc;
	*line = mem_format("%s%s%s%s%s:%s = %s", parent ? parent->name : "", parent ? "." : "",
			   scope ? scope->name : "", scope ? "/" : "", name,
			   setting_type_name(value->type), text);
	mem_free(text);
	return *line ? 0 : -ENOMEM;
}

int settings_describe(const char *reference, char **text)
{
	struct setting_reference found;
	struct setting_value value;

	return setting_lookup(span_of_string(reference), &found, &value)
		       ?: describe(found.setting->name, &value, text);
}

static void visit_value(const char *name, const struct setting_value *value,
			void (*visit)(const char *line))
{
	const struct setting *setting = setting_find(name);
	const struct setting_value hidden = { .bytes = span_of_string("(hidden)"),
					      .origin = value->origin };
	char *line;

	if (describe(name, setting && setting->secret ? &hidden : value, &line))
		return;
	visit(line);
	mem_free(line);
}

void settings_describe_all(void (*visit)(const char *line))
{
	setting_add_own_scopes();
	list_for_each(struct setting_scope, scope, &setting_scopes, link) {
		table_for_each(settings, setting) {
			struct setting_value value = { .type = setting->type, .origin = scope };

			if (scope->fetch && !scope->only_by_name &&
			    scope->fetch(scope, setting, &value))
				visit_value(setting->name, &value, visit);
		}
	}
	list_for_each(struct stored_setting, stored, &stored_settings, link) {
		struct setting_value value = { stored->bytes, stored->type, stored->scope, { 0 } };

		visit_value(stored->name, &value, visit);
	}
}
