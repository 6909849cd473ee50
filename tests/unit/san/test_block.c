/* The block layer over a transport that misbehaves, against a plain copy of the disk. */
#include <ipxe/acpi.h>
#include <ipxe/settings.h>
#include <ipxe/shutdown.h>
#include "fake_drives.h"
#include "net/net_test.h"

#define STORE_BYTES (11 * MIB + 12 * KIB) /* larger than the cache, and ends within a line */
#define DRIVE 0x80

/* "fake:a" and "fake:b" are two ways to one store. A larger disk repeats it. */
static uint8_t store[STORE_BYTES], reference[STORE_BYTES], buffer[5 * MIB];

static struct target {
	struct san_medium medium;
	int refusal; /* of connections */
	uint64_t down_until;
	bool is_connected, is_silent;
	unsigned int connects;
} targets[2];

static struct {
	uint64_t seed, bytes_read, last_offset, bad_offset;
	unsigned int reads, unflushed, failure_percent;
	int write_failure;
} wire;

static struct target *target_of(const struct san_path *path)
{
	return &targets[path->name[5] == 'b'];
}

static int fake_parse(struct san_path *path, const char *uri)
{
	path->name = mem_strdup(uri);
	return path->name ? 0 : -ENOMEM;
}

static int fake_connect(struct san_path *path, struct san_medium *medium, deadline_t deadline)
{
	struct target *target = target_of(path);

	assert_false(target->is_connected);
	target->connects++;
	if (target->is_silent)
		return task_wait(NULL, deadline);
	if (target->refusal || !deadline_passed(target->down_until))
		return error_set(target->refusal ?: -ECONNREFUSED, "The target says no.");
	target->is_connected = true;
	*medium = target->medium;
	return 0;
}

static void fake_disconnect(struct san_path *path)
{
	target_of(path)->is_connected = false;
	error_store(-EPIPE, "A sentence of the clean-up.");
}

static bool breaks(const struct target *target)
{
	return !target->is_connected || test_random(&wire.seed, 100) < wire.failure_percent;
}

static uint64_t place_of(const struct target *target, uint64_t sector, uint32_t count, size_t *len)
{
	*len = (size_t)count * target->medium.sector_bytes;
	assert_in_range(*len, 1, SAN_TRANSFER_BYTES);
	assert_true(sector + count <= target->medium.sectors);
	return wire.last_offset = sector * target->medium.sector_bytes;
}

static int fake_read(struct san_path *path, uint64_t sector, uint32_t count, void *to,
		     deadline_t deadline)
{
	size_t len;
	uint64_t offset = place_of(target_of(path), sector, count, &len);

	assert_false(deadline_passed(deadline));
	memset(to, 0xee, len);
	if (breaks(target_of(path)))
		return error_set(-ECONNRESET, "The target hung up.");
	if (wire.bad_offset >= offset && wire.bad_offset < offset + len)
		return error_set(-EIO, "A sector is bad.");
	for (size_t done = 0; done < len; done += 512)
		memcpy((uint8_t *)to + done, store + (offset + done) % STORE_BYTES, 512);
	wire.reads++;
	wire.bytes_read += len;
	return 0;
}

static int fake_write(struct san_path *path, uint64_t sector, uint32_t count, const void *from,
		      deadline_t deadline)
{
	size_t len;
	uint64_t offset = place_of(target_of(path), sector, count, &len);
	int rc = breaks(target_of(path)) ? -ECONNRESET : wire.write_failure;

	assert_false(deadline_passed(deadline));
	memcpy(store + offset % STORE_BYTES, from, rc ? len / 2 : len);
	wire.unflushed++;
	return rc ? error_set(rc, "The write broke off.") : 0;
}

static int fake_flush(struct san_path *path, deadline_t deadline)
{
	assert_false(deadline_passed(deadline));
	if (breaks(target_of(path)))
		return error_set(-ECONNRESET, "The target hung up.");
	wire.unflushed = 0;
	return 0;
}

static const struct san_transport fake_transport = { .scheme = "fake",
						     .path_bytes = sizeof(struct san_path),
						     .parse = fake_parse,
						     .connect = fake_connect,
						     .disconnect = fake_disconnect,
						     .read = fake_read,
						     .write = fake_write,
						     .flush = fake_flush };
TABLE_ENTRY(san_transports, fake_transport);

static int describe(void)
{
	int rc = 0;

	list_for_each(struct san_disk, disk, &san_disks, link)
		if (disk->is_described && !rc)
			rc = san_install_table((uint8_t[ACPI_HEADER_BYTES + 4]){ "fBFT" },
					       ACPI_HEADER_BYTES + 4);
	return rc;
}

