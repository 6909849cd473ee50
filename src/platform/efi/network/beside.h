/* Files that lie beside a program, on whichever server it came from. */
#pragma once

#include <ipxe/base.h>

struct file_buffer {
	uint8_t *bytes;
	uint64_t room;
	uint64_t size; /* of the whole file. If that exceeds `room`, the bytes mean nothing */
};

/*
 * A boot loader takes itself for DHCP's `boot_file`, and asks for its neighbours by TFTP paths in
 * that file's directory. If `path` is one, this gives its URL beside the loader's true one, for the
 * caller to free. Otherwise NULL.
 */
char *efi_url_beside(const char *program_url, const char *boot_file, const char *path);
int efi_fetch_into(const char *url, struct file_buffer *buffer);
