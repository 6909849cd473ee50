/* Each function of INT 13h, on a disk whose every 8 bytes hold their own offset. */
#include <stdio.h>

#include <ipxe/endian.h>
#include <ipxe/error.h>

#include "platform/bios/san/drive.h"
#include "unit.h"

#define PACKET 0x600
#define BUFFER 0x10000
#define HIGH_BUFFER (5 * GIB)
#define UNTOUCHED 0xee
#define DISK_COUNT 3
#define FAILED(status) (0x100 | (status))

static uint8_t low[MIB], high[MIB];
static struct san_disk disk;
static struct drive drive;
static struct real_frame call;
static struct {
	int failure;
	unsigned int reads, lines;
	uint64_t written_at;
	size_t written_len;
	const void *written_from;
	char line[200];
} seen;

int __wrap_san_read(struct san_disk *from, uint64_t offset, void *buffer, size_t len);
int __wrap_san_write(struct san_disk *to, uint64_t offset, const void *buffer, size_t len);
void __wrap_console_printf(const char *pattern, ...) PRINTF_LIKE(1, 2);

int __wrap_san_read(struct san_disk *from, uint64_t offset, void *buffer, size_t len)
{
	assert_true(offset + len <= from->sectors * from->sector_bytes);
	seen.reads++;
	for (size_t at = 0; at + 8 <= len; at += 8)
		store_le64((uint8_t *)buffer + at, offset + at);
	return seen.failure ? error_set(seen.failure, "The target is gone.") : 0;
}

int __wrap_san_write(struct san_disk *to, uint64_t offset, const void *buffer, size_t len)
{
	assert_true(offset + len <= to->sectors * to->sector_bytes);
	seen.written_at = offset;
	seen.written_len = len;
	seen.written_from = buffer;
	return seen.failure;
}

void __wrap_console_printf(const char *pattern, ...)
{
	va_list values;

	va_start(values, pattern);
	vsnprintf(seen.line, sizeof(seen.line), pattern, values);
	va_end(values);
	seen.lines++;
}

void bios_console_flush(void)
{
}

void *guest_memory(uint64_t address, uint64_t size)
{
	if (address < sizeof(low) && size <= sizeof(low) - address)
		return low + address;
	return address == HIGH_BUFFER && size <= sizeof(high) ? high : NULL;
}

static void attach(uint64_t sectors, uint32_t sector_bytes)
{
	disk = (struct san_disk){ .drive = 0x80, .sectors = sectors, .sector_bytes = sector_bytes };
	drive = (struct drive){ .disk = &disk, .geometry = { 1000, 16, 32 } };
	memset(&seen, 0, sizeof(seen));
	memset(low, UNTOUCHED, sizeof(low));
}

/* Gives AH, with FAILED if the carry flag is set. */
static unsigned int int13(struct real_frame registers)
{
	call = registers;
	call.dl = call.dl ?: disk.drive;
	call.ds = PACKET / 32;
	call.esi = 0xabcd0000 | PACKET / 2;
	call.flags = FLAG_CARRY | FLAG_ZERO;
	int13_serve(&drive, &call, DISK_COUNT);
	assert_true(call.flags & FLAG_ZERO);
	return call.flags & FLAG_CARRY ? FAILED(call.ah) : call.ah;
}

#define INT13(...) int13((struct real_frame){ __VA_ARGS__ })

static unsigned int by_place(uint16_t ax, unsigned int cylinder, uint8_t head, uint8_t sector)
{
	return INT13(.ax = ax, .cx = (cylinder & 0xff) << 8 | cylinder >> 8 << 6 | sector,
		     .dx = head << 8, .es = BUFFER / 16 - 1, .bx = 16);
}

static void fill_packet(uint8_t size, uint8_t count, uint32_t buffer, uint64_t sector)
{
	store_le32(low + PACKET, count << 16 | size);
	store_le32(low + PACKET + 4, buffer);
	store_le64(low + PACKET + 8, sector);
}

