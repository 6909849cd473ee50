/* The commands that identify a disk, read it and write it. */
#include <ipxe/endian.h>
#include <ipxe/sha256.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include "scsi.h"

enum opcode {
	TEST_UNIT_READY = 0x00,
	INQUIRY = 0x12,
	MODE_SENSE_6 = 0x1a,
	START_STOP_UNIT = 0x1b,
	READ_CAPACITY_10 = 0x25,
	READ_10 = 0x28,
	WRITE_10 = 0x2a,
	SYNCHRONIZE_CACHE_10 = 0x35,
	READ_16 = 0x88,
	WRITE_16 = 0x8a,
	SERVICE_ACTION_IN_16 = 0x9e,
};

#define READ_CAPACITY_16 0x10
#define FORCE_UNIT_ACCESS 0x08

#define TYPE_CD 0x05
#define TYPE_CONTROLLER 0x0c
#define TYPES_WITH_SECTORS (1U << 0x00 | 1U << TYPE_CD | 1U << 0x07 | 1U << 0x0e)
#define TYPE_NONE 0x1f /* and above it, those whose qualifier says that nothing is there */

#define PAGE_SERIAL_NUMBER 0x80
#define PAGE_IDENTIFICATION 0x83
#define PAGE_BLOCK_LIMITS 0xb0
#define ALL_MODE_PAGES 0x3f
#define MODE_WRITE_PROTECTED 0x80
#define MODE_HAS_FUA 0x10

#define ANSWER_BYTES 252	 /* old targets read only one byte of the length */
#define UNSTATED_LIMIT_BYTES MIB /* of a transfer; Linux goes a little higher */
#define PAUSE_MS 100

static int run(struct scsi_path *path, struct scsi_command *command, bool expects_attention,
	       deadline_t deadline)
{
	for (unsigned int tries = 0;; tries++) {
		enum scsi_remedy remedy;

		command->result = (struct scsi_result){ 0 };

		int rc = path->execute(path, command, deadline);

		if (rc)
			return rc;
		rc = scsi_explain(&command->result, &remedy);
		/* Later, attention costs a reconnect, which finds out if it is the same disk. */
		if (remedy == SCSI_NO_REMEDY || (remedy == SCSI_ATTENTION && !expects_attention) ||
		    deadline_in_ms(2UL * PAUSE_MS) >= deadline)
			return rc;
		rc = 0;
		if (remedy == SCSI_START)
			rc = path->execute(
				path, &(struct scsi_command){ .cdb = { START_STOP_UNIT, [4] = 1 } },
				deadline);
		if (!rc && tries) /* every login begins with one attention */
			rc = task_sleep_ms(PAUSE_MS);
		if (rc)
			return rc;
	}
}

struct query {
	struct scsi_path *path;
	deadline_t deadline;
	struct span answer;
	uint8_t room[ANSWER_BYTES]; /* zero beyond the answer */
};

/* Each of these commands has its length, if any, in one byte. */
static int ask(struct query *query, uint8_t opcode, uint8_t flags, uint8_t page, uint8_t len)
{
	struct scsi_command command = { .cdb = { opcode, flags, page },
					.data = query->room,
					.len = len };

	if (opcode != READ_CAPACITY_10)
		command.cdb[opcode == SERVICE_ACTION_IN_16 ? 13 : 4] = len;

	int rc = run(query->path, &command, true, query->deadline);

	query->answer = span_of(query->room, rc ? 0 : len - command.result.missing);
	memset(query->room + query->answer.len, 0, ANSWER_BYTES - query->answer.len);
	return rc;
}

static int unless_unknown(int rc)
{
	return rc == -EOPNOTSUPP ? 0 : rc;
}

/* Leaves the body of a page of vital product data in query->answer, or nothing. */
static int ask_page(struct query *query, uint8_t page)
{
	int rc = unless_unknown(ask(query, INQUIRY, 1, page, ANSWER_BYTES));

	if (query->room[1] != page || !span_take(&query->answer, 4, NULL))
		query->answer.len = 0;
	query->answer.len = MIN(query->answer.len, load_be16(query->room + 2));
	return rc;
}

static int check_type(struct query *query, struct san_medium *medium)
{
	int rc = ask(query, INQUIRY, 0, 0, 36);
	uint8_t type = query->room[0];

	if (rc)
		return rc;
	if (type >= TYPE_NONE)
		return error_set(-ENOENT, "the target has no such LUN for this node.");
	if (!(TYPES_WITH_SECTORS >> type & 1))
		return error_set(-ENOENT, "that LUN is no disk (SCSI type %u).%s", type,
				 type == TYPE_CONTROLLER ? " With tgt, disks start at LUN 1." : "");
	medium->read_only = type == TYPE_CD;
	return 0;
}

static int read_capacity(struct query *query, struct san_medium *medium)
{
	int rc = ask(query, READ_CAPACITY_10, 0, 0, 8);
	uint64_t last = load_be32(query->room);
	size_t size_at = 4;

	if (last == UINT32_MAX) {
		rc = ask(query, SERVICE_ACTION_IN_16, READ_CAPACITY_16, 0, 32);
		last = load_be64(query->room);
		size_at = 8;
	}
	medium->sectors = last + 1;
	medium->sector_bytes = load_be32(query->room + size_at);
	if (!rc && (query->answer.len < size_at + 4 || !medium->sector_bytes ||
		    medium->sector_bytes > UNSTATED_LIMIT_BYTES))
		return error_set(-EPROTO, "the disk gives no usable capacity.");
	return rc;
}

