/* Firmware's performance management agent (IBA 16.1). */
#include "engine/card.h"

enum {
	CLASS_PORT_INFO = 0x0001,
	PORT_COUNTERS = 0x0012,
	PORT_COUNTERS_EXTENDED = 0x001d,
	DATA_AT = 64,
	DATA_LEN = 192,
	CAN_EXTENDED_COUNTERS = 1 << 9,
};

/* A counter, the bit of CounterSelect that clears it, and its place in the attribute. */
struct counter {
	size_t member;
	uint8_t select_bit, offset, bytes;
};

#define MEMBER(name) offsetof(struct lab_hca_port_counters, name)

static const struct counter narrow[] = {
	{ MEMBER(link_downed), 2, 7, 1 },  { MEMBER(rx_errors), 3, 8, 2 },
	{ MEMBER(tx_discards), 6, 14, 2 }, { MEMBER(vl15_dropped), 11, 22, 2 },
	{ MEMBER(tx_dwords), 12, 24, 4 },  { MEMBER(rx_dwords), 13, 28, 4 },
	{ MEMBER(tx_packets), 14, 32, 4 }, { MEMBER(rx_packets), 15, 36, 4 },
};

static const struct counter wide[] = {
	{ MEMBER(tx_dwords), 0, 8, 8 },	    { MEMBER(rx_dwords), 1, 16, 8 },
	{ MEMBER(tx_packets), 2, 24, 8 },   { MEMBER(rx_packets), 3, 32, 8 },
	{ MEMBER(tx_multicast), 6, 56, 8 }, { MEMBER(rx_multicast), 7, 64, 8 },
};

static void serve_counters(struct lab_hca_port *port, const struct counter *counters, size_t count,
			   uint16_t clear, uint8_t *data)
{
	for (const struct counter *counter = counters; counter < counters + count; counter++) {
		uint64_t *value = (uint64_t *)((char *)&port->counters + counter->member), shown;

		if (clear >> counter->select_bit & 1)
			*value = 0;
		shown = lab_least(*value, UINT64_MAX >> (64 - 8 * counter->bytes));
		for (size_t i = counter->bytes; i--; shown >>= 8)
			data[counter->offset + i] = (uint8_t)shown;
	}
}

uint16_t lab_hca_pma_answer(struct lab_hca_port *port, uint8_t *mad, bool set)
{
	bool has_wide = port->hca->config.traits.wide_counters;
	uint16_t attribute = lab_get16(mad + 16);
	uint8_t *data = mad + DATA_AT;
	uint16_t clear = set ? lab_get16(data + 2) : 0;
	const struct lab_hca_port_counters *counters;

	if (attribute == CLASS_PORT_INFO && !set) {
		memset(data, 0, DATA_LEN);
		data[0] = 1; /* base version */
		data[1] = 1; /* class version */
		lab_put16(data + 2, has_wide ? CAN_EXTENDED_COUNTERS : 0);
		data[7] = 18; /* responses take at most a second */
		return 0;
	}
	if (attribute != PORT_COUNTERS && (attribute != PORT_COUNTERS_EXTENDED || !has_wide))
		return LAB_HCA_MAD_BAD_ATTRIBUTE;
	if (data[1] > port->hca->config.ports)
		return LAB_HCA_MAD_BAD_VALUE;
	if (data[1])
		port = &port->hca->port[data[1] - 1];
	memset(data + 4, 0, DATA_LEN - 4);
	if (attribute == PORT_COUNTERS) {
		serve_counters(port, narrow, LAB_COUNT(narrow), clear, data);
		return 0;
	}
	serve_counters(port, wide, LAB_COUNT(wide), clear, data);
	counters = &port->counters;
	lab_put64(data + 40,
		  counters->tx_packets - lab_least(counters->tx_packets, counters->tx_multicast));
	lab_put64(data + 48,
		  counters->rx_packets - lab_least(counters->rx_packets, counters->rx_multicast));
	return 0;
}
