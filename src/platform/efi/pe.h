/* What we need of a PE32+ header, beyond what LoadImage checks. */
#pragma once

#include <ipxe/span.h>

struct pe_header {
	uint16_t major_version; /* of the image; Linux counts its stub's features with it */
	bool is_signed;
	struct span sections;
};

/* Refuses another architecture, and a file that ends before its sections or its signature do. */
int pe_parse(struct span file, struct pe_header *header);
bool pe_has_section(const struct pe_header *header, const char *name);
/* Where a byte of the file lies in the loaded image. */
bool pe_address_of(const struct pe_header *header, uint32_t file_offset, uint32_t *address);
/* Of an image that is loaded, and so known to be whole. */
uint32_t pe_loaded_timestamp(const uint8_t *base);
