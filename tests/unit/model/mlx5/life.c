/* A good life, stage by stage. It goes on after a broken rule, so it asserts nothing. */
#include "model/mlx5/pilot.h"

int32_t pilot_pages_wanted(struct pilot *pilot, uint16_t op)
{
	return pilot_command(pilot, QUERY_PAGES, op, 0) ? 0 : (int32_t)lab_get32(pilot->out + 0x0c);
}

/* From the second slot, so that it can help a command that waits in the first. */
unsigned int pilot_give_pages(struct pilot *pilot, uint32_t count)
{
	uint8_t *pages = pilot_alloc(pilot, (size_t)count * LAB_PAGE);

	pilot->first_page = pilot->first_page ? pilot->first_page : pages;
	lab_put32(pilot->in + 0x0c, count);
	for (size_t i = 0; i < count; i++)
		lab_put64(pilot->in + 0x10 + 8 * i, pilot_bus(pilot, pages + i * LAB_PAGE));
	pilot_post(pilot, 1, MANAGE_PAGES, 1, 0);
	pilot_ring(pilot, 1);
	return pilot_collect(pilot, 1);
}

uint32_t pilot_take_pages(struct pilot *pilot, uint32_t count)
{
	lab_put32(pilot->in + 0x0c, count);
	return pilot_command(pilot, MANAGE_PAGES, 2, 0) ? 0 : lab_get32(pilot->out + 0x08);
}

static void serve_pages(struct pilot *pilot, uint16_t op)
{
	int32_t count = pilot_pages_wanted(pilot, op);

	if (count > 0)
		pilot_give_pages(pilot, (uint32_t)count);
}

static uint8_t *describe_ring(struct pilot *pilot, uint8_t last_byte)
{
	uint8_t *ring = pilot_alloc(pilot, LAB_PAGE);

	for (size_t i = 0; i < PILOT_RING; i++)
		ring[64 * i + 63] = last_byte;
	lab_put32(pilot->in + 0x1c, 3 << 24 | pilot->uar);
	lab_put64(pilot->in + 0x110, pilot_bus(pilot, ring));
	return ring;
}

static void furnish(struct pilot *pilot)
{
	pilot->uar = pilot_make(pilot, ALLOC_UAR);
	pilot->pd = pilot_make(pilot, ALLOC_PD);
	lab_put32(pilot->in + 0x10, 0x3c00); /* local and remote reads and writes */
	lab_put32(pilot->in + 0x14, 0xffffff5a);
	lab_put32(pilot->in + 0x1c, 1u << 31 | pilot->pd);
	pilot->key = pilot_make(pilot, CREATE_MKEY) << 8 | 0x5a;

	pilot->eq = describe_ring(pilot, 1);
	lab_put64(pilot->in + 0x58, 1 << 0x08 | 1 << 0x09 | 1 << 0x0b);
	pilot->eqn = pilot_make(pilot, CREATE_EQ);

	pilot->cq = describe_ring(pilot, 0xf1);
	pilot->cq_record = pilot->cq + LAB_PAGE / 2;
	lab_put32(pilot->in + 0x24, pilot->eqn);
	lab_put64(pilot->in + 0x48, pilot_bus(pilot, pilot->cq_record));
	pilot->cqn = pilot_make(pilot, CREATE_CQ);
	pilot->events_read = pilot->completions_read = 0;
}

struct pilot_qp pilot_describe_qp(struct pilot *pilot, unsigned int service)
{
	uint8_t *context = pilot->in + 0x18, *memory = pilot_alloc(pilot, LAB_PAGE);

	lab_put32(context + 0x00, service << 16 | 3 << 11);
	lab_put32(context + 0x04, pilot->pd);
	lab_put32(context + 0x08, 3 << 19 | 1 << 16 | 3 << 11); /* receive WQEs of 32 bytes */
	lab_put32(context + 0x0c, pilot->uar);
	lab_put32(context + 0x7c, pilot->cqn);
	lab_put32(context + 0x9c, pilot->cqn);
	lab_put64(context + 0xa0, pilot_bus(pilot, memory + LAB_PAGE / 2));
	lab_put64(pilot->in + 0x110, pilot_bus(pilot, memory));
	return (struct pilot_qp){ .rq = memory,
				  .sq = memory + (size_t)32 * PILOT_RING,
				  .record = memory + LAB_PAGE / 2 };
}

struct pilot_qp pilot_make_qp(struct pilot *pilot, unsigned int service)
{
	struct pilot_qp qp = pilot_describe_qp(pilot, service);

	qp.number = pilot_make(pilot, CREATE_QP);
	return qp;
}

void pilot_start_qp(struct pilot *pilot, const struct pilot_qp *qp, uint32_t peer)
{
	uint8_t *context = pilot->in + 0x18;

	context[0x3d] = 1;		   /* port */
	lab_put32(context + 0x90, 0xc000); /* the peer may read and write */
	lab_put32(context + 0xa8, PILOT_QKEY);
	pilot_command(pilot, RST2INIT, 0, qp->number);
	context[0x08] = 4 << 5 | 30;
	lab_put32(context + 0x14, peer);
	lab_put16(context + 0x1e, PILOT_LID);
	pilot_command(pilot, INIT2RTR, 0, qp->number);
	pilot_command(pilot, RTR2RTS, 0, qp->number);
}

