/* A SCSI disk (SPC-4, SBC-3), over a transport that carries one command at a time. */
#pragma once

#include <ipxe/san.h>

#define SCSI_LUN_BYTES 8
#define SCSI_CDB_BYTES 16
#define SCSI_SENSE_BYTES 14 /* as far as the qualifier, in either format */

struct scsi_command {
	uint8_t cdb[SCSI_CDB_BYTES];
	uint8_t *data;
	uint32_t len; /* may be 0 */
	bool writes;

	/* For the transport to fill in. It is zeroed before. */
	struct scsi_result {
		uint8_t status;
		bool overflowed;  /* the target had more data, or wanted more */
		uint32_t missing; /* of `len`, at its end */
		uint8_t sense[SCSI_SENSE_BYTES];
	} result;
};

/* A transport puts this first in its own structure, and its `parse` sets the first three. */
struct scsi_path {
	struct san_path san;
	int (*login)(struct scsi_path *path, deadline_t deadline);
	/* 0 once the target has given a status, be it a bad one. */
	int (*execute)(struct scsi_path *path, struct scsi_command *command, deadline_t deadline);
	uint8_t lun[SCSI_LUN_BYTES];

	bool has_news; /* the target has reported an event outside a command */
	bool was_connected, honours_fua;
	uint32_t sector_bytes, most_sectors;
};

/* These go into a struct san_transport. */
int scsi_connect(struct san_path *san, struct san_medium *medium, deadline_t deadline);
int scsi_read(struct san_path *san, uint64_t sector, uint32_t count, void *buffer,
	      deadline_t deadline);
int scsi_write(struct san_path *san, uint64_t sector, uint32_t count, const void *buffer,
	       deadline_t deadline);
int scsi_flush(struct san_path *san, deadline_t deadline);

/* Up to four hexadecimal numbers of 16 bits, joined by hyphens. Empty text is LUN 0. */
int scsi_parse_lun(struct span text, uint8_t lun[SCSI_LUN_BYTES]);
/* One such number, with or without 0x. */
bool scsi_parse_word(struct span text, uint16_t *word);

enum scsi_remedy {
	SCSI_NO_REMEDY,
	SCSI_REPEAT,	/* after a pause */
	SCSI_START,	/* the unit, and then repeat */
	SCSI_ATTENTION, /* the disk has been reset or changed */
};

/* 0 for success, or else a code with a sentence. -EOPNOTSUPP: the disk does not know the command.
 */
int scsi_explain(const struct scsi_result *result, enum scsi_remedy *remedy);
