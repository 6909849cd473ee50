/*
 * Chooses the way by which an image comes. Unicast is the quickest for a few nodes, and the stream
 * for many, so a node starts with unicast and asks for the stream when that
 * is slow. It changes over once other nodes have asked for the stream.
 */
#include <ipxe/console.h>
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "../attempt.h"
#include "checker.h"
#include "holes.h"
#include "store.h"

#define SMALL_FILE_BYTES (64 * KIB) /* not worth a look at the catalogue */
#define PACE_MS 200
#define NEARLY_DONE_MS 400
#define CROWD_MEMORY_MS 2000
#define NFS_STALL_MS 5000

struct delivery {
	struct attempt *attempt; /* the download by HTTP, which has paused after the first bytes */
	char *location;		 /* its URL after redirects */
	struct catalogue_entry entry;
	struct receiver stream;
	struct checker checker;
	bool crowded; /* so the stream is the way */
};

/* The nodes that have just shared one image with us will want the script's next one too. */
static deadline_t crowd_follows_until;

/* Returns `rc` if it means Ctrl-C, else 0. */
static int report(const struct delivery *delivery, int rc, const char *way)
{
	if (rc == -ECANCELED)
		return rc;
	console_printf("%s: %s Using %s.\n", delivery->attempt->fetch->image_name, error_text(rc),
		       way);
	return 0;
}

/* Drops what has come so far, by whichever way. */
static void start_afresh(struct delivery *delivery)
{
	struct attempt *attempt = delivery->attempt;

	attempt->sink.rewind(&attempt->sink);
	*attempt = attempt_for(attempt->fetch);
	checker_start(&delivery->checker, attempt->fetch->sink, UINT64_MAX);
}

static int check_digest(struct delivery *delivery)
{
	uint8_t digest[SHA256_BYTES];

	sha256_finish(&delivery->checker.hash, digest);
	if (memcmp(digest, delivery->entry.sha256, SHA256_BYTES) != 0)
		return error_set(-EBADMSG, "What came does not have the catalogue's SHA-256.");
	delivery->attempt->fetch->final_url = delivery->location;
	delivery->location = NULL;
	return 0;
}

static int by_http(void *argument)
{
	struct delivery *delivery = argument;

	return attempt_persist(delivery->attempt);
}

static int by_nfs(void *argument)
{
	struct delivery *delivery = argument;
	char *url = mem_string_of(delivery->entry.nfs);
	struct fetch fetch = { .url = url,
			       .sink = &delivery->checker.sink,
			       .stall_ms = NFS_STALL_MS };
	int rc = url ? fetch_once(&fetch) ?: check_digest(delivery) : -ENOMEM;

	mem_free(url);
	if (!rc && !delivery->attempt->fetch->quiet)
		console_printf("%s: %s by NFS.\n", delivery->attempt->fetch->image_name,
			       size_text(delivery->entry.key.size).text);
	return rc;
}

static int by_stream(struct delivery *delivery)
{
	struct receiver *stream = &delivery->stream;
	const struct fetch *fetch = delivery->attempt->fetch;
	const struct file_key *key = &delivery->entry.key;
	/* A script's headers may go only to the server that it named. */
	struct http_range range = { .url = fetch->parameters.headers ? fetch->url
								     : delivery->location,
				    .headers = fetch->parameters.headers,
				    .stall_ms = delivery->attempt->stall_ms };
	uint64_t fetched = 0;
	int rc = receiver_fill(stream, &delivery->checker.sink);

	receiver_leave(stream);
	if (rc == -ETIMEDOUT)
		rc = report(delivery, rc, "HTTP for the rest");
	rc = rc ?: holes_fill(stream, key, range, &fetched) ?: check_digest(delivery);
	if (!rc && stream->others && fetched < key->size / 2)
		crowd_follows_until = deadline_in_ms(CROWD_MEMORY_MS);
	if (!rc && !fetch->quiet)
		console_printf("%s: %s by multicast, %s by HTTP.\n", fetch->image_name,
			       size_text(key->size - fetched).text, size_text(fetched).text);
	return rc;
}

/* Runs `way`, whose progress is `received`, and stops it if the stream would be better. */
static int by_unicast(struct delivery *delivery, int (*way)(void *argument),
		      const uint64_t *received)
{
	struct receiver *stream = &delivery->stream;
	deadline_t judge_at = deadline_in_ms(PACE_MS);
	uint64_t before = *received;
	uint64_t left_ms = UINT64_MAX;
	struct task *task;

	if (!stream->link || task_start(&task, way, delivery, &stream->heard))
		return way(delivery);
	while (!task_is_finished(task) && task_wait(&stream->heard, judge_at) != -ECANCELED) {
		if (deadline_passed(judge_at)) {
			uint64_t left = delivery->entry.key.size - *received;

			left_ms = *received > before ? left * PACE_MS / (*received - before)
						     : UINT64_MAX;
			stream->wanted = left_ms > stream->pass_ms;
			before = *received;
			judge_at = deadline_in_ms(PACE_MS);
		}
		/* A node that went on would slow the stream, and might then miss its start. */
		delivery->crowded = stream->others && left_ms > NEARLY_DONE_MS;
		if (delivery->crowded) {
			task_cancel(task);
			break;
		}
	}

	int rc = task_join(task);

	delivery->crowded &= rc && !task_is_cancelled();
	return rc;
}

