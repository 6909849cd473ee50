/* The heap, for small things. Images have their own pages, and devices use dma_alloc. */
#pragma once

#include <ipxe/span.h>

/* Zeroed and 16-byte aligned. On failure: NULL, with a sentence stored for -ENOMEM. */
void *mem_alloc(size_t size);
/* Added bytes are zero. On failure the old block stays. */
void *mem_realloc(void *block, size_t size);
void mem_free(void *block); /* NULL is fine */

char *mem_strdup(const char *text);
char *mem_string_of(struct span span); /* a terminated copy */
char *mem_format(const char *pattern, ...) PRINTF_LIKE(1, 2);

size_t mem_bytes_in_use(void);
