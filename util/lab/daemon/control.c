/* A request is a line. Its answer is any lines of text, then "ok" or "error: REASON". */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/daemon.h"

enum {
	ERROR_SIZE = 256
};

static void report_card(int fd, const struct lab_card *card)
{
	const struct lab_hca_stats *stats = lab_hca_stats(card->proxy.hca);

#define REPORT(counter) dprintf(fd, "%s." #counter " %" PRIu64 "\n", card->name, stats->counter)
	REPORT(register_reads);
	REPORT(register_writes);
	REPORT(config_accesses);
	REPORT(doorbells);
	REPORT(commands);
	REPORT(resets);
	REPORT(interrupts);
	REPORT(tx_packets);
	REPORT(tx_bytes);
	REPORT(rx_packets);
	REPORT(rx_bytes);
	REPORT(remote_write_bytes);
	REPORT(remote_read_bytes);
	REPORT(remote_refusals);
	REPORT(rules_waived);
#undef REPORT
	for (int reason = 0; reason < LAB_DROP_COUNT; reason++)
		dprintf(fd, "%s.drops.%s %" PRIu64 "\n", card->name, lab_drop_name(reason),
			stats->drops[reason]);
	dprintf(fd, "%s.remote_regions %u\n", card->name, lab_hca_remote_regions(card->proxy.hca));
	dprintf(fd, "%s.handover_checks %u\n", card->name, card->handover_checks);
}

static void report(const struct lab_daemon *daemon)
{
	const struct lab_fabric_stats *stats = lab_fabric_stats(daemon->fabric);
	int fd = daemon->control.fd;

#define REPORT(counter) dprintf(fd, #counter " %" PRIu64 "\n", stats->counter);
	LAB_FABRIC_COUNTERS(REPORT)
#undef REPORT
	dprintf(fd, "fabric_cpu_us %" PRIu64 "\n", lab_clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000);
	for (unsigned int i = 0; i < daemon->card_count; i++)
		report_card(fd, &daemon->cards[i]);
}

static void report_ranges(int fd, const struct lab_card *card, const struct lab_ranges *set,
			  const char *reach)
{
	for (size_t i = 0; i < set->count; i++)
		dprintf(fd, "%s %s 0x%" PRIx64 " 0x%" PRIx64 "%s%s\n", card->name,
			*reach ? "reaches" : "wrote", set->ranges[i].start, set->ranges[i].end,
			*reach ? " " : "", reach);
}

static void report_dma(int fd, const struct lab_card *card)
{
	struct lab_ranges reach[LAB_REACH_COUNT] = { 0 };

	report_ranges(fd, card, &card->written, "");
	lab_hca_survey(card->proxy.hca, reach);
	for (enum lab_reach kind = 0; kind < LAB_REACH_COUNT; kind++) {
		report_ranges(fd, card, &reach[kind], lab_reach_name(kind));
		lab_ranges_clear(&reach[kind]);
	}
}

/* A card that fails the check has broken a rule, which ends the program. */
static void check_handover(struct lab_daemon *daemon, long node)
{
	for (unsigned int i = 0; i < daemon->card_count; i++) {
		struct lab_card *card = &daemon->cards[i];

		if (card->machine == node) {
			lab_hca_check_handover(card->proxy.hca);
			card->handover_checks++;
		}
	}
}

/* The program is killed with the run, which must not cut a record short. */
static void end_capture(struct lab_daemon *daemon)
{
	if (daemon->pcap && fclose(daemon->pcap))
		lab_die("cannot write the capture: %s", strerror(errno));
	daemon->pcap = NULL;
}

static bool add_faults(struct lab_daemon *daemon, const char *const *specs, unsigned int count,
		       char *error)
{
	lab_fabric_run(daemon->fabric, lab_clock_ns(CLOCK_MONOTONIC));
	daemon->fabric_due_ns = 0;
	for (unsigned int i = 0; i < count; i++) {
		if (strcmp(specs[i], "none") == 0)
			lab_fabric_clear_faults(daemon->fabric);
		else if (!lab_fabric_add_fault(daemon->fabric, specs[i], error, ERROR_SIZE))
			return false;
	}
	return true;
}

static bool serve(struct lab_daemon *daemon, char *request, char *error)
{
	const char *name = strsep(&request, " "), *argument = request;

	if (strcmp(name, "power-on") == 0)
		return add_faults(daemon, daemon->faults, daemon->fault_count, error);
	if (strcmp(name, "fault") == 0 && argument)
		return add_faults(daemon, &argument, 1, error);
	if (strcmp(name, "handover") == 0 && argument) {
		check_handover(daemon, strtol(argument, NULL, 10));
	} else if (strcmp(name, "stats") == 0) {
		report(daemon);
	} else if (strcmp(name, "dma") == 0) {
		for (unsigned int i = 0; i < daemon->card_count; i++)
			if (daemon->cards[i].machine != LAB_HEAD_MACHINE)
				report_dma(daemon->control.fd, &daemon->cards[i]);
	} else if (strcmp(name, "dma-mark") == 0) {
		for (unsigned int i = 0; i < daemon->card_count; i++)
			lab_ranges_clear(&daemon->cards[i].written);
	} else if (strcmp(name, "end-capture") == 0) {
		end_capture(daemon);
	} else if (strcmp(name, "ping") != 0) {
		snprintf(error, ERROR_SIZE, "unknown request '%s'", name);
		return false;
	}
	return true;
}

/* The other side waits for each answer, so a read never holds more than one request. */
static void readable(void *context)
{
	struct lab_daemon *daemon = context;
	size_t room = sizeof(daemon->request) - daemon->request_len;
	ssize_t got = read(daemon->control.fd, daemon->request + daemon->request_len, room);
	char error[ERROR_SIZE];
	bool served;

	if (got <= 0)
		exit(room ? 0 : LAB_EXIT_FAILED);
	daemon->request_len += got;
	if (daemon->request[daemon->request_len - 1] != '\n')
		return;
	daemon->request[daemon->request_len - 1] = '\0';
	daemon->request_len = 0;
	served = serve(daemon, daemon->request, error);
	if (served)
		dprintf(daemon->control.fd, "ok\n");
	else
		dprintf(daemon->control.fd, "error: %s\n", error);
}

void lab_control_start(struct lab_daemon *daemon)
{
	daemon->control.readable = readable;
	daemon->control.context = daemon;
	lab_loop_watch(daemon->loop, &daemon->control);
}
