/*
 * Open Firmware's client interface (IEEE 1275 section 6) and its device tree. No call yields. All
 * our memory lies below 2 GiB, so a pointer fits in a cell.
 */
#pragma once

#include <ipxe/span.h>

#define OFW_FAILED UINT32_MAX

/* False if the firmware runs with translation on. Calls work then too, but nothing else may. */
bool ofw_connect(uint32_t entry, uint64_t msr);

/* Returns the first result, or OFW_FAILED if there is none or the service is missing. */
uint32_t ofw_call(const char *service, const uint32_t *arguments, size_t argument_count,
		  uint32_t *results, size_t result_count);

#define OFW_CELLS(...) \
	(const uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint32_t[]){ __VA_ARGS__ }))
/* For a service with one result. */
#define OFW_ASK(service, ...) ofw_call(service, OFW_CELLS(__VA_ARGS__), &(uint32_t){ 0 }, 1)

static inline uint32_t ofw_cell(const void *pointer)
{
	return (uintptr_t)pointer;
}

/* Starts another client program, as the firmware started us. Returns only if that program does. */
void ofw_start_client(uint32_t address, uint32_t r3, uint32_t r4);

/* Nodes. 0 stands for none, and has no properties. */
uint32_t ofw_node(const char *path);
/* The first node after `node`, or from the root on for 0, that has `text` in that list of strings.
 */
uint32_t ofw_find(uint32_t node, const char *property, const char *text);

/* The value's length, which is more than `size` if it did not fit. 0 if it is missing. */
size_t ofw_property(uint32_t node, const char *name, void *value, size_t size);
/* Terminated, and cut to fit. */
void ofw_text(uint32_t node, const char *name, char *text, size_t size);
/* Of one or two cells. */
uint64_t ofw_number(uint32_t node, const char *name, uint64_t if_missing);
