/* iblab-fabric: the cards of all machines and the fabric between them. util/iblab starts it. */
#ifndef LAB_DAEMON_DAEMON_H
#define LAB_DAEMON_DAEMON_H

#include <stdio.h>

#include "daemon/card.h"
#include "daemon/nic.h"
#include "daemon/tap.h"

struct lab_daemon {
	int loop;
	struct lab_fabric_config config;
	struct lab_fabric *fabric;
	uint64_t fabric_due_ns;
	struct lab_card *cards;
	unsigned int card_count;
	struct lab_nic *nics;
	unsigned int nic_count;
	struct lab_tap tap;
	FILE *pcap;
	const char *faults[LAB_MAX_FAULTS]; /* they start to count at power-on */
	unsigned int fault_count;

	struct lab_watch control;
	char request[512];
	size_t request_len;
};

/* Dies if something is wrong. Exits after a question such as --identify. */
void lab_daemon_parse_arguments(struct lab_daemon *daemon, int argc, char **argv);
/* Serves the requests of util/iblab on daemon->control.fd, and exits when that closes. */
void lab_control_start(struct lab_daemon *daemon);

#endif
