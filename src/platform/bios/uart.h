/* A polled 16550. */
#pragma once

#include <ipxe/base.h>

/* Port 0 stands for none: writes vanish and reads find nothing. */
struct uart {
	uint16_t port;
	unsigned int fifo_bytes;
	bool stuck; /* it stopped sending, so writes no longer wait for it */
};

/* Keeps a usable speed that the firmware set, else picks 115200 8N1. False if nothing is there. */
bool uart_open(struct uart *uart, uint16_t port);
void uart_write(struct uart *uart, const char *bytes, size_t len);
int uart_read(struct uart *uart); /* -1 if there is no byte */
bool uart_is_sending(struct uart *uart);
void uart_flush(struct uart *uart);
/* Whether `action` makes someone else send on this port. What they send is swallowed. */
bool uart_is_used_by(struct uart *uart, void (*action)(void));
