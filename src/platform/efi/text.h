/* Between our UTF-8 and the firmware's UTF-16. Results are for mem_free, or NULL without memory. */
#pragma once

#include <ipxe/span.h>

#include "uefi/base.h"

size_t efi_text_len(const efi_char_t *text);

static inline size_t efi_text_size(const efi_char_t *text)
{
	return (efi_text_len(text) + 1) * sizeof(efi_char_t);
}

/* A byte that is not UTF-8 is taken for Latin-1. */
efi_char_t *efi_text_from_utf8(const char *text);
/* Up to the terminator or the end of the bytes, which need no alignment. */
char *efi_text_to_utf8(struct span text);

/* Writes up to four bytes, and returns their end. */
char *efi_put_utf8(char *to, uint32_t code);

/* What follows the last slash of either kind. */
const char *efi_base_name(const char *path);

/*
 * The commands in an image's load options. Shells and iPXE put the program's name first, a boot
 * entry does not, and firmware also keeps binary data of its own there, which gives an empty span.
 */
struct span efi_commands_in_options(const char *options, const char *program);
