/* The text protocols (UEFI 2.10, section 12). */
#pragma once

#include "base.h"

struct efi_key {
	uint16_t scan_code;
	efi_char_t character;
};

struct efi_text_input {
	void *reset;
	efi_status_t(EFIAPI *read_key)(struct efi_text_input *self, struct efi_key *key);
};

#define EFI_SHIFT_STATE_VALID 0x80000000
#define EFI_SHIFT_STATE_CONTROL 0x0c /* right or left */

struct efi_key_with_state {
	struct efi_key key;
	uint32_t shift_state;
	uint8_t toggle_state;
};

EFI_GUID(efi_text_input_ex_guid, 0xdd9e7534, 0x7762, 0x4698, 0x8c14, 0xf58517a625aa);
struct efi_text_input_ex {
	void *reset;
	efi_status_t(EFIAPI *read_key)(struct efi_text_input_ex *self,
				       struct efi_key_with_state *key);
};

struct efi_text_mode {
	int32_t mode_count, mode, attribute, column, row;
	efi_bool_t cursor_visible;
};

struct efi_text_output {
	void *reset;
	efi_status_t(EFIAPI *output_string)(struct efi_text_output *self, const efi_char_t *text);
	void *test_string;
	efi_status_t(EFIAPI *query_mode)(struct efi_text_output *self, size_t mode, size_t *columns,
					 size_t *rows);
	void *set_mode;
	efi_status_t(EFIAPI *set_attribute)(struct efi_text_output *self, size_t attribute);
	efi_status_t(EFIAPI *clear_screen)(struct efi_text_output *self);
	efi_status_t(EFIAPI *set_cursor)(struct efi_text_output *self, size_t column, size_t row);
	efi_status_t(EFIAPI *enable_cursor)(struct efi_text_output *self, efi_bool_t visible);
	struct efi_text_mode *mode;
};
