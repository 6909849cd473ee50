#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "daemon/daemon.h"
#include "fabric/pcap.h"

enum {
	COMMAND_INTERNAL_ERROR = 0x01,
	TIMER_SLACK_NS = 1000, /* the default, 50 us, is longer than a command takes */
};

static void pass_frame(void *context, const uint8_t *header, const uint8_t *payload, size_t len)
{
	const struct lab_daemon *daemon = context;

	lab_tap_write(&daemon->tap, header, payload, len);
}

static void capture(void *context, const uint8_t *bytes, size_t len)
{
	const struct lab_daemon *daemon = context;

	if (daemon->pcap && !lab_pcap_write(daemon->pcap, lab_clock_ns(CLOCK_REALTIME), bytes, len))
		lab_die("cannot write the capture: %s", strerror(errno));
}

static void capture_frame(void *context, const uint8_t *frame, size_t len)
{
	const struct lab_daemon *daemon = context;

	if (daemon->pcap &&
	    !lab_pcap_write_frame(daemon->pcap, lab_clock_ns(CLOCK_REALTIME), frame, len))
		lab_die("cannot write the capture: %s", strerror(errno));
}

static void wake(void *context)
{
	struct lab_daemon *daemon = context;

	daemon->fabric_due_ns = 0;
}

static void card_fault(void *context, enum lab_fault_kind kind, double value)
{
	const struct lab_daemon *daemon = context;
	struct lab_card *card = daemon->cards;
	unsigned int skipped = value >= 1 && value < 1e9 ? (unsigned int)value - 1 : UINT32_MAX;

	if (!daemon->card_count)
		lab_die("the node has no modelled card that could fail");
	if (card->machine == LAB_HEAD_MACHINE && daemon->card_count > 1)
		card++;
	if (kind == LAB_FAULT_CARD_FATAL)
		lab_hca_fatal_error(card->proxy.hca);
	else if (kind == LAB_FAULT_COMMAND_FAIL)
		lab_hca_fail_command(card->proxy.hca, skipped, COMMAND_INTERNAL_ERROR);
	else
		lab_hca_hang_command(card->proxy.hca, skipped);
	card->due_ns = 0;
}

static void start(struct lab_daemon *daemon)
{
	struct lab_fabric_hooks hooks = { .context = daemon,
					  .frame = pass_frame,
					  .capture = daemon->pcap ? capture : NULL,
					  .capture_frame = capture_frame,
					  .wake = wake,
					  .card_fault = card_fault };

	daemon->fabric = lab_fabric_create(&daemon->config, &hooks);
	if (!daemon->fabric)
		lab_die("cannot make a fabric of %u cables; the limit is %d", daemon->config.cables,
			LAB_FABRIC_MAX_CABLES);
	if (daemon->pcap && !lab_pcap_begin(daemon->pcap))
		lab_die("cannot write the capture: %s", strerror(errno));
	if (daemon->config.embedded_head)
		lab_tap_start(&daemon->tap, daemon->loop, daemon->tap.watch.fd, daemon->fabric);
	for (unsigned int i = 0; i < daemon->card_count; i++) {
		struct lab_card *card = &daemon->cards[i];

		lab_card_start(card, daemon->loop);
		for (unsigned int port = 1; port <= LAB_HCA_MAX_PORTS; port++)
			if (card->cabled[port - 1])
				lab_fabric_attach(
					daemon->fabric, lab_hca_link(card->proxy.hca, port),
					card->machine == LAB_HEAD_MACHINE ? LAB_CABLE_HEAD
									  : LAB_CABLE_NODE);
	}
	for (unsigned int i = 0; i < daemon->nic_count; i++) {
		lab_nic_start(&daemon->nics[i], daemon->loop);
		lab_fabric_attach(daemon->fabric, &daemon->nics[i].link, LAB_CABLE_NODE);
	}
	lab_control_start(daemon);
}

/* A part may be woken during its own run, which must not be forgotten. */
static void reschedule(uint64_t *due_ns, uint64_t asked_ns)
{
	if (asked_ns < *due_ns)
		*due_ns = asked_ns;
}

/* Runs each part that is due, and returns when the next one is. */
static uint64_t run_due(struct lab_daemon *daemon)
{
	uint64_t now_ns = lab_clock_ns(CLOCK_MONOTONIC), next_ns;

	for (unsigned int i = 0; i < daemon->card_count; i++) {
		struct lab_card *card = &daemon->cards[i];

		if (card->due_ns <= now_ns) {
			card->due_ns = LAB_NEVER;
			reschedule(&card->due_ns, lab_hca_run(card->proxy.hca, now_ns));
		}
	}
	if (daemon->fabric_due_ns <= now_ns)
		daemon->fabric_due_ns = lab_fabric_run(daemon->fabric, now_ns);
	next_ns = daemon->fabric_due_ns;
	for (unsigned int i = 0; i < daemon->card_count; i++) {
		lab_proxy_announce_writes(&daemon->cards[i].proxy);
		reschedule(&next_ns, daemon->cards[i].due_ns);
	}
	return next_ns;
}

int main(int argc, char **argv)
{
	static struct lab_daemon daemon;

	daemon.loop = lab_loop_create();
	lab_daemon_parse_arguments(&daemon, argc, argv);
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	start(&daemon);
	for (;;) {
		uint64_t next_ns = run_due(&daemon);

		/* So that the capture can be read while it grows. */
		if (daemon.pcap && fflush(daemon.pcap))
			lab_die("cannot write the capture: %s", strerror(errno));
		lab_loop_turn(daemon.loop, next_ns);
	}
}
