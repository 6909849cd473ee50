/* A modelled card in a machine. */
#ifndef LAB_DAEMON_CARD_H
#define LAB_DAEMON_CARD_H

#include "daemon/pseries.h"

enum {
	LAB_HEAD_MACHINE = -1
};

struct lab_card {
	char name[32];
	int machine;			   /* a node's number, or LAB_HEAD_MACHINE */
	struct lab_interrupts *interrupts; /* NULL if the machine takes none */
	struct lab_hca_config config;
	int fd;
	bool cabled[LAB_HCA_MAX_PORTS];
	bool trace;

	struct lab_proxy proxy;
	struct lab_pseries pseries;
	uint64_t due_ns;
	unsigned int handover_checks;
	struct lab_ranges written; /* by a node's card, since the last mark */
};

/*
 * KIND[,NAME=VALUE...]: fd, rom, cabled, prealloc, trace, or a setting of the model. In a pSeries
 * machine also hypercall, ram and stores. Dies if it is wrong.
 */
void lab_card_parse(struct lab_card *card, const char *spec);
/* A broken rule ends the program. */
void lab_card_start(struct lab_card *card, int loop);

#endif
