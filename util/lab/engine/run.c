/* One round of the engine's work, and how it asks for the next. */
#include "engine/card.h"

void lab_hca_wake(struct lab_hca *hca)
{
	if (hca->in_run)
		hca->more_work = true;
	else if (hca->host.wake)
		hca->host.wake(hca->host.context);
}

bool lab_hca_due(struct lab_hca *hca, uint64_t time)
{
	if (time <= hca->now)
		return true;
	hca->next_run = lab_least(hca->next_run, time);
	return false;
}

void lab_engine_run(struct lab_hca *hca)
{
	struct lab_frame *frame;

	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_hca_port_run(&hca->port[i]);
	for (struct lab_qp *qp = hca->qps; qp; qp = qp->next)
		lab_qp_run(hca, qp);
	while ((frame = lab_frames_pop(&hca->replies))) {
		lab_hca_port_transmit(frame->port, 0, frame->bytes, frame->len);
		free(frame);
	}
	while ((frame = lab_frames_pop(&hca->inbox))) {
		lab_hca_port_accept(frame->port, frame->local_qpn, frame->bytes, frame->len);
		free(frame);
	}
}

void lab_engine_reset(struct lab_hca *hca)
{
	hca->qps = NULL;
	hca->checksums = false;
	lab_frames_clear(&hca->inbox);
	lab_frames_clear(&hca->replies);
	for (unsigned int i = 0; i < hca->config.ports; i++)
		lab_hca_port_reset(&hca->port[i]);
}
