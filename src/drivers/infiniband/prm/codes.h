/* The codes in which every Mellanox card reports an outcome. */
#pragma once

#include <ipxe/verbs.h>

/* `list` is a run of a code byte and a terminated text, with an empty text at its end. */
const char *prm_text_of(const char *list, uint8_t code, const char *otherwise);
/* From the syndrome of a completion with an error. */
enum ib_status prm_status_of(uint8_t syndrome);

/* These complete "the card ...". */
extern const char prm_fatal_error[], prm_off_the_bus[];