static void set_port_info(struct pilot *pilot, uint8_t state)
{
	uint8_t *mad = pilot->in + 0x10;

	lab_put32(mad, 0x01010102);
	lab_put16(mad + 16, 0x15);
	lab_put64(mad + 64 + 8, UINT64_C(0xfe80) << 48);
	lab_put16(mad + 64 + 16, PILOT_LID);
	mad[64 + 32] = state;
	pilot_command(pilot, MAD_IFC, 3, 1);
}

static void activate(struct pilot *pilot)
{
	pilot_pass(pilot, 10 * PILOT_MS);
	set_port_info(pilot, 3);
	set_port_info(pilot, 4);
	pilot->qp = pilot_make_qp(pilot, PILOT_UD);
	pilot_start_qp(pilot, &pilot->qp, 0);
}

uint8_t *pilot_receive(struct pilot *pilot, struct pilot_qp *qp, uint32_t len)
{
	uint8_t *wqe = qp->rq + (size_t)32 * (qp->received++ % PILOT_RING);

	lab_put32(wqe, len);
	lab_put32(wqe + 4, pilot->key);
	lab_put64(wqe + 8, pilot_bus(pilot, pilot->buffer + LAB_PAGE));
	lab_put32(wqe + 20, 0x100);
	lab_put32(qp->record, qp->received);
	return wqe;
}

uint8_t *pilot_datagram(struct pilot *pilot, struct pilot_qp *qp, uint32_t len)
{
	uint8_t *wqe = memset(qp->sq + (size_t)64 * (qp->sent % PILOT_RING), 0, 128);

	lab_put32(wqe, (uint32_t)qp->sent << 8 | 0x0a);
	lab_put32(wqe + 0x04, qp->number << 8 | 5);
	wqe[0x0b] = 8;
	lab_put32(wqe + 0x10, PILOT_QKEY);
	lab_put32(wqe + 0x18, 1u << 31 | qp->number);
	lab_put16(wqe + 0x1e, PILOT_LID);
	lab_put32(wqe + 0x40, len);
	lab_put32(wqe + 0x44, pilot->key);
	lab_put64(wqe + 0x48, pilot_bus(pilot, pilot->buffer));
	qp->sent += 2;
	return wqe;
}

void pilot_ring_send(struct pilot *pilot, struct pilot_qp *qp, const uint8_t *wqe)
{
	lab_put32(qp->record + 4, qp->sent);
	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x800, lab_get32(wqe));
	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x804, lab_get32(wqe + 4));
	pilot_pass(pilot, PILOT_MS);
}

static const uint8_t *next_entry(const uint8_t *ring, uint32_t *read)
{
	const uint8_t *entry = ring + (size_t)64 * (*read % PILOT_RING);

	if ((entry[63] & 1) != (*read / PILOT_RING & 1))
		return NULL;
	++*read;
	return entry;
}

const uint8_t *pilot_completion(struct pilot *pilot)
{
	const uint8_t *entry = next_entry(pilot->cq, &pilot->completions_read);

	lab_put32(pilot->cq_record, pilot->completions_read);
	return entry;
}

const uint8_t *pilot_event(struct pilot *pilot)
{
	const uint8_t *entry = next_entry(pilot->eq, &pilot->events_read);

	pilot_write(pilot, pilot->uar * LAB_PAGE + 0x48, pilot->eqn << 24 | pilot->events_read);
	return entry;
}

const uint8_t *pilot_event_of(struct pilot *pilot, uint8_t type)
{
	const uint8_t *entry;

	while ((entry = pilot_event(pilot)) && entry[1] != type)
		;
	return entry;
}

static void enter(struct pilot *pilot, enum pilot_stage stage)
{
	switch (stage) {
	case POWERED:
		break;
	case QUEUED:
		pilot_wait_ready(pilot);
		pilot_give_queue(pilot);
		pilot_wait_ready(pilot);
		break;
	case ENABLED:
		pilot_command(pilot, ENABLE_HCA, 0, 0);
		break;
	case BOOTED:
		if (!pilot_command(pilot, QUERY_ISSI, 0, 0))
			pilot_command(pilot, SET_ISSI, 0, 1);
		serve_pages(pilot, 1);
		break;
	case SUPPLIED:
		pilot_command(pilot, QUERY_HCA_CAP, 1, 0);
		memcpy(pilot->in + 16, pilot->out + 16, PILOT_MESSAGE - 16);
		pilot_command(pilot, SET_HCA_CAP, 0, 0);
		serve_pages(pilot, 2);
		break;
	case OPENED:
		pilot_command(pilot, INIT_HCA, 0, 0);
		break;
	case FURNISHED:
		furnish(pilot);
		break;
	case ACTIVE:
		activate(pilot);
		break;
	case EXERCISED:
		pilot_receive(pilot, &pilot->qp, 140);
		pilot_ring_send(pilot, &pilot->qp, pilot_datagram(pilot, &pilot->qp, 100));
		break;
	case TORN_DOWN:
		pilot_command(pilot, TEARDOWN_HCA, 0, 0);
		break;
	case FINISHED:
		while (pilot_take_pages(pilot, 16))
			;
		pilot_command(pilot, DISABLE_HCA, 0, 0);
	}
}

struct pilot *pilot_reach(struct pilot *pilot, enum pilot_stage stage)
{
	while (pilot->stage < stage)
		enter(pilot, ++pilot->stage);
	return pilot;
}
