/* Counts what a download has brought, and decides when to try again. */
#include <ipxe/console.h>
#include <ipxe/decompress.h>
#include <ipxe/memory.h>
#include <ipxe/netdev.h>
#include <ipxe/random.h>
#include <ipxe/settings.h>
#include <ipxe/string.h>
#include <ipxe/task.h>
#include "attempt.h"

#define FIRST_STALL_MS 12000
#define LONGEST_STALL_MS 96000
#define PROGRESS_BYTES (4 * KIB) /* less is a drip, which could hold a node for years */
#define FIRST_PAUSE_MS 500
#define LONGEST_PAUSE_MS 30000
#define LONGEST_RETRY_AFTER_S 300
/* A server that has never answered is likelier wrong than busy, and a script may have another. */
#define RETRIES_UNANSWERED 2
#define RETRIES_ANSWERED 8
#define RETRIES_WITH_SPARE_PORT 1

SETTING(retries_setting, "download-retries", SETTING_INT32,
	"retries without progress; -1 for no end");

/* Of the last download that succeeded. If that server now fails, it is restarting, not wrong. */
static char proven_origin[96];

static struct attempt *attempt_of(struct sink *sink)
{
	return container_of(sink, struct attempt, sink);
}

static struct sink *target_of(struct sink *sink)
{
	return attempt_of(sink)->decompressor ?: attempt_of(sink)->fetch->sink;
}

static int count_expect(struct sink *sink, uint64_t total)
{
	attempt_of(sink)->total = total;
	return target_of(sink)->expect(target_of(sink), total);
}

static int count_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	return target_of(sink)->reserve(target_of(sink), room, len);
}

static int check_pace(struct attempt *attempt)
{
	if (attempt->received >= attempt->pace_goal) {
		attempt->pace_goal = attempt->received + PROGRESS_BYTES;
		attempt->pace_deadline = deadline_in_ms(attempt->stall_ms);
	} else if (deadline_passed(attempt->pace_deadline) && attempt->received != attempt->total) {
		return error_set(-ETIMEDOUT, "The server is too slow: under %lu KiB in %u s.",
				 PROGRESS_BYTES / KIB, (attempt->stall_ms + 500) / 1000);
	}
	return 0;
}

static int count_commit(struct sink *sink, size_t len)
{
	struct attempt *attempt = attempt_of(sink);

	attempt->server_answered = true;
	attempt->received += len;
	if (attempt->received >= attempt->most_received + PROGRESS_BYTES) {
		attempt->most_received = attempt->received;
		attempt->progress_at = time_now_us();
		/* A retry gets only what was left of the caller's limit, until it gets further. */
		attempt->stall_ms = attempt->fetch->stall_ms ?: attempt->stall_ms;
	}
	return target_of(sink)->commit(target_of(sink), len) ?: check_pace(attempt);
}

static void count_rewind(struct sink *sink)
{
	struct attempt *attempt = attempt_of(sink);

	attempt->received = 0;
	attempt->total = LENGTH_UNKNOWN;
	attempt->validator[0] = '\0';
	decompressor_destroy(attempt->decompressor);
	attempt->decompressor = NULL;
	target_of(sink)->rewind(target_of(sink));
}

int attempt_decompress(struct attempt *attempt)
{
	attempt->decompressor = decompressor_create(attempt->fetch->sink);
	return attempt->decompressor ? 0 : -ENOMEM;
}

static int check_end(struct attempt *attempt)
{
	struct fetch *fetch = attempt->fetch;
	int rc = 0;

	if (attempt->decompressor)
		rc = decompressor_check_end(attempt->decompressor);
	else if (attempt->ended_by_close && fetch->check_whole)
		rc = fetch->check_whole(fetch);
	/* All that the server promised has come, so there is nothing to resume. */
	if (rc && !attempt->ended_by_close)
		attempt->validator[0] = '\0';
	return rc;
}

static int try_once(struct attempt *attempt)
{
	struct fetch *fetch = attempt->fetch;
	char origin[sizeof(proven_origin)];
	const struct url_scheme *scheme;
	struct url url;
	int rc = url_parse(fetch->url, &url) ?: scheme_find(url.scheme, &scheme);

	if (rc)
		return rc;
	format(origin, sizeof(origin), "%u %.*s %s", url.port, (int)url.scheme.len, url.scheme.data,
	       url.host);
	attempt->server_answered |= !strcmp(origin, proven_origin);
	attempt->retry_after_s = 0;
	attempt->ended_by_close = false;
	attempt->pace_goal = attempt->pace_deadline = 0;
	fetch->final_url = mem_strdup(fetch->url);
	if (!fetch->final_url)
		return -ENOMEM;

	rc = scheme->download(attempt, &url) ?: check_end(attempt);
	if (rc) {
		mem_free(fetch->final_url);
		fetch->final_url = NULL;
	} else {
		memcpy(proven_origin, origin, sizeof(origin));
	}
	return rc;
}

