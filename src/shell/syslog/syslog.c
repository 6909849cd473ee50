/*
 * A copy of the console for a syslog server (RFC 3164). Lines wait in a backlog, so the server also
 * gets those from before we had an address.
 */
#include <ipxe/netdev.h>
#include <ipxe/pending.h>
#include <ipxe/udp.h>
#include "../shell.h"

#define SYSLOG_PORT 514
#define OPTION_LOG_SERVER 7
#define PRIORITY "<14>" /* user.info */
#define LINE_MAX_BYTES 600
#define FIRST_GAP_MS 100 /* ARP holds only a few packets while it waits for its answer */
#define GAP_MS 1
#define FLUSH_MS 1000

SETTING(syslog_setting, "syslog", SETTING_IPV4, "server that gets a copy of the console",
	.option = OPTION_LOG_SERVER);

static char backlog[8 * KIB], line[LINE_MAX_BYTES];
static size_t backlog_len, line_len;
static unsigned int lines_lost; /* from the start of the backlog */
static bool in_escape;

static void drop_oldest_line(void)
{
	size_t len = strlen(backlog) + 1;

	backlog_len -= len;
	memmove(backlog, backlog + len, backlog_len);
}

static void send_oldest_line(struct timer *timer)
{
	static struct udp_socket socket;
	static ipv4_t last_server;
	char message[LINE_MAX_BYTES + 300], notice[60], *host;
	struct setting_value value;
	struct ipv4_path path;
	ipv4_t server;

	if (!backlog_len || !setting_fetch(NULL, &syslog_setting, &value) ||
	    !span_take_be32(&value.bytes, &server) || !server || ipv4_find_path(server, &path) ||
	    !path.device->link_up || (!socket.port && udp_open(&socket)))
		return;
	format(notice, sizeof(notice), "(%u earlier lines did not fit the backlog)", lines_lost);
	settings_get("hostname:uristring", &host);
	format(message, sizeof(message), PRIORITY "%.255s ibboot: %s",
	       host ?: ipv4_text(path.device->ipv4.address).text, lines_lost ? notice : backlog);
	mem_free(host);
	udp_send(&socket, server, SYSLOG_PORT, span_of_string(message));
	if (!lines_lost)
		drop_oldest_line();
	lines_lost = 0;
	timer_start_ms(timer, server == last_server ? GAP_MS : FIRST_GAP_MS);
	last_server = server;
}

/* The console may be written from inside a driver, so nothing is sent from the tap itself. */
static struct timer sender = { .expired = send_oldest_line };

static void end_line(void)
{
	line[line_len++] = 0;
	for (; backlog_len + line_len > sizeof(backlog); lines_lost++)
		drop_oldest_line();
	memcpy(backlog + backlog_len, line, line_len);
	backlog_len += line_len;
	line_len = 0;
	if (!sender.running)
		timer_start_ms(&sender, 0);
}

/* Keeps what a terminal would show of each line. */
static void tap(const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		uint8_t byte = text[i];

		if (in_escape || byte == KEY_ESCAPE)
			in_escape = byte == '[' || byte < '@';
		else if (byte == '\r' || (byte == '\b' && line_len))
			line_len = byte == '\r' ? 0 : line_len - 1;
		else if (byte >= ' ' || byte == '\t')
			line[line_len++] = byte;
		if (line_len && (byte == '\n' || line_len == sizeof(line) - 1))
			end_line();
	}
}

static const struct console_tap syslog_tap = { tap };
TABLE_ENTRY(console_taps, syslog_tap);

static bool is_sending(void)
{
	return sender.running;
}

static const struct pending_work sending = { "the sending of the log", is_sending };
TABLE_ENTRY(pending_work, sending);

/* Waits briefly for what is still to be sent, before the cards stop. */
static void flush(enum shutdown_kind kind)
{
	struct setting_value value;
	deadline_t deadline = deadline_in_ms(FLUSH_MS);

	(void)kind;
	if (!setting_fetch(NULL, &syslog_setting, &value))
		return;
	if (!sender.running)
		timer_start_ms(&sender, 0);
	while (sender.running && !deadline_passed(deadline) && !task_sleep_ms(GAP_MS))
		;
	timer_stop(&sender);
}
SHUTDOWN_HOOK(flush);