static const struct san_describer describer = { describe };
TABLE_ENTRY(san_describers, describer);

static size_t free_ram;

static void set_medium(uint64_t bytes, uint32_t sector_bytes)
{
	targets[0].medium = targets[1].medium =
		(struct san_medium){ .sectors = bytes / sector_bytes,
				     .sector_bytes = sector_bytes };
}

static int set_up(void **state)
{
	net_set_up(state);
	host_console_capture();
	memset(targets, 0, sizeof(targets));
	memset(&drives, 0, sizeof(drives));
	wire = (typeof(wire)){ .seed = 1, .bad_offset = UINT64_MAX };
	set_medium(STORE_BYTES, 512);
	for (size_t i = 0; i < STORE_BYTES; i += sizeof(i))
		memcpy(store + i, &(size_t){ i * 0x9e3779b97f4a7c15 }, sizeof(i));
	memcpy(reference, store, STORE_BYTES);
	free_ram = host_ram_free_bytes();
	return 0;
}

static int tear_down(void **state)
{
	drives.stays = false;
	shutdown_prepare(SHUTDOWN_EXIT);
	settings_set("san-retries", "");
	assert_false(drives.hooked || drives.tables || shutdown_keeps_cards);
	assert_false(targets[0].is_connected || targets[1].is_connected);
	assert_int_equal(host_ram_free_bytes(), free_ram);
	return net_tear_down(state);
}

#define HOOK(drive, ...) san_hook(&(unsigned int){ drive }, (char *[]){ __VA_ARGS__, NULL }, true)

static struct san_disk *hooked(void)
{
	assert_ok(HOOK(DRIVE, "fake:a"));
	return san_find(DRIVE);
}

static void assert_reads(struct san_disk *disk, uint64_t offset, size_t len)
{
	assert_ok(san_read(disk, offset, buffer, len));
	assert_int_equal(memcmp(buffer, reference + offset % STORE_BYTES, len), 0);
}

static void assert_writes(struct san_disk *disk, uint64_t offset, size_t len)
{
	uint8_t *bytes = reference + offset % STORE_BYTES;

	for (size_t i = 0; i < len; i += 512)
		bytes[i] = test_random(&wire.seed, 256);
	assert_ok(san_write(disk, offset, bytes, len));
	assert_int_equal(wire.unflushed, 0);
	assert_int_equal(memcmp(store + offset % STORE_BYTES, bytes, len), 0);
}

static void use_at_random(struct san_disk *disk, uint64_t *offset)
{
	size_t len = 1 + test_random(&wire.seed,
				     test_random(&wire.seed, 40) ? 100 * KIB : sizeof(buffer));

	if (!test_random(&wire.seed, 8) || *offset + len > STORE_BYTES)
		*offset = test_random(&wire.seed, STORE_BYTES - len + 1);
	if (test_random(&wire.seed, 5)) {
		assert_reads(disk, *offset, len);
	} else {
		assert_writes(disk, align_down(*offset, disk->sector_bytes),
			      align_up(len, disk->sector_bytes));
		len = 0; /* the next read meets the write */
	}
	*offset += len;
}

NET_TEST(two_drives_of_one_disk_agree_with_the_reference_while_connections_break)
{
	for (uint32_t sector_bytes = 512; sector_bytes <= 4096; sector_bytes *= 2) {
		uint64_t offset = 0;

		set_medium(STORE_BYTES, sector_bytes);
		assert_ok(HOOK(DRIVE, "fake:a") ?: HOOK(DRIVE + 1, "fake:b"));
		wire.failure_percent = 3;
		for (unsigned int step = 0; step < 600; step++)
			use_at_random(san_find(DRIVE + step / 7 % 2), &offset);
		shutdown_prepare(SHUTDOWN_EXIT);
	}
	assert_true(targets[0].connects > 10);
}

NET_TEST(the_window_grows_with_each_of_two_streams_and_stays_small_for_scattered_reads)
{
	struct san_disk *disk = hooked();

	for (uint64_t offset = 0; offset < STORE_BYTES; offset += 2 * KIB)
		assert_reads(disk, offset, 2 * KIB);
	assert_int_equal(wire.bytes_read, STORE_BYTES);
	assert_in_range(wire.reads, 6, 11);

	wire.reads = 0;
	for (uint64_t offset = 0; offset < 2 * MIB; offset += 16 * KIB) {
		assert_reads(disk, offset, 16 * KIB);
		assert_reads(disk, offset + 4 * MIB, 16 * KIB);
	}
	assert_in_range(wire.reads, 2, 16);

	wire.bytes_read = 0;
	for (uint64_t offset = 10 * MIB; offset > 8 * MIB; offset -= 256 * KIB)
		assert_reads(disk, offset, 512);
	assert_in_range(wire.bytes_read, 1, 64 * KIB * 8);
}

