/* An adapter that is no more than the verbs layer asks for: no PCI, no QP0, and no firmware. */
#pragma once

#include <ipxe/span.h>
#include <ipxe/verbs.h>

struct fake_card {
	struct ib_device device; /* its second port is set to Ethernet */
	struct ib_port_attr attr;
	unsigned int calls, failing_call; /* of the operations that can fail, from 1 */
	int objects, open_ports, rings;
	struct ib_qp *newest[IB_QP_GSI_SENDER + 1]; /* by type */
	/* The latest of each. */
	unsigned int mask;
	struct ib_qp_attr modified;
	struct ib_send sent;
	struct ib_address sent_to;
};

extern struct fake_card card;

void fake_card_init(void); /* the caller may change it, and then registers the device */
/* Fills the next receive buffer, and runs the pollers. `qp` may be NULL. */
void fake_card_receive(struct ib_qp *qp, struct ib_completion completion, struct span bytes);