bool fetch_may_pass(int rc)
{
	switch (-rc) {
	case EAGAIN:
	case ECONNREFUSED:
	case ECONNRESET:
	case EHOSTUNREACH:
	case ENETDOWN:
	case ENOLINK:
	case ENOTCONN:
	case EPIPE:
	case ETIMEDOUT:
		return true;
	default:
		return false;
	}
}

static uint64_t doubled(uint64_t first, uint64_t times, uint64_t most)
{
	return MIN(first << MIN(times, 16), most);
}

struct attempt attempt_for(struct fetch *fetch)
{
	return (struct attempt){
		.sink = { count_expect, count_reserve, count_commit, count_rewind },
		.fetch = fetch,
		.stall_ms = fetch->stall_ms ? fetch->stall_ms : FIRST_STALL_MS,
		.total = LENGTH_UNKNOWN,
		.progress_at = time_now_us(),
	};
}

bool fetch_has_link(void)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->link_up && device->ipv4.address)
			return true;
	return false;
}

static bool another_port_should_take_over(void)
{
	list_for_each(struct netdev, device, &netdevs, link)
		if (device->link_up)
			return !fetch_has_link();
	return false;
}

static int default_retries(const struct attempt *attempt)
{
	if (another_port_should_take_over())
		return RETRIES_WITH_SPARE_PORT;
	return attempt->server_answered ? RETRIES_ANSWERED : RETRIES_UNANSWERED;
}

/* Sleeps before retry number `retry`, from 1, or returns `rc` if there is to be none. */
static int pause_before_retry(struct attempt *attempt, int rc, uint64_t retry)
{
	int64_t limit = setting_number(NULL, &retries_setting, default_retries(attempt));
	uint64_t pause_ms = random_jitter(doubled(FIRST_PAUSE_MS, retry - 1, LONGEST_PAUSE_MS)) +
			    1000UL * MIN(attempt->retry_after_s, LONGEST_RETRY_AFTER_S);
	uint64_t patience_ms = attempt->fetch->stall_ms;

	if (limit >= 0 && retry > (uint64_t)limit)
		return limit ? error_set(rc, "%s Gave up after %lu tries.", error_text(rc), retry)
			     : rc;
	if (patience_ms) {
		uint64_t spent_ms = (time_now_us() - attempt->progress_at) / 1000 + pause_ms;

		if (spent_ms >= patience_ms)
			return rc;
		attempt->stall_ms = patience_ms - spent_ms;
	} else if (rc == -ETIMEDOUT && attempt->server_answered) {
		/* It may be building the file on demand, and need longer than we gave it. */
		attempt->stall_ms = doubled(FIRST_STALL_MS, retry - 1, LONGEST_STALL_MS);
	}
	console_printf("%s Trying again in %lu.%lu s.\n", error_text(rc), pause_ms / 1000,
		       pause_ms / 100 % 10);
	return task_sleep_ms(pause_ms);
}

int attempt_persist(struct attempt *attempt)
{
	uint64_t retry = 0;
	int rc;

	do {
		uint64_t most_before = attempt->most_received;

		rc = try_once(attempt);
		if (!fetch_may_pass(rc) && !(rc == -ENETUNREACH && attempt->server_answered))
			break;
		attempt->stuck = attempt->most_received == most_before;
		/* Only a download that can resume has gained from getting further than before. */
		if (!attempt->stuck && attempt->validator[0])
			retry = 0;
		rc = pause_before_retry(attempt, rc, ++retry);
	} while (!rc);
	return rc;
}

int fetch_run(struct fetch *fetch)
{
	struct attempt attempt = attempt_for(fetch);
	int (*run)(struct attempt * attempt) = attempt_persist;

	table_for_each(image_couriers, courier)
		if (fetch->image_name)
			run = courier->fetch;

	int rc = run(&attempt);

	decompressor_destroy(attempt.decompressor);
	return rc;
}

int fetch_once(struct fetch *fetch)
{
	struct attempt attempt = attempt_for(fetch);
	int rc = try_once(&attempt);

	mem_free(fetch->final_url);
	fetch->final_url = NULL;
	decompressor_destroy(attempt.decompressor);
	return rc;
}

static int probe_expect(struct sink *sink, uint64_t total)
{
	(void)sink, (void)total;
	return -EEXIST;
}

static int probe_reserve(struct sink *sink, uint8_t **room, size_t *len)
{
	(void)sink, (void)room, (void)len;
	return -EEXIST;
}

static void probe_rewind(struct sink *sink)
{
	(void)sink;
}

int fetch_probe(const char *url, uint32_t timeout_ms)
{
	struct sink refusing = { probe_expect, probe_reserve, NULL, probe_rewind };
	struct fetch fetch = { .url = url, .sink = &refusing, .stall_ms = timeout_ms };
	int rc = fetch_once(&fetch);

	return rc == -EEXIST ? 0 : rc;
}
