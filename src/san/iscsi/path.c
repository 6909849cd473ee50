/* The root path iscsi:SERVER:PROTOCOL:PORT:LUN:TARGET (RFC 4173), and the settings of a login. */
#include <ipxe/credentials.h>
#include <ipxe/dhcp.h>
#include <ipxe/endian.h>
#include <ipxe/memory.h>
#include <ipxe/net_settings.h>
#include <ipxe/random.h>
#include <ipxe/string.h>
#include <ipxe/url.h>
#include "iscsi.h"

/* iPXE's, because the access lists of a site's targets have it. */
#define DEFAULT_NAME "iqn.2010-04.org.ipxe:%s"
#define MOST_NAME_BYTES 255
#define ISID_IS_RANDOM 0x80
#define DHCP_FEATURE_ISCSI 0x11

SETTING(initiator_iqn_setting, "initiator-iqn", SETTING_STRING, "iSCSI name of this node",
	.option = 203);
SETTING(reverse_username_setting, "reverse-username", SETTING_STRING, "iSCSI target's CHAP name",
	.option = SETTING_SUBOPTION(175, 192), .secret = true);
SETTING(reverse_password_setting, "reverse-password", SETTING_STRING, "iSCSI target's CHAP secret",
	.option = SETTING_SUBOPTION(175, 193), .secret = true);

static const struct setting *const name_settings[ISCSI_NAMES] = {
	[ISCSI_INITIATOR] = &initiator_iqn_setting,
	[ISCSI_USER] = &username_setting,
	[ISCSI_SECRET] = &password_setting,
	[ISCSI_REVERSE_USER] = &reverse_username_setting,
	[ISCSI_REVERSE_SECRET] = &reverse_password_setting,
};

static int take_fields(struct iscsi_session *session, struct span rest)
{
	struct span host, port, lun;

	span_take_field(&rest, ':');
	host = span_take_field(&rest, ':');
	span_take_field(&rest, ':'); /* only TCP exists */
	port = span_take_field(&rest, ':');
	lun = span_take_field(&rest, ':');
	if (!rest.len || rest.len > MOST_NAME_BYTES)
		return error_set(-EINVAL, "write iscsi:SERVER::PORT:LUN:TARGET, where PORT and LUN "
					  "may be empty.");
	session->names[ISCSI_TARGET] = mem_string_of(rest);
	if (!session->names[ISCSI_TARGET])
		return -ENOMEM;
	return iscsi_parse_portal(host, port, &session->portal)
		       ?: scsi_parse_lun(lun, session->scsi.lun);
}

static int fetch_name(const struct setting *setting, char **name)
{
	struct setting_value value;

	if (!setting || !setting_fetch(NULL, setting, &value) || !value.bytes.len)
		return 0;
	if (value.bytes.len > MOST_NAME_BYTES)
		return error_set(-EINVAL, "%s has more than %u bytes.", setting->name,
				 MOST_NAME_BYTES);
	*name = mem_string_of(value.bytes);
	return *name ? 0 : -ENOMEM;
}

static int make_up_name(char **name)
{
	char *own = NULL;
	int rc = fetch_name(&hostname_setting, &own);

	if (rc)
		return rc;
	if (!own && settings_get("uuid", &own))
		return error_set(-EINVAL, "this node has no host name or UUID. Set initiator-iqn.");
	*name = mem_format(DEFAULT_NAME, own);
	mem_free(own);
	return *name ? 0 : -ENOMEM;
}

static int take_settings(char **names)
{
	int rc = 0;

	for (size_t i = 0; i < ISCSI_NAMES && !rc; i++)
		rc = fetch_name(name_settings[i], &names[i]);
	if (rc)
		return rc;
	for (size_t i = ISCSI_USER; i < ISCSI_NAMES; i++) {
		size_t partner = i ^ 1, needed = names[partner] ? ISCSI_USER : partner;

		if (names[i] && !names[needed])
			return error_set(-EINVAL, "%s is set, but %s is not.",
					 name_settings[i]->name, name_settings[needed]->name);
	}
	/* RFC 7143 section 9.2.1: a false target could have us answer our own challenge. */
	if (names[ISCSI_REVERSE_SECRET] && names[ISCSI_SECRET] &&
	    !strcmp(names[ISCSI_SECRET], names[ISCSI_REVERSE_SECRET]))
		return error_set(-EINVAL, "password and reverse-password must differ.");
	return names[ISCSI_INITIATOR] ? 0 : make_up_name(&names[ISCSI_INITIATOR]);
}

static int parse(struct san_path *path, const char *uri)
{
	struct iscsi_session *session = container_of(path, struct iscsi_session, scsi.san);

	session->scsi.login = iscsi_login;
	session->scsi.execute = iscsi_execute;
	session->isid[0] = ISID_IS_RANDOM;
	store_be32(session->isid + 1, random_u32());
	path->name = url_unescape(span_of_string(uri));
	if (!path->name)
		return -ENOMEM;
	if (strchr(path->name, '@')) { /* as dracut writes it */
		path->name[0] = '\0';  /* messages show the name */
		return error_set(-EINVAL, "Put the name and the secret into the settings username "
					  "and password, not into the root path.");
	}

	int rc = take_fields(session, span_of_string(path->name)) ?: take_settings(session->names);

	return rc ? error_prefix(rc, "%s", path->name) : 0;
}

static void release(struct san_path *path)
{
	struct iscsi_session *session = container_of(path, struct iscsi_session, scsi.san);

	for (size_t i = 0; i < ISCSI_NAMES; i++)
		mem_free(session->names[i]);
}

const struct san_transport iscsi_transport = {
	.scheme = "iscsi",
	.path_bytes = sizeof(struct iscsi_session),
	.parse = parse,
	.release = release,
	.connect = scsi_connect,
	.disconnect = iscsi_disconnect,
	.read = scsi_read,
	.write = scsi_write,
	.flush = scsi_flush,
};
TABLE_ENTRY(san_transports, iscsi_transport);

static const uint8_t iscsi_feature = DHCP_FEATURE_ISCSI;
TABLE_ENTRY(dhcp_features, iscsi_feature);
