/*
 * The transport between QEMU's pSeries machine and an adapter that is reached by hypervisor calls.
 * Calls come through QEMU's gdb stub, and stores through its trace. docs/model-ehca.md says how.
 */
#ifndef LAB_DAEMON_PSERIES_H
#define LAB_DAEMON_PSERIES_H

#include "daemon/proxy.h"

struct lab_pseries_input {
	struct lab_watch watch;
	char text[8192];
	size_t len;
};

struct lab_pseries {
	uint64_t call_address; /* of the instruction that makes the calls; 0 in another machine */
	int ram_fd;
	struct lab_pseries_input stub, trace;
	struct lab_proxy *proxy; /* holds the card and the memory, and reads no socket */
};

/* Set call_address, ram_fd and the descriptor of the trace first. Lets the machine run. */
void lab_pseries_start(struct lab_pseries *machine, struct lab_proxy *proxy, int loop, int stub_fd);

#endif