static unsigned int by_packet(uint16_t ax, uint64_t sector, uint8_t count)
{
	fill_packet(16, count, BUFFER / 16 << 16, sector);
	return INT13(.ax = ax);
}

static void assert_read(const uint8_t *buffer, uint64_t sector, size_t count)
{
	size_t len = count * disk.sector_bytes;

	assert_int_equal(load_le64(buffer), sector * disk.sector_bytes);
	assert_int_equal(load_le64(buffer + len - 8), sector * disk.sector_bytes + len - 8);
	assert_int_equal(buffer[len], UNTOUCHED);
}

static void cylinder_head_and_sector_name_a_place(void **state __attribute__((unused)))
{
	attach(512000, 512);
	assert_int_equal(by_place(0x0240, 777, 15, 32), 0);
	assert_int_equal(call.al, 0x40);
	assert_read(low + BUFFER, (777 * 16 + 15) * 32 + 31, 0x40);

	assert_int_equal(by_place(0x0302, 0, 1, 1), 0);
	assert_int_equal(seen.written_at, 32 * 512);
	assert_int_equal(seen.written_len, 1024);
	assert_ptr_equal(seen.written_from, low + BUFFER);

	assert_int_equal(by_place(0x0201, 0, 16, 1), FAILED(0x01));
	assert_int_equal(by_place(0x0201, 0, 0, 0), FAILED(0x01));
	assert_int_equal(by_place(0x0201, 0, 0, 33), FAILED(0x01));
	assert_int_equal(by_place(0x0200, 0, 0, 1), FAILED(0x01));
	assert_int_equal(by_place(0x0202, 999, 15, 32), FAILED(0x04));
	assert_int_equal(call.al, 0);
	assert_int_equal(by_place(0x0c00, 999, 15, 0), 0);
	assert_int_equal(by_place(0x0c00, 1000, 0, 0), FAILED(0x04));
}

static void old_functions_describe_the_disk(void **state __attribute__((unused)))
{
	attach(512000, 512);
	assert_int_equal(INT13(.ax = 0x0800), 0);
	assert_int_equal(call.cx, 0xe7e0); /* the last cylinder is 0x3e7 */
	assert_int_equal(call.dx, 15 << 8 | DISK_COUNT);
	assert_int_equal(INT13(.ax = 0x1500), 3);
	assert_int_equal(call.cx << 16 | call.dx, 512000);
	assert_int_equal(INT13(.ax = 0x0100), 0);

	disk.sectors = 1UL << 32;
	INT13(.ax = 0x1500);
	assert_int_equal(call.cx & call.dx, 0xffff);
}

static void last_status_stays_until_the_next_call(void **state __attribute__((unused)))
{
	static const uint16_t harmless[] = { 0x0000, 0x0900, 0x0d00, 0x1000, 0x1100 };

	attach(100, 512);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++) {
		assert_int_equal(INT13(.ax = 0x0500), FAILED(0x01)); /* format a track */
		assert_int_equal(INT13(.ax = 0x0100), FAILED(0x01));
		assert_int_equal(INT13(.ax = harmless[i]), 0);
		assert_int_equal(INT13(.ax = 0x0100), 0);
	}
}

static void extensions_are_announced(void **state __attribute__((unused)))
{
	attach(100, 512);
	assert_int_equal(INT13(.ax = 0x4100, .bx = 0x55aa), 0x30);
	assert_int_equal(call.bx, 0xaa55);
	assert_int_equal(call.cx, 0x0d);
	assert_int_equal(INT13(.ax = 0x4100), FAILED(0x01));
	assert_int_equal(INT13(.ax = 0x4600), FAILED(0x01)); /* eject */
}

