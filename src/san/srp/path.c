/* The root path, as iPXE has it. */
#include <ipxe/dhcp.h>
#include <ipxe/error.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "srp.h"

#define DHCP_FEATURE_SRP 0x1b
#define AT(member) offsetof(struct srp_session, member)

static const struct field {
	char name[15];
	uint8_t bytes; /* 0 for the two that are numbers */
	uint16_t at;
	bool is_optional;
} fields[] = {
	{ "SGID", sizeof(struct ib_gid), AT(source), true },
	{ "INITIATOR_EXT", SRP_ID_BYTES, AT(port_ids[0]), true },
	{ "INITIATOR_GUID", SRP_ID_BYTES, AT(port_ids[1]), true },
	{ "DGID", sizeof(struct ib_gid), AT(destination), false },
	{ "PKEY", 0, AT(pkey), true },
	{ "SERVICE_ID", SRP_ID_BYTES, AT(service), false },
	{ "LUN", 0, AT(scsi.lun), true },
	{ "TARGET_EXT", SRP_ID_BYTES, AT(port_ids[2]), false },
	{ "IOC_GUID", SRP_ID_BYTES, AT(port_ids[3]), false },
};

static bool parse_bytes(struct span text, uint8_t *to, size_t len)
{
	if (text.len != 2 * len)
		return false;
	for (size_t i = 0; i < text.len; i++) {
		int digit = hex_digit_value(text.data[i]);

		if (digit < 0)
			return false;
		to[i / 2] = to[i / 2] << 4 | digit;
	}
	return true;
}

static int parse_field(struct srp_session *session, const struct field *field, struct span text)
{
	if (field->is_optional && !text.len)
		return 0;
	if (field->at == AT(scsi.lun))
		return scsi_parse_lun(text, session->scsi.lun);
	if (field->bytes ? parse_bytes(text, (uint8_t *)session + field->at, field->bytes)
			 : scsi_parse_word(text, &session->pkey))
		return 0;
	return error_set(-EINVAL,
			 "%s must be %u hexadecimal digits, in ib_srp:SGID:INITIATOR_EXT:"
			 "INITIATOR_GUID:DGID:PKEY:SERVICE_ID:LUN:TARGET_EXT:IOC_GUID.",
			 field->name, 2 * (field->bytes ?: 2));
}

static int parse(struct san_path *path, const char *uri)
{
	struct srp_session *session = container_of(path, struct srp_session, scsi.san);
	const struct field *last = &fields[ARRAY_SIZE(fields) - 1];
	struct span rest = span_of_string(uri);
	int rc = 0;

	session->scsi.login = srp_login;
	session->scsi.execute = srp_execute;
	path->name = mem_strdup(uri);
	if (!path->name)
		return -ENOMEM;
	span_take_field(&rest, ':');
	for (const struct field *field = fields; field <= last && !rc; field++)
		rc = parse_field(session, field,
				 field == last ? rest : span_take_field(&rest, ':'));
	return rc ? error_prefix(rc, "%s", uri) : 0;
}

const struct san_transport srp_transport = {
	.scheme = "ib_srp",
	.path_bytes = sizeof(struct srp_session),
	.parse = parse,
	.connect = scsi_connect,
	.disconnect = srp_disconnect,
	.read = scsi_read,
	.write = scsi_write,
	.flush = scsi_flush,
};
TABLE_ENTRY(san_transports, srp_transport);

static const uint8_t srp_feature = DHCP_FEATURE_SRP;
TABLE_ENTRY(dhcp_features, srp_feature);
