/* A polled 16550 serial port. */
#include <ipxe/time.h>

#include "../../arch/x86/cpu.h"
#include "uart.h"

enum {
	UART_DATA = 0,
	UART_DIVISOR_LOW = 0,
	UART_DIVISOR_HIGH = 1,
	UART_FCR = 2,
	UART_IIR = 2,
	UART_LCR = 3,
	UART_MCR = 4,
	UART_LSR = 5,
	UART_SCRATCH = 7,
};

#define FCR_ENABLE_FIFOS 0x81 /* with a receive threshold of 8 bytes */
#define IIR_FIFOS_ENABLED 0xc0
#define LCR_8N1 0x03
#define LCR_DIVISOR_ACCESS 0x80
#define MCR_DTR_RTS 0x03
#define MCR_LOOPBACK_ALL_READY 0x1f /* CTS, DSR and DCD read as set, for flow control */
#define LSR_RECEIVED 0x01
#define LSR_LINE_ERRORS 0x1c
#define LSR_FIFO_EMPTY 0x20
#define LSR_ALL_SENT 0x40

#define FIFO_BYTES 16
#define DIVISOR_115200 1
#define DIVISOR_9600 12
#define SEND_TIMEOUT_MS 2000

static bool is_present(uint16_t port)
{
	uint8_t saved = inb(port + UART_SCRATCH);

	outb(port + UART_SCRATCH, 0x5a);
	bool present = inb(port + UART_LSR) != 0xff && inb(port + UART_SCRATCH) == 0x5a;

	outb(port + UART_SCRATCH, saved);
	return present;
}

static bool wait_for_status(struct uart *uart, uint8_t bit)
{
	deadline_t deadline = deadline_in_ms(uart->stuck ? 0 : SEND_TIMEOUT_MS);

	for (;;) {
		bool late = deadline_passed(deadline);

		uart->stuck = !(inb(uart->port + UART_LSR) & bit);
		if (!uart->stuck || late)
			return !uart->stuck;
		cpu_relax();
	}
}

static void choose_speed(uint16_t port)
{
	uint8_t format = inb(port + UART_LCR) & ~LCR_DIVISOR_ACCESS;

	outb(port + UART_LCR, format | LCR_DIVISOR_ACCESS);
	unsigned int divisor = inb(port + UART_DIVISOR_HIGH) << 8 | inb(port + UART_DIVISOR_LOW);

	/* Five data bits is the state after reset, and no console runs below 9600 baud. */
	if (!format || !divisor || divisor > DIVISOR_9600) {
		outb(port + UART_DIVISOR_LOW, DIVISOR_115200);
		outb(port + UART_DIVISOR_HIGH, 0);
		format = LCR_8N1;
	}
	outb(port + UART_LCR, format);
}

static bool has_fifos(uint16_t port)
{
	return (inb(port + UART_IIR) & IIR_FIFOS_ENABLED) == IIR_FIFOS_ENABLED;
}

bool uart_open(struct uart *uart, uint16_t port)
{
	*uart = (struct uart){ 0 };
	if (!port || !is_present(port))
		return false;
	uart->port = port;
	uart_flush(uart);
	choose_speed(port);
	if (!has_fifos(port))
		outb(port + UART_FCR, FCR_ENABLE_FIFOS);
	uart->fifo_bytes = has_fifos(port) ? FIFO_BYTES : 1;
	outb(port + UART_MCR, inb(port + UART_MCR) | MCR_DTR_RTS);
	return true;
}

void uart_write(struct uart *uart, const char *bytes, size_t len)
{
	for (size_t i = 0; uart->port && i < len; i++) {
		if (i % uart->fifo_bytes == 0 && !wait_for_status(uart, LSR_FIFO_EMPTY))
			return;
		outb(uart->port + UART_DATA, bytes[i]);
	}
}

int uart_read(struct uart *uart)
{
	uint8_t status = uart->port ? inb(uart->port + UART_LSR) : 0;

	if (!(status & LSR_RECEIVED))
		return -1;

	uint8_t byte = inb(uart->port + UART_DATA);

	/* Noise on an open line must not pass for Ctrl-C. */
	return status & LSR_LINE_ERRORS ? -1 : byte;
}

bool uart_is_sending(struct uart *uart)
{
	return uart->port && !(inb(uart->port + UART_LSR) & LSR_ALL_SENT);
}

void uart_flush(struct uart *uart)
{
	if (uart->port)
		wait_for_status(uart, LSR_ALL_SENT);
}

static bool discard_received(struct uart *uart)
{
	bool any = false;

	for (int i = 0; i < 4 * FIFO_BYTES && uart_read(uart) >= 0; i++)
		any = true;
	return any;
}

bool uart_is_used_by(struct uart *uart, void (*action)(void))
{
	if (!uart->port)
		return false;

	uint8_t control = inb(uart->port + UART_MCR);

	uart_flush(uart);
	outb(uart->port + UART_MCR, MCR_LOOPBACK_ALL_READY);
	discard_received(uart);
	action();
	uart_flush(uart);
	bool used = discard_received(uart);

	outb(uart->port + UART_MCR, control);
	return used;
}