static void every_sector_size_works_across_2_tib_and_to_the_end(void **state
								__attribute__((unused)))
{
	static const uint32_t sizes[] = { 512, 2048, 4096 };
	const uint64_t edge = 1UL << 32, sectors = edge + 1000;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		attach(sectors, sizes[i]);
		assert_int_equal(by_packet(0x4200, edge - 1, 3), 0);
		assert_read(low + BUFFER, edge - 1, 3);
		assert_int_equal(low[PACKET + 2], 3);
		assert_int_equal(by_packet(0x4200, sectors - 127, 127), 0);
		assert_read(low + BUFFER, sectors - 127, 127);
		assert_int_equal(by_packet(0x4300, edge + 5, 2), 0);
		assert_int_equal(seen.written_at, (edge + 5) * sizes[i]);
		assert_int_equal(seen.written_len, 2 * sizes[i]);

		assert_int_equal(by_packet(0x4200, sectors - 1, 2), FAILED(0x04));
		assert_int_equal(low[PACKET + 2], 0);
		/* In bytes, this would wrap around to the start. */
		assert_int_equal(by_packet(0x4300, 1UL << 55, 1), FAILED(0x04));
		assert_int_equal(by_packet(0x4700, sectors - 1, 9), 0);
		assert_int_equal(by_packet(0x4700, sectors, 0), FAILED(0x04));

		store_le16(low + PACKET, 0x42);
		assert_int_equal(INT13(.ax = 0x4800), 0);
		assert_int_equal(load_le32(low + PACKET), 0x0001001e); /* no valid geometry */
		assert_int_equal(load_le64(low + PACKET + 16), sectors);
		assert_int_equal(load_le16(low + PACKET + 24), sizes[i]);
		assert_int_equal(load_le32(low + PACKET + 26), 0xffffffff);
	}
}

static void large_sectors_never_overrun_an_old_callers_buffer(void **state __attribute__((unused)))
{
	attach(100, 4096);
	assert_int_equal(by_place(0x0201, 0, 0, 1), FAILED(0x01));
	assert_int_equal(INT13(.ax = 0x0800), FAILED(0x01));
	assert_int_equal(seen.reads, 0);
}

static void parameters_fit_the_callers_buffer(void **state __attribute__((unused)))
{
	attach(512000, 512);
	store_le16(low + PACKET, 0x19);
	assert_int_equal(INT13(.ax = 0x4800), FAILED(0x01));
	store_le16(low + PACKET, 0x1c);
	assert_int_equal(INT13(.ax = 0x4800), 0);
	assert_memory_equal(low + PACKET, "\x1a\0\3\0\xe8\3\0\0\x10\0\0\0\x20\0\0\0", 16);
	assert_int_equal(low[PACKET + 0x1a], UNTOUCHED);
}

static void buffers_may_have_64_bit_addresses(void **state __attribute__((unused)))
{
	attach(10000, 512);
	memset(high, UNTOUCHED, sizeof(high));
	store_le64(low + PACKET + 16, HIGH_BUFFER);
	fill_packet(24, 2, 0xffffffff, 7);
	assert_int_equal(INT13(.ax = 0x4200), 0);
	assert_read(high, 7, 2);

	fill_packet(32, 0xff, 0, 9);
	store_le32(low + PACKET + 24, 2000);
	assert_int_equal(INT13(.ax = 0x4200), 0);
	assert_read(high, 9, 2000);

	store_le32(low + PACKET + 24, 2049); /* more than the guest has there */
	assert_int_equal(INT13(.ax = 0x4200), FAILED(0x01));
	assert_int_equal(load_le32(low + PACKET + 24), 0);
	assert_int_equal(seen.reads, 2);
}

static void bad_packets_are_refused(void **state __attribute__((unused)))
{
	attach(10000, 512);
	store_le64(low + PACKET + 16, HIGH_BUFFER);
	store_le32(low + PACKET + 24, 1);
	assert_int_equal(by_packet(0x4200, 0, 128), FAILED(0x01));
	assert_int_equal(by_packet(0x4200, 0, 0xff), FAILED(0x01));
	assert_int_equal(by_packet(0x4302, 0, 1), FAILED(0x01)); /* write and verify */
	fill_packet(16, 1, 0xffffffff, 0);
	assert_int_equal(INT13(.ax = 0x4200), FAILED(0x01));
	fill_packet(15, 1, 0, 0);
	assert_int_equal(INT13(.ax = 0x4200), FAILED(0x01));
	assert_int_equal(by_packet(0x4200, 0, 0), 0);
	assert_int_equal(seen.reads + seen.written_len, 0);
}

