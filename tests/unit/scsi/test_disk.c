/* The SCSI commands, against a disk that answers as the test tells it to. */
#include <ipxe/endian.h>
#include <ipxe/error.h>
#include "platform/host/host.h"
#include "san/scsi/scsi.h"
#include "unit.h"

#define CHECK(key, code, qualifier) \
	((struct scsi_result){ 2, .sense = { 0x70, 0, key, [12] = (code), qualifier } })

static struct disk {
	struct scsi_path path;
	uint64_t last;
	uint32_t sector_bytes, limit;
	uint8_t type, mode, serial, name, port;
	bool is_old; /* knows no command that is optional */
	int login_rc;

	uint8_t bad_opcode;
	unsigned int bad_times;
	struct scsi_result bad_result;

	unsigned int count;
	uint8_t cdbs[400][SCSI_CDB_BYTES];
} disk;

static struct san_medium medium;
static uint8_t buffer[SAN_TRANSFER_BYTES];

static size_t answer_page(uint8_t page, uint8_t *to)
{
	const uint8_t names[] = { 1, 3, 0, 1, disk.name, 1, 0x14, 0, 1, disk.port };

	to[1] = page;
	to[3] = sizeof(names);
	if (page == 0x80)
		to[4] = disk.serial;
	else if (page == 0x83)
		memcpy(to + 4, names, sizeof(names));
	else
		store_be32(to + 8, disk.limit);
	return 4 + sizeof(names);
}

static size_t answer(const struct scsi_command *command, uint8_t *to)
{
	switch (command->cdb[0]) {
	case 0x12:
		to[0] = disk.type;
		return command->cdb[1] ? answer_page(command->cdb[2], to) : 36;
	case 0x1a:
		to[2] = disk.mode;
		return 4;
	case 0x25:
		store_be32(to, MIN(disk.last, UINT32_MAX));
		store_be32(to + 4, disk.sector_bytes);
		return 8;
	case 0x9e:
		assert_int_equal(command->cdb[1], 0x10);
		assert_int_equal(load_be32(command->cdb + 10), command->len);
		store_be64(to, disk.last);
		store_be32(to + 8, disk.sector_bytes);
		return 32;
	default:
		return command->len;
	}
}

static int execute(struct scsi_path *path, struct scsi_command *command, deadline_t deadline)
{
	uint8_t opcode = command->cdb[0];

	(void)path, (void)deadline;
	assert_true(disk.count < ARRAY_SIZE(disk.cdbs));
	memcpy(disk.cdbs[disk.count++], command->cdb, SCSI_CDB_BYTES);
	if (command->len) {
		memset(command->data, 0xff, command->len); /* what is not answered is undefined */
		memset(command->data, 0, MIN(command->len, 14));
	}
	if (disk.is_old &&
	    (opcode == 0x1a || opcode == 0x35 || (opcode == 0x12 && command->cdb[1])))
		command->result = CHECK(5, 0x20, 0);
	else
		command->result.missing = command->len - answer(command, command->data);
	if (opcode == disk.bad_opcode && disk.bad_times) {
		disk.bad_times--;
		command->result = disk.bad_result;
	}
	return 0;
}

static int login(struct scsi_path *path, deadline_t deadline)
{
	(void)path, (void)deadline;
	return disk.login_rc ? error_set(disk.login_rc, "Not you.") : 0;
}

static int set_up(void **state)
{
	(void)state;
	disk = (struct disk){ .path = { .login = login, .execute = execute },
			      .last = 99999,
			      .sector_bytes = 512 };
	return 0;
}

static void misbehave(uint8_t opcode, unsigned int times, struct scsi_result result)
{
	disk.bad_opcode = opcode;
	disk.bad_times = times;
	disk.bad_result = result;
}

static int connect(void)
{
	medium = (struct san_medium){ 0 };
	disk.count = 0;
	return scsi_connect(&disk.path.san, &medium, deadline_in_ms(15000));
}

static int read_sectors(uint64_t sector, uint32_t count)
{
	disk.count = 0;
	return scsi_read(&disk.path.san, sector, count, buffer, deadline_in_ms(15000));
}

static int write_and_flush(uint64_t sector)
{
	disk.count = 0;
	return scsi_write(&disk.path.san, sector, 1, buffer, deadline_in_ms(15000))
		       ?: scsi_flush(&disk.path.san, deadline_in_ms(15000));
}

#define assert_cdb(index, ...) \
	assert_memory_equal(disk.cdbs[index], ((uint8_t[SCSI_CDB_BYTES]){ __VA_ARGS__ }), 16)

