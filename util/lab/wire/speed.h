/* The speeds of 4X links, and the rate codes that stand for them in records (IBA 15.2.5.16). */
#ifndef LAB_WIRE_SPEED_H
#define LAB_WIRE_SPEED_H

#include <stdint.h>

enum lab_speed {
	LAB_SPEED_ANY, /* of a port that trains as fast as its peer */
	LAB_SPEED_SDR,
	LAB_SPEED_DDR,
	LAB_SPEED_QDR,
	LAB_SPEED_FDR,
	LAB_SPEED_EDR,
	LAB_SPEED_HDR,
	LAB_SPEED_NDR,
};

/* The fastest in PortInfo's two masks, which start at SDR and at FDR. SDR if both are empty. */
enum lab_speed lab_speed_fastest(unsigned int speeds, unsigned int extended_speeds);
uint8_t lab_speed_rate_code(enum lab_speed speed);
/* LAB_SPEED_ANY if no 4X link has that rate. */
enum lab_speed lab_speed_of_gbps(unsigned int gbps);

#endif
