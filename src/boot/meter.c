#include <ipxe/console.h>
#include <ipxe/format.h>
#include "meter.h"

/* A line takes 6 ms on a serial console, during which nothing is received. */
#define REFRESH_MS 500

static struct meter *meter_of(struct sink *sink)
{
	return container_of(sink, struct meter, sink);
}

static uint64_t elapsed_us(const struct meter *meter)
{
	return time_now_us() - meter->started_us + 1;
}

static struct short_text rate_text(const struct meter *meter)
{
	return size_text(meter->received * 1000000 / elapsed_us(meter));
}

static void refresh(struct timer *timer)
{
	struct meter *meter = container_of(timer, struct meter, refresh);

	if (meter->total)
		console_status("%.30s: %lu%% of %s, %s/s", meter->name,
			       meter->received * 100 / meter->total, size_text(meter->total).text,
			       rate_text(meter).text);
	else
		console_status("%.30s: %s, %s/s", meter->name, size_text(meter->received).text,
			       rate_text(meter).text);
	timer_start_ms(timer, REFRESH_MS);
}

static int meter_expect(struct sink *sink, uint64_t total)
{
	struct meter *meter = meter_of(sink);

	meter->total = total;
	return meter->target->expect(meter->target, total);
}

static int meter_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	struct meter *meter = meter_of(sink);
	int rc = meter->target->reserve(meter->target, &meter->room, len);

	*room = meter->room;
	return rc;
}

static int meter_commit(struct sink *sink, size_t len)
{
	struct meter *meter = meter_of(sink);

	meter->received += len;
	if (meter->hashing)
		sha256_add(&meter->hash, span_of(meter->room, len));
	return meter->target->commit(meter->target, len);
}

static void meter_rewind(struct sink *sink)
{
	struct meter *meter = meter_of(sink);

	meter->received = meter->total = 0;
	sha256_start(&meter->hash);
	meter->target->rewind(meter->target);
}

void meter_start(struct meter *meter, struct sink *target, const char *name, bool hashing)
{
	*meter = (struct meter){
		.sink = { meter_expect, meter_reserve, meter_commit, meter_rewind },
		.target = target,
		.name = name,
		.started_us = time_now_us(),
		.refresh.expired = refresh,
		.hashing = hashing,
	};
	sha256_start(&meter->hash);
	if (name)
		timer_start_ms(&meter->refresh, REFRESH_MS);
}

void meter_stop(struct meter *meter)
{
	timer_stop(&meter->refresh);
}

void meter_print_summary(const struct meter *meter, const char *url)
{
	uint64_t ms = elapsed_us(meter) / 1000;

	if (meter->name)
		console_printf("%s: %s in %lu.%03lu s (%s/s)\n", url,
			       size_text(meter->received).text, ms / 1000, ms % 1000,
			       rate_text(meter).text);
}