static void large_disks_get_the_long_commands_where_they_need_them(void **state)
{
	(void)state;
	disk.last = 0x123456789;
	disk.sector_bytes = 4096;
	assert_int_equal(connect(), 0);
	assert_int_equal(medium.sectors, 0x12345678a);
	assert_int_equal(medium.sector_bytes, 4096);
	assert_int_equal(read_sectors(0xfffffff0, 2), 0);
	assert_cdb(0, 0x28, 0, 0xff, 0xff, 0xff, 0xf0, 0, 0, 2);
	assert_int_equal(read_sectors(0xffffffff, 2), 0);
	assert_cdb(0, 0x88, [6] = 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 2);
	assert_int_equal(write_and_flush(0x123456789), 0);
	assert_cdb(0, 0x8a, [5] = 1, 0x23, 0x45, 0x67, 0x89, 0, 0, 0, 1);
}

static void transfers_keep_to_the_limit(void **state)
{
	(void)state;
	assert_int_equal(connect(), 0);
	assert_int_equal(read_sectors(0, 4096), 0);
	assert_int_equal(disk.count, 2);
	disk.limit = 100;
	assert_int_equal(connect(), 0);
	assert_int_equal(read_sectors(5, 207), 0);
	assert_int_equal(disk.count, 3);
	assert_cdb(1, 0x28, [5] = 105, [8] = 100);
	assert_cdb(2, 0x28, [5] = 205, [8] = 7);
}

static void writes_go_through_the_cache_one_way_or_the_other(void **state)
{
	(void)state;
	disk.mode = 0x10;
	assert_int_equal(connect(), 0);
	assert_int_equal(write_and_flush(3), 0);
	assert_int_equal(disk.count, 1);
	assert_cdb(0, 0x2a, 0x08, [5] = 3, [8] = 1);
	disk.mode = 0;
	assert_int_equal(connect(), 0);
	assert_int_equal(write_and_flush(3), 0);
	assert_cdb(0, 0x2a, [5] = 3, [8] = 1);
	assert_cdb(1, 0x35);
	misbehave(0x35, 1, CHECK(3, 0x0c, 0));
	assert_fails(write_and_flush(3), -EIO,
		     "cannot read or write its disk (SCSI sense 3/0c/00)");
}

static void a_disk_with_only_the_basic_commands_works(void **state)
{
	(void)state;
	disk.is_old = true;
	assert_int_equal(connect(), 0);
	assert_false(medium.read_only);
	assert_int_equal(write_and_flush(0), 0);
}

static void protection_and_the_kind_of_unit_are_noticed(void **state)
{
	(void)state;
	disk.type = 0x7f;
	assert_fails(connect(), -ENOENT, "no such LUN");
	disk.type = 0x01;
	assert_fails(connect(), -ENOENT, "no disk (SCSI type 1)");
	disk.type = 0x05;
	assert_int_equal(connect(), 0);
	assert_true(medium.read_only);
	disk.type = 0;
	disk.mode = 0x80;
	assert_int_equal(connect(), 0);
	assert_true(medium.read_only);
	misbehave(0x2a, 1, CHECK(7, 0x27, 0));
	assert_fails(write_and_flush(0), -EPERM, "write-protected");
}

static void a_capacity_that_is_short_or_empty_is_refused(void **state)
{
	(void)state;
	misbehave(0x25, 1, (struct scsi_result){ .missing = 1 });
	assert_fails(connect(), -EPROTO, "no usable capacity");
	disk.sector_bytes = 0;
	assert_fails(connect(), -EPROTO, "no usable capacity");
}

static bool keeps_identity(uint8_t *field)
{
	assert_int_equal(connect(), 0);

	struct san_medium before = medium;

	++*field;
	assert_int_equal(connect(), 0);
	return !memcmp(before.identity, medium.identity, SAN_IDENTITY_BYTES);
}

static void the_identity_is_the_disks_and_not_the_paths(void **state)
{
	(void)state;
	assert_false(keeps_identity(&disk.serial));
	assert_false(keeps_identity(&disk.name));
	assert_true(keeps_identity(&disk.port));
}

static void a_short_or_long_transfer_is_never_taken_as_whole(void **state)
{
	(void)state;
	assert_int_equal(connect(), 0);
	misbehave(0x28, 1, (struct scsi_result){ .missing = 1 });
	assert_fails(read_sectors(0, 2), -EIO, "less than the 1024 bytes");
	misbehave(0x2a, 1, (struct scsi_result){ .overflowed = true });
	assert_fails(write_and_flush(0), -EIO, "more than the 512 bytes");
}

