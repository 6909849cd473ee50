#include <ipxe/image.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/shutdown.h>
#include <ipxe/url.h>
#include <ipxe/working_url.h>

static char *last_value; /* a setting's bytes must outlast the call that computes them */

int working_url_resolve(const char *reference, char **absolute)
{
	const struct image *script = image_running();
	char root[sizeof("tftp://255.255.255.255/")];
	struct url base;
	int rc;

	if (script && script->url) {
		rc = url_parse(script->url, &base);
	} else {
		ipv4_t server = setting_ipv4(NULL, &next_server_setting);

		if (!server)
			return error_set(-ENOENT,
					 "There is no TFTP server to ask, because next-server is "
					 "not set. Run dhcp first, or give a whole URL.");
		format(root, sizeof(root), "tftp://%s/", ipv4_text(server).text);
		rc = url_parse(root, &base);
	}
	if (rc)
		return rc;
	*absolute = url_resolve(&base, reference);
	return *absolute ? 0 : -ENOMEM;
}

static void forget_value(enum shutdown_kind kind)
{
	(void)kind;
	mem_free(last_value);
	last_value = NULL;
}
SHUTDOWN_HOOK(forget_value);

static bool compute(const char *reference, struct setting_value *value)
{
	forget_value(SHUTDOWN_EXIT);
	if (working_url_resolve(reference, &last_value))
		return false;
	value->bytes = span_of_string(last_value);
	return true;
}

static bool compute_url(struct setting_value *value)
{
	return compute("", value);
}

static bool compute_directory(struct setting_value *value)
{
	return compute(".", value);
}

/* Secret, because they keep any password so that they work as URLs. */
SETTING(cwuri_setting, "cwuri", SETTING_STRING, "URL of the running script", .compute = compute_url,
	.secret = true);
SETTING(cwduri_setting, "cwduri", SETTING_STRING, "URL of the running script's directory",
	.compute = compute_directory, .secret = true);