static int open_stream(struct delivery *delivery)
{
	struct ipv4_path path;
	int rc = catalogue_path(&path)
			 ?: receiver_open(&delivery->stream, &delivery->entry, path.device);

	delivery->crowded =
		!rc && (delivery->stream.others || !deadline_passed(crowd_follows_until));
	return rc ? report(delivery, rc, delivery->entry.nfs.len ? "NFS" : "HTTP") : 0;
}

static int deliver(struct delivery *delivery)
{
	int rc = delivery->entry.group ? open_stream(delivery) : 0;

	if (rc)
		return rc;
	if (!delivery->crowded && delivery->entry.nfs.len) {
		start_afresh(delivery);
		rc = by_unicast(delivery, by_nfs, &delivery->checker.received);
		if (!rc || (!delivery->crowded && report(delivery, rc, "HTTP")))
			return rc;
		if (!delivery->crowded)
			catalogue_drop_nfs();
	}
	if (!delivery->crowded)
		rc = by_unicast(delivery, by_http, &delivery->attempt->received);
	if (!delivery->crowded)
		return rc;

	start_afresh(delivery);
	rc = by_stream(delivery);
	receiver_close(&delivery->stream);
	return rc ? report(delivery, rc, "HTTP") ?: by_http(delivery) : 0;
}

/* Whether the catalogue's word is as good as the server's. */
static int check_trust(const struct delivery *delivery, const struct url *url)
{
	const char *wanted = delivery->attempt->fetch->sha256;
	uint8_t digest[SHA256_BYTES];

	if (wanted && (!sha256_parse(span_of_string(wanted), digest) ||
		       memcmp(digest, delivery->entry.sha256, SHA256_BYTES) != 0))
		return error_set(-EBADMSG, "The catalogue gives another SHA-256 than the script.");
	/* No redirect leads from HTTPS down to HTTP, so the last URL tells for all. */
	if (!wanted && span_equals_nocase(url->scheme, "https") && !catalogue_is_secure())
		return error_set(-EPERM, "Only a catalogue that comes by HTTPS, or --sha256, can "
					 "vouch for an https URL.");
	return 0;
}

/* This begins the download, so that a server which makes a file on request is asked only once. */
static int fetch_start(struct delivery *delivery, struct file_key *key)
{
	struct attempt *attempt = delivery->attempt;
	struct fetch *fetch = attempt->fetch;

	checker_start(&delivery->checker, fetch->sink, CATALOGUE_START_BYTES);
	fetch->sink = &delivery->checker.sink;
	attempt->until = CATALOGUE_START_BYTES;

	int rc = attempt_persist(attempt);

	attempt->until = 0;
	fetch->sink = delivery->checker.target;
	key->size = attempt->total;
	key->mtime = attempt->modified_at;
	sha256_finish(&delivery->checker.hash, key->start);
	return rc;
}

static int finish(struct delivery *delivery, const struct file_key *key)
{
	struct url url;

	if (key->size <= SMALL_FILE_BYTES)
		return by_http(delivery);

	int rc = url_parse(delivery->location, &url)
			 ?: catalogue_look_up(url.host, key, &delivery->entry)
			 ?: check_trust(delivery, &url);

	return rc ? report(delivery, rc, "HTTP") ?: by_http(delivery) : deliver(delivery);
}

static bool is_plain_get(const struct fetch *fetch)
{
	struct span scheme = span_of_string(fetch->url);

	scheme = span_take_field(&scheme, ':');
	return (span_equals_nocase(scheme, "http") || span_equals_nocase(scheme, "https")) &&
	       !fetch->parameters.form && !strcmp(fetch->parameters.method ?: "GET", "GET");
}

static int fetch_image(struct attempt *attempt)
{
	struct fetch *fetch = attempt->fetch;
	struct delivery delivery = { .attempt = attempt };
	struct file_key key;

	if (!is_plain_get(fetch) || !catalogue_is_offered())
		return attempt_persist(attempt);

	int rc = fetch_start(&delivery, &key);

	if (rc || key.size == LENGTH_UNKNOWN || attempt->received == key.size)
		return rc;
	delivery.location = fetch->final_url;
	fetch->final_url = NULL;
	rc = finish(&delivery, &key);
	receiver_close(&delivery.stream);
	mem_free(delivery.location);
	return rc;
}

static const struct image_courier courier = { fetch_image };
TABLE_ENTRY(image_couriers, courier);
