/* What the files of this platform offer each other. */
#pragma once

#include <ipxe/ranges.h>

#include "client.h"

void ofw_console_init(void);

/* Gives the settings uuid, manufacturer, product and serial their values. */
void ofw_describe_machine(void);

struct ofw_memory {
	uint64_t end;	       /* of what we can reach with translation off */
	struct ranges claimed; /* from the firmware */
	struct ranges free;    /* the part of that which is not handed out */
};
extern struct ofw_memory ofw_memory;

bool ofw_claim(uint64_t start, uint64_t size);
bool ofw_memory_init(void); /* false if the firmware gives us none */
/* Gives all back. What is in it lasts until the firmware is asked for memory again. */
void ofw_memory_release(void);
