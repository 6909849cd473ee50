/*
 * The screen and the first serial port, each once, whatever the BIOS does with them.
 *
 * A BIOS may redirect its console to that port in two ways. If it copies what goes through INT 10h,
 * we write to video memory instead, and the port gets our own UTF-8 and escapes. If it copies video
 * memory, there is no way around it, so we leave the port to the BIOS.
 */
#include <ipxe/endian.h>
#include <ipxe/platform.h>

#include "bios.h"
#include "uart.h"

/* A call to the BIOS costs microseconds, and far more where it emulates the keyboard in SMM. */
#define KEYBOARD_POLL_US 20000
/* The BIOS might take bytes out of the middle of a burst, so keep out of it for so long. */
#define SERIAL_QUIET_US 50000

static struct uart uart;
static uint64_t next_keyboard_poll;
static struct {
	char bytes[MAX_KEY_BYTES];
	size_t len, taken;
} key;

static void print_nothing_visible(void)
{
	screen_write(" \b", 2);
	screen_flush_redirection();
}

/* With interrupts masked, because the BIOS's timer handler would take the echo for keys. */
static bool bios_redirects_int10(void)
{
	uint8_t pic_mask = inb(PIC_MASK_PORT);

	outb(PIC_MASK_PORT, PIC_MASK_ALL);

	bool redirects = uart_is_used_by(&uart, print_nothing_visible);

	outb(PIC_MASK_PORT, pic_mask);
	return redirects;
}

void bios_console_init(void)
{
	screen_init(false);
	screen_flush_redirection();
	if (uart_open(&uart, load_le16(physical(BDA_COM1_PORT))) && bios_redirects_int10())
		screen_init(true);
}

void bios_console_flush(void)
{
	screen_release();
	uart_flush(&uart);
}

static void write_both(const void *text, size_t len)
{
	screen_write(text, len);
	uart_write(&uart, text, len);
}

void platform_console_write(const char *text, size_t len)
{
	struct span rest = span_of(text, len), line;

	while (span_take_until(&rest, '\n', &line)) {
		write_both(line.data, line.len);
		write_both("\r\n", 2);
	}
	write_both(rest.data, rest.len);
}

static void poll_keyboard(void)
{
	bool was_sending = uart_is_sending(&uart);

	key.len = keyboard_read(key.bytes);
	key.taken = 0;
	if (!key.len)
		next_keyboard_poll = platform_time_us() + KEYBOARD_POLL_US;
	/* The BIOS's timer interrupt ran meanwhile, which is where it would copy the screen. */
	if (!was_sending && uart_is_sending(&uart)) {
		uart = (struct uart){ 0 };
		screen_init(false);
	}
}

int platform_console_read(void)
{
	if (key.taken == key.len) {
		int byte = uart_read(&uart);

		if (byte >= 0) {
			next_keyboard_poll = platform_time_us() + SERIAL_QUIET_US;
			return byte;
		}
		if (platform_time_us() >= next_keyboard_poll)
			poll_keyboard();
	}
	return key.taken < key.len ? (uint8_t)key.bytes[key.taken++] : -1;
}
