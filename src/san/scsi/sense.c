/* Turns a status and its sense data (SPC-4 section 4.5) into a sentence and a remedy. */
#include <ipxe/error.h>
#include "scsi.h"

enum status {
	GOOD = 0x00,
	CHECK_CONDITION = 0x02,
	BUSY = 0x08,
	RESERVATION_CONFLICT = 0x18,
	TASK_SET_FULL = 0x28,
	TASK_ABORTED = 0x40,
};

enum sense_key {
	RECOVERED_ERROR = 0x1,
	NOT_READY = 0x2,
	MEDIUM_ERROR = 0x3,
	HARDWARE_ERROR = 0x4,
	ILLEGAL_REQUEST = 0x5,
	UNIT_ATTENTION = 0x6,
	DATA_PROTECT = 0x7,
	ABORTED_COMMAND = 0xb,
};

#define ANY 0xff

/* The first that matches counts. */
static const struct meaning {
	uint8_t key, code, qualifier;
	uint8_t error, remedy;
	const char *text;
} meanings[] = {
	{ ANY, 0x25, ANY, ENOENT, SCSI_NO_REMEDY, "the target has no such LUN for this node" },
	{ NOT_READY, 0x3a, ANY, ENODATA, SCSI_NO_REMEDY, "the drive is empty" },
	{ NOT_READY, 0x04, 0x01, EAGAIN, SCSI_REPEAT, "the disk is still starting" },
	{ NOT_READY, 0x04, 0x02, EAGAIN, SCSI_START, "the disk is stopped" },
	{ NOT_READY, ANY, ANY, EAGAIN, SCSI_NO_REMEDY, "the disk is not ready" },
	{ MEDIUM_ERROR, ANY, ANY, EIO, SCSI_NO_REMEDY, "the target cannot read or write its disk" },
	{ HARDWARE_ERROR, ANY, ANY, EIO, SCSI_NO_REMEDY, "the target's hardware has failed" },
	{ ILLEGAL_REQUEST, 0x21, ANY, ERANGE, SCSI_NO_REMEDY, "the disk has no such sector" },
	{ ILLEGAL_REQUEST, ANY, ANY, EOPNOTSUPP, SCSI_NO_REMEDY, "the disk refuses the command" },
	{ UNIT_ATTENTION, ANY, ANY, EAGAIN, SCSI_ATTENTION, "the disk was reset or changed" },
	{ DATA_PROTECT, 0x27, 0x07, ENOSPC, SCSI_NO_REMEDY, "the target is out of space" },
	{ DATA_PROTECT, ANY, ANY, EPERM, SCSI_NO_REMEDY, "the disk is write-protected" },
	{ ABORTED_COMMAND, ANY, ANY, EAGAIN, SCSI_REPEAT, "the target aborted the command" },
	{ ANY, ANY, ANY, EIO, SCSI_NO_REMEDY, "the command failed" },
};

static bool matches(uint8_t pattern, uint8_t value)
{
	return pattern == ANY || pattern == value;
}

static int explain_sense(const uint8_t *sense, enum scsi_remedy *remedy)
{
	uint8_t form = sense[0] & 0x7f;
	bool has_descriptors = form >= 0x72, is_current = form == 0x70 || form == 0x72;
	uint8_t key = sense[has_descriptors ? 1 : 2] & 0xf;
	const uint8_t *code = sense + (has_descriptors ? 2 : 12);
	const struct meaning *meaning = meanings;

	/* A deferred error is that of an earlier command, and this one has not run. */
	if (key == RECOVERED_ERROR && is_current)
		return 0;
	while (!matches(meaning->key, key) || !matches(meaning->code, code[0]) ||
	       !matches(meaning->qualifier, code[1]))
		meaning++;
	*remedy = meaning->remedy;
	return error_set(-meaning->error, "%s (SCSI sense %x/%02x/%02x).", meaning->text, key,
			 code[0], code[1]);
}

int scsi_explain(const struct scsi_result *result, enum scsi_remedy *remedy)
{
	*remedy = SCSI_NO_REMEDY;
	switch (result->status) {
	case GOOD:
		return 0;
	case CHECK_CONDITION:
		return explain_sense(result->sense, remedy);
	case BUSY:
	case TASK_SET_FULL:
	case TASK_ABORTED:
		*remedy = SCSI_REPEAT;
		return error_set(-EAGAIN, "the target stays busy.");
	case RESERVATION_CONFLICT:
		return error_set(-EBUSY, "another node has reserved the disk.");
	default:
		return error_set(-EIO, "the command failed (SCSI status %02x).", result->status);
	}
}