NET_TEST(a_disk_beyond_2_tib_has_its_last_sector_and_no_more)
{
	const uint64_t size = STORE_BYTES << 24;

	set_medium(size, 512);

	struct san_disk *disk = hooked();

	assert_true(disk->sectors > UINT32_MAX);
	assert_writes(disk, size - 512, 512);
	assert_int_equal(wire.last_offset, size - 512);
	assert_reads(disk, size - 1024, 1024);
	assert_true(wire.last_offset >= size - 64 * KIB);
	assert_fails(san_read(disk, size - 512, buffer, 513), -ERANGE, "fake:a: The disk ends");
	assert_fails(san_write(disk, size, buffer, 512), -ERANGE, "The disk ends");
	assert_fails(san_read(disk, UINT64_MAX, buffer, 2), -ERANGE, "The disk ends");
	assert_fails(san_write(disk, 256, buffer, 512), -EINVAL, "whole sectors");
}

NET_TEST(an_iso_is_a_cd_and_strange_media_are_refused)
{
	set_medium(520 * MIB, 520);
	assert_fails(HOOK(DRIVE, "fake:a"), -EOPNOTSUPP, "520 bytes");
	set_medium(0, 512);
	assert_fails(HOOK(DRIVE, "fake:a"), -EPROTO, "0 sectors");
	set_medium(UINT64_MAX, 512);
	assert_fails(HOOK(DRIVE, "fake:a"), -EPROTO, "sectors");

	set_medium(STORE_BYTES, 512);
	targets[0].medium.read_only = true;
	memcpy(store + 32 * KIB, "\001CD001", sizeof("\001CD001"));

	struct san_disk *disk = hooked();

	assert_true(disk->is_cd);
	assert_int_equal(disk->sectors, STORE_BYTES / 2048);
	assert_fails(san_write(disk, 0, buffer, 2048), -EPERM, "read-only");
}

NET_TEST(a_failed_write_leaves_no_stale_line_even_if_it_lands_later)
{
	struct san_disk *disk = hooked();

	assert_reads(disk, 0, MIB);
	memset(buffer, 7, 4096);
	wire.write_failure = -EIO;
	assert_fails(san_write(disk, 200 * KIB, buffer, 4096), -EIO,
		     "fake:a: The write broke off.");
	memset(reference + 200 * KIB, 7, 2048);
	assert_reads(disk, 0, MIB);
	memset(reference + 200 * KIB, 7, 4096);
	memset(store + 200 * KIB, 7, 4096);
	assert_reads(disk, 0, MIB);
}

NET_TEST(a_bad_sector_fails_only_the_reads_that_cover_it)
{
	struct san_disk *disk = hooked();

	wire.bad_offset = MIB + 1024;
	assert_reads(disk, 0, MIB + 1024);
	assert_reads(disk, MIB + 1536, MIB);
	assert_fails(san_read(disk, MIB, buffer, 1025), -EIO, "fake:a: A sector is bad.");
}

static void restart(struct target *target, uint64_t ms)
{
	target->is_connected = false;
	target->down_until = deadline_in_ms(ms);
}

NET_TEST(a_restart_is_waited_for_and_a_dead_target_only_once)
{
	struct san_disk *disk = hooked();

	restart(targets, 25000);
	assert_reads(disk, MIB, 512);

	restart(targets, 1000000);
	assert_fails(san_read(disk, 2 * MIB, buffer, 512), -ECONNREFUSED,
		     "fake:a: The target says no. Gave up after 11 tries.");

	uint64_t start = host_clock_peek();

	assert_int_equal(san_read(disk, MIB, buffer, 512), -ECONNREFUSED); /* it was in the cache */
	assert_int_equal(ms_since(start), 0);

	restart(targets, 0);
	assert_reads(disk, 2 * MIB, 512);
	restart(targets, 5000);
	assert_reads(disk, 3 * MIB, 512);
}

NET_TEST(the_setting_and_ctrl_c_end_the_retries)
{
	struct san_disk *disk = hooked();

	assert_ok(settings_set("175.187:int8", "-1"));
	restart(targets, 1000000);
	assert_reads(disk, MIB, 512);

	restart(targets, 1000000);
	press_ctrl_c_in(20000);
	assert_int_equal(san_read(disk, 2 * MIB, buffer, 512), -ECANCELED);
	task_uncancel();

	assert_ok(settings_set("175.187", "") ?: settings_set("san-retries", "1"));
	targets[0].is_silent = true;
	assert_fails(san_read(disk, 2 * MIB, buffer, 512), -ETIMEDOUT, "after 2 tries");
}

