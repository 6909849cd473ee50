/* Completion queues. */
#include <ipxe/memory.h>
#include "ehca.h"

#define ALLOCATE_CQ 2
#define ADD_FREE_ENTRIES 0x38
#define IS_RECEIVE 0x80
#define HAS_GRH 0x20
#define STATUS_IS_ERROR 0x80000000

int ehca_create_cq(struct ib_cq *verbs)
{
	struct ehca *hca = ehca_of(verbs->device);
	struct ehca_queue *cq = mem_alloc(sizeof(*cq));

	if (!cq)
		return -ENOMEM;

	uint32_t token = ehca_new_token(hca);
	int rc = ehca_create_queue(hca, EHCA_CQ,
				   EHCA_ARGUMENTS(ALLOCATE_CQ, hca->events.resource->handle, token,
						  verbs->depth + EHCA_SPARE_CQES),
				   sizeof(struct ehca_cqe), verbs->depth, cq);

	if (rc) {
		mem_free(cq);
		return rc;
	}
	cq->resource->token = token;
	verbs->driver_data = cq;
	return 0;
}

void ehca_destroy_cq(struct ib_cq *verbs)
{
	struct ehca_queue *cq = verbs->driver_data;

	ehca_release(ehca_of(verbs->device), cq->resource);
	mem_free(cq);
}

static enum ib_status status_of(uint32_t status)
{
	if (!(status & STATUS_IS_ERROR))
		return IB_STATUS_OK;
	switch (status & 0x3f) {
	case 0x01:
	case 0x21:
		return IB_STATUS_LENGTH;
	case 0x05:
	case 0x25:
	case 0x10:
		return IB_STATUS_FLUSHED;
	case 0x07:
	case 0x0a:
	case 0x2d:
		return IB_STATUS_REMOTE;
	case 0x08:
		return IB_STATUS_RETRIES;
	case 0x09:
		return IB_STATUS_RNR_RETRIES;
	default:
		return IB_STATUS_LOCAL;
	}
}

static struct ib_completion completion_of(const struct ib_qp *qp, const struct ehca_cqe *cqe)
{
	struct ib_completion done = { .is_send = !(cqe->flags & IS_RECEIVE),
				      .status = status_of(be32_to_cpu(cqe->status)) };

	if (done.is_send || done.status != IB_STATUS_OK)
		return done;
	done.len = be32_to_cpu(cqe->len);
	if (qp->type == IB_QP_RC)
		return done;
	done.source_qpn = be32_to_cpu(cqe->source_qpn) & 0xffffff;
	done.slid = be16_to_cpu(cqe->slid);
	done.sl = cqe->sl & 0xf;
	done.path_bits = be16_to_cpu(cqe->path_bits) & 0x7f;
	done.has_grh = cqe->flags & HAS_GRH;
	if (qp->type == IB_QP_GSI)
		done.pkey_index = be16_to_cpu(cqe->pkey_index);
	return done;
}

/*
 * The adapter flushes nothing, and some errors come only as an event. Without these completions
 * the QP's user would never learn of them.
 */
static unsigned int flush(const struct ib_qp *qp, struct ib_completion *into, unsigned int most)
{
	unsigned int sends = qp->send.posted - qp->send.completed;
	unsigned int count = MIN(most, sends + qp->receive.posted - qp->receive.completed);

	for (unsigned int i = 0; i < count; i++)
		into[i] =
			(struct ib_completion){ .is_send = i < sends, .status = IB_STATUS_FLUSHED };
	return count;
}

/* The hardware may write two completions for one request. Each request's id is its number. */
static bool is_repeat(const struct ehca_cqe *cqe, uint32_t next_request)
{
	return (int32_t)((uint32_t)be64_to_cpu(cqe->id) - next_request) < 0;
}

unsigned int ehca_poll_cq(struct ib_cq *verbs, struct ib_completion *into, unsigned int most)
{
	struct ehca_queue *cq = verbs->driver_data;
	struct ehca_qp *qp = verbs->qp->driver_data;
	const struct ehca_cqe *cqe;
	uint32_t next_send = verbs->qp->send.completed, next_receive = verbs->qp->receive.completed;
	unsigned int count = 0, taken = 0;

	/* Once requests were flushed, a late completion would be taken for another request's. */
	while (count < most && !qp->is_flushing &&
	       (cqe = ehca_ring_take(&cq->ring, offsetof(struct ehca_cqe, valid)))) {
		uint32_t *next = cqe->flags & IS_RECEIVE ? &next_receive : &next_send;

		taken++;
		if (is_repeat(cqe, *next)) {
			if (be32_to_cpu(cqe->status) & STATUS_IS_ERROR)
				qp->resource->in_error = true;
			continue;
		}
		(*next)++;
		into[count++] = completion_of(verbs->qp, cqe);
	}
	if (taken && !cq->resource->in_error)
		ehca_ring_doorbell(ehca_of(verbs->device), cq->resource, ADD_FREE_ENTRIES, taken);
	if (count)
		return count;
	qp->is_flushing = qp->resource->in_error || cq->resource->in_error;
	return qp->is_flushing ? flush(verbs->qp, into, most) : 0;
}
