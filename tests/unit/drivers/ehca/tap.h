/* Sits between the driver and a modelled eHCA, to see its calls and to answer some differently. */
#pragma once

#include "drivers/infiniband/ehca/ehca.h"
#include "drivers/support.h"

#define R(number) registers[(number)-3]

extern struct tap {
	/* Of the calls with this number, or of all if it is 0, some get `status` and go no further.
	 */
	enum ehca_call call;
	unsigned int to_pass, to_refuse;
	int64_t status;
	/* Optional. Sees what the model answered, and may change it. */
	void (*after)(const uint64_t *asked, uint64_t *registers);

	unsigned int calls;
	int held; /* resources that were allocated and not freed */
} tap;

/* The test's only eHCA, not yet started. */
struct rig_card *tapped_card(const char *settings);
struct rig_card *active_tapped_card(const char *settings);
void tap_refuse(enum ehca_call call, unsigned int to_pass, unsigned int to_refuse, int64_t status);
/* Writes the next entry of an event queue, which the model must not use afterwards. */
void tap_post_event(const struct ehca_queue *queue, uint64_t event);