NET_TEST(another_disk_after_a_reconnect_is_an_error)
{
	struct san_disk *disk = hooked();
	struct san_medium *medium = &targets[0].medium, first = *medium;

	for (unsigned int change = 0; change < 3; change++) {
		assert_reads(disk, 0, 512);
		restart(targets, 0);
		medium->identity[31] = change == 0;
		medium->sectors += change == 1;
		medium->sector_bytes <<= change == 2;
		assert_fails(san_read(disk, MIB, buffer, 512), -ENODEV, "another disk");
		assert_fails(san_read(disk, 0, buffer, 512), -ENODEV, "another disk");
		*medium = first;
	}
	restart(targets, 0);
	assert_int_equal(san_read(disk, MIB, buffer, 512), 0);
	restart(targets, 0);
	medium->identity[0] = 1;
	assert_int_equal(san_write(disk, 0, buffer, 512), -ENODEV);
	assert_int_equal(memcmp(store + 512, reference + 512, STORE_BYTES - 512), 0);
}

NET_TEST(a_second_path_takes_over_and_a_final_refusal_is_not_retried)
{
	targets[0].refusal = targets[1].refusal = -EACCES;
	assert_fails(HOOK(DRIVE, "fake:a", "fake:b"), -EACCES, "fake:b: The target says no.");
	assert_contains(host_console_text(), "fake:a: The target says no. Trying the next path.");
	assert_int_equal(targets[0].connects + targets[1].connects, 2);

	targets[1].refusal = 0;
	assert_ok(HOOK(DRIVE, "fake:a", "fake:b"));
	restart(&targets[1], 3000);
	assert_reads(san_find(DRIVE), MIB, 512);
	targets[0].refusal = 0;
	restart(&targets[1], 1000000);
	assert_reads(san_find(DRIVE), 2 * MIB, 512);
	assert_string_equal(san_find(DRIVE)->path->name, "fake:a");
}

NET_TEST(the_tables_follow_the_drives_and_a_platform_may_keep_them)
{
	struct san_disk *disk = hooked();

	assert_fails(HOOK(DRIVE, "fake:b"), -EEXIST, "0x80 is hooked already");
	assert_fails(HOOK(0x100, "fake:b"), -EINVAL, "0xff");
	drives.refuses_hook = true;
	assert_fails(HOOK(DRIVE + 1, "fake:b"), -EBUSY, "No drive is free.");
	assert_int_equal(drives.tables, 1);
	drives.refuses_hook = false;
	assert_ok(HOOK(DRIVE + 1, "fake:b"));
	assert_int_equal(drives.tables, 2);
	assert_ok(san_unhook(disk));
	assert_int_equal(drives.tables, 1);

	drives.stays = true;
	shutdown_prepare(SHUTDOWN_EXIT);
	assert_true(shutdown_keeps_cards && drives.tables);
	assert_reads(san_find(DRIVE + 1), MIB, 512);
}

NET_TEST(a_hook_without_memory_leaves_nothing_behind)
{
	long count = 0;

	for (int rc = -ENOMEM; rc; count++) {
		assert_int_equal(rc, -ENOMEM);
		assert_int_equal(host_ram_free_bytes(), free_ram);
		host_fail_allocation(count);
		rc = HOOK(DRIVE, "fake:a", "fake:b");
	}
	assert_true(count > 4);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(two_drives_of_one_disk_agree_with_the_reference_while_connections_break),
		TEST(the_window_grows_with_each_of_two_streams_and_stays_small_for_scattered_reads),
		TEST(a_disk_beyond_2_tib_has_its_last_sector_and_no_more),
		TEST(an_iso_is_a_cd_and_strange_media_are_refused),
		TEST(a_failed_write_leaves_no_stale_line_even_if_it_lands_later),
		TEST(a_bad_sector_fails_only_the_reads_that_cover_it),
		TEST(a_restart_is_waited_for_and_a_dead_target_only_once),
		TEST(the_setting_and_ctrl_c_end_the_retries),
		TEST(another_disk_after_a_reconnect_is_an_error),
		TEST(a_second_path_takes_over_and_a_final_refusal_is_not_retried),
		TEST(the_tables_follow_the_drives_and_a_platform_may_keep_them),
		TEST(a_hook_without_memory_leaves_nothing_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
