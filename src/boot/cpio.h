/* The "newc" archive format of an initramfs. */
#pragma once

#include <ipxe/span.h>

#define CPIO_FILE 0100000
#define CPIO_DIRECTORY 0040000

/* Returns the header's length, padding included. With `to` NULL it only measures. */
size_t cpio_put_header(uint8_t *to, struct span name, uint32_t mode, uint32_t file_len);
bool cpio_take_member(struct span *archive, struct span *name);
