/* TCP connections, for tasks. Every failure stores a sentence that names the peer. */
#pragma once

#include <ipxe/ipv4.h>

struct tcp;

/* -ECONNREFUSED, -ETIMEDOUT, -EHOSTUNREACH (also for no ARP reply) or -ENETUNREACH. */
int tcp_connect(struct tcp **connection, ipv4_t to, uint16_t port, deadline_t deadline);
/* The same from a port below 1024, which some servers take as the sign of a privileged user. */
int tcp_connect_reserved(struct tcp **connection, ipv4_t to, uint16_t port, deadline_t deadline);
/* Returns once all the bytes are queued. */
int tcp_send(struct tcp *tcp, struct span bytes, deadline_t deadline);
/*
 * Waits for at least one byte; *len is 0 only at the end of the stream. Segments that arrive during
 * the call go straight into `buffer`, so make it large. Bytes past *len may be overwritten. All
 * that came before a reset is delivered before -ECONNRESET. The connection survives -ETIMEDOUT.
 */
int tcp_receive(struct tcp *tcp, void *buffer, size_t size, size_t *len, deadline_t deadline);
/* Open both ways with nothing unread: fit for another request. */
bool tcp_is_idle(const struct tcp *tcp);
/* Never waits. Says goodbye in the background, or resets if data is unread. NULL is fine. */
void tcp_close(struct tcp *tcp);
bool tcp_uses_port(uint16_t port); /* as a local one */