static void attention_is_expected_at_a_login_and_costs_one_later(void **state)
{
	(void)state;
	misbehave(0x00, 3, CHECK(6, 0x29, 0));
	assert_int_equal(connect(), 0);
	misbehave(0x28, 1, CHECK(6, 0x28, 0));
	assert_fails(read_sectors(0, 1), -EAGAIN, "reset or changed");
	disk.path.has_news = true;
	assert_fails(read_sectors(0, 1), -EAGAIN, "reset or changed");
	assert_int_equal(connect(), 0);
	assert_int_equal(read_sectors(0, 1), 0);
}

static void a_slow_disk_is_awaited_but_not_for_ever(void **state)
{
	(void)state;
	misbehave(0x00, 1, CHECK(2, 4, 2));
	assert_int_equal(connect(), 0);
	assert_cdb(2, 0x1b, [4] = 1);
	misbehave(0x00, 50, CHECK(2, 4, 1));
	assert_int_equal(connect(), 0);
	misbehave(0x28, 50, (struct scsi_result){ .status = 8 });
	assert_int_equal(read_sectors(0, 1), 0);
	misbehave(0x28, 1000, (struct scsi_result){ .status = 0x28 });
	assert_fails(read_sectors(0, 1), -EAGAIN, "stays busy");
	misbehave(0x00, 1, CHECK(2, 0x3a, 0));
	assert_fails(connect(), -ENODATA, "drive is empty");
}

static void only_a_current_recovered_error_is_a_success(void **state)
{
	(void)state;
	assert_int_equal(connect(), 0);
	misbehave(0x28, 1, CHECK(1, 0x18, 0));
	assert_int_equal(read_sectors(0, 1), 0);
	misbehave(0x28, 1, (struct scsi_result){ 2, .sense = { 0x71, 0, 1 } });
	assert_fails(read_sectors(0, 1), -EIO, "command failed");
	misbehave(0x28, 1, (struct scsi_result){ .status = 2 });
	assert_fails(read_sectors(0, 1), -EIO, "command failed");
	misbehave(0x28, 1, (struct scsi_result){ 2, .sense = { 0x72, 3, 0x11, 4 } });
	assert_fails(read_sectors(0, 1), -EIO, "sense 3/11/04");
	misbehave(0x28, 1, (struct scsi_result){ .status = 0x18 });
	assert_fails(read_sectors(0, 1), -EBUSY, "reserved");
}

static void a_refusal_is_final_only_from_a_target_that_never_let_us_in(void **state)
{
	(void)state;
	disk.login_rc = -EACCES;
	assert_fails(connect(), -EACCES, "Not you");
	disk.login_rc = 0;
	assert_int_equal(connect(), 0);
	disk.login_rc = -EACCES;
	assert_fails(connect(), -EAGAIN, "Not you");
}

static void luns_are_read_as_ipxe_reads_them(void **state)
{
	static const struct {
		const char *text;
		uint64_t lun;
	} good[] = { { "", 0 },
		     { "1", 1UL << 48 },
		     { "0x1F", 0x1fUL << 48 },
		     { "4752-3A4F-6b7e-2F99", 0x47523a4f6b7e2f99 },
		     { "6734-9-156f", 0x67340009156f0000 } };
	static const char *const bad[] = { "10000", "1-2-3-4-5", "g", "1 ", "11111111111111111" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		uint8_t lun[SCSI_LUN_BYTES] = { 0 };

		assert_int_equal(scsi_parse_lun(span_of_string(good[i].text), lun), 0);
		assert_int_equal(load_be64(lun), good[i].lun);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(scsi_parse_lun(span_of_string(bad[i]), buffer), -EINVAL,
			     "hexadecimal");
}

#define TEST(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(large_disks_get_the_long_commands_where_they_need_them),
		TEST(transfers_keep_to_the_limit),
		TEST(writes_go_through_the_cache_one_way_or_the_other),
		TEST(a_disk_with_only_the_basic_commands_works),
		TEST(protection_and_the_kind_of_unit_are_noticed),
		TEST(a_capacity_that_is_short_or_empty_is_refused),
		TEST(the_identity_is_the_disks_and_not_the_paths),
		TEST(a_short_or_long_transfer_is_never_taken_as_whole),
		TEST(attention_is_expected_at_a_login_and_costs_one_later),
		TEST(a_slow_disk_is_awaited_but_not_for_ever),
		TEST(only_a_current_recovered_error_is_a_success),
		TEST(a_refusal_is_final_only_from_a_target_that_never_let_us_in),
		TEST(luns_are_read_as_ipxe_reads_them),
	};

	host_clock_fake(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
