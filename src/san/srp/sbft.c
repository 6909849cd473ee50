/* The SRP Boot Firmware Table, which iPXE defined. Each path gets one. */
#include <ipxe/console.h>
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include <ipxe/string.h>
#include "srp.h"

enum {
	AT_REVISION = 8,
	AT_OFFSETS = 36, /* of the three parts */
	SCSI_PART = 48,
	SRP_PART = 56,
	IB_PART = 88,
	AT_SOURCE = IB_PART,
	AT_DESTINATION = IB_PART + 16,
	AT_SERVICE = IB_PART + 32,
	AT_PKEY = IB_PART + 40,
	TABLE_BYTES = IB_PART + 48,
};

static int describe_path(struct srp_session *session)
{
	uint8_t table[TABLE_BYTES] = {
		's', 'B',      'F', 'T',    [AT_REVISION] = 1, [AT_OFFSETS] = SCSI_PART,
		0,   SRP_PART, 0,   IB_PART
	};
	struct rdma_route route;
	int rc = session->scsi.was_connected ? 0 : srp_find_route(session, time_now_us(), &route);

	if (rc) {
		console_printf("%s gets no sBFT. %s\n", session->scsi.san.name, error_text(rc));
		return 0;
	}
	memcpy(table + SCSI_PART, session->scsi.lun, SCSI_LUN_BYTES);
	memcpy(table + SRP_PART, session->chosen.port_ids, sizeof(session->chosen.port_ids));
	memcpy(table + AT_SOURCE, &session->chosen.source, sizeof(struct ib_gid));
	memcpy(table + AT_DESTINATION, &session->destination, sizeof(struct ib_gid));
	memcpy(table + AT_SERVICE, session->service, SRP_ID_BYTES);
	store_le16(table + AT_PKEY, session->chosen.pkey);
	return san_install_table(table, sizeof(table));
}

static int describe(void)
{
	int rc = 0;

	list_for_each(struct san_disk, disk, &san_disks, link)
		list_for_each(struct san_path, path, &disk->paths, link)
			if (!rc && disk->is_described && path->transport == &srp_transport)
				rc = describe_path(
					container_of(path, struct srp_session, scsi.san));
	return rc;
}

static const struct san_describer sbft_describer = { describe };
TABLE_ENTRY(san_describers, sbft_describer);
