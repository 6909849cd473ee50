/* The least that makes an Ethernet function send, and receive IPv4. */
#include "model/mlx5/pilot.h"

static struct pilot_qp start_queue(struct pilot *pilot, uint16_t opcode, uint32_t tis)
{
	uint8_t *memory = pilot_alloc(pilot, LAB_PAGE), *wq = pilot->in + 0x50;
	struct pilot_qp queue = { .rq = memory, .sq = memory, .record = memory + LAB_PAGE / 2 };

	lab_put32(pilot->in + 0x28, pilot->cqn);
	lab_put16(pilot->in + 0x40, tis != 0);
	lab_put32(pilot->in + 0x4c, tis);
	wq[0] = 1 << 4; /* cyclic */
	lab_put32(wq + 0x08, pilot->pd);
	lab_put32(wq + 0x0c, pilot->uar);
	lab_put64(wq + 0x10, pilot_bus(pilot, queue.record));
	lab_put32(wq + 0x20, (tis ? 6 : 5) << 16 | 3);
	lab_put64(pilot->in + 0x110, pilot_bus(pilot, memory));
	queue.number = pilot_make(pilot, opcode);
	lab_put32(pilot->in + 0x20, 1 << 20);
	pilot_command(pilot, opcode + 1, 0, queue.number);
	return queue;
}

/* A table with one entry, for IPv4. */
static uint32_t make_table(struct pilot *pilot, uint32_t level, uint32_t destination)
{
	uint32_t table, group;

	lab_put32(pilot->in + 0x18, level << 16 | 2);
	table = pilot_make(pilot, CREATE_FLOW_TABLE);
	lab_put32(pilot->in + 0x14, table);
	lab_put32(pilot->in + 0x24, 1);
	pilot->in[0x3f] = 1;
	lab_put16(pilot->in + 0x46, 0xffff);
	group = pilot_make(pilot, CREATE_FLOW_GROUP);
	lab_put32(pilot->in + 0x14, table);
	lab_put32(pilot->in + 0x44, group);
	lab_put32(pilot->in + 0x4c, 4);
	lab_put32(pilot->in + 0x50, 1);
	lab_put16(pilot->in + 0x86, 0x0800);
	lab_put32(pilot->in + 0x340, destination);
	pilot_command(pilot, SET_FLOW_TABLE_ENTRY, 0, 0);
	return table;
}

void pilot_start_ethernet(struct pilot *pilot)
{
	uint32_t domain = pilot_make(pilot, ALLOC_TRANSPORT_DOMAIN), tir, table;

	lab_put32(pilot->in + 0x44, domain);
	pilot->qp = start_queue(pilot, CREATE_SQ, pilot_make(pilot, CREATE_TIS));
	pilot->rq = start_queue(pilot, CREATE_RQ, 0);
	lab_put32(pilot->in + 0x3c, pilot->rq.number);
	lab_put32(pilot->in + 0x44, domain);
	tir = pilot_make(pilot, CREATE_TIR);
	table = make_table(pilot, 1, 1 << 24 | make_table(pilot, 2, 2 << 24 | tir));
	lab_put32(pilot->in + 0x14, table);
	pilot_command(pilot, SET_FLOW_TABLE_ROOT, 0, 0);
}

void pilot_send_frame(struct pilot *pilot, uint32_t inlined)
{
	uint8_t *wqe = pilot->qp.sq + (size_t)64 * (pilot->qp.sent % PILOT_RING);
	uint8_t *data = wqe + (inlined > 2 ? 0x30 : 0x20);

	lab_put32(wqe, (uint32_t)pilot->qp.sent++ << 8 | 0x0a);
	lab_put32(wqe + 0x04, pilot->qp.number << 8 | (uint32_t)(data - wqe + 16) / 16);
	lab_put16(wqe + 0x1c, inlined);
	memcpy(wqe + 0x1e, pilot->buffer, inlined);
	lab_put32(data, 100 - inlined);
	lab_put32(data + 4, pilot->key);
	lab_put64(data + 8, pilot_bus(pilot, pilot->buffer + inlined));
	pilot_ring_send(pilot, &pilot->qp, wqe);
}