static int read_identity(struct query *query, struct san_medium *medium)
{
	struct span header, name;
	struct sha256 hash;
	int rc = ask_page(query, PAGE_SERIAL_NUMBER);

	sha256_start(&hash);
	sha256_add(&hash, query->answer);
	if (!rc)
		rc = ask_page(query, PAGE_IDENTIFICATION);
	while (span_take(&query->answer, 4, &header) &&
	       span_take(&query->answer, header.data[3], &name))
		if (!(header.data[1] & 0x30)) /* the others name the port, and differ by path */
			sha256_add(&hash, name);
	sha256_finish(&hash, medium->identity);
	return rc;
}

static int read_limits(struct query *query, struct san_medium *medium)
{
	struct scsi_path *path = query->path;
	int rc = ask_page(query, PAGE_BLOCK_LIMITS);
	uint32_t stated = query->answer.len >= 8 ? load_be32(query->answer.data + 4) : 0;

	path->sector_bytes = medium->sector_bytes;
	path->most_sectors = MIN(stated ?: UNSTATED_LIMIT_BYTES / path->sector_bytes, UINT16_MAX);
	if (!rc)
		rc = unless_unknown(ask(query, MODE_SENSE_6, 0, ALL_MODE_PAGES, ANSWER_BYTES));
	medium->read_only |= query->room[2] & MODE_WRITE_PROTECTED;
	path->honours_fua = query->room[2] & MODE_HAS_FUA;
	return rc;
}

int scsi_connect(struct san_path *san, struct san_medium *medium, deadline_t deadline)
{
	struct scsi_path *path = container_of(san, struct scsi_path, san);
	struct query query = { .path = path, .deadline = deadline };
	int rc = path->login(path, deadline) ?: check_type(&query, medium);

	rc = rc ?: ask(&query, TEST_UNIT_READY, 0, 0, 0);
	path->has_news = false;
	rc = rc ?: read_capacity(&query, medium);
	rc = rc ?: read_identity(&query, medium);
	rc = rc ?: read_limits(&query, medium);
	/* A target that restarts may listen before it has its disks and its access lists again. */
	if (path->was_connected && (rc == -ENOENT || rc == -EACCES))
		return error_set(-EAGAIN, "%s", error_text(rc));
	path->was_connected |= !rc;
	return rc;
}

static void address(struct scsi_command *command, uint64_t sector, uint16_t count)
{
	if (sector + count > UINT32_MAX) {
		command->cdb[0] = command->writes ? WRITE_16 : READ_16;
		store_be64(command->cdb + 2, sector);
		store_be32(command->cdb + 10, count);
	} else {
		command->cdb[0] = command->writes ? WRITE_10 : READ_10;
		store_be32(command->cdb + 2, sector);
		store_be16(command->cdb + 7, count);
	}
}

static int transfer(struct scsi_path *path, uint64_t sector, uint32_t count, uint8_t *data,
		    bool writes, deadline_t deadline)
{
	while (count) {
		uint32_t piece = MIN(count, path->most_sectors);
		struct scsi_command command = {
			.cdb[1] = writes && path->honours_fua ? FORCE_UNIT_ACCESS : 0,
			.data = data,
			.len = piece * path->sector_bytes,
			.writes = writes,
		};

		address(&command, sector, piece);

		int rc = run(path, &command, false, deadline);

		if (rc == -ENOENT) /* a target that shuts down may drop its LUNs first */
			return error_set(-EAGAIN, "%s", error_text(rc));
		if (rc)
			return rc;
		if (path->has_news)
			return error_set(-EAGAIN, "the disk was reset or changed.");
		if (command.result.missing || command.result.overflowed)
			return error_set(-EIO, "the target moved %s than the %u bytes asked for.",
					 command.result.missing ? "less" : "more", command.len);
		sector += piece;
		count -= piece;
		data += command.len;
	}
	return 0;
}

int scsi_read(struct san_path *san, uint64_t sector, uint32_t count, void *buffer,
	      deadline_t deadline)
{
	return transfer(container_of(san, struct scsi_path, san), sector, count, buffer, false,
			deadline);
}

int scsi_write(struct san_path *san, uint64_t sector, uint32_t count, const void *buffer,
	       deadline_t deadline)
{
	return transfer(container_of(san, struct scsi_path, san), sector, count, (uint8_t *)buffer,
			true, deadline);
}

/* A write with FUA has gone through the cache. A disk that knows neither has none. */
int scsi_flush(struct san_path *san, deadline_t deadline)
{
	struct scsi_path *path = container_of(san, struct scsi_path, san);
	struct scsi_command command = { .cdb = { SYNCHRONIZE_CACHE_10 } };

	return path->honours_fua ? 0 : unless_unknown(run(path, &command, false, deadline));
}
