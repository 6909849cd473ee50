/* Lists of form fields and headers, which a URL sends by ending in ##params. */
#include <ipxe/fetch.h>
#include <ipxe/shutdown.h>
#include <ipxe/url.h>
#include "../shell.h"

#define MOST_LISTS 64
#define MOST_TEXT_BYTES (64 * KIB) /* of a form, and of the headers */

struct parameter_list {
	struct list link;
	struct fetch_parameters parameters;
	char name[]; /* empty for the list that has none */
};

static struct list lists = LIST_INIT(lists);
static unsigned int list_count;

static struct parameter_list *find(const char *name)
{
	list_for_each(struct parameter_list, list, &lists, link)
		if (!strcmp(list->name, name))
			return list;
	return NULL;
}

static void claim(const char *name, struct fetch_parameters *parameters)
{
	struct parameter_list *list = find(name);

	if (!list)
		return;
	*parameters = list->parameters;
	list_remove(&list->link);
	list_count--;
	mem_free(list);
}

static const struct parameter_source script_source = { claim };
TABLE_ENTRY(parameter_sources, script_source);

static void delete_list(const char *name)
{
	struct fetch_parameters parameters = { 0 };

	claim(name, &parameters);
	mem_free(parameters.headers);
	mem_free(parameters.form);
}

static void delete_lists(enum shutdown_kind kind)
{
	list_for_each_safe(struct parameter_list, list, &lists, link)
		if (kind == SHUTDOWN_EXIT)
			delete_list(list->name);
}
SHUTDOWN_HOOK(delete_lists);

static int parse_method(const char *text, const char **method)
{
	static const char methods[][5] = { "GET", "HEAD", "POST", "PUT" };

	*method = NULL;
	for (size_t i = 0; text && i < ARRAY_SIZE(methods); i++)
		if (span_equals_nocase(span_of_string(text), methods[i]))
			*method = methods[i];
	return !text || *method ? 0 : error_set(-EINVAL, "--method takes GET, HEAD, POST or PUT.");
}

static int params(const struct call *call)
{
	const char *name = call_option(call, 'n') ?: "", *method;
	int rc = parse_method(call_option(call, 'm'), &method);

	delete_list(name);
	if (rc || call_option(call, 'd'))
		return rc;
	if (list_count == MOST_LISTS)
		return error_set(-ENOSPC, "%d lists exist, which is the limit.", MOST_LISTS);

	struct parameter_list *list = mem_alloc(sizeof(*list) + strlen(name) + 1);

	if (!list)
		return -ENOMEM;
	list->parameters.method = method;
	memcpy(list->name, name, strlen(name) + 1);
	list_append(&lists, &list->link);
	list_count++;
	return 0;
}
COMMAND(params, "params", "name=NAME method=METHOD delete", "", 0, 0,
	"Start a list of form fields and headers, for a URL that ends in ##params.");

/* Takes over `longer`, which is NULL if memory ran out. */
static int replace(char **text, char *longer)
{
	if (longer && strlen(longer) > MOST_TEXT_BYTES) {
		mem_free(longer);
		return error_set(-E2BIG, "the list would exceed the limit of %lu KiB.",
				 MOST_TEXT_BYTES / KIB);
	}
	if (!longer)
		return -ENOMEM;
	mem_free(*text);
	*text = longer;
	return 0;
}

static int add_field(char **form, const char *key, const char *value)
{
	char *safe_key = url_escape_field(key), *safe_value = url_escape_field(value);
	int rc = replace(form, safe_key && safe_value
				       ? mem_format("%s%s%s=%s", *form ?: "", *form ? "&" : "",
						    safe_key, safe_value)
				       : NULL);

	mem_free(safe_value);
	mem_free(safe_key);
	return rc;
}

/* RFC 9110 sections 5.1 and 5.5. A line break in a value would let DHCP or SMBIOS add headers. */
static int add_header(char **headers, const char *key, const char *value)
{
	static const char *const ours[] = { "Connection", "Content-Length", "If-Range", "Range",
					    "Transfer-Encoding" };
	bool valid = *key;

	for (const char *at = key; *at; at++)
		valid &= is_alpha(*at) || is_digit(*at) || strchr("!#$%&'*+-.^_`|~", *at);
	if (!valid)
		return error_set(-EINVAL, "\"%.100s\" cannot be the name of a header.", key);
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		if (span_equals_nocase(span_of_string(key), ours[i]))
			return error_set(-EINVAL, "ibboot must set the header %s itself.", ours[i]);
	for (const char *at = value; *at; at++)
		if (((uint8_t)*at < ' ' && *at != '\t') || *at == 0x7f)
			return error_set(-EINVAL,
					 "a header's value cannot hold a control character.");
	return replace(headers, mem_format("%s%s: %s\r\n", *headers ?: "", key, value));
}

static int param(const struct call *call)
{
	const char *name = call_option(call, 'p') ?: "";
	struct parameter_list *list = find(name);

	if (!list)
		return error_set(
			-ENOENT,
			"there is no such list. Start one with params; a download uses it up.");

	char *value = call_join(call, 1);
	int rc = -ENOMEM;

	if (value && call_option(call, 'h'))
		rc = add_header(&list->parameters.headers, call->operands[0], value);
	else if (value)
		rc = add_field(&list->parameters.form, call->operands[0], value);
	mem_free(value);
	return rc;
}
COMMAND(param, "param", "params=NAME H/header", "KEY [VALUE...]", 1, ANY_NUMBER,
	"Add a form field or a header to a list.");
