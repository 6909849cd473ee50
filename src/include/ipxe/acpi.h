/* The machine's ACPI tables. They are valid for good, and include their header. */
#pragma once

#include <ipxe/span.h>

#define ACPI_HEADER_BYTES 36

/* Both give nothing if there is no such table. A signature has four bytes. */
struct span acpi_table(const char *signature, unsigned int instance);
struct span acpi_table_at(uint64_t address);
