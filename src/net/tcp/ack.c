/*
 * When to acknowledge. Each ACK costs us a doorbell and the server an interrupt, and a poller that
 * keeps up sees only a packet or two at a time. So the stride between ACKs grows while data flows,
 * and shrinks when the sender falls silent, which suggests that it is waiting for one.
 */
#include "connection.h"

#define ISLANDS_PER_ACK 3 /* fewer than a SACK option holds, so that none goes unreported */
#define STRIDES_PER_WINDOW 4
#define STRIDE_GROWTH 16 /* it grows by one part in so many */
#define MIN_DELAY_US 50
#define MAX_DELAY_US 1000

static uint32_t bytes_unacked(const struct tcp *tcp)
{
	return tcp->stream.next - tcp->acked;
}

static uint32_t window_offered(const struct tcp *tcp)
{
	return tcp->window_end - tcp->acked;
}

void tcp_ack_data(struct tcp *tcp, uint32_t seq, uint32_t next, unsigned int islands)
{
	bool at_once = bytes_unacked(tcp) >= window_offered(tcp) / 2;

	if (seq == next && !islands && tcp->stream.next != next) {
		tcp->data_arrived = true;
	} else {
		/* After a loss the sender has little in flight, and needs all the news. */
		tcp->ack_due = true;
		tcp->ack_stride = 0;
		tcp->unreported_islands += tcp->stream.island_count > islands;
		/* Without SACK it learns of a loss by counting duplicate ACKs. */
		at_once |= tcp->peer_has_sack ? tcp->unreported_islands >= ISLANDS_PER_ACK
					      : seq_before(next, seq);
	}
	if (at_once)
		tcp_send_ack(tcp);
}

void tcp_ack_run(struct tcp *tcp)
{
	if (tcp->ack_due) {
		tcp_send_ack(tcp);
	} else if (tcp->data_arrived && bytes_unacked(tcp) >= tcp->ack_stride) {
		tcp_send_ack(tcp);
		tcp->ack_stride += (tcp->ack_stride + 4 * tcp->segment_bytes) / STRIDE_GROWTH;
		tcp->ack_stride = MIN(tcp->ack_stride, window_offered(tcp) / STRIDES_PER_WINDOW);
	} else if (tcp->data_arrived) {
		uint32_t delay_us = MIN(MAX(tcp->round_trip_us, MIN_DELAY_US), MAX_DELAY_US);

		tcp->data_arrived = false;
		timer_start_at(&tcp->delayed_ack, time_now_us() + delay_us);
	}
}

void tcp_ack_delayed(struct timer *timer)
{
	struct tcp *tcp = container_of(timer, struct tcp, delayed_ack);

	tcp->ack_stride -= tcp->ack_stride / 4;
	tcp_send_ack(tcp);
}