static void verify_reads_each_sector_but_stores_nothing(void **state __attribute__((unused)))
{
	attach(100, 512);
	assert_int_equal(by_packet(0x4400, 90, 10), 0);
	assert_int_equal(by_place(0x0405, 0, 0, 1), 0);
	assert_int_equal(seen.reads, 15);
	assert_int_equal(low[BUFFER], UNTOUCHED);
	seen.failure = -EIO;
	assert_int_equal(by_packet(0x4400, 90, 10), FAILED(0x04));
}

static void failure_has_a_status_and_one_sentence(void **state __attribute__((unused)))
{
	attach(100, 512);
	seen.failure = -ETIMEDOUT;
	for (int attempt = 0; attempt < 3; attempt++) {
		assert_int_equal(by_packet(0x4200, 1, 1), FAILED(0x04));
		assert_int_equal(low[PACKET + 2], 0);
		INT13(.ax = 0x0000);
	}
	assert_int_equal(seen.lines, 1);
	assert_string_equal(seen.line, "ibboot: The target is gone.\n");

	assert_int_equal(by_packet(0x4300, 1, 1), FAILED(0xcc));
	seen.failure = -EPERM;
	assert_int_equal(by_place(0x0301, 0, 0, 1), FAILED(0x03));
	assert_int_equal(seen.lines, 3);

	attach(100, 512);
	disk.read_only = true;
	assert_int_equal(by_packet(0x4300, 1, 1), FAILED(0x03));
	assert_int_equal(seen.written_len, 0);
}

static void only_a_cd_has_a_status_and_a_catalogue(void **state __attribute__((unused)))
{
	static const uint8_t read_catalogue[] = { 8, 2, 0, 0, BUFFER >> 16, 0, 1, 0 };

	attach(100, 2048);
	memcpy(low + PACKET, read_catalogue, sizeof(read_catalogue));
	assert_int_equal(INT13(.ax = 0x4d00), FAILED(0x01));
	assert_int_equal(INT13(.ax = 0x4b01), FAILED(0x01));

	disk.is_cd = true;
	drive.catalogue_sector = 33;
	drive.image = (struct el_torito_image){ .sector = 0x44, .segment = 0x7c0, .length = 4 };
	assert_int_equal(INT13(.ax = 0x4d00), 0);
	assert_read(low + BUFFER, 34, 2);
	assert_int_equal(INT13(.ax = 0x4b01, .dx = 0x7f), 0);
	assert_memory_equal(low + PACKET, "\x13\0\x80\0\x44\0\0\0\0\0\0\0\xc0\7\4\0\0\0\0\xee", 20);
	assert_int_equal(INT13(.ax = 0x0000, .dx = 0x7f), FAILED(0x01));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cylinder_head_and_sector_name_a_place),
		cmocka_unit_test(old_functions_describe_the_disk),
		cmocka_unit_test(last_status_stays_until_the_next_call),
		cmocka_unit_test(extensions_are_announced),
		cmocka_unit_test(every_sector_size_works_across_2_tib_and_to_the_end),
		cmocka_unit_test(large_sectors_never_overrun_an_old_callers_buffer),
		cmocka_unit_test(parameters_fit_the_callers_buffer),
		cmocka_unit_test(buffers_may_have_64_bit_addresses),
		cmocka_unit_test(bad_packets_are_refused),
		cmocka_unit_test(verify_reads_each_sector_but_stores_nothing),
		cmocka_unit_test(failure_has_a_status_and_one_sentence),
		cmocka_unit_test(only_a_cd_has_a_status_and_a_catalogue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
